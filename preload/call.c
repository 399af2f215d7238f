#include "preload/call.h"

#include <errno.h>
#include <string.h>

#include "analyzer/util/array.h"
#include "preload/cupti/client.h"
#include "preload/cupti/silence.h"
#include "preload/file.h"
#include "preload/graph_capture.h"
#include "preload/nvtx_ranges.h"
#include "preload/range.h"
#include "preload/recorder.h"
#include "preload/session.h"
#include "preload/stack/stack.h"

#define ROLE(name) (UINT64_C(1) << TC_ROLE_##name)
#define TRANSFERS                                                                         \
    (ROLE(COPY) | ROLE(COPY_ASYNC) | ROLE(MEMSET) | ROLE(MEMSET_ASYNC) | ROLE(PREFETCH) | \
     ROLE(ALLOC) | ROLE(ALLOC_ASYNC))
#define LEAVES_WORK (ROLE(LAUNCH) | ROLE(GRAPH_LAUNCH) | ROLE(COPY_ASYNC) | ROLE(MEMSET_ASYNC))
#define SYNCS (ROLE(DEVICE_SYNC) | ROLE(STREAM_SYNC) | ROLE(EVENT_SYNC))
#define MAY_BLOCK                                                                             \
    (SYNCS | ROLE(COPY) | ROLE(COPY_ASYNC) | ROLE(MEMSET) | ROLE(FREE) | ROLE(STREAM_QUERY) | \
     ROLE(EVENT_QUERY) | ROLE(DEVICE_RESET))
/* Without these, the streams of a capture range could not be told apart. */
#define NEEDED_BEFORE_RANGE \
    (ROLE(STREAM_CREATE) | ROLE(STREAM_DESTROY) | ROLE(CAPTURE_BEGIN) | ROLE(CAPTURE_END))
#define CONTROLS (ROLE(PROFILER_START) | ROLE(PROFILER_STOP) | ROLE(DEVICE_RESET))
/* Loading a module or asking about the device is not yet using it. */
#define NOT_YET_USE (ROLE(SETUP) | ROLE(DEVICE_RESET) | ROLE(PROFILER_STOP))

/* Several times what a launch takes: it waited for the queue, or loaded its kernel. */
#define SLOW_CALL_NS 50000

static bool is(const struct tc_row *row, uint64_t roles)
{
    return roles >> row->role & 1;
}

static void control(const struct tc_row *row)
{
    if (row->role == TC_ROLE_PROFILER_START)
        tc_range_profiler_started();
    else if (row->role == TC_ROLE_PROFILER_STOP)
        tc_range_profiler_stopped();
    else if (!tc_this_thread || tc_this_thread->depth == 0)
        tc_cupti_flush(); /* a reset discards the records that are still on the device */
}

/* Everything but an ordinary call in a running recording. */
static __attribute__((noinline)) bool is_wanted(const struct tc_row *row)
{
    if (tc_session_state() == TC_SESSION_OVER)
        return false;
    int saved_errno = errno;
    if (!is(row, NOT_YET_USE))
        tc_session_open();
    if (is(row, CONTROLS))
        control(row);
    errno = saved_errno;
    enum tc_session_state state = tc_session_state();
    if (state == TC_SESSION_WAITING)
        return is(row, NEEDED_BEFORE_RANGE) || !TC_LOAD(tc_session_has_returned);
    return state == TC_SESSION_RECORDING;
}

static uint32_t capture_stack(void)
{
    int saved_errno = errno;
    uint32_t stack = tc_stack_capture();
    errno = saved_errno;
    return stack;
}

static inline void take_arguments(struct tc_call_record *record, const struct tc_row *row,
                                  const struct tc_arguments *arguments)
{
    if (arguments->has_stream && !(record->flags & TC_RECORDED_STREAM)) {
        record->stream = arguments->stream;
        record->flags |= TC_RECORDED_STREAM | (row->flags & TC_RECORDED_PER_THREAD);
    }
    if (is(row, TRANSFERS)) {
        if (!record->transfer.bytes)
            record->transfer.bytes = (uint32_t)TC_MIN(arguments->bytes, UINT32_MAX);
        if (!record->transfer.direction)
            record->transfer.direction = arguments->direction;
    } else if (!record->event) {
        record->event = arguments->handle_or_flags;
    }
}

void tc_call_lend(struct tc_open_call *call, const struct tc_row *row,
                  const struct tc_arguments *arguments)
{
    if (call->row->role == row->role)
        take_arguments(call->record, row, arguments);
}

static struct tc_call_record *new_record(struct tc_thread_state *thread, const struct tc_row *row,
                                         const struct tc_arguments *arguments)
{
    if (thread->depth > 0) {
        for (uint32_t i = 0; i < thread->depth; i++)
            tc_call_lend(&thread->calls[i], row, arguments);
        struct tc_call_record *nested = &thread->calls[thread->depth].nested;
        *nested = (struct tc_call_record){.flags = TC_RECORDED_NESTED};
        return nested;
    }
    if (tc_has_early_ranges)
        tc_record_early_ranges();
    uint32_t stack = is(row, MAY_BLOCK) ? capture_stack() : 0;
    union tc_record *place = tc_log_next(thread, &thread->own);
    if (!place) {
        if (tc_file_stopped())
            tc_session_stop();
        return NULL;
    }
    place->call.stack = stack;
    return &place->call;
}

/* Their exit callbacks will never come. They must not pass for a hang, or hold later calls. */
static void drop_open_calls(struct tc_thread_state *thread)
{
    TC_STORE(thread->calls[0].record->end_ns, thread->calls[0].record->start_ns);
    thread->depth = 0;
}

static struct tc_open_call *open_call(const struct tc_row *row,
                                      const struct tc_arguments *arguments, bool by_wrapper)
{
    struct tc_thread_state *thread = tc_thread();
    if (!thread || thread->depth == TC_DEEPEST_CALL)
        return NULL;
    if (thread->depth > 0 && !thread->calls[0].by_wrapper && !tc_cupti_is_subscribed())
        drop_open_calls(thread);
    struct tc_call_record *record = new_record(thread, row, arguments);
    if (!record)
        return NULL;
    struct tc_open_call *call = &thread->calls[thread->depth++];
    call->record = record;
    call->row = row;
    call->new_handle = arguments->new_handle;
    call->correlation_copy = NULL;
    call->by_wrapper = by_wrapper;
    record->call = row->number;
    record->flags |= row->flags;
    take_arguments(record, row, arguments);
    record->start_ns = tc_now();
    TC_STORE(record->type, TC_RECORD_CALL);
    return call;
}

struct tc_open_call *tc_call_enter(const struct tc_row *row, const struct tc_arguments *arguments,
                                   bool by_wrapper)
{
    if (tc_busy)
        return NULL;
    tc_busy = true;
    bool is_ordinary = tc_session_state() == TC_SESSION_RECORDING && !is(row, CONTROLS);
    struct tc_open_call *call =
        TC_LIKELY(is_ordinary) || is_wanted(row) ? open_call(row, arguments, by_wrapper) : NULL;
    tc_busy = false;
    return call;
}

static void take_new_handle(const struct tc_open_call *call)
{
    if (call->row->role == TC_ROLE_STREAM_CREATE) {
        call->record->stream = *call->new_handle;
        call->record->flags |= TC_RECORDED_STREAM;
    } else {
        call->record->event = *call->new_handle;
    }
}

static void note_effect(struct tc_thread_state *thread, const struct tc_open_call *call)
{
    const struct tc_row *row = call->row;
    /* A capture that went wrong ends with an error. */
    if (call->record->result != 0 && row->role != TC_ROLE_CAPTURE_END)
        return;
    if (tc_is_capturing_graph() || row->role == TC_ROLE_CAPTURE_BEGIN)
        tc_follow_graph_capture(call->record, row->role);
    if (call->record->flags & TC_RECORDED_CAPTURED)
        return;
    if (is(row, LEAVES_WORK))
        tc_note_work(thread, call->record, row->role);
    else if (is(row, SYNCS))
        tc_note_sync(thread, call->record, row->role);
}

static void close_outermost(struct tc_thread_state *thread, const struct tc_open_call *call,
                            int64_t end_ns)
{
    struct tc_call_record *record = call->record;
    note_effect(thread, call);
    TC_STORE(record->end_ns, end_ns);
    if (end_ns - record->start_ns > SLOW_CALL_NS && !is(call->row, MAY_BLOCK))
        record->stack = capture_stack();
    if (!TC_LIKELY(TC_LOAD(tc_session_is_settled))) {
        thread->last_launch = 0; /* it may have begun before device records were switched on */
        tc_session_early_return(record->start_ns, end_ns, call->row->way != TC_WAY_DRIVER);
    }
}

void tc_call_leave(struct tc_open_call *call, int result)
{
    int64_t end_ns = tc_now();
    struct tc_thread_state *thread = tc_this_thread;
    /* The call's record is the parent's, if this thread has forked meanwhile. */
    if (!thread)
        return;
    tc_busy = true;
    struct tc_call_record *record = call->record;
    record->result = (uint16_t)TC_MIN((unsigned)result, UINT16_MAX);
    if (call->new_handle && result == 0)
        take_new_handle(call);
    thread->depth = (uint32_t)(call - thread->calls);
    if (thread->depth == 0) {
        close_outermost(thread, call, end_ns);
    } else {
        record->end_ns = end_ns;
        tc_append_own(&(union tc_record){.call = *record});
    }
    tc_busy = false;
}
