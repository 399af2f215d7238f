#include "analyzer/util/array.h"

#include <stdlib.h>
#include <string.h>

/* Leaves room for the graph to number two nodes for each call and operation in 32 bits. */
#define MAX_ITEMS (UINT32_C(1) << 29)

bool tc_array_grow(void *at, uint32_t *capacity, size_t item_size)
{
    uint32_t wanted = *capacity ? *capacity * 2 : 16;
    void *items;

    if (wanted > MAX_ITEMS)
        return false;
    memcpy(&items, at, sizeof items);
    items = realloc(items, wanted * item_size);
    if (!items)
        return false;
    memcpy(at, &items, sizeof items);
    *capacity = wanted;
    return true;
}
