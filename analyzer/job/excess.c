/* Compares what each process spends its time on with what the usual one does. */
#include <string.h>

#include "analyzer/job/lateness.h"
#include "common/sort.h"

static enum tc_side side_of(const struct tc_rank_item *item)
{
    switch (item->category) {
    case TC_CATEGORY_HOST:
    case TC_CATEGORY_API:
        return TC_SIDE_HOST;
    case TC_CATEGORY_KERNEL:
    case TC_CATEGORY_MEMSET:
        return TC_SIDE_KERNELS;
    case TC_CATEGORY_MEMCPY:
        return TC_SIDE_COPIES;
    default:
        return TC_SIDE_COUNT;
    }
}

/* Processes were judged over different lengths of the same steady work. */
static int64_t scaled(const struct tc_joining *joining, const struct tc_rank_summary *summary,
                      int64_t value)
{
    double part = (double)(joining->judged.end_ns - joining->judged.start_ns) /
                  (double)TC_MAX(summary->judged_ns, 1);

    if (!joining->joined->report->steps.have_own_verdict)
        return value;
    return (int64_t)TC_MIN((double)value * part, (double)TC_TIME_LIMIT / 1024);
}

static struct tc_work work_of(const struct tc_joining *joining,
                              const struct tc_rank_summary *summary)
{
    struct tc_work work = {.upload_bytes = scaled(joining, summary, summary->upload_bytes)};

    for (uint32_t i = 0; i < summary->items.count; i++) {
        const struct tc_rank_item *item = &summary->items.at[i];

        if (side_of(item) != TC_SIDE_COUNT)
            work.ns[side_of(item)] += scaled(joining, summary, item->ns);
        work.launches += side_of(item) == TC_SIDE_KERNELS ? item->count : 0;
    }
    work.launches = scaled(joining, summary, work.launches);
    return work;
}

static int64_t usual_figure(const struct tc_comparison *comparison, size_t offset, int64_t *values)
{
    const struct tc_job_graph *graph = comparison->joining->graph;
    uint32_t count = 0;

    for (uint32_t i = 0; i < graph->process_count; i++)
        if (graph->processes[i].summary)
            memcpy(&values[count++], (const char *)&comparison->work[i] + offset, sizeof *values);
    return tc_median(values, count);
}

static void find_usual_items(struct tc_comparison *comparison, int64_t *values)
{
    uint32_t processes = comparison->process_count;
    const struct tc_joining *joining = comparison->joining;
    struct tc_pool *pool = tc_pool_within(joining->scratch);
    struct times {
        TC_ARRAY(int64_t) ns;
    } *times = TC_NEW(pool, struct times, joining->items.count);

    for (uint32_t i = 0; i < joining->graph->process_count; i++) {
        const struct tc_rank_summary *summary = joining->graph->processes[i].summary;

        for (uint32_t k = 0; summary && k < summary->items.count; k++) {
            struct tc_job_item *item = &joining->items.at[joining->items_of[i][k]];
            int64_t ns = scaled(joining, summary, summary->items.at[k].ns);

            TC_APPEND(pool, times[joining->items_of[i][k]].ns, ns);
            item->total_ns = TC_MIN(item->total_ns + ns, TC_TIME_LIMIT);
            item->step_count += summary->items.at[k].step_count;
        }
    }
    for (uint32_t i = 0; i < joining->items.count; i++) {
        if (times[i].ns.count * 2 <= processes)
            continue;
        memset(values, 0, processes * sizeof *values);
        memcpy(values, times[i].ns.at, times[i].ns.count * sizeof *values);
        comparison->usual_ns[i] = tc_median(values, processes);
    }
    tc_pool_release(joining->scratch, pool);
}

struct tc_comparison tc_compare_ranks(struct tc_joining *joining)
{
    const struct tc_job_graph *graph = joining->graph;
    struct tc_comparison comparison = {
        joining, .work = TC_NEW(joining->scratch, struct tc_work, graph->process_count),
        .usual_ns = TC_NEW(joining->scratch, int64_t, joining->items.count)};
    int64_t *values = TC_NEW(joining->scratch, int64_t, graph->process_count);

    for (uint32_t i = 0; i < graph->process_count; i++) {
        if (graph->processes[i].summary) {
            comparison.work[i] = work_of(joining, graph->processes[i].summary);
            comparison.process_count++;
        }
    }
    for (size_t i = 0; i < TC_SIDE_COUNT; i++)
        comparison.usual.ns[i] =
            usual_figure(&comparison, offsetof(struct tc_work, ns) + i * sizeof(int64_t), values);
    comparison.usual.launches =
        usual_figure(&comparison, offsetof(struct tc_work, launches), values);
    comparison.usual.upload_bytes =
        usual_figure(&comparison, offsetof(struct tc_work, upload_bytes), values);
    find_usual_items(&comparison, values);
    return comparison;
}

static int64_t excess_in(const struct tc_comparison *comparison, uint32_t process, uint32_t item)
{
    const struct tc_joining *joining = comparison->joining;
    const struct tc_rank_summary *summary = joining->graph->processes[process].summary;

    return scaled(joining, summary, summary->items.at[item].ns) -
           comparison->usual_ns[joining->items_of[process][item]];
}

struct tally {
    struct tc_excess sides[TC_SIDE_COUNT + 1]; /* for the item of each */
    int64_t positive_ns[TC_SIDE_COUNT + 1], on_path_ns[TC_SIDE_COUNT + 1];
};

static void add_item(struct tally *tally, const struct tc_joining *joining, uint32_t item,
                     int64_t excess_ns, int64_t on_path_ns)
{
    enum tc_side side = side_of(joining->items.at[item].model);

    tally->positive_ns[side] += TC_MAX(excess_ns, 0);
    tally->on_path_ns[side] += on_path_ns;
    if (excess_ns > tally->sides[side].item_ns)
        tally->sides[side] = (struct tc_excess){.item = item, excess_ns};
}

/*
 * A host's lines count one by one: others may be as long in waiting for it. A device's work counts
 * as a whole: other shapes mean other kernels.
 */
static struct tc_excess conclude(const struct tally *tally, const int64_t *device_excess_ns)
{
    struct tc_excess excess = {.ns = {[TC_SIDE_HOST] = tally->positive_ns[TC_SIDE_HOST]}};

    for (enum tc_side side = TC_SIDE_KERNELS; side < TC_SIDE_COUNT; side++) {
        excess.ns[side] = TC_MAX(device_excess_ns[side], 0);
        excess.side = excess.ns[side] > excess.ns[excess.side] ? side : excess.side;
    }
    excess.item_ns = tally->sides[excess.side].item_ns;
    excess.item = excess.item_ns > 0 ? tally->sides[excess.side].item : TC_NONE;
    return excess;
}

struct tc_excess tc_excess_of(const struct tc_comparison *comparison, uint32_t process,
                              bool on_path_only)
{
    const struct tc_joining *joining = comparison->joining;
    struct tally tally = {0};
    int64_t device[TC_SIDE_COUNT];

    for (uint32_t i = 0; i < joining->graph->processes[process].summary->items.count; i++) {
        int64_t excess = excess_in(comparison, process, i),
                on_path = joining->on_path_of[process][i];

        add_item(&tally, joining, joining->items_of[process][i],
                 on_path_only ? TC_MIN(excess, on_path) : excess, on_path);
    }
    for (int side = 0; side < TC_SIDE_COUNT; side++)
        device[side] = TC_MIN(comparison->work[process].ns[side] - comparison->usual.ns[side],
                              on_path_only ? tally.on_path_ns[side] : INT64_MAX);
    return conclude(&tally, device);
}

static bool is_occasional(const struct tc_comparison *comparison, const struct tc_job_item *item)
{
    const struct tc_steps *steps = &comparison->joining->joined->report->steps;

    return item->model->site && steps->have_own_verdict &&
           item->step_count * 100 < (int64_t)comparison->joining->joined->ranks.count *
                                        tc_steady_count(steps) * TC_ALWAYS_PERCENT;
}

/* What a rank spends on it while the path is on another. A pipeline's path visits every stage. */
static int64_t off_path_ns(const struct tc_comparison *comparison, uint32_t index)
{
    const struct tc_job_item *item = &comparison->joining->items.at[index];

    if (comparison->joining->may_be_pipeline && !is_occasional(comparison, item))
        return comparison->usual_ns[index];
    return TC_MAX(item->total_ns - item->judged_on_path_ns, 0) /
           (comparison->joining->joined->ranks.count - 1);
}

struct tc_excess tc_excess_of_path(const struct tc_comparison *comparison)
{
    const struct tc_joining *joining = comparison->joining;
    struct tally tally = {0};
    int64_t device[TC_SIDE_COUNT];

    for (uint32_t i = 0; i < joining->items.count; i++) {
        int64_t on_path =
            joining->items.at[i].judged_on_path_ns - joining->items.at[i].explained_ns;

        /* What is left of small items has no like to be compared with. */
        add_item(&tally, joining, i,
                 joining->items.at[i].is_measured ? on_path - off_path_ns(comparison, i) : 0,
                 on_path);
    }
    for (int side = 0; side < TC_SIDE_COUNT; side++)
        device[side] = tally.on_path_ns[side] - comparison->usual.ns[side] /
                                                    joining->joined->ranks.count *
                                                    comparison->process_count;
    return conclude(&tally, device);
}

static uint32_t edit_of(const struct tc_rank_summary *summary, const char *site)
{
    for (uint32_t i = 0; site && i < summary->sites->items.count; i++)
        if (strcmp(summary->sites->items.at[i].bytes, site) == 0)
            return TC_EDIT_FIRST_SITE + i;
    return TC_NONE;
}

static float share_of(int64_t part, int64_t whole)
{
    return part > 0 ? (float)((double)part / (double)whole) : 0;
}

void tc_remove_excess(const struct tc_comparison *comparison, uint32_t process,
                      struct tc_job_edit edit)
{
    const struct tc_joining *joining = comparison->joining;
    const struct tc_rank_summary *summary = joining->graph->processes[process].summary;
    const int64_t *own = comparison->work[process].ns, *usual = comparison->usual.ns;
    float *shares = edit.shares + joining->graph->processes[process].first_edit;
    int64_t elsewhere = 0;

    for (uint32_t i = 0; i < summary->items.count; i++) {
        const struct tc_rank_item *item = &summary->items.at[i];
        int64_t excess = excess_in(comparison, process, i);
        uint32_t own_edit = excess > 0 ? edit_of(summary, item->site) : TC_NONE;

        if (side_of(item) == TC_SIDE_HOST && own_edit != TC_NONE)
            shares[own_edit] = share_of(excess, scaled(joining, summary, item->ns));
        else if (side_of(item) == TC_SIDE_HOST)
            elsewhere += TC_MAX(TC_MIN(excess, joining->on_path_of[process][i]), 0);
    }
    shares[TC_EDIT_HOST] = TC_SPEED_UP_PART * share_of(elsewhere, own[TC_SIDE_HOST]);
    shares[TC_EDIT_DEVICE] =
        TC_SPEED_UP_PART *
        share_of(own[TC_SIDE_KERNELS] - usual[TC_SIDE_KERNELS], own[TC_SIDE_KERNELS]);
    shares[TC_EDIT_COPIES] =
        share_of(own[TC_SIDE_COPIES] - usual[TC_SIDE_COPIES], own[TC_SIDE_COPIES]);
}

bool tc_remove_occasional(const struct tc_comparison *comparison, struct tc_excess excess,
                          struct tc_job_edit edit)
{
    const struct tc_job_graph *graph = comparison->joining->graph;
    const struct tc_job_item *item =
        excess.item == TC_NONE ? NULL : &comparison->joining->items.at[excess.item];

    if (!item || !is_occasional(comparison, item))
        return false;
    for (uint32_t i = 0; i < graph->process_count; i++) {
        const struct tc_job_process *process = &graph->processes[i];
        uint32_t own = process->summary ? edit_of(process->summary, item->model->site) : TC_NONE;

        if (own != TC_NONE)
            edit.shares[process->first_edit + own] =
                TC_MAX(edit.shares[process->first_edit + own],
                       share_of(excess.item_ns, item->judged_on_path_ns));
    }
    return true;
}
