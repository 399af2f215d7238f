/*
 * Times the steps as measured, and as they would be if the host cost nothing. A step is done when
 * the device has done all that was submitted in it: the host alone may be many steps ahead.
 */
#include <string.h>

#include "analyzer/findings/findings.h"
#include "common/sort.h"

struct progress {
    const struct tc_graph *graph;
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

static void find_slowest(struct tc_steps *steps)
{
    for (uint32_t i = steps->warmup_count; i < steps->duration_count; i++) {
        uint32_t place = steps->slowest_count;

        if (steps->durations_ns[i] <= steps->step_ns * TC_SLOW_STEP_PERCENT / 100)
            continue;
        for (; place > 0 &&
               steps->durations_ns[steps->slowest[place - 1].index] < steps->durations_ns[i];
             place--)
            if (place < TC_MOST_SLOW_STEPS)
                steps->slowest[place] = steps->slowest[place - 1];
        if (place < TC_MOST_SLOW_STEPS)
            steps->slowest[place].index = i;
        steps->slowest_count = TC_MIN(steps->slowest_count + 1, TC_MOST_SLOW_STEPS);
    }
}

static uint32_t first_within(const int64_t *done, uint32_t from, int64_t usual)
{
    while (done[from + 1] - done[from] > usual * TC_WARM_UP_PERCENT / 100)
        from++;
    return from;
}

static uint32_t count_warm_up(struct tc_pool *pool, const int64_t *done, uint32_t count)
{
    int64_t usual = median_step(pool, done, 0, count), longest_later = usual;
    uint32_t slow = first_within(done, 0, usual);

    /* So many slow steps are a phase of their own, as training is before a longer evaluation. */
    if (slow > TC_MOST_WARM_UP_STEPS)
        return first_within(done, 0, median_step(pool, done, 0, slow));
    /* An early pause with no like later, such as compiling, ends the warm-up wherever it is. */
    for (uint32_t i = count; i-- > slow;) {
        int64_t length = done[i + 1] - done[i];

        if (i < TC_MIN(TC_MOST_WARM_UP_STEPS, count / 4) && length / TC_PAUSE_RATIO > usual &&
            length / 4 > longest_later)
            return i + 1;
        longest_later = TC_MAX(longest_later, length);
    }
    return slow;
}

static void time_steps(const struct tc_graph *graph, struct tc_report *report,
                       struct tc_pool *scratch, const int64_t *floor_done)
{
    struct tc_steps *steps = &report->steps;
    uint32_t count = graph->marks.times.count - 1;
    int64_t *done = TC_NEW(scratch, int64_t, count + 1);
    struct progress measured = {graph, .done_ns = done};

    for (uint32_t node = 1; node < graph->nodes.count; node++)
        reach(node, tc_node_time(graph, node), &measured);
    for (uint32_t i = 0; i <= count; i++)
        done[i] = TC_MAX(done[i], graph->marks.times.at[i]);
    steps->durations_ns = TC_NEW(report->pool, int64_t, count);
    steps->duration_count = count;
    steps->inferred = graph->marks.inferred;
    steps->count = count + steps->inferred;
    steps->marker = tc_pool_text(report->pool, graph->marks.marker);
    for (uint32_t i = 0; i < count; i++)
        steps->durations_ns[i] = done[i + 1] - done[i];

    steps->warmup_count = count_warm_up(scratch, done, count);
    steps->warmup_ns = done[steps->warmup_count] - done[0];
    steps->steady_from_ns = done[steps->warmup_count];
    steps->steady_to_ns = done[count];
    steps->step_ns = median_step(scratch, done, steps->warmup_count, count);
    find_slowest(steps);
    steps->floor_ns = steps->mean_floor_ns = TC_UNKNOWN;
    if (report->floor_ns == TC_UNKNOWN)
        return;
    steps->floor_ns =
        TC_MIN(usual_floor(scratch, floor_done, steps->warmup_count, count), steps->step_ns);
    steps->mean_floor_ns =
        (floor_done[count] - floor_done[steps->warmup_count]) / tc_steady_count(steps);
}

void tc_measure_steps(const struct tc_graph *graph, struct tc_report *report,
                      struct tc_pool *scratch)
{
    struct progress floor = {graph, .done_ns = TC_NEW(scratch, int64_t, graph->marks.times.count)};

    if (tc_can_predict(graph->prepared) && report->device_until_ns == TC_UNKNOWN)
        report->floor_ns =
            tc_replay_with(graph,
                           (struct tc_replay_hooks){delay_with_free_host, reach, .context = &floor,
                                                    .limits_overlap = true},
                           TC_NEW(scratch, int64_t, graph->slot_count));
    if (graph->marks.times.count > 1)
        time_steps(graph, report, scratch, floor.done_ns);
}
