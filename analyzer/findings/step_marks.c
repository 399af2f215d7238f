/* Finds the repeating step: by the profiler's marks, by a repeating range, or by the kernels. */
#include <stdlib.h>
#include <string.h>

#include "analyzer/findings/findings.h"
#include "common/sort.h"

#define PROFILER_STEP "ProfilerStep#*"

/* The ranges whose names differ only in their numbers. */
struct family {
    const char *name;
    int64_t count, total_ns, end_ns;
    int64_t calls; /* of any thread, that start in its ranges */
    uint32_t thread;
};

struct families {
    uint32_t *of_text;
    TC_ARRAY(struct family) list;
};

/* Whether a span continues its family's sequence, and if so moves that on. */
static bool extends(struct family *family, const struct tc_span *span)
{
    if (span->thread != family->thread || span->start_ns < family->end_ns - TC_ROUNDING_NS ||
        span->end_ns <= family->end_ns)
        return false;
    family->end_ns = span->end_ns;
    return true;
}

static uint32_t calls_before(const struct tc_trace *trace, int64_t time)
{
    uint32_t low = 0, high = trace->calls.count;

    while (low < high) {
        uint32_t probe = low + (high - low) / 2;
        if (trace->calls.at[probe].start_ns < time)
            low = probe + 1;
        else
            high = probe;
    }
    return low;
}

static struct families find_families(const struct tc_graph *graph, struct tc_pool *pool)
{
    const struct tc_trace *trace = graph->trace;

    struct tc_interner *names = tc_pool_interner(pool);
    struct families families = {.of_text = tc_pool_indexes(pool, tc_trace_text_count(trace))};

    TC_RESERVE(pool, families.list);

    for (uint32_t i = 0; i < trace->spans.count; i++) {
        const struct tc_span *span = &trace->spans.at[i];
        uint32_t *number = &families.of_text[span->name];

        if (!tc_span_is_range(span->kind))
            continue;
        if (*number == TC_NONE) {
            const char *name = tc_without_numbers(pool, tc_trace_text(graph->trace, span->name));
            *number = tc_pool_intern(pool, names, name, strlen(name));
            if (*number == families.list.count)
                TC_APPEND(pool, families.list, (struct family){name, .thread = span->thread});
        }
        struct family *family = &families.list.at[*number];
        if (extends(family, span)) {
            family->count++;
            family->calls +=
                calls_before(trace, span->end_ns) - calls_before(trace, span->start_ns);
            family->total_ns += span->end_ns - span->start_ns;
        }
    }
    return families;
}

int64_t tc_time_without_one_offs(const struct tc_graph *graph)
{
    int64_t time = graph->prepared->window_ns;

    for (uint32_t i = 0; i < graph->one_offs.list.count; i++)
        time -= graph->one_offs.list.at[i].end_ns - graph->one_offs.list.at[i].start_ns;
    return TC_MAX(time, 0);
}

static uint32_t choose_family(const struct tc_graph *graph, const struct families *families)
{
    int64_t half = tc_time_without_one_offs(graph) / 2, most = 0;
    uint32_t best = TC_NONE;

    for (uint32_t i = 0; i < families->list.count; i++) {
        const struct family *family = &families->list.at[i];
        if (family->count > 0 && strcmp(family->name, PROFILER_STEP) == 0)
            return i;
        if (family->count >= TC_FEWEST_STEPS && family->total_ns > most &&
            (family->total_ns > half || family->calls > graph->trace->calls.count / 2)) {
            most = family->total_ns;
            best = i;
        }
    }
    return best;
}

static int64_t last_launch(const struct tc_graph *graph)
{
    for (uint32_t i = graph->trace->calls.count; i-- > 0;)
        if (tc_call_submits(&graph->trace->calls.at[i]))
            return graph->trace->calls.at[i].start_ns;
    return INT64_MAX;
}

static tc_step_marks mark_by_range(const struct tc_graph *graph, struct tc_report *report,
                                   struct tc_pool *scratch)
{
    tc_step_marks marks = {0};
    const struct tc_trace *trace = graph->trace;
    struct families families = find_families(graph, scratch);
    uint32_t chosen = choose_family(graph, &families);
    int64_t last = last_launch(graph), end = 0;

    if (chosen == TC_NONE)
        return marks;
    struct family *family = &families.list.at[chosen];
    family->end_ns = 0;
    /* The profiler opens one more step, with nothing in it, as it stops. */
    for (uint32_t i = 0; i < trace->spans.count && trace->spans.at[i].start_ns <= last; i++) {
        const struct tc_span *span = &trace->spans.at[i];
        if (tc_span_is_range(span->kind) && families.of_text[span->name] == chosen &&
            extends(family, span)) {
            TC_APPEND(scratch, marks, span->start_ns);
            end = span->end_ns;
        }
    }
    if (marks.count == 0)
        return marks;
    report->steps.count = marks.count;
    report->steps.marker = tc_pool_text(report->pool, family->name);
    TC_APPEND(scratch, marks, end);
    return marks;
}

/* The first kernel to run among those whose count is the commonest; TC_NONE if none repeats. */
static uint32_t choose_kernel(const struct tc_graph *graph, struct tc_pool *scratch)
{
    const struct tc_trace *trace = graph->trace;
    uint32_t *counts = TC_NEW(scratch, uint32_t, tc_trace_text_count(trace));
    struct tc_map *names_with_count = tc_pool_map(scratch);
    uint32_t best_count = 0, best_names = 0;

    for (uint32_t i = 0; i < trace->ops.count; i++)
        counts[trace->ops.at[i].name] += trace->ops.at[i].kind == TC_OP_KERNEL;
    for (uint32_t text = 0; text < tc_trace_text_count(trace); text++) {
        if (counts[text] < TC_FEWEST_STEPS)
            continue;
        uint32_t names = tc_map_get(names_with_count, counts[text]);
        names = names == TC_NONE ? 1 : names + 1;
        tc_pool_put(scratch, names_with_count, counts[text], names);
        if (names > best_names || (names == best_names && counts[text] < best_count)) {
            best_names = names;
            best_count = counts[text];
        }
    }
    for (uint32_t i = 0; best_count > 0 && i < trace->ops.count; i++)
        if (counts[trace->ops.at[i].name] == best_count)
            return trace->ops.at[i].name;
    return TC_NONE;
}

/* Whether four in five steps hold about as many operations, and the steps hold most of them. */
static bool is_regular(int64_t *sizes, uint32_t count, uint32_t all_ops)
{
    int64_t usual = count >= TC_FEWEST_STEPS - 1 ? tc_median(sizes, count) : 0;
    uint32_t alike = 0;

    for (uint32_t i = 0; i < count; i++)
        alike += llabs(sizes[i] - usual) * 100 <= usual * TC_STEP_SIZE_TOLERANCE_PERCENT;
    return usual > 0 && alike * (int64_t)100 >= count * (int64_t)TC_ALIKE_STEPS_PERCENT &&
           usual * (count + 1) * 2 >= all_ops;
}

static tc_step_marks mark_by_kernel(const struct tc_graph *graph, struct tc_report *report,
                                    struct tc_pool *scratch)
{
    tc_step_marks marks = {0};
    const struct tc_trace *trace = graph->trace;
    uint32_t kernel = choose_kernel(graph, scratch), previous = TC_NONE;
    TC_ARRAY(int64_t) sizes = {0};

    for (uint32_t i = 0; kernel != TC_NONE && i < trace->ops.count; i++) {
        uint32_t call = graph->prepared->op_calls[i];

        if (trace->ops.at[i].name != kernel || call == TC_NONE)
            continue;
        int64_t launched = trace->calls.at[call].start_ns;
        if (previous != TC_NONE && launched <= marks.at[marks.count - 1])
            continue;
        if (previous != TC_NONE)
            TC_APPEND(scratch, sizes, i - previous);
        TC_APPEND(scratch, marks, launched);
        previous = i;
    }
    if (!is_regular(sizes.at, sizes.count, trace->ops.count))
        return (tc_step_marks){0};
    report->steps.count = marks.count;
    report->steps.marker = tc_keep_text(report, graph->trace, kernel);
    report->steps.inferred = true;
    return marks;
}

tc_step_marks tc_find_steps(const struct tc_graph *graph, struct tc_report *report,
                            struct tc_pool *scratch)
{
    tc_step_marks marks = mark_by_range(graph, report, scratch);

    return marks.count ? marks : mark_by_kernel(graph, report, scratch);
}
