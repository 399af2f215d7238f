/* Times a replay, as a whole and over the steady steps. Inline, so that the edit is too. */
#ifndef TRACECP_FINDINGS_STOPWATCH_H
#define TRACECP_FINDINGS_STOPWATCH_H

#include "analyzer/graph/replay.h"

/* The context of an edit. It is the first member of a struct that holds the edit's own. */
struct tc_stopwatch {
    const struct tc_graph *graph;
};

/* What it gives adds up over parts. To be shown, `steps_ns` goes through tc_steps_saving(). */
static inline __attribute__((always_inline)) struct tc_saving
tc_time_replay(struct tc_stopwatch *watch, const struct tc_graph *graph,
               const struct tc_report *report,
               int64_t (*delay)(uint32_t node, const struct tc_edge *edge, void *watch))
{
    int64_t *times = TC_NEW(report->pool, int64_t, graph->slot_count);
    int64_t reached_ns[TC_CHECKPOINT_COUNT];

    watch->graph = graph;
    struct tc_saving saving = tc_replay_to_checkpoints(
        graph, (struct tc_replay_hooks){delay, NULL, .context = watch}, times, reached_ns);
    tc_pool_release(report->pool, times);
    return saving;
}

#endif
