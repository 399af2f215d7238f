/* The walk back from the window's end along binding edges, and its division into segments. */
#include "analyzer/graph/builder.h"

#define NEIGHBOURS_SEARCHED 64

static const struct {
    const char *reason, *name;
    enum tc_category category;
} edges[TC_EDGE_KIND_COUNT] = {
    [TC_EDGE_THREAD] = {"thread_order", "host code", TC_CATEGORY_HOST},
    [TC_EDGE_HAND_OFF] = {"inferred_hand_off", "host code", TC_CATEGORY_HOST},
    [TC_EDGE_CALL] = {"thread_order", NULL, TC_CATEGORY_API},
    [TC_EDGE_STAGING] = {"thread_order", "staging of pageable memory", TC_CATEGORY_MEMCPY},
    [TC_EDGE_LAUNCH] = {"launch", "launch latency", TC_CATEGORY_LAUNCH_LATENCY},
    [TC_EDGE_STREAM] = {"stream_order", TC_GAP_BETWEEN_OPERATIONS, TC_CATEGORY_DEVICE_GAP},
    [TC_EDGE_DEFAULT_STREAM] = {"default_stream"},
    [TC_EDGE_EVENT_WAIT] = {"event_wait"},
    [TC_EDGE_INFERRED_WAIT] = {"inferred_event_wait", TC_GAP_BETWEEN_OPERATIONS,
                               TC_CATEGORY_DEVICE_GAP},
    [TC_EDGE_GRAPH] = {"graph_order", TC_GAP_BETWEEN_OPERATIONS, TC_CATEGORY_DEVICE_GAP},
    [TC_EDGE_CAPACITY] = {"device_capacity", TC_GAP_BETWEEN_OPERATIONS, TC_CATEGORY_DEVICE_GAP},
    [TC_EDGE_SYNC] = {"sync", "sync latency", TC_CATEGORY_SYNC_LATENCY},
    [TC_EDGE_BACK_PRESSURE] = {"back_pressure", "full launch queue", TC_CATEGORY_SYNC_LATENCY},
    [TC_EDGE_EARLIER] = {"earlier_launch", "work launched before the window",
                         TC_CATEGORY_DEVICE_GAP},
    [TC_EDGE_SIGNAL] = {"outside_signal", TC_OUTSIDE_SIGNAL, TC_CATEGORY_COMMUNICATION},
    [TC_EDGE_JOIN] = {"thread_order", "host code", TC_CATEGORY_HOST},
};

static void cut_to_own(struct tc_graph *graph)
{
    struct tc_interval own = graph->prepared->own;

    while (graph->path.count > 1 && graph->path.at[graph->path.count - 2].time_ns >= own.end_ns)
        graph->path.count--;
    while (graph->path.count > 1 && graph->path.at[1].time_ns <= own.start_ns) {
        graph->path.at++;
        graph->path.count--;
    }
    struct tc_path_point *first = graph->path.at, *last = first + graph->path.count - 1;
    graph->continues_segment = first->time_ns < own.start_ns;
    first->time_ns = TC_MAX(first->time_ns, own.start_ns);
    last->time_ns = TC_MIN(last->time_ns, own.end_ns);
}

void tc_find_path(struct tc_graph *graph, struct tc_pool *pool)
{
    int64_t time = graph->prepared->window_ns;
    uint32_t length = 1, node = graph->nodes.count - 1;

    for (uint32_t at = node; at != 0; at = tc_edges_begin(graph, at)->source)
        length++;
    graph->path.at = TC_ROOM(pool, struct tc_path_point, length);
    graph->path.at[0] = (struct tc_path_point){0};
    graph->path.count = length;
    /* Where neighbours overlap, the later one has the time that they share. */
    for (; node != 0; node = tc_edges_begin(graph, node)->source) {
        time = TC_MIN(time, tc_node_time(graph, node));
        graph->path.at[--length] = (struct tc_path_point){time, node};
    }
    cut_to_own(graph);
}

/* The path only moves forward, so the last answer about a thread mostly still holds. */
struct cursor {
    const struct tc_stretches *stretches;
    const struct tc_stretch *next;
    uint32_t thread;
};

struct walker {
    const struct tc_graph *graph;
    tc_segment_visitor *visit;
    void *context;
    const char *reason; /* of a join, for what follows it */
    struct cursor one_offs, spans;
};

static inline void emit(const struct walker *walker, struct tc_path_segment *part)
{
    const struct tc_graph *graph = walker->graph;
    struct tc_segment *segment = &part->segment;

    if (segment->stream != TC_NONE)
        segment->resource = graph->prepared->stream_labels[segment->stream];
    else if (segment->thread != TC_NONE)
        segment->resource = graph->prepared->thread_labels[segment->thread];
    else
        segment->resource = segment->category == TC_CATEGORY_COMMUNICATION ? "outside" : "host";
    if (segment->end_ns > segment->start_ns)
        walker->visit(part, walker->context);
}

/* Ends the segment at the next border of a stretch, and returns the one that it lies in, if any. */
static inline const struct tc_stretch *cut_at_stretch(struct cursor *cursor, uint32_t thread,
                                                      struct tc_segment *segment)
{
    /* Mostly the very next one will do. */
    if (cursor->thread == thread && cursor->next && cursor->next->end_ns <= segment->start_ns &&
        cursor->next + 1 < cursor->stretches->list.at + cursor->stretches->list.count &&
        cursor->next[1].thread == thread)
        cursor->next++;
    if (cursor->thread != thread || (cursor->next && cursor->next->end_ns <= segment->start_ns)) {
        cursor->thread = thread;
        cursor->next = tc_stretch_after(cursor->stretches, thread, segment->start_ns);
    }
    const struct tc_stretch *next = cursor->next;
    bool is_inside = next && next->start_ns <= segment->start_ns;

    if (next)
        segment->end_ns = TC_MIN(segment->end_ns, is_inside ? next->end_ns : next->start_ns);
    return is_inside ? next : NULL;
}

static inline bool is_clear(const struct cursor *cursor, uint32_t thread,
                            const struct tc_segment *segment)
{
    return cursor->thread == thread && (!cursor->next || cursor->next->start_ns >= segment->end_ns);
}

static void name_after(const struct tc_graph *graph, struct tc_path_segment *part, uint32_t kind,
                       uint32_t text)
{
    part->kind = kind;
    part->text = text;
    part->segment.name = tc_trace_text(graph->trace, text);
}

/* Divides at one-offs and spans. `call` is what a one-off is named after, if no span names it. */
static void emit_by_thread(struct walker *walker, struct tc_path_segment *rest, uint32_t thread,
                           uint32_t call)
{
    const struct tc_graph *graph = walker->graph;

    if (is_clear(&walker->one_offs, thread, &rest->segment) &&
        (rest->segment.category != TC_CATEGORY_HOST ||
         is_clear(&walker->spans, thread, &rest->segment))) {
        emit(walker, rest);
        return;
    }
    while (rest->segment.start_ns < rest->segment.end_ns) {
        struct tc_path_segment part = *rest;
        const struct tc_stretch *one_off = cut_at_stretch(&walker->one_offs, thread, &part.segment);
        const struct tc_stretch *inner = one_off || part.segment.category == TC_CATEGORY_HOST
                                             ? cut_at_stretch(&walker->spans, thread, &part.segment)
                                             : NULL;
        const struct tc_span *span = inner ? &graph->trace->spans.at[inner->tag] : NULL;

        if (one_off) {
            part.segment.category = (enum tc_category)one_off->tag;
            part.segment.thread = thread;
            part.segment.stream = TC_NONE;
        }
        if (part.segment.category == TC_CATEGORY_IDLE)
            part.segment.name = "idle";
        else if (span && (!one_off || tc_span_is_one_off(span->kind)))
            name_after(graph, &part, span->kind, span->name);
        else if (one_off && call != TC_NONE)
            name_after(graph, &part, TC_ROW_CALL, graph->trace->calls.at[call].name);
        emit(walker, &part);
        rest->segment.start_ns = part.segment.end_ns;
        rest->segment.exposed_wait_ns = 0;
    }
}

static bool is_contended(const struct tc_trace *trace, uint32_t index, int64_t time)
{
    const struct tc_op *op = &trace->ops.at[index];

    for (uint32_t back = 1; back <= TC_MIN(index, NEIGHBOURS_SEARCHED); back++) {
        const struct tc_op *other = op - back;
        if (other->stream != op->stream && other->kind == op->kind && other->start_ns <= time &&
            other->end_ns > time &&
            trace->streams.at[other->stream].device == trace->streams.at[op->stream].device)
            return true;
    }
    return false;
}

/* By all of it, though a part may have only some. */
static void explain_gap(const struct tc_graph *graph, struct tc_segment *gap, uint32_t node)
{
    uint32_t op = tc_node_subject(graph, node);
    const struct tc_trace *trace = graph->trace;
    uint32_t call = graph->prepared->op_calls[op];
    int64_t length = tc_edge_delay(tc_edges_begin(graph, node));
    int64_t middle = trace->ops.at[op].start_ns - length + length / 2;
    bool is_submitted = call == TC_NONE || trace->calls.at[call].end_ns <= middle;
    bool is_ordinary = length < TC_SHORTEST_NAMED_GAP_NS;

    if (!is_submitted || (is_ordinary && gap->category == TC_CATEGORY_LAUNCH_LATENCY))
        return;
    if (!is_ordinary && is_contended(trace, op, middle))
        gap->name = "contention with another stream";
    else if (call != TC_NONE && trace->calls.at[call].role == TC_ROLE_GRAPH_LAUNCH)
        gap->name = TC_GAP_IN_GRAPH;
    else
        return;
    gap->category = TC_CATEGORY_DEVICE_GAP;
}

/* Around a pageable copy, a long latency is the driver copying through its own buffer. */
static void explain_staging(const struct tc_graph *graph, struct tc_segment *latency, uint32_t call)
{
    uint32_t op = call == TC_NONE ? TC_NONE : graph->prepared->links[call].op;

    if (op != TC_NONE && graph->trace->ops.at[op].memory == TC_MEMORY_PAGEABLE &&
        graph->trace->ops.at[op].bytes >= TC_LARGEST_BUFFERED_UPLOAD &&
        latency->end_ns - latency->start_ns >= TC_SHORTEST_NAMED_GAP_NS) {
        latency->name = edges[TC_EDGE_STAGING].name;
        latency->category = TC_CATEGORY_MEMCPY;
    }
}

static int64_t wait_before(const struct tc_graph *graph, uint32_t node)
{
    int64_t ready = 0;

    for (const struct tc_edge *edge = tc_edges_begin(graph, node); edge < tc_edges_end(graph, node);
         edge++)
        if (!(tc_edge_bits(edge) & TC_EDGE_AT_WORST))
            ready = TC_MAX(ready, tc_node_time(graph, edge->source));
    return TC_MAX(tc_node_time(graph, node) - ready, 0);
}

static void walk_on_device(struct walker *walker, struct tc_path_segment *part,
                           enum tc_edge_kind kind)
{
    const struct tc_graph *graph = walker->graph;
    uint32_t index = tc_node_subject(graph, part->node), call = graph->prepared->op_calls[index];
    const struct tc_op *op = &graph->trace->ops.at[index];

    part->segment.stream = op->stream;
    if (kind == TC_EDGE_RUN) {
        part->kind = TC_ROW_DEVICE + op->kind;
        part->text = op->name;
        part->segment.name = tc_trace_text(graph->trace, op->name);
        part->segment.category = tc_category_of_op(graph->prepared, index);
        part->segment.exposed_wait_ns = wait_before(graph, part->node - 1);
        emit(walker, part);
        return;
    }
    explain_gap(graph, &part->segment, part->node);
    if (kind == TC_EDGE_LAUNCH)
        explain_staging(graph, &part->segment, call);
    walker->reason = part->segment.edge;
    if (call == TC_NONE)
        emit(walker, part);
    else
        emit_by_thread(walker, part, graph->trace->calls.at[call].thread, call);
}

static void walk_on_host(struct walker *walker, struct tc_path_segment *part,
                         enum tc_edge_kind kind)
{
    const struct tc_graph *graph = walker->graph;
    uint32_t call = tc_node_call(graph, part->node);
    bool is_return = tc_node_kind(graph, part->node) == TC_NODE_CALL_END;

    part->segment.thread =
        call == TC_NONE ? graph->last_thread : graph->trace->calls.at[call].thread;
    if (kind == TC_EDGE_SYNC)
        explain_staging(graph, &part->segment, call);
    if (kind == TC_EDGE_CALL) {
        part->kind = TC_ROW_CALL;
        part->text = graph->trace->calls.at[call].name;
        part->segment.name = tc_trace_text(graph->trace, part->text);
        part->segment.exposed_wait_ns =
            wait_before(graph, tc_edges_begin(graph, part->node)->source);
    }
    emit_by_thread(walker, part, part->segment.thread, is_return ? call : TC_NONE);
}

void tc_walk_path(const struct tc_graph *graph, tc_segment_visitor *visit, void *context)
{
    struct walker walker = {graph,
                            visit,
                            context,
                            NULL,
                            {&graph->one_offs, NULL, TC_NONE},
                            {&graph->prepared->innermost, NULL, TC_NONE}};

    for (uint32_t i = 1; i < graph->path.count; i++) {
        const struct tc_path_point *point = &graph->path.at[i];
        enum tc_edge_kind kind = tc_edge_kind(tc_edges_begin(graph, point->node));
        enum tc_node_kind node_kind = tc_node_kind(graph, point->node);
        struct tc_path_segment part = {
            .segment = {point[-1].time_ns, point->time_ns, .name = edges[kind].name,
                        .edge = walker.reason ? walker.reason : edges[kind].reason,
                        .thread = TC_NONE, .stream = TC_NONE, .category = edges[kind].category},
            .node = point->node,
            .kind = TC_NONE,
            .text = TC_NONE,
        };

        if (kind == TC_EDGE_SIGNAL)
            emit(&walker, &part);
        if (node_kind == TC_NODE_JOIN) {
            walker.reason = kind == TC_EDGE_JOIN ? walker.reason : edges[kind].reason;
            continue;
        }
        walker.reason = NULL;
        if (tc_node_is_of_op(node_kind)) {
            walk_on_device(&walker, &part, kind);
        } else {
            part.segment.edge = kind == TC_EDGE_STAGING ? part.segment.edge : edges[kind].reason;
            walk_on_host(&walker, &part, kind);
        }
    }
}
