/* Finds the repeating step: by what the user names, the profiler's marks or a repeating range. */
#include <string.h>

#include "analyzer/location/named.h"
#include "analyzer/steps/steps.h"
#include "common/pattern.h"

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

const char *tc_without_numbers(struct tc_pool *pool, const char *name)
{
    char *plain = TC_NEW(pool, char, strlen(name) + 1);
    size_t length = 0;

    /* Digits inside a word, as in "all2all", belong to the name. */
    while (*name) {
        size_t digits = strspn(name, "0123456789");
        char next = (char)(name[digits] | 32);

        if (digits > 0 && (next < 'a' || next > 'z')) {
            plain[length++] = '*';
        } else {
            digits = TC_MAX(digits, 1);
            memcpy(plain + length, name, digits);
            length += digits;
        }
        name += digits;
    }
    return plain;
}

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

static struct families find_families(const struct tc_prepared *prepared, const char *pattern,
                                     struct tc_pool *pool)
{
    const struct tc_trace *trace = prepared->trace;

    struct tc_interner *names = tc_pool_interner(pool);
    struct families families = {.of_text = tc_pool_indexes(pool, tc_trace_text_count(trace))};

    TC_RESERVE(pool, families.list);

    for (uint32_t i = 0; i < trace->spans.count; i++) {
        const struct tc_span *span = &trace->spans.at[i];
        uint32_t *number = &families.of_text[span->name];

        if (!tc_span_is_range(span->kind))
            continue;
        if (*number == TC_NONE) {
            const char *name = tc_without_numbers(pool, tc_trace_text(prepared->trace, span->name));
            if (pattern && (tc_matches(pattern, name) ||
                            tc_matches(pattern, tc_trace_text(trace, span->name))))
                name = pattern;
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

static bool is_near(int64_t count, int64_t inferred)
{
    return count * 2 <= inferred * 3 && inferred * 2 <= count * 3;
}

/* Ranges also repeat around layers, epochs, checkpoints and loading. The kernels tell which. */
static bool may_be_steps(const struct family *family, int64_t inferred, int64_t calls, int64_t time)
{
    bool holds_calls = family->calls > calls / 2, holds_time = family->total_ns > time / 2;

    if (family->count < TC_FEWEST_STEPS || strcasestr(family->name, "layer") ||
        strcasestr(family->name, "block"))
        return false;
    if (inferred == 0 || is_near(family->count, inferred))
        return holds_calls || holds_time;
    return holds_calls && (family->count < inferred ? !strcasestr(family->name, "epoch")
                                                    : strcasestr(family->name, "step") != NULL);
}

static bool fits_better(const struct family *a, const struct family *b, int64_t inferred)
{
    if (is_near(a->count, inferred) != is_near(b->count, inferred))
        return is_near(a->count, inferred);
    return a->calls > b->calls * 2 || (a->calls * 2 >= b->calls && a->total_ns > b->total_ns);
}

static uint32_t family_named(const struct families *families, const char *name)
{
    for (uint32_t i = 0; i < families->list.count; i++)
        if (families->list.at[i].count > 0 && strcmp(families->list.at[i].name, name) == 0)
            return i;
    return TC_NONE;
}

static uint32_t choose_family(const struct tc_prepared *prepared, const struct families *families,
                              int64_t inferred)
{
    const struct family *list = families->list.at;
    int64_t time = prepared->window_ns;
    uint32_t best = TC_NONE;

    for (uint32_t i = 0; i < prepared->one_offs.list.count; i++)
        time -= prepared->one_offs.list.at[i].end_ns - prepared->one_offs.list.at[i].start_ns;
    for (uint32_t i = 0; i < families->list.count; i++)
        if (may_be_steps(&list[i], inferred, prepared->trace->calls.count, time) &&
            (best == TC_NONE || fits_better(&list[i], &list[best], inferred)))
            best = i;
    return best;
}

static int64_t last_launch(const struct tc_prepared *prepared)
{
    const struct tc_trace *trace = prepared->trace;

    if (prepared->is_part)
        return prepared->last_submission_ns > -TC_TIME_LIMIT / 2 ? prepared->last_submission_ns
                                                                 : INT64_MAX;
    for (uint32_t i = trace->calls.count; i-- > 0;)
        if (tc_call_submits(&trace->calls.at[i]))
            return trace->calls.at[i].start_ns;
    return INT64_MAX;
}

static struct tc_step_marks mark_by_range(const struct tc_prepared *prepared,
                                          struct families families, uint32_t chosen,
                                          struct tc_pool *pool)
{
    const struct tc_trace *trace = prepared->trace;
    int64_t last = last_launch(prepared), end = 0;
    struct family *family = &families.list.at[chosen];
    struct tc_step_marks marks = {.marker = family->name, TC_MARKER_RANGE};
    marks.has_own_steps = TC_NEW(pool, bool, trace->threads.count);
    family->end_ns = 0;
    /* The profiler opens one more step, with nothing in it, as it stops. */
    for (uint32_t i = 0; i < trace->spans.count && trace->spans.at[i].start_ns <= last; i++) {
        const struct tc_span *span = &trace->spans.at[i];
        if (!tc_span_is_range(span->kind) || families.of_text[span->name] != chosen)
            continue;
        if (span->thread != family->thread) {
            marks.has_own_steps[span->thread] = true;
        } else if (extends(family, span)) {
            TC_APPEND(pool, marks.times, span->start_ns);
            end = span->end_ns;
        }
    }
    if (marks.times.count > 0)
        TC_APPEND(pool, marks.times, end);
    return marks;
}

static struct tc_step_marks mark_by_call(const struct tc_prepared *prepared, const char *pattern,
                                         struct tc_pool *pool)
{
    const struct tc_trace *trace = prepared->trace;
    const char *anywhere = tc_pool_format(pool, "*%s*", pattern);
    const bool *at_line = tc_names_a_line(pattern) ? tc_stacks_through(trace, pattern, pool) : NULL;
    bool *is_named = TC_NEW(pool, bool, tc_trace_text_count(trace)), has_launched = true;
    struct tc_step_marks marks = {.marker = pattern, TC_MARKER_PATTERN};

    for (uint32_t text = 0; text < tc_trace_text_count(trace); text++)
        is_named[text] = tc_matches(anywhere, tc_trace_text(trace, text));
    for (uint32_t i = 0; i < trace->calls.count; i++) {
        const struct tc_call *call = &trace->calls.at[i];
        uint32_t op = prepared->links[i].op;
        bool is_kernel = op != TC_NONE && is_named[trace->ops.at[op].name];
        bool is_line = at_line && tc_role_has(call->role, TC_MAY_BLOCK) && call->stack != TC_NONE &&
                       at_line[call->stack];

        /* One line can make several calls, as .item() does. */
        if (is_kernel || (is_line && has_launched))
            TC_APPEND(pool, marks.times, call->start_ns);
        has_launched = !is_line && (has_launched || tc_role_has(call->role, TC_LAUNCHES));
    }
    return marks;
}

static struct tc_step_marks mark_by_operation(const struct tc_prepared *prepared, const char *name,
                                              struct tc_pool *pool)
{
    const struct tc_trace *trace = prepared->trace;
    struct tc_step_marks marks = {.marker = name, TC_MARKER_OPERATION};
    const uint32_t *devices = tc_lowest_devices(trace, pool);
    bool *sets_marks = TC_NEW(pool, bool, trace->threads.count);
    uint32_t text = 0, next_call = 0;

    while (text < tc_trace_text_count(trace) && strcmp(tc_trace_text(trace, text), name) != 0)
        text++;
    marks.has_own_steps = TC_NEW(pool, bool, trace->threads.count);
    for (uint32_t i = 0; i < trace->ops.count; i++) {
        uint32_t call = prepared->op_calls[i];

        if (trace->ops.at[i].name != text || call == TC_NONE)
            continue;
        uint32_t thread = trace->calls.at[call].thread;
        bool is_ours = trace->streams.at[trace->ops.at[i].stream].device == devices[text];

        sets_marks[thread] |= is_ours;
        marks.has_own_steps[thread] = !sets_marks[thread];
        if (is_ours && call >= next_call) {
            TC_APPEND(pool, marks.times, trace->calls.at[call].start_ns);
            next_call = call + 1;
        }
    }
    return marks;
}

static struct tc_step_marks choose_marks(const struct tc_prepared *prepared, const char *pattern,
                                         struct tc_pool *pool)
{
    struct families families = find_families(prepared, pattern, pool);
    uint32_t chosen = family_named(&families, pattern ? pattern : PROFILER_STEP);

    if (chosen != TC_NONE)
        return mark_by_range(prepared, families, chosen, pool);
    if (pattern) {
        struct tc_step_marks marks = mark_by_call(prepared, pattern, pool);
        return marks.times.count > 1 ? marks : (struct tc_step_marks){0};
    }
    const char *beat = tc_infer_step_marker(prepared, pool);
    struct tc_step_marks inferred =
        beat ? mark_by_operation(prepared, beat, pool) : (struct tc_step_marks){0};
    chosen = choose_family(prepared, &families, inferred.times.count);
    return chosen == TC_NONE ? inferred : mark_by_range(prepared, families, chosen, pool);
}

struct tc_step_marks tc_find_steps(const struct tc_prepared *prepared, const char *pattern,
                                   struct tc_pool *pool)
{
    struct tc_step_marks marks = choose_marks(prepared, pattern, pool);

    tc_time_marks(prepared, &marks, pool);
    marks.frame = tc_frame_steps(&marks, pool);
    return marks;
}

static struct tc_interval from_origin(struct tc_interval interval, int64_t origin_ns)
{
    return (struct tc_interval){interval.start_ns - origin_ns, interval.end_ns - origin_ns};
}

/* The end of a part's last range ends no step, unless it is the run's last. */
static void keep_in_frame(struct tc_step_marks *marks, int64_t window_ns, struct tc_pool *pool)
{
    struct tc_interval within = marks->frame.marks;
    bool is_range = marks->kind == TC_MARKER_RANGE;
    uint32_t kept = 0;

    for (uint32_t i = 0; i + is_range < marks->times.count; i++)
        if (marks->times.at[i] >= within.start_ns && marks->times.at[i] + is_range <= within.end_ns)
            marks->times.at[kept++] = marks->times.at[i];
    marks->times.count = kept;
    if (is_range && within.end_ns >= 0 && within.end_ns <= window_ns)
        TC_APPEND(pool, marks->times, within.end_ns);
}

struct tc_step_marks tc_mark_steps_as(const struct tc_step_marks *found,
                                      const struct tc_prepared *prepared, const char *pattern,
                                      struct tc_pool *pool)
{
    const struct tc_step_frame *frame = &found->frame;
    struct tc_step_marks marks = {.marker = found->marker, found->kind};

    if (found->kind == TC_MARKER_OPERATION) {
        marks = mark_by_operation(prepared, found->marker, pool);
    } else if (found->kind == TC_MARKER_PATTERN) {
        marks = mark_by_call(prepared, pattern, pool);
    } else if (found->kind == TC_MARKER_RANGE) {
        struct families families = find_families(prepared, pattern, pool);
        uint32_t chosen = family_named(&families, found->marker);

        if (chosen != TC_NONE)
            marks = mark_by_range(prepared, families, chosen, pool);
    }
    if (tc_has_steps(frame)) {
        marks.frame = (struct tc_step_frame){from_origin(frame->marks, prepared->origin_ns),
                                             from_origin(frame->settled, prepared->origin_ns),
                                             from_origin(frame->steady_marks, prepared->origin_ns),
                                             from_origin(frame->steady, prepared->origin_ns)};
        keep_in_frame(&marks, prepared->window_ns, pool);
    }
    tc_time_marks(prepared, &marks, pool);
    return marks;
}
