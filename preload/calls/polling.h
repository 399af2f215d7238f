/*
 * A loop of queries would fill the recording in seconds. Of those that find the work not ready, and
 * have no other call between them, we keep the first two of each question, and the very last.
 */
#ifndef TRACECP_PRELOAD_CALLS_POLLING_H
#define TRACECP_PRELOAD_CALLS_POLLING_H

#include "preload/recorder/thread.h"

/* Before an outermost query: the earlier record that it is to replace, or NULL. */
struct tc_call_record *tc_polling_begin(struct tc_thread_state *thread, uint64_t handle,
                                        uint32_t stack);

/* After one that found the work not ready. */
void tc_polling_missed(struct tc_thread_state *thread, struct tc_call_record *record);

#endif
