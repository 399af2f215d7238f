/* What to do about host time, by its cause. */
#include <inttypes.h>
#include <string.h>

#include "analyzer/findings/host_findings.h"
#include "analyzer/location/text.h"
#include "tracecp/places.h"

static bool runs_through(const struct tc_place *stack, uint32_t depth, const char *file,
                         const char *function)
{
    for (uint32_t i = 0; i < depth; i++)
        if ((!file || tc_contains(stack[i].file, file)) &&
            (!function || tc_contains(stack[i].function, function)))
            return true;
    return false;
}

#define RUNS_THROUGH(site, file, function) \
    runs_through((site)->stack, (site)->stack_depth, file, function)

static bool uses_pytorch(const struct tc_report *report)
{
    for (uint32_t i = 0; i < report->launch_sites.count; i++)
        if (tc_starts_with(report->launch_sites.at[i].operation, "aten::") ||
            RUNS_THROUGH(&report->launch_sites.at[i], "-packages/torch/", NULL))
            return true;
    return report->source == TC_SOURCE_KINETO;
}

bool tc_is_blocked_on_workers(const struct tc_host_site *site)
{
    return site->activity == TC_ACTIVITY_DATA_LOADER &&
           RUNS_THROUGH(site, "dataloader.py", "_get_data") && RUNS_THROUGH(site, NULL, "wait");
}

static const char *for_loader(const struct tc_host_site *site)
{
    if (RUNS_THROUGH(site, "dataloader.py", "_get_iterator") ||
        RUNS_THROUGH(site, "dataloader.py", "_shutdown_workers"))
        return "The loader starts and stops its workers in every epoch. Set "
               "persistent_workers=True.";
    if (RUNS_THROUGH(site, "dataloader.py", "_get_data") ||
        RUNS_THROUGH(site, NULL, "_MultiProcessingDataLoaderIter"))
        return "The loader's workers do not keep up. Raise num_workers, or make __getitem__ "
               "cheaper: decode and resize ahead of time.";
    return "Batches are loaded on the thread that feeds the GPU. Give the DataLoader num_workers, "
           "and pin_memory=True.";
}

static const char *for_work(const struct tc_report *report, const struct tc_host_site *site)
{
    if (tc_contains(site->operation, "managed memory"))
        return "The host faults in managed memory here. Prefetch it with cudaMemPrefetchAsync, or "
               "keep it on the device.";
    if (site->is_launching && RUNS_THROUGH(site, "torch/optim/", NULL))
        return "The optimizer launches many small kernels. Create it with fused=True.";
    if (site->is_launching)
        return uses_pytorch(report)
                   ? "This is the cost of issuing operators. Fuse them with torch.compile, replay "
                     "them in a CUDA graph, or use a larger batch."
                   : "This line works as it launches. Do less there, or make fewer and larger "
                     "launches.";
    if (site->operation && (!report->steps.have_own_verdict || site->steps_on_path_ns == 0))
        return "The GPU waits for work inside an operator. If that is its first use, which loads "
               "and tunes kernels, warm up before you measure.";
    return "The GPU waits for this work. Make it faster, do it less often, or move it to another "
           "thread or process, a step ahead.";
}

/* A server that does one step for each request looks like a loop with a slow producer. */
static const char *unless_idle(const struct tc_report *report, const struct tc_host_site *site,
                               const char *advice)
{
    const struct tc_place *wait = tc_telling_place(site);

    if (!wait->line || !wait->file || report->phases[TC_PHASE_BACKWARD].launches > 0 ||
        report->by_category[TC_CATEGORY_IDLE] > 0)
        return advice;
    const char *slash = strrchr(wait->file, '/');
    return tc_pool_format(report->pool,
                          "%s If it is a server's wait for requests, report with --idle %s:%" PRIu32
                          ".",
                          advice, slash ? slash + 1 : wait->file, wait->line);
}

const char *tc_advise_host_site(const struct tc_report *report, const struct tc_host_site *site)
{
    if (site->is_idle)
        return "The program has nothing to do here, and waits for its next request.";
    if (site->gain_ns == 0)
        return "Nothing waits for this time: shortening it gives nothing back.";
    if (site->in_loader && site->activity != TC_ACTIVITY_GC && site->activity != TC_ACTIVITY_GIL &&
        site->activity != TC_ACTIVITY_PREEMPTED && !tc_activity_is_set_up(site->activity))
        return for_loader(site);
    switch (site->activity) {
    case TC_ACTIVITY_SLEEPING:
        return "The GPU waits while this thread sleeps. Remove the sleep, or wait for the event "
               "itself.";
    case TC_ACTIVITY_IO:
        return "The GPU waits for a file. Read ahead or write behind on another thread, or do it "
               "less often.";
    case TC_ACTIVITY_RECEIVING:
        return unless_idle(
            report, site,
            "The GPU waits for input from a socket or pipe. Fetch it ahead on another thread, "
            "or keep several requests in flight.");
    case TC_ACTIVITY_LOCK:
        return unless_idle(
            report, site,
            "This thread waits for another, on a lock or a queue. Hold the lock for less time, "
            "or let the other thread work ahead.");
    case TC_ACTIVITY_GIL:
        return "Another thread holds Python's lock. Move its work to a process, or to code that "
               "releases the GIL.";
    case TC_ACTIVITY_GC:
        return "Here and at other lines, Python collects garbage. Call gc.freeze() after set-up, "
               "or gc.disable() and collect every so many steps.";
    case TC_ACTIVITY_PREEMPTED:
        return "Here and at other lines, the thread is ready but has no core. Run fewer threads "
               "and workers (OMP_NUM_THREADS, num_workers), or raise the CPU quota.";
    case TC_ACTIVITY_IMPORTING:
        return "Importing is set-up. Import before the loop, and only what is used.";
    case TC_ACTIVITY_COMPILING:
        return "Compiling is set-up. Keep the compiler's cache between runs; if it recurs, pad to "
               "fewer shapes.";
    case TC_ACTIVITY_PEERS:
        return "This thread waits for other ranks. Report on all ranks together to see which is "
               "late.";
    default:
        return site->stack_depth ? for_work(report, site) : "No sample has a stack for this time.";
    }
}

const char *tc_advise_graph_region(const struct tc_report *report)
{
    const struct tc_graph_region *region = &report->graph_region;
    const char *how =
        "Capture it once with cudaStreamBeginCapture, and launch the graph in each step.";

    if (tc_contains(region->place.file, "transformers/generation/") ||
        tc_contains(region->caller.source, ".generate("))
        how = "Pass cache_implementation=\"static\", and compile the model with "
              "mode=\"reduce-overhead\".";
    else if (uses_pytorch(report))
        how =
            "Capture it with torch.cuda.graph, or torch.compile(mode=\"reduce-overhead\"); shapes "
            "must not change.";
    for (uint32_t i = 0; region->wait_sites.count > 0 && i < report->findings.count; i++) {
        const struct tc_finding *finding = &report->findings.at[i];
        uint32_t others = region->wait_sites.count - 1;
        const struct tc_place *inner = &finding->library;

        for (uint32_t k = 0; k <= others; k++) {
            if (strcmp(finding->site, region->wait_sites.at[k]) != 0)
                continue;
            return tc_pool_format(
                report->pool, "%s First remove the wait at %s%s, which would break the capture.",
                how,
                inner->line && !region->place.is_users ? tc_place_name(inner, 40).text
                                                       : tc_where(finding, 40).text,
                others ? tc_pool_format(report->pool, " and %s more", tc_count(others).text) : "");
        }
    }
    return how;
}
