#ifndef TRACECP_GRAPH_LEG_H
#define TRACECP_GRAPH_LEG_H

#include "analyzer/graph/graph.h"
#include "tracecp/joined.h"

/* As tc_walk_path(), for one leg of a job's path. It visits nothing if memory is short. */
void tc_walk_leg(const struct tc_graph *graph, const struct tc_leg *leg, tc_segment_visitor *visit,
                 void *context);

#endif
