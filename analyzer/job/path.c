/* The job's path: back from the latest end, and at each collective across to its last member. */
#include <string.h>

#include "analyzer/job/joining.h"
#include "common/sort.h"

#define MOST_SEGMENTS 1000
#define MOST_TOP_ITEMS 25

struct walker {
    struct tc_joining *joining;
    uint32_t process, rank;
    int64_t time_ns; /* all after it has been walked */
    TC_ARRAY(struct tc_job_segment) segments;
};

static void number_items(struct tc_joining *joining)
{
    const struct tc_job_graph *graph = joining->graph;
    struct tc_interner *keys = tc_pool_interner(joining->scratch);

    joining->items_of = TC_NEW(joining->scratch, uint32_t *, graph->process_count);
    joining->on_path_of = TC_NEW(joining->scratch, int64_t *, graph->process_count);
    for (uint32_t i = 0; i < graph->process_count; i++) {
        const struct tc_rank_summary *summary = graph->processes[i].summary;

        if (!summary)
            continue;
        joining->items_of[i] = TC_NEW(joining->scratch, uint32_t, summary->items.count);
        joining->on_path_of[i] = TC_NEW(joining->scratch, int64_t, summary->items.count);
        for (uint32_t k = 0; k < summary->items.count; k++) {
            const struct tc_interned *key = &summary->item_keys->items.at[k];

            joining->items_of[i][k] =
                tc_pool_intern(joining->scratch, keys, key->bytes, key->length);
            if (joining->items_of[i][k] == joining->items.count)
                TC_APPEND(joining->scratch, joining->items,
                          (struct tc_job_item){.model = &summary->items.at[k]});
            joining->items.at[joining->items_of[i][k]].is_measured |=
                summary->items.at[k].count > 0;
        }
    }
}

/* The item takes `ns` of the segment, evenly spread. */
static void count(const struct walker *walker, const struct tc_segment *segment, uint32_t item,
                  int64_t ns)
{
    struct tc_joining *joining = walker->joining;
    struct tc_report *report = joining->joined->report;
    struct tc_job_item *total = &joining->items.at[joining->items_of[walker->process][item]];
    int64_t length = segment->end_ns - segment->start_ns;
    int64_t inside = TC_MIN(segment->end_ns, joining->judged.end_ns) -
                     TC_MAX(segment->start_ns, joining->judged.start_ns);
    int64_t judged =
        inside >= length ? ns : (int64_t)((double)ns * (double)TC_MAX(inside, 0) / (double)length);

    total->on_path_ns += ns;
    total->judged_on_path_ns += judged;
    joining->on_path_of[walker->process][item] += judged;
    report->by_category[total->model->category] += ns;
    report->steps.by_category[total->model->category] += judged;
    joining->joined->ranks.at[walker->rank].on_path_ns += ns;
}

/* NULL if it would have no length. */
static struct tc_segment *walk_back_to(struct walker *walker, int64_t own_ns, uint32_t item,
                                       uint32_t resource, const char *edge)
{
    const struct tc_joining *joining = walker->joining;
    const struct tc_rank_summary *summary = joining->graph->processes[walker->process].summary;
    int64_t start = TC_MAX(tc_job_time(&joining->joined->clocks[walker->process], own_ns), 0);

    if (start >= walker->time_ns)
        return NULL;
    TC_APPEND(joining->scratch, walker->segments,
              (struct tc_job_segment){{start, walker->time_ns, 0,
                                       summary->resources->items.at[resource].bytes,
                                       summary->items.at[item].name, edge, TC_NONE, TC_NONE,
                                       summary->items.at[item].category},
                                      walker->rank});
    walker->time_ns = start;
    return &walker->segments.at[walker->segments.count - 1].segment;
}

/* The longest piece takes up what the clocks make the stretch longer or shorter by. */
static void walk_stretch(struct walker *walker, const struct tc_rank_summary *summary,
                         uint32_t index)
{
    const struct tc_rank_stretch *stretch = &summary->stretches.at[index];
    uint32_t end = TC_END_OF(summary->stretches, index, first_piece, summary->pieces);

    if (end == stretch->first_piece)
        return;
    const struct tc_segment *segment =
        walk_back_to(walker, stretch->start_ns, summary->pieces.at[stretch->first_piece].item,
                     stretch->resource, stretch->edge);
    for (int64_t left = segment ? segment->end_ns - segment->start_ns : 0; left > 0;) {
        const struct tc_piece *piece = &summary->pieces.at[--end];
        int64_t ns = end == stretch->first_piece ? left : TC_MIN(piece->ns, left);

        count(walker, segment, piece->item, ns);
        left -= ns;
    }
}

static int64_t walk_kernel(struct walker *walker, const struct tc_rank_op *op)
{
    const struct tc_segment *segment =
        walk_back_to(walker, op->start_ns, op->item, op->resource, "collective");

    if (!segment)
        return 0;
    count(walker, segment, op->item, segment->end_ns - segment->start_ns);
    return segment->end_ns - segment->start_ns;
}

/* Returns the meeting that the leg comes from, or TC_NONE at the process's start. */
static uint32_t walk_leg(struct walker *walker, uint32_t index, struct tc_leg *leg)
{
    const struct tc_job_process *process = &walker->joining->graph->processes[walker->process];
    const struct tc_rank_summary *summary = process->summary;

    while (index != TC_NONE) {
        const struct tc_rank_stretch *stretch = &summary->stretches.at[index];

        walk_stretch(walker, summary, index);
        leg->own_start_ns = stretch->start_ns;
        index = stretch->before;
        if (stretch->op_before == TC_NONE)
            continue;
        uint32_t meeting =
            tc_release_of(walker->joining->joined, process->first_op + stretch->op_before);
        if (meeting != TC_NONE)
            return meeting;
        walk_kernel(walker, &summary->ops.at[stretch->op_before]);
        index = summary->ops.at[stretch->op_before].approach;
    }
    return TC_NONE;
}

static void walk(struct walker *walker)
{
    struct tc_joining *joining = walker->joining;
    struct tc_joined *joined = joining->joined;
    const struct tc_job_process *processes = joining->graph->processes;

    while (!processes[walker->process].summary ||
           processes[walker->process].end_ns < walker->time_ns)
        walker->process++;
    walker->rank = processes[walker->process].first_rank;
    struct tc_leg leg = {.end_ns = walker->time_ns,
                         .meeting = TC_NONE,
                         .stream = TC_NONE,
                         .departure_ns = joining->job->reports[walker->process]->window_ns};
    uint32_t stretch = processes[walker->process].summary->end_stretch;

    for (;;) {
        uint32_t from = walk_leg(walker, stretch, &leg);

        leg.rank = walker->rank;
        leg.start_ns = walker->time_ns;
        TC_APPEND(joining->pool, joined->legs, leg);
        if (from == TC_NONE || joined->legs.count > joined->meetings.count)
            return;
        const struct tc_meeting *meeting = &joined->meetings.at[from];
        const struct tc_rank_op *op = tc_op_of(joined, meeting->last);

        leg = (struct tc_leg){.end_ns = walker->time_ns,
                              .meeting = from,
                              .departure_ns = op->start_ns,
                              .stream = op->stream};
        walker->rank = joined->members.at[meeting->last].rank;
        walker->process = joined->ranks.at[walker->rank].process;
        joined->kinds.at[meeting->kind].on_path_ns += walk_kernel(walker, op);
        stretch = op->approach;
    }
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

static void keep_top(const struct tc_joining *joining)
{
    struct tc_report *report = joining->joined->report;

    for (uint32_t i = 0; i < joining->items.count; i++) {
        const struct tc_job_item *item = &joining->items.at[i];
        struct tc_path_item shown = {item->model->name, item->model->category, item->on_path_ns,
                                     TC_UNKNOWN, TC_UNKNOWN};

        if (shown.on_path_ns > 0)
            TC_APPEND(joining->pool, report->top, shown);
        shown.on_path_ns = item->judged_on_path_ns;
        if (shown.on_path_ns > 0)
            TC_APPEND(joining->pool, report->steps.top, shown);
    }
    tc_sort(report->top.at, report->top.count, sizeof *report->top.at, longest_item_first, NULL);
    tc_sort(report->steps.top.at, report->steps.top.count, sizeof *report->top.at,
            longest_item_first, NULL);
    report->top.count = TC_MIN(report->top.count, MOST_TOP_ITEMS);
    report->steps.top.count = TC_MIN(report->steps.top.count, MOST_TOP_ITEMS);
}

static void total_steps(struct tc_steps *steps)
{
    int64_t count = TC_MAX(tc_steady_count(steps), 1), net = 0;

    for (int i = 0; i < TC_CATEGORY_COUNT; i++) {
        net += tc_category_is_one_off(i) ? 0 : steps->by_category[i];
        steps->by_category[i] /= count;
    }
    steps->have_own_verdict &= net > 0;
    steps->net_ns = steps->have_own_verdict ? net : TC_UNKNOWN;
    steps->mean_step_ns = net / count;
}

void tc_walk_job_path(struct tc_joining *joining)
{
    struct tc_joined *joined = joining->joined;
    struct tc_report *report = joined->report;
    struct walker walker = {joining, .time_ns = report->window_ns};

    number_items(joining);
    walk(&walker);
    if (walker.time_ns > 0)
        TC_APPEND(
            joining->scratch, walker.segments,
            (struct tc_job_segment){{0, walker.time_ns, 0, "host", "before this rank's recording",
                                     "thread_order", TC_NONE, TC_NONE, TC_CATEGORY_STARTUP},
                                    walker.rank});
    report->by_category[TC_CATEGORY_STARTUP] += walker.time_ns;
    joined->ranks.at[walker.rank].on_path_ns += walker.time_ns;
    report->segments_total = walker.segments.count;
    for (uint32_t i = walker.segments.count; i > 0 && joined->segments.count < MOST_SEGMENTS; i--)
        TC_APPEND(joining->pool, joined->segments, walker.segments.at[i - 1]);
    for (uint32_t i = 0, k = joined->legs.count - 1; i < k; i++, k--) {
        struct tc_leg leg = joined->legs.at[i];

        joined->legs.at[i] = joined->legs.at[k];
        joined->legs.at[k] = leg;
    }
    keep_top(joining);
    total_steps(&report->steps);
}
