/* Which device operations each site waited for most. */
#include "analyzer/findings/findings.h"
#include "common/sort.h"

struct share {
    uint32_t site, name;
    int64_t ns;
};

struct tally {
    struct tc_analysis *analysis;
    struct tc_map *numbers;
    TC_ARRAY(struct share) shares;
};

/* Follows binding edges back through the device, as far as the call's start. */
static void tally_wait(struct tally *tally, uint32_t node, uint32_t site,
                       const struct tc_call *call)
{
    struct tc_analysis *analysis = tally->analysis;
    const struct tc_graph *graph = &analysis->graph;

    for (node = tc_releasing_node(graph, node); node != TC_NONE;
         node = tc_releasing_node(graph, node - 1)) {
        const struct tc_op *op = &analysis->trace->ops.at[tc_node_subject(graph, node)];

        if (op->end_ns < call->start_ns)
            return;
        uint32_t number =
            tc_pool_number(&analysis->scratch, tally->numbers, tc_pair(site, op->name));
        if (number == tally->shares.count)
            TC_APPEND(&analysis->scratch, tally->shares, (struct share){site, op->name, 0});
        tally->shares.at[number].ns +=
            TC_MAX(TC_MIN(op->end_ns, call->end_ns) - TC_MAX(op->start_ns, call->start_ns), 0);
        if (op->start_ns <= call->start_ns)
            return;
    }
}

static int longest_first(const void *left, const void *right, void *analysis)
{
    const struct share *a = left, *b = right;

    if (a->ns != b->ns)
        return TC_ORDER(b->ns, a->ns);
    return tc_compare_text(tc_text(analysis, a->name), tc_text(analysis, b->name));
}

void tc_find_awaited(struct tc_analysis *analysis)
{
    const struct tc_graph *graph = &analysis->graph;
    struct tally tally = {.analysis = analysis, .numbers = tc_pool_map(&analysis->scratch)};

    for (uint32_t node = 1; node < graph->nodes.count; node++) {
        uint32_t call = tc_node_subject(graph, node);
        if (tc_node_kind(graph, node) == TC_NODE_CALL_END && analysis->facts[call].site != TC_NONE)
            tally_wait(&tally, node, analysis->facts[call].site, &analysis->trace->calls.at[call]);
    }
    tc_sort(tally.shares.at, tally.shares.count, sizeof *tally.shares.at, longest_first, analysis);
    for (uint32_t i = 0; i < tally.shares.count; i++) {
        const struct share *share = &tally.shares.at[i];
        struct tc_finding *finding = &analysis->report->findings.at[share->site];

        if (finding->waited_for_count < TC_LENGTH(finding->waited_for))
            finding->waited_for[finding->waited_for_count++] =
                (struct tc_awaited){tc_keep_text(analysis, share->name), share->ns};
    }
    tc_pool_clear(&analysis->scratch);
}
