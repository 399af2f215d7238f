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
    const struct tc_node *nodes = graph->nodes.at;
    const struct tc_edge *edges = graph->edges.at;
    uint32_t *slots = tc_pool_indexes(pool, graph->nodes.count), count = FIRST_FREE_SLOT;
    uint32_t *unused = TC_ROOM(pool, uint32_t, graph->nodes.count), *top = unused;

    /* Backwards, a node needs a slot from its last use until it is itself reached. */
    slots[0] = START_SLOT;
    for (size_t node = graph->nodes.count - 1, end = graph->edges.count; node > 0; node--) {
        size_t first = nodes[node].first_edge;

        if (slots[node] == TC_NONE)
            slots[node] = UNREAD_SLOT;
        else
            *top++ = slots[node];
        for (const struct tc_edge *edge = edges + first; edge < edges + end; edge++)
            if (slots[edge->source] == TC_NONE)
                slots[edge->source] = top > unused ? *--top : count++;
        end = first;
    }
    graph->slots = slots;
    graph->slot_count = count;
    tc_pool_release(pool, unused);
}

int64_t tc_replay_reached(const struct tc_graph *graph, const int64_t *times, uint32_t node)
{
    int64_t latest = TC_MAX(times[graph->slots[node]], 0);

    for (uint32_t slot = 0; node + 1 < graph->nodes.count && slot < graph->slot_count; slot++)
        latest = TC_MAX(latest, times[slot]);
    return latest;
}
