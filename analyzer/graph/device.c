/* Stream order, events, the legacy default stream and graph launches. */
#include "analyzer/graph/builder.h"

#define GRAPH_MEMORY 8
#define MOST_STREAMS_SEARCHED 256

/* The work of many streams, joined only when someone asks for it. */
struct gathering {
    struct tc_point joined;
    TC_ARRAY(uint32_t) changed;
};

enum {
    ALL_STREAMS,
    BLOCKING_STREAMS,
    GATHERINGS
};

struct context {
    struct gathering gatherings[GATHERINGS];
    struct tc_point legacy_end;
};

struct stream {
    struct tc_point work; /* `end`, and whatever else it has been told to wait for */
    struct tc_point end;  /* of its operation that ends last */
    uint32_t context;
    uint32_t seen_node; /* of the other side of the legacy ordering */
    bool is_listed[GATHERINGS];
    bool has_launched;
    TC_ARRAY(struct tc_point) queue;
    uint32_t queue_oldest;
    uint32_t queued_id; /* the operations of one submission take one place */
};

struct event {
    struct tc_point work;
    bool is_recorded, is_of_context;
};

struct tc_device_state {
    struct stream *streams;
    TC_ARRAY(uint32_t) used; /* the first streams to run anything */
    TC_ARRAY(struct context) contexts;
    TC_ARRAY(struct event) events;
    struct tc_map *event_numbers;
    struct tc_inferred_waits *inferred;

    int64_t latest_end_ns;
    uint32_t first_id;
    bool knows_waits, infers_waits;
    struct {
        uint32_t call, count;
        struct tc_point before, ends[GRAPH_MEMORY];
    } graph_launch;
};

void tc_device_init(struct tc_builder *builder)
{
    const struct tc_trace *trace = builder->trace;
    struct tc_device_state *device = TC_NEW(builder->pool, struct tc_device_state, 1);
    struct tc_map *contexts = tc_pool_map(builder->pool);

    device->streams = TC_NEW(builder->pool, struct stream, trace->streams.count);
    for (uint32_t i = 0; i < trace->streams.count; i++) {
        const struct tc_stream *stream = &trace->streams.at[i];
        device->streams[i].context =
            tc_pool_number(builder->pool, contexts, tc_pair(stream->device, stream->context));
        if (device->streams[i].context == device->contexts.count)
            TC_APPEND(builder->pool, device->contexts, (struct context){0});
    }
    device->event_numbers = tc_pool_map(builder->pool);
    device->inferred = tc_inferred_waits_new(builder);
    device->graph_launch.call = TC_NONE;
    for (uint32_t i = 0; i < trace->calls.count; i++) {
        const struct tc_call *call = &trace->calls.at[i];
        device->first_id = device->first_id ? device->first_id : call->correlation;
        device->knows_waits |= call->role == TC_ROLE_STREAM_WAIT && call->stream != TC_NONE;
    }
    builder->device = device;
}

struct tc_point tc_join(struct tc_builder *builder, struct tc_point a, struct tc_point b,
                        enum tc_edge_kind kind_of_b)
{
    if (b.node == 0 || b.node == a.node)
        return a;
    if (a.node == 0 && kind_of_b == TC_EDGE_JOIN)
        return b;
    struct tc_point both = tc_add_node(builder, TC_NODE_JOIN, 0, TC_MAX(a.time_ns, b.time_ns));
    tc_add_edge(builder, b, kind_of_b);
    if (a.node != 0)
        tc_add_edge(builder, a, TC_EDGE_JOIN);
    if (builder->signals)
        tc_join_signals(builder, both, a, b);
    return both;
}

static struct tc_point gather(struct tc_builder *builder, struct context *context, int which)
{
    struct gathering *gathering = &context->gatherings[which];

    for (uint32_t i = 0; i < gathering->changed.count; i++) {
        uint32_t index = gathering->changed.at[i];
        struct stream *stream = &builder->device->streams[index];

        stream->is_listed[which] = false;
        gathering->joined = gathering->joined.stream == index
                                ? stream->work
                                : tc_join(builder, gathering->joined, stream->work, TC_EDGE_JOIN);
    }
    gathering->changed.count = 0;
    return gathering->joined;
}

static inline void set_work(struct tc_builder *builder, uint32_t index, struct tc_point work)
{
    struct stream *stream = &builder->device->streams[index];
    struct context *context = &builder->device->contexts.at[stream->context];
    enum tc_stream_kind kind = builder->trace->streams.at[index].kind;

    stream->work = work;
    stream->work.stream = index;
    if (kind == TC_STREAM_LEGACY)
        context->legacy_end = stream->work;
    for (int which = 0; which < (kind == TC_STREAM_BLOCKING ? GATHERINGS : 1); which++) {
        if (!stream->is_listed[which])
            TC_APPEND(builder->pool, context->gatherings[which].changed, index);
        stream->is_listed[which] = true;
    }
}

struct tc_point tc_stream_work(struct tc_builder *builder, uint32_t index)
{
    if (index == TC_NONE)
        return (struct tc_point){0};

    struct stream *stream = &builder->device->streams[index];
    struct context *context = &builder->device->contexts.at[stream->context];
    enum tc_stream_kind kind = builder->trace->streams.at[index].kind;
    struct tc_point other = {0};

    if (kind == TC_STREAM_LEGACY)
        other = gather(builder, context, BLOCKING_STREAMS);
    else if (kind == TC_STREAM_BLOCKING)
        other = context->legacy_end;
    if (other.node != 0 && other.node != stream->seen_node) {
        /* Not set_work(): asking gives the other side nothing new to wait for. */
        stream->seen_node = other.node;
        stream->work = tc_join(builder, stream->work, other, TC_EDGE_DEFAULT_STREAM);
        stream->work.stream = index;
    }
    return stream->work;
}

struct tc_point tc_context_work(struct tc_builder *builder, uint32_t stream)
{
    struct tc_device_state *device = builder->device;
    struct tc_point all = {0};

    if (stream != TC_NONE)
        return gather(builder, &device->contexts.at[device->streams[stream].context], ALL_STREAMS);
    for (uint32_t i = 0; i < device->contexts.count; i++)
        all = tc_join(builder, all, gather(builder, &device->contexts.at[i], ALL_STREAMS),
                      TC_EDGE_JOIN);
    return all;
}

static struct event event_of(const struct tc_builder *builder, uint32_t event)
{
    uint32_t number = tc_map_get(builder->device->event_numbers, event);

    return number == TC_NONE ? (struct event){0} : builder->device->events.at[number];
}

struct tc_point tc_event_work(struct tc_builder *builder, uint32_t event)
{
    return event_of(builder, event).work;
}

bool tc_event_is_known(struct tc_builder *builder, uint32_t event)
{
    return event != TC_NONE && !event_of(builder, event).is_of_context;
}

static void set_event(struct tc_builder *builder, uint32_t event, struct event state)
{
    struct tc_device_state *device = builder->device;
    uint32_t number = tc_pool_number(builder->pool, device->event_numbers, event);

    if (number == device->events.count)
        TC_APPEND(builder->pool, device->events, state);
    device->events.at[number] = state;
}

void tc_hold_stream(struct tc_builder *builder, uint32_t stream, struct tc_point until)
{
    struct tc_device_state *device = builder->device;

    device->latest_end_ns = TC_MAX(device->latest_end_ns, until.time_ns);
    set_work(builder, stream, tc_join(builder, device->streams[stream].work, until, TC_EDGE_JOIN));
}

static void infer_wait(struct tc_builder *builder)
{
    builder->graph->guesses.event_waits++;
    builder->device->infers_waits = true;
    tc_note_unknown_wait(builder->device->inferred);
}

static void wait_for_event(struct tc_builder *builder, const struct tc_call *call)
{
    struct tc_device_state *device = builder->device;

    /* A profiler that records waits leaves out only those of streams that run nothing. */
    if (call->stream == TC_NONE && device->knows_waits)
        return;
    if (!tc_event_is_known(builder, call->event) || call->stream == TC_NONE) {
        infer_wait(builder);
        return;
    }
    struct event event = event_of(builder, call->event);
    if (event.work.node != 0 && event.work.stream != call->stream)
        set_work(
            builder, call->stream,
            tc_join(builder, device->streams[call->stream].work, event.work, TC_EDGE_EVENT_WAIT));
    if (call->role == TC_ROLE_SIGNAL_WAIT || call->flags & TC_CALL_SHARED_EVENT)
        set_work(builder, call->stream,
                 tc_await_signal(builder, tc_stream_work(builder, call->stream), call->stream,
                                 event.is_recorded));
}

void tc_order_streams(struct tc_builder *builder, const struct tc_call *call)
{
    bool has_event = call->event != TC_NONE;

    if (call->flags & (TC_CALL_FAILED | TC_CALL_CAPTURED) ||
        !tc_role_has(call->role, TC_NAMES_EVENT))
        return;
    uint32_t stream =
        call->stream != TC_NONE ? call->stream : builder->threads[call->thread].last_stream;

    /* A batch of memory operations that names a stream and no signal only writes. */
    if (call->role == TC_ROLE_STREAM_WAIT ||
        (call->role == TC_ROLE_SIGNAL_WAIT && (has_event || call->stream == TC_NONE)))
        wait_for_event(builder, call);
    else if (call->role == TC_ROLE_CONTEXT_WAIT)
        infer_wait(builder);
    else if (has_event && (call->role == TC_ROLE_EVENT_RECORD || call->role == TC_ROLE_SIGNAL))
        set_event(builder, call->event,
                  (struct event){tc_stream_work(builder, stream), .is_recorded = true});
    else if (has_event && call->role == TC_ROLE_CONTEXT_RECORD)
        set_event(builder, call->event, (struct event){.is_of_context = true});
    else if (has_event && call->role == TC_ROLE_EVENT_CREATE)
        set_event(builder, call->event, (struct event){0});
}

struct tc_point tc_queue_head(const struct tc_builder *builder, uint32_t index)
{
    const struct stream *stream = &builder->device->streams[index];

    return stream->queue.count == TC_QUEUE_DEPTH ? stream->queue.at[stream->queue_oldest]
                                                 : (struct tc_point){0};
}

static struct tc_point queued(const struct stream *stream, uint32_t place)
{
    return stream->queue.at[(stream->queue_oldest + place) % stream->queue.count];
}

struct tc_point tc_latest_end(const struct tc_builder *builder, int64_t by_ns)
{
    struct tc_point latest = {0};

    for (uint32_t i = 0; i < builder->device->used.count; i++) {
        const struct stream *stream = &builder->device->streams[builder->device->used.at[i]];
        uint32_t low = 0, high = stream->queue.count;

        while (low < high) {
            uint32_t probe = low + (high - low) / 2;
            if (queued(stream, probe).time_ns <= by_ns)
                low = probe + 1;
            else
                high = probe;
        }
        if (low > 0 && queued(stream, low - 1).time_ns > latest.time_ns)
            latest = queued(stream, low - 1);
    }
    return latest;
}

static void enqueue(struct tc_builder *builder, struct stream *stream, uint32_t id,
                    struct tc_point end)
{
    uint32_t count = stream->queue.count;

    if (count > 0 && id != 0 && id == stream->queued_id) {
        stream->queue.at[(stream->queue_oldest + count - 1) % count] = end;
    } else if (count < TC_QUEUE_DEPTH) {
        TC_APPEND(builder->pool, stream->queue, end);
    } else {
        stream->queue.at[stream->queue_oldest] = end;
        stream->queue_oldest = (stream->queue_oldest + 1) % TC_QUEUE_DEPTH;
    }
    stream->queued_id = id;
}

/* A graph's own edges are not recorded: take the operation of it that ended last before this. */
static struct tc_point earlier_in_graph(struct tc_builder *builder, uint32_t call, int64_t start)
{
    struct tc_device_state *device = builder->device;

    if (device->graph_launch.call != call) {
        device->graph_launch.call = call;
        device->graph_launch.count = 0;
        device->graph_launch.before =
            tc_stream_work(builder, builder->trace->calls.at[call].stream);
    }
    struct tc_point best = device->graph_launch.before;
    if (best.time_ns > start + TC_CLOCK_SLACK_NS)
        best = (struct tc_point){0};
    for (uint32_t i = 0; i < TC_MIN(device->graph_launch.count, GRAPH_MEMORY); i++) {
        struct tc_point end = device->graph_launch.ends[i];
        if (end.time_ns <= start && end.time_ns >= best.time_ns)
            best = end;
    }
    return best;
}

static void add_launch_edge(struct tc_builder *builder, const struct tc_op *op, uint32_t call,
                            struct tc_point before)
{
    struct stream *stream = &builder->device->streams[op->stream];

    if (call != TC_NONE) {
        struct tc_point start = {builder->trace->calls.at[call].start_ns,
                                 builder->call_starts[call], TC_NONE};
        /* A stream's first operation, long after its call and all else, followed unrecorded work.
         */
        int64_t ready_ns =
            TC_MAX(builder->trace->calls.at[call].end_ns, builder->device->latest_end_ns);
        bool follows_earlier =
            stream->queue.count == 0 && op->start_ns - ready_ns > TC_STARTUP_NS &&
            op->kind != TC_OP_HOST_FUNCTION && !(builder->graph->facts[call] & TC_FACT_STAGES);

        builder->graph->guesses.unrecorded_ns += follows_earlier ? op->start_ns - ready_ns : 0;
        if (follows_earlier)
            tc_add_edge(builder, (struct tc_point){0}, TC_EDGE_EARLIER);
        if (builder->graph->facts[call] & TC_FACT_STAGES)
            tc_add_shortened_edge(builder, start, TC_EDGE_LAUNCH);
        else
            tc_add_edge(builder, start,
                        TC_EDGE_LAUNCH | (follows_earlier ? TC_EDGE_NEVER_BINDS : 0));
        stream->has_launched = true;
        return;
    }
    bool is_from_window = stream->has_launched || op->correlation == 0 ||
                          op->correlation >= builder->device->first_id;
    if (is_from_window && builder->last_host.node != 0 &&
        builder->last_host.time_ns <= op->start_ns &&
        op->start_ns - before.time_ns > TC_LONGEST_QUEUED_GAP_NS)
        tc_add_edge(builder, builder->last_host, TC_EDGE_LAUNCH);
    else if (before.node == 0)
        tc_add_edge(builder, before, TC_EDGE_EARLIER);
}

/* A call may return before its operation starts, or wait for it. */
static int64_t submitted_by_ns(const struct tc_builder *builder, uint32_t index,
                               const struct tc_op *op)
{
    const struct tc_call *call = &builder->trace->calls.at[index];

    return tc_role_has(call->role, TC_MAY_BLOCK) ? call->start_ns
                                                 : TC_MIN(call->end_ns, op->start_ns);
}

static void add_start(struct tc_builder *builder, uint32_t index, bool in_graph)
{
    const struct tc_op *op = &builder->trace->ops.at[index];
    uint32_t call = builder->prepared->op_calls[index];
    struct tc_point sibling =
        in_graph ? earlier_in_graph(builder, call, op->start_ns) : (struct tc_point){0};
    struct tc_point before = tc_stream_work(builder, op->stream);

    /* Operations of one stream may overlap, but a wait that plainly did not hold was not one. */
    if (before.time_ns > op->start_ns + TC_CLOCK_SLACK_NS)
        before = builder->device->streams[op->stream].end;
    if (builder->signals && call != TC_NONE)
        before = tc_pass_signal(builder, before, submitted_by_ns(builder, call, op), op->start_ns);
    tc_add_node(builder, TC_NODE_OP_START, index, op->start_ns);
    if (before.node != 0 && call != TC_NONE && builder->graph->facts[call] & TC_FACT_STAGES)
        tc_add_shortened_edge(builder, before, TC_EDGE_STREAM);
    else if (before.node != 0)
        tc_add_edge(builder, before, TC_EDGE_STREAM);
    if (sibling.node != 0 && sibling.node != before.node)
        tc_add_edge(builder, sibling, TC_EDGE_GRAPH);
    int64_t unrecorded_ns = builder->graph->guesses.unrecorded_ns;
    add_launch_edge(builder, op, call, before);
    if (builder->device->infers_waits && builder->graph->guesses.unrecorded_ns == unrecorded_ns)
        tc_add_inferred_waits(builder, builder->device->inferred, op);
    tc_add_capacity_edges(builder, index);
}

static void advance(struct tc_builder *builder, const struct tc_op *op, struct tc_point end)
{
    struct stream *stream = &builder->device->streams[op->stream];

    if (stream->queue.count == 0 && builder->device->used.count < MOST_STREAMS_SEARCHED)
        TC_APPEND(builder->pool, builder->device->used, op->stream);
    enqueue(builder, stream, op->correlation, end);
    builder->device->latest_end_ns = TC_MAX(builder->device->latest_end_ns, end.time_ns);
    if (end.time_ns < stream->end.time_ns)
        return;
    stream->end = end;
    set_work(builder, op->stream, end);
    tc_note_stream_end(builder, builder->device->inferred, end);
}

struct tc_point tc_add_op(struct tc_builder *builder, uint32_t index)
{
    struct tc_device_state *device = builder->device;
    const struct tc_op *op = &builder->trace->ops.at[index];
    uint32_t owner = builder->prepared->op_calls[index];
    const struct tc_call *call = owner == TC_NONE ? NULL : &builder->trace->calls.at[owner];
    bool in_graph = call && call->role == TC_ROLE_GRAPH_LAUNCH;

    add_start(builder, index, in_graph);
    struct tc_point start = {op->start_ns, builder->graph->nodes.count - 1, op->stream};
    struct tc_point end = tc_add_node(builder, TC_NODE_OP_END, index, op->end_ns);
    end.stream = op->stream;
    tc_add_edge(builder, start, TC_EDGE_RUN);
    tc_note_kernel_end(builder, index, end);
    if (tc_category_of_op(builder->prepared, index) == TC_CATEGORY_COMMUNICATION)
        tc_add_outside_edge(builder);

    if (in_graph) {
        device->graph_launch.ends[device->graph_launch.count++ % GRAPH_MEMORY] = end;
        if (call->stream == op->stream && device->streams[op->stream].work.time_ns > end.time_ns)
            return end;
    }
    advance(builder, op, end);
    if (call && call->stream != TC_NONE && call->stream != op->stream)
        set_work(builder, call->stream,
                 tc_join(builder, device->streams[call->stream].work, end, TC_EDGE_JOIN));
    return end;
}
