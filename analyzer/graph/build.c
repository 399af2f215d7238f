/* Walks through the host's calls in time order, and adds the nodes that each one causes. */
#include "analyzer/graph/builder.h"
#include "analyzer/graph/idle.h"

struct walk {
    struct tc_builder builder;
    uint32_t next_idle;             /* among the one-offs */
    uint32_t *first_ops, *next_ops; /* lists of those to add right after a call starts, by place */
    TC_ARRAY(uint32_t) open_calls;  /* the one that returns first is last */
    /* The times that the checkpoints are at, and one that never comes. */
    int64_t borders_ns[TC_CHECKPOINT_COUNT + 1];
    int borders_passed;
    int64_t latest_op_ns;
    struct tc_guesses own_guesses;
};

static void find_borders(struct walk *walk)
{
    struct tc_interval own = walk->builder.prepared->own;
    struct tc_interval steady = walk->builder.graph->marks.frame.steady_marks;

    walk->borders_ns[TC_OWN_START] = own.start_ns;
    walk->borders_ns[TC_STEADY_START] = TC_MIN(TC_MAX(steady.start_ns, own.start_ns), own.end_ns);
    walk->borders_ns[TC_STEADY_END] = TC_MIN(TC_MAX(steady.end_ns, own.start_ns), own.end_ns);
    walk->borders_ns[TC_OWN_END] = own.end_ns;
    walk->borders_ns[TC_CHECKPOINT_COUNT] = INT64_MAX;
}

/* Makes a checkpoint of the node added last, for each border that the host has now reached. */
static inline void pass_borders(struct walk *walk, int64_t time)
{
    struct tc_graph *graph = walk->builder.graph;

    for (; walk->borders_ns[walk->borders_passed] <= time; walk->borders_passed++) {
        graph->checkpoints[walk->borders_passed] = (struct tc_checkpoint){
            graph->nodes.count - 1, TC_MAX(walk->builder.node_time_ns, walk->latest_op_ns)};
        if (walk->borders_passed == TC_OWN_START)
            graph->guesses = (struct tc_guesses){0};
        if (walk->borders_passed == TC_OWN_END)
            walk->own_guesses = graph->guesses;
    }
}

static void list_ops(struct walk *walk)
{
    const struct tc_builder *builder = &walk->builder;

    walk->first_ops = tc_pool_indexes(builder->pool, builder->trace->calls.count + 1);
    walk->next_ops = TC_ROOM(builder->pool, uint32_t, builder->trace->ops.count);
    for (uint32_t i = builder->trace->ops.count; i-- > 0;) {
        uint32_t *first = &walk->first_ops[builder->prepared->op_places[i]];

        walk->next_ops[i] = *first;
        *first = i;
    }
}

static void add_ops(struct walk *walk, uint32_t place)
{
    struct tc_builder *builder = &walk->builder;

    for (uint32_t op = walk->first_ops[place]; op != TC_NONE; op = walk->next_ops[op]) {
        struct tc_point end = tc_add_op(builder, op);
        uint32_t call = builder->prepared->op_calls[op];

        walk->latest_op_ns = TC_MAX(walk->latest_op_ns, end.time_ns);
        if (call == TC_NONE)
            continue;
        struct tc_builder_thread *thread = &builder->threads[builder->trace->calls.at[call].thread];
        if (thread->call == call && end.time_ns >= thread->wait.own_op.time_ns)
            thread->wait.own_op = end;
    }
}

static void add_returns_until(struct walk *walk, int64_t time)
{
    struct tc_builder *builder = &walk->builder;

    while (walk->open_calls.count > 0) {
        uint32_t index = walk->open_calls.at[walk->open_calls.count - 1];
        const struct tc_call *call = &builder->trace->calls.at[index];
        struct tc_builder_thread *thread = &builder->threads[call->thread];

        if (call->end_ns > time)
            return;
        walk->open_calls.count--;
        builder->last_host = thread->last = tc_add_return(builder, index);
        thread->call = TC_NONE;
        tc_note_return(builder, call->thread);
    }
}

static void await_return(struct walk *walk, uint32_t index)
{
    const struct tc_call *calls = walk->builder.trace->calls.at;
    uint32_t place = walk->open_calls.count;

    TC_APPEND(walk->builder.pool, walk->open_calls, index);
    for (; place > 0 && calls[walk->open_calls.at[place - 1]].end_ns <= calls[index].end_ns;
         place--)
        walk->open_calls.at[place] = walk->open_calls.at[place - 1];
    walk->open_calls.at[place] = index;
}

/* A request is answered before the wait for the next begins, so no work can hide in idle time. */
static struct tc_point work_before_idling(struct walk *walk, int64_t now)
{
    const struct tc_stretches *one_offs = &walk->builder.graph->one_offs;
    int64_t idle_ns = 0;

    for (; walk->next_idle < one_offs->list.count; walk->next_idle++) {
        const struct tc_stretch *idle = &one_offs->list.at[walk->next_idle];

        if (idle->tag != TC_CATEGORY_IDLE || idle->end_ns > now)
            break;
        idle_ns += idle->end_ns - idle->start_ns;
    }
    if (idle_ns == 0)
        return (struct tc_point){0};
    struct tc_point work = tc_context_work(&walk->builder, TC_NONE);
    work.time_ns = TC_MAX(work.time_ns, now - idle_ns);
    return work;
}

static void add_call(struct walk *walk, uint32_t index)
{
    struct tc_builder *builder = &walk->builder;
    const struct tc_call *call = &builder->trace->calls.at[index];
    struct tc_builder_thread *thread = &builder->threads[call->thread];
    struct tc_point known_work = {0};

    add_returns_until(walk, call->start_ns);
    /* What comes after the device's records may have waited for it unseen: gains stop here. */
    if (!thread->is_past_device_records && !tc_device_covers(builder->trace, call->end_ns)) {
        thread->is_past_device_records = true;
        known_work = tc_context_work(builder, TC_NONE);
    }
    struct tc_point answered = work_before_idling(walk, call->start_ns);
    struct tc_point start = tc_add_arrival(builder, index);
    if (answered.node != 0)
        tc_add_edge(builder, answered, TC_EDGE_IDLE | TC_EDGE_NEVER_BINDS);
    if (known_work.node != 0)
        tc_add_edge(builder, known_work, TC_EDGE_JOIN | TC_EDGE_NEVER_BINDS);
    pass_borders(walk, call->start_ns);
    builder->last_host = thread->last = start;
    builder->call_starts[index] = start.node;
    thread->call = index;

    tc_begin_wait(builder, index);
    tc_order_streams(builder, call);
    if (call->stream != TC_NONE && tc_role_has(call->role, TC_SUBMITS))
        thread->last_stream = call->stream;
    await_return(walk, index);
}

/* Only the thread that called last gets its trailing time: an idle one's spans hold nothing up. */
static void add_thread_end(struct tc_builder *builder)
{
    const struct tc_trace *trace = builder->trace;
    struct tc_graph *graph = builder->graph;
    int64_t end = builder->last_host.time_ns;

    graph->last_thread = trace->spans.count > 0 ? trace->spans.at[0].thread : TC_NONE;
    if (builder->last_host.node == 0)
        return;
    graph->last_thread = trace->calls.at[tc_node_subject(graph, builder->last_host.node)].thread;
    for (uint32_t i = 0; i < trace->spans.count; i++)
        if (trace->spans.at[i].thread == graph->last_thread)
            end = TC_MAX(end, trace->spans.at[i].end_ns);
    builder->threads[graph->last_thread].last = tc_add_node(builder, TC_NODE_MARK, 0, end);
    tc_add_edge(builder, builder->last_host, TC_EDGE_THREAD);
}

static void add_window_end(struct walk *walk)
{
    struct tc_builder *builder = &walk->builder;

    add_thread_end(builder);
    if (builder->last_host.node != 0)
        pass_borders(walk, TC_TIME_LIMIT - 1);
    struct tc_point device = tc_context_work(builder, TC_NONE);

    tc_add_node(builder, TC_NODE_MARK, 0, builder->prepared->window_ns);
    tc_add_edge(builder, device, TC_EDGE_JOIN);
    for (uint32_t i = 0; i < builder->trace->threads.count; i++)
        if (builder->threads[i].last.node != 0)
            tc_add_edge(builder, builder->threads[i].last, TC_EDGE_JOIN);
    pass_borders(walk, TC_TIME_LIMIT);
    builder->graph->guesses = walk->own_guesses;
}

/* What a trace marks as start-up is none in the loop, nor while it waits for the device. */
static void add_marked_one_offs(struct tc_builder *builder)
{
    tc_stretches_seal(&builder->drains);
    for (uint32_t i = 0; i < builder->prepared->one_offs.list.count; i++) {
        struct tc_stretch marked = builder->prepared->one_offs.list.at[i];
        const struct tc_stretch *drain =
            tc_stretch_after(&builder->drains, marked.thread, marked.start_ns);

        if (marked.tag == TC_CATEGORY_STARTUP && drain && drain->start_ns < marked.end_ns)
            marked.start_ns = drain->end_ns;
        if (marked.tag == TC_CATEGORY_OVERHEAD ||
            (marked.start_ns < marked.end_ns && !tc_is_settled(builder->graph, marked.start_ns)))
            TC_APPEND(builder->graph_pool, builder->graph->one_offs.list, marked);
    }
}

static void add_nodes(struct tc_graph *graph, struct tc_pool *graph_pool)
{
    const struct tc_trace *trace = graph->trace;
    struct tc_pool *pool = tc_pool_within(graph_pool);
    struct walk walk = {.builder = {graph->prepared, trace, graph, graph_pool, pool}};
    struct tc_builder *builder = &walk.builder;

    builder->threads = TC_NEW(pool, struct tc_builder_thread, trace->threads.count);
    for (uint32_t i = 0; i < trace->threads.count; i++)
        builder->threads[i] = (struct tc_builder_thread){.call = TC_NONE,
                                                         .last_stream = TC_NONE,
                                                         .next_recent = TC_NONE,
                                                         .previous_recent = TC_NONE};
    builder->call_starts = TC_NEW(pool, uint32_t, trace->calls.count);
    /* Room that stays unused is only address space. */
    uint32_t events = trace->calls.count + trace->ops.count;
    TC_MAKE_ROOM(graph_pool, graph->nodes, events * 2 + events / 2);
    TC_MAKE_ROOM(graph_pool, graph->edges, events * 4);
    list_ops(&walk);
    tc_device_init(builder);
    tc_capacity_init(builder);
    tc_waits_init(builder);
    tc_turns_init(builder);

    find_borders(&walk);

    tc_add_node(builder, TC_NODE_MARK, 0, 0);
    pass_borders(&walk, -TC_TIME_LIMIT);
    add_ops(&walk, 0);
    for (uint32_t i = 0; i < trace->calls.count; i++) {
        if (tc_call_is_in_graph(graph->prepared, i))
            add_call(&walk, i);
        add_ops(&walk, i + 1);
    }
    add_returns_until(&walk, INT64_MAX);
    add_window_end(&walk);
    TC_APPEND(graph_pool, graph->nodes, (struct tc_node){.first_edge = graph->edges.count});
    graph->nodes.count--;
    add_marked_one_offs(builder);
    tc_pool_release(graph_pool, pool);
}

const struct tc_graph *tc_build_graph(const struct tc_prepared *prepared,
                                      struct tc_step_marks marks, const char *idle,
                                      struct tc_pool *pool)
{
    struct tc_graph *graph = TC_NEW(pool, struct tc_graph, 1);

    *graph = (struct tc_graph){prepared, prepared->trace, marks,
                               .facts = TC_NEW(pool, uint8_t, prepared->trace->calls.count)};
    tc_find_idle_time(graph, idle, pool);
    add_nodes(graph, pool);
    tc_stretches_seal(&graph->one_offs);
    tc_bind_edges(graph, pool);
    tc_find_path(graph, pool);
    tc_assign_slots(graph, pool);
    return graph;
}
