/* Which device operations each site waited for most, or launched. */
#include "analyzer/findings/findings.h"
#include "common/sort.h"

struct search {
    const struct tc_graph *graph;
    struct tc_tally *tally;
    struct tc_map *numbers;
};

/* Follows binding edges back through the device, as far as the call's start. */
static void tally_wait(const struct search *search, uint32_t node, uint32_t site,
                       const struct tc_call *call)
{
    const struct tc_graph *graph = search->graph;
    struct tc_tally *tally = search->tally;

    for (node = tc_releasing_node(graph, node); node != TC_NONE;
         node = tc_releasing_node(graph, node - 1)) {
        const struct tc_op *op = &graph->trace->ops.at[tc_node_subject(graph, node)];

        if (op->end_ns < call->start_ns)
            return;
        uint32_t number = tc_pool_number(tally->pool, search->numbers, tc_pair(site, op->name));
        if (number == tally->awaited.count)
            TC_APPEND(tally->pool, tally->awaited,
                      (struct tc_awaited_tally){site, {tc_trace_text(graph->trace, op->name), 0}});
        tally->awaited.at[number].work.ns +=
            TC_MAX(TC_MIN(op->end_ns, call->end_ns) - TC_MAX(op->start_ns, call->start_ns), 0);
        if (op->start_ns <= call->start_ns)
            return;
    }
}

void tc_measure_awaited(struct tc_tally *tally)
{
    const struct tc_site_map *sites = tally->sites;
    const struct tc_graph *graph = sites->graph;
    struct search search = {graph, tally, tc_pool_map(tally->pool)};

    for (uint32_t node = 1; sites->count > 0 && node < graph->nodes.count; node++) {
        uint32_t call = tc_node_subject(graph, node);
        if (tc_node_kind(graph, node) == TC_NODE_CALL_END && sites->of_call[call] != TC_NONE &&
            tc_owns(graph->prepared, graph->trace->calls.at[call].start_ns))
            tally_wait(&search, node, sites->of_call[call], &graph->trace->calls.at[call]);
    }
}

static int longest_first(const void *left, const void *right, void *context)
{
    const struct tc_awaited *a = &((const struct tc_awaited_tally *)left)->work,
                            *b = &((const struct tc_awaited_tally *)right)->work;

    (void)context;
    return a->ns != b->ns ? TC_ORDER(b->ns, a->ns) : tc_compare_text(a->name, b->name);
}

void tc_choose_awaited(struct tc_tally *tally)
{
    struct tc_report *report = tally->report;

    tc_sort(tally->awaited.at, tally->awaited.count, sizeof *tally->awaited.at, longest_first,
            NULL);
    for (uint32_t i = 0; i < tally->awaited.count; i++) {
        const struct tc_awaited_tally *share = &tally->awaited.at[i];
        struct tc_finding *finding = &report->findings.at[share->site];

        if (finding->waited_for_count < TC_LENGTH(finding->waited_for))
            finding->waited_for[finding->waited_for_count++] =
                (struct tc_awaited){tc_pool_text(report->pool, share->work.name), share->work.ns};
    }
}

void tc_choose_kernels(struct tc_tally *tally)
{
    struct tc_report *report = tally->report;

    tc_sort(tally->launched.at, tally->launched.count, sizeof *tally->launched.at, longest_first,
            NULL);
    for (uint32_t i = 0; i < tally->launched.count; i++) {
        const struct tc_awaited_tally *share = &tally->launched.at[i];
        struct tc_launch_site *site = &report->launch_sites.at[share->site];

        if (site->kernel_count < TC_LENGTH(site->kernels))
            site->kernels[site->kernel_count++] =
                (struct tc_awaited){tc_pool_text(report->pool, share->work.name), share->work.ns};
    }
}

void tc_add_shares(struct tc_pool *pool, tc_shares *sum, struct tc_interner *keys, tc_shares part,
                   const uint32_t *numbers)
{
    struct tc_pool *scratch = tc_pool_within(pool);

    for (uint32_t i = 0; i < part.count; i++) {
        const struct tc_awaited *work = &part.at[i].work;
        uint32_t site = numbers[part.at[i].site];
        uint32_t number =
            tc_number_text(pool, keys, tc_pool_format(scratch, "%u %s", site, work->name));

        if (number == sum->count)
            TC_APPEND(pool, *sum,
                      (struct tc_awaited_tally){site, {tc_pool_text(pool, work->name), 0}});
        sum->at[number].work.ns += work->ns;
    }
    tc_pool_release(pool, scratch);
}
