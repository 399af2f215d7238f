/* What the trace and the graph say of themselves: the run, its counts and its totals. */
#include "analyzer/findings/findings.h"

static int64_t known(int64_t number)
{
    return number < 0 ? TC_UNKNOWN : number;
}

static void list_resources(const struct tc_prepared *prepared, struct tc_tally *tally)
{
    struct tc_report *report = tally->report;

    for (uint32_t i = 0; i < prepared->trace->threads.count; i++)
        if (prepared->has_calls[i])
            TC_APPEND(tally->pool, tally->threads, prepared->trace->threads.at[i].id);
    for (uint32_t i = 0; i < prepared->trace->streams.count; i++) {
        if (prepared->has_work[i] || prepared->busy_ns[i] > 0)
            TC_APPEND(tally->pool, tally->streams,
                      (struct tc_stream_tally){prepared->stream_labels[i], prepared->busy_ns[i],
                                               prepared->has_work[i]});
        report->busiest_stream_ns = TC_MAX(report->busiest_stream_ns, prepared->busy_ns[i]);
    }
    if (!tc_has_device_evidence(prepared))
        report->busiest_stream_ns = TC_UNKNOWN;
}

void tc_describe_run(const struct tc_graph *graph, struct tc_tally *tally)
{
    struct tc_report *report = tally->report;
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
                ? tc_device_busy_ns(prepared, (struct tc_interval){0, prepared->window_ns})
                : TC_UNKNOWN,
        .may_lack_capacity = graph->may_lack_capacity,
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
            report->overhead_ns += tc_own_ns(prepared, stretch->start_ns, stretch->end_ns);
    }
    for (uint32_t i = 0; i < trace->notices.count; i++) {
        const struct tc_trace_notice *notice = &trace->notices.at[i];
        tc_report_notice(report, notice->code, notice->count,
                         tc_keep_text(report, trace, notice->text));
    }
    list_resources(prepared, tally);
    tally->origin_ns = prepared->origin_ns;
    tally->own_ns = tc_own_ns(prepared, 0, prepared->window_ns);
    tally->lacks_only_its_end = prepared->lacks_only_its_end;
    tally->input_notices = prepared->input_notices;
    tally->guesses = graph->guesses;
    tally->loss = prepared->loss;
}

static void begin_run(struct tc_report *sum, const struct tc_report *first)
{
    sum->source = first->source;
    sum->evidence = first->evidence;
    sum->complete = true;
    sum->run = first->run;
    sum->run.command = tc_pool_text(sum->pool, first->run.command);
    sum->run.label = tc_pool_text(sum->pool, first->run.label);
    sum->run.host = tc_pool_text(sum->pool, first->run.host);
    memset(&sum->run.devices, 0, sizeof sum->run.devices);
    sum->device_until_ns = TC_UNKNOWN;
    sum->call_cost_ns = first->call_cost_ns;
}

static void add_resources(struct tc_tally *sum, const struct tc_tally *part)
{
    struct tc_report *report = sum->report;

    for (uint32_t i = 0; i < part->threads.count; i++)
        report->counts.threads += tc_pool_intern(sum->pool, sum->keys.threads, &part->threads.at[i],
                                                 sizeof(int64_t)) == report->counts.threads;
    for (uint32_t i = 0; i < part->streams.count; i++) {
        const struct tc_stream_tally *from = &part->streams.at[i];
        uint32_t number = tc_number_text(sum->pool, sum->keys.streams, from->label);

        if (number == sum->streams.count)
            TC_APPEND(sum->pool, sum->streams, (struct tc_stream_tally){0});
        struct tc_stream_tally *to = &sum->streams.at[number];
        report->counts.streams += from->has_work && !to->has_work;
        to->has_work |= from->has_work;
        to->busy_ns += from->busy_ns;
        report->busiest_stream_ns = TC_MAX(report->busiest_stream_ns, to->busy_ns);
    }
    if (part->report->busiest_stream_ns == TC_UNKNOWN)
        report->busiest_stream_ns = TC_UNKNOWN;
    for (uint32_t i = report->run.devices.count; i < part->report->run.devices.count; i++)
        TC_APPEND(report->pool, report->run.devices,
                  tc_pool_text(report->pool, part->report->run.devices.at[i]));
}

static void add_loss(struct tc_loss *to, const struct tc_loss *from)
{
    to->calls += from->calls;
    to->graphs += from->graphs;
    to->lost_calls += from->lost_calls;
    to->lost_graphs += from->lost_graphs;
    to->stalled_ns += from->stalled_ns;
}

void tc_add_run(struct tc_tally *sum, const struct tc_tally *part, int64_t shift_ns)
{
    struct tc_report *to = sum->report;
    const struct tc_report *from = part->report;

    if (sum->part_count == 0)
        begin_run(to, from);
    to->window_ns += part->own_ns;
    to->complete &= from->complete;
    to->may_lack_capacity |= from->may_lack_capacity;
    if (to->device_until_ns == TC_UNKNOWN)
        to->device_until_ns = tc_add_known(from->device_until_ns, shift_ns);
    to->counts.api_calls += from->counts.api_calls;
    to->counts.kernels += from->counts.kernels;
    to->counts.memcpys += from->counts.memcpys;
    to->counts.memsets += from->counts.memsets;
    to->counts.dropped = TC_MAX(to->counts.dropped, from->counts.dropped);
    to->device_busy_ns = tc_add_known(to->device_busy_ns, from->device_busy_ns);
    to->communication_ns = tc_add_known(to->communication_ns, from->communication_ns);
    to->overhead_ns += from->overhead_ns;
    sum->lacks_only_its_end =
        (sum->lacks_only_its_end || sum->part_count == 0) && part->lacks_only_its_end;
    sum->graph_launch_ns += part->graph_launch_ns;
    add_loss(&sum->loss, &part->loss);
    add_resources(sum, part);
}
