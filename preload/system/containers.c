#include "preload/system/containers.h"

#include <string.h>
#include <sys/mman.h>

#include "common/array.h"
#include "preload/system/system.h"

enum {
    FIRST_SIZE = 16 << 10
};

void *tc_bytes_reserve(struct tc_bytes *bytes, size_t more)
{
    size_t capacity = TC_MAX(bytes->capacity, FIRST_SIZE);
    while (capacity < bytes->size + more)
        capacity *= 2;
    if (capacity > bytes->capacity) {
        void *moved = bytes->at ? mremap(bytes->at, bytes->capacity, capacity, MREMAP_MAYMOVE)
                                : tc_map_zeroed(capacity);
        if (!moved || moved == MAP_FAILED)
            return NULL;
        *bytes = (struct tc_bytes){moved, bytes->size, capacity};
    }
    return bytes->at + bytes->size;
}

bool tc_bytes_append(struct tc_bytes *bytes, const void *from, size_t size)
{
    void *end = tc_bytes_reserve(bytes, size);
    if (end && size > 0) {
        memcpy(end, from, size);
        bytes->size += size;
    }
    return end != NULL;
}

void tc_bytes_remove(struct tc_bytes *bytes, void *start, size_t size)
{
    bytes->size -= size;
    memmove(start, (uint8_t *)start + size, (size_t)(bytes->at + bytes->size - (uint8_t *)start));
}

struct tc_table_slot {
    uint64_t key, value;
};

static size_t home_of(const struct tc_table *table, uint64_t key)
{
    return (size_t)((key ^ key >> 32) * UINT64_C(0x9e3779b97f4a7c15) >> 32) & (table->capacity - 1);
}

static struct tc_table_slot *find(const struct tc_table *table, uint64_t key)
{
    size_t at = home_of(table, key);
    while (table->slots[at].key != 0 && table->slots[at].key != key)
        at = (at + 1) & (table->capacity - 1);
    return &table->slots[at];
}

uint64_t tc_table_get(const struct tc_table *table, uint64_t key)
{
    return table->capacity ? find(table, key)->value : 0;
}

static bool grow(struct tc_table *table)
{
    size_t capacity = TC_MAX(2 * table->capacity, FIRST_SIZE / sizeof *table->slots);
    struct tc_table larger = {tc_map_zeroed(capacity * sizeof *table->slots), table->count,
                              capacity};
    if (!larger.slots)
        return false;
    for (size_t i = 0; i < table->capacity; i++) {
        if (table->slots[i].key != 0)
            *find(&larger, table->slots[i].key) = table->slots[i];
    }
    if (table->slots)
        munmap(table->slots, table->capacity * sizeof *table->slots);
    *table = larger;
    return true;
}

bool tc_table_put(struct tc_table *table, uint64_t key, uint64_t value)
{
    if (table->count >= table->capacity / 4 * 3 && !grow(table))
        return false;
    struct tc_table_slot *slot = find(table, key);
    table->count += slot->key == 0;
    *slot = (struct tc_table_slot){key, value};
    return true;
}

/* Those after it move up, unless that would put them before their home. */
void tc_table_remove(struct tc_table *table, uint64_t key)
{
    if (!table->capacity || find(table, key)->key == 0)
        return;
    size_t mask = table->capacity - 1, hole = (size_t)(find(table, key) - table->slots);
    for (size_t at = (hole + 1) & mask; table->slots[at].key != 0; at = (at + 1) & mask) {
        if (((at - home_of(table, table->slots[at].key)) & mask) >= ((at - hole) & mask)) {
            table->slots[hole] = table->slots[at];
            hole = at;
        }
    }
    table->slots[hole] = (struct tc_table_slot){0};
    table->count--;
}

void tc_table_clear(struct tc_table *table)
{
    if (table->count > 0)
        memset(table->slots, 0, table->capacity * sizeof *table->slots);
    table->count = 0;
}
