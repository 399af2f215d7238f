/* What bounds the run. */
#ifndef TRACECP_FINDINGS_VERDICT_H
#define TRACECP_FINDINGS_VERDICT_H

#include "analyzer/findings/findings.h"

/* Fills the causes of the run's verdict and of the steps'. */
void tc_measure_causes(const struct tc_graph *graph, struct tc_report *report);
/* Adds those of another part of the run. */
void tc_add_causes(struct tc_pool *pool, struct tc_causes *to, const struct tc_causes *from);
/* Needs only the report, with its fixes, stalls and host sites ranked. */
void tc_give_verdict(struct tc_report *report);

/* What a verdict is about: the whole run, or its steady steps. */
struct tc_scope {
    const char *subject;
    int64_t net_ns, joint_gain_ns, joint_gain_low_ns, floor_ns;
    bool is_of_steps;
    int64_t by_category[TC_CATEGORY_COUNT];
    const struct tc_path_item *top;
    uint32_t top_count;
    struct tc_verdict *verdict;
};
/* Whether its communication is mostly that, and not collectives. */
bool tc_waits_for_signals(const struct tc_scope *scope);
const char *tc_next_step(const struct tc_report *report, const struct tc_scope *scope);

#endif
