/* Adds up the path by category and by name, and keeps its first segments and legs. */
#include "analyzer/findings/findings.h"
#include "common/sort.h"

#define MOST_SEGMENTS 1000
#define MOST_LEGS 12
#define ADDRESS_BITS 56
/* A run that names each of its steps has no end of names. Later ones lose their numbers. */
#define MOST_NAMES 50000

/* An item's time in the latest leg that it was in. */
struct share {
    int64_t leg, ns;
};

struct walk {
    const struct tc_prepared *prepared;
    struct tc_tally *tally;
    struct tc_map *item_numbers;
    TC_ARRAY(struct share) shares; /* by item */
    bool is_continuation;          /* of a segment that the part before has counted */
    bool has_slow_steps;
    struct tc_segment leg;
    int64_t leg_name_ns;
};

static uint32_t item_for(struct walk *walk, const struct tc_path_segment *part)
{
    struct tc_tally *tally = walk->tally;
    const struct tc_segment *segment = &part->segment;
    /* Names are interned or constant, so the address stands for the text. */
    uint64_t key = (uintptr_t)segment->name ^ (uint64_t)((part->kind & 15) << 4 | segment->category)
                                                  << ADDRESS_BITS;
    uint32_t number = tc_pool_number(tally->pool, walk->item_numbers, key);

    if (number == tally->items.count) {
        struct tc_item_tally item = {{segment->name, segment->category, .total_ns = TC_UNKNOWN},
                                     .row = TC_NONE};
        if (part->text != TC_NONE)
            item.row = tc_map_get(walk->prepared->row_numbers, tc_pair(part->kind, part->text));
        TC_APPEND(tally->pool, tally->items, item);
        TC_APPEND(tally->pool, walk->shares, (struct share){0});
    }
    return number;
}

static void keep_texts(struct tc_pool *pool, struct tc_segment *segments, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        segments[i].name = tc_pool_text(pool, segments[i].name);
        segments[i].resource = tc_pool_text(pool, segments[i].resource);
    }
}

/* Keeps the first legs, but lets those before the steady state go if there are too many. */
static bool keep_leg(struct tc_report *report, const struct tc_segment *leg)
{
    if (report->legs.count == MOST_LEGS &&
        report->legs.at[0].start_ns < report->steps.steady_from_ns)
        memmove(report->legs.at, report->legs.at + 1, --report->legs.count * sizeof *leg);
    if (report->legs.count == MOST_LEGS)
        return false;
    TC_APPEND(report->pool, report->legs, *leg);
    return true;
}

static void add_to_leg(struct walk *walk, const struct tc_segment *segment, struct share *share)
{
    struct tc_report *report = walk->tally->report;
    struct tc_segment *leg = &walk->leg;

    if (leg->resource != segment->resource) {
        if (report->legs_total++ > 0)
            keep_leg(report, leg);
        else
            walk->tally->first_resource = segment->resource;
        *leg = *segment;
        walk->leg_name_ns = 0;
    }
    leg->end_ns = segment->end_ns;
    if (leg->exposed_wait_ns == 0 && segment->stream != TC_NONE)
        leg->exposed_wait_ns = segment->exposed_wait_ns;
    share->ns =
        (share->leg == report->legs_total ? share->ns : 0) + segment->end_ns - segment->start_ns;
    share->leg = report->legs_total;
    if (share->ns > walk->leg_name_ns) {
        walk->leg_name_ns = share->ns;
        leg->name = segment->name;
        leg->category = segment->category;
    }
}

static void add_segment(const struct tc_path_segment *part, void *context)
{
    struct walk *walk = context;
    struct tc_tally *tally = walk->tally;
    struct tc_report *report = tally->report;
    const struct tc_segment *segment = &part->segment;
    uint32_t number = item_for(walk, part);
    struct tc_item_tally *item = &tally->items.at[number];
    int64_t steady_ns = tc_overlap_ns(
        (struct tc_interval){report->steps.steady_from_ns, report->steps.steady_to_ns},
        segment->start_ns, segment->end_ns);

    report->by_category[segment->category] += segment->end_ns - segment->start_ns;
    item->shown.on_path_ns += segment->end_ns - segment->start_ns;
    item->shown.count += !walk->is_continuation;
    report->segments_total += !walk->is_continuation;
    walk->is_continuation = false;
    add_to_leg(walk, segment, &walk->shares.at[number]);
    if (report->segments.count < MOST_SEGMENTS)
        TC_APPEND(report->pool, report->segments, *segment);
    tally->steps.by_category[segment->category] += steady_ns;
    item->steady_ns += steady_ns;
    for (uint32_t i = 0; walk->has_slow_steps && i < TC_MOST_SLOW_STEPS; i++)
        item->slow_ns[i] += tc_overlap_ns(tally->slow[i].time, segment->start_ns, segment->end_ns);
}

void tc_measure_path(const struct tc_graph *graph, struct tc_tally *tally)
{
    struct tc_report *report = tally->report;
    struct walk walk = {graph->prepared, tally, tc_pool_map(tally->pool),
                        .is_continuation = graph->continues_segment};

    for (uint32_t i = 0; i < graph->prepared->rows.count; i++)
        TC_APPEND(tally->pool, tally->rows, graph->prepared->rows.at[i]);
    for (uint32_t i = 0; i < TC_MOST_SLOW_STEPS; i++) {
        struct tc_slow_tally *slow = &tally->slow[i];

        if (tc_own_ns(graph->prepared, slow->time.start_ns, slow->time.end_ns) > 0) {
            walk.has_slow_steps = true;
            slow->gaps_ns = tc_find_long_gaps(graph, report, slow->time, &slow->gap_place);
        }
    }
    tc_walk_path(graph, add_segment, &walk);
    if (report->legs_total > 0)
        keep_leg(report, &walk.leg);
    tally->last_resource = walk.leg.resource;
    if (!graph->prepared->is_part) {
        keep_texts(report->pool, report->legs.at, report->legs.count);
        keep_texts(report->pool, report->segments.at, report->segments.count);
    }
}

static uint32_t row_in_sum(struct tc_tally *sum, const struct tc_operation *row,
                           struct tc_pool *scratch)
{
    const char *name = row->name,
               *key = tc_pool_format(scratch, "%s %s %s", row->type, row->kind, name);

    if (sum->rows.count >= MOST_NAMES && tc_interned(sum->keys.rows, key, strlen(key)) == TC_NONE) {
        name = sum->rows.count < 2 * MOST_NAMES ? tc_without_numbers(scratch, name) : "(others)";
        key = tc_pool_format(scratch, "%s %s %s", row->type, row->kind, name);
    }
    uint32_t number = tc_number_text(sum->pool, sum->keys.rows, key);
    if (number == sum->rows.count)
        TC_APPEND(
            sum->pool, sum->rows,
            (struct tc_operation){tc_pool_text(sum->pool, name), row->type, row->kind, .count = 0});
    return number;
}

static struct tc_item_tally *item_in_sum(struct tc_tally *sum, const struct tc_tally *part,
                                         const struct tc_item_tally *item, struct tc_pool *scratch)
{
    uint32_t row =
        item->row == TC_NONE ? TC_NONE : row_in_sum(sum, &part->rows.at[item->row], scratch);
    const char *name = row == TC_NONE ? item->shown.name : sum->rows.at[row].name;
    uint32_t number =
        tc_number_text(sum->pool, sum->keys.items,
                       tc_pool_format(scratch, "%d %d %s", (int)row, item->shown.category,
                                      row == TC_NONE ? name : ""));

    if (number == sum->items.count)
        TC_APPEND(sum->pool, sum->items,
                  (struct tc_item_tally){{row == TC_NONE ? tc_pool_text(sum->pool, name) : name,
                                          item->shown.category, .total_ns = TC_UNKNOWN},
                                         .row = row});
    return &sum->items.at[number];
}

/* Resources are numbered anew in each part, so only their names mean anything in the sum. */
static struct tc_segment shifted(struct tc_segment segment, int64_t shift_ns)
{
    segment.start_ns += shift_ns;
    segment.end_ns += shift_ns;
    return segment;
}

/* Lengthens a list's last, if the cut went through it. */
static bool mend(struct tc_segment *list, uint32_t count, const struct tc_segment *next)
{
    if (count == 0 || list[count - 1].end_ns != next->start_ns)
        return false;
    list[count - 1].end_ns = next->end_ns;
    return true;
}

static void add_first_segments(struct tc_tally *sum, const struct tc_tally *part, int64_t shift_ns)
{
    struct tc_report *to = sum->report;
    const struct tc_report *from = part->report;
    bool continues_leg =
        from->legs_total > 0 && tc_compare_text(sum->last_resource, part->first_resource) == 0;
    bool continues_segment = from->segments_total < from->segments.count;

    for (uint32_t i = 0; i < from->segments.count && to->segments.count < MOST_SEGMENTS; i++) {
        struct tc_segment segment = shifted(from->segments.at[i], shift_ns);

        if (i == 0 && continues_segment && mend(to->segments.at, to->segments.count, &segment))
            continue;
        keep_texts(to->pool, &segment, 1);
        TC_APPEND(to->pool, to->segments, segment);
    }
    for (uint32_t i = 0; i < from->legs.count; i++) {
        struct tc_segment leg = shifted(from->legs.at[i], shift_ns);

        if (!(i == 0 && continues_leg && mend(to->legs.at, to->legs.count, &leg)) &&
            keep_leg(to, &leg))
            keep_texts(to->pool, &to->legs.at[to->legs.count - 1], 1);
    }
    to->segments_total += from->segments_total;
    to->legs_total += from->legs_total - continues_leg;
    if (tc_compare_text(sum->last_resource, part->last_resource) != 0) {
        tc_pool_release(sum->pool, (void *)sum->last_resource);
        sum->last_resource = tc_pool_text(sum->pool, part->last_resource);
    }
}

void tc_add_path(struct tc_tally *sum, const struct tc_tally *part, int64_t shift_ns)
{
    struct tc_pool *scratch = tc_pool_within(sum->pool);

    for (int i = 0; i < TC_CATEGORY_COUNT; i++) {
        sum->report->by_category[i] += part->report->by_category[i];
        sum->steps.by_category[i] += part->steps.by_category[i];
    }
    for (uint32_t i = 0; i < part->rows.count; i++) {
        const struct tc_operation *from = &part->rows.at[i];
        uint32_t number = row_in_sum(sum, from, scratch);
        struct tc_operation *to = &sum->rows.at[number];

        to->count += from->count;
        to->total_ns += from->total_ns;
        to->self_ns = tc_add_known(to->self_ns, from->self_ns);
    }
    for (uint32_t i = 0; i < part->items.count; i++) {
        const struct tc_item_tally *from = &part->items.at[i];
        struct tc_item_tally *to = item_in_sum(sum, part, from, scratch);

        to->shown.on_path_ns += from->shown.on_path_ns;
        to->shown.count += from->shown.count;
        to->steady_ns += from->steady_ns;
    }
    add_first_segments(sum, part, shift_ns);
    tc_pool_release(sum->pool, scratch);
}

void tc_add_slow_paths(struct tc_tally *sum, const struct tc_graph *graph, struct tc_pool *scratch)
{
    struct tc_tally *part = tc_tally_new(scratch, scratch, NULL);
    int64_t shift_ns = graph->prepared->origin_ns - sum->origin_ns;

    for (uint32_t i = 0; i < TC_MOST_SLOW_STEPS; i++)
        part->slow[i].time = (struct tc_interval){sum->slow[i].time.start_ns - shift_ns,
                                                  sum->slow[i].time.end_ns - shift_ns};
    tc_measure_path(graph, part);
    for (uint32_t i = 0; i < part->items.count; i++) {
        struct tc_item_tally *to = item_in_sum(sum, part, &part->items.at[i], scratch);

        for (uint32_t k = 0; k < TC_MOST_SLOW_STEPS; k++)
            to->slow_ns[k] += part->items.at[i].slow_ns[k];
    }
    for (uint32_t i = 0; i < TC_MOST_SLOW_STEPS; i++) {
        if (part->slow[i].gaps_ns > sum->slow[i].gaps_ns) {
            sum->slow[i].gaps_ns = part->slow[i].gaps_ns;
            sum->slow[i].gap_place = tc_pool_text(sum->pool, part->slow[i].gap_place);
        }
    }
}
