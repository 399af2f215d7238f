/*
 * Nodes are points in time and edges are reasons. Nodes are numbered in the order in which the
 * host got to them, so every edge comes from a lower number and a replay is one forward pass.
 */
#ifndef TRACECP_GRAPH_H
#define TRACECP_GRAPH_H

#include "common/pool.h"
#include "tracecp/report.h"

struct tc_analysis;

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
    TC_EDGE_GRAPH, /* between the operations of one graph launch */
    TC_EDGE_SYNC,
    TC_EDGE_BACK_PRESSURE,
    TC_EDGE_EARLIER, /* the window's start to work that was launched before it */
    TC_EDGE_JOIN,
    TC_EDGE_OUTSIDE, /* the window's start to the end of a wait on a peer or a data loader */
    TC_EDGE_KIND_COUNT,

    TC_EDGE_KIND_MASK = 0x1f,
    TC_EDGE_NEVER_BINDS = 0x20,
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

struct tc_graph {
    TC_ARRAY(struct tc_node) nodes; /* the first is the window's start, the last its end */
    TC_ARRAY(struct tc_edge) edges;
    TC_ARRAY(int64_t) times; /* of marks and joins */

    uint32_t last_thread; /* whose host time ends the window */
    bool waits_on_outside;

    /* Where a replay keeps each node's time. Slots are reused, so a replay stays in the cache. */
    uint32_t *slots;
    uint32_t slot_count;
};

#define TC_SUBJECT_BITS 29

static inline enum tc_node_kind tc_node_kind(const struct tc_graph *graph, uint32_t node)
{
    return (enum tc_node_kind)(graph->nodes.at[node].kind_and_subject >> TC_SUBJECT_BITS);
}

static inline uint32_t tc_node_subject(const struct tc_graph *graph, uint32_t node)
{
    return graph->nodes.at[node].kind_and_subject & ((UINT32_C(1) << TC_SUBJECT_BITS) - 1);
}

static inline struct tc_edge *tc_edges_begin(const struct tc_graph *graph, uint32_t node)
{
    return graph->edges.at + graph->nodes.at[node].first_edge;
}

static inline struct tc_edge *tc_edges_end(const struct tc_graph *graph, uint32_t node)
{
    return node + 1 < graph->nodes.count ? tc_edges_begin(graph, node + 1)
                                         : graph->edges.at + graph->edges.count;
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

/* Gives every edge its measured delay. */
void tc_build_graph(struct tc_analysis *analysis);
/* Picks each node's binding edge, and shortens the others to the delays that a replay uses. */
void tc_bind_edges(struct tc_analysis *analysis);
void tc_find_path(struct tc_analysis *analysis);

/* A segment of the path, with what it is made of. */
struct tc_piece {
    struct tc_segment segment;
    uint32_t node;       /* that it leads to */
    uint32_t kind, text; /* of the operation that it is named after, if any */
};
typedef void tc_piece_visitor(const struct tc_piece *piece, void *context);
void tc_visit_pieces(const struct tc_analysis *analysis, tc_piece_visitor *visit, void *context);

#endif
