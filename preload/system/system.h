/* The little that the tracer needs from the system, done so that the program does not notice. */
#ifndef TRACECP_PRELOAD_SYSTEM_SYSTEM_H
#define TRACECP_PRELOAD_SYSTEM_SYSTEM_H

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#define TC_EXPORT __attribute__((visibility("default")))
#define TC_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))
#define TC_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define TC_LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define TC_STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)
#define TC_ADD(place, amount) __atomic_add_fetch(&(place), amount, __ATOMIC_ACQ_REL)
#define TC_EXCHANGE(place, value) __atomic_exchange_n(&(place), value, __ATOMIC_ACQ_REL)
#define TC_COMPARE_AND_SWAP(place, from, to) __sync_bool_compare_and_swap(&(place), from, to)

#define TC_MILLISECOND INT64_C(1000000)
#define TC_SECOND INT64_C(1000000000)

static inline int64_t tc_read_clock(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return now.tv_sec * TC_SECOND + now.tv_nsec;
}

static inline int64_t tc_now(void)
{
    return tc_read_clock(CLOCK_MONOTONIC);
}

struct tc_address_range {
    uintptr_t start, end;
};

static inline bool tc_range_holds(struct tc_address_range range, const void *address)
{
    return (uintptr_t)address >= range.start && (uintptr_t)address < range.end;
}

/* Empty if unknown. It may allocate. Code on a fiber or a signal stack runs outside it. */
static inline struct tc_address_range tc_thread_stack(void)
{
    pthread_attr_t attributes;
    void *lowest = NULL;
    size_t size = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &lowest, &size);
        pthread_attr_destroy(&attributes);
    }
    return (struct tc_address_range){(uintptr_t)lowest, (uintptr_t)lowest + size};
}

/* Blocks all on this thread, and gives the mask to restore. */
sigset_t tc_block_signals(void);

/* While it is held, no signal handler runs on the thread, and it cannot be cancelled. */
struct tc_lock {
    pthread_mutex_t mutex;
    sigset_t signals;
    int cancel_state;
};

#define TC_LOCK_INITIALIZER                \
    {                                      \
        .mutex = PTHREAD_MUTEX_INITIALIZER \
    }

void tc_lock(struct tc_lock *lock);
void tc_unlock(struct tc_lock *lock);

/* Whether descriptor 2 is still what it was at the first call, which is when the process starts. */
bool tc_has_own_stderr(void);

/* One line on stderr, after "tracecp: ", unless that is no longer ours or is not being read. */
void tc_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/*
 * Runs a slow path with at least 1.5 MiB of stack, safe from cancellation, and so that its writes
 * raise no SIGPIPE or SIGXFSZ. Keeps errno.
 */
void tc_run_sheltered(void (*work)(void));

/* Neither a cancellation point nor a change of errno. */
void tc_nap(int64_t length_ns);

/* Polls until *state is no longer `value`. False if the time ran out first. */
bool tc_wait_while(const int *state, int value, int64_t limit_ns);

/* Zeroed memory that does not come from the program's malloc. NULL if there is none. */
void *tc_map_zeroed(size_t size);

uint32_t tc_thread_id(void);

#endif
