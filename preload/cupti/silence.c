#include "preload/cupti/silence.h"

#include "preload/recorder/file.h"

int tc_threads_with_work;

static uint32_t last_synced;
static uint32_t last_delivered;

/* Correlation ids count up, and wrap. */
static bool is_later(uint32_t correlation, uint32_t other)
{
    return other == 0 || (int32_t)(correlation - other) > 0;
}

static bool waits_for(const struct tc_call_record *sync, enum tc_role role, uint32_t context,
                      uint64_t stream)
{
    return context == sync->context &&
           (role == TC_ROLE_DEVICE_SYNC || stream == tc_stream_key(sync));
}

/* Only its own sync clears a thread's work: another's may have begun before that was submitted. */
void tc_note_sync(struct tc_thread_state *thread, const struct tc_call_record *record,
                  enum tc_role role)
{
    struct tc_unsynced_work *work = &thread->unsynced;
    if (!work->may_exist || role == TC_ROLE_EVENT_SYNC)
        return;
    if (work->last_launch &&
        waits_for(record, role, work->last_launch_context, work->last_launch_stream))
        TC_STORE(last_synced, work->last_launch);
    if (work->stream == TC_NO_STREAMS || waits_for(record, role, work->context, work->stream)) {
        *work = (struct tc_unsynced_work){0};
        TC_ADD(tc_threads_with_work, -1);
    }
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
                                   .is_idle = TC_LOAD(tc_threads_with_work) == 0};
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
