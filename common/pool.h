/*
 * Memory that is freed together. Nothing here returns NULL: when memory is short it jumps to
 * `on_failure`, whose owner frees the pool. That keeps the checks out of every algorithm.
 */
#ifndef TRACECP_COMMON_POOL_H
#define TRACECP_COMMON_POOL_H

#include <setjmp.h>

#include "common/array.h"
#include "common/interner.h"

struct tc_pool {
    jmp_buf *on_failure;
    struct tc_block *blocks;
};

_Noreturn void tc_pool_fail(struct tc_pool *pool);
void tc_pool_clear(struct tc_pool *pool);
/* For memory that is needed briefly. It goes with its parent, or earlier by tc_pool_release(). */
struct tc_pool *tc_pool_within(struct tc_pool *parent);

void *tc_pool_alloc(struct tc_pool *pool, size_t count, size_t size); /* zeroed */
void *tc_pool_room(struct tc_pool *pool, size_t count, size_t size);  /* not zeroed */
uint32_t *tc_pool_indexes(struct tc_pool *pool, size_t count);        /* all TC_NONE */
void tc_pool_release(struct tc_pool *pool, void *memory);             /* early; NULL is safe */
#define TC_NEW(pool, type, count) ((type *)tc_pool_alloc(pool, count, sizeof(type)))
#define TC_ROOM(pool, type, count) ((type *)tc_pool_room(pool, count, sizeof(type)))

const char *tc_pool_text(struct tc_pool *pool, const char *text); /* NULL stays NULL */
const char *tc_pool_format(struct tc_pool *pool, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Appends to a TC_ARRAY that lives in the pool. */
void tc_pool_grow(struct tc_pool *pool, void *at, uint32_t *capacity, size_t item_size);
#define TC_RESERVE(pool, array) \
    tc_pool_grow(pool, &(array).at, &(array).capacity, sizeof *(array).at)
/* For an empty one, so that it need not move as it grows. */
#define TC_MAKE_ROOM(pool, array, items) \
    ((array).at = tc_pool_room(pool, (array).capacity = (items), sizeof *(array).at))
#define TC_APPEND(pool, array, ...)                                         \
    ((array).count == (array).capacity ? TC_RESERVE(pool, array) : (void)0, \
     (array).at[(array).count] = (__VA_ARGS__), (void)++(array).count)

struct tc_map *tc_pool_map(struct tc_pool *pool);
void tc_pool_put(struct tc_pool *pool, struct tc_map *map, uint64_t key, uint32_t value);
/* Numbers distinct keys from 0, in order of arrival. */
static inline uint32_t tc_pool_number(struct tc_pool *pool, struct tc_map *map, uint64_t key)
{
    uint32_t number = tc_map_get(map, key);

    if (number == TC_NONE) {
        number = map->count;
        tc_pool_put(pool, map, key, number);
    }
    return number;
}

struct tc_interner *tc_pool_interner(struct tc_pool *pool);
uint32_t tc_pool_intern(struct tc_pool *pool, struct tc_interner *interner, const void *bytes,
                        size_t length);

#endif
