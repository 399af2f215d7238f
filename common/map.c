#include "common/map.h"

#include <stdlib.h>

static bool grow(struct tc_map *map)
{
    struct tc_map bigger = {.count = map->count,
                            .capacity = map->capacity ? map->capacity * 2 : 16};

    if (bigger.capacity == 0 || !(bigger.slots = calloc(bigger.capacity, sizeof *bigger.slots)))
        return false;
    for (uint32_t i = 0; i < map->capacity; i++)
        if (map->slots[i].value_plus_one)
            *tc_map_find(&bigger, map->slots[i].key) = map->slots[i];
    free(map->slots);
    *map = bigger;
    return true;
}

bool tc_map_put(struct tc_map *map, uint64_t key, uint32_t value)
{
    if (map->count >= map->capacity / 2 && !grow(map))
        return false;
    struct tc_map_slot *slot = tc_map_find(map, key);
    map->count += !slot->value_plus_one;
    *slot = (struct tc_map_slot){key, value + 1};
    return true;
}

void tc_map_free(struct tc_map *map)
{
    free(map->slots);
    *map = (struct tc_map){0};
}
