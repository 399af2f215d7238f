/*
 * Which launches get a stack: all while that still finds new ones, then a random choice that costs
 * each thread a fixed share of its time.
 */
#ifndef TRACECP_PRELOAD_STACK_LAUNCHES_H
#define TRACECP_PRELOAD_STACK_LAUNCHES_H

#include "preload/system/system.h"

extern TC_THREAD_LOCAL int32_t tc_launches_to_skip;

/* Ask once for each launch. After a yes, it is yes until a stack has been taken. */
static inline bool tc_launch_is_chosen(void)
{
    return --tc_launches_to_skip < 0;
}

/* For the chosen launch, which has returned at this time. Keeps errno. */
uint32_t tc_take_launch_stack(int64_t end_ns);

#endif
