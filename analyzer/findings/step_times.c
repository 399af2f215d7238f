/* Times the steps as measured, and as they would be if the host cost nothing. */
#include "analyzer/findings/findings.h"
#include "analyzer/graph/idle.h"
#include "common/sort.h"

/* Of more steps, the first ones are listed, and medians are of a sample. */
#define MOST_STEPS_KEPT (UINT32_C(1) << 18)

struct progress {
    const struct tc_graph *graph;
    int64_t *done_ns; /* by mark */
    uint32_t marks_passed;
    int64_t latest_ns;
};

static inline void reach(uint32_t node, int64_t time, void *context)
{
    struct progress *progress = context;
    const struct tc_graph *graph = progress->graph;
    enum tc_node_kind kind = tc_node_kind(graph, node);

    if (kind == TC_NODE_OP_END)
        progress->latest_ns = TC_MAX(progress->latest_ns, time);
    if (kind != TC_NODE_CALL_START && kind != TC_NODE_MARK)
        return;
    int64_t now = kind == TC_NODE_MARK ? INT64_MAX : tc_node_time(graph, node);
    while (progress->marks_passed < graph->marks.times.count &&
           graph->marks.times.at[progress->marks_passed] <= now)
        progress->done_ns[progress->marks_passed++] = progress->latest_ns;
}

static int64_t delay_with_free_host(uint32_t node, const struct tc_edge *edge, void *context)
{
    (void)node;
    (void)context;
    if (tc_edge_bits(edge) & TC_EDGE_GOES_WITH_FIX)
        return TC_UNKNOWN;
    return tc_edge_is_devices(tc_edge_kind(edge)) ? tc_edge_delay(edge)
                                                  : TC_MIN(tc_edge_delay(edge), 0);
}

void tc_measure_steps(const struct tc_graph *graph, struct tc_tally *tally)
{
    const struct tc_step_marks *marks = &graph->marks;
    struct tc_report *report = tally->report;
    struct progress floor = {graph, .done_ns = TC_NEW(tally->pool, int64_t, marks->times.count)};
    struct tc_replay_hooks hooks = {delay_with_free_host, reach, &floor, .limits_overlap = true};
    int64_t reached_ns[TC_CHECKPOINT_COUNT] = {0};

    if (tc_can_predict(graph->prepared) && report->device_until_ns == TC_UNKNOWN)
        report->floor_ns =
            report->window_ns -
            tc_replay_to_checkpoints(graph, hooks, TC_NEW(tally->pool, int64_t, graph->slot_count),
                                     reached_ns)
                .run_ns;
    tally->steps.floor_span_ns = reached_ns[TC_OWN_END] - reached_ns[TC_OWN_START];
    if (!tc_has_steps(&marks->frame))
        return;
    const int64_t *idle_ns = tc_idle_before_marks(graph, tally->pool);

    tally->steps.idle_ns = idle_ns[marks->times.count];
    report->steps.inferred = tc_steps_are_inferred(marks);
    report->steps.marker = tc_pool_text(report->pool, marks->marker);
    report->steps.steady_from_ns = marks->frame.steady.start_ns;
    report->steps.steady_to_ns = marks->frame.steady.end_ns;
    for (uint32_t i = 0; i < marks->times.count; i++)
        if (tc_owns(graph->prepared, marks->times.at[i]))
            TC_APPEND(tally->pool, tally->steps.ends,
                      (struct tc_step_end){
                          marks->done_ns[i], floor.done_ns[i] - reached_ns[TC_OWN_START],
                          marks->times.at[i] >= marks->frame.steady_marks.start_ns, idle_ns[i]});
}

static void note_if_slow(struct tc_steps *steps, struct tc_slow_step step)
{
    uint32_t place = steps->slowest_count;

    for (; place > 0 && steps->slowest[place - 1].duration_ns < step.duration_ns; place--)
        if (place < TC_MOST_SLOW_STEPS)
            steps->slowest[place] = steps->slowest[place - 1];
    if (place < TC_MOST_SLOW_STEPS)
        steps->slowest[place] = step;
    steps->slowest_count = TC_MIN(steps->slowest_count + 1, TC_MOST_SLOW_STEPS);
}

/* Every step is as likely to be kept. Taking each Nth would miss what happens each Nth. */
static void sample_step(struct tc_tally *tally, uint32_t number, int64_t length, int64_t floor)
{
    struct tc_step_tally *steps = &tally->steps;
    uint64_t dice = (number + UINT64_C(1)) * UINT64_C(0x9e3779b97f4a7c15);

    if (number < MOST_STEPS_KEPT) {
        TC_APPEND(tally->pool, steps->steady_lengths, length);
        TC_APPEND(tally->pool, steps->steady_floors, floor);
        return;
    }
    uint64_t place =
        ((dice ^ dice >> 29) * UINT64_C(0xbf58476d1ce4e5b9) >> 32) % (number + UINT64_C(1));
    if (place < MOST_STEPS_KEPT) {
        steps->steady_lengths.at[place] = length;
        steps->steady_floors.at[place] = floor;
    }
}

static void add_step(struct tc_tally *tally, struct tc_step_end start, struct tc_step_end end)
{
    struct tc_steps *steps = &tally->report->steps;
    int64_t idle = TC_MIN(end.idle_ns - start.idle_ns, end.done_ns - start.done_ns);
    int64_t length = end.done_ns - start.done_ns - idle;

    if (steps->duration_count < MOST_STEPS_KEPT)
        TC_APPEND(tally->report->pool, tally->steps.durations, length);
    if (start.is_steady) {
        tally->steps.steady_floor_ns += end.floor_ns - start.floor_ns;
        sample_step(tally, tc_steady_count(steps), length, end.floor_ns - start.floor_ns);
        note_if_slow(steps, (struct tc_slow_step){steps->duration_count, start.done_ns, length,
                                                  .idle_ns = idle});
        steps->shortest_ns =
            tc_steady_count(steps) == 0 ? length : TC_MIN(steps->shortest_ns, length);
        steps->longest_ns = TC_MAX(steps->longest_ns, length);
    } else {
        steps->warmup_count++;
        steps->warmup_ns += length;
    }
    steps->duration_count++;
}

/* A whole run is added to itself. */
void tc_add_steps(struct tc_tally *sum, const struct tc_tally *part, int64_t shift_ns)
{
    struct tc_step_tally *steps = &sum->steps;
    struct tc_report *to = sum->report;
    const struct tc_report *from = part->report;
    int64_t floor_shift_ns = sum == part ? 0 : steps->floor_span_ns;

    for (uint32_t i = 0; i < part->steps.ends.count; i++) {
        struct tc_step_end end = part->steps.ends.at[i];

        end.done_ns += shift_ns;
        end.floor_ns += floor_shift_ns;
        end.idle_ns += sum == part ? 0 : steps->idle_ns;
        if (steps->has_any) {
            end.done_ns = TC_MAX(end.done_ns, steps->last.done_ns);
            add_step(sum, steps->last, end);
        }
        steps->last = end;
        steps->has_any = true;
    }
    if (sum == part)
        return;
    if (sum->part_count == 0 && from->steps.marker) {
        to->steps.inferred = from->steps.inferred;
        to->steps.marker = tc_pool_text(to->pool, from->steps.marker);
        to->steps.steady_from_ns = from->steps.steady_from_ns;
        to->steps.steady_to_ns = from->steps.steady_to_ns;
    }
    to->floor_ns =
        tc_add_known(to->floor_ns, tc_add_known(from->floor_ns, part->own_ns - from->window_ns));
    to->steps.device_busy_ns += from->steps.device_busy_ns;
    steps->idle_ns += part->steps.idle_ns;
    steps->floor_span_ns += part->steps.floor_span_ns;
    steps->work_inside_ns += part->steps.work_inside_ns;
    steps->work_after_ns += part->steps.work_after_ns;
}

/* The shortest length that so many of the steps do not exceed. */
static int64_t percentile(const struct tc_step_tally *steps, size_t percent)
{
    size_t count = steps->steady_lengths.count;

    return tc_nth_smallest(steps->steady_lengths.at, count, (count * percent + 99) / 100 - 1);
}

void tc_summarize_steps(struct tc_tally *tally)
{
    struct tc_steps *steps = &tally->report->steps;
    struct tc_step_tally *sums = &tally->steps;

    if (tc_steady_count(steps) == 0)
        return;
    steps->count = steps->duration_count + steps->inferred;
    steps->durations_ns = sums->durations.at;
    steps->listed_count = sums->durations.count;
    steps->step_ns = tc_median(sums->steady_lengths.at, sums->steady_lengths.count);
    steps->p90_ns = percentile(sums, 90);
    steps->p99_ns = percentile(sums, 99);
    while (steps->slowest_count > 0 && steps->slowest[steps->slowest_count - 1].duration_ns <=
                                           steps->step_ns * TC_SLOW_STEP_PERCENT / 100)
        steps->slowest[--steps->slowest_count] = (struct tc_slow_step){0};
    for (uint32_t i = 0; i < steps->slowest_count; i++)
        tally->slow[i].time = (struct tc_interval){
            steps->slowest[i].start_ns,
            steps->slowest[i].start_ns + steps->slowest[i].duration_ns + steps->slowest[i].idle_ns};
    steps->floor_ns = steps->mean_floor_ns = TC_UNKNOWN;
    if (tally->report->floor_ns == TC_UNKNOWN)
        return;
    int64_t median = tc_median(sums->steady_floors.at, sums->steady_floors.count);
    steps->mean_floor_ns = sums->steady_floor_ns / tc_steady_count(steps);
    /* Steps on several streams end in bunches once the host is free, and most then take no time. */
    steps->floor_ns =
        TC_MIN(median < steps->mean_floor_ns / 2 ? steps->mean_floor_ns : median, steps->step_ns);
}
