/* Copies a part out of a trace in memory, with only the texts and stacks that it uses. */
#include <stdlib.h>
#include <string.h>

#include "analyzer/parts/events.h"

#define BLOCK_EVENTS 1024

enum lane {
    CALLS,
    OPS,
    SPANS,
    SAMPLES,
    COLLECTIVES,
    LANE_COUNT
};

/* For each block of a lane's events, the time that they touch. */
struct tc_trace_index {
    struct tc_interval *blocks[LANE_COUNT];
    struct tc_map *ops_by_id; /* only if a collective names its kernel */
};

struct copier {
    const struct tc_trace *from;
    struct tc_trace *to;
    uint32_t *texts, *stacks; /* by their old index: the new one plus one, or 0 */
    TC_ARRAY(uint32_t) callers;
};

static uint32_t count_in(const struct tc_trace *trace, enum lane lane)
{
    const uint32_t counts[] = {trace->calls.count, trace->ops.count, trace->spans.count,
                               trace->samples.count, trace->collectives.count};

    return counts[lane];
}

/* An operation matters from its launch on. */
static struct tc_interval time_of_op(const struct tc_events *events, uint32_t index)
{
    const struct tc_op *op = &events->trace->ops.at[index];
    uint32_t call = events->ordered.op_calls[index];
    int64_t launch_ns = call == TC_NONE ? op->start_ns : events->trace->calls.at[call].start_ns;

    return (struct tc_interval){TC_MIN(op->start_ns, launch_ns), TC_MAX(op->end_ns, launch_ns)};
}

static struct tc_interval time_of_collective(const struct tc_events *events, uint32_t index)
{
    const struct tc_collective *collective = &events->trace->collectives.at[index];
    uint32_t op = collective->correlation
                      ? tc_map_get(events->index->ops_by_id, collective->correlation)
                      : TC_NONE;

    return op == TC_NONE ? (struct tc_interval){collective->time_ns, collective->time_ns}
                         : time_of_op(events, op);
}

static inline struct tc_interval time_of(const struct tc_events *events, enum lane lane, uint32_t i)
{
    const struct tc_trace *trace = events->trace;

    switch (lane) {
    case CALLS:
        return (struct tc_interval){trace->calls.at[i].start_ns, trace->calls.at[i].end_ns};
    case OPS:
        return time_of_op(events, i);
    case SPANS:
        return (struct tc_interval){trace->spans.at[i].start_ns, trace->spans.at[i].end_ns};
    case SAMPLES:
        return (struct tc_interval){trace->samples.at[i].start_ns, trace->samples.at[i].end_ns};
    default:
        return time_of_collective(events, i);
    }
}

static void include(struct tc_interval *hull, struct tc_interval time)
{
    hull->start_ns = TC_MIN(hull->start_ns, time.start_ns);
    hull->end_ns = TC_MAX(hull->end_ns, time.end_ns);
}

static struct tc_map *find_collectives_kernels(const struct tc_trace *trace, struct tc_pool *pool)
{
    struct tc_map *named = tc_pool_map(pool), *ops = tc_pool_map(pool);

    for (uint32_t i = 0; i < trace->collectives.count; i++)
        tc_pool_put(pool, named, trace->collectives.at[i].correlation, i);
    for (uint32_t i = 0; named->count > 0 && i < trace->ops.count; i++)
        if (tc_map_get(named, trace->ops.at[i].correlation) != TC_NONE)
            tc_pool_put(pool, ops, trace->ops.at[i].correlation, i);
    tc_pool_release(pool, named);
    return ops;
}

void tc_index_trace(struct tc_events *events)
{
    const struct tc_trace *trace = events->trace;
    struct tc_interval extent = {INT64_MAX, INT64_MIN};

    events->ordered = tc_put_in_order(events->trace, &events->pool);
    events->index = TC_NEW(&events->pool, struct tc_trace_index, 1);
    events->index->ops_by_id = find_collectives_kernels(trace, &events->pool);
    for (enum lane lane = 0; lane < LANE_COUNT; lane++) {
        uint32_t count = count_in(trace, lane);
        struct tc_interval *blocks = events->index->blocks[lane] =
            TC_NEW(&events->pool, struct tc_interval, count / BLOCK_EVENTS + 1);

        for (uint32_t i = 0; i < count; i++) {
            struct tc_interval time = time_of(events, lane, i);

            if (i % BLOCK_EVENTS == 0)
                blocks[i / BLOCK_EVENTS] = time;
            include(&blocks[i / BLOCK_EVENTS], time);
            if (lane < SAMPLES)
                include(&extent, time);
        }
    }
    if (extent.start_ns > extent.end_ns)
        extent = (struct tc_interval){0, 0};
    events->span.start_ns = trace->from_ns != TC_NO_TIME ? trace->from_ns : extent.start_ns;
    events->span.end_ns =
        TC_MAX(trace->to_ns != TC_NO_TIME ? trace->to_ns : extent.end_ns, events->span.start_ns);
}

/* Each kind of event begins with its start. */
static uint32_t count_before(const void *items, uint32_t count, size_t size, int64_t time_ns)
{
    uint32_t low = 0;

    while (low < count) {
        uint32_t probe = low + (count - low) / 2;
        int64_t start_ns;

        memcpy(&start_ns, (const char *)items + probe * size, sizeof start_ns);
        if (start_ns < time_ns)
            low = probe + 1;
        else
            count = probe;
    }
    return low;
}

uint64_t tc_trace_events_before(const struct tc_trace *trace, int64_t time_ns)
{
#define BEFORE(array) \
    (uint64_t) count_before((array).at, (array).count, sizeof *(array).at, time_ns)
    return BEFORE(trace->calls) + BEFORE(trace->ops) + BEFORE(trace->spans);
}

static uint32_t copy_text(struct copier *copier, uint32_t text)
{
    if (text >= tc_trace_text_count(copier->from))
        return TC_NONE;
    if (copier->texts[text] == 0)
        copier->texts[text] = tc_trace_intern(copier->to, tc_trace_text(copier->from, text)) + 1;
    return copier->texts[text] - 1;
}

static uint32_t copy_frame(struct copier *copier, struct tc_frame frame)
{
    frame.function = copy_text(copier, frame.function);
    frame.file = copy_text(copier, frame.file);
    frame.module = copy_text(copier, frame.module);
    frame.source = copy_text(copier, frame.source);
    return tc_trace_frame(copier->to, &frame);
}

static uint32_t copy_stack(struct copier *copier, uint32_t stack)
{
    const struct tc_trace *from = copier->from;

    for (; stack != TC_NONE && copier->stacks[stack] == 0; stack = from->stacks.at[stack].caller)
        copier->to->out_of_memory |= !TC_PUSH(copier->callers, stack);
    uint32_t copy = stack == TC_NONE ? TC_NONE : copier->stacks[stack] - 1;
    while (copier->callers.count > 0) {
        stack = copier->callers.at[--copier->callers.count];
        copy = tc_trace_stack(
            copier->to, copy_frame(copier, from->frames.at[from->stacks.at[stack].frame]), copy);
        copier->stacks[stack] = copy + 1;
    }
    return copy;
}

static inline void copy_event(struct copier *copier, enum lane lane, uint32_t index)
{
    const struct tc_trace *from = copier->from;

    if (lane == CALLS) {
        struct tc_call call = from->calls.at[index];
        call.name = copy_text(copier, call.name);
        call.stack = copy_stack(copier, call.stack);
        tc_trace_add_call(copier->to, &call);
    } else if (lane == OPS) {
        struct tc_op op = from->ops.at[index];
        op.name = copy_text(copier, op.name);
        tc_trace_add_op(copier->to, &op);
    } else if (lane == SPANS) {
        struct tc_span span = from->spans.at[index];
        span.name = copy_text(copier, span.name);
        tc_trace_add_span(copier->to, &span);
    } else if (lane == SAMPLES) {
        struct tc_sample sample = from->samples.at[index];
        sample.stack = copy_stack(copier, sample.stack);
        sample.holder_stack = copy_stack(copier, sample.holder_stack);
        tc_trace_add_sample(copier->to, &sample);
    } else {
        struct tc_collective collective = from->collectives.at[index];
        collective.name_plus_one = copy_text(copier, collective.name_plus_one - 1) + 1;
        copier->to->out_of_memory |= !TC_PUSH(copier->to->collectives, collective);
    }
}

/* Threads and streams keep their numbers. */
static void copy_description(struct copier *copier)
{
    const struct tc_trace *from = copier->from;
    struct tc_trace *to = copier->to;

    to->run = from->run;
    to->run.command = copy_text(copier, from->run.command);
    to->run.label = copy_text(copier, from->run.label);
    to->run.host = copy_text(copier, from->run.host);
    to->complete = from->complete;
    to->dropped = from->dropped;
    to->call_cost_ns = from->call_cost_ns;
    to->sample_period_ns = from->sample_period_ns;
    to->device_until_ns = from->device_until_ns;
    to->from_ns = from->from_ns;
    to->to_ns = from->to_ns;
    for (uint32_t i = 0; i < from->threads.count; i++)
        to->out_of_memory |=
            !TC_PUSH(to->threads, (struct tc_thread){from->threads.at[i].id,
                                                     copy_text(copier, from->threads.at[i].name)});
    for (uint32_t i = 0; i < from->streams.count; i++)
        tc_trace_add_stream(to, &from->streams.at[i]);
    for (uint32_t i = 0; i < from->devices.count; i++)
        tc_trace_add_device(to, &(struct tc_device){from->devices.at[i].ordinal,
                                                    copy_text(copier, from->devices.at[i].name)});
    for (uint32_t i = 0; i < from->notices.count; i++)
        tc_trace_notice(to, from->notices.at[i].code, from->notices.at[i].count, "%s",
                        tc_trace_text(from, from->notices.at[i].text));
}

static bool touch(struct tc_interval a, struct tc_interval b)
{
    return a.start_ns <= b.end_ns && b.start_ns <= a.end_ns;
}

static void copy_lane(struct copier *copier, const struct tc_events *events, enum lane lane,
                      struct tc_interval time)
{
    uint32_t count = count_in(events->trace, lane);

    for (uint32_t first = 0; first < count; first += BLOCK_EVENTS) {
        if (!touch(events->index->blocks[lane][first / BLOCK_EVENTS], time))
            continue;
        for (uint32_t i = first; i < TC_MIN(first + BLOCK_EVENTS, count); i++)
            if (touch(time_of(events, lane, i), time))
                copy_event(copier, lane, i);
    }
}

struct tc_trace *tc_copy_part(const struct tc_events *events, struct tc_interval time)
{
    const struct tc_trace *from = events->trace;
    struct copier copier = {from, tc_trace_new(from->source),
                            calloc(tc_trace_text_count(from) + 1, sizeof(uint32_t)),
                            .stacks = calloc(from->stacks.count + 1, sizeof(uint32_t))};
    bool is_copied = copier.to && copier.texts && copier.stacks;

    if (is_copied) {
        copy_description(&copier);
        for (enum lane lane = 0; lane < LANE_COUNT; lane++)
            copy_lane(&copier, events, lane, time);
        is_copied = !copier.to->out_of_memory;
    }
    free(copier.texts);
    free(copier.stacks);
    free(copier.callers.at);
    if (is_copied)
        return copier.to;
    tc_trace_free(copier.to);
    return NULL;
}
