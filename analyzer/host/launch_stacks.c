/*
 * A stack for every launch would cost too much, so only some have one. Programs repeat themselves:
 * any other launch takes the latest stack of the same kernel after the same few submissions.
 */
#include "analyzer/host/host.h"

/* How much of a thread's history has to agree, a byte for each call: the closest match first. */
static const uint64_t histories[] = {UINT64_MAX, UINT64_C(0xffff), 0};

struct inference {
    struct tc_host_time *host;
    struct tc_pool *pool;
    struct tc_map *stacks[TC_LENGTH(histories)];
};

static uint64_t mix(uint64_t value)
{
    return (value ^ value >> 29) * UINT64_C(0x9e3779b97f4a7c15);
}

static void learn(struct inference *inference, uint64_t history, uint64_t kind, uint32_t stack,
                  bool replaces)
{
    for (size_t i = 0; i < TC_LENGTH(histories); i++) {
        uint64_t key = mix(history & histories[i]) + kind;

        if (replaces || tc_map_get(inference->stacks[i], key) == TC_NONE)
            tc_pool_put(inference->pool, inference->stacks[i], key, stack);
    }
}

static uint32_t recall(const struct inference *inference, uint64_t history, uint64_t kind)
{
    uint32_t stack = TC_NONE;

    for (size_t i = 0; i < TC_LENGTH(histories) && stack == TC_NONE; i++)
        stack = tc_map_get(inference->stacks[i], mix(history & histories[i]) + kind);
    return stack;
}

/* The first pass finds the first stack of each kind, for the launches before it. */
static void pass(struct inference *inference, bool fills)
{
    const struct tc_graph *graph = inference->host->graph;
    const struct tc_trace *trace = graph->trace;
    uint64_t *history = TC_NEW(inference->pool, uint64_t, trace->threads.count);
    uint32_t *stacks = inference->host->launch_stacks;

    for (uint32_t i = 0; i < trace->calls.count; i++) {
        const struct tc_call *call = &trace->calls.at[i];
        uint32_t op = graph->prepared->links[i].op;
        uint32_t name = op == TC_NONE ? call->name : trace->ops.at[op].name;
        uint64_t kind = mix(tc_pair(call->thread, name) + 1);

        if (!tc_role_has(call->role, TC_SUBMITS | TC_SYNCS))
            continue;
        if (tc_role_has(call->role, TC_SUBMITS) && stacks[i] != TC_NONE)
            learn(inference, history[call->thread], kind, stacks[i], fills);
        else if (tc_role_has(call->role, TC_SUBMITS) && fills)
            stacks[i] = recall(inference, history[call->thread], kind);
        history[call->thread] = history[call->thread] << 8 | kind >> 56;
    }
}

/* Samples that were made from spans are exact, and have the operators that a call's stack lacks. */
static void take_stacks_from_spans(struct tc_host_time *host, struct tc_pool *pool)
{
    const struct tc_trace *trace = host->graph->trace;
    const struct tc_sample *samples = trace->samples.at;
    uint32_t *next = tc_pool_indexes(pool, trace->threads.count);

    for (uint32_t i = trace->samples.count; i-- > 0;)
        next[samples[i].thread] = i;
    for (uint32_t i = 0; i < trace->calls.count; i++) {
        const struct tc_call *call = &trace->calls.at[i];
        int64_t middle = call->start_ns + (call->end_ns - call->start_ns) / 2;
        uint32_t at = next[call->thread];

        while (at < trace->samples.count && samples[at].thread == call->thread &&
               samples[at].end_ns <= middle)
            at++;
        next[call->thread] = at;
        if (at < trace->samples.count && samples[at].thread == call->thread &&
            samples[at].start_ns <= middle && samples[at].count == 0 &&
            samples[at].stack != TC_NONE &&
            trace->frames.at[trace->stacks.at[samples[at].stack].frame].flags != 0)
            host->launch_stacks[i] = samples[at].stack;
    }
}

static void mark_launching_lines(struct tc_host_time *host, struct tc_pool *pool)
{
    const struct tc_trace *trace = host->graph->trace;
    bool *is_marked = TC_NEW(pool, bool, trace->stacks.count);

    for (uint32_t i = 0; i < trace->calls.count; i++) {
        if (!tc_role_has(trace->calls.at[i].role, TC_SUBMITS | TC_SYNCS))
            continue;
        for (uint32_t at = host->launch_stacks[i]; at != TC_NONE && !is_marked[at];
             at = trace->stacks.at[at].caller) {
            is_marked[at] = true;
            host->launches_at[tc_line_of(host->frames, trace->stacks.at[at].frame)] = true;
        }
    }
}

void tc_infer_launch_stacks(struct tc_host_time *host, struct tc_pool *pool)
{
    const struct tc_trace *trace = host->graph->trace;
    bool has_spans = trace->samples.count > 0 && trace->source != TC_SOURCE_TRACECP;
    bool has_launch_stacks = false;

    host->launches_at = TC_NEW(pool, bool, trace->frames.count);
    if (trace->stacks.count == 0)
        return;
    struct inference inference = {host, .pool = tc_pool_within(pool)};

    host->launch_stacks = TC_ROOM(pool, uint32_t, trace->calls.count);
    for (uint32_t i = 0; i < trace->calls.count; i++) {
        const struct tc_call *call = &trace->calls.at[i];

        host->launch_stacks[i] = call->stack;
        has_launch_stacks |= call->stack != TC_NONE && tc_role_has(call->role, TC_LAUNCHES);
    }
    if (has_spans)
        take_stacks_from_spans(host, inference.pool);
    /* Where a profiler has no stack for a launch, it was not made like the others. */
    if (has_launch_stacks && trace->source != TC_SOURCE_KINETO) {
        for (size_t i = 0; i < TC_LENGTH(histories); i++)
            inference.stacks[i] = tc_pool_map(inference.pool);
        pass(&inference, false);
        pass(&inference, true);
    }
    mark_launching_lines(host, inference.pool);
    tc_pool_release(pool, inference.pool);
}
