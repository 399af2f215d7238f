/* What timelines ask of an analysis, beyond its report. */
#include <stdlib.h>

#include "analyzer/analysis.h"

const char *tc_thread_label(const struct tc_analysis *analysis, uint32_t thread)
{
    return analysis->graph->prepared->thread_labels[thread];
}

const char *tc_stream_label(const struct tc_analysis *analysis, uint32_t stream)
{
    return analysis->graph->prepared->stream_labels[stream];
}

uint32_t tc_call_of_op(const struct tc_analysis *analysis, uint32_t op)
{
    return analysis->graph->prepared->op_calls[op];
}

uint32_t tc_finding_of_call(const struct tc_analysis *analysis, uint32_t call)
{
    return analysis->sites->of_call[call];
}

uint32_t tc_parent_of_span(const struct tc_analysis *analysis, uint32_t span)
{
    return analysis->graph->prepared->span_parents[span];
}

uint32_t tc_parent_of_call(const struct tc_analysis *analysis, uint32_t call)
{
    return analysis->graph->prepared->links[call].span;
}

enum tc_category tc_op_category(const struct tc_analysis *analysis, uint32_t op)
{
    return tc_category_of_op(analysis->graph->prepared, op);
}

struct public_visitor {
    void (*visit)(const struct tc_segment *segment, void *context);
    void *context;
};

static void visit_segment(const struct tc_path_segment *part, void *context)
{
    const struct public_visitor *visitor = context;

    visitor->visit(&part->segment, visitor->context);
}

void tc_visit_path(const struct tc_analysis *analysis,
                   void (*visit)(const struct tc_segment *segment, void *context), void *context)
{
    tc_walk_path(analysis->graph, visit_segment, &(struct public_visitor){visit, context});
}

void tc_visit_waits(const struct tc_analysis *analysis,
                    void (*visit)(uint32_t op, uint32_t call, void *context), void *context)
{
    const struct tc_graph *graph = analysis->graph;

    for (uint32_t node = 1; node < graph->nodes.count; node++) {
        uint32_t end = tc_node_kind(graph, node) == TC_NODE_CALL_END
                           ? tc_releasing_node(graph, node)
                           : TC_NONE;
        if (end != TC_NONE)
            visit(tc_node_subject(graph, end), tc_node_subject(graph, node), context);
    }
}

struct timeline {
    const struct tc_analysis *analysis;
    const bool *fixed;
    struct tc_interval *calls, *ops;
};

static int64_t delay_unless_fixed(uint32_t node, const struct tc_edge *edge, void *context)
{
    const struct timeline *timeline = context;
    uint32_t site = tc_removing_site(timeline->analysis->sites, node, edge);

    return site != TC_NONE && timeline->fixed && timeline->fixed[site] ? TC_UNKNOWN
                                                                       : tc_edge_delay(edge);
}

static void record_time(uint32_t node, int64_t time, void *context)
{
    const struct timeline *timeline = context;
    enum tc_node_kind kind = tc_node_kind(timeline->analysis->graph, node);
    struct tc_interval *events = tc_node_is_of_op(kind) ? timeline->ops : timeline->calls;

    if (kind == TC_NODE_MARK || kind == TC_NODE_JOIN || !events)
        return;
    struct tc_interval *event = &events[tc_node_subject(timeline->analysis->graph, node)];
    *(kind == TC_NODE_CALL_START || kind == TC_NODE_OP_START ? &event->start_ns : &event->end_ns) =
        time;
}

int64_t tc_replay(const struct tc_analysis *analysis, const bool *fixed, struct tc_interval *calls,
                  struct tc_interval *ops)
{
    const struct tc_trace *trace = analysis->graph->trace;
    struct timeline timeline = {analysis, fixed, calls, ops};
    int64_t *times = calloc(analysis->graph->slot_count, sizeof *times);

    if (!times)
        return TC_UNKNOWN;
    for (uint32_t i = 0; calls && i < trace->calls.count; i++)
        calls[i] = (struct tc_interval){trace->calls.at[i].start_ns, trace->calls.at[i].end_ns};
    int64_t window = tc_replay_with(
        analysis->graph,
        (struct tc_replay_hooks){delay_unless_fixed, record_time, .context = &timeline}, times);
    free(times);
    return window;
}
