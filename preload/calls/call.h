/* Recording one call, whether a wrapper or a callback saw it. */
#ifndef TRACECP_PRELOAD_CALLS_CALL_H
#define TRACECP_PRELOAD_CALLS_CALL_H

#include "preload/calls/arguments.h"
#include "preload/calls/table.h"
#include "preload/recorder/thread.h"

/* NULL if the call is not recorded. Both keep errno. */
struct tc_open_call *tc_call_enter(const struct tc_row *row, const struct tc_arguments *arguments,
                                   bool by_wrapper);
void tc_call_leave(struct tc_open_call *call, int result);

/* A faster pair, for a wrapper of a launch whose arguments name its stream. */
struct tc_open_call *tc_launch_enter(const struct tc_row *row, uint64_t stream);
void tc_launch_leave(struct tc_open_call *call, int result);

/* The nanoseconds that recording one launch takes, measured on scratch records. */
int64_t tc_measure_call_cost(void);

/* Closes this thread's open calls when callbacks have ended, or they would look like a hang. */
void tc_drop_calls_of_callbacks(void);

/* Gives an open call the stream, event, size and direction that its own arguments did not tell. */
void tc_call_lend(struct tc_open_call *call, const struct tc_row *row,
                  const struct tc_arguments *arguments);

#endif
