/* CUPTI instruments every node of a graph at its launch, and reports none of that as overhead. */
#include "analyzer/findings/findings.h"
#include "common/format.h"

#define NOTABLE_PERCENT 10

static bool is_traced_by_node(const struct tc_analysis *analysis, uint32_t call)
{
    uint32_t op = call == TC_NONE ? TC_NONE : analysis->facts[call].op;

    return op != TC_NONE && analysis->trace->calls.at[call].role == TC_ROLE_GRAPH_LAUNCH &&
           analysis->trace->ops.at[op].kind != TC_OP_GRAPH;
}

void tc_warn_of_graph_tracing(struct tc_analysis *analysis)
{
    int64_t on_path_ns = 0, net_ns = tc_report_net_ns(analysis->report);

    for (uint32_t i = 1; i < analysis->path.count; i++) {
        const struct tc_path_point *point = &analysis->path.at[i];
        enum tc_edge_kind kind = tc_edge_kind(tc_edges_begin(&analysis->graph, point->node));

        if (kind != TC_EDGE_CALL && kind != TC_EDGE_LAUNCH)
            continue;
        uint32_t call = tc_node_call(analysis, point->node);
        if (is_traced_by_node(analysis, call))
            on_path_ns +=
                point->time_ns - point[-1].time_ns -
                tc_stretches_cover(&analysis->one_offs, analysis->trace->calls.at[call].thread,
                                   point[-1].time_ns, point->time_ns);
    }
    tc_trace_notice(
        analysis->trace, TC_NOTICE_GRAPH_TRACING_COST, on_path_ns > net_ns / 100 * NOTABLE_PERCENT,
        "Launching graphs is %s of the critical path, but tracing their nodes slows it. To see how "
        "much is left without that, %s.",
        tc_percent(on_path_ns, net_ns).text,
        analysis->trace->source == TC_SOURCE_TRACECP ? "set TRACECP_GRAPHS=whole"
                                                     : "use 'tracecp run --graphs whole'");
}
