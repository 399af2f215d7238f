/* Finds each wait that is the user's doing, tells its kind, and adds it to its site. */
#include "analyzer/findings/findings.h"
#include "tracecp/places.h"

struct collector {
    struct tc_tally *tally;
    struct tc_site_map *sites;
    struct tc_report *report;
    struct tc_pool *scratch;
    struct tc_site_index *index;
    TC_ARRAY(uint32_t) counted_spans; /* by site: the operator last added to enclosing_ns */
};

static bool is_scalar(const struct tc_call *copy)
{
    return copy->direction == TC_DEVICE_TO_HOST && copy->bytes > 0 &&
           copy->bytes <= TC_LARGEST_SCALAR;
}

static bool completes(const struct tc_graph *graph, const struct tc_call *sync, uint32_t index)
{
    const struct tc_call *copy = &graph->trace->calls.at[index];

    if (copy->role != TC_ROLE_COPY_ASYNC || !tc_call_submits(copy) ||
        copy->direction == TC_DEVICE_TO_DEVICE || sync->flags & TC_CALL_BY_PROFILER)
        return false;
    if (sync->role == TC_ROLE_STREAM_SYNC)
        return sync->stream == copy->stream || sync->stream == TC_NONE || copy->stream == TC_NONE;
    /* After the last copy of a pipeline, a device sync is there for the whole pipeline. */
    return sync->role == TC_ROLE_DEVICE_SYNC && is_scalar(copy);
}

static enum tc_finding_kind kind_of(const struct tc_call *call, bool is_completed)
{
    if (tc_role_has(call->role, TC_COPIES) && is_scalar(call))
        return TC_SCALAR_READBACK;
    if (tc_role_has(call->role, TC_COPIES))
        return call->role == TC_ROLE_COPY_ASYNC && !is_completed ? TC_PAGEABLE_COPY
                                                                 : TC_BLOCKING_COPY;
    if (tc_role_has(call->role, TC_QUERIES))
        return TC_POLLING;
    return tc_role_has(call->role, TC_SYNCS) ? TC_EXPLICIT_SYNC : TC_IMPLICIT_SYNC;
}

static bool is_selected(const struct tc_graph *graph, const struct tc_call *call)
{
    const struct tc_stretch *range =
        tc_stretch_after(&graph->prepared->selection, 0, call->start_ns);

    return !graph->prepared->has_selection || (range && range->start_ns <= call->start_ns);
}

static bool is_in_a_step(const struct tc_step_marks *marks, const struct tc_call *call)
{
    return tc_has_steps(&marks->frame) && call->start_ns >= marks->frame.marks.start_ns &&
           (tc_steps_are_inferred(marks) || call->start_ns < marks->frame.marks.end_ns);
}

static void add_enclosing(struct collector *collector, uint32_t site, uint32_t call)
{
    const struct tc_graph *graph = collector->sites->graph;
    struct tc_finding *finding = &collector->report->findings.at[site];
    uint32_t span = tc_enclosing_operator(graph, call);

    if (site == collector->counted_spans.count)
        TC_APPEND(collector->scratch, collector->counted_spans, TC_NONE);
    if (span == TC_NONE || span == collector->counted_spans.at[site])
        return;
    collector->counted_spans.at[site] = span;
    if (!tc_owns(graph->prepared, graph->trace->calls.at[call].start_ns))
        return;
    finding->enclosing_ns = TC_MAX(finding->enclosing_ns, 0) + graph->trace->spans.at[span].end_ns -
                            graph->trace->spans.at[span].start_ns;
}

static void add_occurrence(struct collector *collector, uint32_t first, uint32_t sync)
{
    const struct tc_graph *graph = collector->sites->graph;
    const struct tc_call *calls = graph->trace->calls.at, *call = &calls[first];
    const struct tc_call *last = sync == TC_NONE ? call : &calls[sync];
    uint8_t facts = graph->facts[first];
    bool is_final = call->start_ns >= graph->prepared->last_submission_ns &&
                    !(last->flags & TC_CALL_UNFINISHED);
    bool is_idle = !(facts & TC_FACT_FOUND_BUSY);

    if (call->flags & TC_CALL_BY_PROFILER || facts & TC_FACT_STARTUP || !is_selected(graph, call))
        return;

    uint32_t site = tc_site_of(
        collector->index, &(struct tc_occurrence){first, sync, kind_of(call, sync != TC_NONE)});
    struct tc_finding *finding = &collector->report->findings.at[site];
    bool is_fixable =
        !is_final && !finding->accepted && tc_device_covers(graph->trace, last->end_ns) &&
        !(last->flags & TC_CALL_UNFINISHED) &&
        tc_stretches_cover(&graph->prepared->lost_work, 0, call->start_ns, last->end_ns) == 0;
    for (uint32_t part = first; part != TC_NONE; part = part == first ? sync : TC_NONE) {
        collector->sites->of_call[part] = site;
        collector->sites->is_fixable[part] = is_fixable;
    }
    add_enclosing(collector, site, first);
    if (!tc_owns(graph->prepared, call->start_ns))
        return;
    for (uint32_t part = first; part != TC_NONE; part = part == first ? sync : TC_NONE) {
        finding->blocked_ns += calls[part].end_ns - calls[part].start_ns -
                               tc_stretches_cover(&graph->one_offs, call->thread,
                                                  calls[part].start_ns, calls[part].end_ns);
    }
    if (finding->count++ == 0 ||
        last->end_ns - call->start_ns > finding->worst_end_ns - finding->worst_start_ns) {
        finding->worst_start_ns = call->start_ns;
        finding->worst_end_ns = last->end_ns;
    }
    finding->idle_count += is_idle;
    finding->final_count += is_final;
    finding->step_count += !is_final && is_in_a_step(&graph->marks, call);
    if (last->flags & TC_CALL_UNFINISHED) {
        finding->unfinished = true;
        TC_APPEND(
            collector->scratch, collector->tally->unfinished,
            (struct tc_notice){TC_NOTICE_CALL_UNFINISHED, 1,
                               tc_pool_format(collector->report->pool,
                                              "%s at %s had not returned when the recording ended.",
                                              tc_trace_text(graph->trace, last->name),
                                              tc_where(finding, 160).text)});
    }
}

/* Adds the call that a thread made last, now that the next one is known not to complete it. */
static void settle(struct collector *collector, uint32_t call)
{
    if (call != TC_NONE && collector->sites->graph->facts[call] & TC_FACT_WAITS)
        add_occurrence(collector, call, TC_NONE);
}

void tc_collect_findings(struct tc_tally *tally, const struct tc_options *options)
{
    struct tc_site_map *sites = tally->sites;
    struct tc_report *report = tally->report;
    struct tc_pool *scratch = tally->pool;
    const struct tc_graph *graph = sites->graph;
    const struct tc_trace *trace = graph->trace;
    struct collector collector = {tally, sites, report, scratch,
                                  .index = tc_site_index_new(graph, options, report, scratch)};
    uint32_t *previous = tc_pool_indexes(scratch, trace->threads.count);

    for (uint32_t i = 0; i < trace->calls.count; i++) {
        const struct tc_call *call = &trace->calls.at[i];
        uint32_t *before = &previous[call->thread];

        if (call->role == TC_ROLE_INERT || call->role == TC_ROLE_UNKNOWN)
            continue;
        if (*before != TC_NONE && completes(graph, call, *before)) {
            add_occurrence(&collector, *before, i);
            *before = TC_NONE;
        } else {
            settle(&collector, *before);
            *before = i;
        }
    }
    for (uint32_t i = 0; i < trace->threads.count; i++)
        settle(&collector, previous[i]);
    sites->count = report->findings.count;
    for (uint32_t i = 0; i < sites->count; i++)
        TC_APPEND(scratch, tally->of_sites, (struct tc_site_tally){0});
}
