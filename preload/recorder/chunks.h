/*
 * The chunks that records and blobs are first written to. Their writers only add and release them;
 * the tracer's thread packs what they hold, and recycles them.
 */
#ifndef TRACECP_PRELOAD_RECORDER_CHUNKS_H
#define TRACECP_PRELOAD_RECORDER_CHUNKS_H

#include "preload/recorder/file.h"
#include "preload/system/containers.h"

/* The size for a busy thread's chunks. */
uint32_t tc_largest_chunk(void);

/* NULL if there is no room. Keeps errno, and is no cancellation point. */
struct tc_chunk *tc_add_chunk(enum tc_chunk_type type, uint32_t size, uint32_t thread);

/* Nothing more will be written to it. NULL is safe. */
void tc_release_chunk(const struct tc_chunk *chunk);

/* ---- For the tracer's thread ---- */

/* Writers call `wake` once they have released so many bytes, or lack room. */
void tc_watch_backlog(uint64_t size, void (*wake)(void));
bool tc_has_backlog(uint32_t times); /* that size */
uint64_t tc_backlog(void);
void tc_forget_backlog(void);
bool tc_chunks_lack_room(void);

struct tc_live_chunk {
    struct tc_space space;
    bool is_released;
};

/* Replaces the list's contents with all of them, oldest first. */
bool tc_list_chunks(struct tc_bytes *list);

/* For one that is released, and whose contents are elsewhere. */
void tc_recycle_chunk(struct tc_space space);
void tc_give_back_spares(void);

#endif
