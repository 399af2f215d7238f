/* What a blocked thread waits for, by its system call. */
#ifndef TRACECP_PRELOAD_SAMPLE_BLOCKING_H
#define TRACECP_PRELOAD_SAMPLE_BLOCKING_H

#include "preload/sample/task.h"
#include "tracecp/trace.h"

enum tc_activity tc_activity_of_blocked(uint32_t thread, const struct tc_task_state *state);

#endif
