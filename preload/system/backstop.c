#include "preload/system/backstop.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "preload/system/system.h"

enum {
    LOOKS = 40,
    BLIND_LOOKS = 1200, /* where /proc cannot be read */
    CONTENDED = 2       /* the value of a mutex that a thread waits for */
};

#define LOOK_EVERY_NS (50 * TC_MILLISECOND)

/* /proc gives a blocked thread's system call as its number, then its arguments in hexadecimal. */
static struct watched_thread {
    char file[64];
    char call[200]; /* empty if the file cannot be read */
} exiting, tracer;
static char futex_call[16], mutex_arguments[32];
static int exit_status;

static bool is_in_same_call(struct watched_thread *thread)
{
    char call[sizeof thread->call] = "";
    long file = syscall(SYS_openat, AT_FDCWD, thread->file, O_RDONLY | O_CLOEXEC);
    if (file >= 0) {
        syscall(SYS_read, file, call, sizeof call - 1);
        syscall(SYS_close, file);
    }
    bool is_same = strcmp(call, thread->call) == 0;
    memcpy(thread->call, call, sizeof call);
    return is_same;
}

/* A futex with no timeout, which is the fourth argument. The tracer's own sleep has one. */
static bool waits_without_limit(const char *call)
{
    if (strncmp(call, futex_call, strlen(futex_call)) != 0)
        return false;
    for (int spaces = 0; *call && spaces < 4; call++)
        spaces += *call == ' ';
    return strncmp(call, "0x0 ", 4) == 0;
}

static bool may_be_deadlocked(void)
{
    return is_in_same_call(&exiting) && is_in_same_call(&tracer) &&
           (!exiting.call[0] ||
            (waits_without_limit(exiting.call) && strstr(exiting.call, mutex_arguments))) &&
           (!tracer.call[0] || waits_without_limit(tracer.call));
}

/* This thread has no thread-local storage of its own, so it makes only plain system calls. */
static int watch(void *unused)
{
    (void)unused;
    for (int looks = 0; looks < (exiting.call[0] && tracer.call[0] ? LOOKS : BLIND_LOOKS);) {
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = LOOK_EVERY_NS}, NULL);
        looks = may_be_deadlocked() ? looks + 1 : 0;
    }
    return (int)syscall(SYS_exit_group, exit_status);
}

void tc_exit_if_deadlocked(int status, uint32_t tracers_thread)
{
    static _Alignas(16) char stack[1 << 15];
    exit_status = status;
    snprintf(exiting.file, sizeof exiting.file, "/proc/self/task/%u/syscall", tc_thread_id());
    snprintf(tracer.file, sizeof tracer.file, "/proc/self/task/%u/syscall", tracers_thread);
    snprintf(futex_call, sizeof futex_call, "%d ", SYS_futex);
    snprintf(mutex_arguments, sizeof mutex_arguments, " 0x%x 0x%x ", FUTEX_WAIT_PRIVATE, CONTENDED);
    sigset_t before = tc_block_signals();
    /* pthread_create() would call malloc, whose lock may be the very cause. */
    clone(watch, stack + sizeof stack,
          CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}
