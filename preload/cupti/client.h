/*
 * Our use of CUPTI. Any of these may be called at any time, and does nothing if CUPTI is not ours
 * to call. No lock is held across a call to it.
 */
#ifndef TRACECP_PRELOAD_CUPTI_CLIENT_H
#define TRACECP_PRELOAD_CUPTI_CLIENT_H

#include <stdbool.h>
#include <stdint.h>

/* Only the first call does anything, and no other waits for it. True if this one started it. */
bool tc_cupti_start(bool is_injected);

/* The recording is open: waits for the start, and writes down how it went. */
void tc_cupti_join_recording(int64_t limit_ns);

bool tc_cupti_is_tracing(void);

/* Switch the records of work on and off. */
void tc_cupti_resume(void);
void tc_cupti_pause(void);

/* Fetches the buffers that are complete. Never from a buffer callback. */
void tc_cupti_flush(void);
bool tc_cupti_holds_records(void);

/* About once a second. */
void tc_cupti_tick(void);

void tc_cupti_stop_callbacks(void);

/* Fetches everything, for the last time. */
void tc_cupti_finish(void);

/* Another client is about to use the activity interface, which serves only one. */
void tc_cupti_step_aside(void);

/* Another client is about to subscribe, which only one can: we give up the callbacks too. */
void tc_cupti_unsubscribe(void);
bool tc_cupti_is_subscribed(void);

/* Makes no more calls, and says in the report from when on it is host-only. */
void tc_cupti_abandon(const char *reason);

/* After a fatal error CUPTI finalizes itself, and so ends the callbacks too. */
void tc_cupti_has_failed(void);

/* In a forked child. */
void tc_cupti_disown(void);

#endif
