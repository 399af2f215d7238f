/* Finds a leg of the job's path again in the graph of its process. */
#include "analyzer/graph/leg.h"

#include <stdlib.h>

static uint32_t op_at_departure(const struct tc_trace *trace, const struct tc_leg *leg)
{
    uint32_t low = 0, high = trace->ops.count;

    while (low < high) {
        uint32_t middle = low + (high - low) / 2;

        if (trace->ops.at[middle].start_ns < leg->departure_ns)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < trace->ops.count && trace->ops.at[low].start_ns == leg->departure_ns; low++)
        if (trace->ops.at[low].stream == leg->stream)
            return low;
    return TC_NONE;
}

/* A node that is not after the call's start. Calls start in the order of their numbers. */
static uint32_t node_before_call(const struct tc_graph *graph, uint32_t call)
{
    uint32_t low = 0, high = call == TC_NONE ? 0 : graph->nodes.count;

    while (high - low > 1) {
        uint32_t middle = low + (high - low) / 2, node = middle;

        while (node < high && tc_node_kind(graph, node) != TC_NODE_CALL_START)
            node++;
        if (node < high && tc_node_subject(graph, node) <= call)
            low = node;
        else
            high = middle;
    }
    return low;
}

static uint32_t last_node_of(const struct tc_graph *graph, const struct tc_leg *leg)
{
    if (leg->stream == TC_NONE)
        return graph->nodes.count - 1;
    uint32_t op = op_at_departure(graph->trace, leg);

    for (uint32_t node = op == TC_NONE ? TC_NONE
                                       : node_before_call(graph, graph->prepared->op_calls[op]);
         node < graph->nodes.count; node++)
        if (tc_node_kind(graph, node) == TC_NODE_OP_START && tc_node_subject(graph, node) == op)
            return node;
    return 0;
}

void tc_walk_leg(const struct tc_graph *graph, const struct tc_leg *leg, tc_segment_visitor *visit,
                 void *context)
{
    struct tc_graph along = *graph;
    uint32_t node = last_node_of(graph, leg), count = 1;
    int64_t time = leg->departure_ns;

    for (uint32_t at = node; at != 0 && tc_node_time(graph, at) > leg->own_start_ns;
         at = tc_edges_begin(graph, at)->source)
        count++;
    along.path.at = calloc(count, sizeof *along.path.at);
    along.path.count = along.path.at ? count : 0;
    for (uint32_t i = along.path.count; i-- > 0;
         node = i ? tc_edges_begin(graph, node)->source : 0) {
        time = TC_MAX(TC_MIN(time, tc_node_time(graph, node)), leg->own_start_ns);
        along.path.at[i] = (struct tc_path_point){time, node};
    }
    tc_walk_path(&along, visit, context);
    free(along.path.at);
}
