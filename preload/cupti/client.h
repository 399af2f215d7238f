/*
 * Our use of CUPTI. Any of these may be called at any time, and does nothing if CUPTI is not ours
 * to call. No lock is held across a call to it.
 */
#ifndef TRACECP_PRELOAD_CUPTI_CLIENT_H
#define TRACECP_PRELOAD_CUPTI_CLIENT_H

#include <stdbool.h>
#include <stdint.h>

#include "common/cupti/api.h"

/* Receives CUPTI's callbacks for the program's calls. */
struct tc_cupti_listener {
    tc_cupti_callback *callback;
    void (*enable)(const struct tc_cupti_functions *cupti, void *subscriber, bool enable);
    /* Only those for the calls that matter within a capture range alone. */
    void (*enable_work)(const struct tc_cupti_functions *cupti, void *subscriber, bool enable);
};

/* Only the first call does anything, and no other waits for it. */
void tc_cupti_start(const struct tc_cupti_listener *listener, bool is_injected);

/* The recording is open: waits for the start, and writes down how it went. */
void tc_cupti_join_recording(int64_t limit_ns);

bool tc_cupti_is_tracing(void);

/* Switch the records of work on and off. */
void tc_cupti_resume(void);
void tc_cupti_pause(void);
/* As far as this CUPTI can be switched on again. What it still sends, the second throws away. */
void tc_cupti_pause_until_resumed(void);
void tc_cupti_discard_work(void);

/* Between capture ranges, only the calls that set things up need cost a callback. */
void tc_cupti_hear_all_calls(bool hears);
bool tc_cupti_hears_all_calls(void);
/* When callbacks were last switched off that way; or 0. */
int64_t tc_cupti_went_deaf_ns(void);

/* This thread has allocated managed memory: the records of work now include the host's faults. */
void tc_cupti_note_managed_memory(void);

/* Fetches the buffers that are complete. Never from a buffer callback. */
void tc_cupti_flush(void);
/* The same, where this CUPTI makes that safe and no graph is being captured. */
void tc_cupti_flush_if_safe(void);
/* Fetches the others too, in which unfinished work loses its times; likewise only if safe. */
void tc_cupti_force_flush(bool ends_range);
bool tc_cupti_holds_records(void);
/* Whether recorded work may still be running, and a safe flush would show when it has ended. */
bool tc_cupti_can_see_work_end(void);

/* Flushes if that is safe, and gives CUPTI up if its records have stopped. Once a second. */
void tc_cupti_check_records(void);

void tc_cupti_stop_callbacks(void);

/* Fetches everything, for the last time. */
void tc_cupti_finish(void);

/* Another client is about to use the activity interface, which serves only one. */
void tc_cupti_step_aside(void);

/* Another client is about to subscribe, which only one can: we give up the callbacks too. */
void tc_cupti_unsubscribe(void);
bool tc_cupti_is_subscribed(void);

/* CUPTI reports an error or a warning. After a fatal error it ends itself, callbacks included. */
void tc_cupti_notify(uint32_t id, const struct tc_cupti_notification *notification);

/* Tells the user if a library has got the CUPTI that we loaded, in place of its own. */
void tc_cupti_warn_of_substitution(void);

/* Makes no more calls. Safe in a forked child and in a signal handler. */
void tc_cupti_disown(void);

#endif
