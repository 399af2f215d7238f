/* What a process spends its time on, under names that are the same in every process. */
#include <string.h>

#include "analyzer/rank/reduction.h"
#include "tracecp/places.h"

#define ADDRESS_BITS 56
#define PLACE_WIDTH 120

static uint32_t add_item(const struct tc_reduction *reduction, uint64_t address,
                         struct tc_rank_item item)
{
    struct tc_rank_summary *summary = reduction->summary;
    const char *key = tc_pool_format(reduction->scratch, "%c%s%s", 'A' + item.category,
                                     item.site ? "@" : " ", item.site ? item.site : item.name);
    uint32_t number = tc_pool_intern(&summary->pool, summary->item_keys, key, strlen(key));

    if (number == summary->items.count) {
        const char *kept = summary->item_keys->items.at[number].bytes + strlen("A ");

        item.name = item.site ? tc_pool_text(&summary->pool, item.name) : kept;
        item.site = item.site ? kept : NULL;
        TC_APPEND(&summary->pool, summary->items, item);
    }
    tc_pool_put(reduction->scratch, reduction->items, address, number);
    return number;
}

uint32_t tc_item_named(const struct tc_reduction *reduction, enum tc_category category,
                       const char *name)
{
    /* Names are interned or constant, so the address stands for the text. */
    uint64_t address = (uintptr_t)name ^ (uint64_t)category << ADDRESS_BITS;
    uint32_t known = tc_map_get(reduction->items, address);

    if (known != TC_NONE)
        return known;
    if (!name)
        name = tc_pool_format(reduction->scratch, "other %s", tc_category_name(category));
    else if (category == TC_CATEGORY_HOST && strchr(name, '#'))
        name = tc_without_numbers(reduction->scratch, name);
    return add_item(reduction, address, (struct tc_rank_item){name, .category = category});
}

uint32_t tc_item_of_host_site(const struct tc_reduction *reduction, uint32_t index)
{
    const struct tc_host_site *site = &reduction->analysis->report->host_sites.at[index];
    uint32_t known = tc_map_get(reduction->items, (uintptr_t)site);

    if (known != TC_NONE)
        return known;
    return add_item(reduction, (uintptr_t)site,
                    (struct tc_rank_item){tc_host_where(site, PLACE_WIDTH).text, site->site,
                                          .category = site->activity == TC_ACTIVITY_PEERS
                                                          ? TC_CATEGORY_COMMUNICATION
                                                          : TC_CATEGORY_HOST});
}

uint32_t tc_resource_named(const struct tc_reduction *reduction, const char *name)
{
    return tc_pool_intern(&reduction->summary->pool, reduction->summary->resources, name,
                          strlen(name));
}

void tc_number_host_sites(struct tc_reduction *reduction)
{
    const struct tc_host_time *host = reduction->analysis->sites->host;
    const struct tc_report *report = reduction->analysis->report;
    struct tc_interner *keys = tc_pool_interner(reduction->scratch);

    for (uint32_t i = 0; i < report->host_sites.count; i++)
        tc_pool_intern(reduction->scratch, keys, report->host_sites.at[i].site,
                       strlen(report->host_sites.at[i].site));
    reduction->sites_of_doings = tc_pool_indexes(reduction->scratch, host->doings.count);
    for (uint32_t i = 0; i < host->doings.count; i++) {
        const char *key = host->site_keys.at[host->doings.at[i].site];
        uint32_t site = tc_pool_intern(reduction->scratch, keys, key, strlen(key));

        if (site < report->host_sites.count)
            reduction->sites_of_doings[i] = site;
    }
}

void tc_divide_host_time(const struct tc_reduction *reduction, uint32_t node,
                         struct tc_interval time, tc_host_time_visitor *visit, void *context)
{
    const struct tc_host_time *host = reduction->analysis->sites->host;
    uint32_t first = host->first_piece ? host->first_piece[node] : 0;
    uint32_t end = host->first_piece ? host->first_piece[node + 1] : 0;

    for (uint32_t high = end; first < high;) {
        uint32_t middle = first + (high - first) / 2;

        if (host->pieces.at[middle].end_ns <= time.start_ns)
            first = middle + 1;
        else
            high = middle;
    }
    for (; first < end && host->pieces.at[first].start_ns < time.end_ns; first++) {
        const struct tc_stretch *piece = &host->pieces.at[first];
        int64_t until = TC_MIN(piece->end_ns, time.end_ns);

        if (piece->start_ns > time.start_ns)
            visit(TC_NONE, time.start_ns, piece->start_ns, context);
        visit(reduction->sites_of_doings[piece->tag], TC_MAX(piece->start_ns, time.start_ns), until,
              context);
        time.start_ns = until;
    }
    if (time.start_ns < time.end_ns)
        visit(TC_NONE, time.start_ns, time.end_ns, context);
}

struct tally {
    const struct tc_reduction *reduction;
    uint32_t thread, step;
};

static void count(const struct tc_reduction *reduction, uint32_t item, int64_t ns)
{
    reduction->summary->items.at[item].ns += ns;
    reduction->summary->items.at[item].count++;
}

/* What no site explains goes by the innermost span, as it does on the path. */
static void count_host_time(uint32_t site, int64_t start_ns, int64_t end_ns, void *context)
{
    const struct tally *tally = context;
    const struct tc_reduction *reduction = tally->reduction;

    if (site != TC_NONE) {
        uint32_t number = tc_item_of_host_site(reduction, site);
        struct tc_rank_item *item = &reduction->summary->items.at[number];

        count(reduction, number, end_ns - start_ns);
        item->step_count += item->last_step != tally->step;
        item->last_step = tally->step;
        return;
    }
    while (start_ns < end_ns) {
        const struct tc_stretch *next =
            tc_stretch_after(&reduction->graph->prepared->innermost, tally->thread, start_ns);
        bool is_inside = next && next->start_ns <= start_ns;
        int64_t until = next ? TC_MIN(end_ns, is_inside ? next->end_ns : next->start_ns) : end_ns;
        const struct tc_span *span = is_inside ? &reduction->trace->spans.at[next->tag] : NULL;

        if (!span || !tc_span_is_one_off(span->kind))
            count(reduction,
                  tc_item_named(reduction, TC_CATEGORY_HOST,
                                span ? tc_trace_text(reduction->trace, span->name) : "host code"),
                  until - start_ns);
        start_ns = until;
    }
}

static void total_host_time(const struct tc_reduction *reduction, struct tc_interval judged)
{
    const struct tc_graph *graph = reduction->graph;
    const struct tc_rank_summary *summary = reduction->summary;
    uint32_t step = summary->marks.count;

    while (step > 0 && summary->marks.at[step - 1].time_ns > judged.start_ns + reduction->shift_ns)
        step--;
    for (uint32_t node = 1; node < graph->nodes.count; node++) {
        enum tc_node_kind kind = tc_node_kind(graph, node);

        if (!tc_node_is_of_call(kind))
            continue;
        const struct tc_call *call = &reduction->trace->calls.at[tc_node_subject(graph, node)];
        const struct tc_edge *edge = tc_edges_begin(graph, node);
        struct tc_interval gap = {TC_MAX(call->start_ns - tc_edge_delay(edge), judged.start_ns),
                                  TC_MIN(call->start_ns, judged.end_ns)};

        if (graph->prepared->duties[call->thread] < TC_DUTY_LAUNCHES)
            continue;
        while (step < summary->marks.count &&
               summary->marks.at[step].time_ns <= call->start_ns + reduction->shift_ns)
            step++;
        if (kind == TC_NODE_CALL_START && tc_edge_is_between_calls(graph, node, edge))
            tc_divide_host_time(reduction, node, gap, count_host_time,
                                &(struct tally){reduction, call->thread, step});
        else if (kind == TC_NODE_CALL_END && call->start_ns >= judged.start_ns &&
                 call->start_ns < judged.end_ns)
            count(reduction,
                  tc_item_named(reduction, TC_CATEGORY_API,
                                tc_trace_text(reduction->trace, call->name)),
                  tc_own_time(graph, node));
    }
}

static struct tc_interval time_to_judge(const struct tc_reduction *reduction)
{
    const struct tc_steps *steps = &reduction->analysis->report->steps;
    struct tc_interval time = {INT64_MAX, 0}, own = reduction->graph->prepared->own;

    if (steps->have_own_verdict)
        time = (struct tc_interval){steps->steady_from_ns, steps->steady_to_ns};
    for (uint32_t i = 0; !steps->have_own_verdict && i < reduction->trace->ops.count; i++)
        if (reduction->op_numbers[i] != TC_NONE)
            time = (struct tc_interval){TC_MIN(time.start_ns, reduction->trace->ops.at[i].end_ns),
                                        TC_MAX(time.end_ns, reduction->trace->ops.at[i].end_ns)};
    return (struct tc_interval){TC_MAX(time.start_ns, own.start_ns),
                                TC_MIN(time.end_ns, own.end_ns)};
}

void tc_total_items(const struct tc_reduction *reduction)
{
    const struct tc_trace *trace = reduction->trace;
    struct tc_interval judged = time_to_judge(reduction);

    if (judged.start_ns >= judged.end_ns)
        return;
    reduction->summary->judged_ns += judged.end_ns - judged.start_ns;
    total_host_time(reduction, judged);
    for (uint32_t i = 0; i < trace->ops.count; i++) {
        const struct tc_op *op = &trace->ops.at[i];
        int64_t ns = tc_overlap_ns(judged, op->start_ns, op->end_ns);

        if (ns == 0)
            continue;
        count(reduction,
              tc_item_named(reduction, tc_category_of_op(reduction->graph->prepared, i),
                            tc_trace_text(trace, op->name)),
              ns);
        if (op->kind == TC_OP_MEMCPY && op->direction == TC_HOST_TO_DEVICE)
            reduction->summary->upload_bytes += (int64_t)TC_MIN(op->bytes, UINT32_MAX);
    }
}
