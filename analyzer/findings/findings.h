/* The stages of tc_conclude(), in order. Each names what it reads, and adds to the report. */
#ifndef TRACECP_FINDINGS_H
#define TRACECP_FINDINGS_H

#include "analyzer/graph/replay.h"

/* Fills the report, in whose pool it works. The map lives in `pool`. */
const struct tc_site_map *tc_conclude(const struct tc_graph *graph,
                                      const struct tc_options *options, struct tc_report *report,
                                      struct tc_pool *pool);

/* Times the steps, and finds the floor. */
void tc_measure_steps(const struct tc_graph *graph, struct tc_report *report,
                      struct tc_pool *scratch);
void tc_summarize_path(const struct tc_graph *graph, struct tc_report *report,
                       struct tc_pool *scratch);
/* Decides, from the path's summary, whether the steady steps have a verdict of their own. */
void tc_weigh_steady_steps(const struct tc_graph *graph, struct tc_report *report);
void tc_warn_of_graph_tracing(const struct tc_graph *graph, struct tc_report *report);
/* Fills a map whose graph and arrays are there. */
void tc_collect_findings(struct tc_site_map *sites, const struct tc_options *options,
                         struct tc_report *report, struct tc_pool *scratch);
void tc_find_awaited(const struct tc_site_map *sites, struct tc_report *report,
                     struct tc_pool *scratch);
void tc_estimate_gains(const struct tc_site_map *sites, struct tc_report *report,
                       struct tc_pool *scratch);
/* Returns for each finding the leader of its group: itself, if it pays alone. */
uint32_t *tc_group_findings(const struct tc_site_map *sites, const struct tc_report *report,
                            struct tc_pool *scratch);
/* Reorders the findings, and renumbers the sites to match. */
void tc_rank_fixes(struct tc_site_map *sites, uint32_t *leaders, struct tc_report *report,
                   struct tc_pool *scratch);
void tc_find_stalls(const struct tc_graph *graph, struct tc_report *report,
                    struct tc_pool *scratch);
void tc_run_what_if(const struct tc_site_map *sites, struct tc_what_if what_if,
                    struct tc_report *report, struct tc_pool *scratch);
void tc_advise(struct tc_report *report);

/* What the stages share. */

/* A copy of a trace's text that lives as long as the report. */
static inline const char *tc_keep_text(const struct tc_report *report, const struct tc_trace *trace,
                                       uint32_t text)
{
    return tc_pool_text(report->pool, tc_trace_text(trace, text));
}

/* One wait by the user's code: a call, or a copy and the sync that completes it. */
struct tc_occurrence {
    uint32_t call, sync; /* sync is TC_NONE unless it completes `call` */
    enum tc_finding_kind kind;
};

struct tc_site_index *tc_site_index_new(const struct tc_graph *graph,
                                        const struct tc_options *options, struct tc_report *report,
                                        struct tc_pool *scratch);
/* The index of the occurrence's finding, which is added to the report if it is new. */
uint32_t tc_site_of(struct tc_site_index *index, const struct tc_occurrence *occurrence);
/* The framework operation that the user called, among the spans around a call; or TC_NONE. */
uint32_t tc_enclosing_operator(const struct tc_graph *graph, uint32_t call);
struct tc_place tc_place_of(const struct tc_graph *graph, const struct tc_report *report,
                            uint32_t frame);

/* The time on the path in long gaps between calls, and where most of it is: "in load_batch". */
int64_t tc_find_long_gaps(const struct tc_graph *graph, const struct tc_report *report,
                          struct tc_interval within, const char **culprit);
/* The time in which some operation was running. */
int64_t tc_device_busy_ns(const struct tc_trace *trace, struct tc_interval within);

/* Whether the steps have a verdict of their own, and most of the finding's waits are in steps. */
bool tc_is_steady(const struct tc_report *report, const struct tc_finding *finding);
/* The smallest gain that is worth a user's time. */
int64_t tc_worthwhile_ns(const struct tc_report *report);
/* Likewise, but of the steady steps' time for a finding that lies in them. */
int64_t tc_worthwhile_for(const struct tc_report *report, const struct tc_finding *finding);
/* What a mean steady step gains with the sites of one leader fixed; all, if `leaders` is NULL. */
int64_t tc_step_gain(const struct tc_site_map *sites, const uint32_t *leaders, uint32_t leader,
                     const struct tc_report *report);
/* How many replays fit the budget of work, whatever they are for. */
size_t tc_affordable_replays(const struct tc_site_map *sites);

#endif
