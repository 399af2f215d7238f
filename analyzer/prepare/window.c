/* Chooses the window, cuts the trace to it, and makes its start time zero. */
#include "analyzer/prepare/prepare.h"
#include "common/format.h"
#include "common/pattern.h"

static void include(struct tc_interval *hull, int64_t start, int64_t end)
{
    hull->start_ns = TC_MIN(hull->start_ns, start);
    hull->end_ns = TC_MAX(hull->end_ns, end);
}

static struct tc_interval extent_of(const struct tc_trace *trace)
{
    struct tc_interval extent = {INT64_MAX, INT64_MIN};

    for (uint32_t i = 0; i < trace->calls.count; i++)
        include(&extent, trace->calls.at[i].start_ns, trace->calls.at[i].end_ns);
    for (uint32_t i = 0; i < trace->ops.count; i++)
        include(&extent, trace->ops.at[i].start_ns, trace->ops.at[i].end_ns);
    for (uint32_t i = 0; i < trace->spans.count; i++)
        include(&extent, trace->spans.at[i].start_ns, trace->spans.at[i].end_ns);
    return extent.start_ns == INT64_MAX ? (struct tc_interval){0, 0} : extent;
}

static bool select_ranges(const struct tc_draft *draft, const char *pattern,
                          struct tc_interval *window, struct tc_error *error)
{
    const struct tc_trace *trace = draft->trace;
    struct tc_interval hull = {INT64_MAX, INT64_MIN};
    const char *example = NULL;

    for (uint32_t i = 0; i < trace->spans.count; i++) {
        const struct tc_span *span = &trace->spans.at[i];
        const char *name = tc_trace_text(draft->trace, span->name);

        if (!tc_span_is_programs(span->kind))
            continue;
        if (!example && tc_span_is_range(span->kind))
            example = name;
        if (tc_matches(pattern, name)) {
            include(&hull, span->start_ns, span->end_ns);
            TC_APPEND(draft->pool, draft->prepared->selection.list,
                      (struct tc_stretch){span->start_ns, span->end_ns, 0, 0});
        }
    }
    if (hull.start_ns == INT64_MAX && example)
        return tc_fail(error, "no range is named '%s' (one is named '%s'; * matches any text)",
                       pattern, example);
    if (hull.start_ns == INT64_MAX)
        return tc_fail(error, "no range is named '%s': the trace has no ranges", pattern);
    window->start_ns = TC_MAX(window->start_ns, hull.start_ns);
    window->end_ns = TC_MIN(window->end_ns, hull.end_ns);
    return true;
}

/* False if the event lies outside. One that only touches an edge stays if it has no length. */
static bool clip(struct tc_interval window, int64_t *start, int64_t *end)
{
    if (*start == *end ? *start < window.start_ns || *start > window.end_ns
                       : *end <= window.start_ns || *start >= window.end_ns)
        return false;
    *start = TC_MAX(*start, window.start_ns);
    *end = TC_MIN(*end, window.end_ns);
    return true;
}

static void cut_to(const struct tc_draft *draft, struct tc_interval window)
{
    struct tc_trace *trace = draft->trace;
    uint32_t *new_index = tc_pool_indexes(draft->pool, trace->calls.count);
    uint32_t calls = 0, ops = 0, spans = 0;

    for (uint32_t i = 0; i < trace->calls.count; i++) {
        struct tc_call *call = &trace->calls.at[i];
        if (clip(window, &call->start_ns, &call->end_ns)) {
            new_index[i] = calls;
            trace->calls.at[calls++] = *call;
        }
    }
    for (uint32_t i = 0; i < trace->ops.count; i++) {
        struct tc_op *op = &trace->ops.at[i];
        uint32_t call = draft->prepared->op_calls[i];
        /* What is still queued at the end stays, with no length: it fills the launch queue. */
        if (call != TC_NONE && new_index[call] != TC_NONE && op->start_ns >= window.end_ns)
            op->start_ns = op->end_ns = window.end_ns;
        if (clip(window, &op->start_ns, &op->end_ns)) {
            draft->prepared->op_calls[ops] = call == TC_NONE ? TC_NONE : new_index[call];
            trace->ops.at[ops++] = *op;
        }
    }
    for (uint32_t i = 0; i < trace->spans.count; i++) {
        struct tc_span *span = &trace->spans.at[i];
        if (clip(window, &span->start_ns, &span->end_ns))
            trace->spans.at[spans++] = *span;
    }
    trace->calls.count = calls;
    trace->ops.count = ops;
    trace->spans.count = spans;
    tc_pool_release(draft->pool, new_index);
}

static int64_t last_submission(const struct tc_draft *draft)
{
    const struct tc_trace *trace = draft->trace;
    int64_t last = -TC_TIME_LIMIT;

    for (uint32_t i = 0; i < trace->calls.count; i++)
        if (tc_call_submits(&trace->calls.at[i]))
            last = trace->calls.at[i].start_ns;
    for (uint32_t i = 0; i < trace->ops.count; i++)
        if (draft->prepared->op_calls[i] != TC_NONE)
            last = TC_MAX(last, trace->calls.at[draft->prepared->op_calls[i]].start_ns);
    return last;
}

bool tc_select_window(const struct tc_draft *draft, const struct tc_options *options,
                      struct tc_error *error)
{
    struct tc_trace *trace = draft->trace;

    struct tc_interval extent = extent_of(trace), window = extent;

    if (trace->from_ns != TC_NO_TIME)
        window.start_ns = trace->from_ns;
    if (trace->to_ns != TC_NO_TIME)
        window.end_ns = trace->to_ns;
    window.end_ns = TC_MAX(window.start_ns, window.end_ns);
    int64_t length = window.end_ns - window.start_ns;
    if (options->to_ns > 0)
        window.end_ns = window.start_ns + TC_MIN(options->to_ns, length);
    window.start_ns += TC_MIN(options->from_ns, length);
    if (options->range && !select_ranges(draft, options->range, &window, error))
        return false;
    if (window.end_ns <= window.start_ns && (options->range || options->from_ns || options->to_ns))
        return tc_fail(error, "the chosen window is empty: the trace lasts %s",
                       tc_duration(length).text);

    draft->prepared->last_submission_ns = last_submission(draft) - window.start_ns;
    if (window.start_ns > extent.start_ns || window.end_ns < extent.end_ns)
        cut_to(draft, window);
    tc_sort_samples(draft, window);
    tc_move_origin(draft, window.start_ns);
    for (uint32_t i = 0; i < draft->prepared->selection.list.count; i++) {
        draft->prepared->selection.list.at[i].start_ns -= window.start_ns;
        draft->prepared->selection.list.at[i].end_ns -= window.start_ns;
    }
    tc_stretches_seal(&draft->prepared->selection);
    draft->prepared->window_ns = window.end_ns - window.start_ns;

    return true;
}
