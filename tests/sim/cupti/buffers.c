/* The client's buffers. Records go in out of order, and a buffer comes back only when it is full
 * or flushed, and not before all its work has ended unless the flush is forced. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/sim/cupti/internal.h"

enum {
    SHUFFLED = 8,
    WORKER_PERIOD_NS = 20000000,
    /* Beyond this many full buffers the program's own thread delivers, to bound the memory. */
    BACKLOG = 8
};

struct buffer {
    uint8_t *bytes;
    size_t size, used, records, record_limit;
    uint64_t complete;
    bool holds_promises;
    struct buffer *next;
};

struct slot {
    union sim_record record;
    uint64_t complete;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* Held while buffers are handed over, so that a flush returns only when they all have been. */
static pthread_mutex_t delivery_lock = PTHREAD_MUTEX_INITIALIZER;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static bool tracers_buffers, have_worker;
static struct buffer *current, *full; /* the newest first */
static size_t full_count;
static struct slot slots[SHUFFLED];
static uint32_t random_state = 1;
static uint64_t last_complete;
static _Atomic size_t dropped;
static atomic_bool stopped;
static _Thread_local bool in_buffer_callback;

static void mark_callback(bool entering)
{
    in_buffer_callback = entering;
    sim_driver->count_callbacks(entering ? 1 : -1);
}

static void retire_current(void)
{
    if (!current)
        return;
    current->next = full;
    full = current;
    full_count++;
    current = NULL;
}

static void append(const union sim_record *record, size_t size, uint64_t complete_at)
{
    static const union sim_record zero;
    static int64_t kernels;
    uint8_t *place = current->bytes + current->used;
    if (tracers_buffers && sim_buffers_are_zeroed() && memcmp(place, &zero, size) != 0)
        sim_violation("a buffer that was promised to be zeroed is not");
    /* A record that another thread is still writing has its place, but no kind yet. */
    if (record->any.kind != KIND(CONCURRENT_KERNEL) ||
        ++kernels != sim_cupti_settings.half_written_at)
        memcpy(place, record, size);
    current->used += size;
    current->records++;
    current->holds_promises |= sim_is_promise(complete_at);
    current->complete = sim_driver->later(current->complete, complete_at);
}

static void renew_current(void)
{
    struct buffer fresh = {0};
    uint64_t start = sim_now();
    retire_current();
    mark_callback(true);
    request(&fresh.bytes, &fresh.size, &fresh.record_limit);
    mark_callback(false);
    if (tracers_buffers)
        sim_check_buffer(fresh.bytes, fresh.size);
    if (!fresh.bytes || fresh.size < 2 * sizeof(union sim_record))
        return;
    current = sim_allocate(sizeof *current);
    *current = fresh;
    if (sim_kind_enabled(KIND(OVERHEAD)) && sim_release.version > SIM_CUPTI_11_8) {
        union sim_record cost =
            sim_overhead_record(CUPTI_ACTIVITY_OVERHEAD_ACTIVITY_BUFFER_REQUEST, start, sim_now());
        append(&cost, sim_record_size(KIND(OVERHEAD)), 0);
    }
}

static void empty_slot(struct slot *slot)
{
    size_t size = sim_record_size(slot->record.any.kind);
    if (!size)
        return;
    if (!current || current->used + size > current->size ||
        (current->record_limit && current->records >= current->record_limit))
        renew_current();
    if (current)
        append(&slot->record, size, slot->complete);
    else
        dropped++;
    slot->record.any.kind = KIND(INVALID);
}

/* Takes the full buffers whose work has ended by `time`, and so reverses their order. */
static struct buffer *take_complete(uint64_t time)
{
    struct buffer *taken = NULL;
    for (struct buffer **link = &full; *link;) {
        struct buffer *buffer = *link;
        if (sim_driver->known(buffer->complete) > time) {
            link = &buffer->next;
            continue;
        }
        *link = buffer->next;
        buffer->next = taken;
        taken = buffer;
        full_count--;
    }
    return taken;
}

static void settle_times(const struct buffer *buffer, uint64_t now)
{
    for (size_t at = 0; (buffer->holds_promises || buffer->complete > now) && at < buffer->used;) {
        union sim_record *record = (union sim_record *)(buffer->bytes + at);
        if (record->any.kind == KIND(INVALID))
            return;
        sim_settle_times(record, now);
        at += sim_record_size(record->any.kind);
    }
}

enum delivery {
    FULL_BUFFERS,
    COMPLETE_BUFFERS,
    ALL_BUFFERS
};

static void deliver(enum delivery which)
{
    pthread_mutex_lock(&delivery_lock);
    pthread_mutex_lock(&lock);
    for (size_t i = 0; which != FULL_BUFFERS && i < SHUFFLED; i++)
        empty_slot(&slots[i]);
    uint64_t now = sim_now();
    if (which == ALL_BUFFERS ||
        (which == COMPLETE_BUFFERS && current && sim_driver->known(current->complete) <= now))
        retire_current();
    struct buffer *next = which == FULL_BUFFERS && stopped
                              ? NULL
                              : take_complete(which == ALL_BUFFERS ? UINT64_MAX : now);
    CUpti_BuffersCallbackCompleteFunc receiver = complete;
    pthread_mutex_unlock(&lock);
    for (struct buffer *buffer = next; buffer; buffer = next) {
        next = buffer->next;
        settle_times(buffer, now);
        sim_note(SIM_RECORDS_DELIVERED);
        mark_callback(true);
        receiver(NULL, 0, buffer->bytes, sim_cupti_settings.size_untold ? 0 : buffer->size,
                 buffer->used);
        mark_callback(false);
        free(buffer);
    }
    pthread_mutex_unlock(&delivery_lock);
}

static void *work(SIM_UNUSED void *unused)
{
    while (!stopped) {
        nanosleep(&(struct timespec){0, WORKER_PERIOD_NS}, NULL);
        sim_note_sleep(WORKER_PERIOD_NS);
        deliver(FULL_BUFFERS);
    }
    return NULL;
}

void sim_stop_delivering(void)
{
    pthread_mutex_lock(&delivery_lock);
    stopped = true;
    pthread_mutex_unlock(&delivery_lock);
}

void sim_emit(const union sim_record *record, uint64_t complete_at)
{
    pthread_mutex_lock(&lock);
    size_t full_before = full_count;
    if (request) {
        random_state = random_state * 1664525 + 1013904223;
        struct slot *slot = &slots[(random_state >> 16) % SHUFFLED];
        empty_slot(slot);
        memcpy(&slot->record, record, sim_record_size(record->any.kind));
        slot->complete = complete_at;
        last_complete = sim_driver->later(last_complete, complete_at);
    }
    bool behind = full_count > full_before && full_count > BACKLOG;
    pthread_mutex_unlock(&lock);
    if (behind)
        deliver(FULL_BUFFERS);
}

void sim_drop_record(void)
{
    dropped++;
}

void sim_use_buffers(CUpti_BuffersCallbackRequestFunc new_request,
                     CUpti_BuffersCallbackCompleteFunc new_complete, bool tracers)
{
    if (!tracers)
        sim_note(SIM_DISPLACED);
    pthread_mutex_lock(&lock);
    request = new_request;
    complete = new_complete;
    tracers_buffers = tracers;
    if (!have_worker)
        sim_start_thread(work);
    have_worker = true;
    pthread_mutex_unlock(&lock);
}

SIM_EXPORT CUptiResult
cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc funcBufferRequested,
                               CUpti_BuffersCallbackCompleteFunc funcBufferCompleted)
{
    bool tracer = SIM_ENTER();
    if (!funcBufferRequested || !funcBufferCompleted)
        return CUPTI_ERROR_INVALID_PARAMETER;
    if (tracer)
        sim_check_buffer_callbacks();
    sim_use_buffers(funcBufferRequested, funcBufferCompleted, tracer);
    return CUPTI_SUCCESS;
}

SIM_EXPORT CUptiResult cuptiActivityFlushAll(uint32_t flag)
{
    bool tracer = SIM_ENTER();
    bool forced = flag & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED;
    if (in_buffer_callback)
        sim_violation("a flush was started from a buffer callback");
    pthread_mutex_lock(&lock);
    bool registered = request != NULL;
    bool all_complete = sim_driver->known(last_complete) <= sim_now();
    pthread_mutex_unlock(&lock);
    if (tracer)
        sim_check_flush(forced, all_complete);
    if (!forced && sim_cupti_settings.flush_time)
        usleep((useconds_t)(sim_cupti_settings.flush_time / 1000));
    if (registered)
        deliver(forced ? ALL_BUFFERS : COMPLETE_BUFFERS);
    if (tracer)
        sim_note_flush_end();
    return registered ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_OPERATION;
}

SIM_EXPORT CUptiResult cuptiActivityGetNumDroppedRecords(SIM_UNUSED CUcontext context,
                                                         SIM_UNUSED uint32_t streamId,
                                                         size_t *count)
{
    if (SIM_ENTER())
        sim_note(SIM_DROPPED_COUNT_READ);
    if (!count)
        return CUPTI_ERROR_INVALID_PARAMETER;
    *count = atomic_exchange(&dropped, 0);
    return CUPTI_SUCCESS;
}
