#include "common/array.h"

#include <stdlib.h>
#include <string.h>

#include "common/memory.h"

/* Leaves room for the graph to number two nodes for each call and operation in 32 bits. */
#define MAX_ITEMS (UINT32_C(1) << 29)

static bool resize(void *at, uint32_t *capacity, uint32_t wanted, size_t item_size)
{
    void *items;

    memcpy(&items, at, sizeof items);
    items = realloc(items, wanted * item_size);
    if (!items)
        return false;
    tc_prefer_huge_pages(items, wanted * item_size);
    memcpy(at, &items, sizeof items);
    *capacity = wanted;
    return true;
}

bool tc_array_grow(void *at, uint32_t *capacity, size_t item_size)
{
    uint32_t wanted = *capacity ? *capacity * 2 : 16;

    return wanted <= MAX_ITEMS && resize(at, capacity, wanted, item_size);
}

void tc_array_shrink(void *at, uint32_t *capacity, uint32_t count, size_t item_size)
{
    if (count + 1 < *capacity)
        resize(at, capacity, count + 1, item_size);
}
