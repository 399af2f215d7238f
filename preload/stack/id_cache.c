#include "preload/stack/id_cache.h"

#include <stdatomic.h>

/*
 * An entry is one word, so that a reader never sees half of it: 40 bits of the hash, then the id.
 * The hash's low bits choose the bucket. A new stack passes for a known one once in 10^11 times.
 */
#define ID_MASK ((UINT64_C(1) << 24) - 1)
#define BUCKETS (1U << 14)
#define WAYS 8

static _Alignas(64) _Atomic uint64_t entries[BUCKETS][WAYS];
static uint32_t last_id;

uint32_t tc_id_cache_find(uint64_t hash)
{
    for (int way = 0; way < WAYS; way++) {
        uint64_t entry = atomic_load_explicit(&entries[hash % BUCKETS][way], memory_order_acquire);

        if (entry == 0 || (entry ^ hash) <= ID_MASK)
            return (uint32_t)(entry & ID_MASK);
    }
    return 0;
}

uint32_t tc_id_cache_new_id(void)
{
    return last_id < ID_MASK ? ++last_id : 0;
}

void tc_id_cache_add(uint64_t hash, uint32_t id)
{
    _Atomic uint64_t *bucket = entries[hash % BUCKETS];
    uint32_t way = 0;

    while (way < WAYS && atomic_load_explicit(&bucket[way], memory_order_relaxed) != 0)
        way++;
    atomic_store_explicit(&bucket[way < WAYS ? way : id % WAYS], (hash & ~ID_MASK) | id,
                          memory_order_release);
}
