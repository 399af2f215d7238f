/* A hash map from 64-bit keys to indexes. A zeroed map is empty. */
#ifndef TRACECP_COMMON_MAP_H
#define TRACECP_COMMON_MAP_H

#include "common/array.h"

struct tc_map {
    struct tc_map_slot *slots;
    uint32_t count, capacity;
};

static inline uint64_t tc_pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

struct tc_map_slot {
    uint64_t key;
    uint32_t value_plus_one; /* 0 marks a free slot */
};

static inline struct tc_map_slot *tc_map_find(const struct tc_map *map, uint64_t key)
{
    uint32_t mask = map->capacity - 1;
    uint32_t at = (uint32_t)(((key ^ key >> 32) * UINT64_C(0x9e3779b97f4a7c15)) >> 32) & mask;

    while (map->slots[at].value_plus_one && map->slots[at].key != key)
        at = (at + 1) & mask;
    return &map->slots[at];
}

/* TC_NONE if the key is absent. */
static inline uint32_t tc_map_get(const struct tc_map *map, uint64_t key)
{
    return map->capacity ? tc_map_find(map, key)->value_plus_one - 1 : TC_NONE;
}

/* Adds or replaces; false if memory is short. The value must not be TC_NONE. */
bool tc_map_put(struct tc_map *map, uint64_t key, uint32_t value);
void tc_map_free(struct tc_map *map);

#endif
