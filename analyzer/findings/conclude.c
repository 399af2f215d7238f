/* The order of the stages. */
#include "analyzer/findings/host_findings.h"
#include "analyzer/findings/verdict.h"
#include "common/format.h"

struct tc_tally *tc_tally_new(struct tc_pool *pool, struct tc_pool *report_pool,
                              struct tc_questions *questions)
{
    struct tc_tally *tally = TC_NEW(pool, struct tc_tally, 1);

    *tally = (struct tc_tally){
        TC_NEW(report_pool, struct tc_report, 1), pool, NULL, questions,
        .keys = {tc_pool_interner(pool), tc_pool_interner(pool), tc_pool_interner(pool),
                 tc_pool_interner(pool), tc_pool_interner(pool), tc_pool_interner(pool),
                 tc_pool_interner(pool), tc_pool_interner(pool), tc_pool_interner(pool)}};
    tally->report->pool = report_pool;
    return tally;
}

void tc_measure(const struct tc_graph *graph, const struct tc_options *options,
                struct tc_tally *tally)
{
    struct tc_report *report = tally->report;
    struct tc_pool *pool = tally->pool;
    uint32_t calls = graph->trace->calls.count;

    tc_describe_run(graph, tally);
    tc_measure_steps(graph, tally);
    if (!graph->prepared->is_part) {
        tc_add_steps(tally, tally, 0);
        tc_summarize_steps(tally);
    }
    tc_measure_path(graph, tally);
    tc_measure_steady_work(graph, tally);
    if (graph->prepared->is_part)
        tc_weigh_steady_part(tally);
    else
        tc_weigh_steady_steps(tally);
    tc_measure_graph_launches(graph, tally);

    tally->sites = TC_NEW(pool, struct tc_site_map, 1);
    *tally->sites =
        (struct tc_site_map){graph, 0, tc_pool_indexes(pool, calls), TC_NEW(pool, bool, calls),
                             tc_explain_host_time(graph, pool)};
    tc_collect_findings(tally, options);
    tc_measure_awaited(tally);
    if (tc_can_predict(graph->prepared)) {
        tc_estimate_gains(tally);
        tc_measure_stalls(graph, tally);
    }
    for (uint32_t i = 0; i < options->what_if_count; i++)
        tc_run_what_if(tally->sites, options->what_ifs[i], report, pool);
    tc_measure_host(tally, options);
    tc_measure_causes(graph, report);
}

void tc_add_tally(struct tc_tally *sum, const struct tc_tally *part)
{
    struct tc_report *report = sum->report;

    if (sum->part_count == 0)
        sum->origin_ns = part->origin_ns;
    int64_t shift_ns = part->origin_ns - sum->origin_ns;

    tc_add_run(sum, part, shift_ns);
    tc_add_notices(sum, part);
    tc_add_steps(sum, part, shift_ns);
    tc_add_path(sum, part, shift_ns);
    tc_add_findings(sum, part, shift_ns);
    tc_add_stalls(sum, part);
    tc_add_what_ifs(report, part);
    tc_add_host_measures(sum, part);
    tc_add_causes(report->pool, &report->verdict.causes, &part->report->verdict.causes);
    tc_add_causes(report->pool, &report->steps.verdict.causes, &part->report->steps.verdict.causes);
    sum->part_count++;
}

void tc_finish_sum(struct tc_tally *sum)
{
    tc_word_notices(sum);
    tc_settle_gains(sum);
    tc_summarize_steps(sum);
    tc_weigh_steady_steps(sum);
}

/* A floor allows kernels of unknown size no new overlap, but the top of a gain does. */
static void lower_floors_to_gains(struct tc_report *report)
{
    struct tc_steps *steps = &report->steps;

    if (tc_report_has_gains(report))
        report->floor_ns = TC_MIN(report->floor_ns, report->window_ns - report->joint_gain_ns);
    if (steps->joint_step_gain_ns > 0 &&
        steps->mean_floor_ns > steps->mean_step_ns - steps->joint_step_gain_ns) {
        steps->mean_floor_ns = steps->mean_step_ns - steps->joint_step_gain_ns;
        steps->floor_ns = TC_MIN(steps->floor_ns, steps->mean_floor_ns);
    }
}

static void bound_step_savings(struct tc_report *report)
{
    struct tc_causes *causes = &report->steps.verdict.causes;
    int64_t *savings[] = {&causes->host_gain_ns, &causes->device_gain_ns, &causes->copies_gain_ns,
                          &report->graph_region.steps_gain_ns, &report->edited_steps_gain_ns};

    for (size_t i = 0; i < TC_LENGTH(savings); i++)
        *savings[i] = tc_steps_saving(report, *savings[i]);
}

void tc_judge(struct tc_tally *tally, const struct tc_options *options)
{
    struct tc_report *report = tally->report;

    tc_tell_of_guesses(tally);
    if (options->step && report->steps.count == 0)
        tc_report_notice(report, TC_NOTICE_STEP_UNMATCHED, 1,
                         tc_pool_format(report->pool,
                                        "No steps: '%s' names no range, and no kernel or line that "
                                        "recurs. Only the lines that wait or copy are recorded.",
                                        options->step));
    if (options->idle && report->by_category[TC_CATEGORY_IDLE] == 0)
        tc_report_notice(
            report, TC_NOTICE_IDLE_UNMATCHED, 1,
            tc_pool_format(report->pool,
                           "No idle time: no sample is in '%s' while the GPU has nothing to do.",
                           options->idle));
    tc_summarize_path(tally);
    tc_warn_of_graph_tracing(tally);
    for (uint32_t i = 0; i < tally->unfinished.count; i++)
        TC_APPEND(report->pool, report->notices, tally->unfinished.at[i]);
    tc_choose_awaited(tally);
    tc_tell_of_unreplayed(tally);
    tc_rank_fixes(tally, tc_group_findings(tally));
    lower_floors_to_gains(report);
    tc_judge_stalls(tally);
    tc_judge_what_ifs(report);
    bound_step_savings(report);
    tc_choose_kernels(tally);
    tc_judge_host(report);
    tc_give_verdict(report);
    tc_advise(report);

    report->has_all_work = tally->lacks_only_its_end;
    for (uint32_t i = 0; i < report->notices.count; i++)
        report->has_all_work &= !tc_notice_means_missing_evidence(report->notices.at[i].code);
    report->has_all_work |= report->complete;
}
