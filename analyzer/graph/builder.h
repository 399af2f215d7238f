/* What the parts of the graph's construction share. build.c drives them. */
#ifndef TRACECP_GRAPH_BUILDER_H
#define TRACECP_GRAPH_BUILDER_H

#include "analyzer/graph/graph.h"

/* A node with its measured time. All zero is "nothing", as node 0 is the window's start. */
struct tc_point {
    int64_t time_ns;
    uint32_t node;
    uint32_t stream; /* that it lies on, for a device point */
};

/* What the call that a thread is in depends on. */
struct tc_wait {
    struct tc_point earlier_work;
    struct tc_point own_op;
    struct tc_point queue_head;
    uint8_t style; /* enum wait_style, in waits.c */
    bool must;
};

struct tc_builder_thread {
    struct tc_point last; /* its latest node */
    uint32_t call;        /* that it is in */
    uint32_t last_stream; /* that it submitted to */
    uint32_t next_recent, previous_recent;
    uint32_t final_call;
    bool is_past_device_records;
    struct tc_wait wait;
};

struct tc_builder {
    const struct tc_prepared *prepared;
    const struct tc_trace *trace;
    struct tc_graph *graph;
    struct tc_pool *graph_pool;
    struct tc_pool *pool; /* for what is needed only while building */

    struct tc_builder_thread *threads;
    uint32_t *call_starts;      /* nodes, by call */
    struct tc_stretches drains; /* when a call that loads code waited for the device */
    struct tc_point last_host;
    int64_t node_time_ns; /* of the node that edges are being added to */

    struct tc_device_state *device;
    struct tc_signals *signals; /* NULL until something waits for one */
    struct tc_capacity *capacity;
    struct tc_wait_state *waits;
    struct tc_turn_state *turns;
};

static inline struct tc_point tc_add_node(struct tc_builder *builder, enum tc_node_kind kind,
                                          uint32_t subject, int64_t time)
{
    struct tc_graph *graph = builder->graph;
    struct tc_pool *pool = builder->graph_pool;

    if (kind == TC_NODE_MARK || kind == TC_NODE_JOIN) {
        subject = graph->times.count;
        TC_APPEND(pool, graph->times, time);
    }
    TC_APPEND(pool, graph->nodes,
              (struct tc_node){(uint32_t)kind << TC_SUBJECT_BITS | subject, graph->edges.count});
    builder->node_time_ns = time;
    return (struct tc_point){time, graph->nodes.count - 1, TC_NONE};
}

/* To the node added last. */
static inline void tc_add_edge(struct tc_builder *builder, struct tc_point from, unsigned kind)
{
    TC_APPEND(builder->graph_pool, builder->graph->edges,
              tc_make_edge(from.node, builder->node_time_ns - from.time_ns, kind));
}

/* An edge that falls back to its typical delay once its site is fixed. */
static inline void tc_add_shortened_edge(struct tc_builder *builder, struct tc_point from,
                                         enum tc_edge_kind kind)
{
    tc_add_edge(builder, from, kind | TC_EDGE_GOES_WITH_FIX);
    tc_add_edge(builder, from, kind | TC_EDGE_NEVER_BINDS);
}

static inline void tc_add_outside_edge(struct tc_builder *builder)
{
    tc_add_edge(builder, (struct tc_point){0},
                TC_EDGE_OUTSIDE | TC_EDGE_NEVER_BINDS | TC_EDGE_AT_WORST);
    builder->graph->waits_on_outside = true;
}

/* device.c: what each stream, event and context has been given so far. */
void tc_device_init(struct tc_builder *builder);
struct tc_point tc_join(struct tc_builder *builder, struct tc_point a, struct tc_point b,
                        enum tc_edge_kind kind_of_b);
/* All that the stream's next operation would have to wait for. */
struct tc_point tc_stream_work(struct tc_builder *builder, uint32_t stream);
/* Of the stream's context; of every context for TC_NONE. */
struct tc_point tc_context_work(struct tc_builder *builder, uint32_t stream);
struct tc_point tc_event_work(struct tc_builder *builder, uint32_t event);
struct tc_point tc_queue_head(const struct tc_builder *builder, uint32_t stream);
/* The end of the latest operation, of those submitted so far, that is done by this time. */
struct tc_point tc_latest_end(const struct tc_builder *builder, int64_t by_ns);
/* False for one that was recorded for a whole context, whose streams are not known. */
bool tc_event_is_known(struct tc_builder *builder, uint32_t event);
/* Makes the stream's next operation wait for this too. */
void tc_hold_stream(struct tc_builder *builder, uint32_t stream, struct tc_point until);
void tc_order_streams(struct tc_builder *builder, const struct tc_call *call);
struct tc_point tc_add_op(struct tc_builder *builder, uint32_t op);

/* inferred_waits.c: for traces that do not say which stream waited for which event. */
struct tc_inferred_waits *tc_inferred_waits_new(struct tc_builder *builder);
void tc_note_stream_end(struct tc_builder *builder, struct tc_inferred_waits *waits,
                        struct tc_point end);
void tc_note_unknown_wait(struct tc_inferred_waits *waits);
void tc_add_inferred_waits(struct tc_builder *builder, struct tc_inferred_waits *waits,
                           const struct tc_op *op);

/* signals.c: waits that another process, API, kernel or thread may end unseen. */
/* Returns `work` with such a wait after it, from the start of the call that was added last. */
struct tc_point tc_await_signal(struct tc_builder *builder, struct tc_point work, uint32_t stream,
                                bool has_recorded_source);
void tc_join_signals(struct tc_builder *builder, struct tc_point both, struct tc_point a,
                     struct tc_point b);
/* Something followed `work` at `time_ns`, and could have from `ready_ns`. Returns what it awaited.
 */
struct tc_point tc_pass_signal(struct tc_builder *builder, struct tc_point work, int64_t ready_ns,
                               int64_t time_ns);

/* capacity.c: kernels of different streams that cannot overlap. */
void tc_capacity_init(struct tc_builder *builder);
void tc_add_capacity_edges(struct tc_builder *builder, uint32_t op);
void tc_note_kernel_end(struct tc_builder *builder, uint32_t op, struct tc_point end);

/* waits.c: what a call's return depends on. */
void tc_waits_init(struct tc_builder *builder);
void tc_begin_wait(struct tc_builder *builder, uint32_t call);
struct tc_point tc_add_return(struct tc_builder *builder, uint32_t call);

/* turns.c: threads that hand the work to each other. */
void tc_turns_init(struct tc_builder *builder);
/* Adds a call's start, last of all, with the edges by which its thread gets there. */
struct tc_point tc_add_arrival(struct tc_builder *builder, uint32_t call);
void tc_note_return(struct tc_builder *builder, uint32_t thread);
/* These finish the graph, in this order. */
/* Picks each node's binding edge, and shortens the others to the delays that a replay uses. */
void tc_bind_edges(struct tc_graph *graph, struct tc_pool *pool);
void tc_find_path(struct tc_graph *graph, struct tc_pool *pool);
void tc_assign_slots(struct tc_graph *graph, struct tc_pool *pool);

#endif
