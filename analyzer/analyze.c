/* The stages of an analysis, in order. */
#include <stdlib.h>

#include "analyzer/findings/findings.h"

static void begin_stage(const struct tc_analysis *analysis, const char *stage)
{
    if (analysis->options->progress)
        analysis->options->progress(stage, analysis->options->context);
}

static bool prepare(struct tc_analysis *analysis, struct tc_error *error)
{
    begin_stage(analysis, "ordering events");
    tc_describe_run(analysis);
    tc_repair_times(analysis);
    tc_order_calls(analysis);
    tc_align_and_join(analysis);
    if (!tc_select_window(analysis, error))
        return false;
    tc_count_events(analysis);
    tc_link_calls(analysis);
    tc_unify_streams(analysis);
    tc_find_lost_work(analysis);
    tc_label_resources(analysis);
    analysis->operation_index = tc_pool_map(&analysis->pool);
    tc_total_device_operations(analysis);
    tc_nest_spans(analysis);
    tc_merge_polling(analysis);
    return true;
}

static void total_overhead(struct tc_analysis *analysis)
{
    for (uint32_t i = 0; i < analysis->one_offs.list.count; i++) {
        const struct tc_stretch *stretch = &analysis->one_offs.list.at[i];
        if (stretch->tag == TC_CATEGORY_OVERHEAD)
            analysis->report->overhead_ns += stretch->end_ns - stretch->start_ns;
    }
}

static void conclude(struct tc_analysis *analysis)
{
    begin_stage(analysis, "finding the critical path");
    tc_build_graph(analysis);
    tc_bind_edges(analysis);
    tc_find_path(analysis);
    tc_assign_slots(analysis);
    total_overhead(analysis);
    tc_find_steps(analysis);
    tc_measure_steps(analysis);
    tc_summarize_path(analysis);
    tc_weigh_steady_steps(analysis);
    tc_warn_of_graph_tracing(analysis);

    begin_stage(analysis, "replaying without each wait");
    tc_collect_findings(analysis);
    tc_find_awaited(analysis);
    if (tc_can_predict(analysis))
        tc_estimate_gains(analysis);
    tc_rank_fixes(analysis, tc_group_findings(analysis));
    tc_run_what_ifs(analysis);
    tc_give_verdict(analysis);
    tc_advise(analysis->report);
}

static void keep_notices(struct tc_analysis *analysis)
{
    struct tc_report *report = analysis->report;

    for (uint32_t i = 0; i < analysis->trace->notices.count; i++) {
        const struct tc_trace_notice *notice = &analysis->trace->notices.at[i];
        TC_APPEND(
            report->pool, report->notices,
            (struct tc_notice){notice->code, notice->count, tc_keep_text(analysis, notice->text)});
        report->has_all_work &= !tc_notice_means_missing_evidence(notice->code);
    }
    report->has_all_work |= report->complete;
}

static void begin_report(struct tc_analysis *analysis, struct tc_pool *pool)
{
    analysis->report = TC_NEW(pool, struct tc_report, 1);
    *analysis->report = (struct tc_report){
        .pool = pool,
        .device_until_ns = TC_UNKNOWN,
        .verdict.evidence_ns = TC_UNKNOWN,
        .floor_ns = TC_UNKNOWN,
        .joint_gain_ns = TC_UNKNOWN,
        .joint_gain_low_ns = TC_UNKNOWN,
    };
}

static void set_failure_target(struct tc_analysis *analysis, struct tc_pool *report_pool,
                               jmp_buf *target)
{
    analysis->pool.on_failure = analysis->scratch.on_failure = target;
    analysis->pass_pool.on_failure = report_pool->on_failure = target;
}

static bool run(struct tc_analysis *analysis, struct tc_pool *report_pool, struct tc_error *error)
{
    jmp_buf on_failure;

    set_failure_target(analysis, report_pool, &on_failure);
    if (setjmp(on_failure) != 0 || analysis->trace->out_of_memory)
        return tc_fail(error, "not enough memory to analyze it");
    begin_report(analysis, report_pool);
    if (!prepare(analysis, error))
        return false;
    conclude(analysis);
    keep_notices(analysis);
    if (analysis->trace->out_of_memory)
        tc_pool_fail(&analysis->pool);
    set_failure_target(analysis, report_pool, NULL);
    return true;
}

struct tc_analysis *tc_analyze(struct tc_trace *trace, const struct tc_options *options,
                               struct tc_error *error)
{
    struct tc_analysis *analysis = malloc(sizeof *analysis);
    struct tc_pool *report_pool = calloc(1, sizeof *report_pool);

    if (!analysis || !report_pool) {
        tc_fail(error, "not enough memory to analyze it");
        free(analysis);
        free(report_pool);
        return NULL;
    }
    *analysis = (struct tc_analysis){.trace = trace, .options = options};
    if (run(analysis, report_pool, error)) {
        analysis->options = NULL;
        return analysis;
    }
    tc_analysis_finish(analysis);
    tc_pool_clear(report_pool);
    free(report_pool);
    return NULL;
}

const struct tc_report *tc_analysis_report(const struct tc_analysis *analysis)
{
    return analysis->report;
}

struct tc_report *tc_analysis_finish(struct tc_analysis *analysis)
{
    struct tc_report *report = analysis->report;

    tc_pool_clear(&analysis->pool);
    tc_pool_clear(&analysis->scratch);
    tc_pool_clear(&analysis->pass_pool);
    free(analysis);
    return report;
}

const char *tc_thread_label(const struct tc_analysis *analysis, uint32_t thread)
{
    return analysis->thread_labels[thread];
}

const char *tc_stream_label(const struct tc_analysis *analysis, uint32_t stream)
{
    return analysis->stream_labels[stream];
}

uint32_t tc_call_of_op(const struct tc_analysis *analysis, uint32_t op)
{
    return analysis->op_calls[op];
}

uint32_t tc_finding_of_call(const struct tc_analysis *analysis, uint32_t call)
{
    return analysis->facts[call].site;
}

uint32_t tc_parent_of_span(const struct tc_analysis *analysis, uint32_t span)
{
    return analysis->span_parents[span];
}

uint32_t tc_parent_of_call(const struct tc_analysis *analysis, uint32_t call)
{
    return analysis->facts[call].span;
}
