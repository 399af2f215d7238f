/*
 * Remembers the id under which something was recorded, by its hash, in 1 MiB. When that is full it
 * forgets, and the thing is recorded again under a new id.
 */
#ifndef TRACECP_PRELOAD_STACK_ID_CACHE_H
#define TRACECP_PRELOAD_STACK_ID_CACHE_H

#include <stddef.h>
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

/* 0 if it is not known. Takes no lock. */
uint32_t tc_id_cache_find(uint64_t hash);

/* These two are for one thread at a time. A new id is 0 once they have run out. */
uint32_t tc_id_cache_new_id(void);
void tc_id_cache_add(uint64_t hash, uint32_t id);

#endif
