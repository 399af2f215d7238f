/* What the importers share in filling a trace: CUPTI's names, streams and sync records. */
#ifndef TRACECP_INPUTS_BUILDER_H
#define TRACECP_INPUTS_BUILDER_H

#include "common/error.h"
#include "common/map.h"
#include "inputs/text.h"
#include "tracecp/trace.h"

/* What a record of CUPTI's says about the call with its correlation id. */
struct tc_sync_record {
    uint32_t correlation;
    uint32_t stream;          /* the one that the call names */
    uint32_t device, context; /* these find a stream for a device-wide sync */
    uint32_t event_record;    /* the correlation id of the record call waited for, or 0 */
    uint32_t event_stream;    /* where that was recorded */
};

struct tc_listed_device {
    uint32_t ordinal, name;
    uint32_t multiprocessors; /* 0 if unknown */
};

/* Kept until the end, since a file may describe its devices after their kernels. */
struct tc_kernel_size {
    uint32_t op, blocks, block_threads;
};

struct tc_builder {
    struct tc_trace *trace;
    struct tc_map streams, call_names, roles, span_frames;
    TC_ARRAY(struct tc_sync_record) syncs;
    TC_ARRAY(struct tc_listed_device) devices;
    TC_ARRAY(struct tc_kernel_size) kernel_sizes;
    uint64_t unusable; /* events left out for want of a time, a name or a thread */
};

#define TC_BUILDER_PUSH(builder, array, ...) \
    ((builder)->trace->out_of_memory |= !TC_PUSH(array, __VA_ARGS__))

void tc_builder_remember(struct tc_builder *builder, struct tc_map *map, uint64_t key,
                         uint32_t value);
uint32_t tc_builder_intern(struct tc_builder *builder, struct tc_text text);

/* TC_NONE if the number is negative or too large. */
static inline uint32_t tc_id_of(int64_t number)
{
    return number >= 0 && number < TC_NONE ? (uint32_t)number : TC_NONE;
}

/* Saturates; 0 if the number is absent. */
static inline uint32_t tc_count_of(int64_t number)
{
    return number > 0 ? (uint32_t)TC_MIN(number, UINT32_MAX) : 0;
}

static inline uint32_t tc_correlation_of(int64_t number)
{
    return number > 0 ? (uint32_t)number : 0;
}

static inline bool tc_is_time(int64_t ns)
{
    return ns > -TC_TIME_LIMIT && ns < TC_TIME_LIMIT;
}

/* The index of the stream, which is added if it is new; TC_NONE for an `id` of TC_NONE. */
uint32_t tc_builder_stream(struct tc_builder *builder, uint32_t device, uint32_t context,
                           uint32_t id);

/* A call with its plain name, its role and the direction in its name, and all else unknown. `name`
 * is interned, with suffixes. */
struct tc_call tc_builder_call(struct tc_builder *builder, uint32_t name);

/* From names such as "Memcpy DtoH (Device -> Pinned)" and "cuMemcpyDtoD". */
uint8_t tc_direction_in(struct tc_text name);

/* Notes the size of the kernel that is operation `op`, if it is known. */
void tc_builder_size_kernel(struct tc_builder *builder, uint32_t op, int64_t blocks,
                            int64_t block_threads);

/* False for a record of CUPTI's overhead that is no overhead, but the program's own wait. */
bool tc_overhead_kind(struct tc_text name, uint8_t *span_kind);

/* Applies the sync records, and hands over the trace or fails. Always empties the builder. */
struct tc_trace *tc_builder_finish(struct tc_builder *builder, bool ok, const char *path,
                                   struct tc_error *error);

#endif
