/* The window if some kernels, calls or host spans took another length of time. */
#include "analyzer/findings/findings.h"
#include "common/pattern.h"

struct experiment {
    const struct tc_analysis *analysis;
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
    const struct tc_analysis *analysis = experiment->analysis;
    enum tc_edge_kind kind = tc_edge_kind(edge);
    int64_t delay = tc_edge_delay(edge);

    if (kind == TC_EDGE_RUN) {
        const struct tc_op *op = &analysis->trace->ops.at[tc_node_subject(&analysis->graph, node)];
        return experiment->matches[op->name] ? scaled(delay, experiment->factor) : delay;
    }
    if (kind > TC_EDGE_STAGING || kind == TC_EDGE_RESUME)
        return delay;

    uint32_t call = tc_node_call(analysis, node);
    uint32_t thread =
        call == TC_NONE ? analysis->graph.last_thread : analysis->trace->calls.at[call].thread;
    int64_t end = tc_node_time(analysis, node);
    int64_t covered = tc_stretches_cover(&experiment->host, thread, end - delay, end);
    return delay - covered + scaled(covered, experiment->factor);
}

static void run(struct tc_analysis *analysis, struct tc_what_if *what_if)
{
    const struct tc_trace *trace = analysis->trace;
    struct tc_pool *pool = &analysis->scratch;
    const char *anywhere = tc_pool_format(pool, "*%s*", what_if->pattern);
    struct experiment experiment = {analysis, what_if->factor,
                                    .matches = TC_NEW(pool, bool, tc_trace_text_count(trace))};

    for (uint32_t text = 0; text < tc_trace_text_count(trace); text++)
        experiment.matches[text] = tc_matches(anywhere, tc_text(analysis, text));
#define ADD_IF_MATCHING(event)            \
    if (experiment.matches[(event).name]) \
    TC_APPEND(pool, experiment.host.list, \
              (struct tc_stretch){(event).start_ns, (event).end_ns, (event).thread, 0})
    for (uint32_t i = 0; i < trace->spans.count; i++)
        ADD_IF_MATCHING(trace->spans.at[i]);
    for (uint32_t i = 0; i < trace->calls.count; i++)
        ADD_IF_MATCHING(trace->calls.at[i]);
    what_if->matches = experiment.host.list.count;
    for (uint32_t i = 0; i < trace->ops.count; i++)
        what_if->matches += experiment.matches[trace->ops.at[i].name];
    tc_stretches_seal(&experiment.host);

    what_if->window_ns = TC_UNKNOWN;
    if (what_if->matches == 0)
        tc_trace_notice(analysis->trace, TC_NOTICE_WHAT_IF_UNMATCHED, 1,
                        "No kernel, call or span matches the what-if pattern '%s'.",
                        what_if->pattern);
    else if (tc_can_predict(analysis))
        what_if->window_ns = tc_replay_with(
            &analysis->graph, (struct tc_replay_hooks){delay_in_experiment, NULL, &experiment},
            TC_NEW(pool, int64_t, analysis->graph.slot_count));
    tc_pool_clear(pool);
}

void tc_run_what_ifs(struct tc_analysis *analysis)
{
    struct tc_report *report = analysis->report;

    for (uint32_t i = 0; i < analysis->options->what_if_count; i++) {
        struct tc_what_if what_if = analysis->options->what_ifs[i];

        what_if.pattern = tc_pool_text(report->pool, what_if.pattern);
        run(analysis, &what_if);
        TC_APPEND(report->pool, report->what_ifs, what_if);
    }
}
