#include "analyzer/util/map.h"

#include <stdlib.h>

struct tc_map_slot {
    uint64_t key;
    uint32_t value_plus_one; /* 0 marks a free slot */
};

static struct tc_map_slot *find(const struct tc_map *map, uint64_t key)
{
    uint32_t mask = map->capacity - 1;
    uint32_t at = (uint32_t)(((key ^ key >> 32) * UINT64_C(0x9e3779b97f4a7c15)) >> 32) & mask;

    while (map->slots[at].value_plus_one && map->slots[at].key != key)
        at = (at + 1) & mask;
    return &map->slots[at];
}

static bool grow(struct tc_map *map)
{
    struct tc_map bigger = {.count = map->count,
                            .capacity = map->capacity ? map->capacity * 2 : 16};

    if (bigger.capacity == 0 || !(bigger.slots = calloc(bigger.capacity, sizeof *bigger.slots)))
        return false;
    for (uint32_t i = 0; i < map->capacity; i++)
        if (map->slots[i].value_plus_one)
            *find(&bigger, map->slots[i].key) = map->slots[i];
    free(map->slots);
    *map = bigger;
    return true;
}

uint32_t tc_map_get(const struct tc_map *map, uint64_t key)
{
    return map->capacity ? find(map, key)->value_plus_one - 1 : TC_NONE;
}

bool tc_map_put(struct tc_map *map, uint64_t key, uint32_t value)
{
    if (map->count >= map->capacity / 2 && !grow(map))
        return false;
    struct tc_map_slot *slot = find(map, key);
    map->count += !slot->value_plus_one;
    *slot = (struct tc_map_slot){key, value + 1};
    return true;
}

void tc_map_free(struct tc_map *map)
{
    free(map->slots);
    *map = (struct tc_map){0};
}
