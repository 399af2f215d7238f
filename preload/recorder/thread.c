#include "preload/recorder/thread.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "common/array.h"
#include "preload/recorder/chunks.h"
#include "preload/recorder/recorder.h"

/* Chunks start small for short threads, and stay small where there are many. */
enum {
    LARGEST_CHUNK_IN_A_CROWD = 16 << 10,
    CROWD = 32
};

TC_THREAD_LOCAL struct tc_thread_state *tc_this_thread;
TC_THREAD_LOCAL bool tc_in_tracer;

/* A ring. Each entry has the low half of a pthread_self(), then that thread's system id. */
static uint64_t known_threads[1024];
static uint64_t known_thread_count;

static pthread_key_t exit_key;
static bool has_exit_key;
static int live_threads;

/* If a later destructor calls CUDA, the state is made again, and this runs once more. */
static void release_thread(void *state)
{
    struct tc_thread_state *thread = state;
    /* Not in a forked child, where this is NULL and the orphans' lock may be held for good. */
    if (tc_this_thread)
        tc_orphan_pending_work(&thread->pending);
    tc_this_thread = NULL;
    tc_release_chunk(thread->own.chunk);
    tc_release_chunk(thread->side.chunk);
    tc_release_chunk(thread->chunk_of_open_call);
    munmap(thread, sizeof *thread);
    TC_ADD(live_threads, -1);
}

static void create_exit_key(void)
{
    has_exit_key = pthread_key_create(&exit_key, release_thread) == 0;
}

uint32_t tc_thread_of_pthread(uint32_t id)
{
    uint64_t count = TC_LOAD(known_thread_count);
    for (uint64_t back = 1; back <= TC_MIN(count, TC_LENGTH(known_threads)); back++) {
        uint64_t known = TC_LOAD(known_threads[(count - back) % TC_LENGTH(known_threads)]);
        if (known >> 32 == id)
            return (uint32_t)known;
    }
    return id;
}

struct tc_thread_state *tc_thread_create(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved_errno = errno;
    pthread_once(&once, create_exit_key);
    struct tc_thread_state *thread = tc_map_zeroed(sizeof *thread);
    if (thread) {
        thread->own.thread = tc_thread_id();
        TC_STORE(known_threads[(TC_ADD(known_thread_count, 1) - 1) % TC_LENGTH(known_threads)],
                 (uint64_t)pthread_self() << 32 | thread->own.thread);
        tc_this_thread = thread;
        if (has_exit_key)
            pthread_setspecific(exit_key, thread);
        TC_ADD(live_threads, 1);
    }
    errno = saved_errno;
    return thread;
}

static void fill(union tc_record *place, const union tc_record *record)
{
    memcpy((char *)place + 1, (const char *)record + 1, sizeof *record - 1);
    TC_STORE(place->type, record->type);
}

static void release_chunk_of_open_call(struct tc_thread_state *thread)
{
    tc_release_chunk(thread->chunk_of_open_call);
    thread->chunk_of_open_call = NULL;
}

static void leave_chunk(struct tc_thread_state *thread, struct tc_log *log)
{
    if (log == &thread->own && thread->depth == 0)
        release_chunk_of_open_call(thread);
    bool holds_open_call =
        log == &thread->own && log->chunk && thread->depth > 0 &&
        (uintptr_t)thread->calls[0].record - (uintptr_t)log->chunk < log->chunk->size;
    if (holds_open_call) {
        release_chunk_of_open_call(thread);
        thread->chunk_of_open_call = log->chunk;
    } else {
        tc_release_chunk(log->chunk);
    }
}

static void record_thread_name(struct tc_log *log)
{
    char name[17] = "";
    prctl(PR_GET_NAME, name);
    fill(log->next++, &(union tc_record){.thread = {.type = TC_RECORD_THREAD,
                                                    .name = tc_record_text(name),
                                                    .thread = log->thread}});
}

static union tc_record span_record(enum tc_recorded_span kind, const char *name, uint32_t thread,
                                   int64_t start_ns, int64_t end_ns)
{
    return (union tc_record){.span = {.type = TC_RECORD_SPAN,
                                      .kind = (uint8_t)kind,
                                      .name = tc_record_text(name),
                                      .thread = thread,
                                      .start_ns = start_ns,
                                      .end_ns = end_ns}};
}

union tc_record *tc_log_extend(struct tc_thread_state *thread, struct tc_log *log)
{
    int64_t start_ns = tc_now();
    bool is_first = !log->chunk;
    uint32_t largest = TC_MIN(
        tc_largest_chunk(), TC_LOAD(live_threads) > CROWD ? LARGEST_CHUNK_IN_A_CROWD : UINT32_MAX);
    uint32_t size = is_first ? TC_RECORDING_PAGE : TC_MIN(log->chunk->size * 2, largest);
    struct tc_chunk *chunk = tc_add_chunk(TC_CHUNK_RECORDS, size, log->thread);
    if (!chunk) {
        if (tc_file_header() && !tc_file_stopped())
            TC_ADD(tc_file_header()->dropped_host, 1);
        return NULL;
    }
    leave_chunk(thread, log);
    log->chunk = chunk;
    log->next = (union tc_record *)(chunk + 1);
    log->end = log->next + (size - sizeof *chunk) / sizeof *log->next;
    if (log == &thread->own) {
        thread->polling.end = NULL;
        if (is_first)
            record_thread_name(log);
        union tc_record span = span_record(TC_RECORDED_OVERHEAD, "tracecp: growing the recording",
                                           log->thread, start_ns, tc_now());
        fill(log->next++, &span);
    }
    return log->next++;
}

static bool append(const union tc_record *record, bool is_own)
{
    struct tc_thread_state *thread = tc_file_header() ? tc_thread() : NULL;
    union tc_record *place =
        thread ? tc_log_next(thread, is_own ? &thread->own : &thread->side) : NULL;
    if (place)
        fill(place, record);
    return place != NULL;
}

bool tc_append_own(const union tc_record *record)
{
    return append(record, true);
}

bool tc_append_side(const union tc_record *record)
{
    return append(record, false);
}

void tc_record_span(enum tc_recorded_span kind, const char *name, int64_t start_ns, int64_t end_ns)
{
    struct tc_thread_state *thread = tc_file_header() ? tc_thread() : NULL;
    if (!thread)
        return;
    union tc_record span = span_record(kind, name, thread->own.thread, start_ns, end_ns);
    tc_append_side(&span);
}
