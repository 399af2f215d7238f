/* Says what a late rank did that the others did not. */
#include <string.h>

#include "analyzer/job/lateness.h"
#include "tracecp/places.h"

#define NAME_WIDTH 48
/* A difference that is a smaller part of the gain does not explain it. */
#define EXPLAINING_PART 2

static const struct tc_host_site *site_named(const struct tc_job *job, uint32_t process,
                                             const char *key)
{
    for (uint32_t i = 0; key && process != TC_NONE && i < job->reports[process]->host_sites.count;
         i++)
        if (strcmp(job->reports[process]->host_sites.at[i].site, key) == 0)
            return &job->reports[process]->host_sites.at[i];
    for (uint32_t i = 0; key && i < job->host_sites.count; i++)
        if (strcmp(job->host_sites.at[i].site->site, key) == 0)
            return job->host_sites.at[i].site;
    return NULL;
}

static bool is_more(int64_t own, int64_t usual)
{
    return own * 100 > usual * TC_MORE_WORK_PERCENT;
}

static const char *title_of(const struct tc_joining *joining, const struct tc_lateness *lateness)
{
    const char *names = tc_name_some_ranks(joining, lateness->ranks.at, lateness->ranks.count);
    bool is_one = lateness->ranks.count == 1;

    if (lateness->kind == TC_LATE_MOVING)
        return is_one ? tc_pool_format(joining->pool, "%s is late now and then", names)
                      : tc_pool_format(joining->pool, "lateness moves among %s", names);
    if (lateness->last_count * 2 <= lateness->count)
        return tc_pool_format(joining->pool, "%s %s the others up", names,
                              is_one ? "holds" : "hold");
    return tc_pool_format(joining->pool, "%s %s late: last to %s of %s collectives", names,
                          is_one ? "is" : "are", tc_count(lateness->last_count).text,
                          tc_count(lateness->count).text);
}

/* The range that marks the steps holds everything. */
static bool has_no_name(const struct tc_joining *joining, const struct tc_lateness *lateness)
{
    const struct tc_host_site *site = lateness->site;
    const char *marker = joining->joined->report->steps.marker;
    const char *range = site ? site->range : lateness->name;

    if (site &&
        (tc_is_place(&site->place) || site->operation || !tc_activity_may_be_work(site->activity)))
        return false;
    return !range || (marker && strcmp(range, marker) == 0);
}

static void blame_host(const struct tc_joining *joining, const char *lead,
                       struct tc_lateness *lateness)
{
    const struct tc_host_site *site = lateness->site;

    lateness->cause = site && site->activity == TC_ACTIVITY_GC ? TC_CAUSE_GC : TC_CAUSE_HOST_CODE;
    lateness->reason =
        site ? tc_pool_format(joining->pool, "%s %s %s (%s).", lead, site->place.line ? "at" : "in",
                              tc_host_where(site, NAME_WIDTH).text, tc_host_what(site))
             : tc_pool_format(joining->pool, "%s in %s.", lead,
                              tc_cut(lateness->name, NAME_WIDTH).text);
    if (has_no_name(joining, lateness)) {
        lateness->reason =
            tc_pool_format(joining->pool, "%s in host code that the trace does not name.", lead);
        lateness->advice = "To see the line, record with tracecp run, or give the PyTorch profiler "
                           "with_stack=True.";
        return;
    }
    if (lateness->cause == TC_CAUSE_GC)
        lateness->advice = "Have all ranks collect at the same time: gc.disable(), and "
                           "gc.collect() every N steps.";
    else if (site &&
             (site->activity == TC_ACTIVITY_PREEMPTED || site->activity == TC_ACTIVITY_DATA_LOADER))
        lateness->advice = site->advice;
    else if (lateness->kind == TC_LATE_ALWAYS)
        lateness->advice =
            "Every rank pays for what one does. Move that work to a thread or out of "
            "the loop, do it less often, or share it among the ranks.";
    else
        lateness->advice =
            "Each step lasts as long as its slowest rank. Make that work even, do it "
            "ahead of time, or have all ranks do it in the same step.";
}

static void blame_kernels(const struct tc_comparison *comparison, uint32_t process,
                          const char *lead, struct tc_lateness *lateness)
{
    const struct tc_work *own = process == TC_NONE ? NULL : &comparison->work[process],
                         *usual = &comparison->usual;
    struct tc_pool *pool = comparison->joining->pool;
    struct tc_name most = tc_short_name(lateness->name, NAME_WIDTH);

    lateness->cause = TC_CAUSE_MORE_WORK;
    lateness->advice =
        "Give the ranks equal work: batches of like size and length, and stages of like cost.";
    if (!own) {
        lateness->reason = tc_pool_format(pool, "%s in kernels, most of all %s.", lead, most.text);
    } else if (is_more(own->launches, usual->launches) ||
               is_more(own->upload_bytes, usual->upload_bytes)) {
        bool launches = is_more(own->launches, usual->launches);

        lateness->reason =
            tc_pool_format(pool, "%s in kernels, most of all %s: it %s than they do.", lead,
                           most.text, launches ? "launches more" : "uploads larger batches");
    } else {
        lateness->cause = TC_CAUSE_SLOWER_KERNELS;
        lateness->reason =
            tc_pool_format(pool, "%s in kernels: as many take %s longer, most of all %s.", lead,
                           tc_percent(own->ns[TC_SIDE_KERNELS] - usual->ns[TC_SIDE_KERNELS],
                                      usual->ns[TC_SIDE_KERNELS])
                               .text,
                           most.text);
        lateness->advice =
            "If its inputs are no larger, its GPU is slow or shared: look at nvidia-smi -q -d "
            "CLOCK,PERFORMANCE,PIDS there, or move the rank to another.";
    }
}

void tc_describe_lateness(const struct tc_comparison *comparison, uint32_t process,
                          struct tc_excess excess, struct tc_lateness *lateness)
{
    const struct tc_joining *joining = comparison->joining;
    const struct tc_steps *steps = &joining->joined->report->steps;
    int64_t ns = excess.side == TC_SIDE_HOST ? excess.item_ns : excess.ns[excess.side];
    int64_t enough = tc_gain_that_counts(joining->joined, lateness->gain) / EXPLAINING_PART;

    lateness->title = title_of(joining, lateness);
    lateness->excess_ns = TC_UNKNOWN;
    if (excess.item == TC_NONE || excess.ns[excess.side] < enough) {
        lateness->reason = "No one line or kernel explains it.";
        lateness->advice = steps->have_own_verdict
                               ? "Compare the ranks on the timeline (tracecp report -o job.html)."
                               : "Record more steps, to see whether it lasts.";
        return;
    }
    const struct tc_rank_item *item = joining->items.at[excess.item].model;

    if (ns < enough) {
        lateness->cause = TC_CAUSE_SLOWER_HOST;
        ns = TC_MIN(excess.ns[TC_SIDE_HOST], enough * EXPLAINING_PART);
    } else {
        lateness->name = item->name;
        lateness->site = site_named(joining->job, process, item->site);
    }
    lateness->excess_ns = steps->have_own_verdict ? ns / tc_steady_count(steps) : ns;
    const char *lead = tc_pool_format(joining->scratch, "%s spends %s%s more than the others",
                                      lateness->ranks.count == 1         ? "It"
                                      : lateness->kind == TC_LATE_MOVING ? "The late one"
                                                                         : "Each",
                                      tc_duration(lateness->excess_ns).text,
                                      steps->have_own_verdict ? " a step" : "");
    if (lateness->cause == TC_CAUSE_SLOWER_HOST) {
        lateness->reason = tc_pool_format(joining->pool, "%s on the host, in no one line.", lead);
        lateness->advice = "Hosts vary when they share cores: give each rank its own (numactl, "
                           "srun --cpu-bind). The less a step needs the host, the less this costs.";
    } else if (excess.side == TC_SIDE_HOST) {
        blame_host(joining, lead, lateness);
    } else if (excess.side == TC_SIDE_KERNELS) {
        blame_kernels(comparison, process, lead, lateness);
    } else {
        lateness->cause = TC_CAUSE_COPIES;
        lateness->reason = tc_pool_format(joining->pool, "%s in copies, most of all %s.", lead,
                                          tc_cut(item->name, NAME_WIDTH).text);
        lateness->advice = "If it copies no more bytes, check its PCIe link and that it runs on "
                           "the cores next to its GPU (nvidia-smi topo -m).";
    }
}
