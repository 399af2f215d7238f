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
#include "preload/session/upkeep.h"
#include "preload/system/backstop.h"
#include "preload/system/settings.h"
#include "preload/system/streams.h"
#include "tracecp/exit_report.h"

#define LONGEST_STALL_NS (2 * TC_SECOND)
#define NAP_NS (TC_MILLISECOND / 2)
/* The analysis counts as stalled if it uses less than this in LONGEST_STALL_NS. */
#define LEAST_PROGRESS_NS (5 * TC_MILLISECOND)

static pid_t owner; /* 0 until there is something to end */
static bool has_given_up, has_asked_for_report;

static bool is_analysis_advancing(int64_t *time_used_ns)
{
    int64_t used_ns = tc_background_time_used();
    if (tc_session_state() != TC_SESSION_REPORTING ||
        (used_ns - *time_used_ns < LEAST_PROGRESS_NS && !tc_analysis_waits_for_helper()))
        return false;
    *time_used_ns = used_ns;
    return true;
}

/* Asks until the session is in the state, and gives false if it stalls before. */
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
    tc_exit_if_deadlocked(status);
}

/* Takes neither a lock nor memory where the tracer's thread runs, and so is safe anywhere. */
static void have_done(enum tc_session_state state, void (*ask)(void), void (*work)(void),
                      int status)
{
    if (TC_LOAD(has_given_up) || tc_session_state() >= state)
        return;
    if (tc_background_is_running()) {
        if (!await(state, ask))
            give_up(status);
    } else if (!tc_busy) {
        tc_busy = true;
        ask();
        tc_run_sheltered(work);
        tc_busy = false;
    }
}

void tc_seal_for_exit(int status)
{
    /* A child of vfork() or clone() runs no fork handler. */
    if (TC_LOAD(owner) != getpid())
        return;
    int saved_errno = errno;
    TC_STORE(tc_file_header()->exit_status, status & 0xff);
    tc_file_set_flag(TC_RECORDING_EXITED);
    have_done(TC_SESSION_SEALED, tc_ask_to_seal, tc_seal, status);
    errno = saved_errno;
}

static void at_exit(int status, void *unused)
{
    (void)unused;
    tc_seal_for_exit(status);
    if (TC_LOAD(owner) != getpid() || tc_settings()->only_seals ||
        tc_session_state() == TC_SESSION_DONE || TC_EXCHANGE(has_asked_for_report, true))
        return;
    tc_flush_streams();
    have_done(TC_SESSION_DONE, tc_ask_to_report, tc_report, status);
}

void tc_register_exit_handler(void)
{
    TC_STORE(owner, getpid());
    on_exit(at_exit, NULL);
}
