/* In a short run set-up drowns the steps, which are all that a long run is made of. */
#include "analyzer/findings/findings.h"

bool tc_steps_hold_the_work(const struct tc_trace *trace, const struct tc_steps *steps)
{
    double inside = 0, all = 0;

    for (uint32_t i = 0; i < trace->ops.count; i++) {
        const struct tc_op *op = &trace->ops.at[i];

        if (op->kind != TC_OP_KERNEL && op->kind != TC_OP_GRAPH)
            continue;
        all += (double)(op->end_ns - op->start_ns);
        if (op->start_ns >= steps->steady_from_ns && op->start_ns < steps->steady_to_ns)
            inside += (double)(op->end_ns - op->start_ns);
    }
    return inside > 0 && inside * TC_STEPS_PART >= all;
}

void tc_weigh_steady_steps(const struct tc_graph *graph, struct tc_report *report)
{
    struct tc_steps *steps = &report->steps;
    int64_t net = 0;

    for (int i = 0; i < TC_CATEGORY_COUNT; i++)
        net += tc_category_is_one_off(i) ? 0 : steps->by_category[i] * tc_steady_count(steps);
    steps->have_own_verdict = tc_steady_count(steps) >= TC_FEWEST_STEPS && net > 0 &&
                              net < tc_report_net_ns(report) * TC_OWN_VERDICT_PERCENT / 100 &&
                              tc_steps_hold_the_work(graph->trace, steps);
    steps->net_ns = steps->have_own_verdict ? net : TC_UNKNOWN;
    steps->joint_step_gain_ns = TC_UNKNOWN;
}

bool tc_is_steady(const struct tc_report *report, const struct tc_finding *finding)
{
    return report->steps.have_own_verdict &&
           finding->step_count * 2 > finding->count - finding->final_count;
}

int64_t tc_worthwhile_for(const struct tc_report *report, const struct tc_finding *finding)
{
    return tc_is_steady(report, finding)
               ? TC_MAX(report->steps.net_ns / TC_WORTHWHILE_PART, TC_SHORTEST_WORTHWHILE_NS)
               : tc_worthwhile_ns(report);
}

struct stopwatch {
    const struct tc_site_map *sites;
    const uint32_t *leaders;
    uint32_t leader;
    int64_t marks[2]; /* the host's times at which the steady steps begin and end */
    int marks_passed;
    int64_t latest_ns, latest_replayed_ns;
    int64_t ahead_ns[2]; /* how much earlier the replay gets to each mark */
};

static int64_t delay_unless_fixed(uint32_t node, const struct tc_edge *edge, void *context)
{
    const struct stopwatch *watch = context;
    uint32_t site = tc_removing_site(watch->sites, node, edge);
    bool is_fixed = site != TC_NONE && (!watch->leaders || watch->leaders[site] == watch->leader);

    return is_fixed ? TC_UNKNOWN : tc_edge_delay(edge);
}

static void reach(uint32_t node, int64_t time, void *context)
{
    struct stopwatch *watch = context;
    enum tc_node_kind kind = tc_node_kind(watch->sites->graph, node);
    int64_t measured = tc_node_time(watch->sites->graph, node);

    if (kind == TC_NODE_OP_END || kind == TC_NODE_CALL_END) {
        watch->latest_ns = TC_MAX(watch->latest_ns, measured);
        watch->latest_replayed_ns = TC_MAX(watch->latest_replayed_ns, time);
    }
    while (watch->marks_passed < 2 &&
           (kind == TC_NODE_MARK ||
            (kind == TC_NODE_CALL_START && measured >= watch->marks[watch->marks_passed])))
        watch->ahead_ns[watch->marks_passed++] = watch->latest_ns - watch->latest_replayed_ns;
}

int64_t tc_step_gain(const struct tc_site_map *sites, tc_step_marks marks, const uint32_t *leaders,
                     uint32_t leader, const struct tc_report *report)
{
    const struct tc_steps *steps = &report->steps;
    const struct tc_graph *graph = sites->graph;
    struct stopwatch watch = {
        sites, leaders, leader,
        .marks = {marks.at[steps->warmup_count], marks.at[steps->duration_count]}};
    int64_t *times = TC_NEW(report->pool, int64_t, graph->slot_count);

    tc_replay_with(graph, (struct tc_replay_hooks){delay_unless_fixed, reach, &watch}, times);
    tc_pool_release(report->pool, times);
    return TC_MAX(TC_MIN(watch.ahead_ns[1] - watch.ahead_ns[0], steps->net_ns), 0) /
           tc_steady_count(steps);
}
