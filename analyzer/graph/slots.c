/* Where a replay keeps each node's time. */
#include "analyzer/graph/builder.h"
#include "analyzer/graph/replay.h"

enum {
    START_SLOT,
    UNREAD_SLOT,
    FIRST_FREE_SLOT
};

void tc_assign_slots(struct tc_graph *graph, struct tc_pool *pool)
{
    TC_ARRAY(uint32_t) unused = {0};

    /* Backwards, a node needs a slot from its last use until it is itself reached. */
    graph->slots = tc_pool_indexes(pool, graph->nodes.count);
    graph->slots[0] = START_SLOT;
    graph->slot_count = FIRST_FREE_SLOT;
    for (uint32_t node = graph->nodes.count - 1; node > 0; node--) {
        const struct tc_edge *end = tc_edges_end(graph, node);

        if (graph->slots[node] == TC_NONE)
            graph->slots[node] = UNREAD_SLOT;
        else
            TC_APPEND(pool, unused, graph->slots[node]);
        for (const struct tc_edge *edge = tc_edges_begin(graph, node); edge < end; edge++)
            if (graph->slots[edge->source] == TC_NONE)
                graph->slots[edge->source] =
                    unused.count ? unused.at[--unused.count] : graph->slot_count++;
    }
    tc_pool_release(pool, unused.at);
}

int64_t tc_replay_reached(const struct tc_graph *graph, const int64_t *times, uint32_t node)
{
    int64_t latest = TC_MAX(times[graph->slots[node]], 0);

    for (uint32_t slot = 0; node + 1 < graph->nodes.count && slot < graph->slot_count; slot++)
        latest = TC_MAX(latest, times[slot]);
    return latest;
}
