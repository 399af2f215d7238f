/* The stages of measuring, adding and judging, by subject. conclude.c has their order. */
#ifndef TRACECP_FINDINGS_H
#define TRACECP_FINDINGS_H

#include "analyzer/findings/tally.h"

/* `shift_ns` brings a part's times onto the sum's. */

void tc_describe_run(const struct tc_graph *graph, struct tc_tally *tally);
void tc_add_run(struct tc_tally *sum, const struct tc_tally *part, int64_t shift_ns);
void tc_add_notices(struct tc_tally *sum, const struct tc_tally *part);
void tc_word_notices(struct tc_tally *sum);
void tc_tell_of_guesses(const struct tc_tally *tally);

/* Times the steps, and finds the floor. */
void tc_measure_steps(const struct tc_graph *graph, struct tc_tally *tally);
void tc_add_steps(struct tc_tally *sum, const struct tc_tally *part, int64_t shift_ns);
void tc_summarize_steps(struct tc_tally *tally);

void tc_measure_path(const struct tc_graph *graph, struct tc_tally *tally);
void tc_add_path(struct tc_tally *sum, const struct tc_tally *part, int64_t shift_ns);
void tc_summarize_path(struct tc_tally *tally);

void tc_measure_steady_work(const struct tc_graph *graph, struct tc_tally *tally);
/* Decides, from the path, whether the steady steps have a verdict of their own. */
void tc_weigh_steady_steps(struct tc_tally *tally);
/* Enough of that for a part to be measured by. */
void tc_weigh_steady_part(struct tc_tally *part);

void tc_measure_graph_launches(const struct tc_graph *graph, struct tc_tally *tally);
void tc_warn_of_graph_tracing(const struct tc_tally *tally);

/* Fills the tally's map, whose graph and arrays are there. */
void tc_collect_findings(struct tc_tally *tally, const struct tc_options *options);
void tc_measure_awaited(struct tc_tally *tally);
void tc_estimate_gains(struct tc_tally *tally);
void tc_add_findings(struct tc_tally *sum, const struct tc_tally *part, int64_t shift_ns);
void tc_settle_gains(struct tc_tally *sum);
void tc_choose_awaited(struct tc_tally *tally);
void tc_choose_kernels(struct tc_tally *tally);
/* `numbers` has the sum's for each of the part's sites. */
void tc_add_shares(struct tc_pool *pool, tc_shares *sum, struct tc_interner *keys, tc_shares part,
                   const uint32_t *numbers);
void tc_tell_of_unreplayed(struct tc_tally *tally);
/* Returns for each finding the leader of its group: itself, if it pays alone. */
uint32_t *tc_group_findings(const struct tc_tally *tally);
/* What the sites of one leader gain together. It may be a guess, and then adds a question. */
struct tc_set_gain tc_gain_from_parts(const struct tc_tally *sum, const uint32_t *leaders,
                                      uint32_t leader);
/* Reorders the findings, and renumbers the sites to match. */
void tc_rank_fixes(struct tc_tally *tally, uint32_t *leaders);

void tc_measure_stalls(const struct tc_graph *graph, struct tc_tally *tally);
void tc_add_stalls(struct tc_tally *sum, const struct tc_tally *part);
void tc_judge_stalls(struct tc_tally *tally);

void tc_run_what_if(const struct tc_site_map *sites, struct tc_what_if what_if,
                    struct tc_report *report, struct tc_pool *scratch);
void tc_add_what_ifs(struct tc_report *sum, const struct tc_tally *part);
void tc_judge_what_ifs(struct tc_report *report);

void tc_advise(struct tc_report *report);

/* What the stages share. */

/* A copy of a trace's text that lives as long as the report. */
static inline const char *tc_keep_text(const struct tc_report *report, const struct tc_trace *trace,
                                       uint32_t text)
{
    return tc_pool_text(report->pool, tc_trace_text(trace, text));
}

/* Numbers texts from 0, in order of arrival. */
static inline uint32_t tc_number_text(struct tc_pool *pool, struct tc_interner *texts,
                                      const char *text)
{
    return tc_pool_intern(pool, texts, text, strlen(text));
}

/* A sum of which one term is unknown is unknown. */
static inline int64_t tc_add_known(int64_t a, int64_t b)
{
    return a == TC_UNKNOWN || b == TC_UNKNOWN ? TC_UNKNOWN : a + b;
}

/* The same for a stack in every part and process. */
uint64_t tc_stack_digest(const struct tc_trace *trace, uint32_t stack);
struct tc_place tc_copy_place(struct tc_pool *pool, struct tc_place place);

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
/* The time in which some operation was running, as far as it is owned. */
int64_t tc_device_busy_ns(const struct tc_prepared *prepared, struct tc_interval within);

/* Whether the steps have a verdict of their own, and most of the finding's waits are in steps. */
bool tc_is_steady(const struct tc_report *report, const struct tc_finding *finding);
/* The smallest gain that is worth a user's time. */
int64_t tc_worthwhile_ns(const struct tc_report *report);
/* Likewise, but of the steady steps' time for a finding that lies in them. */
int64_t tc_worthwhile_for(const struct tc_report *report, const struct tc_finding *finding);
/* What a replay saved in the steady steps, within what they can save. */
int64_t tc_steps_saving(const struct tc_report *report, int64_t measured_ns);
/* How many replays fit the budget of work, whatever they are for. */
size_t tc_affordable_replays(const struct tc_site_map *sites);

#endif
