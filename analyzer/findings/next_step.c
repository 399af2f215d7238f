/* What to try about the verdict, beyond fixing the findings. */
#include <string.h>

#include "analyzer/findings/verdict.h"
#include "tracecp/places.h"

/* ", from model.py:42": the line that has most of a kernel's time. */
static const char *launcher_of(const struct tc_report *report, const char *kernel)
{
    const struct tc_launch_site *best = NULL;
    int64_t most = 0;

    for (uint32_t i = 0; i < report->launch_sites.count; i++) {
        const struct tc_launch_site *site = &report->launch_sites.at[i];

        for (uint32_t k = 0; k < site->kernel_count; k++) {
            if (site->kernels[k].ns > most && strcmp(site->kernels[k].name, kernel) == 0) {
                most = site->kernels[k].ns;
                best = site;
            }
        }
    }
    if (!best || (!tc_is_place(&best->place) && !best->operation))
        return "";
    return tc_pool_format(report->pool, ", from %s", tc_launch_where(best, 60).text);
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
    return longest ? tc_pool_format(report->pool, "To go faster, start with %s (%s in all)%s.",
                                    tc_short_name(longest->name, 70).text,
                                    tc_duration(longest->total_ns).text,
                                    launcher_of(report, longest->name))
                   : "";
}

static const char *for_the_gpu(const struct tc_report *report, const struct tc_scope *scope)
{
    int64_t turns = scope->verdict->causes.default_stream_turns;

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
            return start_with(report, scope, item, launcher_of(report, item->name));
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

bool tc_waits_for_signals(const struct tc_scope *scope)
{
    for (uint32_t i = 0; i < scope->top_count; i++)
        if (scope->top[i].category == TC_CATEGORY_COMMUNICATION)
            return strcmp(scope->top[i].name, TC_OUTSIDE_SIGNAL) == 0;
    return false;
}

const char *tc_next_step(const struct tc_report *report, const struct tc_scope *scope)
{
    switch (scope->verdict->bound) {
    case TC_BOUND_GPU:
        return for_the_gpu(report, scope);
    case TC_BOUND_COPIES:
        return "To go faster, copy less, or overlap pinned copies with kernels on another stream.";
    case TC_BOUND_COMMUNICATION:
        if (tc_waits_for_signals(scope))
            return "Look at what sends them: another process or API, or a kernel or thread that "
                   "writes the value.";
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
