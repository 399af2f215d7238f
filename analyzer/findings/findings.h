/* The stages that turn the graph into what the report says. */
#ifndef TRACECP_FINDINGS_H
#define TRACECP_FINDINGS_H

#include "analyzer/graph/replay.h"
#include "analyzer/prepare/prepare.h"

/* One wait by the user's code: a call, or a copy and the sync that completes it. */
struct tc_occurrence {
    uint32_t call, sync; /* sync is TC_NONE unless it completes `call` */
    enum tc_finding_kind kind;
};

struct tc_site_index;
struct tc_site_index *tc_site_index_new(struct tc_analysis *analysis);
/* The index of the occurrence's finding, which is added to the report if it is new. */
uint32_t tc_site_of(struct tc_site_index *index, const struct tc_occurrence *occurrence);
/* The framework operation that the user called, among the spans around a call; or TC_NONE. */
uint32_t tc_enclosing_operator(const struct tc_analysis *analysis, uint32_t call);
struct tc_place tc_place_of(const struct tc_analysis *analysis, uint32_t frame);

void tc_collect_findings(struct tc_analysis *analysis);
void tc_find_awaited(struct tc_analysis *analysis);
void tc_estimate_gains(struct tc_analysis *analysis);
/* Returns for each finding the first finding of its group: itself, if it pays alone. */
uint32_t *tc_group_findings(struct tc_analysis *analysis);
void tc_rank_fixes(struct tc_analysis *analysis, uint32_t *leaders);
void tc_advise(struct tc_report *report);

void tc_find_steps(struct tc_analysis *analysis);
/* Times the steps, and finds the floor. */
void tc_measure_steps(struct tc_analysis *analysis);
void tc_run_what_ifs(struct tc_analysis *analysis);
void tc_summarize_path(struct tc_analysis *analysis);
void tc_warn_of_graph_tracing(struct tc_analysis *analysis);
void tc_give_verdict(struct tc_analysis *analysis);

/* What a verdict is about: the whole run, or its steady steps. */
struct tc_scope {
    const char *subject;
    int64_t from_ns, to_ns, net_ns, joint_gain_ns;
    int64_t by_category[TC_CATEGORY_COUNT];
    const struct tc_path_item *top;
    uint32_t top_count;
    struct tc_verdict *verdict;
};
const char *tc_next_step(const struct tc_analysis *analysis, const struct tc_scope *scope);

/* Decides whether the steady steps stand apart, once the path has been added up. */
void tc_weigh_steady_steps(struct tc_analysis *analysis);
/* Whether the steady steps hold enough of the kernels' time to be the program's work. */
bool tc_steps_hold_the_work(const struct tc_analysis *analysis);
/* Whether they stand apart, and most of the finding's waits are in steps. */
bool tc_is_steady(const struct tc_report *report, const struct tc_finding *finding);
/* tc_worthwhile_ns(), but of the steady steps' time for a finding that lies in them. */
int64_t tc_worthwhile_for(const struct tc_report *report, const struct tc_finding *finding);
/* What a mean steady step gains with the sites of one leader fixed; all, if `leaders` is NULL. */
int64_t tc_step_gain(struct tc_analysis *analysis, const uint32_t *leaders, uint32_t leader);

/* The window less start-up and overhead, for use before the path has been added up. */
int64_t tc_time_without_one_offs(const struct tc_analysis *analysis);
/* The smallest gain that is worth a user's time. */
int64_t tc_worthwhile_ns(const struct tc_report *report);
/* How many replays fit the budget of work, whatever they are for. */
size_t tc_affordable_replays(const struct tc_analysis *analysis);

/* A name without its digits, so that "step 1" and "step 2" are one. */
const char *tc_without_numbers(struct tc_pool *pool, const char *name);

#endif
