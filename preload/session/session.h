/* Opens the session, when the driver starts and when CUDA is first used. */
#ifndef TRACECP_PRELOAD_SESSION_SESSION_H
#define TRACECP_PRELOAD_SESSION_SESSION_H

#include "preload/cupti/client.h"
#include "preload/session/state.h"

/* What the session needs of the code that records calls, which lies above it. */
struct tc_call_hooks {
    struct tc_cupti_listener listener;
    void (*record_call_names)(void);
    int64_t (*measure_call_cost)(void);
};

extern bool tc_session_has_returned; /* whether the first recorded call has returned */
extern bool tc_session_is_settled;   /* whether CUDA has registered all its exit handlers */

/* The driver is starting: start CUPTI, but leave nothing on disk until CUDA is used. */
void tc_session_inject(const struct tc_call_hooks *hooks);

/* CUDA is being used. Returns once the recording is open, or is known not to be. */
void tc_session_open(const struct tc_call_hooks *hooks);

/* A call has returned, and the session is not yet settled. */
void tc_session_early_return(int64_t start_ns, int64_t end_ns, bool is_runtime_call);

#endif
