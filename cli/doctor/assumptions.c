/* What the capture assumes of CUPTI and no document promises. Each line says what was seen. */
#include <inttypes.h>
#include <string.h>

#include "cli/doctor/checks.h"
#include "cli/doctor/spin_program.h"
#include "cli/doctor/trial.h"
#include "common/array.h"
#include "common/format.h"

/* Beyond this the analysis no longer sees that a call which only may wait did wait. */
#define HARMLESS_SKEW_NS 20000

static bool is_timed(const struct tc_op *op)
{
    return op->start_ns != TC_NO_TIME && op->end_ns != TC_NO_TIME;
}

/* No kernel can start before its launch does, or end after its sync has returned. */
static enum tc_health check_clocks(const struct tc_trace *trace)
{
    int64_t lead_ns = INT64_MAX, lag_ns = INT64_MAX;

    for (uint32_t i = 0; i < trace->ops.count; i++) {
        const struct tc_op *op = &trace->ops.at[i];
        const struct tc_call *launch =
            op->kind == TC_OP_KERNEL && is_timed(op) ? tc_call_of(trace, op) : NULL;
        const struct tc_call *sync =
            launch ? tc_call_after(trace, TC_ROLE_STREAM_SYNC, launch->end_ns) : NULL;

        if (sync) {
            lead_ns = TC_MIN(lead_ns, op->start_ns - launch->start_ns);
            lag_ns = TC_MIN(lag_ns, sync->end_ns - op->end_ns);
        }
    }
    if (lead_ns == INT64_MAX)
        return tc_diagnose(TC_IMPAIRED, "clock skew", NULL, "no kernel had times to compare");
    int64_t skew_ns = TC_MAX(-TC_MIN(lead_ns, lag_ns), 0);
    bool matters = skew_ns > HARMLESS_SKEW_NS;
    return tc_diagnose(matters ? TC_IMPAIRED : TC_HEALTHY, "clock skew",
                       matters ? "Short waits may be misjudged on this machine." : NULL,
                       "%s seen: kernels start %.1f us or more after their launch, and end %.1f us "
                       "or more before their sync returns",
                       skew_ns ? tc_duration(skew_ns).text : "none", (double)lead_ns / 1e3,
                       (double)lag_ns / 1e3);
}

static enum tc_health check_graph(const struct tc_trace *trace)
{
    const struct tc_call *launch = tc_call_after(trace, TC_ROLE_GRAPH_LAUNCH, 0);
    uint32_t streams[TC_GRAPH_KERNELS], stream_count = 0, kernels = 0;

    for (uint32_t i = 0; launch && i < trace->ops.count; i++) {
        const struct tc_op *op = &trace->ops.at[i];
        uint32_t known = 0;

        if (op->correlation != launch->correlation || !is_timed(op) || ++kernels > TC_GRAPH_KERNELS)
            continue;
        while (known < stream_count && streams[known] != op->stream)
            known++;
        streams[known] = op->stream;
        stream_count += known == stream_count;
    }
    bool is_whole = kernels == TC_GRAPH_KERNELS;
    return tc_diagnose(
        is_whole ? TC_HEALTHY : TC_IMPAIRED, "graphs",
        is_whole ? NULL : "Try TRACECP_GRAPHS=whole, or a newer CUPTI.",
        "%" PRIu32
        " of a branching graph's %d kernels were joined to its launch; they ran on %" PRIu32
        " streams",
        kernels, TC_GRAPH_KERNELS, stream_count);
}

static enum tc_health check_pinned_copy(const struct tc_trace *trace)
{
    for (uint32_t i = 0; i < trace->ops.count; i++)
        if (trace->ops.at[i].direction == TC_DEVICE_TO_HOST &&
            trace->ops.at[i].memory == TC_MEMORY_PINNED)
            return tc_diagnose(TC_HEALTHY, "pinned copies", NULL, "are recorded as such");
    return tc_diagnose(
        TC_IMPAIRED, "pinned copies",
        "Read-backs will be reported as plain syncs. Confidential computing has this effect.",
        "a read-back to pinned memory was not recorded as one");
}

static enum tc_health check_correlation(const struct tc_trace *trace)
{
    uint32_t joined = 0;

    for (uint32_t i = 0; i < trace->ops.count; i++)
        joined += tc_call_of(trace, &trace->ops.at[i]) != NULL;
    bool holds = joined > 0 && joined == trace->ops.count;
    return tc_diagnose(holds ? TC_HEALTHY : TC_IMPAIRED, "correlation",
                       holds ? NULL : "Trace with TRACECP_CUPTI_CALL_RECORDS=1.",
                       "without CUPTI's records of calls, %" PRIu32 " of %" PRIu32
                       " kernels and copies were joined to their calls",
                       joined, trace->ops.count);
}

static enum tc_health worse(enum tc_health a, enum tc_health b)
{
    return TC_MAX(a, b);
}

enum tc_health tc_check_features(const struct tc_library *library)
{
    struct tc_trial bare = {.program = TC_SPIN_FEATURES};
    struct tc_trial with = {"with-call-records", TC_SPIN_FEATURES, library, .call_records = "1"};
    struct tc_trial without = {"without-call-records", TC_SPIN_FEATURES, library,
                               .call_records = "0"};
    struct tc_error error;
    enum tc_health health;

    if (tc_trial_run(&bare, &error) && tc_trial_run(&with, &error) &&
        tc_trial_run(&without, &error)) {
        health = check_clocks(with.trace);
        health = worse(health, check_graph(with.trace));
        health = worse(health, check_pinned_copy(with.trace));
        health = worse(health, check_correlation(without.trace));
        tc_diagnose(TC_HEALTHY, "launch cost", NULL,
                    "%s untraced; traced, %s with CUPTI's records of calls and %s without",
                    tc_duration(bare.printed).text, tc_duration(with.printed).text,
                    tc_duration(without.printed).text);
    } else {
        health = tc_diagnose(TC_IMPAIRED, "graphs", NULL, "%s", error.message);
    }
    tc_trace_free(with.trace);
    tc_trace_free(without.trace);
    return health;
}

static bool has_closed_all_reduce(const struct tc_trace *trace)
{
    for (uint32_t i = 0; i < trace->spans.count; i++)
        if (strcmp(tc_trace_text(trace, trace->spans.at[i].name), "ncclAllReduce") == 0)
            return !tc_trace_has_notice(trace, TC_NOTICE_RANGES_LEFT_OPEN);
    return false;
}

enum tc_health tc_check_nccl(const struct tc_library *library)
{
    struct tc_trial trial = {"nccl", TC_SPIN_NCCL, .library = library};
    struct tc_error error;
    bool is_read = tc_trial_run(&trial, &error) &&
                   (has_closed_all_reduce(trial.trace) ||
                    tc_fail(&error, "ncclAllReduce left no range that begins and ends")) &&
                   ((trial.trace->collectives.count == 1 &&
                     trial.trace->collectives.at[0].bytes == TC_NCCL_BYTES) ||
                    tc_fail(&error, "the range of ncclAllReduce does not give its size"));

    tc_trace_free(trial.trace);
    if (trial.status == TC_EXIT_NO_NCCL)
        return tc_skip("NCCL's ranges", "libnccl.so.2 is not on the loader's path");
    if (!is_read)
        return tc_diagnose(TC_IMPAIRED, "NCCL's ranges",
                           "Unset NCCL_NVTX_DISABLE, and use NCCL 2.25 or later.", "%s",
                           error.message);
    return tc_diagnose(TC_HEALTHY, "NCCL's ranges", NULL,
                       "ncclAllReduce was seen to begin and end, with its %d bytes", TC_NCCL_BYTES);
}
