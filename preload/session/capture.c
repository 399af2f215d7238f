#include "preload/session/capture.h"

#include <errno.h>
#include <string.h>

#include "common/array.h"
#include "preload/cupti/client.h"
#include "preload/recorder/file.h"
#include "preload/recorder/recorder.h"
#include "preload/session/background.h"
#include "preload/session/state.h"
#include "preload/system/settings.h"

/*
 * An NVTX range may begin and end before there is a file to say so in, or while another thread
 * creates it. So its times are noted here, and whoever comes last brings the session up to them.
 */
static struct tc_lock lock = TC_LOCK_INITIALIZER;
static struct times {
    int64_t from_ns, to_ns;
} capture;

static struct times noted_times(void)
{
    tc_lock(&lock);
    struct times times = capture;
    tc_unlock(&lock);
    return times;
}

static bool needs_trigger(void)
{
    return tc_settings()->by_profiler || tc_settings()->range[0] || tc_settings()->is_manual;
}

static int64_t earliest_ns(void)
{
    return tc_settings()->loaded_ns + tc_settings()->delay_ns;
}

static bool has_begun(void)
{
    return !tc_settings()->has_capture_range || noted_times().from_ns != 0;
}

void tc_capture_stop(void)
{
    int saved_errno = errno;
    if (tc_session_move(TC_SESSION_STOPPED))
        tc_background_wake();
    errno = saved_errno;
}

static void catch_up(void)
{
    struct times times = noted_times();
    if (tc_session_state() < TC_SESSION_WAITING || tc_session_is_over() || !times.from_ns)
        return;
    if (TC_COMPARE_AND_SWAP(tc_file_header()->from_ns, 0, times.from_ns) && !times.to_ns) {
        int64_t start_ns = tc_now();
        tc_cupti_resume();
        tc_session_move(TC_SESSION_RECORDING);
        tc_background_wake();
        tc_record_overhead("tracecp: beginning the range", start_ns);
    }
    if (times.to_ns) {
        TC_COMPARE_AND_SWAP(tc_file_header()->to_ns, 0, times.to_ns);
        tc_capture_stop();
    }
}

static bool begin(int64_t time_ns)
{
    if (time_ns < earliest_ns())
        return false;
    tc_lock(&lock);
    bool begins = capture.from_ns == 0;
    if (begins)
        capture.from_ns = time_ns;
    tc_unlock(&lock);
    if (begins)
        catch_up();
    return begins;
}

void tc_capture_end(void)
{
    tc_lock(&lock);
    /* Nothing has used CUDA yet, so the next range of this name gets its turn. */
    if (tc_session_state() == TC_SESSION_IDLE)
        capture.from_ns = 0;
    else if (capture.from_ns && !capture.to_ns)
        capture.to_ns = tc_now();
    tc_unlock(&lock);
    catch_up();
}

void tc_capture_open(void)
{
    if (!tc_settings()->has_capture_range) {
        tc_session_move(TC_SESSION_RECORDING);
        return;
    }
    tc_file_set_flag(TC_RECORDING_RANGED);
    tc_session_move(TC_SESSION_WAITING);
    if (!needs_trigger())
        begin(tc_now());
    catch_up();
}

void tc_capture_profiler_started(void)
{
    if (tc_settings()->by_profiler)
        begin(tc_now());
}

void tc_capture_profiler_stopped(void)
{
    if (tc_settings()->by_profiler)
        tc_capture_end();
}

bool tc_capture_nvtx_began(const char *name, int64_t time_ns)
{
    const char *wanted = tc_settings()->range;
    return wanted[0] && name && strcmp(name, wanted) == 0 && begin(time_ns);
}

int64_t tc_capture_follow_clock(int64_t latest_ns)
{
    if (!tc_settings()->has_capture_range)
        return latest_ns;
    if (!has_begun() && !needs_trigger() && !begin(tc_now()) && tc_now() < earliest_ns())
        return TC_MIN(latest_ns, earliest_ns());
    if (!has_begun() || !tc_settings()->duration_ns)
        return latest_ns;
    int64_t end_ns = noted_times().from_ns + tc_settings()->duration_ns;
    if (tc_now() >= end_ns)
        tc_capture_end();
    return TC_MIN(latest_ns, end_ns);
}

void tc_capture_explain_absence(void)
{
    const struct tc_settings *settings = tc_settings();
    const char *when = settings->delay_ns ? " after TRACECP_DELAY had passed" : "";
    if (has_begun() || tc_file_header()->from_ns)
        return;
    if (settings->is_manual)
        tc_say("nothing was traced: `tracecp start` was not run");
    else if (settings->range[0])
        tc_say("nothing was traced: no NVTX range named '%s' began%s", settings->range, when);
    else if (settings->by_profiler)
        tc_say("nothing was traced: the program did not call cudaProfilerStart%s", when);
    else
        tc_say("nothing was traced: the program ended before TRACECP_DELAY had passed");
}
