/* The thread that a blocked one waits for: a mutex's owner, or the one that it joins. */
#ifndef TRACECP_PRELOAD_SAMPLE_HOLDER_H
#define TRACECP_PRELOAD_SAMPLE_HOLDER_H

#include "preload/sample/interrupt.h"
#include "preload/sample/task.h"

struct tc_holder {
    struct tc_task task; /* its thread is 0 while there is none */
    struct tc_interrupter interrupter;
};

/* By the arguments of the futex call; 0 if they do not tell. */
uint32_t tc_thread_awaited(const struct tc_task_state *state);

/* Its native stack; for one that is running, from an interruption since that time. 0 if there is
 * none. */
uint32_t tc_stack_of_holder(struct tc_holder *holder, uint32_t thread, int64_t since_ns);

void tc_close_holder(struct tc_holder *holder);

#endif
