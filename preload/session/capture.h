/* The capture range: the one part of a run that the variables ask for, or else all of it. */
#ifndef TRACECP_PRELOAD_SESSION_CAPTURE_H
#define TRACECP_PRELOAD_SESSION_CAPTURE_H

#include <stdbool.h>
#include <stdint.h>

/* The recording exists: moves the session on from opening. */
void tc_capture_open(void);

/* No more calls are recorded. The tracer's thread, or else the exit, does the rest. */
void tc_capture_stop(void);

void tc_capture_profiler_started(void);
void tc_capture_profiler_stopped(void);

/* Returns whether this NVTX range is the capture range; if so, call the next when it ends. */
bool tc_capture_nvtx_began(const char *name, int64_t time_ns);
void tc_capture_end(void);

/* Acts on the delay and the duration. Returns when to do so again, at the latest `latest_ns`. */
int64_t tc_capture_follow_clock(int64_t latest_ns);

/* Says why nothing was traced, if the capture range never began. */
void tc_capture_explain_absence(void);

#endif
