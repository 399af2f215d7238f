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
    struct tc_prepared *prepared = draft->prepared;
    struct tc_counts counts = prepared->counts;
    bool *threads = prepared->has_calls = TC_NEW(draft->pool, bool, trace->threads.count);
    bool *streams = prepared->has_work = TC_NEW(draft->pool, bool, trace->streams.count);

    for (uint32_t i = 0; i < trace->calls.count; i++) {
        const struct tc_call *call = &trace->calls.at[i];
        if (!tc_owns(prepared, call->start_ns))
            continue;
        counts.api_calls++;
        counts.threads += !threads[call->thread];
        threads[call->thread] = true;
    }
    for (uint32_t i = 0; i < trace->ops.count; i++) {
        const struct tc_op *op = &trace->ops.at[i];
        if (op->kind == TC_OP_HOST_FUNCTION || !tc_owns(prepared, op->start_ns))
            continue;
        tc_count_op(&counts, op);
        counts.streams += !streams[op->stream];
        streams[op->stream] = true;
    }
    prepared->counts = counts;
    bool device_ran = counts.streams > 0 || (draft->part && draft->part->has_device_evidence);
    prepared->evidence = device_ran ? evidence_of_devices(trace) : TC_EVIDENCE_HOST_ONLY;
    if (!tc_owns(prepared, 0))
        return;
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

static const struct tc_map *put_in_order(const struct tc_draft *draft)
{
    name_the_nameless(draft->trace);
    const struct tc_map *mistimed_ids = tc_repair_times(draft);
    tc_sort_calls(draft);
    tc_sort_ops(draft);
    tc_sort_spans(draft);
    return draft->part && draft->part->mistimed_ids ? draft->part->mistimed_ids : mistimed_ids;
}

static struct tc_draft begin(struct tc_trace *trace, const struct tc_part *part,
                             struct tc_pool *pool)
{
    struct tc_prepared *prepared = TC_NEW(pool, struct tc_prepared, 1);

    *prepared = (struct tc_prepared){
        .trace = trace,
        .own = part ? part->own : (struct tc_interval){-TC_TIME_LIMIT, TC_TIME_LIMIT},
        .is_part = part != NULL,
        .has_the_start = !part || part->reach.start_ns == -TC_TIME_LIMIT,
        .input_notices = trace->notices.count,
        .row_numbers = tc_pool_map(pool),
    };
    return (struct tc_draft){trace, prepared, pool, part};
}

struct tc_ordered tc_put_in_order(struct tc_trace *trace, struct tc_pool *pool)
{
    struct tc_draft draft = begin(trace, NULL, pool);
    const struct tc_map *mistimed_ids = put_in_order(&draft);

    tc_move_origin(&draft, -draft.prepared->origin_ns);
    draft.prepared->op_calls = TC_NEW(pool, uint32_t, trace->ops.count);
    tc_join_ops(&draft, (tc_lent_ids){0});
    if (trace->out_of_memory)
        tc_pool_fail(pool);
    return (struct tc_ordered){draft.prepared->op_calls, mistimed_ids, draft.prepared->counts};
}

struct tc_prepared *tc_prepare(struct tc_trace *trace, const struct tc_options *window,
                               const struct tc_part *part, struct tc_pool *pool,
                               struct tc_error *error)
{
    struct tc_draft draft = begin(trace, part, pool);

    draft.prepared->begins_midway =
        !draft.prepared->has_the_start || trace->from_ns > 0 || window->from_ns || window->last_ns;
    const struct tc_map *mistimed_ids = put_in_order(&draft);

    tc_drop_duplicates(&draft);
    tc_cut_overlong_calls(&draft);
    tc_align_and_join(&draft, tc_fold_inner_calls(&draft));
    if (!tc_select_window(&draft, window, error))
        return NULL;
    count_events(&draft);
    tc_study_stacks(&draft);
    tc_find_unknown_waits(&draft);
    tc_find_callback_waits(&draft);
    tc_link_calls(&draft);
    tc_unify_streams(&draft);
    tc_find_lost_work(&draft, mistimed_ids);
    label_resources(&draft);
    tc_total_device_operations(&draft);
    tc_nest_spans(&draft);
    tc_merge_polling(&draft);
    tc_order_submissions(&draft);
    if (trace->out_of_memory)
        tc_pool_fail(pool);
    return draft.prepared;
}
