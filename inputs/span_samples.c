/*
 * A stack is the spans that are open, in the order in which they began. They need not nest: a
 * range outlives the Python function that opened it, and then belongs to that function's caller.
 */
#include "inputs/span_samples.h"

#include <stdlib.h>

#include "common/sort.h"

/* Spans that cross more than this are dirt, and nesting them anew could take quadratic time. */
#define MOST_SURVIVORS 8

struct open_span {
    const struct tc_span *span;
    struct tc_nest nest;
    int64_t first_end_ns; /* of this span and those around it */
};

struct sweep {
    struct tc_builder *builder;
    tc_span_nester *nester;
    void *context;
    struct tc_extent extent;
    uint32_t thread;
    int64_t now_ns;
    TC_ARRAY(struct open_span) open;
};

/* Indexes of spans. */
struct list {
    uint32_t *at, *end;
};

/* "ProfilerStep#7" and "ProfilerStep#8" are one place in the program. */
static uint32_t without_number(struct tc_builder *builder, uint32_t name)
{
    struct tc_text text = tc_text_of(tc_trace_text(builder->trace, name));
    const char *mark = memrchr(text.at, '#', text.length);

    if (!mark || mark == text.at || !mark[1] || mark[1 + strspn(mark + 1, "0123456789")])
        return name;
    return tc_builder_intern(builder, (struct tc_text){text.at, (size_t)(mark - text.at)});
}

uint32_t tc_push_span_frame(struct tc_builder *builder, const struct tc_span *span, uint32_t caller)
{
    uint64_t key = tc_pair(span->kind, span->name);
    uint32_t frame = tc_map_get(&builder->span_frames, key);

    if (frame == TC_NONE) {
        frame = tc_trace_frame(
            builder->trace,
            &(struct tc_frame){
                .function = without_number(builder, span->name),
                .file = TC_NONE,
                .module = TC_NONE,
                .source = TC_NONE,
                .flags = span->kind == TC_SPAN_OPERATOR ? TC_FRAME_OPERATOR : TC_FRAME_RANGE,
            });
        if (frame == TC_NONE)
            return caller;
        tc_builder_remember(builder, &builder->span_frames, key, frame);
    }
    return tc_trace_stack(builder->trace, frame, caller);
}

static struct open_span innermost(const struct sweep *sweep)
{
    return sweep->open.count ? sweep->open.at[sweep->open.count - 1]
                             : (struct open_span){.nest.stack = TC_NONE, .first_end_ns = INT64_MAX};
}

static void sample_until(struct sweep *sweep, int64_t time_ns)
{
    struct tc_trace *trace = sweep->builder->trace;
    struct tc_sample *last =
        trace->samples.count ? &trace->samples.at[trace->samples.count - 1] : NULL;
    struct tc_nest nest = innermost(sweep).nest;

    if (time_ns <= sweep->now_ns)
        return;
    if (last && last->thread == sweep->thread && last->stack == nest.stack &&
        last->activity == nest.activity)
        last->end_ns = time_ns;
    else
        tc_trace_add_sample(trace, &(struct tc_sample){.start_ns = sweep->now_ns,
                                                       .end_ns = time_ns,
                                                       .thread = sweep->thread,
                                                       .stack = nest.stack,
                                                       .holder_stack = TC_NONE,
                                                       .activity = nest.activity});
    sweep->now_ns = time_ns;
}

static void open_span(struct sweep *sweep, const struct tc_span *span)
{
    struct open_span outer = innermost(sweep);
    struct open_span opened = {span, sweep->nester(sweep->context, span, outer.nest.stack),
                               TC_MIN(outer.first_end_ns, span->end_ns)};

    TC_BUILDER_PUSH(sweep->builder, sweep->open, opened);
}

static void close_spans_until(struct sweep *sweep, int64_t time_ns)
{
    for (int64_t end_ns; (end_ns = innermost(sweep).first_end_ns) <= time_ns;) {
        const struct tc_span *survivors[MOST_SURVIVORS];
        uint32_t count = 0;

        sample_until(sweep, end_ns);
        while (innermost(sweep).first_end_ns == end_ns) {
            const struct tc_span *span = sweep->open.at[--sweep->open.count].span;

            if (span->end_ns > end_ns && count < MOST_SURVIVORS)
                survivors[count++] = span;
        }
        while (count)
            open_span(sweep, survivors[--count]);
    }
    sample_until(sweep, time_ns);
}

/* Outer before inner. Of two alike, files have the outer one first. */
static int compare_spans(const void *left, const void *right, void *context)
{
    uint32_t first = *(const uint32_t *)left, second = *(const uint32_t *)right;
    const struct tc_span *spans = context, *a = &spans[first], *b = &spans[second];

    if (a->start_ns != b->start_ns)
        return TC_ORDER(a->start_ns, b->start_ns);
    if (a->end_ns != b->end_ns)
        return TC_ORDER(b->end_ns, a->end_ns);
    if ((a->kind == TC_SPAN_FUNCTION) != (b->kind == TC_SPAN_FUNCTION))
        return a->kind == TC_SPAN_FUNCTION ? -1 : 1;
    return TC_ORDER(first, second);
}

static void sort_list(struct tc_span *spans, struct list list)
{
    tc_sort(list.at, (size_t)(list.end - list.at), sizeof *list.at, compare_spans, spans);
}

/* Files have functions apart from the rest, each as a rule in order. */
static void sweep_thread(struct sweep *sweep, struct list others, struct list functions)
{
    struct tc_span *spans = sweep->builder->trace->spans.at;

    sort_list(spans, others);
    sort_list(spans, functions);
    sweep->now_ns = sweep->extent.from_ns;
    while (others.at < others.end || functions.at < functions.end) {
        bool takes_function =
            others.at == others.end ||
            (functions.at < functions.end && compare_spans(functions.at, others.at, spans) < 0);
        const struct tc_span *span = &spans[takes_function ? *functions.at++ : *others.at++];

        close_spans_until(sweep, span->start_ns);
        open_span(sweep, span);
    }
    close_spans_until(sweep, sweep->extent.to_ns);
}

static void extend(struct tc_extent *extent, int64_t start_ns, int64_t end_ns)
{
    if (start_ns != TC_NO_TIME) {
        extent->from_ns = TC_MIN(extent->from_ns, start_ns);
        extent->to_ns = TC_MAX(extent->to_ns, end_ns);
    }
}

struct tc_extent tc_extent_of(const struct tc_trace *trace)
{
    struct tc_extent extent = {INT64_MAX, INT64_MIN};

    for (uint32_t i = 0; i < trace->calls.count; i++)
        extend(&extent, trace->calls.at[i].start_ns, trace->calls.at[i].end_ns);
    for (uint32_t i = 0; i < trace->ops.count; i++)
        extend(&extent, trace->ops.at[i].start_ns, trace->ops.at[i].end_ns);
    for (uint32_t i = 0; i < trace->spans.count; i++)
        extend(&extent, trace->spans.at[i].start_ns, trace->spans.at[i].end_ns);
    return extent;
}

static bool is_frame(const struct tc_span *span)
{
    return tc_span_is_programs(span->kind) && span->kind != TC_SPAN_ASYNC_RANGE &&
           span->end_ns > span->start_ns;
}

static size_t list_of(const struct tc_span *span)
{
    return 2 * (size_t)span->thread + (span->kind == TC_SPAN_FUNCTION);
}

/* Afterwards list N is from `order + bounds[N]` to `order + bounds[N + 1]`. */
static void fill_lists(const struct tc_trace *trace, uint32_t *bounds, uint32_t *order)
{
    for (uint32_t i = 0; i < trace->spans.count; i++)
        bounds[list_of(&trace->spans.at[i])] += is_frame(&trace->spans.at[i]);
    for (size_t i = 0; i < 2 * (size_t)trace->threads.count; i++)
        bounds[i + 1] += bounds[i];
    for (uint32_t i = trace->spans.count; i-- > 0;)
        if (is_frame(&trace->spans.at[i]))
            order[--bounds[list_of(&trace->spans.at[i])]] = i;
}

void tc_sample_spans(struct tc_builder *builder, tc_span_nester *nester, void *context)
{
    struct tc_trace *trace = builder->trace;
    struct sweep sweep = {
        .builder = builder, .nester = nester, .context = context, .extent = tc_extent_of(trace)};
    uint32_t *bounds = calloc(2 * (size_t)trace->threads.count + 1, sizeof *bounds);
    uint32_t *order = calloc((size_t)trace->spans.count + 1, sizeof *order);

    if (bounds && order && !trace->out_of_memory) {
        fill_lists(trace, bounds, order);
        for (; sweep.thread < trace->threads.count; sweep.thread++) {
            const uint32_t *own = &bounds[2 * (size_t)sweep.thread];

            if (own[0] < own[2])
                sweep_thread(&sweep, (struct list){order + own[0], order + own[1]},
                             (struct list){order + own[1], order + own[2]});
        }
    } else {
        trace->out_of_memory = true;
    }
    free(sweep.open.at);
    free(bounds);
    free(order);
}
