/* Starts a report with what the trace and the graph say of themselves, and runs the stages. */
#include "analyzer/findings/host_findings.h"
#include "analyzer/findings/verdict.h"
#include "common/format.h"

static int64_t known(int64_t number)
{
    return number < 0 ? TC_UNKNOWN : number;
}

static void describe_run(const struct tc_graph *graph, struct tc_report *report)
{
    const struct tc_prepared *prepared = graph->prepared;
    const struct tc_trace *trace = graph->trace;
    const struct tc_run *run = &trace->run;

    *report = (struct tc_report){
        .pool = report->pool,
        .evidence = prepared->evidence,
        .source = trace->source,
        .complete = trace->complete && trace->dropped == 0 && !prepared->has_lost_much,
        .run = {tc_keep_text(report, trace, run->command), tc_keep_text(report, trace, run->label),
                tc_keep_text(report, trace, run->host), known(run->pid), known(run->rank),
                known(run->cuda_version), known(run->driver_version), known(run->cupti_version)},
        .window_ns = prepared->window_ns,
        .device_until_ns = tc_device_covers(trace, prepared->window_ns)
                               ? TC_UNKNOWN
                               : TC_MAX(trace->device_until_ns, 0),
        .counts = prepared->counts,
        .floor_ns = TC_UNKNOWN,
        .device_busy_ns =
            tc_has_device_evidence(prepared)
                ? tc_device_busy_ns(trace, (struct tc_interval){0, prepared->window_ns})
                : TC_UNKNOWN,
        .may_lack_capacity = graph->may_lack_capacity,
        .busiest_stream_ns = prepared->busiest_stream_ns,
        .communication_ns = prepared->communication_ns,
        .call_cost_ns = trace->call_cost_ns > 0 ? trace->call_cost_ns : TC_UNKNOWN,
        .joint_gain_ns = TC_UNKNOWN,
        .joint_gain_low_ns = TC_UNKNOWN,
    };
    report->counts.dropped = (int64_t)TC_MIN(trace->dropped, INT64_MAX);
    for (uint32_t i = 0; i < trace->devices.count; i++)
        if (trace->devices.at[i].name != TC_NONE)
            TC_APPEND(report->pool, report->run.devices,
                      tc_keep_text(report, trace, trace->devices.at[i].name));
    for (uint32_t i = 0; i < graph->one_offs.list.count; i++) {
        const struct tc_stretch *stretch = &graph->one_offs.list.at[i];
        if (stretch->tag == TC_CATEGORY_OVERHEAD)
            report->overhead_ns += stretch->end_ns - stretch->start_ns;
    }
    for (uint32_t i = 0; i < trace->notices.count; i++) {
        const struct tc_trace_notice *notice = &trace->notices.at[i];
        tc_report_notice(report, notice->code, notice->count,
                         tc_keep_text(report, trace, notice->text));
    }
}

static void tell_of_guesses(const struct tc_guesses *guesses, struct tc_report *report)
{
    tc_report_notice(report, TC_NOTICE_INFERRED_EVENT_WAITS,
                     guesses->event_waits > 0 && report->counts.streams > 1,
                     "The trace does not say which stream waited for which event: those "
                     "dependencies are inferred from the times.");
    if (report->evidence != TC_EVIDENCE_HOST_ONLY) {
        tc_report_tally(report, TC_NOTICE_SYNC_STREAM_GUESSED, guesses->last_streams,
                        "Syncs whose stream the trace does not give, inferred to be the one that "
                        "their thread used last");
        tc_report_tally(report, TC_NOTICE_SYNC_STREAM_MATCHED, guesses->matched_streams,
                        "Syncs whose stream the trace does not give, inferred from the work that "
                        "ended as they returned");
        tc_report_tally(report, TC_NOTICE_EARLY_SYNCS, guesses->early_syncs,
                        "Syncs that return before their work ends, by the device's clock; the "
                        "dependency was kept");
        tc_report_notice(report, TC_NOTICE_UNEXPLAINED_SYNCS,
                         guesses->unexplained_ns > report->window_ns / TC_UNEXPLAINED_SYNCS_PART,
                         tc_pool_format(report->pool,
                                        "Syncs took %s with no recorded work to wait for: that "
                                        "time counts as CUDA calls, and in no gain.",
                                        tc_duration(guesses->unexplained_ns).text));
    }
    tc_report_notice(
        report, TC_NOTICE_EARLIER_WORK,
        guesses->unrecorded_ns > report->window_ns / TC_UNEXPLAINED_SYNCS_PART,
        tc_pool_format(report->pool,
                       "For %s the GPU held up a launch with nothing recorded running: probably "
                       "work from before the trace. It counts as the GPU's.",
                       tc_duration(guesses->unrecorded_ns).text));
    tc_report_tally(report, TC_NOTICE_INFERRED_HAND_OFFS, guesses->hand_offs,
                    "Hand-offs between threads, inferred from their taking turns");
    tc_report_tally(
        report, TC_NOTICE_INFERRED_PACING, guesses->paced_calls,
        "Calls by threads that launch nothing, inferred to keep pace with one that does");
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

const struct tc_site_map *tc_conclude(const struct tc_graph *graph,
                                      const struct tc_options *options, struct tc_report *report,
                                      struct tc_pool *pool)
{
    struct tc_pool *scratch = tc_pool_within(pool);
    struct tc_site_map *sites = TC_NEW(pool, struct tc_site_map, 1);
    uint32_t calls = graph->trace->calls.count;

    describe_run(graph, report);
    tell_of_guesses(&graph->guesses, report);
    if (options->step && graph->marks.times.count == 0)
        tc_report_notice(report, TC_NOTICE_STEP_UNMATCHED, 1,
                         tc_pool_format(report->pool,
                                        "No steps: '%s' names no range, and no kernel or line that "
                                        "recurs. Only the lines that wait or copy are recorded.",
                                        options->step));
    tc_measure_steps(graph, report, scratch);
    tc_summarize_path(graph, report, scratch);
    tc_weigh_steady_steps(graph, report);
    tc_warn_of_graph_tracing(graph, report);

    *sites = (struct tc_site_map){graph, 0, tc_pool_indexes(pool, calls), TC_NEW(pool, bool, calls),
                                  tc_explain_host_time(graph, pool)};
    tc_collect_findings(sites, options, report, scratch);
    tc_find_awaited(sites, report, scratch);
    if (tc_can_predict(graph->prepared))
        tc_estimate_gains(sites, report, scratch);
    tc_rank_fixes(sites, tc_group_findings(sites, report, scratch), report, scratch);
    lower_floors_to_gains(report);
    if (tc_can_predict(graph->prepared))
        tc_find_stalls(graph, report, scratch);
    for (uint32_t i = 0; i < options->what_if_count; i++)
        tc_run_what_if(sites, options->what_ifs[i], report, scratch);
    tc_measure_host(sites, options, report, scratch);
    tc_measure_causes(graph, report);
    tc_judge_host(report);
    tc_give_verdict(report);
    tc_advise(report);

    report->has_all_work = graph->prepared->lacks_only_its_end;
    for (uint32_t i = 0; i < report->notices.count; i++)
        report->has_all_work &= !tc_notice_means_missing_evidence(report->notices.at[i].code);
    report->has_all_work |= report->complete;
    tc_pool_release(pool, scratch);
    return sites;
}
