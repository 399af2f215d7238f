/* Notices of what the samples lack on this system, each once. */
#ifndef TRACECP_PRELOAD_SAMPLE_LIMITS_H
#define TRACECP_PRELOAD_SAMPLE_LIMITS_H

#include "preload/sample/subject.h"

/* After each round, since the program may be killed. */
void tc_explain_sampling_limits(const struct tc_round *round, bool is_last);

#endif
