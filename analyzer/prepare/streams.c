/* The host names streams by handle and the device by number: rewrites calls to the device's. */
#include "analyzer/prepare/prepare.h"

/* A graph may run on streams of the driver's choosing, which says nothing of its handle. */
static inline uint32_t stream_that_ran(const struct tc_draft *draft, uint32_t call)
{
    const struct tc_trace *trace = draft->trace;
    const struct tc_call *submitted = &trace->calls.at[call];
    uint32_t op = draft->prepared->links[call].op;

    if (op == TC_NONE || !tc_role_has(submitted->role, TC_SUBMITS) ||
        (submitted->role == TC_ROLE_GRAPH_LAUNCH && submitted->stream != TC_NONE))
        return TC_NONE;
    return trace->ops.at[op].stream;
}

static void inherit(struct tc_stream *numbered, const struct tc_stream *named)
{
    if (named->kind != TC_STREAM_UNKNOWN)
        numbered->kind = named->kind;
    if (named->context != TC_NONE)
        numbered->context = named->context;
}

/* A stream that never ran anything still belongs to its context's device. */
static void fill_in_devices(const struct tc_draft *draft)
{
    struct tc_trace *trace = draft->trace;
    struct tc_map *device_of = tc_pool_map(draft->pool);

    for (uint32_t i = 0; i < trace->streams.count; i++)
        if (trace->streams.at[i].device != TC_NONE)
            tc_pool_put(draft->pool, device_of, trace->streams.at[i].context,
                        trace->streams.at[i].device);
    for (uint32_t i = 0; i < trace->streams.count; i++)
        if (trace->streams.at[i].device == TC_NONE)
            trace->streams.at[i].device = tc_map_get(device_of, trace->streams.at[i].context);
    tc_pool_release(draft->pool, device_of);
}

/* By call: the stream of its thread's nearest work outside graphs, before it or after it. */
static uint32_t *eager_neighbours(const struct tc_draft *draft, struct tc_pool *scratch, bool after)
{
    const struct tc_trace *trace = draft->trace;
    uint32_t *nearest = tc_pool_indexes(scratch, trace->threads.count);
    uint32_t *neighbours = TC_NEW(scratch, uint32_t, trace->calls.count);

    for (uint32_t n = 0; n < trace->calls.count; n++) {
        uint32_t i = after ? trace->calls.count - 1 - n : n;
        const struct tc_call *call = &trace->calls.at[i];
        uint32_t ran = call->role == TC_ROLE_GRAPH_LAUNCH ? TC_NONE : stream_that_ran(draft, i);

        if (ran != TC_NONE)
            nearest[call->thread] = ran;
        neighbours[i] = nearest[call->thread];
    }
    return neighbours;
}

static bool is_graph_without_stream(const struct tc_call *call)
{
    return call->role == TC_ROLE_GRAPH_LAUNCH && call->stream == TC_NONE;
}

/*
 * Imports do not say on which stream a graph was launched, and a graph with branches runs on
 * streams of the driver's. Take that of the neighbouring eager work, above all if the graph used it
 * too.
 */
static void guess_streams_of_graphs(const struct tc_draft *draft)
{
    struct tc_trace *trace = draft->trace;
    bool has_any = false;

    for (uint32_t i = 0; i < trace->calls.count && !has_any; i++)
        has_any = is_graph_without_stream(&trace->calls.at[i]);
    if (!has_any)
        return;
    struct tc_pool *scratch = tc_pool_within(draft->pool);
    const uint32_t *before = eager_neighbours(draft, scratch, false),
                   *after = eager_neighbours(draft, scratch, true);
    bool *has_branches = TC_NEW(scratch, bool, trace->calls.count);

    for (uint32_t i = 0; i < trace->ops.count; i++) {
        uint32_t call = draft->prepared->op_calls[i], stream = trace->ops.at[i].stream;

        if (call == TC_NONE || !is_graph_without_stream(&trace->calls.at[call]))
            continue;
        has_branches[call] |= stream != stream_that_ran(draft, call);
        if (stream == before[call] || stream == after[call])
            trace->calls.at[call].stream = stream;
    }
    for (uint32_t i = 0; i < trace->calls.count; i++)
        if (has_branches[i] && trace->calls.at[i].stream == TC_NONE)
            trace->calls.at[i].stream = after[i] != TC_NONE ? after[i] : before[i];
    tc_pool_release(draft->pool, scratch);
}

void tc_unify_streams(const struct tc_draft *draft)
{
    struct tc_trace *trace = draft->trace;
    uint32_t *meaning = tc_pool_indexes(draft->pool, trace->streams.count);

    guess_streams_of_graphs(draft);

    /* A handle means the stream of its latest submission, or before that of its first. */
    for (uint32_t i = trace->calls.count; i-- > 0;) {
        uint32_t named = trace->calls.at[i].stream, ran = stream_that_ran(draft, i);
        if (named != TC_NONE && ran != TC_NONE)
            meaning[named] = ran;
    }
    for (uint32_t i = 0; i < trace->calls.count; i++) {
        struct tc_call *call = &trace->calls.at[i];
        uint32_t ran = stream_that_ran(draft, i);

        if (call->stream != TC_NONE && ran != TC_NONE) {
            meaning[call->stream] = ran;
            inherit(&trace->streams.at[ran], &trace->streams.at[call->stream]);
        }
        if (ran != TC_NONE)
            call->stream = ran;
        else if (call->stream != TC_NONE && meaning[call->stream] != TC_NONE)
            call->stream = meaning[call->stream];
    }
    tc_pool_release(draft->pool, meaning);
    fill_in_devices(draft);
}
