/* Runs the stages that make a summary. */
#include <stdlib.h>
#include <string.h>

#include "analyzer/rank/reduction.h"

static uint32_t count_devices_in_collectives(const struct tc_graph *graph)
{
    const struct tc_trace *trace = graph->trace;
    uint32_t count = 0, first = TC_NONE;

    for (uint32_t i = 0; i < trace->ops.count && count < 2; i++) {
        uint32_t device = trace->streams.at[trace->ops.at[i].stream].device;

        if (tc_category_of_op(graph->prepared, i) == TC_CATEGORY_COMMUNICATION &&
            (count == 0 || device != first)) {
            first = device;
            count++;
        }
    }
    return count;
}

static void find_last_node(struct tc_reduction *reduction)
{
    const struct tc_graph *graph = reduction->graph;
    uint32_t node = reduction->node_after = graph->nodes.count - 1;

    while (node != 0 && tc_node_time(graph, node) >= graph->prepared->own.end_ns) {
        reduction->node_after = node;
        node = tc_edges_begin(graph, node)->source;
    }
    reduction->last_node = node;
}

static void reduce(struct tc_reduction *reduction)
{
    struct tc_rank_summary *summary = reduction->summary;

    if (!summary->sites) {
        summary->sites = tc_pool_interner(&summary->pool);
        summary->item_keys = tc_pool_interner(&summary->pool);
        summary->resources = tc_pool_interner(&summary->pool);
        summary->end_stretch = TC_NONE;
        summary->origin_ns = reduction->graph->prepared->origin_ns - reduction->shift_ns;
    }
    summary->rank_count = reduction->trace->run.rank_count;
    reduction->items = tc_pool_map(reduction->scratch);
    find_last_node(reduction);
    tc_number_host_sites(reduction);
    tc_collect_collectives(reduction);
    tc_reduce_to_skeleton(reduction);
    tc_collect_stretches(reduction);
    tc_total_items(reduction);
    tc_note_whereabouts(reduction);
}

static bool try_to_reduce(struct tc_reduction *reduction)
{
    jmp_buf on_failure;

    if (setjmp(on_failure) != 0)
        return false;
    reduction->summary->pool.on_failure = reduction->scratch->on_failure = &on_failure;
    reduce(reduction);
    return true;
}

bool tc_summarize(struct tc_rank_summary **summary, const struct tc_analysis *analysis,
                  int64_t shift_ns, bool is_alone)
{
    const struct tc_graph *graph = analysis->graph;
    uint32_t devices = count_devices_in_collectives(graph);
    struct tc_pool scratch = {0};
    /* A rank's first collective may be in a later part. */
    bool may_meet = devices > 0 || graph->trace->collectives.count > 0 ||
                    (graph->prepared->is_part && graph->trace->run.rank != TC_UNKNOWN);

    if (!*summary && (is_alone ? devices < 2 : !may_meet))
        return true;
    if (!*summary && !(*summary = calloc(1, sizeof **summary)))
        return false;
    bool has_memory = try_to_reduce(&(struct tc_reduction){*summary, analysis, graph, graph->trace,
                                                           &scratch, .shift_ns = shift_ns});

    (*summary)->pool.on_failure = NULL;
    tc_pool_clear(&scratch);
    return has_memory;
}

struct tc_rank_summary *tc_rank_summary_share(struct tc_rank_summary *summary)
{
    if (summary)
        summary->other_owners++;
    return summary;
}

void tc_rank_summary_free(struct tc_rank_summary *summary)
{
    if (!summary || summary->other_owners-- > 0)
        return;
    tc_pool_clear(&summary->pool);
    free(summary);
}
