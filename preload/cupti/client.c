#include "preload/cupti/client.h"

#include <stdio.h>

#include "common/array.h"
#include "common/cupti/find.h"
#include "preload/calls/callbacks.h"
#include "preload/cupti/activity.h"
#include "preload/cupti/buffers.h"
#include "preload/cupti/silence.h"
#include "preload/recorder/file.h"
#include "preload/recorder/recorder.h"
#include "preload/session/capture.h"
#include "preload/system/last_thread.h"
#include "preload/system/settings.h"
#include "preload/system/system.h"

enum state {
    NOT_STARTED,
    STARTING,
    TRACING,
    ENDING,
    OFF
};

/* The first version, that of CUDA 12.3, with a buffer for each thread. */
enum {
    VERSION_WITH_THREAD_BUFFERS = 21
};

#define ANOTHER_CLIENT "another profiler, such as torch.profiler, took over CUPTI"
#define GONE_SILENT "CUPTI's records stopped coming, most likely because " ANOTHER_CLIENT

/* These describe what is set up once, so they are on even before the capture range. */
static const uint32_t setup_kinds[] = {
    TC_CUPTI_ACTIVITY_KIND_DEVICE, TC_CUPTI_ACTIVITY_KIND_CONTEXT, TC_CUPTI_ACTIVITY_KIND_STREAM};

/* The records of calls are discarded, but only with them are correlation ids promised. */
static const uint32_t work_kinds[] = {
    TC_CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
    TC_CUPTI_ACTIVITY_KIND_MEMCPY,
    TC_CUPTI_ACTIVITY_KIND_MEMCPY2,
    TC_CUPTI_ACTIVITY_KIND_MEMSET,
    TC_CUPTI_ACTIVITY_KIND_OVERHEAD,
    TC_CUPTI_ACTIVITY_KIND_RUNTIME,
    TC_CUPTI_ACTIVITY_KIND_DRIVER,
};

static int state;
static struct tc_cupti_library library;
static const struct tc_cupti_functions *const cupti = &library.call;
static void *subscriber;
static bool is_subscribed;
static char failure[sizeof library.searched + 400]; /* why the start failed */
static bool is_resumed;
static bool has_stepped_aside;
static int flushes_under_way;

bool tc_cupti_is_tracing(void)
{
    return TC_LOAD(state) == TRACING;
}

/* The next client may register no clock, and then expects CUPTI's own. */
static uint64_t read_clock(void)
{
    return (uint64_t)(TC_LOAD(has_stepped_aside) ? tc_realtime() : tc_now());
}

static void set_switch(uint32_t attribute, uint8_t value)
{
    size_t size = sizeof value;
    if (cupti->ActivitySetAttribute)
        cupti->ActivitySetAttribute(attribute, &size, &value);
}

/* PyTorch makes a dozen of these for each launch, and none of them leads to work. */
static void trim_call_records(void)
{
    static const uint32_t runtime[] = {
        TC_CUPTI_RUNTIME_TRACE_CBID_cudaGetLastError_v3020,
        TC_CUPTI_RUNTIME_TRACE_CBID_cudaPeekAtLastError_v3020,
        TC_CUPTI_RUNTIME_TRACE_CBID_cudaSetDevice_v3020,
        TC_CUPTI_RUNTIME_TRACE_CBID_cudaGetDevice_v3020,
        TC_CUPTI_RUNTIME_TRACE_CBID_cudaEventQuery_v3020,
        TC_CUPTI_RUNTIME_TRACE_CBID_cudaStreamIsCapturing_v10000,
    };
    static const uint32_t driver[] = {TC_CUPTI_DRIVER_TRACE_CBID_cuCtxGetCurrent,
                                      TC_CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxGetState};
    for (size_t i = 0; cupti->ActivityEnableRuntimeApi && i < TC_LENGTH(runtime); i++)
        cupti->ActivityEnableRuntimeApi(runtime[i], 0);
    for (size_t i = 0; cupti->ActivityEnableDriverApi && i < TC_LENGTH(driver); i++)
        cupti->ActivityEnableDriverApi(driver[i], 0);
}

/* Without kernels there is nothing to report; the other kinds we can do without. */
static int enable_work_kinds(void)
{
    int result = cupti->ActivityEnable(work_kinds[0]);
    if (result != TC_CUPTI_SUCCESS)
        return result;
    for (size_t i = 1; i < TC_LENGTH(work_kinds); i++)
        cupti->ActivityEnable(work_kinds[i]);
    trim_call_records();
    return TC_CUPTI_SUCCESS;
}

/* Unless the driver is only now starting, devices, contexts and streams may exist already. */
static void enable_setup_kinds(bool is_injected)
{
    for (size_t i = 0; i < TC_LENGTH(setup_kinds); i++) {
        if (is_injected || !cupti->ActivityEnableAndDump ||
            cupti->ActivityEnableAndDump(setup_kinds[i]) != TC_CUPTI_SUCCESS)
            cupti->ActivityEnable(setup_kinds[i]);
    }
}

static void disable_work_kinds(void)
{
    if (!TC_EXCHANGE(is_resumed, false))
        return;
    for (size_t i = 0; i < TC_LENGTH(work_kinds); i++)
        cupti->ActivityDisable(work_kinds[i]);
}

static bool succeeds(int result, const char *function)
{
    if (result == TC_CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
        snprintf(failure, sizeof failure, "another profiler, such as Nsight, is using CUPTI");
    else if (result != TC_CUPTI_SUCCESS)
        snprintf(failure, sizeof failure,
                 "%s failed with error %d in %.1000s, which needs a GPU and a driver as new as "
                 "itself (try `tracecp doctor`)",
                 function, result, library.path);
    return result == TC_CUPTI_SUCCESS;
}

/* The order matters: the clock, then attributes, then buffers, and only then any kind. */
static bool start_activity(bool is_injected)
{
    if (!succeeds(cupti->ActivityRegisterTimestampCallback(read_clock),
                  "cuptiActivityRegisterTimestampCallback"))
        return false;
    if (cupti->SetThreadIdType)
        cupti->SetThreadIdType(TC_CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM);
    set_switch(TC_CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, 1);
    if (!library.version || library.version >= VERSION_WITH_THREAD_BUFFERS)
        set_switch(TC_CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER, 0);
    tc_buffers_start(cupti);
    if (!succeeds(cupti->ActivityRegisterCallbacks(tc_buffer_requested, tc_buffer_returned),
                  "cuptiActivityRegisterCallbacks"))
        return false;
    if (!tc_range_is_chosen()) {
        if (!succeeds(enable_work_kinds(), "cuptiActivityEnable"))
            return false;
        TC_STORE(is_resumed, true);
    }
    enable_setup_kinds(is_injected);
    return true;
}

static bool start(bool is_injected)
{
    if (TC_LOAD(has_stepped_aside))
        return succeeds(TC_CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED, NULL);
    if (!tc_find_cupti(tc_settings()->cupti, &library)) {
        snprintf(failure, sizeof failure,
                 "CUPTI was not found. Set TRACECP_CUPTI to the path of libcupti.so. We looked in: "
                 "%s",
                 library.searched);
        return false;
    }
    tc_callbacks_prepare();
    if (!succeeds(cupti->Subscribe(&subscriber, tc_on_callback, NULL), "cuptiSubscribe"))
        return false;
    TC_STORE(is_subscribed, true);
    bool has_activity = start_activity(is_injected);
    tc_callbacks_enable(cupti, subscriber, true);
    return has_activity;
}

bool tc_cupti_start(bool is_injected)
{
    if (!TC_SWITCH(state, NOT_STARTED, STARTING))
        return false;
    struct tc_thread_name name = tc_begin_marking_threads();
    bool started = start(is_injected);
    tc_end_marking_threads(name);
    if (!started)
        tc_say("no device activity is traced%s: %s",
               tc_cupti_is_subscribed() ? "" : ", nor any call to the driver or a static runtime",
               failure);
    TC_SWITCH(state, STARTING, started ? TRACING : OFF);
    return started;
}

void tc_cupti_join_recording(int64_t limit_ns)
{
    if (!tc_wait_while(&state, STARTING, limit_ns))
        return;
    if (library.version)
        TC_STORE(tc_file_header()->cupti_version, library.version);
    if (tc_cupti_is_tracing())
        tc_file_set_flag(TC_RECORDING_DEVICE);
    else
        tc_record_warning("No device activity was traced: %s.",
                          failure[0] ? failure : ANOTHER_CLIENT);
}

void tc_cupti_resume(void)
{
    if (tc_cupti_is_tracing() && !TC_EXCHANGE(is_resumed, true) &&
        enable_work_kinds() != TC_CUPTI_SUCCESS)
        tc_cupti_abandon("CUPTI refused to trace kernels");
}

void tc_cupti_pause(void)
{
    if (tc_cupti_is_tracing())
        disable_work_kinds();
}

static void flush(uint32_t flags)
{
    int64_t start_ns = tc_now();
    cupti->ActivityFlushAll(flags);
    tc_buffers_read_held();
    size_t dropped = 0;
    cupti->ActivityGetNumDroppedRecords(NULL, 0, &dropped);
    if (tc_file_header())
        TC_ADD(tc_file_header()->dropped_device, dropped);
    if (!tc_buffers_are_lent())
        tc_activity_complete_until(start_ns);
}

static void flush_if_tracing(uint32_t flags)
{
    TC_ADD(flushes_under_way, 1);
    if (tc_cupti_is_tracing())
        flush(flags);
    TC_ADD(flushes_under_way, -1);
}

void tc_cupti_flush(void)
{
    flush_if_tracing(0);
}

bool tc_cupti_holds_records(void)
{
    return tc_cupti_is_tracing() && tc_buffers_are_lent();
}

void tc_cupti_tick(void)
{
    struct tc_expectation expectation = tc_expect_records();
    tc_cupti_flush();
    if (!tc_is_overdue(expectation))
        return;
    /* The record of a long call may be holding the buffer. With an idle device, nothing is lost. */
    flush_if_tracing(TC_CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    if (!tc_is_met(expectation))
        tc_cupti_abandon(GONE_SILENT);
}

void tc_cupti_stop_callbacks(void)
{
    if (tc_cupti_is_tracing())
        tc_callbacks_enable(cupti, subscriber, false);
}

static void warn_host_only(const char *reason)
{
    struct tc_recording_header *header = tc_file_header();
    if (!header)
        return;
    int64_t since_ms = TC_MAX(TC_LOAD(header->device_until_ns) - header->start_ns, 0) / 1000000;
    tc_record_warning("From %lld.%03lld s after the first CUDA call, this report is host-only: %s.",
                      (long long)(since_ms / 1000), (long long)(since_ms % 1000), reason);
}

/* Claims the last calls for this thread, once a flush on another has returned. */
static bool begin_ending(void)
{
    if (!TC_SWITCH(state, TRACING, ENDING))
        return false;
    tc_wait_while(&flushes_under_way, 1, 5 * TC_SECOND);
    return true;
}

void tc_cupti_finish(void)
{
    if (!begin_ending())
        return;
    struct tc_expectation expectation = tc_expect_records();
    flush(TC_CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    if (!tc_is_met(expectation))
        warn_host_only(GONE_SILENT);
    else if (!tc_activity_was_lost())
        tc_file_set_flag(TC_RECORDING_DEVICE_COMPLETE);
    TC_STORE(state, OFF);
}

void tc_cupti_step_aside(void)
{
    tc_wait_while(&state, STARTING, 5 * TC_SECOND);
    if (begin_ending()) {
        disable_work_kinds();
        for (size_t i = 0; i < TC_LENGTH(setup_kinds); i++)
            cupti->ActivityDisable(setup_kinds[i]);
        flush(TC_CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
        set_switch(TC_CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, 0);
        if (cupti->SetThreadIdType)
            cupti->SetThreadIdType(TC_CUPTI_ACTIVITY_THREAD_ID_TYPE_DEFAULT);
        warn_host_only(ANOTHER_CLIENT);
        TC_STORE(state, OFF);
    }
    TC_STORE(has_stepped_aside, true);
}

void tc_cupti_unsubscribe(void)
{
    tc_wait_while(&state, STARTING, 5 * TC_SECOND);
    if (!tc_cupti_is_subscribed())
        return;
    tc_cupti_step_aside();
    if (!TC_EXCHANGE(is_subscribed, false))
        return;
    cupti->Unsubscribe(subscriber);
    tc_record_warning("After another profiler subscribed to CUPTI, calls to the driver or a static "
                      "runtime were no longer seen.");
}

bool tc_cupti_is_subscribed(void)
{
    return TC_LOAD(is_subscribed);
}

void tc_cupti_abandon(const char *reason)
{
    if (TC_SWITCH(state, TRACING, OFF))
        warn_host_only(reason);
}

void tc_cupti_has_failed(void)
{
    tc_cupti_abandon("CUPTI met a fatal error");
    if (TC_EXCHANGE(is_subscribed, false))
        tc_record_warning("After CUPTI's fatal error, calls to the driver or a static runtime were "
                          "no longer seen.");
}

void tc_cupti_disown(void)
{
    state = OFF;
    is_subscribed = false;
}
