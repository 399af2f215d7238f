/* What the host was doing between its CUDA calls, and which line made each launch. */
#ifndef TRACECP_HOST_H
#define TRACECP_HOST_H

#include "analyzer/graph/graph.h"
#include "analyzer/location/frames.h"

/* One stack with one activity. The first has neither: it is the time that nothing explains. */
struct tc_doing {
    uint32_t stack, holder_stack;
    enum tc_activity activity;
    bool is_idle;
    bool is_blocked; /* by another thread */
    uint32_t site;   /* among the site_keys */
    uint32_t anchor; /* the library's frame that tells this site from others of the user's line */
    int64_t samples;
};

#define TC_UNEXPLAINED_DOING 0

struct tc_host_time {
    const struct tc_graph *graph;
    const struct tc_frames *frames;
    uint32_t *launch_stacks; /* by call, recorded or inferred; NULL if no call has one */
    bool *launches_at;       /* by tc_line_of(): some submission's stack runs through it */

    /* With no samples, all that follows is empty. */
    TC_ARRAY(struct tc_doing) doings;
    TC_ARRAY(struct tc_stretch)
    pieces;                /* tagged with the doing; start-up and overhead are in none */
    uint32_t *first_piece; /* by node, and one more: the host's time on the node's binding edge */
    TC_ARRAY(const char *) site_keys; /* as in tc_host_site.site */
};

const struct tc_host_time *tc_explain_host_time(const struct tc_graph *graph, struct tc_pool *pool);

/* Its stages. */
void tc_infer_launch_stacks(struct tc_host_time *host, struct tc_pool *pool);
void tc_share_gaps(struct tc_host_time *host, struct tc_pool *pool);

/* A frame's part in a site's key. */
const char *tc_line_key(const struct tc_trace *trace, uint32_t frame, struct tc_pool *pool);

static inline uint32_t tc_stack_of_call(const struct tc_host_time *host, uint32_t call)
{
    return host->launch_stacks ? host->launch_stacks[call] : TC_NONE;
}

static inline bool tc_edge_is_between_calls(const struct tc_graph *graph, uint32_t node,
                                            const struct tc_edge *edge)
{
    enum tc_edge_kind kind = tc_edge_kind(edge);

    return kind == TC_EDGE_THREAD || kind == TC_EDGE_HAND_OFF ||
           (node + 1 == graph->nodes.count && edge == tc_edges_begin(graph, node));
}

/* The time that a call takes when it waits for nothing, without start-up. `node` is its return. */
static inline int64_t tc_own_time(const struct tc_graph *graph, uint32_t node)
{
    const struct tc_call *call = &graph->trace->calls.at[tc_node_subject(graph, node)];

    for (const struct tc_edge *edge = tc_edges_begin(graph, node); edge < tc_edges_end(graph, node);
         edge++) {
        int64_t delay = tc_edge_delay(edge);

        if (tc_edge_kind(edge) != TC_EDGE_CALL)
            continue;
        if (delay >= TC_CLOCK_SLACK_NS)
            delay -=
                tc_stretches_cover(&graph->one_offs, call->thread, call->start_ns, call->end_ns);
        return TC_MAX(delay, 0);
    }
    return 0;
}

/* An edge's delay if the doings that are `chosen` took no time. For replays. */
static inline int64_t tc_delay_without(const struct tc_host_time *host, const bool *chosen,
                                       uint32_t node, const struct tc_edge *edge)
{
    int64_t delay = tc_edge_delay(edge);

    if (!host->first_piece || delay <= 0 || !tc_edge_is_between_calls(host->graph, node, edge))
        return delay;
    for (uint32_t i = host->first_piece[node]; i < host->first_piece[node + 1]; i++)
        if (chosen[host->pieces.at[i].tag])
            delay -= host->pieces.at[i].end_ns - host->pieces.at[i].start_ns;
    return TC_MAX(delay, 0);
}

#endif
