#include "analyzer/graph/replay.h"

#include <stdlib.h>

/* Doubles are exact over any window, and unlike 64-bit integers every processor has their max. */
#define NEVER (-1e300)

#define PAIRS (TC_LANES / 2)
/* Unrolled, so that a node's times stay in registers across its edges. */
#define EACH_PAIR _Pragma("GCC unroll 8") for (int at = 0; at < PAIRS; at++)

typedef double pair __attribute__((vector_size(2 * sizeof(double))));

struct lanes {
    union {
        pair pairs[PAIRS];
        double at[TC_LANES];
    };
};

static inline pair later(pair a, pair b)
{
#ifdef __SSE2__
    return __builtin_ia32_maxpd(a, b);
#else
    return (pair){TC_MAX(a[0], b[0]), TC_MAX(a[1], b[1])};
#endif
}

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

/* The site whose fix removes this edge, if any. */
static inline uint32_t removing_site(const struct tc_analysis *analysis, uint32_t node,
                                     const struct tc_edge *edge)
{
    if (!(tc_edge_bits(edge) & TC_EDGE_GOES_WITH_FIX))
        return TC_NONE;
    const struct tc_call_facts *facts = &analysis->facts[tc_node_call(analysis, node)];
    return facts->flags & TC_FACT_FIXABLE ? facts->site : TC_NONE;
}

struct pass {
    const struct tc_analysis *analysis;
    struct lanes *times; /* by slot */
    /* These add 0 in the lanes that have an edge, and NEVER in the others. */
    const struct lanes *absence_by_site;
    struct lanes outside_absence;
};

static inline const struct lanes *absence_of(const struct pass *pass, uint32_t node,
                                             const struct tc_edge *edge)
{
    uint32_t site = removing_site(pass->analysis, node, edge);

    if (site != TC_NONE)
        return &pass->absence_by_site[site];
    return tc_edge_kind(edge) == TC_EDGE_OUTSIDE ? &pass->outside_absence : NULL;
}

static void run_lanes(const struct pass *pass)
{
    const struct tc_graph graph = pass->analysis->graph;
    const struct tc_edge *edge = graph.edges.at;

    for (uint32_t node = 1; node < graph.nodes.count; node++) {
        pair time[PAIRS];

        EACH_PAIR time[at] = (pair){NEVER, NEVER};
        for (const struct tc_edge *end = tc_edges_end(&graph, node); edge < end; edge++) {
            const pair *source = pass->times[graph.slots[edge->source]].pairs;
            const struct lanes *absence = absence_of(pass, node, edge);
            double delay = (double)tc_edge_delay(edge);

            if (absence)
                EACH_PAIR time[at] = later(time[at], source[at] + delay + absence->pairs[at]);
            else
                EACH_PAIR time[at] = later(time[at], source[at] + delay);
        }
        pair *result = pass->times[graph.slots[node]].pairs;
        EACH_PAIR result[at] = time[at];
    }
}

void tc_replay_scenarios(struct tc_analysis *analysis, const struct tc_scenario *scenarios,
                         size_t count, const void *context)
{
    uint32_t sites = analysis->report->findings.count;
    struct lanes *times = TC_NEW(&analysis->pool, struct lanes, analysis->graph.slot_count);
    struct lanes *absence = TC_NEW(&analysis->pool, struct lanes, sites);

    for (size_t first = 0; first < count; first += TC_LANES) {
        size_t used = TC_MIN(count - first, TC_LANES);
        struct pass pass = {.analysis = analysis, .times = times, .absence_by_site = absence};

        for (size_t lane = 0; lane < used; lane++) {
            const struct tc_scenario *scenario = &scenarios[first + lane];
            pass.outside_absence.at[lane] = scenario->outside_stays ? 0 : NEVER;
            for (uint32_t site = 0; site < sites; site++)
                absence[site].at[lane] = scenario->is_fixed(scenario, site, context) ? NEVER : 0;
        }
        run_lanes(&pass);
        struct lanes end = times[analysis->graph.slots[analysis->graph.nodes.count - 1]];
        for (size_t lane = 0; lane < used; lane++)
            *scenarios[first + lane].window_ns = (int64_t)TC_MAX(end.at[lane], 0);
    }
    tc_pool_release(&analysis->pool, times);
    tc_pool_release(&analysis->pool, absence);
}

int64_t tc_replay_with(const struct tc_graph *graph, struct tc_replay_hooks hooks, int64_t *times)
{
    int64_t time = 0;

    times[0] = 0;
    for (uint32_t node = 1; node < graph->nodes.count; node++) {
        const struct tc_edge *end = tc_edges_end(graph, node);

        time = -TC_TIME_LIMIT;
        for (const struct tc_edge *edge = tc_edges_begin(graph, node); edge < end; edge++) {
            int64_t delay = tc_edge_kind(edge) == TC_EDGE_OUTSIDE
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

struct timeline {
    const struct tc_analysis *analysis;
    const bool *fixed;
    struct tc_interval *calls, *ops;
};

static int64_t delay_unless_fixed(uint32_t node, const struct tc_edge *edge, void *context)
{
    const struct timeline *timeline = context;
    uint32_t site = removing_site(timeline->analysis, node, edge);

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
