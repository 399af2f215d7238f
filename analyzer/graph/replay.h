/* Runs the graph forward with edits, to learn how long the window would be. */
#ifndef TRACECP_GRAPH_REPLAY_H
#define TRACECP_GRAPH_REPLAY_H

#include <string.h>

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
    int64_t *steps_ns;  /* and what the steady steps gain; may be NULL */
    /*
     * It starts as if earlier parts had gained without end. Its gain is then the most that the run
     * can be ahead after this part, as peers and loaders get no faster.
     */
    bool has_endless_lead;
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

struct tc_saving {
    int64_t run_ns, steps_ns;
};

/* From how far a replay had got at each checkpoint. Savings add up over parts. */
static inline struct tc_saving tc_saving_of(const struct tc_graph *graph, const int64_t *reached_ns)
{
    int64_t leads[TC_CHECKPOINT_COUNT];

    for (int i = 0; i < TC_CHECKPOINT_COUNT; i++)
        leads[i] = graph->checkpoints[i].latest_ns - reached_ns[i];
    return (struct tc_saving){leads[TC_OWN_END] - leads[TC_OWN_START],
                              leads[TC_STEADY_END] - leads[TC_STEADY_START]};
}

/* The latest time so far. Whatever is latest is still awaited, so it has a slot. */
int64_t tc_replay_reached(const struct tc_graph *graph, const int64_t *times, uint32_t node);

static inline __attribute__((always_inline)) void tc_replay_nodes(const struct tc_graph *graph,
                                                                  struct tc_replay_hooks hooks,
                                                                  int64_t *restrict times,
                                                                  uint32_t first, uint32_t last)
{
    const uint32_t *slots = graph->slots;
    const struct tc_node *nodes = graph->nodes.at;
    const struct tc_edge *edges = graph->edges.at, *edge = edges + nodes[first].first_edge;

    for (uint32_t node = first; node <= last; node++) {
        int64_t time = -TC_TIME_LIMIT;

        for (const struct tc_edge *end = edges + nodes[node + 1].first_edge; edge < end; edge++) {
            int64_t delay =
                tc_edge_bits(edge) & TC_EDGE_AT_WORST &&
                        !(hooks.limits_overlap && tc_edge_kind(edge) == TC_EDGE_CAPACITY)
                    ? TC_UNKNOWN
                    : hooks.delay(node, edge, hooks.context);
            if (delay != TC_UNKNOWN)
                time = TC_MAX(time, times[slots[edge->source]] + delay);
        }
        time = TC_MIN(time, TC_TIME_LIMIT);
        times[slots[node]] = time;
        if (hooks.reach)
            hooks.reach(node, time, hooks.context);
    }
}

/*
 * One replay with any edit. `times` is room for the graph's slot_count values, and `reached_ns`
 * for one at each checkpoint. It is inline so that the hooks are too.
 */
static inline __attribute__((always_inline)) struct tc_saving
tc_replay_to_checkpoints(const struct tc_graph *graph, struct tc_replay_hooks hooks, int64_t *times,
                         int64_t *reached_ns)
{
    uint32_t done = 0;

    memset(times, 0, graph->slot_count * sizeof *times);
    for (int i = 0; i < TC_CHECKPOINT_COUNT + (hooks.reach != NULL); i++) {
        uint32_t last =
            i < TC_CHECKPOINT_COUNT ? graph->checkpoints[i].node : graph->nodes.count - 1;

        tc_replay_nodes(graph, hooks, times, done + 1, last);
        done = last;
        if (i < TC_CHECKPOINT_COUNT)
            reached_ns[i] = tc_replay_reached(graph, times, last);
    }
    return tc_saving_of(graph, reached_ns);
}

/* Likewise, and returns the window, less what the edit saves in what the graph owns. */
static inline __attribute__((always_inline)) int64_t
tc_replay_with(const struct tc_graph *graph, struct tc_replay_hooks hooks, int64_t *times)
{
    int64_t reached_ns[TC_CHECKPOINT_COUNT];

    return graph->prepared->window_ns -
           tc_replay_to_checkpoints(graph, hooks, times, reached_ns).run_ns;
}

#endif
