#include "preload/session/requests.h"

#include "preload/cupti/client.h"
#include "preload/recorder/file.h"
#include "preload/recorder/packer.h"
#include "preload/session/session.h"
#include "preload/system/settings.h"

/* One unfinished kernel holds back its whole buffer. After this long, it is fetched without it. */
#define LONGEST_WAIT_FOR_WORK_NS (3 * TC_SECOND)

/* The command may have been killed. */
#define LONGEST_WAIT_FOR_COPY_NS (60 * TC_SECOND)

static struct snapshot {
    uint32_t number;
    int64_t taken_ns;
} latest;

/* Whether the device's records up to that time are in the recording, as far as they can be. */
static bool has_fetched(int64_t until_ns, bool ends_range)
{
    tc_cupti_flush_if_safe();
    if (!tc_cupti_is_tracing() || TC_LOAD(tc_file_header()->device_until_ns) >= until_ns)
        return true;
    if (tc_now() - until_ns < LONGEST_WAIT_FOR_WORK_NS)
        return false;
    tc_cupti_force_flush(ends_range);
    return true;
}

static void serve_snapshot(struct tc_recording_header *header)
{
    if (latest.number == header->snapshot_served) {
        uint32_t asked = TC_LOAD(header->snapshot_asked);
        if (asked == latest.number)
            return;
        latest = (struct snapshot){asked, tc_now()};
    }
    if (!has_fetched(latest.taken_ns, false))
        return;
    TC_STORE(header->snapshot_ns, latest.taken_ns);
    TC_STORE(header->snapshot_served, latest.number);
}

int64_t tc_unsaved_snapshot_ns(void)
{
    bool is_unsaved = TC_LOAD(tc_file_header()->snapshot_saved) != latest.number &&
                      tc_now() - latest.taken_ns < LONGEST_WAIT_FOR_COPY_NS;
    return is_unsaved ? latest.taken_ns : INT64_MAX;
}

/* The new capture range takes the place of the last. */
static void begin_range(struct tc_recording_header *header)
{
    tc_cupti_hear_all_calls(true);
    tc_cupti_resume();
    tc_drop_all();
    TC_STORE(header->from_ns, tc_now());
    TC_STORE(header->to_ns, 0);
    tc_session_move(TC_SESSION_RECORDING);
}

/* Gives whether the range has ended. A launch under way gets a tick to have its kernel traced. */
static bool end_range(struct tc_recording_header *header)
{
    if (tc_session_move(TC_SESSION_WAITING)) {
        TC_STORE(header->to_ns, tc_now());
        return false;
    }
    tc_cupti_pause_until_resumed();
    if (!has_fetched(header->to_ns, true))
        return false;
    tc_cupti_discard_work();
    return true;
}

static void serve_capture(struct tc_recording_header *header)
{
    static uint32_t number;
    bool is_on = header->capture_served & 1;
    if (number == header->capture_served)
        number = TC_LOAD(header->capture_asked);
    if (number == header->capture_served) {
        /* A recorded call that is still open needs the callback at its end. */
        if (!is_on && tc_cupti_hears_all_calls() && TC_LOAD(tc_session_has_returned) &&
            !tc_has_open_call())
            tc_cupti_hear_all_calls(false);
        return;
    }
    if (number & 1 && !is_on)
        begin_range(header);
    if (number & 1 || !is_on || end_range(header))
        TC_STORE(header->capture_served, number);
}

void tc_serve_requests(void)
{
    if (tc_settings()->is_manual)
        serve_capture(tc_file_header());
    serve_snapshot(tc_file_header());
}
