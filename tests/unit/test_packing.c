#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "tracecp/recording_segments.h"

static union tc_record records[TC_BLOCK_RECORDS], unpacked[TC_BLOCK_RECORDS];
static uint8_t packed[(TC_BLOCK_RECORDS + 1) * TC_LONGEST_PACKED_RECORD];
static struct tc_shapes shapes;

static uint32_t next_random(void)
{
    static uint64_t state = 1;

    state = state * UINT64_C(6364136223846793005) + 1;
    return (uint32_t)(state >> 32);
}

static size_t pack_and_compare(void)
{
    size_t size = tc_pack_records(records, TC_BLOCK_RECORDS, packed, &shapes);

    assert_true(size <= (size_t)TC_BLOCK_RECORDS * TC_LONGEST_PACKED_RECORD);
    assert_true(tc_unpack_records(packed, size, unpacked, TC_BLOCK_RECORDS, &shapes));
    assert_memory_equal(unpacked, records, sizeof records);
    return size;
}

static void any_bytes_come_back(void **state)
{
    static const uint32_t edges[] = {0, 1, INT32_MAX, UINT32_C(1) << 31, UINT32_MAX};

    (void)state;
    for (uint32_t in_eight = 0; in_eight <= 8; in_eight++) {
        for (size_t i = 0; i < TC_BLOCK_RECORDS; i++) {
            uint32_t words[sizeof *records / sizeof(uint32_t)];

            for (size_t word = 0; word < sizeof words / sizeof *words; word++)
                words[word] =
                    next_random() % 8 < in_eight ? next_random() : edges[next_random() % 5];
            memcpy(&records[i], words, sizeof words);
            records[i].type = (uint8_t)(next_random() % 16);
        }
        pack_and_compare();
    }
}

/* Times that vary by under 64 ns need a byte each, also where the ids wrap. */
static void a_repeated_call_takes_three_bytes(void **state)
{
    int64_t time_ns = INT64_C(1) << 50;

    (void)state;
    memset(records, 0, sizeof records);
    for (uint32_t i = 0; i < TC_BLOCK_RECORDS; i++) {
        struct tc_call_record *call = &records[i].call;

        call->type = TC_RECORD_CALL;
        call->call = (uint16_t)(i % 5);
        call->correlation = UINT32_MAX - 1000 + 2 * i;
        call->start_ns = time_ns += 2000 + next_random() % 64;
        call->end_ns = time_ns += 7000 + next_random() % 64;
    }
    size_t size = pack_and_compare();
    assert_true(size < 3 * TC_BLOCK_RECORDS + 100);
    assert_false(tc_unpack_records(packed, size - 1, unpacked, TC_BLOCK_RECORDS, &shapes));
    assert_false(tc_unpack_records(packed, size, unpacked, TC_BLOCK_RECORDS - 1, &shapes));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_bytes_come_back),
                                       cmocka_unit_test(a_repeated_call_takes_three_bytes)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
