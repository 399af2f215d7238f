/* Runs the graph forward with edits, to learn how long the window would be. */
#ifndef TRACECP_GRAPH_REPLAY_H
#define TRACECP_GRAPH_REPLAY_H

#include "analyzer/graph/graph.h"

/* Which waits of a graph come from which place in the program. A site is a finding's index. */
struct tc_site_map {
    const struct tc_graph *graph;
    uint32_t count;
    uint32_t *of_call;
    bool *is_fixable; /* by call: it stops waiting when its site is fixed */
    const struct tc_host_time *host;
};

/* The site whose fix removes this edge, if any. */
static inline uint32_t tc_removing_site(const struct tc_site_map *sites, uint32_t node,
                                        const struct tc_edge *edge)
{
    if (!(tc_edge_bits(edge) & TC_EDGE_GOES_WITH_FIX))
        return TC_NONE;
    uint32_t call = tc_node_call(sites->graph, node);
    return sites->is_fixable[call] ? sites->of_call[call] : TC_NONE;
}

struct tc_scenario {
    bool (*is_fixed)(const struct tc_scenario *scenario, uint32_t site, const void *context);
    uint32_t a, b;      /* for is_fixed to interpret */
    bool is_at_worst;   /* peers and loaders get no faster, and kernels overlap no more */
    int64_t *window_ns; /* where the result goes */
};

void tc_replay_scenarios(const struct tc_site_map *sites, const struct tc_scenario *scenarios,
                         size_t count, const void *context, struct tc_pool *pool);

struct tc_replay_hooks {
    /* The edge's delay in this replay, or TC_UNKNOWN to leave it out. */
    int64_t (*delay)(uint32_t node, const struct tc_edge *edge, void *context);
    void (*reach)(uint32_t node, int64_t time, void *context); /* may be NULL */
    void *context;
    bool limits_overlap; /* of kernels whose size is unknown, to what was measured */
};

/*
 * One replay with any edit. `times` is room for the graph's slot_count values.
 * It is inline so that the hooks are too.
 */
static inline __attribute__((always_inline)) int64_t
tc_replay_with(const struct tc_graph *graph, struct tc_replay_hooks hooks, int64_t *times)
{
    int64_t time = 0;

    times[0] = 0;
    for (uint32_t node = 1; node < graph->nodes.count; node++) {
        const struct tc_edge *end = tc_edges_end(graph, node);

        time = -TC_TIME_LIMIT;
        for (const struct tc_edge *edge = tc_edges_begin(graph, node); edge < end; edge++) {
            int64_t delay =
                tc_edge_bits(edge) & TC_EDGE_AT_WORST &&
                        !(hooks.limits_overlap && tc_edge_kind(edge) == TC_EDGE_CAPACITY)
                    ? TC_UNKNOWN
                    : hooks.delay(node, edge, hooks.context);
            if (delay != TC_UNKNOWN)
                time = TC_MAX(time, times[graph->slots[edge->source]] + delay);
        }
        time = TC_MIN(time, TC_TIME_LIMIT);
        times[graph->slots[node]] = time;
        if (hooks.reach)
            hooks.reach(node, time, hooks.context);
    }
    return TC_MAX(time, 0);
}

#endif
