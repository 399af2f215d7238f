/* Runs the graph forward with edits, to learn how long the window would be. */
#ifndef TRACECP_GRAPH_REPLAY_H
#define TRACECP_GRAPH_REPLAY_H

#include "analyzer/state.h"

/* Replays that share one pass over the graph, in the processor's vector registers. */
#define TC_LANES 16

void tc_assign_slots(struct tc_analysis *analysis);

struct tc_scenario {
    bool (*is_fixed)(const struct tc_scenario *scenario, uint32_t site, const void *context);
    uint32_t a, b;      /* for is_fixed to interpret */
    bool outside_stays; /* waits on peers and data loaders end no earlier than they did */
    int64_t *window_ns; /* where the result goes */
};

void tc_replay_scenarios(struct tc_analysis *analysis, const struct tc_scenario *scenarios,
                         size_t count, const void *context);

struct tc_replay_hooks {
    /* The edge's delay in this replay, or TC_UNKNOWN to leave it out. */
    int64_t (*delay)(uint32_t node, const struct tc_edge *edge, void *context);
    void (*reach)(uint32_t node, int64_t time, void *context); /* may be NULL */
    void *context;
};

/* One replay with any edit. `times` is room for the graph's slot_count values. */
int64_t tc_replay_with(const struct tc_graph *graph, struct tc_replay_hooks hooks, int64_t *times);

#endif
