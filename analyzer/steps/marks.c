/* Finds the repeating step: by what the user names, the profiler's marks or a repeating range. */
#include <inttypes.h>
#include <limits.h>
#include <string.h>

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

static struct families find_families(const struct tc_prepared *prepared, struct tc_pool *pool)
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

static bool names_layers(const char *name)
{
    return strcasestr(name, "layer") || strcasestr(name, "block");
}

static uint32_t choose_family(const struct tc_prepared *prepared, const struct families *families,
                              const char *pattern)
{
    int64_t half = prepared->window_ns / 2, most = 0;
    uint32_t best = TC_NONE;

    for (uint32_t i = 0; i < prepared->one_offs.list.count; i++)
        half -= (prepared->one_offs.list.at[i].end_ns - prepared->one_offs.list.at[i].start_ns) / 2;
    for (uint32_t i = 0; i < families->list.count; i++) {
        const struct family *family = &families->list.at[i];

        if (family->count > 0 && (pattern ? tc_matches(pattern, family->name)
                                          : strcmp(family->name, PROFILER_STEP) == 0))
            return i;
        if (!pattern && family->count >= TC_FEWEST_STEPS && family->total_ns > most &&
            !names_layers(family->name) &&
            (family->total_ns > half || family->calls > prepared->trace->calls.count / 2)) {
            most = family->total_ns;
            best = i;
        }
    }
    return best;
}

static int64_t last_launch(const struct tc_trace *trace)
{
    for (uint32_t i = trace->calls.count; i-- > 0;)
        if (tc_call_submits(&trace->calls.at[i]))
            return trace->calls.at[i].start_ns;
    return INT64_MAX;
}

static struct tc_step_marks mark_by_range(const struct tc_prepared *prepared, const char *pattern,
                                          struct tc_pool *pool)
{
    const struct tc_trace *trace = prepared->trace;
    struct families families = find_families(prepared, pool);
    uint32_t chosen = choose_family(prepared, &families, pattern);
    int64_t last = last_launch(trace), end = 0;

    if (chosen == TC_NONE)
        return (struct tc_step_marks){0};
    struct family *family = &families.list.at[chosen];
    struct tc_step_marks marks = {.marker = family->name};
    family->end_ns = 0;
    /* The profiler opens one more step, with nothing in it, as it stops. */
    for (uint32_t i = 0; i < trace->spans.count && trace->spans.at[i].start_ns <= last; i++) {
        const struct tc_span *span = &trace->spans.at[i];
        if (tc_span_is_range(span->kind) && families.of_text[span->name] == chosen &&
            extends(family, span)) {
            TC_APPEND(pool, marks.times, span->start_ns);
            end = span->end_ns;
        }
    }
    if (marks.times.count > 0)
        TC_APPEND(pool, marks.times, end);
    return marks;
}

/* By stack: whether it runs through FILE:LINE, where FILE may be the end of a path. */
static bool *stacks_through(const struct tc_trace *trace, const char *pattern, struct tc_pool *pool)
{
    bool *matches = TC_NEW(pool, bool, trace->stacks.count);
    const char *in_folder = tc_pool_format(pool, "*/%s", pattern);
    char place[PATH_MAX];

    for (uint32_t i = 0; i < trace->stacks.count; i++) {
        const struct tc_stack *stack = &trace->stacks.at[i];
        const struct tc_frame *frame = &trace->frames.at[stack->frame];

        snprintf(place, sizeof place, "%s:%" PRIu32,
                 frame->line && frame->file != TC_NONE ? tc_trace_text(trace, frame->file) : "",
                 frame->line);
        matches[i] = (stack->caller < i && matches[stack->caller]) ||
                     (frame->line && (tc_matches(pattern, place) || tc_matches(in_folder, place)));
    }
    return matches;
}

static struct tc_step_marks mark_by_call(const struct tc_prepared *prepared, const char *pattern,
                                         struct tc_pool *pool)
{
    const struct tc_trace *trace = prepared->trace;
    const char *anywhere = tc_pool_format(pool, "*%s*", pattern);
    const bool *at_line = stacks_through(trace, pattern, pool);
    bool *is_named = TC_NEW(pool, bool, tc_trace_text_count(trace)), has_launched = true;
    struct tc_step_marks marks = {.marker = pattern, .inferred = true};

    for (uint32_t text = 0; text < tc_trace_text_count(trace); text++)
        is_named[text] = tc_matches(anywhere, tc_trace_text(trace, text));
    for (uint32_t i = 0; i < trace->calls.count; i++) {
        const struct tc_call *call = &trace->calls.at[i];
        uint32_t op = prepared->links[i].op;
        bool is_kernel = op != TC_NONE && is_named[trace->ops.at[op].name];
        bool is_line = call->stack != TC_NONE && at_line[call->stack];

        /* One line can make several calls, as .item() does. */
        if (is_kernel || (is_line && has_launched))
            TC_APPEND(pool, marks.times, call->start_ns);
        has_launched = !is_line && (has_launched || tc_role_has(call->role, TC_LAUNCHES));
    }
    return marks.times.count > 1 ? marks : (struct tc_step_marks){0};
}

struct tc_step_marks tc_find_steps(const struct tc_prepared *prepared, const char *pattern,
                                   struct tc_pool *pool)
{
    struct tc_step_marks marks = mark_by_range(prepared, pattern, pool);

    if (marks.times.count > 0)
        return marks;
    return pattern ? mark_by_call(prepared, pattern, pool) : tc_infer_steps(prepared, pool);
}
