/* Ranks that meet keep one pace, so one of them can time the job's steps. */
#include <stdlib.h>

#include "analyzer/job/joining.h"
#include "common/sort.h"

static int by_step_length(const void *left, const void *right, void *reports)
{
    uint32_t i = *(const uint32_t *)left, k = *(const uint32_t *)right;
    const struct tc_steps *a = &((struct tc_report **)reports)[i]->steps;
    const struct tc_steps *b = &((struct tc_report **)reports)[k]->steps;

    return a->step_ns != b->step_ns ? TC_ORDER(b->step_ns, a->step_ns) : TC_ORDER(i, k);
}

/* A summary lacks the steps of any parts before the process's first collective. */
static bool has_steps(const struct tc_joining *joining, uint32_t process)
{
    uint32_t count = joining->job->reports[process]->steps.duration_count;

    return count > 0 && joining->graph->processes[process].summary->marks.count == count + 1;
}

static int quality_of(const struct tc_joining *joining, uint32_t process)
{
    if (!joining->graph->processes[process].summary)
        return -1;
    return has_steps(joining, process) ? 1 + joining->job->reports[process]->steps.have_own_verdict
                                       : 0;
}

/* One whose step is of the usual length, as another may have taken its layers for steps. */
static uint32_t choose_pacer(const struct tc_joining *joining)
{
    struct tc_report **reports = joining->job->reports;
    uint32_t *order = TC_NEW(joining->scratch, uint32_t, joining->graph->process_count), count = 0;
    int best = 0;

    for (uint32_t i = 0; i < joining->graph->process_count; i++) {
        int quality = quality_of(joining, i);

        if (quality < best)
            continue;
        count = quality > best ? 0 : count;
        best = quality;
        order[count++] = i;
    }
    tc_sort(order, count, sizeof *order, by_step_length, (void *)reports);
    int64_t usual = reports[order[(count - 1) / 2]]->steps.step_ns;
    uint32_t pacer = TC_NONE;
    for (uint32_t i = 0; i < count; i++)
        if (best == 0 || llabs(reports[order[i]]->steps.step_ns - usual) * 100 <=
                             usual * TC_STEP_SIZE_TOLERANCE_PERCENT)
            pacer = TC_MIN(pacer, order[i]);
    return pacer;
}

static int64_t start_of(const struct tc_joining *joining, uint32_t process)
{
    return tc_job_time(&joining->joined->clocks[process], 0);
}

static uint32_t last_to_start(const struct tc_joining *joining)
{
    uint32_t last = joining->graph->pacer;

    for (uint32_t i = 0; i < joining->graph->process_count; i++)
        if (joining->graph->processes[i].summary && start_of(joining, i) > start_of(joining, last))
            last = i;
    return last;
}

/* The first that holds all its members, so that they are in the same step; else its start. */
static int64_t first_meeting_of(const struct tc_joining *joining, uint32_t process)
{
    const struct tc_joined *joined = joining->joined;

    for (uint32_t i = 0; i < joined->members.count; i++) {
        const struct tc_meeting *meeting =
            &joined->meetings.at[joining->graph->attendances[i].meeting];

        if (tc_process_of(joined, i) == process &&
            tc_holds_all(joined->kinds.at[meeting->kind].operation,
                         joining->traits[meeting->kind].is_pair))
            return meeting->arrival_ns;
    }
    return start_of(joining, process);
}

/* No trace says what a fix would have done to a rank before its recording. */
static void settle_steps_before(const struct tc_joining *joining, int64_t time_ns)
{
    for (uint32_t i = 0; i < joining->graph->process_count; i++) {
        struct tc_job_process *process = &joining->graph->processes[i];
        const struct tc_rank_summary *summary = process->summary;

        for (uint32_t k = 0;
             summary && k < summary->marks.count &&
             tc_job_time(&joining->joined->clocks[i], summary->marks.at[k].time_ns) < time_ns;
             k++)
            process->last_settled = summary->marks.at[k].last_before;
    }
}

void tc_choose_steps(struct tc_joining *joining)
{
    struct tc_joined *joined = joining->joined;
    struct tc_job_graph *graph = joining->graph;
    struct tc_steps *steps = &joined->report->steps;

    graph->pacer = choose_pacer(joining);
    joining->judged = (struct tc_interval){0, joined->report->window_ns};
    if (!has_steps(joining, graph->pacer))
        return;
    const struct tc_steps *own = &joining->job->reports[graph->pacer]->steps;
    const struct tc_rank_mark *marks = graph->processes[graph->pacer].summary->marks.at;
    int64_t *starts = joined->step_starts_ns =
        TC_NEW(joining->pool, int64_t, own->duration_count + 1);

    *steps = (struct tc_steps){.count = own->count,
                               .marker = own->marker,
                               .inferred = own->inferred,
                               .durations_ns = own->durations_ns,
                               .listed_count = own->listed_count,
                               .duration_count = own->duration_count,
                               .warmup_count = own->warmup_count,
                               .warmup_ns = own->warmup_ns,
                               .step_ns = own->step_ns,
                               .floor_ns = TC_UNKNOWN,
                               .shortest_ns = own->shortest_ns,
                               .longest_ns = own->longest_ns,
                               .p90_ns = own->p90_ns,
                               .p99_ns = own->p99_ns,
                               .mean_floor_ns = TC_UNKNOWN,
                               .joint_step_gain_ns = TC_UNKNOWN,
                               .have_own_verdict = own->have_own_verdict,
                               .device_busy_ns = TC_UNKNOWN};
    for (uint32_t i = 0; i <= steps->duration_count; i++)
        starts[i] = TC_MAX(tc_job_time(&joined->clocks[graph->pacer], marks[i].time_ns),
                           i ? starts[i - 1] : 0);
    /* The first step that all record is one of warming up for a replay. */
    uint32_t last = last_to_start(joining);
    int64_t latest = start_of(joining, last), half = steps->step_ns / 2;
    int64_t all_record = latest > half ? latest + half : 0;

    settle_steps_before(joining, TC_MIN(all_record, first_meeting_of(joining, last)));
    for (; starts[steps->warmup_count] < all_record && tc_steady_count(steps) > TC_FEWEST_STEPS;
         steps->warmup_count++)
        steps->warmup_ns += starts[steps->warmup_count + 1] - starts[steps->warmup_count];
    steps->steady_from_ns = starts[steps->warmup_count];
    steps->steady_to_ns = starts[steps->duration_count];
    graph->steady_joints[0] = marks[steps->warmup_count].joint;
    graph->steady_joints[1] = marks[steps->duration_count].joint;
    if (steps->have_own_verdict)
        joining->judged = (struct tc_interval){steps->steady_from_ns, steps->steady_to_ns};
}

uint32_t tc_job_step_at(const struct tc_joined *joined, int64_t time_ns)
{
    uint32_t low = 0, high = joined->report->steps.duration_count;

    if (!joined->step_starts_ns || time_ns < joined->step_starts_ns[0] ||
        time_ns >= joined->step_starts_ns[high])
        return TC_NONE;
    while (high - low > 1) {
        uint32_t middle = low + (high - low) / 2;

        *(joined->step_starts_ns[middle] <= time_ns ? &low : &high) = middle;
    }
    return low;
}
