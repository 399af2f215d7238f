/* CUPTI's callbacks, which see what wrappers cannot: a static runtime, and the driver. */
#ifndef TRACECP_PRELOAD_CALLS_CALLBACKS_H
#define TRACECP_PRELOAD_CALLS_CALLBACKS_H

#include <stdbool.h>

#include "common/cupti/api.h"

void tc_callbacks_prepare(void);
void tc_callbacks_enable(const struct tc_cupti_functions *cupti, void *subscriber, bool enable);
tc_cupti_callback tc_on_callback;

/* CUPTI was started on this thread, from start_ns until now, in the middle of some call. */
void tc_callbacks_note_injection(int64_t start_ns);

#endif
