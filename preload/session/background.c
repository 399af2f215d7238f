#include "preload/session/background.h"

#include <linux/futex.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "preload/recorder/thread.h"
#include "preload/system/last_thread.h"

enum {
    STACK_SIZE = 4 << 20
};

static void (*thread_work)(void);
static pthread_t thread;
static uint32_t thread_id;
static bool is_running;
static int is_woken;
static sigset_t programs_signals;

/* The program's last thread would have called exit(). Its handlers need its signal mask. */
static void exit_for_program(void)
{
    TC_STORE(is_running, false);
    tc_in_tracer = false;
    pthread_sigmask(SIG_SETMASK, &programs_signals, NULL);
    exit(0);
}

static void *run(void *unused)
{
    pthread_setname_np(pthread_self(), "tracecp");
    TC_STORE(thread_id, tc_thread_id());
    thread_work();
    return unused;
}

bool tc_background_start(void (*work)(void), const sigset_t *blocked)
{
    thread_work = work;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    sigset_t before = tc_block_signals();
    programs_signals = *blocked;
    TC_STORE(is_running, pthread_create(&thread, &attributes, run, NULL) == 0);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return tc_background_is_running();
}

bool tc_background_is_running(void)
{
    return TC_LOAD(is_running);
}

uint32_t tc_background_thread_id(void)
{
    return TC_LOAD(thread_id);
}

int64_t tc_background_time_used(void)
{
    clockid_t clock;
    return pthread_getcpuclockid(thread, &clock) == 0 ? tc_read_clock(clock) : 0;
}

void tc_background_sleep(int64_t until_ns)
{
    struct timespec until = {.tv_sec = until_ns / TC_SECOND, .tv_nsec = until_ns % TC_SECOND};
    syscall(SYS_futex, &is_woken, FUTEX_WAIT_BITSET_PRIVATE, 0, &until, NULL,
            FUTEX_BITSET_MATCH_ANY);
    TC_EXCHANGE(is_woken, 0);
    if (tc_is_last_thread())
        exit_for_program();
}

void tc_background_wake(void)
{
    TC_EXCHANGE(is_woken, 1);
    syscall(SYS_futex, &is_woken, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}
