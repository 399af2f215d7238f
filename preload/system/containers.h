/* Containers that do not use the program's malloc. A zeroed one is empty. */
#ifndef TRACECP_PRELOAD_SYSTEM_CONTAINERS_H
#define TRACECP_PRELOAD_SYSTEM_CONTAINERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Bytes that grow, and move as they do. */
struct tc_bytes {
    uint8_t *at;
    size_t size, capacity;
};

#define TC_ITEMS(bytes, type) ((type *)(void *)(bytes).at)
#define TC_ITEM_COUNT(bytes, type) ((bytes).size / sizeof(type))

/* Makes room for so many more, and gives their start. These fail only if memory is short. */
void *tc_bytes_reserve(struct tc_bytes *bytes, size_t more);
bool tc_bytes_append(struct tc_bytes *bytes, const void *from, size_t size);
void tc_bytes_remove(struct tc_bytes *bytes, void *start, size_t size);

/* A hash map whose keys are not 0. */
struct tc_table {
    struct tc_table_slot *slots;
    size_t count, capacity;
};

/* 0 if the key is absent. */
uint64_t tc_table_get(const struct tc_table *table, uint64_t key);
bool tc_table_put(struct tc_table *table, uint64_t key, uint64_t value);
void tc_table_remove(struct tc_table *table, uint64_t key);
void tc_table_clear(struct tc_table *table);

#endif
