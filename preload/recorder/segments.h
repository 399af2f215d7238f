/* The segments in the file: adding the newest, and dropping the oldest. For the tracer's thread. */
#ifndef TRACECP_PRELOAD_RECORDER_SEGMENTS_H
#define TRACECP_PRELOAD_RECORDER_SEGMENTS_H

#include "preload/system/containers.h"
#include "tracecp/recording_segments.h"

/* Where a segment's body begins, in its chunk. */
/*
 * Gives it its number and its checksum. False if there is no room, unless the recording drops its
 * oldest: then it makes room, or else drops this one too.
 */
bool tc_add_segment(struct tc_segment_header segment, const struct tc_bytes *body);

/* The recording now begins at this time. The newest segment stays, for its standing records. */
void tc_drop_before(int64_t time_ns);

/* Makes room for chunks, if the segments take more than so many bytes. */
void tc_drop_oldest_beyond(uint64_t size);

/* Moves segments from the file's end into its gaps, and cuts it off there. */
void tc_close_gaps(void);

#endif
