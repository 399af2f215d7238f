/*
 * A call's stack is that of the innermost scope around it: a Python function's span or, in old
 * traces, an operator that has a "Call stack" argument. Samples have the same Python frames, with
 * the operators and ranges among them.
 */
#include <stdlib.h>

#include "common/array.h"
#include "inputs/activities.h"
#include "inputs/kineto_import.h"
#include "inputs/span_samples.h"

#define NOT_BUILT (TC_NONE - 1)

/* Sorted by thread, then outer before inner. */
struct scopes {
    struct tc_scope *at;
    uint32_t count;
};

struct stacker {
    struct tc_kineto *kineto;
    struct tc_trace *trace;
    struct scopes functions, operators;
    struct scopes backward_passes; /* all on thread 0; `text` is an index into `functions` */
    struct tc_map frames, call_stacks;
    struct tc_map activities; /* by name of a function with no frame */
    struct tc_map grafts;     /* by a stack and the caller that it is put on */
    TC_ARRAY(uint32_t) unbuilt;
};

static int compare_scopes(const void *left, const void *right)
{
    const struct tc_scope *a = left, *b = right;

    if (a->thread != b->thread)
        return a->thread < b->thread ? -1 : 1;
    if (a->start_ns != b->start_ns)
        return a->start_ns < b->start_ns ? -1 : 1;
    if (a->end_ns != b->end_ns)
        return a->end_ns > b->end_ns ? -1 : 1;
    return (a->parent > b->parent) - (a->parent < b->parent);
}

static uint32_t enclosing(struct scopes scopes, uint32_t from, const struct tc_scope *inner)
{
    if (from == TC_NONE || scopes.at[from].thread != inner->thread)
        return TC_NONE;
    while (from != TC_NONE &&
           (scopes.at[from].end_ns < inner->end_ns || scopes.at[from].end_ns <= inner->start_ns))
        from = scopes.at[from].parent;
    return from;
}

static void nest(struct scopes scopes)
{
    bool sorted = true;

    /* Until it is known, `parent` holds the order in the file, which has callers first. */
    for (uint32_t i = 0; i < scopes.count; i++) {
        scopes.at[i].parent = i;
        scopes.at[i].stack = NOT_BUILT;
        sorted = sorted && (i == 0 || compare_scopes(&scopes.at[i - 1], &scopes.at[i]) < 0);
    }
    if (!sorted)
        qsort(scopes.at, scopes.count, sizeof *scopes.at, compare_scopes);
    for (uint32_t i = 0; i < scopes.count; i++)
        scopes.at[i].parent = enclosing(scopes, i - 1, &scopes.at[i]);
}

static uint32_t scope_around(struct scopes scopes, struct tc_scope inner)
{
    uint32_t low = 0, high = scopes.count;

    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        const struct tc_scope *scope = &scopes.at[middle];

        if (scope->thread != inner.thread ? scope->thread < inner.thread
                                          : scope->start_ns <= inner.start_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return enclosing(scopes, low - 1, &inner);
}

/* From "file(line): function". Built-in functions and modules have no source, and give TC_NONE. */
static uint32_t parse_frame(struct stacker *stacker, struct tc_text text, uint32_t flags)
{
    struct tc_builder *builder = &stacker->kineto->builder;
    const char *close = tc_text_find(text, "): ");
    const char *open = close ? memrchr(text.at, '(', (size_t)(close - text.at)) : NULL;
    int64_t line;

    if (!open || !tc_decimal_parse_int64(open + 1, (size_t)(close - open - 1), 0, &line))
        return TC_NONE;
    struct tc_text function = {close + 3, text.length - (size_t)(close + 3 - text.at)};
    struct tc_frame frame = {.module = TC_NONE, .source = TC_NONE, .flags = flags};
    frame.function = tc_builder_intern(builder, function);
    frame.file = tc_builder_intern(builder, (struct tc_text){text.at, (size_t)(open - text.at)});
    frame.line = tc_id_of(line) == TC_NONE ? 0 : (uint32_t)line;
    return tc_trace_frame(stacker->trace, &frame);
}

static uint32_t push_frame(struct tc_trace *trace, uint32_t frame, uint32_t caller)
{
    return frame == TC_NONE ? caller : tc_trace_stack(trace, frame, caller);
}

static uint32_t function_frame(struct stacker *stacker, uint32_t name)
{
    struct tc_builder *builder = &stacker->kineto->builder;
    uint32_t frame = tc_map_get(&stacker->frames, name);

    if (frame == TC_NONE && tc_map_get(&stacker->activities, name) == TC_NONE) {
        struct tc_text text = tc_text_of(tc_trace_text(stacker->trace, name));

        frame = parse_frame(stacker, text, TC_FRAME_PYTHON | TC_FRAME_DEFINITION_LINE);
        if (frame != TC_NONE)
            tc_builder_remember(builder, &stacker->frames, name, frame);
        else
            tc_builder_remember(builder, &stacker->activities, name, tc_activity_of_built_in(text));
    }
    return frame;
}

static uint32_t function_stack(struct stacker *stacker, uint32_t index)
{
    struct tc_scope *scopes = stacker->functions.at;

    for (; index != TC_NONE && scopes[index].stack == NOT_BUILT; index = scopes[index].parent)
        TC_BUILDER_PUSH(&stacker->kineto->builder, stacker->unbuilt, index);
    uint32_t stack = index == TC_NONE ? TC_NONE : scopes[index].stack;
    while (stacker->unbuilt.count) {
        struct tc_scope *scope = &scopes[stacker->unbuilt.at[--stacker->unbuilt.count]];

        stack = push_frame(stacker->trace, function_frame(stacker, scope->text), stack);
        scope->stack = stack;
    }
    return stack;
}

/* The argument lists frames innermost first, between semicolons, with the lines being run. */
static uint32_t operator_stack(struct stacker *stacker, uint32_t index)
{
    if (index == TC_NONE)
        return TC_NONE;
    uint32_t text = stacker->operators.at[index].text;
    uint32_t stack = tc_map_get(&stacker->call_stacks, text);
    if (stack != TC_NONE)
        return stack;

    const struct tc_interned *list = &stacker->kineto->call_stacks.items.at[text];
    for (size_t end = list->length; end > 0;) {
        const char *semicolon = memrchr(list->bytes, ';', end);
        size_t start = semicolon ? (size_t)(semicolon - list->bytes) + 1 : 0;
        struct tc_text frame = {list->bytes + start, end - start};

        stack = push_frame(stacker->trace, parse_frame(stacker, frame, TC_FRAME_PYTHON), stack);
        end = semicolon ? start - 1 : 0;
    }
    if (stack != TC_NONE)
        tc_builder_remember(&stacker->kineto->builder, &stacker->call_stacks, text, stack);
    return stack;
}

/* For a stretch of a thread that has no Python function of its own. */
static uint32_t borrowed_stack(struct stacker *stacker, struct tc_scope inner)
{
    uint32_t stack = operator_stack(stacker, scope_around(stacker->operators, inner));

    if (stack != TC_NONE)
        return stack;
    /* The autograd thread runs no Python: it works for the backward() that waits meanwhile. */
    inner.thread = 0;
    uint32_t pass = scope_around(stacker->backward_passes, inner);
    return pass == TC_NONE ? TC_NONE
                           : function_stack(stacker, stacker->backward_passes.at[pass].text);
}

static uint32_t stack_of(struct stacker *stacker, const struct tc_call *call)
{
    struct tc_scope inner = {
        .start_ns = call->start_ns, .end_ns = call->end_ns, .thread = call->thread};
    uint32_t stack = function_stack(stacker, scope_around(stacker->functions, inner));

    return stack != TC_NONE ? stack : borrowed_stack(stacker, inner);
}

static bool has_only_ranges(const struct tc_trace *trace, uint32_t stack)
{
    for (; stack != TC_NONE; stack = trace->stacks.at[stack].caller)
        if (!(trace->frames.at[trace->stacks.at[stack].frame].flags & TC_FRAME_RANGE))
            return false;
    return true;
}

static uint32_t graft(struct stacker *stacker, uint32_t stack, uint32_t caller)
{
    struct tc_builder *builder = &stacker->kineto->builder;
    struct tc_trace *trace = stacker->trace;

    if (stack == TC_NONE || caller == TC_NONE)
        return stack == TC_NONE ? caller : stack;
    uint32_t whole = tc_map_get(&stacker->grafts, tc_pair(stack, caller));
    if (whole != TC_NONE)
        return whole;
    for (uint32_t at = stack; at != TC_NONE; at = trace->stacks.at[at].caller)
        TC_BUILDER_PUSH(builder, stacker->unbuilt, trace->stacks.at[at].frame);
    for (whole = caller; stacker->unbuilt.count;)
        whole = tc_trace_stack(trace, stacker->unbuilt.at[--stacker->unbuilt.count], whole);
    if (whole != TC_NONE)
        tc_builder_remember(builder, &stacker->grafts, tc_pair(stack, caller), whole);
    return whole;
}

static struct tc_nest nest_in(void *context, const struct tc_span *span, uint32_t caller)
{
    struct stacker *stacker = context;

    if (span->kind == TC_SPAN_FUNCTION) {
        uint32_t frame = function_frame(stacker, span->name);
        uint32_t activity = tc_map_get(&stacker->activities, span->name);

        return (struct tc_nest){push_frame(stacker->trace, frame, caller),
                                activity == TC_NONE ? TC_ACTIVITY_UNKNOWN : (uint8_t)activity};
    }
    if (span->kind == TC_SPAN_OPERATOR &&
        (stacker->operators.count || stacker->backward_passes.count) &&
        has_only_ranges(stacker->trace, caller)) {
        struct tc_scope inner = {
            .start_ns = span->start_ns, .end_ns = span->end_ns, .thread = span->thread};

        caller = graft(stacker, borrowed_stack(stacker, inner), caller);
    }
    return (struct tc_nest){.stack = tc_push_span_frame(&stacker->kineto->builder, span, caller)};
}

/* Grouped by thread, which as a rule leaves nothing to sort. */
static bool gather_functions(struct stacker *stacker)
{
    const struct tc_trace *trace = stacker->trace;
    uint32_t *next = calloc(trace->threads.count + 1, sizeof *next);
    struct scopes *functions = &stacker->functions;

    if (!next)
        return false;
    for (uint32_t i = 0; i < trace->spans.count; i++)
        next[trace->spans.at[i].thread + 1] += trace->spans.at[i].kind == TC_SPAN_FUNCTION;
    for (uint32_t i = 0; i < trace->threads.count; i++)
        next[i + 1] += next[i];
    functions->count = next[trace->threads.count];
    functions->at = calloc(functions->count + 1, sizeof *functions->at);
    for (uint32_t i = 0; functions->at && i < trace->spans.count; i++) {
        const struct tc_span *span = &trace->spans.at[i];

        if (span->kind == TC_SPAN_FUNCTION)
            functions->at[next[span->thread]++] =
                (struct tc_scope){span->start_ns, span->end_ns, span->thread, span->name, 0, 0};
    }
    free(next);
    return functions->at != NULL;
}

static void gather_backward_passes(struct stacker *stacker)
{
    TC_ARRAY(struct tc_scope) passes = {0};

    for (uint32_t i = 0; i < stacker->functions.count; i++) {
        const struct tc_scope *scope = &stacker->functions.at[i];
        const char *name = tc_trace_text(stacker->trace, scope->text);

        if (strncmp(name, "<built-in method run_backward ", 30) == 0)
            TC_BUILDER_PUSH(&stacker->kineto->builder, passes,
                            (struct tc_scope){scope->start_ns, scope->end_ns, 0, i, 0, 0});
    }
    stacker->backward_passes = (struct scopes){passes.at, passes.count};
}

void tc_kineto_add_stacks(struct tc_kineto *kineto)
{
    struct tc_trace *trace = kineto->builder.trace;
    struct stacker stacker = {
        .kineto = kineto,
        .trace = trace,
        .operators = {kineto->operator_scopes.at, kineto->operator_scopes.count},
    };

    if (!gather_functions(&stacker)) {
        trace->out_of_memory = true;
        return;
    }
    nest(stacker.functions);
    nest(stacker.operators);
    gather_backward_passes(&stacker);
    nest(stacker.backward_passes);
    if (stacker.functions.count || stacker.operators.count)
        for (uint32_t i = 0; i < trace->calls.count; i++)
            if (trace->calls.at[i].role != TC_ROLE_INERT)
                trace->calls.at[i].stack = stack_of(&stacker, &trace->calls.at[i]);
    tc_sample_spans(&kineto->builder, nest_in, &stacker);
    free(stacker.functions.at);
    free(stacker.backward_passes.at);
    free(stacker.unbuilt.at);
    tc_map_free(&stacker.frames);
    tc_map_free(&stacker.call_stacks);
    tc_map_free(&stacker.activities);
    tc_map_free(&stacker.grafts);
}
