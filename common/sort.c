#include "common/sort.h"

#include <stdlib.h>
#include <string.h>

#define RUN 16
#define MOST_MOVES_AN_ITEM 8
#define FARTHEST_MOVE 4096
#define FEW_PART 16
#define LARGEST_INSERTED 64
#define TAKEN TC_NONE

struct key {
    int64_t time;
    uint32_t item;
    uint32_t shelf; /* once sorted: where the item that was in this place has been put */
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

/*
 * Fills the places in order, setting aside each item that is overwritten before its turn.
 * Following the permutation's cycles needs no room, but misses the cache at every move.
 */
static inline __attribute__((always_inline)) void permute(const struct sorter *sorter, char *shelf,
                                                          uint32_t count, size_t size)
{
    struct key *keys = sorter->keys, *free_shelves = sorter->spare;
    uint32_t shelves = 0, free_count = 0;

    for (uint32_t to = 0; to < count; to++) {
        uint32_t from = keys[to].item;
        const char *source = sorter->items + from * size;

        if (from == to)
            continue;
        if (keys[to].shelf != TAKEN) {
            keys[to].shelf = free_count ? free_shelves[--free_count].shelf : shelves++;
            memcpy(shelf + keys[to].shelf * size, sorter->items + to * size, size);
        }
        if (from < to) {
            source = shelf + keys[from].shelf * size;
            free_shelves[free_count++].shelf = keys[from].shelf;
        }
        keys[from].shelf = TAKEN;
        memcpy(sorter->items + to * size, source, size);
    }
}

static inline int64_t time_at(const char *item)
{
    int64_t time;

    memcpy(&time, item, sizeof time);
    return time;
}

static inline bool item_precedes(const struct sorter *sorter, const char *a, const char *b)
{
    return time_at(a) != time_at(b) ? time_at(a) < time_at(b)
                                    : sorter->break_tie(a, b, sorter->context) < 0;
}

/* Events come nearly in order. Returns how many it sorted before insertion ceased to pay. */
static uint32_t sort_by_insertion(const struct sorter *sorter, uint32_t count)
{
    size_t size = sorter->size, moved = 0;
    char *first = sorter->items, *end = first + count * size, held[LARGEST_INSERTED];

    for (char *item = first + size; item < end; item += size) {
        if (time_at(item) > time_at(item - size) || !item_precedes(sorter, item, item - size))
            continue;
        char *place = item - size;
        for (size_t stride = size;;) {
            bool goes_on =
                (size_t)(place - first) >= stride && item_precedes(sorter, item, place - stride);

            if (!goes_on && stride == size)
                break;
            place -= goes_on ? stride : 0;
            stride = goes_on ? stride * 2 : stride / 2;
        }
        moved += (size_t)(item - place);
        if (size > sizeof held || (size_t)(item - place) > FARTHEST_MOVE * size ||
            moved > count * size * MOST_MOVES_AN_ITEM)
            return (uint32_t)((size_t)(item - first) / size);
        memcpy(held, item, size);
        memmove(place + size, place, (size_t)(item - place));
        memcpy(place, held, size);
    }
    return count;
}

/* Both the first items and the few after them are in order. */
static void merge_in_rest(const struct sorter *sorter, size_t left, size_t right, char *room)
{
    size_t size = sorter->size;

    memcpy(room, sorter->items + left * size, right * size);
    for (; right > 0; right--) {
        const char *item = room + (right - 1) * size;
        size_t place = 0;

        for (size_t high = left; place < high;) {
            size_t probe = place + (high - place) / 2;

            if (item_precedes(sorter, item, sorter->items + probe * size))
                high = probe;
            else
                place = probe + 1;
        }
        memmove(sorter->items + (place + right) * size, sorter->items + place * size,
                (left - place) * size);
        memcpy(sorter->items + (place + right - 1) * size, item, size);
        left = place;
    }
}

static void sort_by_keys(struct tc_pool *pool, struct sorter sorter, uint32_t count)
{
    size_t size = sorter.size;

    sorter.keys = TC_ROOM(pool, struct key, count);
    sorter.spare = TC_ROOM(pool, struct key, count);
    for (uint32_t i = 0; i < count; i++)
        sorter.keys[i] = (struct key){time_at(sorter.items + i * size), i, 0};
    sort_runs(&sorter, count);
    for (size_t width = RUN; width < count; width *= 2)
        for (size_t middle = width; middle < count; middle += 2 * width)
            if (precedes(&sorter, sorter.keys[middle], sorter.keys[middle - 1]))
                merge(&sorter, middle - width, middle, TC_MIN(middle + width, count));
    char *shelf = tc_pool_room(pool, count, size);
    /* With a constant size, a move is a few instructions instead of a call. These are events'. */
    if (size == 48)
        permute(&sorter, shelf, count, 48);
    else if (size == 40)
        permute(&sorter, shelf, count, 40);
    else if (size == 32)
        permute(&sorter, shelf, count, 32);
    else
        permute(&sorter, shelf, count, size);
    tc_pool_release(pool, shelf);
    tc_pool_release(pool, sorter.keys);
    tc_pool_release(pool, sorter.spare);
}

void tc_sort_by_time(struct tc_pool *pool, void *items, uint32_t count, size_t size,
                     tc_compare *break_tie, void *context)
{
    struct sorter sorter = {items, size, break_tie, .context = context}, rest = sorter;
    uint32_t sorted = count < 2 ? count : sort_by_insertion(&sorter, count);

    if (count - sorted > count / FEW_PART) {
        sort_by_keys(pool, sorter, count);
    } else if (sorted < count) {
        char *room = tc_pool_room(pool, count - sorted, size);

        rest.items += sorted * size;
        sort_by_keys(pool, rest, count - sorted);
        merge_in_rest(&sorter, sorted, count - sorted, room);
        tc_pool_release(pool, room);
    }
}

void tc_sort(void *items, size_t count, size_t size, tc_compare *compare, void *context)
{
    for (char *item = items; count > 1 && item < (char *)items + (count - 1) * size; item += size) {
        if (compare(item, item + size, context) > 0) {
            qsort_r(items, count, size, compare, context);
            return;
        }
    }
}

int tc_compare_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) : TC_ORDER(a != NULL, b != NULL);
}

/* Hoare's selection. */
int64_t tc_nth_smallest(int64_t *values, size_t count, size_t place)
{
    ptrdiff_t wanted = (ptrdiff_t)place, low = 0, high = (ptrdiff_t)count - 1;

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

int64_t tc_median(int64_t *values, size_t count)
{
    return tc_nth_smallest(values, count, (count - 1) / 2);
}
