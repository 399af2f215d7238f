#include "preload/calls/call.h"

#include <errno.h>
#include <string.h>

#include "common/array.h"
#include "preload/calls/callbacks.h"
#include "preload/calls/polling.h"
#include "preload/calls/shared_events.h"
#include "preload/cupti/client.h"
#include "preload/nvtx/ranges.h"
#include "preload/recorder/file.h"
#include "preload/recorder/graph_capture.h"
#include "preload/recorder/pending_work.h"
#include "preload/recorder/recorder.h"
#include "preload/sample/watched.h"
#include "preload/session/capture.h"
#include "preload/session/session.h"
#include "preload/stack/launches.h"
#include "preload/stack/stack.h"

/* Several times what a launch takes: it waited for the queue, or loaded its kernel. */
#define SLOW_CALL_NS 50000

static void control(const struct tc_row *row)
{
    if (row->role == TC_ROLE_PROFILER_START)
        tc_capture_profiler_started();
    else if (row->role == TC_ROLE_PROFILER_STOP)
        tc_capture_profiler_stopped();
    else if (!tc_this_thread || tc_this_thread->depth == 0)
        tc_cupti_flush(); /* a reset discards the records that are still on the device */
}

/* The slow path: opens the session, acts on control calls, and says whether to record. */
static __attribute__((noinline)) bool is_wanted(const struct tc_row *row)
{
    if (tc_session_is_over() ||
        (tc_session_state() == TC_SESSION_WAITING &&
         !tc_role_has(row->role, TC_DEFINES | TC_CONTROLS) && TC_LOAD(tc_session_has_returned)))
        return false;
    int saved_errno = errno;
    if (!tc_role_has(row->role, TC_NOT_YET_USE))
        tc_session_open(&tc_call_hooks);
    if (tc_role_has(row->role, TC_CONTROLS))
        control(row);
    errno = saved_errno;
    enum tc_session_state state = tc_session_state();
    if (state == TC_SESSION_WAITING)
        return tc_role_has(row->role, TC_DEFINES) || !TC_LOAD(tc_session_has_returned);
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
        tc_flag_call(record, TC_RECORDED_STREAM | (row->flags & TC_RECORDED_PER_THREAD));
    }
    if (tc_role_has(row->role, TC_SIZED)) {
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
    tc_watch_this_thread();
    if (tc_has_early_ranges)
        tc_record_early_ranges();
    uint32_t stack = tc_role_has(row->role, TC_MAY_BLOCK) ? capture_stack() : 0;
    struct tc_call_record *replaced =
        tc_role_has(row->role, TC_QUERIES)
            ? tc_polling_begin(thread, arguments->stream | arguments->handle_or_flags, stack)
            : NULL;
    if (tc_role_has(row->role, TC_TIMED))
        tc_expect_work(&thread->pending);
    union tc_record *place =
        replaced ? (union tc_record *)replaced : tc_log_next(thread, &thread->own);
    if (!place) {
        if (tc_file_stopped())
            tc_capture_stop();
        return NULL;
    }
    TC_STORE(place->call.stack, stack);
    return &place->call;
}

void tc_drop_calls_of_callbacks(void)
{
    struct tc_thread_state *thread = tc_this_thread;
    if (!thread || thread->depth == 0 || thread->calls[0].by_wrapper)
        return;
    TC_STORE(thread->calls[0].record->end_ns, thread->calls[0].record->start_ns);
    thread->depth = 0;
}

static struct tc_open_call *open_call(const struct tc_row *row,
                                      const struct tc_arguments *arguments, bool by_wrapper)
{
    struct tc_thread_state *thread = tc_thread();
    if (!thread || thread->depth == TC_DEEPEST_CALL)
        return NULL;
    if (thread->depth > 0 &&
        (!tc_cupti_is_subscribed() || thread->calls[0].record->start_ns < tc_cupti_went_deaf_ns()))
        tc_drop_calls_of_callbacks();
    struct tc_call_record *record = new_record(thread, row, arguments);
    if (!record)
        return NULL;
    struct tc_open_call *call = &thread->calls[thread->depth++];
    call->record = record;
    call->row = row;
    call->new_handle = arguments->new_handle;
    call->correlation_copy = NULL;
    call->by_wrapper = by_wrapper;
    TC_STORE(record->call, row->number);
    tc_flag_call(record, row->flags);
    take_arguments(record, row, arguments);
    record->start_ns = tc_now();
    TC_STORE(record->type, TC_RECORD_CALL);
    return call;
}

struct tc_open_call *tc_call_enter(const struct tc_row *row, const struct tc_arguments *arguments,
                                   bool by_wrapper)
{
    if (tc_in_tracer)
        return NULL;
    tc_in_tracer = true;
    bool is_ordinary =
        tc_session_state() == TC_SESSION_RECORDING && !tc_role_has(row->role, TC_CONTROLS);
    struct tc_open_call *call =
        TC_LIKELY(is_ordinary) || is_wanted(row) ? open_call(row, arguments, by_wrapper) : NULL;
    tc_in_tracer = false;
    return call;
}

static void take_new_handle(const struct tc_open_call *call)
{
    if (call->row->role == TC_ROLE_STREAM_CREATE) {
        call->record->stream = *call->new_handle;
        tc_flag_call(call->record, TC_RECORDED_STREAM);
    } else {
        call->record->event = *call->new_handle;
    }
}

static void note_effect(struct tc_thread_state *thread, const struct tc_open_call *call)
{
    const struct tc_row *row = call->row;
    if (tc_role_has(row->role, TC_NAMES_EVENT))
        tc_follow_shared_events(call->record, row->role);
    /* A capture that went wrong ends with an error. */
    if (call->record->result != 0 && row->role != TC_ROLE_CAPTURE_END)
        return;
    if (tc_is_capturing_graph() || row->role == TC_ROLE_CAPTURE_BEGIN)
        tc_follow_graph_capture(call->record, row->role);
    if (call->record->flags & TC_RECORDED_CAPTURED)
        return;
    if (tc_role_has(row->role, TC_TIMED))
        tc_note_work(&thread->pending, call->record, row->role);
    else if (tc_role_has(row->role, TC_SYNCS))
        tc_note_sync(&thread->pending, call->record, row->role);
}

static void take_late_stack(struct tc_call_record *record, const struct tc_row *row, int64_t end_ns)
{
    if (tc_role_has(row->role, TC_SUBMITS) && tc_launch_is_chosen())
        TC_STORE(record->stack, tc_take_launch_stack(end_ns));
    else if (end_ns - record->start_ns > SLOW_CALL_NS)
        TC_STORE(record->stack, capture_stack());
}

static void close_outermost(struct tc_thread_state *thread, const struct tc_open_call *call,
                            int64_t end_ns)
{
    struct tc_call_record *record = call->record;
    note_effect(thread, call);
    if (record->result == TC_RESULT_NOT_READY && tc_role_has(call->row->role, TC_QUERIES))
        tc_polling_missed(thread, record);
    TC_STORE(record->end_ns, end_ns);
    if (!tc_role_has(call->row->role, TC_MAY_BLOCK))
        take_late_stack(record, call->row, end_ns);
    if (!TC_LIKELY(TC_LOAD(tc_session_is_settled))) {
        /* This launch may have begun before device records were on, so expect no record of it. */
        thread->pending.last_launch = 0;
        tc_session_early_return(record->start_ns, end_ns, call->row->way != TC_WAY_DRIVER);
    }
}

static void leave_at(struct tc_open_call *call, int result, int64_t end_ns)
{
    struct tc_thread_state *thread = tc_this_thread;
    /* The call's record is the parent's, if this thread has forked meanwhile. */
    if (!thread)
        return;
    tc_in_tracer = true;
    struct tc_call_record *record = call->record;
    record->result = (uint16_t)TC_MIN((unsigned)result, UINT16_MAX);
    if (call->new_handle && result == 0)
        take_new_handle(call);
    thread->depth = (uint32_t)(call - thread->calls);
    if (thread->depth == 0) {
        close_outermost(thread, call, end_ns);
    } else if (!tc_role_has(thread->calls[0].row->role, TC_QUERIES) || !thread->polling.is_repeat) {
        record->end_ns = end_ns;
        tc_append_own(&(union tc_record){.call = *record});
    }
    tc_in_tracer = false;
}

void tc_call_leave(struct tc_open_call *call, int result)
{
    leave_at(call, result, tc_now());
}

/* The fences keep the compiler from moving our work across it, as a signal handler sees it. */
static inline void set_busy(bool is_busy)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    tc_in_tracer = is_busy;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

/* tc_call_enter() reduced to the common case: an outermost launch, with room in the chunk. */
static inline struct tc_open_call *open_launch(struct tc_thread_state *thread,
                                               const struct tc_row *row, uint64_t stream)
{
    struct tc_call_record *record = &thread->own.next++->call;
    struct tc_open_call *call = &thread->calls[0];
    thread->depth = 1;
    call->record = record;
    call->row = row;
    call->new_handle = NULL;
    call->correlation_copy = NULL;
    call->by_wrapper = true;
    record->call = row->number;
    record->flags = row->flags | TC_RECORDED_STREAM;
    record->stream = stream;
    record->start_ns = tc_now();
    TC_STORE(record->type, TC_RECORD_CALL);
    return call;
}

static inline void close_launch(struct tc_thread_state *thread, struct tc_call_record *record,
                                int64_t end_ns)
{
    tc_note_work(&thread->pending, record, TC_ROLE_LAUNCH);
    TC_STORE(record->end_ns, end_ns);
    thread->depth = 0;
}

static __attribute__((noinline)) struct tc_open_call *enter_slowly(const struct tc_row *row,
                                                                   uint64_t stream)
{
    return tc_call_enter(row, &(struct tc_arguments){.stream = stream, .has_stream = true}, true);
}

struct tc_open_call *tc_launch_enter(const struct tc_row *row, uint64_t stream)
{
    if (tc_in_tracer)
        return NULL;
    set_busy(true);
    struct tc_thread_state *thread = tc_this_thread;
    if (TC_LIKELY(thread && thread->depth == 0 && thread->own.next != thread->own.end &&
                  thread->pending.may_exist && !tc_has_early_ranges &&
                  tc_session_state() == TC_SESSION_RECORDING)) {
        struct tc_open_call *call = open_launch(thread, row, stream);
        set_busy(false);
        return call;
    }
    set_busy(false);
    return enter_slowly(row, stream);
}

void tc_launch_leave(struct tc_open_call *call, int result)
{
    int64_t end_ns = tc_now();
    struct tc_thread_state *thread = tc_this_thread;
    if (TC_LIKELY(thread && call == thread->calls && result == 0 &&
                  end_ns - call->record->start_ns <= SLOW_CALL_NS && !tc_is_capturing_graph() &&
                  TC_LOAD(tc_session_is_settled) && !tc_launch_is_chosen()))
        close_launch(thread, call->record, end_ns);
    else
        leave_at(call, result, end_ns);
}

int64_t tc_measure_call_cost(void)
{
    enum {
        ROUNDS = 8,
        CALLS = 64
    };
    static struct tc_thread_state thread;
    static union tc_record records[CALLS];
    int64_t best_ns = INT64_MAX;
    for (int round = 0; round < ROUNDS; round++) {
        thread.own.next = records;
        int64_t start_ns = tc_now();
        for (int i = 0; i < CALLS; i++) {
            struct tc_open_call *call = open_launch(&thread, tc_rows, 0);
            close_launch(&thread, call->record, tc_now());
        }
        int64_t took_ns = tc_now() - start_ns;
        best_ns = TC_MIN(best_ns, took_ns);
    }
    return best_ns / CALLS;
}
