#include "analyzer/graph/replay.h"

#include <stdlib.h>

enum {
    START_SLOT,
    UNREAD_SLOT,
    FIRST_FREE_SLOT
};

void tc_assign_slots(struct tc_analysis *analysis)
{
    struct tc_graph *graph = &analysis->graph;
    TC_ARRAY(uint32_t) unused = {0};

    /* Backwards, a node needs a slot from its last use until it is itself reached. */
    graph->slots = tc_pool_indexes(&analysis->pool, graph->nodes.count);
    graph->slots[0] = START_SLOT;
    graph->slot_count = FIRST_FREE_SLOT;
    for (uint32_t node = graph->nodes.count - 1; node > 0; node--) {
        const struct tc_edge *end = tc_edges_end(graph, node);

        if (graph->slots[node] == TC_NONE)
            graph->slots[node] = UNREAD_SLOT;
        else
            TC_APPEND(&analysis->pool, unused, graph->slots[node]);
        for (const struct tc_edge *edge = tc_edges_begin(graph, node); edge < end; edge++)
            if (graph->slots[edge->source] == TC_NONE)
                graph->slots[edge->source] =
                    unused.count ? unused.at[--unused.count] : graph->slot_count++;
    }
    tc_pool_release(&analysis->pool, unused.at);
}

struct timeline {
    const struct tc_analysis *analysis;
    const bool *fixed;
    struct tc_interval *calls, *ops;
};

static int64_t delay_unless_fixed(uint32_t node, const struct tc_edge *edge, void *context)
{
    const struct timeline *timeline = context;
    uint32_t site = tc_removing_site(timeline->analysis, node, edge);

    return site != TC_NONE && timeline->fixed && timeline->fixed[site] ? TC_UNKNOWN
                                                                       : tc_edge_delay(edge);
}

static void record_time(uint32_t node, int64_t time, void *context)
{
    const struct timeline *timeline = context;
    enum tc_node_kind kind = tc_node_kind(&timeline->analysis->graph, node);
    struct tc_interval *events = kind >= TC_NODE_OP_START ? timeline->ops : timeline->calls;

    if (kind < TC_NODE_CALL_START || !events)
        return;
    struct tc_interval *event = &events[tc_node_subject(&timeline->analysis->graph, node)];
    *(kind == TC_NODE_CALL_START || kind == TC_NODE_OP_START ? &event->start_ns : &event->end_ns) =
        time;
}

int64_t tc_replay(const struct tc_analysis *analysis, const bool *fixed, struct tc_interval *calls,
                  struct tc_interval *ops)
{
    const struct tc_trace *trace = analysis->trace;
    struct timeline timeline = {analysis, fixed, calls, ops};
    int64_t *times = calloc(analysis->graph.slot_count, sizeof *times);

    if (!times)
        return TC_UNKNOWN;
    for (uint32_t i = 0; calls && i < trace->calls.count; i++)
        calls[i] = (struct tc_interval){trace->calls.at[i].start_ns, trace->calls.at[i].end_ns};
    int64_t window =
        tc_replay_with(&analysis->graph,
                       (struct tc_replay_hooks){delay_unless_fixed, record_time, &timeline}, times);
    free(times);
    return window;
}
