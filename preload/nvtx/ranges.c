#include "preload/nvtx/ranges.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "preload/recorder/file.h"
#include "preload/recorder/recorder.h"
#include "preload/recorder/thread.h"
#include "preload/session/capture.h"
#include "preload/session/state.h"

enum {
    MOST_EARLY = 64,
    MOST_START_UPS = 32,
    LONGEST_EARLY_NAME = 232
};

struct early_range {
    const char *domain;
    int64_t time_ns;
    uint64_t id;
    char name[LONGEST_EARLY_NAME];
};

struct early_state {
    char thread_name[LONGEST_EARLY_NAME];
    struct start_up {
        const char *name;
        int64_t from_ns, to_ns;
    } start_ups[MOST_START_UPS];
    uint32_t start_up_count;
    uint32_t depth; /* those beyond MOST_EARLY are only counted */
    struct early_range pushed[MOST_EARLY];
};

TC_THREAD_LOCAL bool tc_has_early_ranges;
static TC_THREAD_LOCAL struct early_state *early;
static pthread_key_t early_key;
static bool has_early_key;

/* If this thread pushed the capture range: how many ranges are open in it, itself included. */
static TC_THREAD_LOCAL uint32_t chosen_depth;
static TC_THREAD_LOCAL const char *chosen_domain;
static uint64_t chosen_id;

/* Started before the recording began; each is recorded when it ends. A free one has id 0. */
static struct early_range early_started[MOST_EARLY];
static uint64_t last_id;
#define BEING_WRITTEN UINT64_MAX

static bool is_recording(void)
{
    return tc_session_state() == TC_SESSION_RECORDING;
}

/* A range that began in the last capture must be seen to end, or the next would inherit it. */
static bool is_between_captures(void)
{
    return tc_session_state() == TC_SESSION_WAITING && TC_LOAD(tc_file_header()->from_ns) != 0;
}

static void release_early(void *state)
{
    early = NULL;
    tc_has_early_ranges = false;
    munmap(state, sizeof *early);
}

static void create_early_key(void)
{
    has_early_key = pthread_key_create(&early_key, release_early) == 0;
}

static struct early_state *early_state(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!early) {
        pthread_once(&once, create_early_key);
        early = tc_map_zeroed(sizeof *early);
        if (has_early_key)
            pthread_setspecific(early_key, early);
    }
    tc_has_early_ranges = early != NULL;
    return early;
}

static void remember(struct early_range *range, const char *domain, const char *name,
                     int64_t time_ns)
{
    range->domain = domain;
    range->time_ns = time_ns;
    snprintf(range->name, sizeof range->name, "%s", name ? name : "");
}

static void record(enum tc_record_type type, const char *domain, const char *name, int64_t time_ns,
                   uint64_t id)
{
    tc_append_own(&(union tc_record){.range = {.type = (uint8_t)type,
                                               .name = name && *name ? tc_record_text(name) : 0,
                                               .domain = tc_record_lasting_text(domain),
                                               .time_ns = time_ns,
                                               .id = id}});
}

static void record_thread_name(uint32_t thread, const char *name)
{
    tc_append_side(&(union tc_record){.thread = {.type = TC_RECORD_THREAD,
                                                 .by_user = 1,
                                                 .name = tc_record_text(name),
                                                 .thread = thread}});
}

void tc_record_early_ranges(void)
{
    if (!tc_has_early_ranges || !is_recording())
        return;
    tc_has_early_ranges = false;
    if (early->thread_name[0])
        record_thread_name(tc_thread_id(), early->thread_name);
    for (uint32_t i = 0; i < early->depth; i++) {
        const struct early_range *range = &early->pushed[i < MOST_EARLY ? i : MOST_EARLY - 1];
        record(TC_RECORD_RANGE_PUSH, range->domain, i < MOST_EARLY ? range->name : NULL,
               range->time_ns, 0);
    }
    for (uint32_t i = 0; i < early->start_up_count && early->depth > 0; i++) {
        const struct start_up *start_up = &early->start_ups[i];
        if (start_up->from_ns > early->pushed[0].time_ns)
            tc_note_start_up(start_up->name, start_up->from_ns, start_up->to_ns);
    }
    early->depth = early->start_up_count = 0;
    early->thread_name[0] = '\0';
}

void tc_note_start_up(const char *name, int64_t start_ns, int64_t end_ns)
{
    if (is_recording())
        tc_record_span(TC_RECORDED_STARTUP, name, start_ns, end_ns);
    else if (early && early->depth > 0 && early->start_up_count < MOST_START_UPS)
        early->start_ups[early->start_up_count++] = (struct start_up){name, start_ns, end_ns};
}

static void push_early(const char *domain, const char *name, int64_t time_ns)
{
    if (early_state() && early->depth++ < MOST_EARLY)
        remember(&early->pushed[early->depth - 1], domain, name, time_ns);
}

/* False if there is no such range. */
static bool pop_early(const char *domain)
{
    if (!early)
        return false;
    if (early->depth > MOST_EARLY) {
        early->depth--;
        return true;
    }
    for (uint32_t i = early->depth; i > 0; i--) {
        struct early_range *range = &early->pushed[i - 1];
        if (range->domain == domain) {
            memmove(range, range + 1, (early->depth-- - i) * sizeof *range);
            return true;
        }
    }
    return false;
}

/* Returns false if there is nothing to do; else leave() must follow. */
static bool enter(int *saved_errno)
{
    if (tc_in_tracer || tc_session_is_over())
        return false;
    tc_in_tracer = true;
    *saved_errno = errno;
    return true;
}

static void leave(int saved_errno)
{
    errno = saved_errno;
    tc_in_tracer = false;
}

static void record_collective(const struct tc_collective_record *collective, int64_t time_ns)
{
    if (!collective || !collective->type)
        return;
    union tc_record record = {.collective = *collective};
    record.collective.time_ns = time_ns;
    tc_append_own(&record);
}

void tc_nvtx_push(const char *domain, const char *name,
                  const struct tc_collective_record *collective)
{
    int saved_errno = 0;
    if (!enter(&saved_errno))
        return;
    int64_t time_ns = tc_now();
    if (chosen_depth > 0) {
        chosen_depth += domain == chosen_domain;
    } else if (!is_recording() && tc_capture_nvtx_began(name, time_ns)) {
        chosen_domain = domain;
        chosen_depth = 1;
    }
    if (is_recording()) {
        tc_record_early_ranges();
        record(TC_RECORD_RANGE_PUSH, domain, name, time_ns, 0);
        record_collective(collective, time_ns);
    } else {
        push_early(domain, name, time_ns);
    }
    leave(saved_errno);
}

void tc_nvtx_pop(const char *domain, const struct tc_collective_record *collective)
{
    int saved_errno = 0;
    if (!enter(&saved_errno))
        return;
    if (is_recording()) {
        int64_t time_ns = tc_now();
        tc_record_early_ranges();
        record(TC_RECORD_RANGE_POP, domain, NULL, time_ns, 0);
        record_collective(collective, time_ns);
    } else if (!pop_early(domain) && is_between_captures()) {
        record(TC_RECORD_RANGE_POP, domain, NULL, tc_now(), 0);
    }
    if (chosen_depth > 0 && domain == chosen_domain && --chosen_depth == 0)
        tc_capture_end();
    leave(saved_errno);
}

static struct early_range *claim_early_start(uint64_t id)
{
    for (struct early_range *range = early_started; range < early_started + MOST_EARLY; range++) {
        if (TC_LOAD(range->id) == id && TC_COMPARE_AND_SWAP(range->id, id, BEING_WRITTEN))
            return range;
    }
    return NULL;
}

/* The lowest bit of an id says that the range was started early. */
uint64_t tc_nvtx_start(const char *domain, const char *name)
{
    uint64_t id = TC_ADD(last_id, 2);
    int saved_errno = 0;
    if (!enter(&saved_errno))
        return id;
    int64_t time_ns = tc_now();
    bool is_chosen = !is_recording() && tc_capture_nvtx_began(name, time_ns);
    if (is_recording()) {
        record(TC_RECORD_RANGE_START, domain, name, time_ns, id);
    } else {
        id |= 1;
        struct early_range *range = claim_early_start(0);
        if (range) {
            remember(range, domain, name, time_ns);
            TC_STORE(range->id, id);
        }
    }
    if (is_chosen)
        TC_STORE(chosen_id, id);
    leave(saved_errno);
    return id;
}

void tc_nvtx_end(uint64_t id)
{
    int saved_errno = 0;
    if (id == 0 || id == BEING_WRITTEN || !enter(&saved_errno))
        return;
    struct early_range *range = id & 1 ? claim_early_start(id) : NULL;
    if ((is_recording() && range) || (!(id & 1) && (is_recording() || is_between_captures()))) {
        int64_t time_ns = tc_now();
        if (range)
            record(TC_RECORD_RANGE_START, range->domain, range->name, range->time_ns, id);
        record(TC_RECORD_RANGE_END, NULL, NULL, time_ns, id);
    }
    if (range)
        TC_STORE(range->id, 0);
    if (id == TC_LOAD(chosen_id))
        tc_capture_end();
    leave(saved_errno);
}

void tc_nvtx_name_thread(uint32_t thread, const char *name)
{
    int saved_errno = 0;
    if (!name || !enter(&saved_errno))
        return;
    /* Older programs pass pthread_self(), cut to 32 bits. */
    if (thread == (uint32_t)pthread_self())
        thread = tc_thread_id();
    if (tc_session_state() >= TC_SESSION_WAITING)
        record_thread_name(thread, name);
    else if (thread == tc_thread_id() && early_state())
        snprintf(early->thread_name, sizeof early->thread_name, "%s", name);
    leave(saved_errno);
}
