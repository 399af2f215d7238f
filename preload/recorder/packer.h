/* Packs the threads' records into segments, and frees their room. For the tracer's thread. */
#ifndef TRACECP_PRELOAD_RECORDER_PACKER_H
#define TRACECP_PRELOAD_RECORDER_PACKER_H

#include <stdbool.h>
#include <stdint.h>

/* Writers call `wake` when there is much to pack. */
void tc_packer_start(void (*wake)(void));

/*
 * Packs if enough has come, and drops what TRACECP_KEEP no longer asks for. That counts back from
 * the program's latest work, so that a hang does not push out what led to it.
 */
void tc_pack_if_due(int64_t latest_work_ns);

/*
 * For any thread that writes device records, which come in floods. If the tracer's thread is far
 * behind, or is this one, it packs; but never inside one of the program's calls.
 */
void tc_help_packer(void);

/* Makes the recording begin now. What is still in force, such as open ranges, stays. */
void tc_drop_all(void);

/* Whether some thread is in a recorded call. */
bool tc_has_open_call(void);

/* At the end: packs the rest of a recording that has segments, and shrinks its file. */
void tc_packer_finish(void);

#endif
