/*
 * A client that we cannot see can take CUPTI's records from us with no error. The only sign is a
 * kernel that a sync has completed, and whose record never comes.
 */
#ifndef TRACECP_PRELOAD_CUPTI_SILENCE_H
#define TRACECP_PRELOAD_CUPTI_SILENCE_H

#include "preload/thread.h"
#include "tracecp/calls.h"

/* The stream of all the work that no sync has followed: none, one or several. */
#define TC_NO_STREAMS 0
#define TC_SEVERAL_STREAMS UINT64_MAX
extern uint64_t tc_unsynced_stream;

static inline uint64_t tc_stream_key(const struct tc_call_record *record)
{
    if (record->stream == TC_HANDLE_PER_THREAD ||
        (record->stream == 0 && record->flags & TC_RECORDED_PER_THREAD))
        return (uintptr_t)tc_this_thread;
    return record->stream ? record->stream : TC_HANDLE_LEGACY;
}

/* Writes to what threads share only for the first work after a sync. */
static inline void tc_note_work(struct tc_thread_state *thread, const struct tc_call_record *record,
                                enum tc_role role)
{
    uint64_t stream = tc_stream_key(record);
    /* Only a kernel is sure to have a record: a graph may be empty, and a copy of no bytes. */
    if (role == TC_ROLE_LAUNCH) {
        thread->last_launch = record->correlation;
        thread->last_launch_stream = stream;
    }
    uint64_t unsynced = TC_LOAD(tc_unsynced_stream);
    if (unsynced != stream && unsynced != TC_SEVERAL_STREAMS)
        TC_STORE(tc_unsynced_stream, unsynced == TC_NO_STREAMS ? stream : TC_SEVERAL_STREAMS);
}

void tc_note_sync(struct tc_thread_state *thread, const struct tc_call_record *record,
                  enum tc_role role);
void tc_note_delivery(uint32_t correlation);

struct tc_expectation {
    uint32_t correlation; /* of a kernel that is known to have finished; 0 if none is */
    bool is_idle;         /* so no unfinished record can hold its buffer back */
};

/* Take it before a flush, and judge it after. */
struct tc_expectation tc_expect_records(void);
bool tc_is_met(struct tc_expectation expectation);

/* Whether it is not met, though the device has been idle all the while. */
bool tc_is_overdue(struct tc_expectation expectation);

#endif
