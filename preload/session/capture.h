/* Choosing what to trace: the one stretch of a run that the variables ask for. */
#ifndef TRACECP_PRELOAD_SESSION_CAPTURE_H
#define TRACECP_PRELOAD_SESSION_CAPTURE_H

#include <stdbool.h>
#include <stdint.h>

bool tc_range_is_chosen(void);

/* The recording has opened. */
void tc_range_open(void);

void tc_range_profiler_started(void);
void tc_range_profiler_stopped(void);

/* Returns whether this NVTX range is the capture range; if so, tell when it ends. */
bool tc_range_nvtx_began(const char *name, int64_t time_ns);
void tc_range_nvtx_ended(void);

/* Acts on the delay and the duration. Returns when to do so again, at the latest `latest_ns`. */
int64_t tc_range_follow_clock(int64_t latest_ns);

/* Also true if none was chosen. */
bool tc_range_has_begun(void);
void tc_range_explain_absence(void);

#endif
