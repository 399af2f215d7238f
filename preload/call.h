/* Recording one call, whether a wrapper or a callback saw it. */
#ifndef TRACECP_PRELOAD_CALL_H
#define TRACECP_PRELOAD_CALL_H

#include "preload/arguments.h"
#include "preload/table.h"
#include "preload/thread.h"

/* NULL if the call is not recorded. Both keep errno. */
struct tc_open_call *tc_call_enter(const struct tc_row *row, const struct tc_arguments *arguments,
                                   bool by_wrapper);
void tc_call_leave(struct tc_open_call *call, int result);

/* Gives an open call the stream, event, size and direction that its own arguments did not tell. */
void tc_call_lend(struct tc_open_call *call, const struct tc_row *row,
                  const struct tc_arguments *arguments);

#endif
