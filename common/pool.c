#include "common/pool.h"

#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"

struct tc_block {
    struct tc_block *previous, *next;
    void (*destroy)(void *memory);
    max_align_t memory[];
};

static struct tc_block *block_of(void *memory)
{
    return (struct tc_block *)((char *)memory - offsetof(struct tc_block, memory));
}

static void relink(struct tc_pool *pool, struct tc_block *block)
{
    *(block->previous ? &block->previous->next : &pool->blocks) = block;
    if (block->next)
        block->next->previous = block;
}

void tc_pool_fail(struct tc_pool *pool)
{
    longjmp(*pool->on_failure, 1);
}

static void *adopt(struct tc_pool *pool, struct tc_block *block, size_t size)
{
    if (!block)
        tc_pool_fail(pool);
    tc_prefer_huge_pages(block, size);
    *block = (struct tc_block){.next = pool->blocks};
    relink(pool, block);
    return block->memory;
}

void *tc_pool_alloc(struct tc_pool *pool, size_t count, size_t size)
{
    return adopt(pool, calloc(1, sizeof(struct tc_block) + count * size), count * size);
}

void *tc_pool_room(struct tc_pool *pool, size_t count, size_t size)
{
    return adopt(pool, malloc(sizeof(struct tc_block) + count * size), count * size);
}

uint32_t *tc_pool_indexes(struct tc_pool *pool, size_t count)
{
    return memset(TC_ROOM(pool, uint32_t, count), 0xff, count * sizeof(uint32_t));
}

static void destroy(struct tc_block *block)
{
    if (block->destroy)
        block->destroy(block->memory);
    free(block);
}

void tc_pool_release(struct tc_pool *pool, void *memory)
{
    if (!memory)
        return;
    struct tc_block *block = block_of(memory);
    *(block->previous ? &block->previous->next : &pool->blocks) = block->next;
    if (block->next)
        block->next->previous = block->previous;
    destroy(block);
}

void tc_pool_clear(struct tc_pool *pool)
{
    for (struct tc_block *block = pool->blocks, *next; block; block = next) {
        next = block->next;
        destroy(block);
    }
    pool->blocks = NULL;
}

void tc_pool_grow(struct tc_pool *pool, void *at, uint32_t *capacity, size_t item_size)
{
    uint32_t wanted = *capacity ? *capacity * 2 : 8;
    void *items;

    memcpy(&items, at, sizeof items);
    if (!items)
        items = tc_pool_alloc(pool, 0, 0);
    struct tc_block *block =
        wanted > *capacity ? realloc(block_of(items), sizeof *block + wanted * item_size) : NULL;
    if (!block)
        tc_pool_fail(pool);
    tc_prefer_huge_pages(block, wanted * item_size);
    relink(pool, block);
    items = block->memory;
    memcpy(at, &items, sizeof items);
    *capacity = wanted;
}

const char *tc_pool_text(struct tc_pool *pool, const char *text)
{
    if (!text)
        return NULL;
    size_t size = strlen(text) + 1;
    return memcpy(TC_NEW(pool, char, size), text, size);
}

const char *tc_pool_format(struct tc_pool *pool, const char *format, ...)
{
    char brief[512];
    va_list arguments;

    va_start(arguments, format);
    int length = vsnprintf(brief, sizeof brief, format, arguments);
    va_end(arguments);
    if (length < 0)
        tc_pool_fail(pool);
    char *text = TC_NEW(pool, char, (size_t)length + 1);
    if ((size_t)length < sizeof brief)
        return memcpy(text, brief, (size_t)length);
    va_start(arguments, format);
    vsnprintf(text, (size_t)length + 1, format, arguments);
    va_end(arguments);
    return text;
}

static void destroy_pool(void *pool)
{
    tc_pool_clear(pool);
}

struct tc_pool *tc_pool_within(struct tc_pool *parent)
{
    struct tc_pool *pool = TC_NEW(parent, struct tc_pool, 1);

    pool->on_failure = parent->on_failure;
    block_of(pool)->destroy = destroy_pool;
    return pool;
}

static void destroy_map(void *map)
{
    tc_map_free(map);
}

struct tc_map *tc_pool_map(struct tc_pool *pool)
{
    struct tc_map *map = TC_NEW(pool, struct tc_map, 1);

    block_of(map)->destroy = destroy_map;
    return map;
}

void tc_pool_put(struct tc_pool *pool, struct tc_map *map, uint64_t key, uint32_t value)
{
    if (!tc_map_put(map, key, value))
        tc_pool_fail(pool);
}

static void destroy_interner(void *interner)
{
    tc_interner_free(interner);
}

struct tc_interner *tc_pool_interner(struct tc_pool *pool)
{
    struct tc_interner *interner = TC_NEW(pool, struct tc_interner, 1);

    block_of(interner)->destroy = destroy_interner;
    return interner;
}

uint32_t tc_pool_intern(struct tc_pool *pool, struct tc_interner *interner, const void *bytes,
                        size_t length)
{
    uint32_t index = tc_intern(interner, bytes, length);

    if (index == TC_NONE)
        tc_pool_fail(pool);
    return index;
}
