/* CUPTI instruments every node of a graph at its launch, and reports none of that as overhead. */
#include "analyzer/findings/findings.h"
#include "common/format.h"

static bool is_traced_by_node(const struct tc_graph *graph, uint32_t call)
{
    uint32_t op = call == TC_NONE ? TC_NONE : graph->prepared->links[call].op;

    return op != TC_NONE && graph->trace->calls.at[call].role == TC_ROLE_GRAPH_LAUNCH &&
           graph->trace->ops.at[op].kind != TC_OP_GRAPH;
}

void tc_measure_graph_launches(const struct tc_graph *graph, struct tc_tally *tally)
{
    bool has_graphs = graph->prepared->loss.graphs > 0;

    for (uint32_t i = 1; has_graphs && i < graph->path.count; i++) {
        const struct tc_path_point *point = &graph->path.at[i];
        enum tc_edge_kind kind = tc_edge_kind(tc_edges_begin(graph, point->node));

        if (kind != TC_EDGE_CALL && kind != TC_EDGE_LAUNCH)
            continue;
        uint32_t call = tc_node_call(graph, point->node);
        if (is_traced_by_node(graph, call))
            tally->graph_launch_ns +=
                point->time_ns - point[-1].time_ns -
                tc_stretches_cover(&graph->one_offs, graph->trace->calls.at[call].thread,
                                   point[-1].time_ns, point->time_ns);
    }
}

void tc_warn_of_graph_tracing(const struct tc_tally *tally)
{
    struct tc_report *report = tally->report;
    int64_t on_path_ns = tally->graph_launch_ns, net_ns = tc_report_net_ns(report);

    tc_report_notice(
        report, TC_NOTICE_GRAPH_TRACING_COST, on_path_ns > net_ns / 100 * TC_GRAPH_TRACING_PERCENT,
        tc_pool_format(report->pool,
                       "Launching graphs is %s of the critical path, but tracing "
                       "their nodes slows it. To see how "
                       "much is left without that, %s.",
                       tc_percent(on_path_ns, net_ns).text,
                       report->source == TC_SOURCE_TRACECP ? "set TRACECP_GRAPHS=whole"
                                                           : "use 'tracecp run --graphs whole'"));
}
