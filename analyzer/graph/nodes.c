#include "analyzer/state.h"

int64_t tc_node_time(const struct tc_analysis *analysis, uint32_t node)
{
    const struct tc_trace *trace = analysis->trace;
    uint32_t subject = tc_node_subject(&analysis->graph, node);

    switch (tc_node_kind(&analysis->graph, node)) {
    case TC_NODE_CALL_START:
        return trace->calls.at[subject].start_ns;
    case TC_NODE_CALL_END:
        return trace->calls.at[subject].end_ns;
    case TC_NODE_OP_START:
        return trace->ops.at[subject].start_ns;
    case TC_NODE_OP_END:
        return trace->ops.at[subject].end_ns;
    default:
        return analysis->graph.times.at[subject];
    }
}

uint32_t tc_node_call(const struct tc_analysis *analysis, uint32_t node)
{
    enum tc_node_kind kind = tc_node_kind(&analysis->graph, node);
    uint32_t subject = tc_node_subject(&analysis->graph, node);

    if (kind >= TC_NODE_OP_START)
        return analysis->op_calls[subject];
    return kind >= TC_NODE_CALL_START ? subject : TC_NONE;
}

uint32_t tc_releasing_node(const struct tc_graph *graph, uint32_t node)
{
    do
        node = tc_edges_begin(graph, node)->source;
    while (tc_node_kind(graph, node) == TC_NODE_JOIN);
    return tc_node_kind(graph, node) == TC_NODE_OP_END ? node : TC_NONE;
}

void tc_visit_waits(const struct tc_analysis *analysis,
                    void (*visit)(uint32_t op, uint32_t call, void *context), void *context)
{
    const struct tc_graph *graph = &analysis->graph;

    for (uint32_t node = 1; node < graph->nodes.count; node++) {
        uint32_t end = tc_node_kind(graph, node) == TC_NODE_CALL_END
                           ? tc_releasing_node(graph, node)
                           : TC_NONE;
        if (end != TC_NONE)
            visit(tc_node_subject(graph, end), tc_node_subject(graph, node), context);
    }
}
