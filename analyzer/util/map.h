/* A hash map from 64-bit keys to indexes. A zeroed map is empty. */
#ifndef TRACECP_UTIL_MAP_H
#define TRACECP_UTIL_MAP_H

#include "tracecp/trace.h"

struct tc_map {
    struct tc_map_slot *slots;
    uint32_t count, capacity;
};

static inline uint64_t tc_pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

/* TC_NONE if the key is absent. */
uint32_t tc_map_get(const struct tc_map *map, uint64_t key);
/* Adds or replaces; false if memory is short. The value must not be TC_NONE. */
bool tc_map_put(struct tc_map *map, uint64_t key, uint32_t value);
void tc_map_free(struct tc_map *map);

#endif
