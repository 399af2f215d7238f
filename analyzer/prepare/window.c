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

static bool is_named(const struct tc_trace *trace, const struct tc_span *span, const char *pattern)
{
    return tc_span_is_programs(span->kind) && span->name != TC_NONE &&
           tc_matches(pattern, tc_trace_text(trace, span->name));
}

void tc_include_ranges(const struct tc_trace *trace, const char *pattern, struct tc_interval *hull,
                       const char **example)
{
    for (uint32_t i = 0; i < trace->spans.count; i++) {
        const struct tc_span *span = &trace->spans.at[i];

        if (!*example && tc_span_is_range(span->kind))
            *example = tc_trace_text(trace, span->name);
        if (is_named(trace, span, pattern))
            include(hull, span->start_ns, span->end_ns);
    }
}

bool tc_narrow_to_ranges(struct tc_interval *window, struct tc_interval hull, const char *pattern,
                         const char *example, struct tc_error *error)
{
    if (hull.start_ns > hull.end_ns && example)
        return tc_fail(error, "no range is named '%s' (one is named '%s'; * matches any text)",
                       pattern, example);
    if (hull.start_ns > hull.end_ns)
        return tc_fail(error, "no range is named '%s': the trace has no ranges", pattern);
    window->start_ns = TC_MAX(window->start_ns, hull.start_ns);
    window->end_ns = TC_MIN(window->end_ns, hull.end_ns);
    return window->start_ns < window->end_ns ||
           tc_fail(error, "the chosen window is empty: no range named '%s' lies in it", pattern);
}

bool tc_narrow_window(struct tc_interval *window, const struct tc_options *options,
                      struct tc_error *error)
{
    int64_t start = window->start_ns, length = window->end_ns - start;

    if (options->to_ns > 0)
        window->end_ns = start + TC_MIN(options->to_ns, length);
    window->start_ns += TC_MIN(options->from_ns, length);
    if (options->last_ns > 0 && options->last_ns < window->end_ns - window->start_ns)
        window->start_ns = window->end_ns - options->last_ns;
    if (window->end_ns <= window->start_ns && (options->from_ns || options->to_ns))
        return tc_fail(error, "the chosen window is empty: the trace lasts %s",
                       tc_duration(length).text);
    return true;
}

static void select_ranges(const struct tc_draft *draft, const char *pattern)
{
    const struct tc_trace *trace = draft->trace;

    draft->prepared->has_selection = true;
    for (uint32_t i = 0; i < trace->spans.count; i++) {
        const struct tc_span *span = &trace->spans.at[i];

        if (is_named(trace, span, pattern))
            TC_APPEND(draft->pool, draft->prepared->selection.list,
                      (struct tc_stretch){span->start_ns, span->end_ns, 0, 0});
    }
    tc_stretches_seal(&draft->prepared->selection);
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

/*
 * A part ends as a program that stops calling does: its last calls return and their work runs.
 * That may take until after `host_end_ns`. Returns when the last of it has ended.
 */
static int64_t cut_to(const struct tc_draft *draft, struct tc_interval window, int64_t host_end_ns)
{
    struct tc_trace *trace = draft->trace;
    uint32_t *new_index = tc_pool_indexes(draft->pool, trace->calls.count);
    uint32_t calls = 0, ops = 0, spans = 0, started = 0;
    int64_t end_ns = host_end_ns;

    for (; started < trace->calls.count && trace->calls.at[started].start_ns <= host_end_ns;
         started++) {
        struct tc_call *call = &trace->calls.at[started];
        if (clip(window, &call->start_ns, &call->end_ns)) {
            end_ns = TC_MAX(end_ns, call->end_ns);
            new_index[started] = calls;
            trace->calls.at[calls++] = *call;
        }
    }
    for (uint32_t i = 0; i < trace->ops.count; i++) {
        struct tc_op *op = &trace->ops.at[i];
        uint32_t call = draft->prepared->op_calls[i];

        if (op->start_ns > host_end_ns && call >= started)
            continue;
        /* What is still queued at the end stays, with no length: it fills the launch queue. */
        if (call != TC_NONE && new_index[call] != TC_NONE && op->start_ns >= window.end_ns)
            op->start_ns = op->end_ns = window.end_ns;
        if (clip(window, &op->start_ns, &op->end_ns)) {
            end_ns = TC_MAX(end_ns, op->end_ns);
            draft->prepared->op_calls[ops] = call == TC_NONE ? TC_NONE : new_index[call];
            trace->ops.at[ops++] = *op;
        }
    }
    window.end_ns = host_end_ns;
    for (uint32_t i = 0; i < trace->spans.count; i++) {
        struct tc_span *span = &trace->spans.at[i];
        if (clip(window, &span->start_ns, &span->end_ns))
            trace->spans.at[spans++] = *span;
    }
    trace->calls.count = calls;
    trace->ops.count = ops;
    trace->spans.count = spans;
    tc_pool_release(draft->pool, new_index);
    return end_ns;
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

static struct tc_interval captured(const struct tc_trace *trace, struct tc_interval extent)
{
    int64_t start = trace->from_ns != TC_NO_TIME ? trace->from_ns : extent.start_ns;

    return (struct tc_interval){
        start, TC_MAX(trace->to_ns != TC_NO_TIME ? trace->to_ns : extent.end_ns, start)};
}

static bool choose_window(const struct tc_draft *draft, const struct tc_options *options,
                          struct tc_interval *window, struct tc_error *error)
{
    const struct tc_trace *trace = draft->trace;
    struct tc_interval hull = {INT64_MAX, INT64_MIN};
    const char *example = NULL;

    if (!tc_narrow_window(window, options, error))
        return false;
    if (!options->range)
        return true;
    tc_include_ranges(trace, options->range, &hull, &example);
    return tc_narrow_to_ranges(window, hull, options->range, example, error);
}

/* A time of the input's, or if that is at the limit another. */
static int64_t time_or(const struct tc_draft *draft, int64_t time, int64_t otherwise)
{
    return time <= -TC_TIME_LIMIT || time >= TC_TIME_LIMIT ? otherwise
                                                           : time - draft->prepared->origin_ns;
}

static struct tc_interval cut_part(const struct tc_draft *draft, struct tc_interval extent)
{
    const struct tc_part *part = draft->part;
    int64_t start = time_or(draft, part->reach.start_ns,
                            time_or(draft, part->window.start_ns,
                                    TC_MIN(extent.start_ns, draft->prepared->own.end_ns)));
    int64_t end = time_or(draft, part->window.end_ns,
                          draft->trace->to_ns != TC_NO_TIME ? draft->trace->to_ns : TC_TIME_LIMIT);
    int64_t host_end = time_or(
        draft, part->reach.end_ns,
        time_or(draft, part->window.end_ns, TC_MAX(extent.end_ns, draft->prepared->own.start_ns)));

    return (struct tc_interval){start, cut_to(draft, (struct tc_interval){start, end}, host_end)};
}

bool tc_select_window(const struct tc_draft *draft, const struct tc_options *options,
                      struct tc_error *error)
{
    struct tc_interval extent = extent_of(draft->trace), window = captured(draft->trace, extent);
    int64_t last_submission_ns = last_submission(draft);

    if (draft->part) {
        window = cut_part(draft, window);
        last_submission_ns = time_or(draft, draft->part->last_submission_ns, last_submission_ns);
    } else if (!choose_window(draft, options, &window, error)) {
        return false;
    } else if (window.start_ns > extent.start_ns || window.end_ns < extent.end_ns) {
        cut_to(draft, window, window.end_ns);
    }
    tc_sort_samples(draft, window);
    tc_move_origin(draft, window.start_ns);
    if (options->range)
        select_ranges(draft, options->range);
    draft->prepared->last_submission_ns = last_submission_ns - window.start_ns;
    draft->prepared->window_ns = window.end_ns - window.start_ns;
    return true;
}
