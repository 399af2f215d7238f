/* The steady steps are all that a long run is made of, so they get answers of their own. */
#include "analyzer/findings/findings.h"
#include "analyzer/findings/stopwatch.h"

int64_t tc_device_busy_ns(const struct tc_trace *trace, struct tc_interval within)
{
    int64_t busy = 0, until = within.start_ns;

    for (uint32_t i = 0; i < trace->ops.count; i++) {
        const struct tc_op *op = &trace->ops.at[i];
        int64_t end = TC_MIN(op->end_ns, within.end_ns);

        if (op->kind != TC_OP_HOST_FUNCTION && end > until) {
            busy += TC_MAX(end - TC_MAX(op->start_ns, until), 0);
            until = end;
        }
    }
    return busy;
}

/* Against what follows them. What comes before is set-up, however long. */
static bool hold_the_work(const struct tc_trace *trace, const struct tc_steps *steps)
{
    double inside = 0, all = 0;

    for (uint32_t i = 0; i < trace->ops.count; i++) {
        const struct tc_op *op = &trace->ops.at[i];

        if (op->kind == TC_OP_HOST_FUNCTION || op->start_ns < steps->steady_from_ns)
            continue;
        all += (double)(op->end_ns - op->start_ns);
        if (op->start_ns < steps->steady_to_ns)
            inside += (double)(op->end_ns - op->start_ns);
    }
    return inside > 0 && inside * 100 >= all * TC_STEADY_WORK_PERCENT;
}

void tc_weigh_steady_steps(const struct tc_graph *graph, struct tc_report *report)
{
    struct tc_steps *steps = &report->steps;
    int64_t net = 0;

    for (int i = 0; i < TC_CATEGORY_COUNT; i++)
        net += tc_category_is_one_off(i) ? 0 : steps->by_category[i] * tc_steady_count(steps);
    steps->have_own_verdict =
        tc_steady_count(steps) >= TC_FEWEST_STEPS && net > 0 && hold_the_work(graph->trace, steps);
    steps->net_ns = steps->have_own_verdict ? net : TC_UNKNOWN;
    steps->device_busy_ns = tc_device_busy_ns(
        graph->trace, (struct tc_interval){steps->steady_from_ns, steps->steady_to_ns});
    steps->mean_step_ns = net / TC_MAX(tc_steady_count(steps), 1);
    /* A replay can move work out of the steps, but they cannot save more than the run does. */
    if (steps->count > 0 && steps->mean_floor_ns != TC_UNKNOWN)
        steps->mean_floor_ns =
            TC_MIN(TC_MAX(steps->mean_floor_ns,
                          steps->mean_step_ns - (report->window_ns - report->floor_ns) /
                                                    TC_MAX(tc_steady_count(steps), 1)),
                   steps->mean_step_ns);
    steps->joint_step_gain_ns = TC_UNKNOWN;
}

bool tc_is_steady(const struct tc_report *report, const struct tc_finding *finding)
{
    return report->steps.have_own_verdict &&
           finding->step_count * 2 > finding->count - finding->final_count;
}

int64_t tc_worthwhile_for(const struct tc_report *report, const struct tc_finding *finding)
{
    return tc_is_steady(report, finding)
               ? TC_MAX(report->steps.net_ns / TC_WORTHWHILE_PART, TC_SHORTEST_WORTHWHILE_NS)
               : tc_worthwhile_ns(report);
}

struct fixing {
    struct tc_stopwatch watch;
    const struct tc_site_map *sites;
    const uint32_t *leaders;
    uint32_t leader;
};

static int64_t delay_unless_fixed(uint32_t node, const struct tc_edge *edge, void *context)
{
    const struct fixing *fixing = context;
    uint32_t site = tc_removing_site(fixing->sites, node, edge);
    bool is_fixed =
        site != TC_NONE && (!fixing->leaders || fixing->leaders[site] == fixing->leader);

    return is_fixed ? TC_UNKNOWN : tc_edge_delay(edge);
}

int64_t tc_step_gain(const struct tc_site_map *sites, const uint32_t *leaders, uint32_t leader,
                     const struct tc_report *report)
{
    struct fixing fixing = {.sites = sites, leaders, leader};

    return tc_time_replay(&fixing.watch, sites->graph, report, delay_unless_fixed).steps_ns /
           tc_steady_count(&report->steps);
}
