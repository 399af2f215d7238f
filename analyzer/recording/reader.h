/*
 * The state of reading one recording. Blobs are read first, then records; what depends on the
 * order of time, or on records that come later, is settled at the end.
 */
#ifndef TRACECP_RECORDING_READER_STATE_H
#define TRACECP_RECORDING_READER_STATE_H

#include "analyzer/recording/handles.h"
#include "analyzer/symbols/demangle.h"
#include "common/array.h"
#include "tracecp/recording_stacks.h"

struct tc_call_kind {
    uint32_t name;
    enum tc_role role;
};

struct tc_raw_stack {
    uint32_t first_frame, frame_count;
    uint32_t stack; /* the trace's, once it is built */
};

struct tc_open_range {
    int64_t start_ns;
    uint32_t name, thread;
    uint32_t below; /* the range that was on top before, or the next free entry */
    uint8_t kind;
    bool is_open;
};

struct tc_range_end {
    uint64_t id;
    int64_t time_ns;
};

/* An operation that takes its stream, or maybe its correlation id, from a call. */
struct tc_loose_op {
    uint32_t op, runtime_correlation;
};

struct tc_reader {
    const char *path;
    struct tc_trace *trace;
    struct tc_recording_header header;
    struct tc_demangler demangler;
    int64_t last_ns, last_op_ns; /* the latest times seen */

    /* Each map leads from the recording's id to the trace's text, or into the array beside it. */
    struct tc_map texts, call_kind_ids, module_ids, stack_ids;
    TC_ARRAY(struct tc_call_kind) call_kinds;
    TC_ARRAY(struct tc_module_blob) modules;
    TC_ARRAY(struct tc_raw_stack) stacks;
    TC_ARRAY(struct tc_recorded_frame) frames;

    uint32_t thread_id, thread; /* of the chunk in hand; the index is TC_NONE until it is needed */
    struct tc_handles handles;
    struct tc_map named_by_user;
    TC_ARRAY(struct tc_loose_op) loose_ops;
    uint32_t last_outermost; /* call */
    uint64_t nameless_calls;
    uint32_t multiprocessors; /* of its largest device */
    bool has_unfinished_calls;

    TC_ARRAY(struct tc_open_range) ranges;
    uint32_t free_range;
    struct tc_map top_ranges, started_ranges;
    TC_ARRAY(struct tc_range_end) range_ends;
};

/* Wraps whatever gives false when memory is short. */
static inline bool tc_reader_got(struct tc_reader *reader, bool succeeded)
{
    reader->trace->out_of_memory |= !succeeded;
    return succeeded;
}

static inline uint32_t tc_reader_text(const struct tc_reader *reader, uint32_t id)
{
    return id != 0 ? tc_map_get(&reader->texts, id) : TC_NONE;
}

static inline int64_t tc_recorded_time(int64_t time_ns)
{
    return time_ns > 0 && time_ns < TC_TIME_LIMIT ? time_ns : TC_NO_TIME;
}

static inline uint32_t tc_reader_thread(struct tc_reader *reader)
{
    if (reader->thread == TC_NONE)
        reader->thread = tc_trace_thread(reader->trace, reader->thread_id);
    return reader->thread;
}

/* blobs.c */
void tc_read_blob(struct tc_reader *reader, const struct tc_blob *blob, const char *payload);

/* records.c */
void tc_read_record(struct tc_reader *reader, const union tc_record *record);
void tc_join_loose_ops(struct tc_reader *reader);
void tc_settle_last_launches(struct tc_reader *reader);

/* ranges.c */
void tc_read_range(struct tc_reader *reader, const struct tc_range_record *record);
void tc_close_ranges(struct tc_reader *reader);

/* stacks.c: until then, a call's stack is an index into the reader's. */
void tc_build_stacks(struct tc_reader *reader);
void tc_reader_size_kernels(struct tc_reader *reader);

#endif
