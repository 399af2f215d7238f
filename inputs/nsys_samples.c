/*
 * An export tells in four ways what a thread was doing. Each overrules those before it: ranges,
 * CPU samples, the time off a core, and calls of the C library. All but the CPU samples are exact,
 * so the result covers all time, and leaves the analyzer no gap to share out.
 */
#include <stdlib.h>

#include "common/sort.h"
#include "inputs/activities.h"
#include "inputs/nsys_import.h"
#include "inputs/span_samples.h"

#define STATE_RUNNING 1
#define CHAINS_OF(column, table) \
    "WHERE id IN (SELECT " column " FROM " table " " TC_NSYS_BY_THREAD ") AND id > 0"
#define CHAIN_ORDER " ORDER BY id, stackDepth DESC"
#define CHAIN_COLUMNS "id, symbol, module?, unresolved?, originalIP?, kernelMode?"

/* By thread and then by time, with no overlap. */
typedef TC_ARRAY(struct tc_sample) layer;

struct reader {
    struct tc_nsys *nsys;
    struct tc_trace *trace;
    const struct tc_map *threads; /* by id */
    struct tc_map chains;         /* stacks by id, of the table that was read last */
    layer rows;
};

static void push(struct reader *reader, layer *to, struct tc_sample sample)
{
    TC_BUILDER_PUSH(&reader->nsys->builder, *to, sample);
}

/* Rows come outermost frame first. With no lines to show, a function is one frame. */
static void read_frame(void *context, struct tc_row *row)
{
    struct reader *reader = context;
    uint64_t chain = (uint64_t)tc_row_integer(row, 0);
    struct tc_frame frame = tc_nsys_frame(reader->nsys, row);
    const char *function = tc_trace_text(reader->trace, frame.function);

    /* "[Broken backtraces]" and "[Max depth]" stand where frames are missing. */
    if (tc_row_integer(row, 5) > 0 || (function && function[0] == '['))
        return;
    if (function)
        frame.offset = 0;
    tc_builder_remember(&reader->nsys->builder, &reader->chains, chain,
                        tc_trace_stack(reader->trace, tc_trace_frame(reader->trace, &frame),
                                       tc_map_get(&reader->chains, chain)));
}

/* From a row that starts with the columns "start, end, globalTid". */
static bool begin_sample(const struct reader *reader, struct tc_row *row, struct tc_sample *sample)
{
    *sample = (struct tc_sample){
        .thread = tc_map_get(reader->threads, (uint64_t)(tc_row_integer(row, 2) & TC_NSYS_ID_MASK)),
        .stack = TC_NONE,
        .holder_stack = TC_NONE,
    };
    return sample->thread != TC_NONE && tc_nsys_times(row, &sample->start_ns, &sample->end_ns) &&
           sample->start_ns <= sample->end_ns;
}

/* As a rule only one sample in four has more than its innermost frame. */
static void read_cpu_sample(void *context, struct tc_row *row)
{
    struct reader *reader = context;
    uint32_t stack = tc_map_get(&reader->chains, (uint64_t)tc_row_integer(row, 3));
    struct tc_sample sample;

    if (!begin_sample(reader, row, &sample) || tc_row_integer(row, 4) == 0 || stack == TC_NONE ||
        reader->trace->stacks.at[stack].caller == TC_NONE)
        return;
    sample.stack = stack;
    sample.count = 1;
    sample.activity = TC_ACTIVITY_COMPUTING;
    push(reader, &reader->rows, sample);
}

/* Rows come by thread and time. A stretch off a core has no end until the next row gives it one. */
static void read_switch(void *context, struct tc_row *row)
{
    struct reader *reader = context;
    struct tc_sample *last = reader->rows.count ? &reader->rows.at[reader->rows.count - 1] : NULL;
    struct tc_sample sample;

    if (!begin_sample(reader, row, &sample))
        return;
    if (tc_row_integer(row, 3) == 0) {
        if (tc_row_integer(row, 4) == STATE_RUNNING)
            sample.activity = TC_ACTIVITY_PREEMPTED;
        push(reader, &reader->rows, sample);
    } else if (last && last->thread == sample.thread && last->end_ns == last->start_ns) {
        last->end_ns = TC_MAX(last->start_ns, sample.start_ns);
    }
}

static void read_system_call(void *context, struct tc_row *row)
{
    struct reader *reader = context;
    struct tc_sample sample;

    if (!begin_sample(reader, row, &sample))
        return;
    sample.activity = (uint8_t)tc_activity_of_system_call(
        tc_text_of(tc_trace_text(reader->trace, tc_nsys_text(reader->nsys, row, 3))));
    sample.stack = tc_map_get(&reader->chains, (uint64_t)tc_row_integer(row, 4));
    if (sample.activity != TC_ACTIVITY_UNKNOWN)
        push(reader, &reader->rows, sample);
}

static int compare_samples(const void *left, const void *right, void *context)
{
    const struct tc_sample *a = left, *b = right;

    (void)context;
    if (a->thread != b->thread)
        return TC_ORDER(a->thread, b->thread);
    return a->start_ns != b->start_ns ? TC_ORDER(a->start_ns, b->start_ns)
                                      : TC_ORDER(b->end_ns, a->end_ns);
}

/* Of rows that overlap, the first is kept. */
static layer take_rows(struct reader *reader)
{
    layer rows = reader->rows;
    uint32_t kept = 0;

    tc_sort(rows.at, rows.count, sizeof *rows.at, compare_samples, NULL);
    for (uint32_t i = 0; i < rows.count; i++)
        if (!kept || rows.at[kept - 1].thread != rows.at[i].thread ||
            rows.at[kept - 1].end_ns <= rows.at[i].start_ns)
            rows.at[kept++] = rows.at[i];
    rows.count = kept;
    reader->rows = (layer){0};
    tc_map_free(&reader->chains);
    return rows;
}

static int64_t typical_gap(struct reader *reader, layer moments)
{
    TC_ARRAY(int64_t) gaps = {0};

    for (uint32_t i = 1; i < moments.count; i++)
        if (moments.at[i].thread == moments.at[i - 1].thread)
            TC_BUILDER_PUSH(&reader->nsys->builder, gaps,
                            moments.at[i].start_ns - moments.at[i - 1].start_ns);
    int64_t gap = gaps.count ? tc_median(gaps.at, gaps.count) : 0;
    free(gaps.at);
    return TC_MIN(gap, TC_TIME_LIMIT / 2);
}

/* Each stands for the time nearest to it, up to a period away. */
static void widen(layer moments, int64_t period_ns)
{
    for (uint32_t i = 0; i < moments.count; i++) {
        struct tc_sample *sample = &moments.at[i], *next = sample + 1;
        int64_t time_ns = sample->start_ns, reach_ns = period_ns;

        sample->start_ns -= period_ns;
        if (i > 0 && sample[-1].thread == sample->thread)
            sample->start_ns = TC_MAX(sample->start_ns, sample[-1].end_ns);
        if (i + 1 < moments.count && next->thread == sample->thread)
            reach_ns = TC_MIN(reach_ns, (next->start_ns - time_ns) / 2);
        sample->end_ns = time_ns + reach_ns;
    }
}

static layer read_cpu_samples(struct reader *reader)
{
    struct tc_database *database = &reader->nsys->database;

    if (tc_database_has(database, "COMPOSITE_EVENTS"))
        tc_database_select(database, CHAIN_COLUMNS, "SAMPLING_CALLCHAINS",
                           CHAINS_OF("id", "COMPOSITE_EVENTS") CHAIN_ORDER, read_frame, reader);
    tc_database_select(database, "start, start, globalTid, id, cpuCycles?", "COMPOSITE_EVENTS",
                       TC_NSYS_BY_THREAD, read_cpu_sample, reader);
    layer samples = take_rows(reader);
    reader->trace->sample_period_ns = typical_gap(reader, samples);
    widen(samples, reader->trace->sample_period_ns);
    return samples;
}

static layer read_time_off_core(struct reader *reader)
{
    tc_database_select(&reader->nsys->database, "start, start, globalTid, isSchedIn, threadState?",
                       "SCHED_EVENTS", TC_NSYS_BY_THREAD " ORDER BY globalTid, start", read_switch,
                       reader);
    return take_rows(reader);
}

static layer read_system_calls(struct reader *reader)
{
    struct tc_database *database = &reader->nsys->database;

    if (tc_database_has(database, "OSRT_API"))
        tc_database_select(database, CHAIN_COLUMNS, "OSRT_CALLCHAINS",
                           CHAINS_OF("callchainId", "OSRT_API") CHAIN_ORDER, read_frame, reader);
    tc_database_select(database, "start, end, globalTid, nameId, callchainId?", "OSRT_API",
                       TC_NSYS_BY_THREAD, read_system_call, reader);
    return take_rows(reader);
}

/* Moves the part before `time_ns` to the result. A look counts once, however it is cut. */
static void take_until(struct reader *reader, layer *result, struct tc_sample *sample,
                       int64_t time_ns)
{
    struct tc_sample part = *sample;

    part.end_ns = TC_MIN(part.end_ns, time_ns);
    if (part.start_ns < part.end_ns) {
        push(reader, result, part);
        sample->start_ns = part.end_ns;
        sample->count = 0;
    }
}

/* Uses both up. Where `over` has no stack, it takes that of `under` if `shows_through`. */
static layer overlay(struct reader *reader, layer under, layer over, bool shows_through)
{
    struct tc_sample *low = under.at, *low_end = low + under.count;
    layer result = {0};

    for (uint32_t i = 0; i < over.count; i++) {
        struct tc_sample *high = &over.at[i];
        bool inherits = shows_through && high->stack == TC_NONE;

        for (; low < low_end && low->thread < high->thread; low++)
            take_until(reader, &result, low, INT64_MAX);
        for (; low < low_end && low->thread == high->thread; low++) {
            take_until(reader, &result, low, high->start_ns);
            if (inherits) {
                take_until(reader, &result, high, low->start_ns);
                high->stack = low->stack;
                take_until(reader, &result, high, low->end_ns);
                high->stack = TC_NONE;
            }
            if (low->end_ns > high->end_ns) {
                low->start_ns = TC_MAX(low->start_ns, high->end_ns);
                break;
            }
        }
        take_until(reader, &result, high, INT64_MAX);
    }
    for (; low < low_end; low++)
        take_until(reader, &result, low, INT64_MAX);
    free(under.at);
    free(over.at);
    return result;
}

/* One sample with no stack for each thread that is in `samples`. */
static layer holes_under(struct reader *reader, layer samples)
{
    struct tc_extent extent = tc_extent_of(reader->trace);
    layer holes = {0};

    for (uint32_t i = 0; i < samples.count; i++)
        if (i == 0 || samples.at[i].thread != samples.at[i - 1].thread)
            push(reader, &holes,
                 (struct tc_sample){.start_ns = extent.from_ns,
                                    .end_ns = extent.to_ns,
                                    .thread = samples.at[i].thread,
                                    .stack = TC_NONE,
                                    .holder_stack = TC_NONE});
    return holes;
}

static struct tc_nest nest_in(void *builder, const struct tc_span *span, uint32_t caller)
{
    return (struct tc_nest){.stack = tc_push_span_frame(builder, span, caller)};
}

void tc_nsys_read_samples(struct tc_nsys *nsys, const struct tc_map *threads)
{
    struct tc_trace *trace = nsys->builder.trace;
    struct reader reader = {.nsys = nsys, .trace = trace, .threads = threads};

    tc_sample_spans(&nsys->builder, nest_in, &nsys->builder);
    layer seen = read_cpu_samples(&reader);
    seen = overlay(&reader, seen, read_time_off_core(&reader), false);
    seen = overlay(&reader, seen, read_system_calls(&reader), false);
    if (!seen.count) {
        free(seen.at);
        return;
    }
    layer all = {trace->samples.at, trace->samples.count, trace->samples.capacity};
    all = overlay(&reader, overlay(&reader, holes_under(&reader, seen), all, false), seen, true);
    trace->samples.at = all.at;
    trace->samples.count = all.count;
    trace->samples.capacity = all.capacity;
}
