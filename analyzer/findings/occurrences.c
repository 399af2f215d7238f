/* Finds each wait that is the user's doing, tells its kind, and adds it to its site. */
#include "analyzer/findings/findings.h"
#include "analyzer/report/places.h"

#define LARGEST_SCALAR 16

struct collector {
    struct tc_analysis *analysis;
    struct tc_site_index *sites;
    TC_ARRAY(uint32_t) counted_spans; /* by site: the operator last added to enclosing_ns */
};

static bool is_scalar(const struct tc_call *copy)
{
    return copy->direction == TC_DEVICE_TO_HOST && copy->bytes > 0 && copy->bytes <= LARGEST_SCALAR;
}

static bool completes(const struct tc_analysis *analysis, const struct tc_call *sync,
                      uint32_t index)
{
    const struct tc_call *copy = &analysis->trace->calls.at[index];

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
    if (tc_role_copies(call->role) && is_scalar(call))
        return TC_SCALAR_READBACK;
    if (tc_role_copies(call->role))
        return call->role == TC_ROLE_COPY_ASYNC && !is_completed ? TC_PAGEABLE_COPY
                                                                 : TC_BLOCKING_COPY;
    if (tc_role_queries(call->role))
        return TC_POLLING;
    return tc_role_syncs(call->role) ? TC_EXPLICIT_SYNC : TC_IMPLICIT_SYNC;
}

static bool is_selected(const struct tc_analysis *analysis, const struct tc_call *call)
{
    const struct tc_stretch *range = tc_stretch_after(&analysis->selection, 0, call->start_ns);

    return !analysis->options->range || (range && range->start_ns <= call->start_ns);
}

static bool is_in_a_step(const struct tc_analysis *analysis, const struct tc_call *call)
{
    const int64_t *marks = analysis->step_marks.at;

    return analysis->report->steps.count > 0 && call->start_ns >= marks[0] &&
           (analysis->report->steps.inferred ||
            call->start_ns < marks[analysis->step_marks.count - 1]);
}

static void add_enclosing(struct collector *collector, uint32_t site, uint32_t call)
{
    struct tc_analysis *analysis = collector->analysis;
    struct tc_finding *finding = &analysis->report->findings.at[site];
    uint32_t span = tc_enclosing_operator(analysis, call);

    if (site == collector->counted_spans.count)
        TC_APPEND(&analysis->scratch, collector->counted_spans, TC_NONE);
    if (span == TC_NONE || span == collector->counted_spans.at[site])
        return;
    collector->counted_spans.at[site] = span;
    finding->enclosing_ns = TC_MAX(finding->enclosing_ns, 0) +
                            analysis->trace->spans.at[span].end_ns -
                            analysis->trace->spans.at[span].start_ns;
}

static void add_occurrence(struct collector *collector, uint32_t first, uint32_t sync)
{
    struct tc_analysis *analysis = collector->analysis;
    const struct tc_call *calls = analysis->trace->calls.at, *call = &calls[first];
    const struct tc_call *last = sync == TC_NONE ? call : &calls[sync];
    uint8_t facts = analysis->facts[first].flags;
    bool is_final =
        call->start_ns >= analysis->last_submission_ns && !(last->flags & TC_CALL_UNFINISHED);
    bool is_idle = !(facts & TC_FACT_FOUND_BUSY);

    if (call->flags & TC_CALL_BY_PROFILER || facts & TC_FACT_STARTUP ||
        !is_selected(analysis, call))
        return;

    uint32_t site = tc_site_of(
        collector->sites, &(struct tc_occurrence){first, sync, kind_of(call, sync != TC_NONE)});
    struct tc_finding *finding = &analysis->report->findings.at[site];
    bool is_fixable =
        !is_final && !finding->accepted && tc_device_covers(analysis, last->end_ns) &&
        !(last->flags & TC_CALL_UNFINISHED) &&
        tc_stretches_cover(&analysis->lost_work, 0, call->start_ns, last->end_ns) == 0;
    for (uint32_t part = first; part != TC_NONE; part = part == first ? sync : TC_NONE) {
        analysis->facts[part].site = site;
        analysis->facts[part].flags |= is_fixable ? TC_FACT_FIXABLE : 0;
        finding->blocked_ns += calls[part].end_ns - calls[part].start_ns -
                               tc_stretches_cover(&analysis->one_offs, call->thread,
                                                  calls[part].start_ns, calls[part].end_ns);
    }
    if (finding->count++ == 0 ||
        last->end_ns - call->start_ns > finding->worst_end_ns - finding->worst_start_ns) {
        finding->worst_start_ns = call->start_ns;
        finding->worst_end_ns = last->end_ns;
    }
    finding->idle_count += is_idle;
    finding->final_count += is_final;
    finding->step_count += !is_final && is_in_a_step(analysis, call);
    add_enclosing(collector, site, first);
    if (last->flags & TC_CALL_UNFINISHED) {
        finding->unfinished = true;
        tc_trace_notice(analysis->trace, TC_NOTICE_CALL_UNFINISHED, 1,
                        "%s at %s had not returned when the recording ended.",
                        tc_text(analysis, last->name), tc_where(finding, 160).text);
    }
}

/* Adds the call that a thread made last, now that the next one is known not to complete it. */
static void settle(struct collector *collector, uint32_t call)
{
    if (call != TC_NONE && collector->analysis->facts[call].flags & TC_FACT_WAITS)
        add_occurrence(collector, call, TC_NONE);
}

void tc_collect_findings(struct tc_analysis *analysis)
{
    const struct tc_trace *trace = analysis->trace;
    struct collector collector = {.analysis = analysis, .sites = tc_site_index_new(analysis)};
    uint32_t *previous = tc_pool_indexes(&analysis->scratch, trace->threads.count);

    for (uint32_t i = 0; i < trace->calls.count; i++) {
        const struct tc_call *call = &trace->calls.at[i];
        uint32_t *before = &previous[call->thread];

        if (call->role == TC_ROLE_INERT || call->role == TC_ROLE_UNKNOWN)
            continue;
        if (*before != TC_NONE && completes(analysis, call, *before)) {
            add_occurrence(&collector, *before, i);
            *before = TC_NONE;
        } else {
            settle(&collector, *before);
            *before = i;
        }
    }
    for (uint32_t i = 0; i < trace->threads.count; i++)
        settle(&collector, previous[i]);
    tc_pool_clear(&analysis->scratch);
}
