/*
 * Infers the steps from the operations. Each name that recurs evenly is a beat. A program beats at
 * several rates at once: layers, steps, evaluations. The search starts at the fastest beat that
 * covers the work, and moves to a slower one for as long as that looks more like the step.
 */
#include <stdlib.h>
#include <string.h>

#include "analyzer/steps/steps.h"
#include "common/sort.h"

struct beat {
    uint32_t name, count;
    uint32_t *ops;  /* each time that it ran, in order */
    uint32_t peers; /* how many names run as often */
    double work;    /* the share of the kernels, by number and by time, in its ordinary periods */
    bool is_kernel, is_even;
};

/* Running totals of the kernels before an operation. */
struct __attribute__((packed)) total {
    int64_t ns;
    uint32_t count;
};

struct search {
    const struct tc_prepared *prepared;
    struct tc_pool *pool;
    struct total *totals;
    int64_t *sizes;
    uint32_t beginning;
    TC_ARRAY(struct beat) beats;
};

static bool is_kernel(const struct tc_op *op)
{
    return op->kind == TC_OP_KERNEL || op->kind == TC_OP_GRAPH;
}

static int fastest_first(const void *left, const void *right, void *context)
{
    const struct beat *a = left, *b = right;

    (void)context;
    return a->count != b->count ? TC_ORDER(b->count, a->count) : TC_ORDER(a->ops[0], b->ops[0]);
}

uint32_t *tc_lowest_devices(const struct tc_trace *trace, struct tc_pool *pool)
{
    uint32_t *lowest = tc_pool_indexes(pool, tc_trace_text_count(trace));

    for (uint32_t i = 0; i < trace->ops.count; i++) {
        const struct tc_op *op = &trace->ops.at[i];

        lowest[op->name] = TC_MIN(lowest[op->name], trace->streams.at[op->stream].device);
    }
    return lowest;
}

static void collect_beats(struct search *search)
{
    const struct tc_trace *trace = search->prepared->trace;
    const uint32_t *calls = search->prepared->op_calls;
    uint32_t *numbers = tc_pool_indexes(search->pool, tc_trace_text_count(trace));
    uint32_t *counts = TC_NEW(search->pool, uint32_t, tc_trace_text_count(trace));
    const uint32_t *devices = tc_lowest_devices(trace, search->pool);

    for (uint32_t i = 0; i < trace->ops.count; i++)
        counts[trace->ops.at[i].name]++;
    for (uint32_t i = 0; i < trace->ops.count; i++) {
        const struct tc_op *op = &trace->ops.at[i];

        search->totals[i + 1] = search->totals[i];
        if (is_kernel(op)) {
            search->totals[i + 1].ns += op->end_ns - op->start_ns;
            search->totals[i + 1].count++;
        }
        if (calls[i] == TC_NONE || counts[op->name] < TC_FEWEST_STEPS ||
            trace->streams.at[op->stream].device != devices[op->name])
            continue;
        if (numbers[op->name] == TC_NONE) {
            numbers[op->name] = search->beats.count;
            TC_APPEND(search->pool, search->beats,
                      (struct beat){op->name, 0, TC_NEW(search->pool, uint32_t, counts[op->name]),
                                    .is_kernel = is_kernel(op)});
        }
        struct beat *beat = &search->beats.at[numbers[op->name]];
        /* A graph's launch counts once. */
        if (beat->count == 0 || calls[i] > calls[beat->ops[beat->count - 1]])
            beat->ops[beat->count++] = i;
    }
    tc_sort(search->beats.at, search->beats.count, sizeof *search->beats.at, fastest_first, NULL);
}

static bool is_most(uint32_t part, uint32_t whole)
{
    return part * (int64_t)100 >= whole * (int64_t)TC_ALIKE_STEPS_PERCENT;
}

/* Two names that take turns mark periods of any size, as with batches of uneven length. */
static bool take_turns(const struct beat *a, const struct beat *b)
{
    uint32_t turns = 0;

    for (uint32_t i = 1; i < a->count; i++)
        turns += a->ops[i - 1] < b->ops[i - 1] && b->ops[i - 1] < a->ops[i];
    return is_most(turns, a->count - 1);
}

static void measure(const struct search *search, struct beat *beat)
{
    const struct total *totals = search->totals, *all = &totals[search->prepared->trace->ops.count];
    uint32_t periods = beat->count - 1, alike = 0;

    for (uint32_t i = 0; i < periods; i++)
        search->sizes[i] = beat->ops[i + 1] - beat->ops[i];
    int64_t usual = tc_median(search->sizes, periods);
    for (uint32_t i = 0; i < periods; i++) {
        const struct total *from = &totals[beat->ops[i]], *to = &totals[beat->ops[i + 1]];
        int64_t size = to - from;

        alike += llabs(size - usual) * 100 <= usual * TC_STEP_SIZE_TOLERANCE_PERCENT;
        if (size <= usual * TC_LARGEST_STEP_RATIO)
            beat->work += (double)(to->ns - from->ns) / (double)TC_MAX(all->ns, 1) / 2 +
                          (double)(to->count - from->count) / TC_MAX(all->count, 1) / 2;
    }
    /* The last period has no end. */
    beat->work = TC_MIN(beat->work * beat->count / periods, 1);
    beat->is_even |= is_most(alike, periods);
    /* A burst of small kernels before the real work is no loop. */
    int64_t start = totals[beat->ops[0]].ns;
    if ((double)(totals[beat->ops[periods]].ns - start) * beat->count * TC_STEPS_PART <
        (double)(all->ns - start) * periods)
        beat->work = 0;
}

static void measure_beats(struct search *search)
{
    struct beat *beats = search->beats.at;

    for (uint32_t first = 0, end = 0; first < search->beats.count; first = end) {
        while (end < search->beats.count && beats[end].count == beats[first].count)
            end++;
        for (uint32_t i = first; i < end && beats[i].count >= TC_FEWEST_STEPS; i++) {
            beats[i].peers = end - first;
            if (i + 1 < end && take_turns(&beats[i], &beats[i + 1]))
                beats[i].is_even = beats[i + 1].is_even = true;
            measure(search, &beats[i]);
        }
    }
}

static int64_t launch_time(const struct tc_prepared *prepared, uint32_t op)
{
    return prepared->trace->calls.at[prepared->op_calls[op]].start_ns;
}

static bool is_wait(const struct tc_call *call)
{
    return tc_role_has(call->role, TC_SYNCS) || call->role == TC_ROLE_COPY;
}

/* The first operation of a step: the run's first, or else the first after the host has waited. */
static uint32_t find_a_beginning(const struct tc_prepared *prepared)
{
    const struct tc_trace *trace = prepared->trace;
    uint32_t call = 0, op = 0;

    if (!prepared->begins_midway)
        return 0;
    while (call < trace->calls.count / 2 && !is_wait(&trace->calls.at[call]))
        call++;
    while (op < trace->ops.count &&
           (prepared->op_calls[op] == TC_NONE || prepared->op_calls[op] <= call))
        op++;
    return call < trace->calls.count / 2 ? op : 0;
}

/* The beat's operation so many turns after the beginning, or its last. */
static uint32_t turn_of(const struct search *search, const struct beat *beat, uint32_t turn)
{
    uint32_t first = 0;

    while (first < beat->count && beat->ops[first] < search->beginning)
        first++;
    return beat->ops[TC_MIN(first + turn, beat->count - 1)];
}

static bool waits_each_time(const struct tc_prepared *prepared, const struct beat *beat)
{
    uint32_t waiting = 0;

    for (uint32_t i = 1; i < beat->count; i++) {
        bool waits = false;
        for (uint32_t call = prepared->op_calls[beat->ops[i - 1]];
             call < prepared->op_calls[beat->ops[i]] && !waits; call++)
            waits = is_wait(&prepared->trace->calls.at[call]);
        waiting += waits;
    }
    return is_most(waiting, beat->count - 1);
}

/* What repeats inside one call of a PyTorch module is its layers. */
static bool is_inside_a_module(const struct tc_prepared *prepared, const struct beat *beat)
{
    const struct tc_trace *trace = prepared->trace;
    uint32_t middle = (beat->count - 1) / 2;

    for (uint32_t at = prepared->links[prepared->op_calls[beat->ops[middle]]].span; at != TC_NONE;
         at = prepared->span_parents[at])
        if (trace->spans.at[at].end_ns > launch_time(prepared, beat->ops[middle + 1]) &&
            strncmp(tc_trace_text(trace, trace->spans.at[at].name), "nn.Module: ", 11) == 0)
            return true;
    return false;
}

static bool overlap(const struct beat *a, const struct beat *b)
{
    int64_t from = TC_MAX(a->ops[0], b->ops[0]),
            to = TC_MIN(a->ops[a->count - 1], b->ops[b->count - 1]);

    return (to - from) * 2 >= a->ops[a->count - 1] - a->ops[0];
}

/*
 * What a step does once, it does before its layers, as an embedding, or with more kinds of kernel
 * than they have. What is done every few steps comes after them, and with few kinds.
 */
static bool is_outer_step(const struct search *search, const struct beat *slow,
                          const struct beat *fast)
{
    return slow->count * 3 <= fast->count * 2 && slow->is_kernel &&
           (turn_of(search, slow, 0) < turn_of(search, fast, 1) || slow->peers >= fast->peers);
}

static const struct beat *choose(const struct search *search)
{
    const struct beat *beats = search->beats.at, *widest = NULL, *chosen = NULL;
    bool has_layers = false;

    for (uint32_t i = 0; i < search->beats.count; i++)
        if (beats[i].is_even && (!widest || beats[i].work > widest->work))
            widest = &beats[i];
    if (!widest || widest->work * TC_STEPS_PART < 1)
        return NULL;
    for (uint32_t i = 0; i < search->beats.count; i++) {
        const struct beat *beat = &beats[i];

        if (!beat->is_even || beat->work * 100 < widest->work * TC_INNER_LOOP_PERCENT ||
            !overlap(beat, widest) || is_inside_a_module(search->prepared, beat))
            continue;
        if (chosen && is_outer_step(search, beat, chosen)) {
            /* A pass through the layers whose result the host waits for is a step: a token. */
            if (has_layers && waits_each_time(search->prepared, chosen))
                break;
            has_layers = true;
            chosen = beat;
        } else if (!chosen ||
                   (beat->is_kernel && !chosen->is_kernel && beat->count == chosen->count) ||
                   (beat->peers > chosen->peers && beat->count * 3 > chosen->count * 2)) {
            chosen = beat;
        }
    }
    return chosen;
}

const char *tc_infer_step_marker(const struct tc_prepared *prepared, struct tc_pool *pool)
{
    uint32_t ops = prepared->trace->ops.count;
    struct tc_pool *scratch = tc_pool_within(pool);
    struct search search = {prepared, scratch, TC_NEW(scratch, struct total, ops + 1),
                            .sizes = TC_NEW(scratch, int64_t, ops), find_a_beginning(prepared)};

    collect_beats(&search);
    measure_beats(&search);
    const struct beat *beat = choose(&search);
    const char *marker = beat ? tc_trace_text(prepared->trace, beat->name) : NULL;

    tc_pool_release(pool, scratch);
    return marker;
}
