#include "preload/cupti/silence.h"

#include "preload/file.h"

uint64_t tc_unsynced_stream;

static uint32_t last_synced;
static uint32_t last_delivered;

/* Correlation ids count up, and wrap. */
static bool is_later(uint32_t correlation, uint32_t other)
{
    return other == 0 || (int32_t)(correlation - other) > 0;
}

void tc_note_sync(struct tc_thread_state *thread, const struct tc_call_record *record,
                  enum tc_role role)
{
    uint64_t stream = tc_stream_key(record);
    bool is_device_wide = role == TC_ROLE_DEVICE_SYNC;
    if (role == TC_ROLE_EVENT_SYNC)
        return;
    if (thread->last_launch && (is_device_wide || stream == thread->last_launch_stream)) {
        TC_STORE(last_synced, thread->last_launch);
        thread->last_launch = 0;
    }
    uint64_t unsynced = TC_LOAD(tc_unsynced_stream);
    if (unsynced != TC_NO_STREAMS && (is_device_wide || unsynced == stream))
        TC_STORE(tc_unsynced_stream, TC_NO_STREAMS);
}

void tc_note_delivery(uint32_t correlation)
{
    for (;;) {
        uint32_t before = TC_LOAD(last_delivered);
        if (!is_later(correlation, before) || TC_SWITCH(last_delivered, before, correlation))
            return;
    }
}

struct tc_expectation tc_expect_records(void)
{
    return (struct tc_expectation){.correlation = TC_LOAD(last_synced),
                                   .is_idle = TC_LOAD(tc_unsynced_stream) == TC_NO_STREAMS};
}

bool tc_is_met(struct tc_expectation expectation)
{
    return !expectation.correlation || TC_LOAD(tc_file_header()->dropped_device) > 0 ||
           !is_later(expectation.correlation, TC_LOAD(last_delivered));
}

bool tc_is_overdue(struct tc_expectation expectation)
{
    struct tc_expectation now = tc_expect_records();
    return !tc_is_met(expectation) && expectation.is_idle && now.is_idle &&
           now.correlation == expectation.correlation;
}
