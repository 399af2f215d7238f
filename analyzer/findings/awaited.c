/* Which device operations each site waited for most. */
#include "analyzer/findings/findings.h"
#include "common/sort.h"

struct share {
    uint32_t site, name;
    int64_t ns;
};

struct tally {
    const struct tc_graph *graph;
    struct tc_pool *scratch;
    struct tc_map *numbers;
    TC_ARRAY(struct share) shares;
};

/* Follows binding edges back through the device, as far as the call's start. */
static void tally_wait(struct tally *tally, uint32_t node, uint32_t site,
                       const struct tc_call *call)
{
    const struct tc_graph *graph = tally->graph;
    struct tc_pool *scratch = tally->scratch;

    for (node = tc_releasing_node(graph, node); node != TC_NONE;
         node = tc_releasing_node(graph, node - 1)) {
        const struct tc_op *op = &graph->trace->ops.at[tc_node_subject(graph, node)];

        if (op->end_ns < call->start_ns)
            return;
        uint32_t number = tc_pool_number(scratch, tally->numbers, tc_pair(site, op->name));
        if (number == tally->shares.count)
            TC_APPEND(scratch, tally->shares, (struct share){site, op->name, 0});
        tally->shares.at[number].ns +=
            TC_MAX(TC_MIN(op->end_ns, call->end_ns) - TC_MAX(op->start_ns, call->start_ns), 0);
        if (op->start_ns <= call->start_ns)
            return;
    }
}

static int longest_first(const void *left, const void *right, void *trace)
{
    const struct share *a = left, *b = right;

    if (a->ns != b->ns)
        return TC_ORDER(b->ns, a->ns);
    return tc_compare_text(tc_trace_text(trace, a->name), tc_trace_text(trace, b->name));
}

void tc_find_awaited(const struct tc_site_map *sites, struct tc_report *report,
                     struct tc_pool *scratch)
{
    const struct tc_graph *graph = sites->graph;
    struct tally tally = {graph, scratch, .numbers = tc_pool_map(scratch)};

    for (uint32_t node = 1; node < graph->nodes.count; node++) {
        uint32_t call = tc_node_subject(graph, node);
        if (tc_node_kind(graph, node) == TC_NODE_CALL_END && sites->of_call[call] != TC_NONE)
            tally_wait(&tally, node, sites->of_call[call], &graph->trace->calls.at[call]);
    }
    tc_sort(tally.shares.at, tally.shares.count, sizeof *tally.shares.at, longest_first,
            (void *)graph->trace);
    for (uint32_t i = 0; i < tally.shares.count; i++) {
        const struct share *share = &tally.shares.at[i];
        struct tc_finding *finding = &report->findings.at[share->site];

        if (finding->waited_for_count < TC_LENGTH(finding->waited_for))
            finding->waited_for[finding->waited_for_count++] =
                (struct tc_awaited){tc_keep_text(report, graph->trace, share->name), share->ns};
    }
}
