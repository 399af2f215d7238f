#include "preload/recorder/pending_work.h"

#include "preload/recorder/file.h"

/* Ids wrap, so an old one would pass for one that is yet to come. None is kept that long. */
#define MOST_IDS_AGO (UINT32_C(1) << 30)

int tc_threads_with_work;
bool tc_has_new_work;

/* The work of threads that ended without waiting for it. */
static struct tc_lock orphans_lock = TC_LOCK_INITIALIZER;
static struct tc_pending_work orphans;
static uint64_t orphans_stream; /* a copy, so that most syncs need no lock */
static int orphaned_threads;
static int64_t last_orphaned_ns;

static uint32_t last_synced;
static uint32_t last_delivered;

static bool waits_for(const struct tc_call_record *sync, enum tc_role role, uint32_t context,
                      uint64_t stream)
{
    return context == sync->context &&
           (role == TC_ROLE_DEVICE_SYNC || stream == tc_stream_key(sync));
}

static bool completes(const struct tc_call_record *sync, enum tc_role role,
                      const struct tc_pending_work *work)
{
    return work->stream == TC_NO_STREAMS || waits_for(sync, role, work->context, work->stream);
}

void tc_orphan_pending_work(const struct tc_pending_work *work)
{
    if (!work->may_exist)
        return;
    tc_lock(&orphans_lock);
    if (work->stream != TC_NO_STREAMS)
        tc_add_pending(&orphans, work->context, work->stream);
    TC_STORE(orphans_stream, orphans.stream);
    last_orphaned_ns = tc_now();
    TC_ADD(orphaned_threads, 1);
    tc_unlock(&orphans_lock);
}

static void complete_orphans(const struct tc_call_record *sync, enum tc_role role)
{
    tc_lock(&orphans_lock);
    if (sync->start_ns > last_orphaned_ns && completes(sync, role, &orphans)) {
        orphans = (struct tc_pending_work){0};
        TC_ADD(tc_threads_with_work, -TC_EXCHANGE(orphaned_threads, 0));
    }
    tc_unlock(&orphans_lock);
}

/* Only its own sync clears a thread's work: another's may have begun before that was submitted. */
void tc_note_sync(struct tc_pending_work *work, const struct tc_call_record *record,
                  enum tc_role role)
{
    if (role == TC_ROLE_EVENT_SYNC || record->other_context)
        return;
    if (TC_LOAD(orphaned_threads) > 0 &&
        (role == TC_ROLE_DEVICE_SYNC || tc_stream_key(record) == TC_LOAD(orphans_stream)))
        complete_orphans(record, role);
    if (!work->may_exist)
        return;
    if (work->last_launch && record->correlation - work->last_launch < MOST_IDS_AGO &&
        waits_for(record, role, work->last_launch_context, work->last_launch_stream))
        TC_STORE(last_synced, work->last_launch);
    if (completes(record, role, work)) {
        *work = (struct tc_pending_work){0};
        TC_ADD(tc_threads_with_work, -1);
    }
}

void tc_note_device_record(uint32_t correlation)
{
    uint32_t awaited = TC_LOAD(last_synced);
    tc_keep_later_id(&last_delivered, correlation);
    if (awaited && correlation && !tc_is_later_id(awaited, correlation))
        TC_COMPARE_AND_SWAP(last_synced, awaited, 0);
}

struct tc_expected_record tc_expect_record(void)
{
    return (struct tc_expected_record){.correlation = TC_LOAD(last_synced),
                                       .device_is_idle = TC_LOAD(tc_threads_with_work) == 0};
}

bool tc_record_has_come(struct tc_expected_record expected)
{
    /* One flush can bring it, and so many after it that the ids wrap. Nothing is awaited then. */
    return !expected.correlation || !TC_LOAD(last_synced) ||
           TC_LOAD(tc_file_header()->dropped_device) > 0 ||
           !tc_is_later_id(expected.correlation, TC_LOAD(last_delivered));
}

bool tc_record_is_overdue(struct tc_expected_record expected)
{
    struct tc_expected_record now = tc_expect_record();
    return !tc_record_has_come(expected) && expected.device_is_idle && now.device_is_idle &&
           now.correlation == expected.correlation;
}
