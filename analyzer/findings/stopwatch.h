/* Times a replay, as a whole and over the steady steps. Inline, so that the edit is too. */
#ifndef TRACECP_FINDINGS_STOPWATCH_H
#define TRACECP_FINDINGS_STOPWATCH_H

#include "analyzer/graph/replay.h"

/* The context of an edit. It is the first member of a struct that holds the edit's own. */
struct tc_stopwatch {
    const struct tc_graph *graph;
    int64_t marks[2]; /* the host's times at which the steady steps begin and end */
    int marks_passed;
    int64_t latest_ns, latest_replayed_ns;
    int64_t ahead_ns[2]; /* how much earlier the replay gets to each mark */
};

struct tc_saving {
    int64_t run_ns, steps_ns;
};

static inline void tc_stopwatch_reach(uint32_t node, int64_t time, void *context)
{
    struct tc_stopwatch *watch = context;
    enum tc_node_kind kind = tc_node_kind(watch->graph, node);

    if (watch->marks_passed == 2 || kind == TC_NODE_JOIN || kind == TC_NODE_OP_START)
        return;
    int64_t measured = tc_node_time(watch->graph, node);
    watch->latest_ns = TC_MAX(watch->latest_ns, measured);
    watch->latest_replayed_ns = TC_MAX(watch->latest_replayed_ns, time);
    while (watch->marks_passed < 2 &&
           (kind == TC_NODE_MARK ||
            (kind == TC_NODE_CALL_START && measured >= watch->marks[watch->marks_passed])))
        watch->ahead_ns[watch->marks_passed++] = watch->latest_ns - watch->latest_replayed_ns;
}

static inline __attribute__((always_inline)) struct tc_saving
tc_time_replay(struct tc_stopwatch *watch, const struct tc_graph *graph,
               const struct tc_report *report,
               int64_t (*delay)(uint32_t node, const struct tc_edge *edge, void *watch))
{
    const struct tc_steps *steps = &report->steps;
    int64_t *times = TC_NEW(report->pool, int64_t, graph->slot_count);

    *watch = (struct tc_stopwatch){graph, .marks_passed = 2};
    if (steps->have_own_verdict)
        *watch =
            (struct tc_stopwatch){graph, .marks = {graph->marks.times.at[steps->warmup_count],
                                                   graph->marks.times.at[steps->duration_count]}};
    int64_t window = tc_replay_with(
        graph, (struct tc_replay_hooks){delay, tc_stopwatch_reach, .context = watch}, times);
    tc_pool_release(report->pool, times);
    return (struct tc_saving){
        report->window_ns - window,
        TC_MAX(TC_MIN(watch->ahead_ns[1] - watch->ahead_ns[0], steps->net_ns), 0)};
}

#endif
