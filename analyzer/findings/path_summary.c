/* Ranks what is on the path: by name, over the steady steps, and in the slowest of them. */
#include "analyzer/findings/findings.h"
#include "common/sort.h"

#define MOST_TOP_ITEMS 25

static int longest_item_first(const void *left, const void *right, void *context)
{
    const struct tc_path_item *a = left, *b = right;

    (void)context;
    if (a->on_path_ns != b->on_path_ns)
        return TC_ORDER(b->on_path_ns, a->on_path_ns);
    return a->category != b->category ? TC_ORDER(a->category, b->category)
                                      : tc_compare_text(a->name, b->name);
}

static int longest_operation_first(const void *left, const void *right, void *context)
{
    const struct tc_operation *a = left, *b = right;
    int by_name = tc_compare_text(a->name, b->name);

    (void)context;
    if (a->on_path_ns != b->on_path_ns)
        return TC_ORDER(b->on_path_ns, a->on_path_ns);
    if (a->total_ns != b->total_ns)
        return TC_ORDER(b->total_ns, a->total_ns);
    by_name = by_name ? by_name : tc_compare_text(a->kind, b->kind);
    return by_name ? by_name : tc_compare_text(a->type, b->type);
}

static void explain_slow_step(const struct tc_tally *tally, uint32_t rank)
{
    struct tc_report *report = tally->report;
    struct tc_slow_step *step = &report->steps.slowest[rank];
    const struct tc_item_tally *most = NULL;

    for (uint32_t i = 0; i < tally->items.count; i++) {
        const struct tc_item_tally *item = &tally->items.at[i];
        int64_t usual = (item->steady_ns - item->slow_ns[rank]) /
                        TC_MAX(tc_steady_count(&report->steps) - 1, 1);

        if (item->shown.category != TC_CATEGORY_IDLE &&
            (!most || item->slow_ns[rank] - usual > step->excess_ns)) {
            step->excess_ns = item->slow_ns[rank] - usual;
            most = item;
        }
    }
    step->cause = most ? most->shown.name : "";
    if (most && most->row == TC_NONE && most->shown.category == TC_CATEGORY_HOST &&
        tally->slow[rank].gaps_ns > 0)
        step->cause = tc_pool_format(report->pool, "host code %s", tally->slow[rank].gap_place);
}

static void keep_steady_top(struct tc_tally *tally)
{
    struct tc_report *report = tally->report;
    struct tc_item_tally *items = tally->items.at;
    uint32_t count = 0;

    for (uint32_t i = 0; i < tally->items.count; i++) {
        items[i].shown.on_path_ns = items[i].steady_ns;
        if (items[i].steady_ns > 0)
            items[count++] = items[i];
    }
    tc_sort(items, count, sizeof *items, longest_item_first, NULL);
    for (uint32_t i = 0; i < TC_MIN(count, MOST_TOP_ITEMS); i++)
        TC_APPEND(report->pool, report->steps.top, items[i].shown);
}

void tc_summarize_path(struct tc_tally *tally)
{
    struct tc_report *report = tally->report;

    for (uint32_t i = 0; i < tally->rows.count; i++) {
        TC_APPEND(report->pool, report->operations, tally->rows.at[i]);
        report->operations.at[i].name = tc_pool_text(report->pool, tally->rows.at[i].name);
    }
    for (uint32_t i = 0; i < tally->items.count; i++) {
        struct tc_item_tally *item = &tally->items.at[i];

        item->shown.name = tc_pool_text(report->pool, item->shown.name);
        if (item->row == TC_NONE)
            continue;
        report->operations.at[item->row].on_path_ns += item->shown.on_path_ns;
        item->shown.total_ns = report->operations.at[item->row].total_ns;
        item->shown.count = report->operations.at[item->row].count;
    }
    for (uint32_t i = 0; i < report->steps.slowest_count; i++)
        explain_slow_step(tally, i);
    tc_sort(tally->items.at, tally->items.count, sizeof *tally->items.at, longest_item_first, NULL);
    for (uint32_t i = 0; i < TC_MIN(tally->items.count, MOST_TOP_ITEMS); i++)
        TC_APPEND(report->pool, report->top, tally->items.at[i].shown);
    keep_steady_top(tally);
    tc_sort(report->operations.at, report->operations.count, sizeof *report->operations.at,
            longest_operation_first, NULL);
}
