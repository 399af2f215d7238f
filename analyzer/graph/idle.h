/* A server's time between requests, which is no part of what it can make faster. */
#ifndef TRACECP_GRAPH_IDLE_H
#define TRACECP_GRAPH_IDLE_H

#include "analyzer/graph/graph.h"

/* Makes it the graph's first one-offs, in the order of time. `pattern` is the user's, or NULL. */
void tc_find_idle_time(struct tc_graph *graph, const char *pattern, struct tc_pool *pool);

/* By mark, the idle time in the graph's own stretch up to that step's start; then all of it. */
int64_t *tc_idle_before_marks(const struct tc_graph *graph, struct tc_pool *pool);

#endif
