/* What to try about the verdict, beyond fixing the findings. */
#include <string.h>

#include "analyzer/findings/findings.h"
#include "common/format.h"

static int64_t default_stream_turns(const struct tc_graph *graph)
{
    int64_t turns = 0;

    for (uint32_t i = 1; i < graph->path.count; i++)
        turns +=
            tc_edge_kind(tc_edges_begin(graph, graph->path.at[i].node)) == TC_EDGE_DEFAULT_STREAM;
    return turns;
}

static const char *start_with(const struct tc_report *report, const struct tc_scope *scope,
                              const struct tc_path_item *item, const char *how)
{
    return tc_pool_format(report->pool, "To go faster, start with %s (%s of the path)%s.",
                          tc_short_name(item->name, 70).text,
                          tc_percent(item->on_path_ns, scope->net_ns).text, how);
}

static const char *about_gap(const char *name)
{
    if (strcmp(name, TC_GAP_IN_GRAPH) == 0)
        return ": run it once without CUDA graphs to see which kernels that is";
    return strcmp(name, TC_GAP_BETWEEN_OPERATIONS) == 0 ? ": make fewer and larger kernels" : "";
}

static const char *longest_kernel(const struct tc_report *report)
{
    const struct tc_operation *longest = NULL;

    for (uint32_t i = 0; i < report->operations.count; i++) {
        const struct tc_operation *row = &report->operations.at[i];
        if (strcmp(row->kind, "kernel") == 0 && (!longest || row->total_ns > longest->total_ns))
            longest = row;
    }
    return longest ? tc_pool_format(report->pool, "To go faster, start with %s (%s in all).",
                                    tc_short_name(longest->name, 70).text,
                                    tc_duration(longest->total_ns).text)
                   : "";
}

static const char *for_the_gpu(const struct tc_graph *graph, const struct tc_report *report,
                               const struct tc_scope *scope)
{
    int64_t turns = default_stream_turns(graph);

    if (turns >= TC_FEWEST_DEFAULT_STREAM_TURNS)
        return tc_pool_format(report->pool,
                              "The default stream and other streams waited for each other %s "
                              "times: to let them overlap, create the others with "
                              "cudaStreamNonBlocking, or compile with --default-stream per-thread.",
                              tc_count(turns).text);
    /* The path is the host's, which waits unseen, so it does not show what the GPU does. */
    if (scope->verdict->evidence_ns * TC_SPEED_UP_PART < scope->net_ns)
        return longest_kernel(report);
    for (uint32_t i = 0; i < scope->top_count; i++) {
        const struct tc_path_item *item = &scope->top[i];
        if (item->category == TC_CATEGORY_KERNEL)
            return start_with(report, scope, item, "");
        if (item->category == TC_CATEGORY_DEVICE_GAP)
            return start_with(report, scope, item, about_gap(item->name));
    }
    return "";
}

/* Graphs and fused kernels do nothing for a loop of cudaMalloc. */
static const char *for_launches(const struct tc_report *report, const struct tc_scope *scope)
{
    for (uint32_t i = 0; i < scope->top_count; i++) {
        const struct tc_path_item *item = &scope->top[i];
        enum tc_role role = tc_role_of(item->name);

        if (item->category == TC_CATEGORY_API &&
            item->on_path_ns > scope->net_ns / TC_MANAGING_CALL_PART &&
            tc_duty_of_role(role) == TC_DUTY_MANAGES)
            return start_with(report, scope, item, ": move it out of the loop");
    }
    return "To go faster, make fewer and larger launches: CUDA graphs, fused kernels "
           "(torch.compile) or a larger batch.";
}

const char *tc_next_step(const struct tc_graph *graph, const struct tc_report *report,
                         const struct tc_scope *scope)
{
    switch (scope->verdict->bound) {
    case TC_BOUND_GPU:
        return for_the_gpu(graph, report, scope);
    case TC_BOUND_COPIES:
        return "To go faster, copy less, or overlap pinned copies with kernels on another stream.";
    case TC_BOUND_COMMUNICATION:
        return "A collective also waits for its slowest peer: report on all ranks together to see "
               "which that is.";
    case TC_BOUND_HOST_CODE:
        return "To go faster, shorten that host code or overlap it with the GPU's work.";
    case TC_BOUND_LAUNCHES:
        return for_launches(report, scope);
    default:
        return "";
    }
}
