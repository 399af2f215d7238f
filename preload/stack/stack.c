#include "preload/stack/stack.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/auxv.h>

#include "preload/recorder/recorder.h"
#include "preload/stack/forks.h"
#include "preload/stack/interpreter.h"
#include "preload/stack/modules.h"
#include "preload/stack/unwinder.h"
#include "preload/system/hash.h"

/* A first walk through libunwind takes most of this. */
#define STACK_NEEDED ((size_t)20 * 1024)
#define UNLOAD_CHECK_NS 10000000

static atomic_bool started;
static struct tc_address_range own_code;
static struct tc_address_range vdso; /* which has no file to be looked up in */
static pthread_mutex_t recording_lock = PTHREAD_MUTEX_INITIALIZER;

static TC_THREAD_LOCAL uint32_t discovered;

static _Atomic uint64_t unloads;
static _Atomic int64_t next_unload_check_ns;

void tc_stack_start(void)
{
    own_code = tc_module_around(&own_code);
    vdso =
        tc_module_around((void *)getauxval(AT_SYSINFO_EHDR)); // NOLINT(performance-no-int-to-ptr)
    tc_watch_forks();
    tc_peek_start();
    tc_unwinder_start();
    tc_find_interpreter();
    atomic_store_explicit(&started, true, memory_order_release);
}

void tc_stack_after_fork(void)
{
    atomic_store(&started, false);
}

/* Asking the loader takes its lock, so the count of unloads is renewed only every 10 ms. */
uint64_t tc_stack_generation(void)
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

bool tc_stack_is_in_tracer(const struct tc_raw_stack *stack)
{
    for (size_t i = 0; i < stack->native_count; i++)
        if (tc_range_holds(own_code, stack->native[i]))
            return true;
    return false;
}

uint32_t tc_stacks_discovered(void)
{
    return discovered;
}

/* Python frames stand for the interpreter and all its callers. */
static void trim(struct tc_raw_stack *stack)
{
    size_t kept = 0;

    for (size_t i = 0; i < stack->native_count; i++) {
        void *address = stack->native[i];

        if (stack->python.count > 0 && tc_range_holds(tc_interpreter.code, address))
            break;
        if (!tc_range_holds(own_code, address) && !tc_range_holds(vdso, address))
            stack->native[kept++] = address;
    }
    stack->native_count = kept;
}

static uint32_t record(const struct tc_raw_stack *stack, uint64_t hash)
{
    static struct tc_recorded_frame frames[TC_MAX_NATIVE_FRAMES + TC_MAX_PYTHON_FRAMES];
    size_t count = stack->native_count;

    tc_describe_native_frames(stack->native, count, frames);
    if (!tc_describe_python_frames(&stack->python, frames, &count))
        return 0;
    discovered++;
    return tc_intern_blob(TC_BLOB_STACK, hash, frames, count * sizeof *frames);
}

static uint32_t record_once(const struct tc_raw_stack *stack, uint64_t hash)
{
    int cancel_state;

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&recording_lock);
    uint32_t id = tc_recall_blob(hash);
    if (id == 0)
        id = record(stack, hash);
    pthread_mutex_unlock(&recording_lock);
    pthread_setcancelstate(cancel_state, NULL);
    return id;
}

static uint64_t hash_of(struct tc_raw_stack *stack, uint64_t seed)
{
    trim(stack);
    return tc_hash_bytes(seed, stack->native, stack->native_count * sizeof *stack->native);
}

uint32_t tc_stack_intern(struct tc_raw_stack *stack, uint64_t python_hash)
{
    uint64_t hash = hash_of(stack, python_hash + tc_stack_generation());

    if (stack->native_count + stack->python.count == 0)
        return 0;
    uint32_t id = tc_recall_blob(hash);
    return id != 0 ? id : record_once(stack, hash);
}

/* Not inlined, so that the raw stack takes its room only after the check for it. */
__attribute__((noinline)) static uint32_t capture(void)
{
    uint64_t generation = tc_stack_generation();
    struct tc_raw_stack stack;

    stack.native_count = tc_unwind(stack.native, TC_MAX_NATIVE_FRAMES);
    tc_python_walk(&stack.python);
    uint64_t hash = hash_of(&stack, tc_python_hash(&stack.python) + generation);
    uint32_t id = tc_recall_blob(hash);
    if (id != 0)
        return id;
    int64_t start_ns = tc_now();
    id = record_once(&stack, hash);
    tc_record_overhead("tracecp: a new stack", start_ns);
    return id;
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
    if (!tc_hold_off_forks())
        return 0;
    uint32_t id = capture();
    tc_allow_forks();
    return id;
}
