/*
 * Measures what each side would give back. Waits and copies can go entirely. The host's and the
 * GPU's work cannot, so each is made shorter by the same share.
 */
#include "analyzer/findings/stopwatch.h"
#include "analyzer/findings/verdict.h"
#include "analyzer/graph/lanes.h"
#include "common/sort.h"

struct savings {
    struct tc_saving host, device, copies;
};

static int64_t delay_without_copies(uint32_t node, const struct tc_edge *edge, void *watch)
{
    const struct tc_graph *graph = ((const struct tc_stopwatch *)watch)->graph;
    enum tc_edge_kind kind = tc_edge_kind(edge);
    bool is_copy = kind == TC_EDGE_STAGING ||
                   (kind == TC_EDGE_RUN &&
                    graph->trace->ops.at[tc_node_subject(graph, node)].kind == TC_OP_MEMCPY);

    return is_copy ? 0 : tc_edge_delay(edge);
}

static int64_t one_offs_before(const struct tc_graph *graph, uint32_t node, int64_t delay)
{
    uint32_t call = tc_node_call(graph, node);
    int64_t end = tc_node_time(graph, node);

    return call == TC_NONE
               ? 0
               : tc_stretches_cover(&graph->one_offs, graph->trace->calls.at[call].thread,
                                    end - delay, end);
}

/* The host is faster in the first lane, and the device in the second. */
static inline void speed_up(uint32_t node, const struct tc_edge *edge, tc_two *delays,
                            const void *graph)
{
    enum tc_edge_kind kind = tc_edge_kind(edge);
    bool is_devices = tc_edge_is_devices(kind) || kind == TC_EDGE_STAGING;
    int64_t delay = tc_edge_delay(edge);

    if (delay <= 0)
        return;
    if (!is_devices && delay >= TC_SLOW_CALL_NS)
        delay -= one_offs_before(graph, node, delay);
    int64_t saved = delay / TC_SPEED_UP_PART;
    *delays -= is_devices ? (tc_two){0, (double)saved} : (tc_two){(double)saved, 0};
}

static struct savings try_speed_ups(const struct tc_graph *graph, const struct tc_report *report)
{
    struct tc_saving faster[2];

    tc_replay_lanes(graph, 1, speed_up, graph, faster, report->pool);
    struct savings savings = {faster[0], .device = faster[1]};
    if (report->by_category[TC_CATEGORY_MEMCPY] * TC_REPLAYED_HOST_PART >
        TC_MIN(report->window_ns, report->steps.steady_to_ns - report->steps.steady_from_ns))
        savings.copies =
            tc_time_replay(&(struct tc_stopwatch){0}, graph, report, delay_without_copies);
    return savings;
}

/* Slow calls on the path that can only have waited for device work of which there is no record. */
static int64_t unexplained_waits(const struct tc_graph *graph, struct tc_interval within)
{
    int64_t total = 0;

    for (uint32_t i = 1; i < graph->path.count; i++) {
        int64_t from = TC_MAX(graph->path.at[i - 1].time_ns, within.start_ns);
        int64_t to = TC_MIN(graph->path.at[i].time_ns, within.end_ns);
        uint32_t node = graph->path.at[i].node;

        if (to - from <= TC_SLOW_CALL_NS ||
            tc_edge_kind(tc_edges_begin(graph, node)) != TC_EDGE_CALL)
            continue;
        const struct tc_call *call = &graph->trace->calls.at[tc_node_subject(graph, node)];
        if (tc_role_has(call->role, TC_SYNCS) || call->flags & TC_CALL_UNFINISHED ||
            !tc_device_covers(graph->trace, call->end_ns))
            total += to - from - tc_stretches_cover(&graph->one_offs, call->thread, from, to);
    }
    return total;
}

static int64_t default_stream_turns(const struct tc_graph *graph)
{
    int64_t turns = 0;

    for (uint32_t i = 1; i < graph->path.count; i++)
        turns +=
            tc_edge_kind(tc_edges_begin(graph, graph->path.at[i].node)) == TC_EDGE_DEFAULT_STREAM;
    return turns;
}

static void measure_path(const struct tc_graph *graph, const struct tc_report *report,
                         struct tc_interval within, struct tc_causes *causes)
{
    causes->has_lost_much = graph->prepared->has_lost_much;
    causes->unexplained_ns = unexplained_waits(graph, within);
    causes->long_gaps_ns = causes->gap_place_ns =
        tc_find_long_gaps(graph, report, within, &causes->gap_place);
}

void tc_measure_causes(const struct tc_graph *graph, struct tc_report *report)
{
    struct tc_steps *steps = &report->steps;
    struct savings savings =
        tc_can_predict(graph->prepared) ? try_speed_ups(graph, report) : (struct savings){0};
    int64_t turns = default_stream_turns(graph);

    report->verdict.causes =
        (struct tc_causes){savings.host.run_ns, savings.device.run_ns, savings.copies.run_ns,
                           .default_stream_turns = turns};
    measure_path(graph, report, (struct tc_interval){0, report->window_ns},
                 &report->verdict.causes);
    steps->verdict.causes =
        (struct tc_causes){savings.host.steps_ns, savings.device.steps_ns, savings.copies.steps_ns,
                           .default_stream_turns = turns};
    measure_path(graph, report, (struct tc_interval){steps->steady_from_ns, steps->steady_to_ns},
                 &steps->verdict.causes);
}

void tc_add_causes(struct tc_pool *pool, struct tc_causes *to, const struct tc_causes *from)
{
    to->host_gain_ns += from->host_gain_ns;
    to->device_gain_ns += from->device_gain_ns;
    to->copies_gain_ns += from->copies_gain_ns;
    to->unexplained_ns += from->unexplained_ns;
    to->default_stream_turns += from->default_stream_turns;
    to->long_gaps_ns += from->long_gaps_ns;
    to->has_lost_much |= from->has_lost_much;
    /* A running vote, which finds the place that has most of the time if any does. */
    if (tc_compare_text(to->gap_place, from->gap_place) == 0) {
        to->gap_place_ns += from->gap_place_ns;
    } else if (to->gap_place && to->gap_place_ns >= from->gap_place_ns) {
        to->gap_place_ns -= from->gap_place_ns;
    } else {
        to->gap_place_ns = from->gap_place_ns - to->gap_place_ns;
        to->gap_place = tc_pool_text(pool, from->gap_place);
    }
}
