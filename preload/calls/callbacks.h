/* CUPTI's callbacks, which see what wrappers cannot: a static runtime, and the driver. */
#ifndef TRACECP_PRELOAD_CALLS_CALLBACKS_H
#define TRACECP_PRELOAD_CALLS_CALLBACKS_H

#include "preload/session/session.h"

extern const struct tc_call_hooks tc_call_hooks;

/* CUPTI was started on this thread, from start_ns until now, in the middle of some call. */
void tc_callbacks_note_injection(int64_t start_ns);

#endif
