/* The window if some kernels, calls, spans, functions or lines took another length of time. */
#include <string.h>

#include "analyzer/findings/host_findings.h"
#include "analyzer/location/named.h"
#include "common/format.h"
#include "common/pattern.h"

struct experiment {
    const struct tc_graph *graph;
    double factor;
    bool *matches;            /* by text */
    struct tc_stretches host; /* the matching spans and calls */

    /* If none matches, the pattern may name code: */
    const struct tc_host_time *time;
    bool *doings, *launches; /* the second is by call */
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
        uint32_t call = tc_node_call(graph, node);
        bool matches = experiment->matches[op->name] ||
                       (experiment->launches && call != TC_NONE && experiment->launches[call]);

        return matches ? scaled(delay, experiment->factor) : delay;
    }
    if (!tc_edge_is_hosts(kind))
        return delay;

    uint32_t call = tc_node_call(graph, node);
    uint32_t thread = call == TC_NONE ? graph->last_thread : graph->trace->calls.at[call].thread;
    int64_t end = tc_node_time(graph, node);
    int64_t covered = tc_stretches_cover(&experiment->host, thread, end - delay, end);

    if (experiment->launches && kind == TC_EDGE_CALL)
        covered = experiment->launches[call] ? TC_MIN(tc_own_time(graph, node), delay) : 0;
    else if (experiment->launches)
        covered = delay - tc_delay_without(experiment->time, experiment->doings, node, edge);
    return delay - covered + scaled(covered, experiment->factor);
}

/* All that runs under the named code: its host time, its calls, and the work that they submit. */
static int64_t match_code(struct experiment *experiment, const struct tc_host_time *host,
                          const char *pattern, struct tc_pool *pool)
{
    const struct tc_trace *trace = host->graph->trace;
    const bool *stacks = tc_stacks_through(trace, pattern, pool);
    int64_t matches = 0;

    if (!host->launch_stacks)
        return 0;
    for (uint32_t i = 0, after = 0; i < host->pieces.count; i++) {
        uint32_t stack = host->doings.at[host->pieces.at[i].tag].stack;

        if (stack == TC_NONE || !stacks[stack])
            continue;
        matches +=
            (after == 0 || host->pieces.at[after - 1].end_ns != host->pieces.at[i].start_ns) &&
            tc_owns(host->graph->prepared, host->pieces.at[i].start_ns);
        after = i + 1;
    }
    experiment->time = host;
    experiment->doings = TC_NEW(pool, bool, host->doings.count);
    for (uint32_t i = 0; i < host->doings.count; i++)
        experiment->doings[i] =
            host->doings.at[i].stack != TC_NONE && stacks[host->doings.at[i].stack];
    experiment->launches = TC_NEW(pool, bool, trace->calls.count);
    for (uint32_t i = 0; i < trace->calls.count; i++) {
        experiment->launches[i] =
            host->launch_stacks[i] != TC_NONE && stacks[host->launch_stacks[i]];
        matches +=
            experiment->launches[i] && tc_owns(host->graph->prepared, trace->calls.at[i].start_ns);
    }
    return matches;
}

void tc_run_what_if(const struct tc_site_map *sites, struct tc_what_if what_if,
                    struct tc_report *report, struct tc_pool *scratch)
{
    const struct tc_graph *graph = sites->graph;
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
    bool is_named = experiment.host.list.count > 0;
    what_if.matches = 0;
    for (uint32_t i = 0; i < experiment.host.list.count; i++)
        what_if.matches += tc_owns(graph->prepared, experiment.host.list.at[i].start_ns);
    for (uint32_t i = 0; i < trace->ops.count; i++) {
        bool matches = experiment.matches[trace->ops.at[i].name];

        is_named |= matches;
        what_if.matches += matches && tc_owns(graph->prepared, trace->ops.at[i].start_ns);
    }
    tc_stretches_seal(&experiment.host);
    if (!is_named)
        what_if.matches = match_code(&experiment, sites->host, what_if.pattern, pool);

    what_if.window_ns = TC_UNKNOWN;
    if (tc_can_predict(graph->prepared))
        what_if.window_ns = tc_replay_with(
            graph, (struct tc_replay_hooks){delay_in_experiment, NULL, .context = &experiment},
            TC_NEW(pool, int64_t, graph->slot_count));
    what_if.pattern = tc_pool_text(report->pool, what_if.pattern);
    TC_APPEND(report->pool, report->what_ifs, what_if);
    tc_pool_release(scratch, pool);
}

void tc_add_what_ifs(struct tc_report *sum, const struct tc_tally *part)
{
    for (uint32_t i = 0; i < part->report->what_ifs.count; i++) {
        const struct tc_what_if *from = &part->report->what_ifs.at[i];

        if (i == sum->what_ifs.count)
            TC_APPEND(
                sum->pool, sum->what_ifs,
                (struct tc_what_if){tc_pool_text(sum->pool, from->pattern), from->factor, 0, 0});
        struct tc_what_if *to = &sum->what_ifs.at[i];
        to->matches += from->matches;
        to->window_ns = tc_add_known(
            to->window_ns, tc_add_known(from->window_ns, part->own_ns - part->report->window_ns));
    }
}

void tc_judge_what_ifs(struct tc_report *report)
{
    for (uint32_t i = 0; i < report->what_ifs.count; i++) {
        struct tc_what_if *what_if = &report->what_ifs.at[i];

        if (what_if->matches > 0)
            continue;
        what_if->window_ns = TC_UNKNOWN;
        tc_report_notice(
            report, TC_NOTICE_WHAT_IF_UNMATCHED, 1,
            tc_pool_format(
                report->pool,
                "No kernel, call, span, function or line matches the what-if pattern '%s'.",
                what_if->pattern));
    }
}
