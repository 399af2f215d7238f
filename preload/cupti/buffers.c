#include "preload/cupti/buffers.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "common/array.h"
#include "preload/cupti/activity.h"
#include "preload/recorder/file.h"
#include "preload/recorder/recorder.h"
#include "preload/recorder/thread.h"

enum {
    BUFFER_SIZE = 1 << 20,
    MOST_LENT = 1 << 14,
    MOST_SPARE = 4,
    MOST_HELD = 4
};

static const struct tc_cupti_functions *cupti;
static int lent;

/* The buffers that CUPTI has from us. It may also return another client's, which we ignore. */
static uint8_t *on_loan[MOST_LENT];
/* For each buffer on loan: work submitted before this time is in earlier buffers. */
static int64_t holds_work_from_ns[MOST_LENT];
static int64_t last_flush_ns;

/* Already zeroed and paged in, so that a request does not hold up the program's thread. */
static uint8_t *spare[MOST_SPARE];

/* The first buffers describe the devices, and may come back before CUDA has done any work. */
static struct held_buffer {
    uint8_t *buffer;
    size_t valid_size;
} held[MOST_HELD];
static uint64_t held_count;

void tc_buffers_start(const struct tc_cupti_functions *functions)
{
    cupti = functions;
}

static uint8_t *new_buffer(void)
{
    int saved_errno = errno;
    int64_t start_ns = tc_now();
    uint8_t *buffer = tc_map_zeroed(BUFFER_SIZE);
    if (buffer)
        memset(buffer, 0, BUFFER_SIZE);
    if (!tc_in_tracer && tc_this_thread && tc_this_thread->depth > 0)
        tc_record_overhead("tracecp: a new buffer for CUPTI", start_ns);
    errno = saved_errno;
    return buffer;
}

/* Gives MOST_LENT if there is none. */
static size_t find_loan(const uint8_t *buffer)
{
    size_t loan = 0;
    while (loan < MOST_LENT && TC_LOAD(on_loan[loan]) != buffer)
        loan++;
    return loan;
}

static void lend(uint8_t *buffer)
{
    for (size_t loan; (loan = find_loan(NULL)) < MOST_LENT;) {
        if (TC_COMPARE_AND_SWAP(on_loan[loan], NULL, buffer)) {
            TC_STORE(holds_work_from_ns[loan], TC_LOAD(last_flush_ns));
            TC_ADD(lent, 1);
            return;
        }
    }
}

void tc_buffer_requested(uint8_t **buffer, size_t *size, size_t *most_records)
{
    *buffer = NULL;
    for (size_t i = 0; i < MOST_SPARE && !*buffer; i++)
        *buffer = TC_EXCHANGE(spare[i], NULL);
    if (!*buffer)
        *buffer = new_buffer();
    *size = *buffer ? BUFFER_SIZE : 0;
    *most_records = 0;
    if (*buffer)
        lend(*buffer);
}

static void recycle(uint8_t *buffer)
{
    memset(buffer, 0, BUFFER_SIZE);
    for (size_t i = 0; i < MOST_SPARE; i++) {
        if (TC_COMPARE_AND_SWAP(spare[i], NULL, buffer))
            return;
    }
    munmap(buffer, BUFFER_SIZE);
}

static bool hold(uint8_t *buffer, size_t valid_size)
{
    uint64_t index = TC_ADD(held_count, 1) - 1;
    if (index >= MOST_HELD)
        return false;
    held[index].valid_size = valid_size;
    TC_STORE(held[index].buffer, buffer);
    return true;
}

void tc_buffer_returned(void *context, uint32_t stream, uint8_t *buffer, size_t size,
                        size_t valid_size)
{
    (void)context, (void)stream, (void)size;
    size_t loan = buffer ? find_loan(buffer) : MOST_LENT;
    if (loan == MOST_LENT)
        return;
    int saved_errno = errno;
    bool can_read = tc_file_header();
    if (can_read)
        tc_activity_read(cupti, buffer, valid_size);
    TC_STORE(on_loan[loan], NULL);
    TC_ADD(lent, -1);
    if (can_read || !hold(buffer, valid_size))
        recycle(buffer);
    errno = saved_errno;
}

int64_t tc_buffers_flushed(int64_t flush_start_ns)
{
    int64_t until_ns = flush_start_ns;
    for (size_t loan = 0; loan < MOST_LENT && tc_buffers_are_lent(); loan++) {
        if (TC_LOAD(on_loan[loan]))
            until_ns = TC_MIN(until_ns, TC_LOAD(holds_work_from_ns[loan]));
    }
    TC_STORE(last_flush_ns, flush_start_ns);
    return until_ns;
}

bool tc_buffers_are_lent(void)
{
    return TC_LOAD(lent) > 0;
}

void tc_buffers_read_held(void)
{
    for (size_t i = 0; i < MOST_HELD && tc_file_header(); i++) {
        uint8_t *buffer = TC_EXCHANGE(held[i].buffer, NULL);
        if (buffer) {
            tc_activity_read(cupti, buffer, held[i].valid_size);
            recycle(buffer);
        }
    }
}
