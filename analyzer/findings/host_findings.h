/* Host sites, launch sites and what follows from them. */
#ifndef TRACECP_FINDINGS_HOST_FINDINGS_H
#define TRACECP_FINDINGS_HOST_FINDINGS_H

#include "analyzer/findings/findings.h"
#include "analyzer/host/host.h"

/* Needs the steps and the findings. */
void tc_measure_host(struct tc_tally *tally, const struct tc_options *options);
/* Adds what that measured in another part of the run. `part` may be freed afterwards. */
void tc_add_host_measures(struct tc_tally *sum, const struct tc_tally *part);
/* Ranks, weighs and advises. Needs only the report. */
void tc_judge_host(struct tc_report *report);

/* What those are made of. */

struct tc_host_work {
    const struct tc_host_time *host;
    struct tc_report *report;
    struct tc_pool *scratch;
    struct tc_place *places; /* by frame, as they are needed */
};

void tc_find_host_sites(const struct tc_host_work *work);
void tc_find_launch_sites(const struct tc_host_work *work, struct tc_tally *measured);
void tc_find_graph_region(const struct tc_host_work *work, const struct tc_site_map *sites);
void tc_replay_host_edits(const struct tc_host_work *work, const struct tc_site_map *sites,
                          const struct tc_options *options);
void tc_time_phases(const struct tc_host_work *work);
bool tc_is_blocked_on_workers(const struct tc_host_site *site);
const char *tc_advise_host_site(const struct tc_report *report, const struct tc_host_site *site);
const char *tc_advise_graph_region(const struct tc_report *report);

struct tc_place tc_kept_place(const struct tc_host_work *work, uint32_t frame);
/* Innermost first. */
struct tc_place *tc_kept_stack(const struct tc_host_work *work, uint32_t stack, uint32_t *depth);
/* The operator or library function that the user called; or NULL. */
const char *tc_kept_operation(const struct tc_host_work *work, uint32_t stack);

static inline int64_t tc_in_steady_steps(const struct tc_report *report, int64_t start, int64_t end)
{
    return tc_overlap_ns(
        (struct tc_interval){report->steps.steady_from_ns, report->steps.steady_to_ns}, start, end);
}

/* The host can be steps ahead, so a call goes by the time of its work. */
static inline bool tc_call_is_steady(const struct tc_host_work *work, uint32_t index)
{
    const struct tc_graph *graph = work->host->graph;
    const struct tc_call *call = &graph->trace->calls.at[index];
    uint32_t op = graph->prepared->links[index].op;
    int64_t time = op == TC_NONE ? call->end_ns : graph->trace->ops.at[op].start_ns;

    return tc_owns(graph->prepared, call->start_ns) && time >= work->report->steps.steady_from_ns &&
           time < work->report->steps.steady_to_ns;
}

#endif
