/* A few replays in one pass, each of which only shortens edges. Inline, so that the edit is too. */
#ifndef TRACECP_GRAPH_LANES_H
#define TRACECP_GRAPH_LANES_H

#include "analyzer/graph/replay.h"

/* Doubles are exact over any window, and unlike 64-bit integers every processor has their max. */
typedef double tc_two __attribute__((vector_size(2 * sizeof(double))));

#define TC_NEVER (-1e300)
#define TC_MOST_PAIRS 3
#define TC_EACH_PAIR(i, pairs) _Pragma("GCC unroll 3") for (size_t i = 0; i < (pairs); i++)

static inline tc_two tc_later(tc_two a, tc_two b)
{
#ifdef __SSE2__
    return __builtin_ia32_maxpd(a, b);
#else
    return (tc_two){TC_MAX(a[0], b[0]), TC_MAX(a[1], b[1])};
#endif
}

/* `delays` comes with the edge's own in every lane. */
typedef void tc_shortener(uint32_t node, const struct tc_edge *edge, tc_two *delays,
                          const void *context);

/* As tc_replay_reached(). */
static inline int64_t tc_lane_reached(const struct tc_graph *graph, const tc_two *times,
                                      size_t pairs, size_t lane, uint32_t node)
{
    double latest = TC_MAX(times[graph->slots[node] * pairs + lane / 2][lane % 2], 0);

    for (size_t slot = 0; node + 1 < graph->nodes.count && slot < graph->slot_count; slot++)
        latest = TC_MAX(latest, times[slot * pairs + lane / 2][lane % 2]);
    return (int64_t)latest;
}

/* Gives two savings for each of a constant number of pairs. */
static inline __attribute__((always_inline)) void
tc_replay_lanes(const struct tc_graph *graph, size_t pairs, tc_shortener *shorten,
                const void *context, struct tc_saving *savings, struct tc_pool *pool)
{
    const uint32_t *slots = graph->slots;
    const struct tc_node *nodes = graph->nodes.at;
    const struct tc_edge *edges = graph->edges.at, *edge = edges;
    tc_two *times = TC_NEW(pool, tc_two, graph->slot_count * pairs);
    int64_t reached_ns[2 * TC_MOST_PAIRS][TC_CHECKPOINT_COUNT];
    uint32_t node = 1;

    for (int checkpoint = 0; checkpoint < TC_CHECKPOINT_COUNT; checkpoint++) {
        uint32_t last = graph->checkpoints[checkpoint].node;

        for (; node <= last; node++) {
            const struct tc_edge *end = edges + nodes[node + 1].first_edge;
            tc_two time[TC_MOST_PAIRS], delays[TC_MOST_PAIRS];

            TC_EACH_PAIR(i, pairs) time[i] = (tc_two){TC_NEVER, TC_NEVER};
            for (; edge < end; edge++) {
                if (tc_edge_bits(edge) & TC_EDGE_AT_WORST)
                    continue;
                const tc_two *source = &times[slots[edge->source] * pairs];
                double delay = (double)tc_edge_delay(edge);

                TC_EACH_PAIR(i, pairs) delays[i] = (tc_two){delay, delay};
                shorten(node, edge, delays, context);
                TC_EACH_PAIR(i, pairs) time[i] = tc_later(time[i], source[i] + delays[i]);
            }
            tc_two *place = &times[slots[node] * pairs];
            TC_EACH_PAIR(i, pairs) place[i] = time[i];
        }
        for (size_t lane = 0; lane < 2 * pairs; lane++)
            reached_ns[lane][checkpoint] = tc_lane_reached(graph, times, pairs, lane, last);
    }
    for (size_t lane = 0; lane < 2 * pairs; lane++)
        savings[lane] = tc_saving_of(graph, reached_ns[lane]);
    tc_pool_release(pool, times);
}

#endif
