#include "analyzer/util/sort.h"

#include <stdlib.h>
#include <string.h>

#define RUN 16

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
    size_t left_count = 0, left = 0, right = middle;
    for (; from + left_count < middle; left_count++)
        sorter->spare[left_count] = keys[from + left_count];
    while (left < left_count) {
        bool take_right = right < to && precedes(sorter, keys[right], sorter->spare[left]);
        keys[from++] = take_right ? keys[right++] : sorter->spare[left++];
    }
}

/* Most disorder is between neighbours, which this settles more cheaply than merging. */
static void sort_runs(const struct sorter *sorter, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        struct key held = sorter->keys[i];
        size_t place = i;

        for (; place % RUN > 0 && precedes(sorter, held, sorter->keys[place - 1]); place--)
            sorter->keys[place] = sorter->keys[place - 1];
        sorter->keys[place] = held;
    }
}

static inline __attribute__((always_inline)) void permute(const struct sorter *sorter,
                                                          uint32_t count, size_t size)
{
    char held[64];

    for (uint32_t first = 0; first < count; first++) {
        if (sorter->keys[first].item == first)
            continue;
        memcpy(held, sorter->items + first * size, size);
        for (uint32_t to = first, from = TC_NONE; from != first; to = from) {
            from = sorter->keys[to].item;
            sorter->keys[to].item = to;
            memcpy(sorter->items + to * size, from == first ? held : sorter->items + from * size,
                   size);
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
    sort_runs(&sorter, count);
    for (size_t width = RUN; width < count; width *= 2)
        for (size_t middle = width; middle < count; middle += 2 * width)
            if (precedes(&sorter, sorter.keys[middle], sorter.keys[middle - 1]))
                merge(&sorter, middle - width, middle, TC_MIN(middle + width, count));
    /* With a constant size, a move is a few instructions instead of a call. */
    if (size == sizeof(struct tc_call))
        permute(&sorter, count, sizeof(struct tc_call));
    else if (size == sizeof(struct tc_op))
        permute(&sorter, count, sizeof(struct tc_op));
    else
        permute(&sorter, count, size);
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

/* Hoare's selection. */
int64_t tc_median(int64_t *values, size_t count)
{
    ptrdiff_t wanted = (ptrdiff_t)(count - 1) / 2, low = 0, high = (ptrdiff_t)count - 1;

    for (uint64_t dice = 0; low < high;) {
        dice = dice * UINT64_C(6364136223846793005) + 1;
        int64_t pivot = values[low + (ptrdiff_t)(dice >> 33) % (high - low + 1)];
        ptrdiff_t left = low, right = high;

        while (left <= right) {
            while (values[left] < pivot)
                left++;
            while (values[right] > pivot)
                right--;
            if (left <= right) {
                int64_t held = values[left];
                values[left++] = values[right];
                values[right--] = held;
            }
        }
        low = right < wanted ? left : low;
        high = wanted < left ? right : high;
    }
    return values[wanted];
}
