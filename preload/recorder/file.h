/* The recording's file: its header, and the space after it. */
#ifndef TRACECP_PRELOAD_RECORDER_FILE_H
#define TRACECP_PRELOAD_RECORDER_FILE_H

#include <stdbool.h>

#include "common/error.h"
#include "tracecp/recording.h"

/* With its header, and so much free space. */
bool tc_file_create(uint32_t free_size, struct tc_error *error);

/* NULL until the file exists; then mapped for good. Threads share it: use TC_LOAD and TC_STORE. */
struct tc_recording_header *tc_file_header(void);
void tc_file_set_flag(enum tc_recording_flag flag);

/* The size that it may reach. */
uint64_t tc_file_limit(void);

/* Near the limit, calls get no more, and what is left goes to the device's records of their work.
 */
enum tc_purpose {
    TC_FOR_CALLS,
    TC_FOR_DEVICE,
    TC_FOR_SEGMENT, /* which can wait, so its failure stops nothing */
    TC_FOR_MOVING   /* likewise, and the file does not grow for it */
};

struct tc_space {
    struct tc_chunk *chunk; /* mapped */
    uint64_t offset;
};

/* An unused chunk, with zeros after its header. If there is no room, it is NULL. */
struct tc_space tc_file_take(uint32_t size, enum tc_purpose purpose);

/* Maps a chunk that was unmapped, likewise. */
struct tc_space tc_file_map(uint64_t offset, uint32_t size);
void tc_file_unmap(struct tc_space space);

/* Makes it as tc_file_take() gave it. To give it back, empty it first. */
void tc_file_empty(struct tc_chunk *chunk);
void tc_file_give_back(struct tc_space space);

/* Cuts off free space at the end, and gives the size. */
uint64_t tc_file_trim(void);

/* Whether calls can no longer be added; the header says why. One that drops its oldest never is. */
bool tc_file_stopped(void);

/* In a forked child, where the file is the parent's. */
void tc_file_disown(void);

/* For a thread with a table of descriptors to itself, before it records anything. */
bool tc_file_open_for_own_table(void);

#endif
