#include "preload/sample/queueing.h"

#include "common/array.h"

/* More would move waiting to a line that did not wait. */
#define MOST_PERIODS_OWED 3

int64_t tc_queueing_update(struct tc_queueing *queueing, const struct tc_task *task,
                           const struct tc_interval *interval)
{
    bool is_asleep = interval->run_ns == 0 && !interval->ended_runnable;
    struct tc_task_queueing total;

    if (is_asleep || !tc_task_queueing(task, &total))
        return 0;
    bool is_first = queueing->total.turns == 0;
    int64_t before_ns = queueing->total.waited_ns + queueing->ongoing_ns;
    int64_t off_core_ns = TC_MAX(interval->length_ns - interval->run_ns, 0);

    if (total.turns != queueing->total.turns || !interval->ended_runnable)
        queueing->ongoing_ns = 0;
    else /* one that has woken since did so halfway, on average */
        queueing->ongoing_ns += interval->began_runnable ? off_core_ns : off_core_ns / 2;
    queueing->total = total;

    int64_t waited_ns = total.waited_ns + queueing->ongoing_ns - before_ns;
    if (interval->run_ns > 0 && waited_ns > 0)
        waited_ns -= TC_MIN(interval->sampler_ns, waited_ns);
    return is_first ? 0 : waited_ns;
}

bool tc_queueing_marks(struct tc_queueing *queueing, const struct tc_interval *interval,
                       int64_t waited_ns)
{
    int64_t most_ns = MOST_PERIODS_OWED * interval->period_ns + interval->length_ns;
    bool has_not_run = interval->run_ns == 0 && queueing->total.turns > 0;

    /* A look stands for half of the interval on either side. */
    queueing->owed_ns += waited_ns - (queueing->has_marked ? interval->length_ns / 2 : 0);
    queueing->has_marked =
        interval->ended_runnable && (has_not_run || queueing->owed_ns > interval->length_ns / 2);
    if (queueing->has_marked)
        queueing->owed_ns -= interval->length_ns / 2;
    queueing->owed_ns = TC_MAX(TC_MIN(queueing->owed_ns, most_ns), -most_ns);
    return queueing->has_marked;
}
