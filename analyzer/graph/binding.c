/*
 * A node's binding edge is the one whose source time plus typical delay is latest: the one whose
 * measured delay exceeds the typical by least. Typical is this trace's median among binding edges.
 */
#include "analyzer/graph/builder.h"
#include "common/sort.h"

#define MOST_SAMPLES 4096
#define MOST_NODES_SAMPLED 262144
#define MOST_NODES_OF_A_PART 65536
#define NODES_IN_A_RUN 1024
#define SHORTEST_ONE_OFF_NS (10 * TC_US)

enum {
    CALL_CLASSES = TC_EDGE_KIND_COUNT, /* a call's own time goes by its role */
    CLASS_COUNT = CALL_CLASSES + TC_ROLE_COUNT
};

/* Medians from V100 to B200, under a profiler. Kinds that are not listed take no time. */
static const int64_t usual_ns[CLASS_COUNT] = {
    [TC_EDGE_HAND_OFF] = 50000,
    [TC_EDGE_LAUNCH] = 8200,
    [TC_EDGE_STREAM] = 1000,
    [TC_EDGE_INFERRED_WAIT] = 1000,
    [TC_EDGE_GRAPH] = 1000,
    [TC_EDGE_CAPACITY] = 1000,
    [TC_EDGE_SYNC] = 7000,
    [TC_EDGE_BACK_PRESSURE] = 7000,
    [CALL_CLASSES + TC_ROLE_LAUNCH] = 7000,
    [CALL_CLASSES + TC_ROLE_GRAPH_LAUNCH] = 7000,
    [CALL_CLASSES + TC_ROLE_HOST_FUNCTION] = 7000,
    [CALL_CLASSES + TC_ROLE_COPY_ASYNC] = 3000,
    [CALL_CLASSES + TC_ROLE_PREFETCH] = 3000,
    [CALL_CLASSES + TC_ROLE_MEMSET] = 3000,
    [CALL_CLASSES + TC_ROLE_MEMSET_ASYNC] = 3000,
    [CALL_CLASSES + TC_ROLE_DEVICE_SYNC] = 4500,
    [CALL_CLASSES + TC_ROLE_STREAM_SYNC] = 1000,
    [CALL_CLASSES + TC_ROLE_EVENT_SYNC] = 1000,
    [CALL_CLASSES + TC_ROLE_STREAM_QUERY] = 1000,
    [CALL_CLASSES + TC_ROLE_EVENT_QUERY] = 1000,
    [CALL_CLASSES + TC_ROLE_FREE] = 4000,
};

struct samples {
    int64_t values[MOST_SAMPLES];
    uint32_t count, stride, seen;
};

struct binder {
    const struct tc_graph *graph;
    int64_t typical_ns[CLASS_COUNT];
    struct samples samples[CLASS_COUNT];
};

static inline size_t class_of(const struct tc_graph *graph, uint32_t node,
                              const struct tc_edge *edge)
{
    if (tc_edge_kind(edge) != TC_EDGE_CALL)
        return tc_edge_kind(edge);
    enum tc_role role = graph->trace->calls.at[tc_node_subject(graph, node)].role;
    return CALL_CLASSES + (size_t)(role == TC_ROLE_COPY ? TC_ROLE_COPY_ASYNC : role);
}

/* Start-up and overhead inside a call are there whether it waits or not. */
static int64_t one_off_part(const struct tc_graph *graph, uint32_t node, const struct tc_edge *edge)
{
    enum tc_edge_kind kind = tc_edge_kind(edge);

    if (kind != TC_EDGE_CALL && kind != TC_EDGE_LAUNCH)
        return 0;
    uint32_t index = tc_node_call(graph, node);
    if (index == TC_NONE)
        return 0;
    const struct tc_call *call = &graph->trace->calls.at[index];
    return tc_stretches_cover(&graph->one_offs, call->thread, call->start_ns,
                              TC_MIN(call->end_ns, call->start_ns + tc_edge_delay(edge)));
}

static inline int64_t expected_delay(const struct binder *binder, uint32_t node,
                                     const struct tc_edge *edge)
{
    const struct tc_graph *graph = binder->graph;

    if (tc_edge_kind(edge) == TC_EDGE_OUTSIDE || tc_edge_kind(edge) == TC_EDGE_IDLE ||
        tc_edge_kind(edge) == TC_EDGE_STAGING)
        return tc_edge_delay(edge);
    if (tc_node_kind(graph, node) == TC_NODE_JOIN)
        return 0;
    return binder->typical_ns[class_of(graph, node, edge)] +
           (tc_edge_delay(edge) < SHORTEST_ONE_OFF_NS ? 0 : one_off_part(graph, node, edge));
}

/* Which is left as measured. The others may be shortened to what is expected of them. */
static inline __attribute__((always_inline)) struct tc_edge *
binding_edge(const struct binder *binder, uint32_t node, bool shortens_others)
{
    const struct tc_graph *graph = binder->graph;
    struct tc_edge *best = tc_edges_begin(graph, node), *end = tc_edges_end(graph, node);
    int64_t least = INT64_MAX, measured = best->delay_and_kind;

    if (end - best == 1)
        return best;
    for (struct tc_edge *edge = best; edge < end; edge++) {
        int64_t expected = expected_delay(binder, node, edge),
                excess = tc_edge_delay(edge) - expected;

        /* Of equals the later node wins, which does not depend on the order of the input. */
        if (!(tc_edge_bits(edge) & TC_EDGE_NEVER_BINDS) &&
            (excess < least || (excess == least && edge->source > best->source))) {
            least = excess;
            best = edge;
            measured = edge->delay_and_kind;
        }
        if (shortens_others && excess > 0)
            *edge = tc_make_edge(edge->source, expected, tc_edge_bits(edge));
    }
    best->delay_and_kind = measured;
    return best;
}

/* Keeps an even spread: when full, it drops every other one and halves its rate. */
static void sample(struct samples *samples, int64_t value)
{
    if (samples->seen++ & samples->stride)
        return;
    if (samples->count == MOST_SAMPLES) {
        samples->count /= 2;
        for (size_t i = 0; i < samples->count; i++)
            samples->values[i] = samples->values[2 * i];
        samples->stride = samples->stride * 2 + 1;
    }
    samples->values[samples->count++] = value;
}

/* Where the launch came just before, a gap on the stream may be its latency or the clock's drift.
 */
static bool may_be_latency(const struct tc_graph *graph, uint32_t node, const struct tc_edge *edge)
{
    uint32_t call = tc_edge_kind(edge) == TC_EDGE_STREAM ? tc_node_call(graph, node) : TC_NONE;

    return call != TC_NONE &&
           tc_node_time(graph, edge->source) - graph->trace->calls.at[call].start_ns <
               2 * usual_ns[TC_EDGE_LAUNCH];
}

static void learn_typical_delays(struct binder *binder)
{
    const struct tc_graph *graph = binder->graph;

    for (size_t i = 0; i < CLASS_COUNT; i++)
        binder->typical_ns[i] = usual_ns[i];
    /* Of a long trace, evenly spread runs of nodes are enough. */
    uint32_t skip = graph->nodes.count /
                    (graph->prepared->is_part ? MOST_NODES_OF_A_PART : MOST_NODES_SAMPLED) *
                    NODES_IN_A_RUN;

    for (uint32_t node = 1; node < graph->nodes.count;
         node += node % NODES_IN_A_RUN ? 1 : 1 + skip) {
        enum tc_node_kind kind = tc_node_kind(graph, node);
        if (kind == TC_NODE_JOIN || kind == TC_NODE_OP_END)
            continue;
        const struct tc_edge *edge = binding_edge(binder, node, false);
        if (!may_be_latency(graph, node, edge))
            sample(&binder->samples[class_of(graph, node, edge)], tc_edge_delay(edge));
    }
    for (size_t i = 0; i < CLASS_COUNT; i++) {
        struct samples *samples = &binder->samples[i];
        if (samples->count < TC_FEWEST_DELAY_SAMPLES)
            continue;
        int64_t median = tc_median(samples->values, samples->count);
        if (median <= usual_ns[i] * TC_LARGEST_DELAY_RATIO)
            binder->typical_ns[i] = TC_MAX(median, 0);
    }
}

void tc_bind_edges(struct tc_graph *graph, struct tc_pool *pool)
{
    struct binder *binder = TC_ROOM(pool, struct binder, 1);

    /* Zeroing the values too would touch more pages than a short trace has. */
    for (size_t i = 0; i < CLASS_COUNT; i++) {
        binder->typical_ns[i] = 0;
        binder->samples[i].count = binder->samples[i].stride = binder->samples[i].seen = 0;
    }
    binder->graph = graph;
    learn_typical_delays(binder);
    for (uint32_t node = 1; node < graph->nodes.count; node++) {
        struct tc_edge *first = tc_edges_begin(graph, node), *end = tc_edges_end(graph, node);

        if (end - first == 1)
            continue;
        struct tc_edge *binding = binding_edge(binder, node, true), kept = *binding;

        *binding = *first;
        *first = kept;
    }
    tc_pool_release(pool, binder);
}

uint32_t tc_releasing_node(const struct tc_graph *graph, uint32_t node)
{
    do
        node = tc_edges_begin(graph, node)->source;
    while (tc_node_kind(graph, node) == TC_NODE_JOIN);
    return tc_node_kind(graph, node) == TC_NODE_OP_END ? node : TC_NONE;
}
