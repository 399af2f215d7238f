/* Trace, prepared trace, graph, report: nothing changes an earlier one. */
#include <stdlib.h>

#include "analyzer/analysis.h"
#include "analyzer/findings/findings.h"

static void begin_stage(const struct tc_options *options, const char *stage)
{
    if (options->progress)
        options->progress(stage, options->context);
}

/* From the trace, unless the analysis has its graph already. */
static bool run(struct tc_analysis *analysis, struct tc_trace *trace,
                const struct tc_options *options, struct tc_pool *report_pool,
                struct tc_error *error)
{
    jmp_buf on_failure;

    analysis->pool.on_failure = report_pool->on_failure = &on_failure;
    if (setjmp(on_failure) != 0 || (trace && trace->out_of_memory))
        return tc_fail(error, "not enough memory to analyze it");
    if (trace) {
        begin_stage(options, "ordering events");
        const struct tc_prepared *prepared =
            tc_prepare(trace, options, NULL, &analysis->pool, error);
        if (!prepared)
            return false;
        begin_stage(options, "finding the critical path");
        analysis->graph =
            tc_build_graph(prepared, tc_find_steps(prepared, options->step, &analysis->pool),
                           options->idle, &analysis->pool);
    }
    begin_stage(options, "replaying without each wait");
    struct tc_tally *tally = tc_tally_new(&analysis->pool, report_pool, NULL);
    tc_measure(analysis->graph, options, tally);
    tc_judge(tally, options);
    analysis->report = tally->report;
    analysis->sites = tally->sites;
    analysis->pool.on_failure = report_pool->on_failure = NULL;
    return true;
}

static struct tc_analysis *analyze(struct tc_trace *trace, const struct tc_graph *graph,
                                   const struct tc_options *options, struct tc_error *error)
{
    struct tc_analysis *analysis = calloc(1, sizeof *analysis);
    struct tc_pool *report_pool = calloc(1, sizeof *report_pool);

    if (analysis && report_pool) {
        analysis->graph = graph;
        if (run(analysis, trace, options, report_pool, error))
            return analysis;
        tc_pool_clear(&analysis->pool);
        tc_pool_clear(report_pool);
    } else {
        tc_fail(error, "not enough memory to analyze it");
    }
    free(analysis);
    free(report_pool);
    return NULL;
}

struct tc_analysis *tc_analyze(struct tc_trace *trace, const struct tc_options *options,
                               struct tc_error *error)
{
    return analyze(trace, NULL, options, error);
}

struct tc_report *tc_report_anew(const struct tc_analysis *analysis,
                                 const struct tc_options *options, struct tc_error *error)
{
    struct tc_analysis *another = analyze(NULL, analysis->graph, options, error);

    return another ? tc_analysis_finish(another) : NULL;
}

struct tc_report *tc_analysis_report(const struct tc_analysis *analysis)
{
    return analysis->report;
}

struct tc_report *tc_analysis_finish(struct tc_analysis *analysis)
{
    struct tc_report *report = analysis->report;

    tc_pool_clear(&analysis->pool);
    free(analysis);
    return report;
}
