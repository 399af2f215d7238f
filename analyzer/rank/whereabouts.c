/* Where a process was when its recording ended, in case the others are waiting for it. */
#include "analyzer/rank/reduction.h"
#include "tracecp/path_stacks.h"
#include "tracecp/places.h"

#define NAME_WIDTH 48

/* Of those that launch, the one that called last. */
static const struct tc_call *last_call_of_worker(const struct tc_graph *graph)
{
    for (uint32_t i = graph->trace->calls.count; i-- > 0;)
        if (graph->prepared->duties[graph->trace->calls.at[i].thread] == TC_DUTY_LAUNCHES)
            return &graph->trace->calls.at[i];
    return NULL;
}

static const struct tc_sample *last_sample(const struct tc_trace *trace,
                                           const struct tc_call *after)
{
    for (uint32_t i = trace->samples.count; i-- > 0;) {
        const struct tc_sample *sample = &trace->samples.at[i];

        if (sample->thread == after->thread && sample->stack != TC_NONE)
            return sample->end_ns >= after->end_ns ? sample : NULL;
    }
    return NULL;
}

static const struct tc_span *last_span(const struct tc_trace *trace, const struct tc_call *after)
{
    const struct tc_span *last = NULL;

    for (uint32_t i = 0; i < trace->spans.count; i++) {
        const struct tc_span *span = &trace->spans.at[i];

        if (span->thread == after->thread && tc_span_is_programs(span->kind) &&
            span->end_ns >= (last ? last->end_ns : after->end_ns))
            last = span;
    }
    return last;
}

static struct tc_place users_place(const struct tc_reduction *reduction, uint32_t stack)
{
    struct tc_pool *pool = &reduction->summary->pool;
    struct tc_place place =
        tc_frame_place(reduction->analysis, tc_user_frame(reduction->analysis, stack));

    place.function = tc_pool_text(pool, place.function);
    place.file = tc_pool_text(pool, place.file);
    place.module = tc_pool_text(pool, place.module);
    place.source = tc_pool_text(pool, place.source);
    return place;
}

void tc_note_whereabouts(const struct tc_reduction *reduction)
{
    struct tc_rank_summary *summary = reduction->summary;
    const struct tc_trace *trace = reduction->trace;
    const struct tc_call *call = last_call_of_worker(reduction->graph);

    if (!call)
        return;
    bool is_in_call = call->flags & TC_CALL_UNFINISHED;
    const struct tc_sample *sample = is_in_call ? NULL : last_sample(trace, call);
    const struct tc_span *span = is_in_call || sample ? NULL : last_span(trace, call);
    struct tc_place *place = &summary->last_place;

    *place = users_place(reduction, sample ? sample->stack : span ? TC_NONE : call->stack);
    const char *at = tc_is_place(place)
                         ? tc_pool_format(reduction->scratch, " %s %s", place->line ? "at" : "in",
                                          tc_brief_place(place, NAME_WIDTH).text)
                         : "";
    if (sample && *at)
        summary->last_doing =
            tc_pool_format(&summary->pool, "%s (%s)", at + 1, tc_activity_label(sample->activity));
    else if (sample)
        summary->last_doing =
            tc_pool_format(&summary->pool, "on the host (%s)", tc_activity_label(sample->activity));
    else
        summary->last_doing = tc_pool_format(
            &summary->pool, "%s %s%s", is_in_call || span ? "in" : "in host code after",
            tc_cut(tc_trace_text(trace, span ? span->name : call->name), NAME_WIDTH).text, at);
}
