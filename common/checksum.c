#include "common/checksum.h"

#include <pthread.h>
#include <string.h>

#define POLYNOMIAL UINT32_C(0xedb88320)

enum {
    STRIDE = 16
};

/* The remainder of a byte that is followed by so many zeros. */
static uint32_t remainders[STRIDE][256];

static void fill_tables(void)
{
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t remainder = byte;

        for (int zeros = 0; zeros < STRIDE; zeros++) {
            for (int bit = 0; bit < 8; bit++)
                remainder = remainder >> 1 ^ (remainder & 1 ? POLYNOMIAL : 0);
            remainders[zeros][byte] = remainder;
        }
    }
}

uint32_t tc_checksum(const void *bytes, size_t size)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const uint8_t *at = bytes;
    uint32_t sum = UINT32_MAX;

    pthread_once(&once, fill_tables);
    for (; size >= STRIDE; at += STRIDE, size -= STRIDE) {
        uint32_t first;

        memcpy(&first, at, sizeof first);
        first ^= sum;
        sum = 0;
#pragma GCC unroll 16
        for (int i = STRIDE - 1; i >= 0; i--)
            sum ^= remainders[STRIDE - 1 - i][i < 4 ? first >> 8 * i & 0xff : at[i]];
    }
    for (; size > 0; size--)
        sum = sum >> 8 ^ remainders[0][(sum ^ *at++) & 0xff];
    return ~sum;
}
