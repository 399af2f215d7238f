#ifndef TRACECP_PRELOAD_SYSTEM_HASH_H
#define TRACECP_PRELOAD_SYSTEM_HASH_H

#include <stdint.h>
#include <string.h>

static inline uint64_t tc_hash_words(uint64_t hash, uint64_t first, uint64_t second)
{
    unsigned __int128 product = (unsigned __int128)(first ^ UINT64_C(0x9e3779b97f4a7c15)) *
                                (second ^ hash ^ UINT64_C(0xc2b2ae3d27d4eb4f));

    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* The blocks are keyed by position and summed, so that no multiplication waits for another. */
static inline uint64_t tc_hash_bytes(uint64_t seed, const void *start, size_t size)
{
    const unsigned char *bytes = start;
    uint64_t sum = 0, key = tc_hash_words(0, seed, size), first = 0, second = 0;

    if (size >= 8) {
        for (size_t at = 0; at + 16 < size; at += 16, key += UINT64_C(0xd6e8feb86659fd93)) {
            memcpy(&first, bytes + at, 8);
            memcpy(&second, bytes + at + 8, 8);
            sum += tc_hash_words(key, first, second);
        }
        memcpy(&first, bytes + (size >= 16 ? size - 16 : 0), 8);
        memcpy(&second, bytes + size - 8, 8);
    } else {
        for (size_t i = 0; i < size; i++)
            first = first << 8 | bytes[i];
    }
    return tc_hash_words(sum, tc_hash_words(0, key, first), second);
}

#endif
