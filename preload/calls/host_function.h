/* Host callbacks hold up their stream, but CUPTI has no record of them, so we time them. */
#ifndef TRACECP_PRELOAD_CALLS_HOST_FUNCTION_H
#define TRACECP_PRELOAD_CALLS_HOST_FUNCTION_H

#include "preload/calls/arguments.h"
#include "preload/recorder/thread.h"

/* Where that is safe, replaces the callback in the arguments with one that times it. */
void tc_time_host_function(struct tc_open_call *call, const struct tc_arguments *arguments);

#endif
