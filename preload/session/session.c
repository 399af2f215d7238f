#include "preload/session/session.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "preload/calls/call.h"
#include "preload/calls/table.h"
#include "preload/cupti/client.h"
#include "preload/recorder/file.h"
#include "preload/recorder/output.h"
#include "preload/recorder/recorder.h"
#include "preload/recorder/thread.h"
#include "preload/session/background.h"
#include "preload/session/capture.h"
#include "preload/session/run_info.h"
#include "preload/stack/stack.h"
#include "preload/system/settings.h"
#include "tracecp/exit_report.h"

/* The thread that is waited for may need the loader's lock, which the waiting one may hold. */
#define LONGEST_WAIT_NS (5 * TC_SECOND)
#define TICK_NS TC_SECOND
#define MOST_CALLS_OF_A_START 64

enum progress {
    NOT_BEGUN,
    BEGUN,
    DONE
};

int tc_session_current_state;
bool tc_session_has_returned;
bool tc_session_is_settled;

static pid_t owner; /* 0 until there is something to end */
static int reporting;
static bool is_exiting;
static sigset_t programs_signals;

static void write_report(void)
{
    struct tc_error error;
    if (!tc_write_exit_report(tc_output_folder(), tc_settings()->quiet, &error))
        tc_say("%s", error.message);
}

/* Once, at exit or on the tracer's thread. */
static void finish(void)
{
    tc_cupti_finish();
    if (!tc_file_header())
        return;
    if (!tc_range_has_begun())
        tc_range_explain_absence();
    TC_STORE(tc_file_header()->alive_ns, tc_now());
    TC_STORE(tc_file_header()->call_cost_ns, tc_measure_call_cost());
    tc_file_set_flag(TC_RECORDING_ENDED);
    write_report();
}

static void finish_at_exit(void)
{
    bool has_stopped = tc_background_stop(LONGEST_WAIT_NS);
    if (TC_SWITCH(reporting, NOT_BEGUN, BEGUN)) {
        if (!has_stopped)
            tc_cupti_abandon("CUPTI did not answer at exit");
        finish();
        TC_STORE(reporting, DONE);
    }
    tc_wait_while(&reporting, BEGUN, 600 * TC_SECOND);
}

static void at_exit(void)
{
    /* A child of vfork() or clone() runs no fork handler. */
    if (TC_LOAD(owner) != getpid() || TC_EXCHANGE(is_exiting, true))
        return;
    tc_wait_while(&tc_session_current_state, TC_SESSION_OPENING, LONGEST_WAIT_NS);
    TC_STORE(tc_session_current_state, TC_SESSION_OVER);
    bool was_busy = tc_busy;
    tc_busy = true;
    tc_run_sheltered(finish_at_exit);
    tc_busy = was_busy;
}

/* Handlers run last to first, and ours must run before CUDA's own teardown. */
static void register_exit_handler(void)
{
    TC_STORE(owner, getpid());
    atexit(at_exit);
}

/* Work that was launched in the range may still be running, and a flush does not wait for it. */
static void finish_early(void)
{
    int64_t deadline = tc_now() + 2 * TC_SECOND;
    tc_cupti_pause();
    for (tc_cupti_flush(); tc_cupti_holds_records() && tc_now() < deadline; tc_cupti_flush()) {
        if (!tc_background_sleep(tc_now() + 10 * TC_MILLISECOND))
            return;
    }
    if (!TC_SWITCH(reporting, NOT_BEGUN, BEGUN))
        return;
    tc_cupti_stop_callbacks();
    finish();
    TC_STORE(reporting, DONE);
}

static void run_in_background(void)
{
    tc_busy = true;
    tc_record_versions();
    int64_t next_tick = tc_now() + TICK_NS;
    for (;;) {
        int64_t wake_ns = tc_range_follow_clock(next_tick);
        if (tc_file_stopped())
            tc_session_stop();
        if (tc_session_state() == TC_SESSION_OVER)
            break;
        if (!tc_background_sleep(wake_ns))
            return;
        if (tc_now() >= next_tick) {
            TC_STORE(tc_file_header()->alive_ns, tc_now());
            tc_cupti_tick();
            next_tick = tc_now() + TICK_NS;
        }
    }
    if (!TC_LOAD(is_exiting))
        finish_early();
}

/* CUDA does not work in the child of a process that has started it, and CUPTI must be left alone.
 */
static void after_fork_in_child(void)
{
    tc_session_current_state = TC_SESSION_OVER;
    tc_this_thread = NULL;
    tc_cupti_disown();
    tc_file_disown();
    tc_stack_after_fork();
}

static void watch_forks(void)
{
    static bool is_watching;
    if (!TC_EXCHANGE(is_watching, true))
        pthread_atfork(NULL, NULL, after_fork_in_child);
}

static bool has_usable_settings(void)
{
    static bool has_complained;
    const char *fault = tc_settings()->fault;
    if (fault[0] && !TC_EXCHANGE(has_complained, true))
        tc_say("%s; the program runs untraced", fault);
    return !fault[0];
}

static void start_cupti(void)
{
    watch_forks();
    if (tc_cupti_start(true))
        register_exit_handler();
}

void tc_session_inject(void)
{
    if (tc_busy || tc_session_state() == TC_SESSION_OVER || !has_usable_settings())
        return;
    tc_busy = true;
    tc_run_sheltered(start_cupti);
    tc_busy = false;
}

static bool create_recording(void)
{
    if (!has_usable_settings())
        return false;
    struct tc_error error;
    if (!tc_file_create(&error)) {
        tc_say("%s; the program runs untraced", error.message);
        return false;
    }
    if (!tc_record_call_names()) {
        tc_say("cannot write to %s: there is no room for a recording; the program runs untraced",
               tc_settings()->output);
        tc_file_disown();
        tc_output_remove();
        return false;
    }
    tc_record_run_info();
    return true;
}

static void open_session(void)
{
    int64_t start_ns = tc_now();
    watch_forks();
    if (!create_recording()) {
        TC_STORE(tc_session_current_state, TC_SESSION_OVER);
        tc_cupti_pause();
        return;
    }
    tc_stack_start();
    tc_record_overhead("tracecp: starting", start_ns);
    start_ns = tc_now();
    tc_cupti_start(false);
    tc_cupti_join_recording(LONGEST_WAIT_NS);
    tc_record_overhead("tracecp: starting CUPTI", start_ns);
    register_exit_handler();
    TC_SWITCH(tc_session_current_state, TC_SESSION_OPENING,
              tc_range_is_chosen() ? TC_SESSION_WAITING : TC_SESSION_RECORDING);
    tc_range_open();
}

void tc_session_open(void)
{
    static bool has_timed_out;
    if (tc_session_state() == TC_SESSION_IDLE &&
        TC_SWITCH(tc_session_current_state, TC_SESSION_IDLE, TC_SESSION_OPENING))
        tc_run_sheltered(open_session);
    else if (!TC_LOAD(has_timed_out) &&
             !tc_wait_while(&tc_session_current_state, TC_SESSION_OPENING, LONGEST_WAIT_NS))
        TC_STORE(has_timed_out, true);
}

static void settle_in(void)
{
    register_exit_handler();
    tc_find_version_calls();
    if (!tc_background_start(run_in_background, &programs_signals))
        tc_record_warning("The tracer could not start its thread, so it kept no timers, and "
                          "fetched device activity only at exit.");
}

/*
 * The first calls that we hear of may be the driver's, made by a static runtime that is starting
 * and has yet to register its own teardown.
 */
void tc_session_early_return(int64_t start_ns, int64_t end_ns, bool is_runtime_call)
{
    static int returns;
    if (is_runtime_call || TC_ADD(returns, 1) >= MOST_CALLS_OF_A_START)
        TC_STORE(tc_session_is_settled, true);
    if (TC_EXCHANGE(tc_session_has_returned, true)) {
        if (is_runtime_call)
            register_exit_handler();
        return;
    }
    tc_record_span(TC_RECORDED_STARTUP, "CUDA start-up", start_ns, end_ns);
    pthread_sigmask(SIG_BLOCK, NULL, &programs_signals);
    tc_run_sheltered(settle_in);
    tc_record_overhead("tracecp: starting", end_ns);
}

void tc_session_begin(void)
{
    tc_cupti_resume();
    TC_SWITCH(tc_session_current_state, TC_SESSION_WAITING, TC_SESSION_RECORDING);
    tc_background_wake();
}

void tc_session_stop(void)
{
    if (!TC_SWITCH(tc_session_current_state, TC_SESSION_RECORDING, TC_SESSION_OVER) &&
        !TC_SWITCH(tc_session_current_state, TC_SESSION_WAITING, TC_SESSION_OVER))
        return;
    int saved_errno = errno;
    tc_cupti_pause();
    tc_background_wake();
    errno = saved_errno;
}
