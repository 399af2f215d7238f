#include "analyzer/util/sort.h"

#include <stdlib.h>
#include <string.h>

struct key {
    int64_t time;
    uint32_t item;
};

struct sorter {
    char *items;
    size_t size;
    tc_compare *break_tie;
    void *context;
    struct key *keys, *spare;
};

static inline bool precedes(const struct sorter *sorter, struct key a, struct key b)
{
    if (a.time != b.time)
        return a.time < b.time;
    return sorter->break_tie(sorter->items + a.item * sorter->size,
                             sorter->items + b.item * sorter->size, sorter->context) < 0;
}

static void merge(const struct sorter *sorter, size_t from, size_t middle, size_t to)
{
    struct key *keys = sorter->keys;

    /* Only the end of the left run that reaches into the right one has to move. */
    for (size_t high = middle; from < high;) {
        size_t probe = from + (high - from) / 2;
        if (precedes(sorter, keys[middle], keys[probe]))
            high = probe;
        else
            from = probe + 1;
    }
    size_t left_count = middle - from, left = 0, right = middle;
    memcpy(sorter->spare, keys + from, left_count * sizeof *keys);
    while (left < left_count) {
        bool take_right = right < to && precedes(sorter, keys[right], sorter->spare[left]);
        keys[from++] = take_right ? keys[right++] : sorter->spare[left++];
    }
}

static void permute(const struct sorter *sorter, uint32_t count)
{
    char held[64];

    for (uint32_t first = 0; first < count; first++) {
        if (sorter->keys[first].item == first)
            continue;
        memcpy(held, sorter->items + first * sorter->size, sorter->size);
        for (uint32_t to = first, from = TC_NONE; from != first; to = from) {
            from = sorter->keys[to].item;
            sorter->keys[to].item = to;
            memcpy(sorter->items + to * sorter->size,
                   from == first ? held : sorter->items + from * sorter->size, sorter->size);
        }
    }
}

void tc_sort_by_time(struct tc_pool *pool, void *items, uint32_t count, size_t size,
                     tc_compare *break_tie, void *context)
{
    struct sorter sorter = {items,
                            size,
                            break_tie,
                            context,
                            TC_NEW(pool, struct key, count),
                            TC_NEW(pool, struct key, count)};

    for (uint32_t i = 0; i < count; i++) {
        memcpy(&sorter.keys[i].time, sorter.items + i * size, sizeof(int64_t));
        sorter.keys[i].item = i;
    }
    for (size_t width = 1; width < count; width *= 2)
        for (size_t middle = width; middle < count; middle += 2 * width)
            if (precedes(&sorter, sorter.keys[middle], sorter.keys[middle - 1]))
                merge(&sorter, middle - width, middle, TC_MIN(middle + width, count));
    permute(&sorter, count);
    tc_pool_release(pool, sorter.keys);
    tc_pool_release(pool, sorter.spare);
}

void tc_sort(void *items, size_t count, size_t size, tc_compare *compare, void *context)
{
    if (count > 1)
        qsort_r(items, count, size, compare, context);
}

int tc_compare_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) : TC_ORDER(a != NULL, b != NULL);
}

static int compare_values(const void *a, const void *b, void *context)
{
    (void)context;
    return TC_ORDER(*(const int64_t *)a, *(const int64_t *)b);
}

int64_t tc_median(int64_t *values, size_t count)
{
    tc_sort(values, count, sizeof *values, compare_values, NULL);
    return values[(count - 1) / 2];
}
