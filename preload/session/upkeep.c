#include "preload/session/upkeep.h"

#include <stdlib.h>

#include "common/array.h"
#include "preload/cupti/client.h"
#include "preload/recorder/file.h"
#include "preload/recorder/output.h"
#include "preload/recorder/packer.h"
#include "preload/recorder/thread.h"
#include "preload/sample/sampler.h"
#include "preload/session/background.h"
#include "preload/session/capture.h"
#include "preload/session/requests.h"
#include "preload/session/run_info.h"
#include "preload/session/state.h"
#include "preload/system/settings.h"
#include "tracecp/exit_report.h"

/* Records are fetched after one whole tick without a submission, so within two of the last. */
#define TICK_NS (25 * TC_MILLISECOND)
#define CHECK_EVERY_NS TC_SECOND
#define LONGEST_WAIT_FOR_BUFFERS_NS (2 * TC_SECOND)
/* A kernel may never end, and the report must still come. */
#define LONGEST_WAIT_FOR_WORK_NS (60 * TC_SECOND)

static bool is_exiting;
static bool is_report_wanted;
static int64_t latest_work_ns;

/* Whether the program has submitted any since the last time. */
static bool notice_work(void)
{
    bool has_new_work = TC_EXCHANGE(tc_has_new_work, false);
    if (has_new_work)
        latest_work_ns = tc_now();
    return has_new_work;
}

void tc_ask_to_seal(void)
{
    TC_STORE(is_exiting, true);
    tc_capture_stop();
    tc_background_wake();
}

void tc_ask_to_report(void)
{
    TC_STORE(is_report_wanted, true);
    tc_background_wake();
}

void tc_seal(void)
{
    if (!tc_session_move(TC_SESSION_SEALING))
        return;
    /* Before the last flush: the reader takes a call that ends after this time as unfinished. */
    TC_STORE(tc_file_header()->alive_ns, tc_now());
    notice_work();
    tc_cupti_finish();
    tc_cupti_warn_of_substitution();
    tc_capture_explain_absence();
    tc_pack_if_due(latest_work_ns);
    tc_packer_finish();
    tc_file_set_flag(TC_RECORDING_ENDED);
    tc_session_move(TC_SESSION_SEALED);
}

static bool may_print(void)
{
    return !tc_settings()->quiet && tc_has_own_stderr();
}

void tc_report(void)
{
    /* If the exiting thread has left malloc locked, stall here, before any long work. */
    void *volatile probe = malloc(1 << 16);
    free(probe);
    if (!tc_session_move(TC_SESSION_REPORTING))
        return;
    struct tc_error error;
    if (!tc_write_exit_report(tc_output_folder(), may_print, &error))
        tc_say("%s", error.message);
    tc_session_move(TC_SESSION_DONE);
}

/* Flushes once a second, and soon after the program goes quiet, since it may be killed then. */
static void fetch_records(void)
{
    static int64_t next_check_ns;
    static bool is_behind;
    bool is_quiet = !notice_work();
    if (!next_check_ns)
        next_check_ns = tc_now() + CHECK_EVERY_NS;
    if (tc_now() >= next_check_ns) {
        tc_cupti_check_records();
        next_check_ns = tc_now() + CHECK_EVERY_NS;
    } else if (is_quiet && is_behind) {
        tc_cupti_flush_if_safe();
    }
    is_behind = !is_quiet || tc_cupti_holds_records();
}

static void follow_the_recording(void)
{
    int64_t next_tick_ns = tc_now() + TICK_NS;
    for (;;) {
        bool is_open = tc_session_state() > TC_SESSION_OPENING;
        int64_t wake_ns = is_open ? tc_capture_follow_clock(next_tick_ns) : next_tick_ns;
        tc_record_versions();
        if (tc_file_stopped())
            tc_capture_stop();
        tc_sampler_set(tc_session_state() == TC_SESSION_RECORDING ? tc_settings()->sample_hz : 0);
        if (tc_session_is_over())
            return;
        tc_background_sleep(wake_ns);
        bool is_tick = tc_now() >= next_tick_ns && !tc_session_is_over();
        if (is_tick) {
            TC_STORE(tc_file_header()->alive_ns, tc_now());
            if (is_open)
                fetch_records();
            next_tick_ns = tc_now() + TICK_NS;
        }
        if (is_open)
            tc_pack_if_due(TC_MIN(latest_work_ns, tc_unsaved_snapshot_ns()));
        if (is_open && is_tick)
            tc_serve_requests();
    }
}

/* The capture range's work may still be running, and a flush does not wait for it. */
static void wind_down(void)
{
    int64_t start_ns = tc_now();
    tc_cupti_pause();
    tc_cupti_flush_if_safe();
    while (tc_cupti_holds_records() && !TC_LOAD(is_exiting) &&
           tc_now() - start_ns < (tc_cupti_can_see_work_end() ? LONGEST_WAIT_FOR_WORK_NS
                                                              : LONGEST_WAIT_FOR_BUFFERS_NS)) {
        tc_background_sleep(tc_now() + TICK_NS);
        tc_cupti_flush_if_safe();
    }
    tc_cupti_stop_callbacks();
}

static void report_beside_the_program(void)
{
    if (tc_may_analyze_beside_program(tc_output_folder(), true))
        tc_report();
    else
        tc_say(TC_ANALYSIS_DEFERRED "%s", tc_output_folder());
}

void tc_run_upkeep(void)
{
    tc_in_tracer = true;
    tc_packer_start(tc_background_wake);
    follow_the_recording();
    tc_sampler_set(0);
    if (!TC_LOAD(is_exiting))
        wind_down();
    tc_seal();
    if (!TC_LOAD(is_exiting) && !tc_settings()->only_seals)
        report_beside_the_program();
    /* CUPTI's threads outlive the recording, so the program's end is still ours to notice. */
    for (;;) {
        if (TC_EXCHANGE(is_report_wanted, false))
            tc_report();
        tc_background_sleep(tc_now() + TC_SECOND);
    }
}
