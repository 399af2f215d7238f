#include "preload/cupti/client.h"

#include <stdio.h>

#include "common/array.h"
#include "common/cupti/defects.h"
#include "preload/cupti/activity.h"
#include "preload/cupti/buffers.h"
#include "preload/cupti/clock.h"
#include "preload/cupti/explain.h"
#include "preload/cupti/kinds.h"
#include "preload/recorder/file.h"
#include "preload/recorder/graph_capture.h"
#include "preload/recorder/pending_work.h"
#include "preload/recorder/recorder.h"
#include "preload/system/last_thread.h"
#include "preload/system/loaded.h"
#include "preload/system/settings.h"

enum state {
    NOT_STARTED,
    STARTING,
    TRACING,
    ENDING,
    OFF
};

enum {
    FIRST_VERSION_WITH_THREAD_BUFFERS = 21, /* CUDA 12.3 */
    DRIVER_NOT_INITIALIZED = 3
};

#define LONGEST_WAIT_NS (5 * TC_SECOND)

static int state;
static struct tc_cupti_library library;
static const struct tc_cupti_functions *const cupti = &library.call;
static const struct tc_cupti_listener *listener;
static void *subscriber;
static bool is_subscribed;
static char failure[sizeof library.searched + 400]; /* why the start failed */
static bool has_stepped_aside;
static int flushes_under_way;
static bool is_deaf;
static int64_t went_deaf_ns;

bool tc_cupti_is_tracing(void)
{
    return TC_LOAD(state) == TRACING;
}

bool tc_cupti_is_subscribed(void)
{
    return TC_LOAD(is_subscribed);
}

static bool has_defect(enum tc_cupti_defect defect)
{
    return tc_cupti_has_defect(library.version, defect);
}

static void set_switch(uint32_t attribute, uint8_t value)
{
    size_t size = sizeof value;
    if (cupti->ActivitySetAttribute)
        cupti->ActivitySetAttribute(attribute, &size, &value);
}

static bool succeeds(int result, const char *function)
{
    if (result != TC_CUPTI_SUCCESS)
        snprintf(failure, sizeof failure, "%s gave %s, in %.1000s (try `tracecp doctor`)", function,
                 tc_describe_result(&library, result).text, library.path);
    return result == TC_CUPTI_SUCCESS;
}

static bool has_driver_started(void)
{
    int (*get_context)(void **) = (int (*)(void **))tc_find_loaded("cuCtxGetCurrent", "libcuda.so");
    void *context = NULL;
    return get_context && get_context(&context) != DRIVER_NOT_INITIALIZED;
}

/* The order matters: attributes, then buffers, and only then any kind. */
static bool start_activity(bool driver_has_started)
{
    if (cupti->SetThreadIdType)
        cupti->SetThreadIdType(TC_CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM);
    set_switch(TC_CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, 1);
    if (!library.version || library.version >= FIRST_VERSION_WITH_THREAD_BUFFERS)
        set_switch(TC_CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER, 0);
    tc_clock_compare(cupti);
    tc_activity_start(has_defect(TC_DEFECT_OVERHEAD_NAMES_PTHREAD));
    tc_activity_keep_work_from(tc_settings()->has_capture_range ? TC_NEVER : 0);
    tc_buffers_start(cupti);
    if (!succeeds(cupti->ActivityRegisterCallbacks(tc_buffer_requested, tc_buffer_returned),
                  "cuptiActivityRegisterCallbacks"))
        return false;
    if ((!tc_settings()->has_capture_range || has_defect(TC_DEFECT_LATE_START_LOSES_GRAPHS)) &&
        !succeeds(tc_enable_work_kinds(&library), "cuptiActivityEnable"))
        return false;
    tc_enable_setup_kinds(&library, driver_has_started);
    return true;
}

static bool start(bool is_injected)
{
    if (TC_LOAD(has_stepped_aside)) {
        snprintf(failure, sizeof failure, TC_ANOTHER_CLIENT);
        return false;
    }
    if (!tc_find_cupti(tc_settings()->cupti, &library)) {
        snprintf(failure, sizeof failure,
                 "CUPTI was not found. Set TRACECP_CUPTI to the path of libcupti.so. We looked in: "
                 "%s",
                 library.searched);
        return false;
    }
    bool driver_has_started = !is_injected && has_driver_started();
    if (!succeeds(cupti->Subscribe(&subscriber, listener->callback, NULL), "cuptiSubscribe"))
        return false;
    TC_STORE(is_subscribed, true);
    bool has_activity = start_activity(driver_has_started);
    listener->enable(cupti, subscriber, true);
    return has_activity;
}

void tc_cupti_start(const struct tc_cupti_listener *calls_listener, bool is_injected)
{
    if (!TC_COMPARE_AND_SWAP(state, NOT_STARTED, STARTING))
        return;
    listener = calls_listener;
    struct tc_thread_name name = tc_begin_marking_threads();
    bool started = start(is_injected);
    tc_end_marking_threads(name);
    if (!started)
        tc_say("no device activity is traced%s: %s",
               tc_cupti_is_subscribed() ? "" : ", nor any call to the driver or a static runtime",
               failure);
    TC_COMPARE_AND_SWAP(state, STARTING, started ? TRACING : OFF);
}

void tc_cupti_join_recording(int64_t limit_ns)
{
    if (!tc_wait_while(&state, STARTING, limit_ns))
        return;
    if (library.version)
        TC_STORE(tc_file_header()->cupti_version, library.version);
    if (!tc_cupti_is_tracing()) {
        tc_record_notice(TC_NOTICE_NO_DEVICE_ACTIVITY, "No device activity was traced: %s.",
                         failure[0] ? failure : TC_ANOTHER_CLIENT);
        return;
    }
    tc_file_set_flag(TC_RECORDING_DEVICE);
    const struct tc_cupti_defect_row *row = &tc_cupti_defects[TC_DEFECT_UNSAFE_TO_FLUSH_OR_DISABLE];
    if (has_defect(TC_DEFECT_UNSAFE_TO_FLUSH_OR_DISABLE))
        tc_record_notice(TC_NOTICE_CUPTI_DEFECT, "This CUPTI %s. %s", row->fault, row->answer);
}

/* Makes no more calls, and says in the report from when on it is host-only. */
static void abandon(const char *reason)
{
    if (TC_COMPARE_AND_SWAP(state, TRACING, OFF))
        tc_explain_host_only(reason);
}

void tc_cupti_resume(void)
{
    if (!tc_cupti_is_tracing())
        return;
    tc_clock_compare(cupti);
    bool was_running =
        has_defect(TC_DEFECT_LATE_START_LOSES_GRAPHS) || TC_LOAD(tc_file_header()->to_ns) != 0;
    tc_activity_keep_work_from(was_running ? tc_now() : 0);
    int result = tc_enable_work_kinds(&library);
    if (!succeeds(result, "cuptiActivityEnable"))
        abandon(failure);
}

void tc_cupti_pause(void)
{
    if (tc_cupti_is_tracing())
        tc_disable_work_kinds(&library);
}

void tc_cupti_pause_until_resumed(void)
{
    if (!has_defect(TC_DEFECT_LATE_START_LOSES_GRAPHS))
        tc_cupti_pause();
}

void tc_cupti_discard_work(void)
{
    tc_activity_keep_work_from(TC_NEVER);
}

void tc_cupti_hear_all_calls(bool hears)
{
    if (is_deaf != hears || !tc_cupti_is_subscribed() || (!hears && !tc_cupti_is_tracing()))
        return;
    is_deaf = !hears;
    listener->enable_work(cupti, subscriber, hears);
    if (is_deaf)
        TC_STORE(went_deaf_ns, tc_now());
}

bool tc_cupti_hears_all_calls(void)
{
    return !is_deaf;
}

int64_t tc_cupti_went_deaf_ns(void)
{
    return TC_LOAD(went_deaf_ns);
}

void tc_cupti_note_managed_memory(void)
{
    int result = tc_cupti_is_tracing() ? tc_enable_page_faults(&library) : TC_CUPTI_SUCCESS;
    if (result != TC_CUPTI_SUCCESS && tc_file_header())
        tc_record_notice(TC_NOTICE_CUPTI_WARNING,
                         "Page faults of managed memory count as host code: CUPTI gave %s.",
                         tc_describe_result(&library, result).text);
}

static void note_delivery(int64_t start_ns)
{
    int64_t whole_until_ns = tc_buffers_flushed(start_ns);
    struct tc_recording_header *header = tc_file_header();
    for (int64_t before; header && !tc_activity_was_lost() &&
                         (before = TC_LOAD(header->device_until_ns)) < whole_until_ns;)
        TC_COMPARE_AND_SWAP(header->device_until_ns, before, whole_until_ns);
}

static void flush(uint32_t flags)
{
    int64_t start_ns = tc_now();
    tc_clock_compare(cupti);
    cupti->ActivityFlushAll(flags);
    tc_buffers_read_held();
    size_t dropped = 0;
    cupti->ActivityGetNumDroppedRecords(NULL, 0, &dropped);
    if (tc_file_header())
        TC_ADD(tc_file_header()->dropped_device, dropped);
    note_delivery(start_ns);
}

static void flush_if_tracing(uint32_t flags)
{
    /* A full barrier: either this sees the ending, or begin_ending() sees this. */
    __sync_fetch_and_add(&flushes_under_way, 1);
    if (tc_cupti_is_tracing())
        flush(flags);
    TC_ADD(flushes_under_way, -1);
}

void tc_cupti_flush(void)
{
    flush_if_tracing(0);
}

static bool may_flush(void)
{
    return tc_cupti_is_tracing() && !has_defect(TC_DEFECT_UNSAFE_TO_FLUSH_OR_DISABLE) &&
           !tc_is_capturing_graph();
}

void tc_cupti_flush_if_safe(void)
{
    if (may_flush()) {
        tc_cupti_flush();
    } else if (tc_cupti_is_tracing()) {
        tc_clock_compare(cupti);
        /* Full buffers come by themselves. */
        if (tc_buffers_are_lent())
            note_delivery(tc_now());
    }
}

void tc_cupti_force_flush(bool ends_range)
{
    if (may_flush() || (ends_range && !tc_is_capturing_graph()))
        flush_if_tracing(TC_CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}

bool tc_cupti_holds_records(void)
{
    return tc_cupti_is_tracing() && tc_buffers_are_lent();
}

bool tc_cupti_can_see_work_end(void)
{
    return may_flush() && TC_LOAD(tc_threads_with_work) > 0;
}

void tc_cupti_check_records(void)
{
    struct tc_expected_record expected = tc_expect_record();
    tc_cupti_flush_if_safe();
    if (!may_flush() || !tc_record_is_overdue(expected))
        return;
    /* A forced flush costs unfinished work its times, but the device is idle. */
    flush_if_tracing(TC_CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    if (!tc_record_has_come(expected))
        abandon(tc_describe_silence(&library).text);
}

void tc_cupti_stop_callbacks(void)
{
    if (tc_cupti_is_tracing())
        listener->enable(cupti, subscriber, false);
}

/* Makes this the only thread that calls CUPTI, and waits for flushes under way on others. */
static bool begin_ending(void)
{
    if (!TC_COMPARE_AND_SWAP(state, TRACING, ENDING))
        return false;
    int64_t deadline_ns = tc_now() + LONGEST_WAIT_NS;
    while (TC_LOAD(flushes_under_way) > 0 && tc_now() < deadline_ns)
        tc_nap(TC_MILLISECOND / 4);
    return true;
}

static void end(void)
{
    tc_activity_keep_work_from(TC_NEVER);
    TC_STORE(state, OFF);
}

void tc_cupti_finish(void)
{
    if (!begin_ending())
        return;
    struct tc_expected_record expected = tc_expect_record();
    uint64_t untimed_before = tc_activity_untimed_count();
    flush(TC_CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    if (!tc_record_has_come(expected))
        tc_explain_host_only(tc_describe_silence(&library).text);
    else if (TC_LOAD(tc_file_header()->to_ns) && tc_activity_untimed_count() > untimed_before)
        tc_record_notice(TC_NOTICE_DEVICE_ACTIVITY_ENDED,
                         "Work that was launched in the capture range had not finished when the "
                         "recording ended, and is missing from this report.");
    else if (!tc_activity_was_lost())
        tc_file_set_flag(TC_RECORDING_DEVICE_COMPLETE);
    end();
}

void tc_cupti_step_aside(void)
{
    tc_wait_while(&state, STARTING, LONGEST_WAIT_NS);
    if (begin_ending()) {
        tc_disable_work_kinds(&library);
        tc_disable_setup_kinds(&library);
        flush(TC_CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
        set_switch(TC_CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, 0);
        if (cupti->SetThreadIdType)
            cupti->SetThreadIdType(TC_CUPTI_ACTIVITY_THREAD_ID_TYPE_DEFAULT);
        tc_explain_host_only(TC_ANOTHER_CLIENT);
        end();
    }
    TC_STORE(has_stepped_aside, true);
}

void tc_cupti_unsubscribe(void)
{
    tc_wait_while(&state, STARTING, LONGEST_WAIT_NS);
    if (!tc_cupti_is_subscribed())
        return;
    tc_cupti_step_aside();
    if (!TC_EXCHANGE(is_subscribed, false))
        return;
    cupti->Unsubscribe(subscriber);
    tc_record_notice(TC_NOTICE_CALLBACKS_ENDED,
                     "After another profiler subscribed to CUPTI, calls to the driver or a static "
                     "runtime were no longer seen.");
}

void tc_cupti_notify(uint32_t id, const struct tc_cupti_notification *notification)
{
    struct tc_explanation message = tc_describe_notification(&library, id, notification);
    if (id != TC_CUPTI_CBID_STATE_FATAL_ERROR) {
        tc_pass_on_message(id, message.text);
        return;
    }
    if (tc_cupti_is_tracing() && !tc_file_header())
        snprintf(failure, sizeof failure, "%s", message.text);
    abandon(message.text);
    if (TC_EXCHANGE(is_subscribed, false))
        tc_record_notice(TC_NOTICE_CALLBACKS_ENDED,
                         "After CUPTI's fatal error, calls to the driver or a static runtime were "
                         "no longer seen.");
}

void tc_cupti_warn_of_substitution(void)
{
    if (TC_LOAD(state) > STARTING && library.is_loaded_by_us)
        tc_explain_substitution(&library);
}

void tc_cupti_disown(void)
{
    TC_STORE(state, OFF);
    TC_STORE(is_subscribed, false);
}
