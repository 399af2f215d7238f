/* The window if some kernels, calls or host spans took another length of time. */
#include "analyzer/findings/findings.h"
#include "common/pattern.h"

struct experiment {
    const struct tc_graph *graph;
    double factor;
    bool *matches;            /* by text */
    struct tc_stretches host; /* the matching spans and calls */
};

static int64_t scaled(int64_t length, double factor)
{
    double result = (double)length * factor + 0.5;

    return (int64_t)TC_MIN(result, (double)TC_TIME_LIMIT / 4);
}

static int64_t delay_in_experiment(uint32_t node, const struct tc_edge *edge, void *context)
{
    const struct experiment *experiment = context;
    const struct tc_graph *graph = experiment->graph;
    enum tc_edge_kind kind = tc_edge_kind(edge);
    int64_t delay = tc_edge_delay(edge);

    if (kind == TC_EDGE_RUN) {
        const struct tc_op *op = &graph->trace->ops.at[tc_node_subject(graph, node)];
        return experiment->matches[op->name] ? scaled(delay, experiment->factor) : delay;
    }
    if (!tc_edge_is_hosts(kind))
        return delay;

    uint32_t call = tc_node_call(graph, node);
    uint32_t thread = call == TC_NONE ? graph->last_thread : graph->trace->calls.at[call].thread;
    int64_t end = tc_node_time(graph, node);
    int64_t covered = tc_stretches_cover(&experiment->host, thread, end - delay, end);
    return delay - covered + scaled(covered, experiment->factor);
}

void tc_run_what_if(const struct tc_graph *graph, struct tc_what_if what_if,
                    struct tc_report *report, struct tc_pool *scratch)
{
    const struct tc_trace *trace = graph->trace;
    struct tc_pool *pool = tc_pool_within(scratch);
    const char *anywhere = tc_pool_format(pool, "*%s*", what_if.pattern);
    struct experiment experiment = {graph, what_if.factor,
                                    .matches = TC_NEW(pool, bool, tc_trace_text_count(trace))};

    for (uint32_t text = 0; text < tc_trace_text_count(trace); text++)
        experiment.matches[text] = tc_matches(anywhere, tc_trace_text(graph->trace, text));
#define ADD_IF_MATCHING(event)            \
    if (experiment.matches[(event).name]) \
    TC_APPEND(pool, experiment.host.list, \
              (struct tc_stretch){(event).start_ns, (event).end_ns, (event).thread, 0})
    for (uint32_t i = 0; i < trace->spans.count; i++)
        ADD_IF_MATCHING(trace->spans.at[i]);
    for (uint32_t i = 0; i < trace->calls.count; i++)
        ADD_IF_MATCHING(trace->calls.at[i]);
    what_if.matches = experiment.host.list.count;
    for (uint32_t i = 0; i < trace->ops.count; i++)
        what_if.matches += experiment.matches[trace->ops.at[i].name];
    tc_stretches_seal(&experiment.host);

    what_if.window_ns = TC_UNKNOWN;
    if (what_if.matches == 0)
        tc_report_notice(report, TC_NOTICE_WHAT_IF_UNMATCHED, 1,
                         tc_pool_format(report->pool,
                                        "No kernel, call or span matches the what-if pattern '%s'.",
                                        what_if.pattern));
    else if (tc_can_predict(graph->prepared))
        what_if.window_ns = tc_replay_with(
            graph, (struct tc_replay_hooks){delay_in_experiment, NULL, .context = &experiment},
            TC_NEW(pool, int64_t, graph->slot_count));
    what_if.pattern = tc_pool_text(report->pool, what_if.pattern);
    TC_APPEND(report->pool, report->what_ifs, what_if);
    tc_pool_release(scratch, pool);
}
