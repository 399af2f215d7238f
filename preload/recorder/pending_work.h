/*
 * What the program has submitted and not yet waited for. From this we know when the device is idle,
 * and which kernel must have finished. If CUPTI gives no record of that kernel, another profiler
 * has probably taken it over: CUPTI does not tell us so itself.
 */
#ifndef TRACECP_PRELOAD_RECORDER_PENDING_WORK_H
#define TRACECP_PRELOAD_RECORDER_PENDING_WORK_H

#include "preload/system/system.h"
#include "tracecp/calls.h"
#include "tracecp/recording.h"

#define TC_NO_STREAMS 0
#define TC_SEVERAL_STREAMS UINT64_MAX
#define TC_SEVERAL_CONTEXTS UINT32_MAX

/* One thread's work since its last sync. */
struct tc_pending_work {
    bool may_exist;
    uint32_t context;     /* or TC_SEVERAL_CONTEXTS */
    uint64_t stream;      /* a tc_stream_key(), TC_NO_STREAMS or TC_SEVERAL_STREAMS */
    uint32_t last_launch; /* its correlation id */
    uint32_t last_launch_context;
    uint64_t last_launch_stream;
};

extern int tc_threads_with_work;
extern bool tc_has_new_work; /* set by each submission, and cleared by the tracer's thread */

/* Correlation ids count up, and wrap. Any is later than 0, which is none. */
static inline bool tc_is_later_id(uint32_t id, uint32_t other)
{
    return other == 0 || (int32_t)(id - other) > 0;
}

static inline void tc_keep_later_id(uint32_t *latest, uint32_t id) // NOLINT(*-non-const-parameter)
{
    for (uint32_t before; id && tc_is_later_id(id, before = TC_LOAD(*latest));)
        TC_COMPARE_AND_SWAP(*latest, before, id);
}

/* A call's stream as one number, in which each thread's own default stream is distinct. */
static inline uint64_t tc_stream_key(const struct tc_call_record *record)
{
    if (record->stream == TC_HANDLE_PER_THREAD ||
        (record->stream == 0 && record->flags & TC_RECORDED_PER_THREAD))
        return (uintptr_t)pthread_self();
    return record->stream ? record->stream : TC_HANDLE_LEGACY;
}

/* Before a call that submits work. Only the first after a sync touches the shared counter. */
static inline void tc_expect_work(struct tc_pending_work *work)
{
    if (TC_LIKELY(work->may_exist))
        return;
    work->may_exist = true;
    TC_ADD(tc_threads_with_work, 1);
}

static inline void tc_add_pending(struct tc_pending_work *work, uint32_t context, uint64_t stream)
{
    if (work->stream != stream) {
        if (work->stream == TC_NO_STREAMS)
            work->context = context;
        work->stream = work->stream == TC_NO_STREAMS ? stream : TC_SEVERAL_STREAMS;
    }
    if (work->context != context)
        work->context = TC_SEVERAL_CONTEXTS;
}

static inline void tc_note_work(struct tc_pending_work *work, const struct tc_call_record *record,
                                enum tc_role role)
{
    uint64_t stream = tc_stream_key(record);
    /* Only a kernel is sure to have a record: a graph may be empty, and a copy of no bytes. */
    if (role == TC_ROLE_LAUNCH) {
        work->last_launch = record->correlation;
        work->last_launch_context = record->context;
        work->last_launch_stream = stream;
    }
    tc_add_pending(work, record->context, stream);
    if (!TC_LIKELY(TC_LOAD(tc_has_new_work)))
        TC_STORE(tc_has_new_work, true);
}

void tc_note_sync(struct tc_pending_work *work, const struct tc_call_record *record,
                  enum tc_role role);
/* The thread is ending. From now on any thread's sync can complete its work. */
void tc_orphan_pending_work(const struct tc_pending_work *work);
void tc_note_device_record(uint32_t correlation);

struct tc_expected_record {
    uint32_t correlation; /* of a kernel that is known to have finished; 0 if none is */
    bool device_is_idle;  /* then no running kernel can keep that record's buffer in CUPTI */
};

/* Call the first before a flush, and pass its result to the others after the flush. */
struct tc_expected_record tc_expect_record(void);
bool tc_record_has_come(struct tc_expected_record expected);

/* Whether the record is missing, though the device was idle before and after the flush. */
bool tc_record_is_overdue(struct tc_expected_record expected);

#endif
