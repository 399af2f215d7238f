#include "preload/session/exit.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/array.h"
#include "preload/cupti/client.h"
#include "preload/recorder/file.h"
#include "preload/recorder/output.h"
#include "preload/recorder/thread.h"
#include "preload/session/background.h"
#include "preload/session/state.h"
#include "preload/session/streams.h"
#include "preload/session/upkeep.h"
#include "preload/system/backstop.h"
#include "preload/system/settings.h"
#include "tracecp/exit_report.h"

#define LONGEST_STALL_NS (2 * TC_SECOND)
#define NAP_NS (TC_MILLISECOND / 2)
/* The analysis counts as stalled if it uses less than this in LONGEST_STALL_NS. */
#define LEAST_PROGRESS_NS (5 * TC_MILLISECOND)

static pid_t owner; /* 0 until there is something to end */
static bool has_exited, has_given_up, has_asked_for_report;

/* A child of vfork() runs no fork handler; one in a new pid namespace may have its parent's pid. */
static bool owns_recording(void)
{
    return TC_LOAD(owner) == getpid() && tc_file_header();
}

static bool is_analysis_advancing(int64_t *time_used_ns)
{
    int64_t used_ns = tc_background_time_used();
    if (tc_session_state() != TC_SESSION_REPORTING ||
        (used_ns - *time_used_ns < LEAST_PROGRESS_NS && !tc_analysis_waits_for_helper()))
        return false;
    *time_used_ns = used_ns;
    return true;
}

/* Keeps asking the tracer's thread until the session reaches the state. False if it stalls. */
static bool await(enum tc_session_state state, void (*ask)(void))
{
    int64_t time_used_ns = 0;
    for (int64_t stalled_ns = 0; stalled_ns < LONGEST_STALL_NS;) {
        if (tc_session_state() >= state)
            return true;
        int64_t before_ns = tc_now();
        if (tc_session_state() != TC_SESSION_REPORTING)
            ask();
        tc_nap(NAP_NS);
        /* One long nap means that the whole process was stopped, as by Ctrl-Z. */
        stalled_ns += TC_MIN(tc_now() - before_ns, LONGEST_STALL_NS / 20);
        if (is_analysis_advancing(&time_used_ns))
            stalled_ns = 0;
    }
    return false;
}

static void give_up(int status)
{
    if (TC_EXCHANGE(has_given_up, true))
        return;
    tc_cupti_disown();
    tc_say("the work at exit stalled and was given up; for the report, run: tracecp report %s",
           tc_output_folder());
    tc_exit_if_deadlocked(status, tc_background_thread_id());
}

/* If the tracer's thread runs, it does the work, and this one takes no lock and no memory. */
static void run_or_await(enum tc_session_state state, void (*ask)(void), void (*work)(void),
                         int status)
{
    if (TC_LOAD(has_given_up) || tc_session_state() >= state)
        return;
    if (tc_background_is_running()) {
        if (!await(state, ask))
            give_up(status);
    } else if (!tc_in_tracer) {
        tc_in_tracer = true;
        ask();
        tc_run_sheltered(work);
        tc_in_tracer = false;
    }
}

void tc_seal_for_exit(int status)
{
    if (!owns_recording())
        return;
    int saved_errno = errno;
    TC_STORE(tc_file_header()->exit_status, status & 0xff);
    tc_file_set_flag(TC_RECORDING_EXITED);
    if (!TC_EXCHANGE(has_exited, true) && status & 0xff &&
        tc_session_state() >= TC_SESSION_REPORTING)
        tc_say("the program failed after its range was analyzed: it exited with status %d; for a "
               "report that says so, run: tracecp report %s",
               status & 0xff, tc_output_folder());
    run_or_await(TC_SESSION_SEALED, tc_ask_to_seal, tc_seal, status);
    errno = saved_errno;
}

static void at_exit(int status, void *unused)
{
    (void)unused;
    tc_seal_for_exit(status);
    /* After a stall the backstop may end the process, which would skip stdio's own flush. */
    if (!owns_recording() || (tc_settings()->only_seals && !TC_LOAD(has_given_up)) ||
        tc_session_state() == TC_SESSION_DONE || TC_EXCHANGE(has_asked_for_report, true))
        return;
    tc_flush_streams();
    run_or_await(TC_SESSION_DONE, tc_ask_to_report, tc_report, status);
}

void tc_register_exit_handler(void)
{
    TC_STORE(owner, getpid());
    on_exit(at_exit, NULL);
}
