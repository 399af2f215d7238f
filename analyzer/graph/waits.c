/* When a call blocks the host, and on what. */
#include <string.h>

#include "analyzer/graph/builder.h"

enum wait_style {
    WAIT_NONE,
    WAIT_EARLIER_WORK,
    WAIT_OWN_OP,
    WAIT_THEN_STAGE, /* for earlier work; then it copies to a staging buffer */
    WAIT_DRAIN       /* for earlier work, once, and not by the user's choice */
};

struct tc_wait_state {
    bool launches_block;
    bool has_submitted;
    uint8_t *startups; /* by text: of a call's name, or whether a kernel has been launched */
    bool *seen_stacks;
    bool *first_launch; /* by thread */
};

static const struct tc_op *op_of(const struct tc_builder *builder, uint32_t call)
{
    uint32_t op = builder->prepared->links[call].op;

    return op == TC_NONE ? NULL : &builder->trace->ops.at[op];
}

/* As under CUDA_LAUNCH_BLOCKING=1. Short kernels can end before their launch returns anyway. */
static bool do_launches_block(const struct tc_builder *builder)
{
    int64_t long_kernels = 0, awaited = 0;

    for (uint32_t i = 0; i < builder->trace->calls.count; i++) {
        const struct tc_call *call = &builder->trace->calls.at[i];
        const struct tc_op *op = op_of(builder, i);

        if (call->role == TC_ROLE_LAUNCH && op && op->end_ns - op->start_ns >= TC_SLOW_CALL_NS) {
            long_kernels++;
            awaited += op->end_ns <= call->end_ns + TC_CLOCK_SLACK_NS;
        }
    }
    return awaited >= TC_FEWEST_BLOCKED_LAUNCHES &&
           awaited * 100 >= long_kernels * TC_BLOCKED_LAUNCHES_PERCENT;
}

void tc_waits_init(struct tc_builder *builder)
{
    builder->waits = TC_NEW(builder->pool, struct tc_wait_state, 1);
    builder->waits->launches_block = do_launches_block(builder);
    builder->waits->startups = TC_NEW(builder->pool, uint8_t, tc_trace_text_count(builder->trace));
    if (builder->prepared->earlier_uses)
        memcpy(builder->waits->startups, builder->prepared->earlier_uses,
               tc_trace_text_count(builder->trace));
    builder->waits->has_submitted = builder->prepared->follows_work;
    builder->waits->seen_stacks = TC_NEW(builder->pool, bool, builder->trace->stacks.count);
    builder->waits->first_launch = TC_NEW(builder->pool, bool, builder->trace->threads.count);
}

static bool ends_during(struct tc_point work, const struct tc_call *call)
{
    return work.time_ns > call->start_ns && work.time_ns <= call->end_ns + TC_CLOCK_SLACK_NS &&
           call->end_ns - call->start_ns > TC_SLOW_CALL_NS;
}

static void decide_for_copy(struct tc_wait *wait, const struct tc_call *call,
                            const struct tc_op *op)
{
    bool is_async = call->role == TC_ROLE_COPY_ASYNC;
    enum tc_memory memory = op ? op->memory : TC_MEMORY_UNKNOWN;

    if (call->direction == TC_DEVICE_TO_DEVICE || (is_async && memory != TC_MEMORY_PAGEABLE))
        return;
    if (!op) {
        wait->style = WAIT_EARLIER_WORK;
    } else if (call->direction == TC_HOST_TO_DEVICE && memory != TC_MEMORY_PINNED) {
        if (!is_async || op->bytes > TC_LARGEST_BUFFERED_UPLOAD ||
            ends_during(wait->earlier_work, call))
            wait->style = WAIT_THEN_STAGE;
    } else {
        wait->style = WAIT_OWN_OP;
        wait->must = call->direction == TC_DEVICE_TO_HOST || call->direction == TC_HOST_TO_DEVICE;
    }
}

static bool releases(struct tc_point work, const struct tc_call *call)
{
    return ends_during(work, call) && work.time_ns >= call->end_ns - TC_SLOW_CALL_NS;
}

static bool may_share_device(const struct tc_trace *trace, uint32_t stream, uint32_t other)
{
    return stream == TC_NONE || trace->streams.at[stream].device == trace->streams.at[other].device;
}

/* Where the guess does not explain a long wait, the work that ended as the call returned does. */
static bool correct_guess(struct tc_builder *builder, struct tc_wait *wait,
                          const struct tc_call *call)
{
    struct tc_point guess = wait->earlier_work;

    if (call->end_ns - call->start_ns <= TC_SLOW_CALL_NS || releases(guess, call) ||
        call->flags & TC_CALL_UNFINISHED)
        return false;
    struct tc_point latest = tc_latest_end(builder, call->end_ns);
    if (!releases(latest, call) || !may_share_device(builder->trace, call->stream, latest.stream))
        return false;
    wait->earlier_work =
        guess.time_ns < latest.time_ns ? tc_join(builder, guess, latest, TC_EDGE_JOIN) : latest;
    return true;
}

static void decide_for_sync(struct tc_builder *builder, struct tc_wait *wait,
                            const struct tc_call *call, uint32_t stream)
{
    bool on_event = call->role == TC_ROLE_EVENT_SYNC || call->role == TC_ROLE_EVENT_QUERY;
    bool is_known = on_event ? tc_event_is_known(builder, call->event) : call->stream != TC_NONE;

    if (call->role == TC_ROLE_DEVICE_SYNC)
        wait->earlier_work = tc_context_work(builder, stream);
    else if (on_event && is_known)
        wait->earlier_work = tc_event_work(builder, call->event);
    else
        wait->earlier_work = tc_stream_work(builder, stream);
    if (call->flags & TC_CALL_SHARED_EVENT)
        wait->earlier_work =
            tc_await_signal(builder, wait->earlier_work, TC_NONE, wait->earlier_work.node != 0);
    /* A primary context's sync also waits for its green contexts, whose streams have other ids. */
    if ((!is_known || call->role == TC_ROLE_DEVICE_SYNC) && correct_guess(builder, wait, call))
        builder->graph->guesses.matched_streams++;
    else
        builder->graph->guesses.last_streams += !is_known && call->role != TC_ROLE_DEVICE_SYNC;
    wait->style = WAIT_EARLIER_WORK;
    wait->must = is_known && !(call->flags & (TC_CALL_FAILED | TC_CALL_UNFINISHED));
}

static void decide_for_launch(struct tc_builder *builder, struct tc_wait *wait,
                              const struct tc_call *call, const struct tc_op *op)
{
    struct tc_wait_state *state = builder->waits;

    state->first_launch[call->thread] = op && !state->startups[op->name];
    if (op)
        state->startups[op->name] = 1;
    if (state->launches_block && op) {
        wait->style = WAIT_OWN_OP;
    } else if (state->first_launch[call->thread]) {
        wait->earlier_work = tc_context_work(builder, call->stream);
        wait->style = ends_during(wait->earlier_work, call) ? WAIT_DRAIN : WAIT_NONE;
    }
}

static bool builds_a_graph(const struct tc_builder *builder, const struct tc_call *call)
{
    return call->role == TC_ROLE_SETUP &&
           strstr(tc_trace_text(builder->trace, call->name), "Graph");
}

void tc_begin_wait(struct tc_builder *builder, uint32_t index)
{
    const struct tc_call *call = &builder->trace->calls.at[index];
    uint8_t *facts = &builder->graph->facts[index];
    struct tc_builder_thread *thread = &builder->threads[call->thread];
    struct tc_wait *wait = &thread->wait;
    const struct tc_op *op = op_of(builder, index);
    uint32_t stream = call->stream != TC_NONE ? call->stream : thread->last_stream;

    *wait = (struct tc_wait){0};
    if (tc_role_waits_for_callback(call->role)) {
        *wait = (struct tc_wait){tc_context_work(builder, stream), .style = WAIT_EARLIER_WORK};
    } else if (tc_role_has(call->role, TC_SYNCS) || call->flags & TC_CALL_POLLS) {
        decide_for_sync(builder, wait, call, stream);
    } else if (call->flags & (TC_CALL_FAILED | TC_CALL_CAPTURED)) {
        return;
    } else if (tc_role_has(call->role, TC_COPIES)) {
        wait->earlier_work = tc_stream_work(builder, stream);
        decide_for_copy(wait, call, op);
    } else if (call->role == TC_ROLE_MEMSET && op && op->memory == TC_MEMORY_PINNED) {
        *wait = (struct tc_wait){tc_stream_work(builder, stream), .style = WAIT_OWN_OP};
    } else if (call->role == TC_ROLE_LAUNCH) {
        decide_for_launch(builder, wait, call, op);
    } else if (call->role == TC_ROLE_FREE) {
        *wait = (struct tc_wait){tc_context_work(builder, stream), .style = WAIT_EARLIER_WORK};
    } else if (tc_role_has(call->role, TC_MAY_DRAIN) && !builds_a_graph(builder, call)) {
        wait->earlier_work = tc_context_work(builder, stream);
        wait->style = ends_during(wait->earlier_work, call) ? WAIT_DRAIN : WAIT_NONE;
    }
    if (wait->style == WAIT_THEN_STAGE)
        *facts |= TC_FACT_STAGES;
    if (wait->earlier_work.time_ns > call->start_ns &&
        (wait->style || tc_role_has(call->role, TC_COPIES)))
        *facts |= TC_FACT_FOUND_BUSY;
    if (op && call->stream != TC_NONE)
        wait->queue_head = tc_queue_head(builder, call->stream);
}

static bool could_have_waited(struct tc_point work, const struct tc_call *call)
{
    return work.node != 0 && work.time_ns <= call->end_ns + TC_CLOCK_SLACK_NS;
}

/* False if its name has been start-up too often to be a one-off. */
static bool count_startup(struct tc_wait_state *state, const struct tc_call *call)
{
    if (state->startups[call->name] == TC_MOST_STARTUPS_OF_A_CALL)
        return false;
    state->startups[call->name]++;
    return true;
}

/* One-off work hides in ordinary calls, and other tools' traces do not mark it. */
static bool is_startup(struct tc_builder *builder, const struct tc_call *call, int64_t own_ns)
{
    struct tc_wait_state *state = builder->waits;

    /* Modules are loaded by the hundred, but a graph that is built in every step is the step's. */
    if (builds_a_graph(builder, call))
        return count_startup(state, call);
    if (call->role == TC_ROLE_SETUP)
        return true;
    if (own_ns < TC_FIRST_USE_NS || call->flags & TC_CALL_UNFINISHED ||
        !tc_device_covers(builder->trace, call->end_ns))
        return false;
    if (call->role == TC_ROLE_LAUNCH && tc_has_device_evidence(builder->prepared))
        return state->first_launch[call->thread];
    /* A line that has run before is slow for another reason. */
    if (call->stack != TC_NONE && state->seen_stacks[call->stack] &&
        builder->trace->source == TC_SOURCE_TRACECP)
        return false;
    bool may_be_blocked = tc_role_has(call->role, TC_SYNCS | TC_QUERIES | TC_SUBMITS | TC_ORDERS) &&
                          call->role != TC_ROLE_LAUNCH;
    if (!state->has_submitted && state->startups[call->name] == 0 && !may_be_blocked)
        own_ns = TC_STARTUP_NS;
    return own_ns >= TC_STARTUP_NS && !may_be_blocked && count_startup(state, call);
}

static void note_startup(struct tc_builder *builder, uint32_t index, int64_t free_from_ns)
{
    const struct tc_call *call = &builder->trace->calls.at[index];
    const struct tc_op *op = op_of(builder, index);
    struct tc_stretch own = {TC_MAX(call->start_ns, free_from_ns), call->end_ns, call->thread,
                             TC_CATEGORY_STARTUP};

    bool is_first_use = call->role == TC_ROLE_LAUNCH && builder->waits->first_launch[call->thread];
    bool is_settled = tc_is_settled(builder->graph, call->start_ns);

    if (builder->threads[call->thread].wait.style == WAIT_DRAIN
            ? !tc_role_has(call->role, TC_CONTROLS)
            : is_settled &&
                  (is_first_use || (tc_role_has(call->role, TC_MANAGES) &&
                                    !tc_role_has(call->role, TC_MAY_BLOCK | TC_CONTROLS))))
        builder->graph->facts[index] |= TC_FACT_STALLS;
    if (!is_settled && is_startup(builder, call, own.end_ns - own.start_ns)) {
        builder->graph->facts[index] |= TC_FACT_STARTUP;
        TC_APPEND(builder->graph_pool, builder->graph->one_offs.list, own);
    } else if (op && !builder->waits->has_submitted &&
               op->start_ns - own.start_ns > TC_STARTUP_NS &&
               builder->prepared->links[index].op == 0) {
        own.end_ns = TC_MIN(own.end_ns, op->start_ns);
        TC_APPEND(builder->graph_pool, builder->graph->one_offs.list, own);
    }
    builder->waits->has_submitted |= tc_call_submits(call);
    if (call->stack != TC_NONE)
        builder->waits->seen_stacks[call->stack] = true;
}

static struct tc_point awaited_work(struct tc_builder *builder, const struct tc_call *call)
{
    const struct tc_wait *wait = &builder->threads[call->thread].wait;
    struct tc_point work = wait->style == WAIT_OWN_OP ? wait->own_op : wait->earlier_work;

    /* Other threads submit for it while it waits. */
    if (tc_role_waits_for_callback(call->role))
        return tc_latest_end(builder, call->end_ns);
    if (wait->style == WAIT_NONE || work.node == 0)
        return (struct tc_point){0};
    if (could_have_waited(work, call))
        return tc_role_has(call->role, TC_SYNCS | TC_QUERIES) && !(call->flags & TC_CALL_FAILED)
                   ? tc_pass_signal(builder, work, call->start_ns, call->end_ns)
                   : work;
    builder->graph->guesses.early_syncs += wait->must;
    return wait->must ? work : (struct tc_point){0};
}

/* Whether the user could stop this call from waiting, and a report should say so. */
static bool is_blocking(const struct tc_wait *wait, const struct tc_call *call,
                        struct tc_point work)
{
    if (wait->style == WAIT_NONE || wait->style == WAIT_DRAIN)
        return false;
    if (call->role == TC_ROLE_FREE)
        return work.node != 0 || wait->earlier_work.node == 0;
    return wait->style != WAIT_OWN_OP || work.node != 0;
}

struct tc_point tc_add_return(struct tc_builder *builder, uint32_t index)
{
    const struct tc_call *call = &builder->trace->calls.at[index];
    struct tc_builder_thread *thread = &builder->threads[call->thread];
    const struct tc_wait *wait = &thread->wait;
    struct tc_point start = thread->last, work = awaited_work(builder, call);
    struct tc_point head =
        could_have_waited(wait->queue_head, call) ? wait->queue_head : (struct tc_point){0};

    note_startup(builder, index, TC_MAX(work.time_ns, head.time_ns));
    if (tc_role_has(call->role, TC_SYNCS) && work.time_ns <= call->start_ns &&
        call->end_ns - call->start_ns > TC_UNEXPLAINED_SYNC_NS &&
        tc_device_covers(builder->trace, call->end_ns) && !(call->flags & TC_CALL_BY_PROFILER))
        builder->graph->guesses.unexplained_ns += call->end_ns - call->start_ns;
    if (wait->style == WAIT_DRAIN && work.time_ns > call->start_ns)
        TC_APPEND(builder->pool, builder->drains.list,
                  (struct tc_stretch){call->start_ns, work.time_ns, call->thread, 0});
    if (is_blocking(wait, call, work))
        builder->graph->facts[index] |= TC_FACT_WAITS;
    if (wait->style == WAIT_THEN_STAGE)
        work = tc_join(builder, start, work, TC_EDGE_SYNC);

    struct tc_point end = tc_add_node(builder, TC_NODE_CALL_END, index, call->end_ns);
    if (wait->style == WAIT_THEN_STAGE)
        tc_add_edge(builder, work, TC_EDGE_STAGING | TC_EDGE_GOES_WITH_FIX);
    else if (work.node != 0)
        tc_add_edge(builder, work, TC_EDGE_SYNC | TC_EDGE_GOES_WITH_FIX);
    bool only_waits =
        wait->style == WAIT_THEN_STAGE || (wait->style == WAIT_OWN_OP && work.node != 0);
    tc_add_edge(builder, start, only_waits ? TC_EDGE_CALL | TC_EDGE_NEVER_BINDS : TC_EDGE_CALL);
    if (head.node != 0)
        tc_add_edge(builder, head, TC_EDGE_BACK_PRESSURE);
    return end;
}
