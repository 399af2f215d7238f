/*
 * Times the steps as measured, and as they would be if the host cost nothing. A step is done when
 * the device has done all that was submitted in it: the host alone may be many steps ahead.
 */
#include <string.h>

#include "analyzer/findings/findings.h"
#include "common/sort.h"

struct progress {
    const struct tc_graph *graph;
    tc_step_marks marks;
    int64_t *done_ns; /* by mark */
    uint32_t marks_passed;
    int64_t latest_ns;
};

static void reach(uint32_t node, int64_t time, void *context)
{
    struct progress *progress = context;
    const struct tc_graph *graph = progress->graph;
    enum tc_node_kind kind = tc_node_kind(graph, node);

    if (kind == TC_NODE_OP_END)
        progress->latest_ns = TC_MAX(progress->latest_ns, time);
    if (kind != TC_NODE_CALL_START && kind != TC_NODE_MARK)
        return;
    int64_t now = kind == TC_NODE_MARK ? INT64_MAX : tc_node_time(graph, node);
    while (progress->marks_passed < progress->marks.count &&
           progress->marks.at[progress->marks_passed] <= now)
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

static int64_t median_step(struct tc_pool *pool, const int64_t *done, uint32_t first,
                           uint32_t count)
{
    int64_t *lengths = TC_NEW(pool, int64_t, count - first);

    for (uint32_t i = first; i < count; i++)
        lengths[i - first] = done[i + 1] - done[i];
    int64_t median = tc_median(lengths, count - first);
    tc_pool_release(pool, lengths);
    return median;
}

/* Steps on several streams end in bunches once the host is free, and most then take no time. */
static int64_t usual_floor(struct tc_pool *pool, const int64_t *done, uint32_t first,
                           uint32_t count)
{
    int64_t median = median_step(pool, done, first, count);
    int64_t mean = (done[count] - done[first]) / (count - first);

    return median < mean / 2 ? mean : median;
}

/* A pattern of kernels is the step if it fills much of the run, or is a long loop of its work. */
static bool explains_the_run(const struct tc_graph *graph, const struct tc_report *report,
                             int64_t usual)
{
    const struct tc_steps *steps = &report->steps;

    if (usual >= tc_time_without_one_offs(graph) / TC_STEPS_PART / steps->count)
        return true;
    return steps->count >= TC_MANY_STEPS &&
           usual > (steps->steady_to_ns - steps->steady_from_ns) / TC_STEPS_PART /
                       tc_steady_count(steps) &&
           tc_steps_hold_the_work(graph->trace, steps);
}

static void time_steps(const struct tc_graph *graph, tc_step_marks marks, struct tc_report *report,
                       struct tc_pool *scratch, const int64_t *floor_done)
{
    struct tc_steps *steps = &report->steps;
    uint32_t count = marks.count - 1;
    int64_t *done = TC_NEW(scratch, int64_t, count + 1);
    struct progress measured = {graph, marks, .done_ns = done};

    for (uint32_t node = 1; node < graph->nodes.count; node++)
        reach(node, tc_node_time(graph, node), &measured);
    for (uint32_t i = 0; i <= count; i++)
        done[i] = TC_MAX(done[i], marks.at[i]);
    steps->durations_ns = TC_NEW(report->pool, int64_t, count);
    steps->duration_count = count;
    for (uint32_t i = 0; i < count; i++)
        steps->durations_ns[i] = done[i + 1] - done[i];

    int64_t usual = median_step(scratch, done, 0, count);
    while (steps->durations_ns[steps->warmup_count] > usual * TC_WARM_UP_PERCENT / 100)
        steps->warmup_count++;
    steps->warmup_ns = done[steps->warmup_count] - done[0];
    steps->steady_from_ns = done[steps->warmup_count];
    steps->steady_to_ns = done[count];
    steps->step_ns = median_step(scratch, done, steps->warmup_count, count);
    if (steps->inferred && !explains_the_run(graph, report, usual)) {
        *steps = (struct tc_steps){0};
        return;
    }
    steps->floor_ns = TC_UNKNOWN;
    if (report->floor_ns != TC_UNKNOWN)
        steps->floor_ns =
            TC_MIN(usual_floor(scratch, floor_done, steps->warmup_count, count), steps->step_ns);
}

void tc_measure_steps(const struct tc_graph *graph, tc_step_marks marks, struct tc_report *report,
                      struct tc_pool *scratch)
{
    struct progress floor = {graph, marks, .done_ns = TC_NEW(scratch, int64_t, marks.count)};

    if (tc_can_predict(graph->prepared) && report->device_until_ns == TC_UNKNOWN)
        report->floor_ns =
            tc_replay_with(graph, (struct tc_replay_hooks){delay_with_free_host, reach, &floor},
                           TC_NEW(scratch, int64_t, graph->slot_count));
    if (marks.count > 1)
        time_steps(graph, marks, report, scratch, floor.done_ns);
}
