/*
 * The blobs in the recording's chunks, by type and id. Strings and stacks that nothing has used for
 * a while are thrown away, so that a program may make up new ones for ever.
 */
#ifndef TRACECP_PRELOAD_RECORDER_BLOBS_H
#define TRACECP_PRELOAD_RECORDER_BLOBS_H

#include "preload/recorder/chunks.h"
#include "tracecp/recording_stacks.h"

enum {
    TC_BLOB_CHUNK_SIZE = 32 << 10
};

static inline uint64_t tc_blob_key(uint32_t type, uint32_t id)
{
    return (uint64_t)type << 32 | id;
}

static inline bool tc_is_perishable(uint32_t type)
{
    return type == TC_BLOB_STRING || type == TC_BLOB_STACK;
}

/* If the id of a string or a stack is 0, it is given one that neither has. */
bool tc_store_blob(uint32_t type, uint32_t *id, const void *payload, size_t size);

/* ---- For the tracer's thread ---- */

/* NULL if there is none. It stays in place until the next sweep. */
const struct tc_blob *tc_find_blob(uint32_t type, uint32_t id);

/* The one after `blob`, or the first for NULL. NULL at the end. */
const struct tc_blob *tc_next_blob(const struct tc_chunk *chunk, const struct tc_blob *blob);

/* The size of all that have been stored since this was last called with `resets`. */
uint64_t tc_new_blob_size(bool resets);

/* Moves those with these keys, and all that are not perishable, and recycles the released chunk. */
void tc_sweep_blobs(struct tc_space space, const struct tc_table *kept);

#endif
