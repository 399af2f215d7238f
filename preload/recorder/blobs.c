#include "preload/recorder/blobs.h"

#include <string.h>

#include "common/array.h"
#include "preload/system/system.h"

static struct tc_lock lock = TC_LOCK_INITIALIZER;
static struct tc_table by_key;
static struct tc_chunk *head;
static size_t head_used;
static uint64_t head_count, new_size;
static uint32_t last_id;

static size_t round_up(size_t size, size_t unit)
{
    return (size + unit - 1) / unit * unit;
}

static size_t room_for(size_t payload_size)
{
    return sizeof(struct tc_blob) + round_up(payload_size, 8);
}

/* Called with the lock held, which it releases while the file grows. */
static bool add_chunk(size_t size)
{
    size_t needed = round_up(sizeof(struct tc_chunk) + size, TC_RECORDING_PAGE);
    uint64_t heads_before = head_count;
    tc_unlock(&lock);
    struct tc_chunk *chunk =
        tc_add_chunk(TC_CHUNK_BLOBS, (uint32_t)TC_MAX(needed, TC_BLOB_CHUNK_SIZE), 0);
    tc_lock(&lock);
    /* Another thread was quicker. */
    if (head_count != heads_before) {
        tc_release_chunk(chunk);
        return true;
    }
    if (!chunk)
        return false;
    tc_release_chunk(head);
    head = chunk;
    head_used = sizeof *chunk;
    head_count++;
    return true;
}

/* Called with the lock held. Ids wrap, and pass over those that are still in use. */
static bool store(uint32_t type, uint32_t *id, const void *payload, size_t size)
{
    while (!head || head_used + room_for(size) > head->size) {
        if (!add_chunk(room_for(size)))
            return false;
    }
    while (*id == 0 && tc_is_perishable(type)) {
        last_id++;
        if (!tc_table_get(&by_key, tc_blob_key(TC_BLOB_STRING, last_id)) &&
            !tc_table_get(&by_key, tc_blob_key(TC_BLOB_STACK, last_id)))
            *id = last_id;
    }
    struct tc_blob *blob = (struct tc_blob *)((char *)head + head_used);
    if (!tc_table_put(&by_key, tc_blob_key(type, *id), (uintptr_t)blob))
        return false;
    head_used += room_for(size);
    blob->id = *id;
    blob->size = (uint32_t)size;
    if (size)
        memcpy(blob + 1, payload, size);
    TC_STORE(blob->type, type);
    return true;
}

bool tc_store_blob(uint32_t type, uint32_t *id, const void *payload, size_t size)
{
    tc_lock(&lock);
    bool is_stored = store(type, id, payload, size);
    tc_unlock(&lock);
    TC_ADD(new_size, room_for(size));
    return is_stored;
}

const struct tc_blob *tc_find_blob(uint32_t type, uint32_t id)
{
    tc_lock(&lock);
    uintptr_t blob = tc_table_get(&by_key, tc_blob_key(type, id));
    tc_unlock(&lock);
    return (const struct tc_blob *)blob; // NOLINT(performance-no-int-to-ptr)
}

const struct tc_blob *tc_next_blob(const struct tc_chunk *chunk, const struct tc_blob *blob)
{
    blob = blob ? (const void *)((const char *)blob + room_for(blob->size))
                : (const void *)(chunk + 1);
    return (const char *)(blob + 1) <= (const char *)chunk + chunk->size && TC_LOAD(blob->type)
               ? blob
               : NULL;
}

uint64_t tc_new_blob_size(bool resets)
{
    return resets ? TC_EXCHANGE(new_size, 0) : TC_LOAD(new_size);
}

void tc_sweep_blobs(struct tc_space space, const struct tc_table *kept)
{
    bool has_moved_all = true;
    tc_lock(&lock);
    for (const struct tc_blob *blob = NULL; (blob = tc_next_blob(space.chunk, blob));) {
        uint32_t id = blob->id;
        uint64_t key = tc_blob_key(blob->type, id);
        if (!tc_is_perishable(blob->type) || tc_table_get(kept, key))
            has_moved_all = has_moved_all && store(blob->type, &id, blob + 1, blob->size);
        else if (tc_table_get(&by_key, key) == (uintptr_t)blob)
            tc_table_remove(&by_key, key);
    }
    tc_unlock(&lock);
    if (has_moved_all)
        tc_recycle_chunk(space);
}
