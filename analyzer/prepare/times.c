/* Repairs missing, zero and reversed times, and moves all times near zero. */
#include "analyzer/prepare/prepare.h"
#include "common/sort.h"

/* 26 days either side of the middle: doubles hold every such time exactly. */
#define REACH_NS (INT64_C(1) << 51)
#define SAMPLES 1024

struct bounds {
    const struct tc_prepared *prepared;
    int64_t low, high;
    int64_t first, last; /* of the events that do not start at zero */
    bool zero_is_missing;
    int64_t reversed, half_timed, untimed;
};

static bool is_plausible(int64_t time)
{
    return time > -TC_TIME_LIMIT && time < TC_TIME_LIMIT;
}

static int64_t middle_time(const struct tc_trace *trace)
{
    int64_t samples[3 * (SAMPLES + 1)];
    size_t count = 0;

#define SAMPLE(array)                                                            \
    for (uint32_t i = 0; i < (array).count; i += (array).count / SAMPLES + 1)    \
        if (is_plausible((array).at[i].start_ns) && (array).at[i].start_ns != 0) \
    samples[count++] = (array).at[i].start_ns
    SAMPLE(trace->calls);
    SAMPLE(trace->ops);
    SAMPLE(trace->spans);
    return count ? tc_median(samples, count) : 0;
}

static bool is_valid(const struct bounds *bounds, int64_t time)
{
    return time >= bounds->low && time <= bounds->high && !(time == 0 && bounds->zero_is_missing);
}

static void widen(struct bounds *bounds, int64_t start)
{
    if (start != 0 && is_valid(bounds, start)) {
        bounds->first = TC_MIN(bounds->first, start);
        bounds->last = TC_MAX(bounds->last, start);
    }
}

static struct bounds find_bounds(const struct tc_draft *draft, int64_t middle)
{
    const struct tc_trace *trace = draft->trace;
    struct bounds bounds = {draft->prepared, middle - REACH_NS, middle + REACH_NS,
                            .first = INT64_MAX};

    for (uint32_t i = 0; i < trace->calls.count; i++)
        widen(&bounds, trace->calls.at[i].start_ns);
    for (uint32_t i = 0; i < trace->ops.count; i++)
        widen(&bounds, trace->ops.at[i].start_ns);
    for (uint32_t i = 0; i < trace->spans.count; i++)
        widen(&bounds, trace->spans.at[i].start_ns);
    /* Zero is a real time in a trace that starts near it. */
    bounds.zero_is_missing = bounds.first != INT64_MAX && bounds.first > TC_FAR_FROM_ZERO_NS &&
                             bounds.first > bounds.last - bounds.first;
    if (bounds.zero_is_missing)
        bounds.low = TC_MAX(bounds.low, bounds.first / 2);
    return bounds;
}

/* False if the event has no usable time. */
static bool repair(struct bounds *bounds, int64_t *start, int64_t *end)
{
    bool has_start = is_valid(bounds, *start), has_end = is_valid(bounds, *end);

    if (!has_start && !has_end) {
        bounds->untimed++;
        return false;
    }
    if (!has_start || !has_end) {
        *start = *end = has_start ? *start : *end;
        bounds->half_timed += tc_owns(bounds->prepared, *start);
    } else if (*end < *start) {
        bounds->reversed += tc_owns(bounds->prepared, *start);
        *end = *start;
    }
    return true;
}

static void shift_mark(int64_t *time, int64_t by)
{
    if (*time != TC_NO_TIME)
        *time += by;
}

static void shift_border(int64_t *time, int64_t by)
{
    if (is_plausible(*time))
        *time += by;
}

void tc_move_origin(const struct tc_draft *draft, int64_t to)
{
    struct tc_trace *trace = draft->trace;
    int64_t by = -to;

    draft->prepared->origin_ns += to;
    shift_border(&draft->prepared->own.start_ns, by);
    shift_border(&draft->prepared->own.end_ns, by);
#define SHIFT(array)                               \
    for (uint32_t i = 0; i < (array).count; i++) { \
        (array).at[i].start_ns += by;              \
        (array).at[i].end_ns += by;                \
    }
    SHIFT(trace->calls)
    SHIFT(trace->ops)
    SHIFT(trace->spans)
    SHIFT(trace->samples)
    for (uint32_t i = 0; i < trace->collectives.count; i++)
        shift_border(&trace->collectives.at[i].time_ns, by);
    shift_mark(&trace->device_until_ns, by);
    shift_mark(&trace->from_ns, by);
    shift_mark(&trace->to_ns, by);
}

static void clamp_mark(const struct bounds *bounds, int64_t *time)
{
    if (*time != TC_NO_TIME)
        *time = TC_MAX(bounds->low, TC_MIN(*time, bounds->high));
}

/* As in nearly every trace: all times are in order, and close together for their size. */
static bool needs_no_repair(const struct tc_trace *trace, int64_t middle)
{
    int64_t low = TC_MAX(middle - REACH_NS, middle / 2 + middle / 4),
            high = middle + TC_MIN(REACH_NS, middle / 4);

#define CHECK(array)                                                       \
    for (uint32_t i = 0; i < (array).count; i++)                           \
        if ((array).at[i].start_ns < low || (array).at[i].end_ns > high || \
            (array).at[i].end_ns < (array).at[i].start_ns)                 \
    return false
    CHECK(trace->calls);
    CHECK(trace->ops);
    CHECK(trace->spans);
    return low > 0;
}

/* An operation with no time counts in the part that has its call. */
static bool answers_for(const struct tc_draft *draft, const struct tc_op *op,
                        struct tc_map **own_ids)
{
    const struct tc_trace *trace = draft->trace;

    if (!draft->part)
        return true;
    if (!*own_ids) {
        *own_ids = tc_pool_map(draft->pool);
        for (uint32_t i = 0; i < trace->calls.count; i++)
            if (tc_owns(draft->prepared, trace->calls.at[i].start_ns))
                tc_pool_put(draft->pool, *own_ids, trace->calls.at[i].correlation, i);
    }
    return tc_map_get(*own_ids, op->correlation) != TC_NONE;
}

static struct bounds repair_events(const struct tc_draft *draft, int64_t middle,
                                   struct tc_map *mistimed_ids)
{
    struct tc_trace *trace = draft->trace;
    struct bounds bounds = find_bounds(draft, middle);
    struct tc_map *own_ids = NULL;
    uint32_t calls = 0, ops = 0, spans = 0;

    /* What is left out for want of a time still counts as having happened. */
    for (uint32_t i = 0; i < trace->ops.count; i++) {
        struct tc_op *op = &trace->ops.at[i];
        if (op->correlation != 0 && !(is_valid(&bounds, op->start_ns) &&
                                      is_valid(&bounds, op->end_ns) && op->start_ns <= op->end_ns))
            tc_pool_put(draft->pool, mistimed_ids, op->correlation, 1);
        if (repair(&bounds, &op->start_ns, &op->end_ns))
            trace->ops.at[ops++] = *op;
        else if (answers_for(draft, op, &own_ids))
            tc_count_op(&draft->prepared->counts, op);
        else
            bounds.untimed--;
    }
    tc_trace_tally(trace, TC_NOTICE_UNTIMED_WORK, bounds.untimed,
                   "Device operations with no times, left off the timeline");
    bounds.untimed = 0;
    for (uint32_t i = 0; i < trace->calls.count; i++) {
        struct tc_call *call = &trace->calls.at[i];
        if (repair(&bounds, &call->start_ns, &call->end_ns))
            trace->calls.at[calls++] = *call;
        else
            draft->prepared->counts.api_calls++;
    }
    for (uint32_t i = 0; i < trace->spans.count; i++) {
        struct tc_span *span = &trace->spans.at[i];
        if (repair(&bounds, &span->start_ns, &span->end_ns))
            trace->spans.at[spans++] = *span;
    }
    trace->calls.count = calls;
    trace->ops.count = ops;
    trace->spans.count = spans;
    tc_trace_tally(draft->trace, TC_NOTICE_UNTIMED_HOST_EVENTS, bounds.untimed,
                   "Host events with no times, left off the timeline");
    tc_trace_tally(draft->trace, TC_NOTICE_HALF_TIMED_EVENTS, bounds.half_timed,
                   "Events with a zero or missing start or end, given no length");
    tc_trace_tally(draft->trace, TC_NOTICE_REVERSED_TIMES, bounds.reversed,
                   "Events with reversed times (the end before the start), given no length");
    return bounds;
}

/* They are too many for one to be missed, so there is no notice. */
static void repair_samples(struct tc_trace *trace, const struct bounds *bounds)
{
    uint32_t kept = 0;

    for (uint32_t i = 0; i < trace->samples.count; i++) {
        struct tc_sample sample = trace->samples.at[i];

        if (sample.start_ns == TC_NO_TIME || sample.end_ns == TC_NO_TIME)
            continue;
        clamp_mark(bounds, &sample.start_ns);
        clamp_mark(bounds, &sample.end_ns);
        trace->samples.at[kept++] = sample;
    }
    trace->samples.count = kept;
}

const struct tc_map *tc_repair_times(const struct tc_draft *draft)
{
    struct tc_trace *trace = draft->trace;
    struct tc_map *mistimed_ids = tc_pool_map(draft->pool);
    int64_t middle = middle_time(trace);
    struct bounds bounds = {.low = TC_MAX(middle - REACH_NS, 0), middle + REACH_NS};

    if (!needs_no_repair(trace, middle))
        bounds = repair_events(draft, middle, mistimed_ids);
    repair_samples(trace, &bounds);
    clamp_mark(&bounds, &trace->device_until_ns);
    clamp_mark(&bounds, &trace->from_ns);
    clamp_mark(&bounds, &trace->to_ns);
    tc_move_origin(draft, middle);
    return mistimed_ids;
}
