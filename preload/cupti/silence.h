/*
 * A client that we cannot see can take CUPTI's records from us with no error. The only sign is a
 * kernel that a sync has completed, and whose record never comes.
 */
#ifndef TRACECP_PRELOAD_CUPTI_SILENCE_H
#define TRACECP_PRELOAD_CUPTI_SILENCE_H

#include "preload/recorder/thread.h"
#include "tracecp/calls.h"

/* A forced flush costs an unfinished operation its times, so it must be sure that there is none. */
#define TC_NO_STREAMS 0
#define TC_SEVERAL_STREAMS UINT64_MAX
#define TC_SEVERAL_CONTEXTS UINT32_MAX
extern int tc_threads_with_work;

static inline uint64_t tc_stream_key(const struct tc_call_record *record)
{
    if (record->stream == TC_HANDLE_PER_THREAD ||
        (record->stream == 0 && record->flags & TC_RECORDED_PER_THREAD))
        return (uintptr_t)tc_this_thread;
    return record->stream ? record->stream : TC_HANDLE_LEGACY;
}

/* Before a call that submits work. Writes to what threads share only for the first after a sync. */
static inline void tc_expect_work(struct tc_thread_state *thread)
{
    if (TC_LIKELY(thread->unsynced.may_exist))
        return;
    thread->unsynced.may_exist = true;
    TC_ADD(tc_threads_with_work, 1);
}

static inline void tc_note_work(struct tc_thread_state *thread, const struct tc_call_record *record,
                                enum tc_role role)
{
    struct tc_unsynced_work *work = &thread->unsynced;
    uint64_t stream = tc_stream_key(record);
    /* Only a kernel is sure to have a record: a graph may be empty, and a copy of no bytes. */
    if (role == TC_ROLE_LAUNCH) {
        work->last_launch = record->correlation;
        work->last_launch_context = record->context;
        work->last_launch_stream = stream;
    }
    if (work->stream != stream) {
        if (work->stream == TC_NO_STREAMS)
            work->context = record->context;
        work->stream = work->stream == TC_NO_STREAMS ? stream : TC_SEVERAL_STREAMS;
    }
    if (work->context != record->context)
        work->context = TC_SEVERAL_CONTEXTS;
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
