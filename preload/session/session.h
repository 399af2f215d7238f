/* The life of a process's recording, from its first use of CUDA to the report. */
#ifndef TRACECP_PRELOAD_SESSION_SESSION_H
#define TRACECP_PRELOAD_SESSION_SESSION_H

#include "preload/system/system.h"

/* It only ever moves down this list. */
enum tc_session_state {
    TC_SESSION_IDLE,
    TC_SESSION_OPENING,
    TC_SESSION_WAITING, /* for the capture range */
    TC_SESSION_RECORDING,
    TC_SESSION_OVER
};

extern int tc_session_current_state;
extern bool tc_session_has_returned; /* the first recorded call, which holds CUDA's start-up */
extern bool tc_session_is_settled;

static inline enum tc_session_state tc_session_state(void)
{
    return (enum tc_session_state)TC_LOAD(tc_session_current_state);
}

/* The driver is starting: start CUPTI, but leave nothing on disk until CUDA is used. */
void tc_session_inject(void);

/* CUDA is being used. Returns once the recording is open, or is known not to be. */
void tc_session_open(void);

/* A call has returned, and the session is not yet settled. */
void tc_session_early_return(int64_t start_ns, int64_t end_ns, bool is_runtime_call);

/* The capture range begins. */
void tc_session_begin(void);

/* No more calls are recorded. The tracer's thread, or else the exit, does the rest. */
void tc_session_stop(void);

#endif
