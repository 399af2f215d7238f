/* Adds up the path: by category, by name, and over a steady step. */
#include <string.h>

#include "analyzer/findings/findings.h"
#include "common/sort.h"

#define MOST_SEGMENTS 1000
#define MOST_TOP_ITEMS 25
#define MOST_LEGS 12
#define ADDRESS_BITS 56

struct item {
    struct tc_path_item shown;
    uint32_t row;                        /* among the operations */
    int64_t steady_ns;                   /* on the path, in the steady steps */
    int64_t slow_ns[TC_MOST_SLOW_STEPS]; /* and in each of the slowest */
    int64_t leg, in_leg_ns;              /* its time in the latest leg that it was in */
};

struct summary {
    const struct tc_prepared *prepared;
    struct tc_report *report;
    struct tc_pool *scratch;
    struct tc_map *item_numbers;
    TC_ARRAY(struct item) items;
    struct tc_interval slow[TC_MOST_SLOW_STEPS];
    struct tc_segment leg;
    int64_t leg_name_ns;
};

static struct item *item_for(struct summary *summary, const struct tc_path_segment *part)
{

    const struct tc_segment *segment = &part->segment;
    /* Names are interned or constant, so the address stands for the text. */
    uint64_t key = (uintptr_t)segment->name ^ (uint64_t)((part->kind & 15) << 4 | segment->category)
                                                  << ADDRESS_BITS;
    uint32_t number = tc_pool_number(summary->scratch, summary->item_numbers, key);

    if (number == summary->items.count) {
        struct item item = {{tc_pool_text(summary->report->pool, segment->name), segment->category,
                             .total_ns = TC_UNKNOWN},
                            .row = TC_NONE};
        if (part->text != TC_NONE)
            item.row = tc_map_get(summary->prepared->row_numbers, tc_pair(part->kind, part->text));
        TC_APPEND(summary->scratch, summary->items, item);
    }
    return &summary->items.at[number];
}

/* Keeps the first legs, but lets those before the steady state go if there are too many. */
static void finish_leg(struct summary *summary)
{
    struct tc_report *report = summary->report;

    if (report->legs_total == 0)
        return;
    if (report->legs.count == MOST_LEGS &&
        report->legs.at[0].start_ns < report->steps.steady_from_ns)
        memmove(report->legs.at, report->legs.at + 1, --report->legs.count * sizeof summary->leg);
    if (report->legs.count < MOST_LEGS)
        TC_APPEND(report->pool, report->legs, summary->leg);
}

static void add_to_leg(struct summary *summary, const struct tc_segment *segment, struct item *item)
{
    struct tc_report *report = summary->report;
    struct tc_segment *leg = &summary->leg;

    if (leg->resource != segment->resource) {
        finish_leg(summary);
        report->legs_total++;
        *leg = *segment;
        summary->leg_name_ns = 0;
    }
    leg->end_ns = segment->end_ns;
    if (leg->exposed_wait_ns == 0 && segment->stream != TC_NONE)
        leg->exposed_wait_ns = segment->exposed_wait_ns;
    item->in_leg_ns = (item->leg == report->legs_total ? item->in_leg_ns : 0) + segment->end_ns -
                      segment->start_ns;
    item->leg = report->legs_total;
    if (item->in_leg_ns > summary->leg_name_ns) {
        summary->leg_name_ns = item->in_leg_ns;
        leg->name = item->shown.name;
        leg->category = segment->category;
    }
}

static void add_segment(const struct tc_path_segment *part, void *context)
{
    struct summary *summary = context;
    struct tc_report *report = summary->report;
    struct tc_segment segment = part->segment;
    struct item *item = item_for(summary, part);

    report->by_category[segment.category] += segment.end_ns - segment.start_ns;
    item->shown.on_path_ns += segment.end_ns - segment.start_ns;
    item->shown.count++;
    add_to_leg(summary, &segment, item);
    if (report->segments_total++ < MOST_SEGMENTS) {
        segment.name = item->shown.name;
        segment.resource = tc_pool_text(report->pool, segment.resource);
        TC_APPEND(report->pool, report->segments, segment);
    }
    segment.start_ns = TC_MAX(segment.start_ns, report->steps.steady_from_ns);
    segment.end_ns = TC_MIN(segment.end_ns, report->steps.steady_to_ns);
    int64_t steady = TC_MAX(segment.end_ns - segment.start_ns, 0);
    report->steps.by_category[segment.category] += steady;
    item->steady_ns += steady;
    for (uint32_t i = 0; i < report->steps.slowest_count; i++)
        item->slow_ns[i] += TC_MAX(TC_MIN(segment.end_ns, summary->slow[i].end_ns) -
                                       TC_MAX(segment.start_ns, summary->slow[i].start_ns),
                                   0);
}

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

static struct tc_interval time_of_step(const struct tc_steps *steps, uint32_t index)
{
    int64_t start = steps->steady_from_ns;

    for (uint32_t i = steps->warmup_count; i < index; i++)
        start += steps->durations_ns[i];
    return (struct tc_interval){start, start + steps->durations_ns[index]};
}

static void explain_slow_step(const struct tc_graph *graph, const struct summary *summary,
                              uint32_t rank)
{
    struct tc_report *report = summary->report;
    struct tc_slow_step *step = &report->steps.slowest[rank];
    const struct item *most = NULL;
    const char *culprit = NULL;

    for (uint32_t i = 0; i < summary->items.count; i++) {
        const struct item *item = &summary->items.at[i];
        int64_t usual = (item->steady_ns - item->slow_ns[rank]) /
                        TC_MAX(tc_steady_count(&report->steps) - 1, 1);

        if (!most || item->slow_ns[rank] - usual > step->excess_ns) {
            step->excess_ns = item->slow_ns[rank] - usual;
            most = item;
        }
    }
    step->cause = most ? most->shown.name : "";
    if (most && most->row == TC_NONE && most->shown.category == TC_CATEGORY_HOST &&
        tc_find_long_gaps(graph, report, summary->slow[rank], &culprit) > 0)
        step->cause = tc_pool_format(report->pool, "host code %s", culprit);
}

static void keep_steady_top(struct summary *summary)
{
    struct tc_report *report = summary->report;
    struct item *items = summary->items.at;
    uint32_t count = 0;

    for (uint32_t i = 0; i < summary->items.count; i++) {
        items[i].shown.on_path_ns = items[i].steady_ns;
        if (items[i].steady_ns > 0)
            items[count++] = items[i];
    }
    tc_sort(items, count, sizeof *items, longest_item_first, NULL);
    for (uint32_t i = 0; i < TC_MIN(count, MOST_TOP_ITEMS); i++)
        TC_APPEND(report->pool, report->steps.top, items[i].shown);
}

void tc_summarize_path(const struct tc_graph *graph, struct tc_report *report,
                       struct tc_pool *scratch)
{
    struct summary summary = {graph->prepared, report, scratch,
                              .item_numbers = tc_pool_map(scratch)};
    uint32_t steady_steps = tc_steady_count(&report->steps);

    for (uint32_t i = 0; i < graph->prepared->rows.count; i++) {
        TC_APPEND(report->pool, report->operations, graph->prepared->rows.at[i]);
        report->operations.at[i].name = tc_pool_text(report->pool, report->operations.at[i].name);
    }
    for (uint32_t i = 0; i < report->steps.slowest_count; i++)
        summary.slow[i] = time_of_step(&report->steps, report->steps.slowest[i].index);
    tc_walk_path(graph, add_segment, &summary);
    for (uint32_t i = 0; i < report->steps.slowest_count; i++)
        explain_slow_step(graph, &summary, i);
    finish_leg(&summary);
    for (uint32_t i = 0; i < report->legs.count; i++)
        report->legs.at[i].resource = tc_pool_text(report->pool, report->legs.at[i].resource);
    for (int i = 0; steady_steps > 0 && i < TC_CATEGORY_COUNT; i++)
        report->steps.by_category[i] /= steady_steps;
    for (uint32_t i = 0; i < summary.items.count; i++) {
        struct item *item = &summary.items.at[i];
        if (item->row == TC_NONE)
            continue;
        report->operations.at[item->row].on_path_ns += item->shown.on_path_ns;
        item->shown.total_ns = report->operations.at[item->row].total_ns;
        item->shown.count = report->operations.at[item->row].count;
    }
    tc_sort(summary.items.at, summary.items.count, sizeof *summary.items.at, longest_item_first,
            NULL);
    for (uint32_t i = 0; i < TC_MIN(summary.items.count, MOST_TOP_ITEMS); i++)
        TC_APPEND(report->pool, report->top, summary.items.at[i].shown);
    keep_steady_top(&summary);
    tc_sort(report->operations.at, report->operations.count, sizeof *report->operations.at,
            longest_operation_first, NULL);
}
