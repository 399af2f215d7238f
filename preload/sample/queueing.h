/*
 * Whether a runnable thread is waiting for a core. One look cannot tell, since the sampler may have
 * taken that core itself, and shares any quota. So looks are marked in step with the kernel's
 * total.
 */
#ifndef TRACECP_PRELOAD_SAMPLE_QUEUEING_H
#define TRACECP_PRELOAD_SAMPLE_QUEUEING_H

#include "preload/sample/task.h"

/* From one look at a thread to the next. */
struct tc_interval {
    int64_t length_ns, period_ns;
    int64_t run_ns, sampler_ns; /* on a core */
    bool began_runnable, ended_runnable;
};

struct tc_queueing {
    struct tc_task_queueing total;
    int64_t ongoing_ns; /* of a wait that the total does not have yet */
    int64_t owed_ns;    /* waited, and not yet marked */
    bool has_marked;    /* the latest look */
};

/* How much longer it is now known to have waited. That may correct what was given before. */
int64_t tc_queueing_update(struct tc_queueing *queueing, const struct tc_task *task,
                           const struct tc_interval *interval);

/* Whether to mark the look that ends it. */
bool tc_queueing_marks(struct tc_queueing *queueing, const struct tc_interval *interval,
                       int64_t waited_ns);

#endif
