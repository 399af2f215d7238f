/* Runs the passes, and notes the trace's evidence, counts and names. */
#include <inttypes.h>
#include <string.h>

#include "analyzer/prepare/prepare.h"

#define SIMULATED_DEVICE "tracecp simulated GPU"

static void name_the_nameless(struct tc_trace *trace)
{
    uint32_t unnamed = tc_trace_intern(trace, "(unnamed)");

#define NAME(array)                              \
    for (uint32_t i = 0; i < (array).count; i++) \
        if ((array).at[i].name == TC_NONE)       \
    (array).at[i].name = unnamed
    NAME(trace->calls);
    NAME(trace->ops);
    NAME(trace->spans);
}

/* Only a real GPU gives another profiler kernels; our own recordings may be of the simulator. */
static enum tc_evidence evidence_of_devices(const struct tc_trace *trace)
{
    enum tc_evidence evidence =
        trace->source == TC_SOURCE_TRACECP ? TC_EVIDENCE_UNKNOWN_DEVICE : TC_EVIDENCE_GPU;

    for (uint32_t i = 0; i < trace->devices.count; i++) {
        const char *name = tc_trace_text(trace, trace->devices.at[i].name);

        if (name && strcmp(name, SIMULATED_DEVICE) == 0)
            return TC_EVIDENCE_SIMULATED;
        if (name)
            evidence = TC_EVIDENCE_GPU;
    }
    return evidence;
}

void tc_count_op(struct tc_counts *counts, const struct tc_op *op)
{
    counts->kernels += op->kind == TC_OP_KERNEL;
    counts->memcpys += op->kind == TC_OP_MEMCPY;
    counts->memsets += op->kind == TC_OP_MEMSET;
}

static void count_events(const struct tc_draft *draft)
{
    const struct tc_trace *trace = draft->trace;
    struct tc_counts *counts = &draft->prepared->counts;
    bool *threads = TC_NEW(draft->pool, bool, trace->threads.count);
    bool *streams = TC_NEW(draft->pool, bool, trace->streams.count);
    bool device_ran = false;

    counts->api_calls += trace->calls.count;
    for (uint32_t i = 0; i < trace->calls.count; i++) {
        counts->threads += !threads[trace->calls.at[i].thread];
        threads[trace->calls.at[i].thread] = true;
    }
    for (uint32_t i = 0; i < trace->ops.count; i++) {
        const struct tc_op *op = &trace->ops.at[i];
        if (op->kind == TC_OP_HOST_FUNCTION)
            continue;
        tc_count_op(counts, op);
        counts->streams += !streams[op->stream];
        streams[op->stream] = device_ran = true;
    }
    draft->prepared->evidence = device_ran ? evidence_of_devices(trace) : TC_EVIDENCE_HOST_ONLY;
    if (!device_ran && trace->calls.count == 0)
        tc_trace_notice(draft->trace, TC_NOTICE_NO_DEVICE_ACTIVITY, 1,
                        "The trace has no GPU events: no CUDA calls and no device "
                        "activity.");
    else if (!device_ran && !tc_trace_has_notice(trace, TC_NOTICE_NO_DEVICE_ACTIVITY) &&
             !tc_trace_has_notice(trace, TC_NOTICE_DEVICE_ACTIVITY_ENDED))
        tc_trace_notice(draft->trace, TC_NOTICE_NO_DEVICE_ACTIVITY, 1,
                        "The trace has no GPU events, only CUDA calls: without "
                        "device activity no gains are claimed.");
}

static void label_resources(const struct tc_draft *draft)
{
    const struct tc_trace *trace = draft->trace;
    struct tc_pool *pool = draft->pool;

    draft->prepared->thread_labels = TC_NEW(draft->pool, const char *, trace->threads.count);
    draft->prepared->stream_labels = TC_NEW(draft->pool, const char *, trace->streams.count);
    for (uint32_t i = 0; i < trace->threads.count; i++) {
        const struct tc_thread *thread = &trace->threads.at[i];
        const char *name = tc_trace_text(draft->trace, thread->name);
        draft->prepared->thread_labels[i] =
            name ? tc_pool_format(pool, "thread %" PRId64 " (%s)", thread->id, name)
                 : tc_pool_format(pool, "thread %" PRId64, thread->id);
    }
    for (uint32_t i = 0; i < trace->streams.count; i++) {
        const struct tc_stream *stream = &trace->streams.at[i];
        uint32_t device = stream->device == TC_NONE ? 0 : stream->device;
        draft->prepared->stream_labels[i] =
            stream->id == TC_NONE
                ? tc_pool_format(pool, "GPU %" PRIu32 " unnumbered stream", device)
                : tc_pool_format(pool, "GPU %" PRIu32 " stream %" PRIu32, device, stream->id);
    }
}

const struct tc_prepared *tc_prepare(struct tc_trace *trace, const struct tc_options *window,
                                     struct tc_pool *pool, struct tc_error *error)
{
    struct tc_draft draft = {trace, TC_NEW(pool, struct tc_prepared, 1), pool};

    draft.prepared->trace = trace;
    draft.prepared->own = (struct tc_interval){-TC_TIME_LIMIT, TC_TIME_LIMIT};
    draft.prepared->row_numbers = tc_pool_map(pool);
    name_the_nameless(trace);
    const struct tc_map *mistimed_ids = tc_repair_times(&draft);
    tc_sort_calls(&draft);
    tc_sort_ops(&draft);
    tc_sort_spans(&draft);
    tc_drop_duplicates(&draft);
    tc_cut_overlong_calls(&draft);
    tc_align_and_join(&draft, tc_fold_inner_calls(&draft));
    if (!tc_select_window(&draft, window, error))
        return NULL;
    count_events(&draft);
    tc_study_stacks(&draft);
    tc_find_unknown_waits(&draft);
    tc_link_calls(&draft);
    tc_unify_streams(&draft);
    tc_find_lost_work(&draft, mistimed_ids);
    label_resources(&draft);
    tc_total_device_operations(&draft);
    tc_nest_spans(&draft);
    tc_merge_polling(&draft);
    if (trace->out_of_memory)
        tc_pool_fail(pool);
    return draft.prepared;
}
