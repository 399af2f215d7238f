#include "preload/session/session.h"

#include "preload/recorder/file.h"
#include "preload/recorder/recorder.h"
#include "preload/recorder/thread.h"
#include "preload/session/background.h"
#include "preload/session/capture.h"
#include "preload/session/exit.h"
#include "preload/session/run_info.h"
#include "preload/session/upkeep.h"
#include "preload/stack/stack.h"
#include "preload/system/settings.h"

/* The thread that is waited for may need the loader's lock, which the waiting one may hold. */
#define LONGEST_WAIT_NS (5 * TC_SECOND)
#define MOST_CALLS_OF_A_START 64

bool tc_session_has_returned;
bool tc_session_is_settled;

static const struct tc_call_hooks *hooks;
static sigset_t programs_signals;

/* CUDA does not work in the child of a process that has started it. */
static void after_fork_in_child(void)
{
    tc_session_move(TC_SESSION_DONE);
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
    tc_cupti_start(&TC_LOAD(hooks)->listener, true);
}

void tc_session_inject(const struct tc_call_hooks *call_hooks)
{
    if (tc_in_tracer || tc_session_is_over() || !has_usable_settings())
        return;
    TC_STORE(hooks, call_hooks);
    tc_in_tracer = true;
    tc_run_sheltered(start_cupti);
    tc_in_tracer = false;
}

static bool create_recording(void)
{
    if (!has_usable_settings())
        return false;
    struct tc_error error;
    if (!tc_recorder_start(&error)) {
        tc_say("%s; the program runs untraced", error.message);
        return false;
    }
    TC_LOAD(hooks)->record_call_names();
    tc_record_run_info();
    TC_STORE(tc_file_header()->call_cost_ns, TC_LOAD(hooks)->measure_call_cost());
    return true;
}

static void open_session(void)
{
    int64_t start_ns = tc_now();
    watch_forks();
    if (!create_recording()) {
        tc_session_move(TC_SESSION_DONE);
        tc_cupti_pause();
        return;
    }
    tc_stack_start();
    if (!tc_background_start(tc_run_upkeep, &programs_signals))
        tc_record_notice(TC_NOTICE_CAPTURE_LIMIT,
                         "The tracer could not start its thread, so it kept no timers, and "
                         "fetched device activity only at exit.");
    tc_record_overhead("tracecp: starting", start_ns);
    start_ns = tc_now();
    tc_cupti_start(&TC_LOAD(hooks)->listener, false);
    tc_cupti_join_recording(LONGEST_WAIT_NS);
    tc_record_overhead("tracecp: starting CUPTI", start_ns);
    tc_register_exit_handler();
    tc_capture_open();
}

void tc_session_open(const struct tc_call_hooks *call_hooks)
{
    static bool has_timed_out;
    if (tc_session_move(TC_SESSION_OPENING)) {
        TC_STORE(hooks, call_hooks);
        pthread_sigmask(SIG_BLOCK, NULL, &programs_signals);
        tc_run_sheltered(open_session);
    } else if (!TC_LOAD(has_timed_out) &&
               !tc_wait_while(&tc_session_current_state, TC_SESSION_OPENING, LONGEST_WAIT_NS)) {
        TC_STORE(has_timed_out, true);
    }
}

static void settle_in(void)
{
    tc_register_exit_handler();
    tc_find_version_calls();
    tc_background_wake();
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
            tc_register_exit_handler();
        return;
    }
    tc_record_span(TC_RECORDED_STARTUP, "CUDA start-up", start_ns, end_ns);
    tc_run_sheltered(settle_in);
    tc_record_overhead("tracecp: starting", end_ns);
}
