/* A server's time between requests, which is no part of what it can make faster. */
#ifndef TRACECP_GRAPH_IDLE_H
#define TRACECP_GRAPH_IDLE_H

#include "analyzer/graph/graph.h"

/* Adds it to the graph's one-offs, before those are sealed. */
void tc_find_idle_time(struct tc_graph *graph, struct tc_pool *pool);

/* By mark, the idle time in the graph's own stretch up to that step's start; then all of it. */
int64_t *tc_idle_before_marks(const struct tc_graph *graph, struct tc_pool *pool);

#endif
