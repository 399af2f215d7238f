/*
 * Nodes are points in time and edges are reasons. Nodes are numbered in the order in which the
 * host got to them, so every edge comes from a lower number and a replay is one forward pass.
 */
#ifndef TRACECP_GRAPH_H
#define TRACECP_GRAPH_H

#include "analyzer/steps/steps.h"

enum tc_node_kind {
    TC_NODE_MARK,       /* the window's start or end, or a thread's; its subject is a time */
    TC_NODE_JOIN,       /* the later of two nodes; likewise */
    TC_NODE_CALL_START, /* these two are about a call */
    TC_NODE_CALL_END,
    TC_NODE_OP_START, /* and these about an operation */
    TC_NODE_OP_END
};

enum tc_edge_kind {
    TC_EDGE_THREAD,   /* host time between two calls */
    TC_EDGE_HAND_OFF, /* one thread's call to the next thread's */
    TC_EDGE_RESUME,   /* a thread's own edge, where another handed off to it */
    TC_EDGE_CALL,     /* a call's own time */
    TC_EDGE_STAGING,  /* a pageable upload's own time */
    TC_EDGE_LAUNCH,
    TC_EDGE_RUN, /* an operation's start to its end */
    TC_EDGE_STREAM,
    TC_EDGE_DEFAULT_STREAM,
    TC_EDGE_EVENT_WAIT,
    TC_EDGE_INFERRED_WAIT,
    TC_EDGE_GRAPH,    /* between the operations of one graph launch */
    TC_EDGE_CAPACITY, /* between kernels of two streams that the device cannot run at once */
    TC_EDGE_SYNC,
    TC_EDGE_BACK_PRESSURE,
    TC_EDGE_EARLIER, /* the window's start to work that was launched before it */
    TC_EDGE_JOIN,
    TC_EDGE_SIGNAL,  /* to a join: a wait for a signal whose source the trace does not show */
    TC_EDGE_OUTSIDE, /* the window's start to the end of a wait on a peer or a data loader */
    TC_EDGE_IDLE,    /* the work for one request to the first call after waiting for the next */
    TC_EDGE_KIND_COUNT,

    TC_EDGE_KIND_MASK = 0x1f,
    TC_EDGE_NEVER_BINDS = 0x20,
    TC_EDGE_AT_WORST = 0x80,     /* may be a reason: only in the replay for a gain's low end */
    TC_EDGE_GOES_WITH_FIX = 0x40 /* absent from a replay in which its call's site is fixed */
};

/* Twelve bytes, because edges are most of the memory. */
struct __attribute__((packed)) tc_edge {
    int64_t delay_and_kind;
    uint32_t source;
};

struct tc_node {
    uint32_t kind_and_subject;
    uint32_t first_edge; /* the binding one, after tc_bind_edges() */
};

/* What the graph has learnt of a call. */
enum tc_fact {
    TC_FACT_WAITS = 1 << 0,      /* the device can hold it up, and the user could change that */
    TC_FACT_FOUND_BUSY = 1 << 1, /* earlier work that it waits for was still pending */
    TC_FACT_STAGES = 1 << 2,     /* it copies pageable memory to a staging buffer */
    TC_FACT_STARTUP = 1 << 3,
    TC_FACT_STALLS =
        1 << 4 /* it does start-up's kind of work too late, or drains the device for it */
};

/* How often the graph had to guess, for the report's notices. */
struct tc_guesses {
    int64_t event_waits, last_streams, matched_streams, early_syncs, unexplained_ns, unrecorded_ns,
        hand_offs, paced_calls, signals_ns;
};

struct __attribute__((packed)) tc_path_point {
    int64_t time_ns;
    uint32_t node;
};

/* Where a replay's lead on the measured run is read. A gain is what it grows by between two. */
enum {
    TC_OWN_START,
    TC_STEADY_START, /* these two are moved into what the graph owns */
    TC_STEADY_END,
    TC_OWN_END,
    TC_CHECKPOINT_COUNT
};

struct tc_checkpoint {
    uint32_t node;
    int64_t latest_ns; /* of that node and all before it, as measured */
};

struct tc_graph {
    const struct tc_prepared *prepared;
    const struct tc_trace *trace; /* the prepared one */
    struct tc_step_marks marks;
    TC_ARRAY(struct tc_node) nodes; /* the first is the window's start, the last its end */
    TC_ARRAY(struct tc_edge) edges;
    TC_ARRAY(int64_t) times; /* of marks and joins */

    TC_ARRAY(struct tc_path_point) path; /* through what it owns; the first point is only a time */
    bool continues_segment;              /* that point is inside one */
    struct tc_checkpoint checkpoints[TC_CHECKPOINT_COUNT];

    uint8_t *facts;               /* by call: enum tc_fact */
    struct tc_stretches one_offs; /* the prepared ones, and the start-up found in calls */
    uint32_t listener;            /* a thread that was seen waiting for connections, or TC_NONE */
    struct tc_guesses guesses;
    uint32_t last_thread;                     /* whose host time ends the window */
    bool waits_on_outside, may_lack_capacity; /* why it has edges that hold at worst */

    /* Where a replay keeps each node's time. Slots are reused, so a replay stays in the cache. */
    uint32_t *slots;
    uint32_t slot_count;
};

/* Whether the program is in its loop by then, and past all that it does once. */
static inline bool tc_is_settled(const struct tc_graph *graph, int64_t time)
{
    return time >= graph->marks.frame.settled.start_ns && time < graph->marks.frame.settled.end_ns;
}

const struct tc_graph *tc_build_graph(const struct tc_prepared *prepared,
                                      struct tc_step_marks marks, const char *idle,
                                      struct tc_pool *pool);

#define TC_SUBJECT_BITS 29

static inline enum tc_node_kind tc_node_kind(const struct tc_graph *graph, uint32_t node)
{
    return (enum tc_node_kind)(graph->nodes.at[node].kind_and_subject >> TC_SUBJECT_BITS);
}

static inline uint32_t tc_node_subject(const struct tc_graph *graph, uint32_t node)
{
    return graph->nodes.at[node].kind_and_subject & ((UINT32_C(1) << TC_SUBJECT_BITS) - 1);
}

static inline bool tc_node_is_of_call(enum tc_node_kind kind)
{
    return kind == TC_NODE_CALL_START || kind == TC_NODE_CALL_END;
}

static inline bool tc_node_is_of_op(enum tc_node_kind kind)
{
    return kind == TC_NODE_OP_START || kind == TC_NODE_OP_END;
}

static inline int64_t tc_node_time(const struct tc_graph *graph, uint32_t node)
{
    uint32_t subject = tc_node_subject(graph, node);

    switch (tc_node_kind(graph, node)) {
    case TC_NODE_CALL_START:
        return graph->trace->calls.at[subject].start_ns;
    case TC_NODE_CALL_END:
        return graph->trace->calls.at[subject].end_ns;
    case TC_NODE_OP_START:
        return graph->trace->ops.at[subject].start_ns;
    case TC_NODE_OP_END:
        return graph->trace->ops.at[subject].end_ns;
    default:
        return graph->times.at[subject];
    }
}

/* The call that a node belongs to, or that submitted its operation; else TC_NONE. */
static inline uint32_t tc_node_call(const struct tc_graph *graph, uint32_t node)
{
    enum tc_node_kind kind = tc_node_kind(graph, node);

    if (tc_node_is_of_op(kind))
        return graph->prepared->op_calls[tc_node_subject(graph, node)];
    return tc_node_is_of_call(kind) ? tc_node_subject(graph, node) : TC_NONE;
}

static inline struct tc_edge *tc_edges_begin(const struct tc_graph *graph, uint32_t node)
{
    return graph->edges.at + graph->nodes.at[node].first_edge;
}

/* A finished graph has one node more than it counts, for this. */
static inline struct tc_edge *tc_edges_end(const struct tc_graph *graph, uint32_t node)
{
    return tc_edges_begin(graph, node + 1);
}

static inline struct tc_edge tc_make_edge(uint32_t source, int64_t delay, unsigned kind_and_flags)
{
    return (struct tc_edge){delay * 256 + kind_and_flags, source};
}

static inline int64_t tc_edge_delay(const struct tc_edge *edge)
{
    return edge->delay_and_kind >> 8;
}

static inline unsigned tc_edge_bits(const struct tc_edge *edge)
{
    return (unsigned)(edge->delay_and_kind & 0xff);
}

static inline enum tc_edge_kind tc_edge_kind(const struct tc_edge *edge)
{
    return (enum tc_edge_kind)(tc_edge_bits(edge) & TC_EDGE_KIND_MASK);
}

/* The operation whose end is the binding reason for a node, through any joins; else TC_NONE. */
uint32_t tc_releasing_node(const struct tc_graph *graph, uint32_t node);

/* Whose time an edge is. Latencies between the two are neither's. */
static inline bool tc_edge_is_hosts(enum tc_edge_kind kind)
{
    return kind == TC_EDGE_THREAD || kind == TC_EDGE_HAND_OFF || kind == TC_EDGE_CALL ||
           kind == TC_EDGE_STAGING;
}

static inline bool tc_edge_is_devices(enum tc_edge_kind kind)
{
    return kind == TC_EDGE_RUN || kind == TC_EDGE_STREAM || kind == TC_EDGE_DEFAULT_STREAM ||
           kind == TC_EDGE_EVENT_WAIT || kind == TC_EDGE_INFERRED_WAIT || kind == TC_EDGE_GRAPH ||
           kind == TC_EDGE_CAPACITY || kind == TC_EDGE_EARLIER || kind == TC_EDGE_SIGNAL;
}

#define TC_GAP_BETWEEN_OPERATIONS "gap between operations"
#define TC_OUTSIDE_SIGNAL "wait for a signal from outside the trace"
#define TC_GAP_IN_GRAPH "untraced graph time"

/* A segment of the path, with what it is made of. */
struct tc_path_segment {
    struct tc_segment segment;
    uint32_t node;       /* that it leads to */
    uint32_t kind, text; /* of the row that it is named after, if any */
};
typedef void tc_segment_visitor(const struct tc_path_segment *part, void *context);
void tc_walk_path(const struct tc_graph *graph, tc_segment_visitor *visit, void *context);

#endif
