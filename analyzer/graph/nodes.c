#include "analyzer/state.h"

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
