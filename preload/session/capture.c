#include "preload/session/capture.h"

#include <string.h>

#include "common/array.h"
#include "preload/recorder/file.h"
#include "preload/recorder/recorder.h"
#include "preload/session/session.h"
#include "preload/system/settings.h"

/* An NVTX range may begin before CUDA is used, and so before there is a file to say so in. */
static int64_t from_ns;

static bool needs_trigger(void)
{
    return tc_settings()->by_profiler || tc_settings()->range[0];
}

static int64_t earliest_ns(void)
{
    return tc_settings()->loaded_ns + tc_settings()->delay_ns;
}

bool tc_range_is_chosen(void)
{
    return needs_trigger() || tc_settings()->delay_ns || tc_settings()->duration_ns;
}

static void start_recording(void)
{
    if (tc_session_state() != TC_SESSION_WAITING)
        return;
    int64_t start_ns = tc_now();
    TC_STORE(tc_file_header()->from_ns, TC_LOAD(from_ns));
    tc_session_begin();
    tc_record_overhead("tracecp: beginning the range", start_ns);
}

static bool begin(int64_t time_ns)
{
    if (time_ns < earliest_ns() || !TC_SWITCH(from_ns, 0, time_ns))
        return false;
    start_recording();
    return true;
}

static void end(void)
{
    if (tc_session_state() != TC_SESSION_RECORDING)
        return;
    TC_SWITCH(tc_file_header()->to_ns, 0, tc_now());
    tc_session_stop();
}

void tc_range_open(void)
{
    if (!tc_range_is_chosen())
        return;
    tc_file_set_flag(TC_RECORDING_RANGED);
    if (TC_LOAD(from_ns))
        start_recording();
    else if (!needs_trigger())
        begin(tc_now());
}

void tc_range_profiler_started(void)
{
    if (tc_settings()->by_profiler)
        begin(tc_now());
}

void tc_range_profiler_stopped(void)
{
    if (tc_settings()->by_profiler)
        end();
}

bool tc_range_nvtx_began(const char *name, int64_t time_ns)
{
    const char *wanted = tc_settings()->range;
    return wanted[0] && name && strcmp(name, wanted) == 0 && begin(time_ns);
}

void tc_range_nvtx_ended(void)
{
    /* Nothing has used CUDA yet, so the next range of this name gets its turn. */
    if (tc_session_state() == TC_SESSION_IDLE)
        TC_STORE(from_ns, 0);
    else
        end();
}

int64_t tc_range_follow_clock(int64_t latest_ns)
{
    if (!tc_range_has_begun() && !needs_trigger() && !begin(tc_now()))
        return TC_MIN(latest_ns, earliest_ns());
    if (!TC_LOAD(from_ns) || !tc_settings()->duration_ns)
        return latest_ns;
    int64_t end_ns = TC_LOAD(from_ns) + tc_settings()->duration_ns;
    if (tc_now() >= end_ns)
        end();
    return TC_MIN(latest_ns, end_ns);
}

bool tc_range_has_begun(void)
{
    return !tc_range_is_chosen() || TC_LOAD(from_ns) != 0;
}

void tc_range_explain_absence(void)
{
    const struct tc_settings *settings = tc_settings();
    const char *when = settings->delay_ns ? " after TRACECP_DELAY had passed" : "";
    if (settings->range[0])
        tc_say("nothing was traced: no NVTX range named '%s' began%s", settings->range, when);
    else if (settings->by_profiler)
        tc_say("nothing was traced: the program did not call cudaProfilerStart%s", when);
    else
        tc_say("nothing was traced: the program ended before TRACECP_DELAY had passed");
}
