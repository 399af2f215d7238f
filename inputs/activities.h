/* What a thread is doing, where the name of the function that it is in tells. */
#ifndef TRACECP_INPUTS_ACTIVITIES_H
#define TRACECP_INPUTS_ACTIVITIES_H

#include "inputs/text.h"
#include "tracecp/trace.h"

/* From the PyTorch profiler's "<built-in function sleep>" or "<built-in method read of ...>". */
enum tc_activity tc_activity_of_built_in(struct tc_text name);

/* From a function of the C library. */
enum tc_activity tc_activity_of_system_call(struct tc_text name);

#endif
