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

static inline uint64_t tc_hash_bytes(uint64_t hash, const void *start, size_t size)
{
    const unsigned char *bytes = start;
    uint64_t words[2] = {0, 0};

    if (size < sizeof words) {
        for (size_t i = 0; i < size; i++)
            words[i / 8] = words[i / 8] << 8 | bytes[i];
    } else {
        for (size_t at = 0; at + sizeof words < size; at += sizeof words) {
            memcpy(words, bytes + at, sizeof words);
            hash = tc_hash_words(hash, words[0], words[1]);
        }
        memcpy(words, bytes + size - sizeof words, sizeof words);
    }
    return tc_hash_words(hash + size, words[0], words[1]);
}

/* 0 if it is not known. Takes no lock. */
uint32_t tc_id_cache_find(uint64_t hash);

/* These three are for one thread at a time. A new id is 0 once they have run out. */
uint32_t tc_id_cache_new_id(void);
void tc_id_cache_add(uint64_t hash, uint32_t id);
void tc_id_cache_clear(void);

#endif
