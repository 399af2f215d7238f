/* The stages that add one analysis, of a whole run or of a part of it, to a summary. */
#ifndef TRACECP_RANK_REDUCTION_H
#define TRACECP_RANK_REDUCTION_H

#include "analyzer/analysis.h"
#include "analyzer/host/host.h"
#include "analyzer/rank/summary.h"

struct tc_reduction {
    struct tc_rank_summary *summary;
    const struct tc_analysis *analysis;
    const struct tc_graph *graph;
    const struct tc_trace *trace;
    struct tc_pool *scratch;
    int64_t shift_ns; /* from the analysis's times to the summary's */

    uint32_t *op_numbers;      /* by operation: its index in the summary, if it is a collective */
    uint32_t last_node;        /* on the path, in what the analysis answers for */
    uint32_t node_after;       /* the next on the path, if there is one; else the same */
    struct tc_map *items;      /* by category and the address of a name */
    uint32_t *sites_of_doings; /* among the report's host sites */
};

void tc_number_host_sites(struct tc_reduction *reduction);
void tc_collect_collectives(struct tc_reduction *reduction);
void tc_reduce_to_skeleton(const struct tc_reduction *reduction);
void tc_collect_stretches(const struct tc_reduction *reduction);
void tc_total_items(const struct tc_reduction *reduction);
void tc_note_whereabouts(const struct tc_reduction *reduction);

uint32_t tc_item_named(const struct tc_reduction *reduction, enum tc_category category,
                       const char *name);
uint32_t tc_resource_named(const struct tc_reduction *reduction, const char *name);

typedef void tc_host_time_visitor(uint32_t site, int64_t start_ns, int64_t end_ns, void *context);
/* Divides time that leads up to a node among the report's host sites, and TC_NONE for the rest. */
void tc_divide_host_time(const struct tc_reduction *reduction, uint32_t node,
                         struct tc_interval time, tc_host_time_visitor *visit, void *context);
uint32_t tc_item_of_host_site(const struct tc_reduction *reduction, uint32_t site);

/* The summary's operation that starts or ends at a node; else TC_NONE. */
static inline uint32_t tc_collective_at(const struct tc_reduction *reduction, uint32_t node,
                                        enum tc_node_kind kind)
{
    return tc_node_kind(reduction->graph, node) == kind
               ? reduction->op_numbers[tc_node_subject(reduction->graph, node)]
               : TC_NONE;
}

static inline uint32_t tc_thread_at(const struct tc_graph *graph, uint32_t node)
{
    uint32_t call = tc_node_call(graph, node);

    return call == TC_NONE ? graph->last_thread : graph->trace->calls.at[call].thread;
}

#endif
