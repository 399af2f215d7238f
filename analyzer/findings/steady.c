/* The steady steps are all that a long run is made of, so they get answers of their own. */
#include "analyzer/findings/findings.h"

int64_t tc_device_busy_ns(const struct tc_prepared *prepared, struct tc_interval within)
{
    const struct tc_trace *trace = prepared->trace;
    int64_t busy = 0, until = TC_MAX(within.start_ns, prepared->own.start_ns);
    int64_t limit = TC_MIN(within.end_ns, prepared->own.end_ns);

    for (uint32_t i = 0; i < trace->ops.count; i++) {
        const struct tc_op *op = &trace->ops.at[i];
        int64_t end = TC_MIN(op->end_ns, limit);

        if (op->kind != TC_OP_HOST_FUNCTION && end > until) {
            busy += TC_MAX(end - TC_MAX(op->start_ns, until), 0);
            until = end;
        }
    }
    return busy;
}

void tc_measure_steady_work(const struct tc_graph *graph, struct tc_tally *tally)
{
    struct tc_interval steady = graph->marks.frame.steady;
    int64_t work_ns[2] = {0, 0};

    for (uint32_t i = 0; i < graph->trace->ops.count; i++) {
        const struct tc_op *op = &graph->trace->ops.at[i];

        if (op->kind != TC_OP_HOST_FUNCTION && op->start_ns >= steady.start_ns &&
            tc_owns(graph->prepared, op->start_ns)) {
            int64_t *total = &work_ns[op->start_ns >= steady.end_ns];
            *total = TC_MIN(*total + op->end_ns - op->start_ns, TC_TIME_LIMIT);
        }
    }
    tally->steps.work_inside_ns = work_ns[0];
    tally->steps.work_after_ns = work_ns[1];
    tally->report->steps.device_busy_ns = tc_device_busy_ns(graph->prepared, steady);
}

/* Against what follows them. What comes before is set-up, however long. */
static bool hold_the_work(const struct tc_step_tally *steps)
{
    double inside = (double)steps->work_inside_ns;

    return inside > 0 &&
           inside * 100 >= (inside + (double)steps->work_after_ns) * TC_STEADY_WORK_PERCENT;
}

/* Sets the path of a mean step, and returns the time of all, less start-up and overhead. */
static int64_t share_out_path(struct tc_tally *tally, int64_t count)
{
    int64_t *mean = tally->report->steps.by_category, net = 0;

    for (int i = 0; count > 0 && i < TC_CATEGORY_COUNT; i++) {
        mean[i] = tally->steps.by_category[i] / count;
        net += tc_category_is_one_off(i) ? 0 : mean[i] * count;
    }
    return net;
}

/* Its share of the steps counts as one step. */
void tc_weigh_steady_part(struct tc_tally *part)
{
    struct tc_steps *steps = &part->report->steps;

    steps->count = steps->marker != NULL;
    steps->net_ns = steps->mean_step_ns = share_out_path(part, 1);
    steps->have_own_verdict = steps->net_ns > 0;
}

void tc_weigh_steady_steps(struct tc_tally *tally)
{
    const struct tc_report *report = tally->report;
    struct tc_steps *steps = &tally->report->steps;
    int64_t net = share_out_path(tally, tc_steady_count(steps));

    steps->have_own_verdict =
        tc_steady_count(steps) >= TC_FEWEST_STEPS && net > 0 && hold_the_work(&tally->steps);
    steps->net_ns = steps->have_own_verdict ? net : TC_UNKNOWN;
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

int64_t tc_steps_saving(const struct tc_report *report, int64_t measured_ns)
{
    return report->steps.have_own_verdict ? TC_MAX(TC_MIN(measured_ns, report->steps.net_ns), 0)
                                          : 0;
}
