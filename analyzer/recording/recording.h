/* An open recording: what is read once, and then shared by the readers of its parts. */
#ifndef TRACECP_RECORDING_STATE_H
#define TRACECP_RECORDING_STATE_H

#include "analyzer/recording/chunks.h"
#include "analyzer/symbols/demangle.h"
#include "tracecp/recording_reader.h"

struct tc_call_kind {
    uint32_t name;
    enum tc_role role;
};

struct tc_raw_stack {
    uint32_t first_frame, frame_count;
    uint32_t stack; /* the trace's, once it is built */
};

/* What some blocks hold. Correlation ids are unwrapped here, so that they only rise. */
struct tc_cover {
    struct tc_hull host, device, others; /* times; the others are spans and samples */
    struct tc_hull call_ids, op_ids;
};

struct tc_indexed_block {
    struct tc_record_block summary;
    struct tc_cover cover;
    uint32_t chunk;
};

enum {
    TC_BLOCKS_IN_GROUP = 64
};

/* A range whose ends are in different blocks. Its thread is the system's id. */
typedef struct tc_span tc_long_range;

#define TC_UNNAMED_RANGE "unnamed range"

/* So many events lie before this time. */
struct tc_milestone {
    int64_t time_ns;
    double events;
};

struct tc_recording {
    char *path;
    struct tc_chunks chunks;
    struct tc_trace *shared; /* has no events, but the run, its notices, texts and stacks */
    struct tc_demangler demangler;

    /* Each map leads from the recording's id to the shared text, or into the array beside it. */
    struct tc_map texts, call_kind_ids, module_ids, stack_ids;
    TC_ARRAY(struct tc_call_kind) call_kinds;
    TC_ARRAY(struct tc_module_blob) modules;
    TC_ARRAY(struct tc_raw_stack) stacks;
    TC_ARRAY(struct tc_recorded_frame) frames;
    TC_ARRAY(struct tc_trace_notice) warnings; /* each `count` is the id of its code */
    struct tc_call_roles roles;

    TC_ARRAY(struct tc_indexed_block) blocks;
    TC_ARRAY(struct tc_cover) groups;
    struct tc_cover all;
    bool has_unfinished_calls;
    uint64_t segments_read;

    TC_ARRAY(tc_long_range) long_ranges;
    TC_ARRAY(struct tc_call_record) births; /* loose creates of streams, by handle and time */
    TC_ARRAY(struct tc_context_record) contexts;
    struct tc_map thread_names, stream_kinds;
    uint32_t multiprocessors; /* of its largest device */

    int64_t last_ns; /* where what never ended is taken to end */
    struct tc_recording_outline outline;
    TC_ARRAY(struct tc_milestone) milestones;
};

/* Wraps whatever gives false when memory is short. */
static inline bool tc_got(struct tc_trace *trace, bool succeeded)
{
    trace->out_of_memory |= !succeeded;
    return succeeded;
}

static inline uint32_t tc_shared_text(const struct tc_recording *recording, uint32_t id)
{
    return id != 0 ? tc_map_get(&recording->texts, id) : TC_NONE;
}

static inline int64_t tc_recorded_time(int64_t time_ns)
{
    return time_ns > 0 && time_ns < TC_TIME_LIMIT ? time_ns : TC_NO_TIME;
}

/* The unwrapped id that has these low bits and lies nearest to the other. */
static inline int64_t tc_unwrap_id(uint32_t id, int64_t near)
{
    return near + (int32_t)(id - (uint32_t)near);
}

/* A call that ends later than this counts as unfinished: see tc_read_call(). */
static inline int64_t tc_sealed_at(const struct tc_recording_header *header)
{
    return header->flags & TC_RECORDING_ENDED && header->alive_ns > 0 ? header->alive_ns
                                                                      : INT64_MAX;
}

/* blobs.c */
void tc_read_blob_chunk(struct tc_recording *recording, const struct tc_found_chunk *chunk);
void tc_read_packed_blobs(struct tc_recording *recording, struct tc_packed_blobs blobs,
                          const struct tc_recorded_frame *frames, uint32_t frame_count);
void tc_read_kernel_name(struct tc_recording *recording, uint32_t id);
void tc_tell_warnings(struct tc_recording *recording);

/* ending.c: how the run ended, and what the recording lacks. */
void tc_describe_ending(struct tc_recording *recording);

/* outline.c */
void tc_draw_outline(struct tc_recording *recording);

/* stacks.c */
void tc_build_stacks(struct tc_recording *recording);

#endif
