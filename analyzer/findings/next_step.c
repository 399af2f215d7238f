/* What to try about the verdict, beyond fixing the findings. */
#include <string.h>

#include "analyzer/findings/findings.h"
#include "common/format.h"

#define FEWEST_TURNS 4

static int64_t default_stream_turns(const struct tc_analysis *analysis)
{
    int64_t turns = 0;

    for (uint32_t i = 1; i < analysis->path.count; i++)
        turns += tc_edge_kind(tc_edges_begin(&analysis->graph, analysis->path.at[i].node)) ==
                 TC_EDGE_DEFAULT_STREAM;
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
    if (strstr(name, "graph"))
        return ": run it once without CUDA graphs to see which kernels that is";
    return strstr(name, "between") ? ": make fewer and larger kernels" : "";
}

static const char *for_the_gpu(const struct tc_analysis *analysis, const struct tc_scope *scope)
{
    const struct tc_report *report = analysis->report;
    int64_t turns = default_stream_turns(analysis);

    if (turns >= FEWEST_TURNS)
        return tc_pool_format(report->pool,
                              "The default stream and other streams waited for each other %s "
                              "times: to let them overlap, create the others with "
                              "cudaStreamNonBlocking, or compile with --default-stream per-thread.",
                              tc_count(turns).text);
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

        if (item->category == TC_CATEGORY_API && item->on_path_ns > scope->net_ns / 4 &&
            tc_part_of_role(role) == TC_PART_ASSISTS)
            return start_with(report, scope, item, ": move it out of the loop");
    }
    return "To go faster, make fewer and larger launches: CUDA graphs, fused kernels "
           "(torch.compile) or a larger batch.";
}

const char *tc_next_step(const struct tc_analysis *analysis, const struct tc_scope *scope)
{
    switch (scope->verdict->bound) {
    case TC_BOUND_GPU:
        return for_the_gpu(analysis, scope);
    case TC_BOUND_COPIES:
        return "To go faster, copy less, or overlap pinned copies with kernels on another stream.";
    case TC_BOUND_COMMUNICATION:
        return "A collective also waits for its slowest peer: report on all ranks together to see "
               "which that is.";
    case TC_BOUND_HOST_CODE:
        return "To go faster, shorten that host code or overlap it with the GPU's work.";
    case TC_BOUND_LAUNCHES:
        return for_launches(analysis->report, scope);
    default:
        return "";
    }
}
