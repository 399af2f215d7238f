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
    LOOKS = 10,
    CONTENDED = 2 /* the value of a mutex that a thread waits for */
};

#define LOOK_EVERY_NS (50 * TC_MILLISECOND)

static int exit_status;
static char system_call_file[64];
static char mutex_call[16], mutex_arguments[32];

struct system_call {
    char text[200];
};

/* Its number and arguments, as the kernel prints them; empty where /proc does not tell. */
static struct system_call call_of_exiting_thread(void)
{
    struct system_call call = {""};
    long file = syscall(SYS_openat, AT_FDCWD, system_call_file, O_RDONLY | O_CLOEXEC);
    if (file >= 0) {
        syscall(SYS_read, file, call.text, sizeof call.text - 1);
        syscall(SYS_close, file);
    }
    return call;
}

static bool may_wait_for_mutex(const char *call)
{
    return !call[0] ||
           (strncmp(call, mutex_call, strlen(mutex_call)) == 0 && strstr(call, mutex_arguments));
}

/* This thread has no thread-local storage of its own, so it makes only plain system calls. */
static int watch(void *unused)
{
    (void)unused;
    struct system_call before = {""};
    for (int looks = 0; looks < LOOKS;) {
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = LOOK_EVERY_NS}, NULL);
        struct system_call now = call_of_exiting_thread();
        looks = may_wait_for_mutex(now.text) && strcmp(now.text, before.text) == 0 ? looks + 1 : 0;
        before = now;
    }
    return (int)syscall(SYS_exit_group, exit_status);
}

void tc_exit_if_deadlocked(int status)
{
    static _Alignas(16) char stack[1 << 15];
    exit_status = status;
    snprintf(system_call_file, sizeof system_call_file, "/proc/self/task/%u/syscall",
             tc_thread_id());
    snprintf(mutex_call, sizeof mutex_call, "%d ", SYS_futex);
    snprintf(mutex_arguments, sizeof mutex_arguments, " 0x%x 0x%x 0x0 ", FUTEX_WAIT_PRIVATE,
             CONTENDED);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    /* pthread_create() would call malloc, whose lock may be the very cause. */
    clone(watch, stack + sizeof stack,
          CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}
