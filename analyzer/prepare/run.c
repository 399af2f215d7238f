/* What the report says of the run itself: its evidence, counts and names. */
#include <inttypes.h>
#include <string.h>

#include "analyzer/prepare/prepare.h"

#define SIMULATED_DEVICE "tracecp simulated GPU"

static int64_t known(int64_t number)
{
    return number < 0 ? TC_UNKNOWN : number;
}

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

void tc_describe_run(struct tc_analysis *analysis)
{
    struct tc_trace *trace = analysis->trace;
    struct tc_report *report = analysis->report;

    name_the_nameless(trace);
    report->source = trace->source;
    report->complete = trace->complete && trace->dropped == 0;
    report->counts.dropped = (int64_t)TC_MIN(trace->dropped, INT64_MAX);
    report->call_cost_ns = trace->call_cost_ns > 0 ? trace->call_cost_ns : TC_UNKNOWN;
    report->run.command = tc_keep_text(analysis, trace->run.command);
    report->run.label = tc_keep_text(analysis, trace->run.label);
    report->run.host = tc_keep_text(analysis, trace->run.host);
    report->run.pid = known(trace->run.pid);
    report->run.rank = known(trace->run.rank);
    report->run.cuda_version = known(trace->run.cuda_version);
    report->run.driver_version = known(trace->run.driver_version);
    report->run.cupti_version = known(trace->run.cupti_version);
    for (uint32_t i = 0; i < trace->devices.count; i++) {
        const char *name = tc_keep_text(analysis, trace->devices.at[i].name);
        if (!name)
            continue;
        TC_APPEND(report->pool, report->run.devices, name);
        if (strcmp(name, SIMULATED_DEVICE) == 0)
            report->evidence = TC_EVIDENCE_SIMULATED;
    }
    /* Only a real GPU gives another profiler kernels; our own recordings may be of the simulator.
     */
    if (report->run.devices.count == 0 && trace->source == TC_SOURCE_TRACECP)
        report->evidence = TC_EVIDENCE_UNKNOWN_DEVICE;
}

void tc_count_op(struct tc_report *report, const struct tc_op *op)
{
    report->counts.kernels += op->kind == TC_OP_KERNEL;
    report->counts.memcpys += op->kind == TC_OP_MEMCPY;
    report->counts.memsets += op->kind == TC_OP_MEMSET;
}

void tc_count_events(struct tc_analysis *analysis)
{
    const struct tc_trace *trace = analysis->trace;
    struct tc_report *report = analysis->report;
    bool *threads = TC_NEW(&analysis->pool, bool, trace->threads.count);
    bool *streams = TC_NEW(&analysis->pool, bool, trace->streams.count);
    bool device_ran = false;

    report->counts.api_calls += trace->calls.count;
    for (uint32_t i = 0; i < trace->calls.count; i++) {
        report->counts.threads += !threads[trace->calls.at[i].thread];
        threads[trace->calls.at[i].thread] = true;
    }
    for (uint32_t i = 0; i < trace->ops.count; i++) {
        const struct tc_op *op = &trace->ops.at[i];
        if (op->kind == TC_OP_HOST_FUNCTION)
            continue;
        tc_count_op(report, op);
        report->counts.streams += !streams[op->stream];
        streams[op->stream] = device_ran = true;
    }
    if (!device_ran)
        report->evidence = TC_EVIDENCE_HOST_ONLY;
    if (!device_ran && trace->calls.count == 0)
        tc_trace_notice(analysis->trace, TC_NOTICE_NO_DEVICE_ACTIVITY, 1,
                        "The trace has no GPU events: no CUDA calls and no device "
                        "activity.");
    else if (!device_ran && !tc_trace_has_notice(trace, TC_NOTICE_NO_DEVICE_ACTIVITY) &&
             !tc_trace_has_notice(trace, TC_NOTICE_DEVICE_ACTIVITY_ENDED))
        tc_trace_notice(analysis->trace, TC_NOTICE_NO_DEVICE_ACTIVITY, 1,
                        "The trace has no GPU events, only CUDA calls: without "
                        "device activity no gains are claimed.");
}

void tc_label_resources(struct tc_analysis *analysis)
{
    const struct tc_trace *trace = analysis->trace;
    struct tc_pool *pool = analysis->report->pool;

    analysis->thread_labels = TC_NEW(&analysis->pool, const char *, trace->threads.count);
    analysis->stream_labels = TC_NEW(&analysis->pool, const char *, trace->streams.count);
    for (uint32_t i = 0; i < trace->threads.count; i++) {
        const struct tc_thread *thread = &trace->threads.at[i];
        const char *name = tc_text(analysis, thread->name);
        analysis->thread_labels[i] =
            name ? tc_pool_format(pool, "thread %" PRId64 " (%s)", thread->id, name)
                 : tc_pool_format(pool, "thread %" PRId64, thread->id);
    }
    for (uint32_t i = 0; i < trace->streams.count; i++) {
        const struct tc_stream *stream = &trace->streams.at[i];
        uint32_t device = stream->device == TC_NONE ? 0 : stream->device;
        analysis->stream_labels[i] =
            stream->id == TC_NONE
                ? tc_pool_format(pool, "GPU %" PRIu32 " unnumbered stream", device)
                : tc_pool_format(pool, "GPU %" PRIu32 " stream %" PRIu32, device, stream->id);
    }
}
