/* The recording's file: its header, and chunks that are mapped one at a time. */
#ifndef TRACECP_PRELOAD_RECORDER_FILE_H
#define TRACECP_PRELOAD_RECORDER_FILE_H

#include <stdbool.h>

#include "common/error.h"
#include "tracecp/recording.h"

/* With its header, and a first chunk of this size for blobs. */
bool tc_file_create(uint32_t blob_size, struct tc_chunk **blobs, struct tc_error *error);

/* NULL until the file exists; then mapped for good. Threads share it: use TC_LOAD and TC_STORE. */
struct tc_recording_header *tc_file_header(void);
void tc_file_set_flag(enum tc_recording_flag flag);

/*
 * Appends a chunk with this type, size and thread, or returns NULL. Near the size limit, threads
 * get no more, and what is left goes to the device's records of what they have already done.
 */
struct tc_chunk *tc_file_add_chunk(enum tc_chunk_type type, uint32_t size, uint32_t thread);
void tc_file_release_chunk(struct tc_chunk *chunk); /* NULL is safe */

/* Whether calls can no longer be added; the header says why. */
bool tc_file_stopped(void);

/* In a forked child, where the file is the parent's. */
void tc_file_disown(void);

#endif
