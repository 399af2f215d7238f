#include "preload/stack/stack.h"

#include <pthread.h>
#include <stdatomic.h>

#include "preload/recorder/recorder.h"
#include "preload/stack/id_cache.h"
#include "preload/stack/modules.h"
#include "preload/stack/python.h"
#include "preload/stack/unwinder.h"
#include "preload/system/hash.h"

#define MAX_NATIVE_FRAMES 128
/* A first walk through libunwind takes most of this. */
#define STACK_NEEDED ((size_t)20 * 1024)
#define UNLOAD_CHECK_NS 10000000

struct sample {
    void *native[MAX_NATIVE_FRAMES];
    size_t native_count;
    struct tc_python_stack python;
};

static atomic_bool started;
static struct tc_address_range own_code;
static pthread_mutex_t recording_lock = PTHREAD_MUTEX_INITIALIZER;

static _Atomic uint64_t unloads;
static _Atomic int64_t next_unload_check_ns;

void tc_stack_start(void)
{
    own_code = tc_module_around(&own_code);
    tc_unwinder_start();
    tc_python_start();
    atomic_store_explicit(&started, true, memory_order_release);
}

void tc_stack_after_fork(void)
{
    atomic_store(&started, false);
}

/* Asking the loader takes its lock, so the count of unloads is renewed only every 10 ms. */
static uint64_t recent_unloads(void)
{
    int64_t now = tc_read_clock(CLOCK_MONOTONIC_COARSE);

    if (now >= atomic_load_explicit(&next_unload_check_ns, memory_order_relaxed)) {
        atomic_store_explicit(&next_unload_check_ns, now + UNLOAD_CHECK_NS, memory_order_relaxed);
        uint64_t count = tc_modules_unloaded();
        if (atomic_exchange(&unloads, count) != count && tc_recorded_module_is_gone())
            tc_unwinder_stop_caching();
    }
    return atomic_load_explicit(&unloads, memory_order_relaxed);
}

static void take(struct sample *sample)
{
    size_t count = tc_unwind(sample->native, MAX_NATIVE_FRAMES);

    tc_python_walk(&sample->python);
    sample->native_count = 0;
    for (size_t i = 0; i < count; i++) {
        void *address = sample->native[i];

        if (sample->python.count > 0 && tc_range_holds(sample->python.interpreter, address))
            break;
        if (!tc_range_holds(own_code, address))
            sample->native[sample->native_count++] = address;
    }
}

static uint32_t record(const struct sample *sample, uint64_t hash)
{
    static struct tc_recorded_frame frames[MAX_NATIVE_FRAMES + TC_MAX_PYTHON_FRAMES];
    size_t count = sample->native_count;
    uint32_t id = tc_id_cache_new_id();

    if (id == 0)
        return 0;
    tc_describe_native_frames(sample->native, count, frames);
    count += tc_describe_python_frames(&sample->python, frames + count);
    if (!tc_record_blob(TC_BLOB_STACK, id, frames, count * sizeof *frames))
        return 0;
    tc_id_cache_add(hash, id);
    return id;
}

static uint32_t record_once(const struct sample *sample, uint64_t hash)
{
    int64_t start_ns = tc_now();
    int cancel_state;

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&recording_lock);
    uint32_t id = tc_id_cache_find(hash);
    if (id == 0)
        id = record(sample, hash);
    pthread_mutex_unlock(&recording_lock);
    pthread_setcancelstate(cancel_state, NULL);
    tc_record_overhead("tracecp: a new stack", start_ns);
    return id;
}

/* Not inlined, so that the large sample goes on the stack only after the check for room. */
__attribute__((noinline)) static uint32_t capture(void)
{
    uint64_t generation = recent_unloads();
    struct sample sample;

    take(&sample);
    uint64_t hash = tc_hash_bytes(tc_python_hash(&sample.python) + generation, sample.native,
                                  sample.native_count * sizeof *sample.native);
    uint32_t id = tc_id_cache_find(hash);
    return id != 0 ? id : record_once(&sample, hash);
}

__attribute__((noinline)) static void warn_of_small_stack(void)
{
    static const char warning[] = "A thread had too little stack left to be unwound safely, so "
                                  "some calls have no source line. Give it 64 KiB or more.";
    static atomic_bool warned;

    /* Formatting a notice would take more stack than there is. */
    if (!atomic_exchange(&warned, true))
        tc_record_blob(TC_BLOB_WARNING, tc_record_text(tc_notice_name(TC_NOTICE_NO_SOURCE_LINES)),
                       warning, sizeof warning - 1);
}

uint32_t tc_stack_capture(void)
{
    if (!atomic_load_explicit(&started, memory_order_acquire))
        return 0;
    if (tc_stack_room() < STACK_NEEDED) {
        warn_of_small_stack();
        return 0;
    }
    return capture();
}
