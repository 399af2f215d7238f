#include "preload/stack/seccomp.h"

#include <linux/seccomp.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "preload/system/system.h"

#define STACK_SIZE (64 << 10)

/* glibc's other name for clone(), which sanitizers do not take for a fork. */
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
int __clone(int (*work)(void *), void *stack, int flags, void *argument, ...);

__attribute__((no_sanitize("address", "thread"))) static int try_call(void *number)
{
    /* A limit of 1 keeps a core from a collector's pipe too. */
    if (syscall(SYS_prlimit64, 0, RLIMIT_CORE, &(struct rlimit){1, 1}, NULL) != 0)
        syscall(SYS_prlimit64, 0, RLIMIT_CORE, &(struct rlimit){0, 0}, NULL);
    syscall(*(long *)number, -1L, -1L, -1L, -1L, -1L, -1L);
    return 0;
}

static bool child_survives(long number)
{
    char *stack = tc_map_zeroed(STACK_SIZE);
    int status = -1;

    if (!stack)
        return false;
    sigset_t before = tc_block_signals();
    pid_t child =
        __clone(try_call, stack + STACK_SIZE, CLONE_VM | CLONE_VFORK | CLONE_FILES, &number);
    if (child > 0)
        syscall(SYS_wait4, child, &status, __WCLONE, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    munmap(stack, STACK_SIZE);
    return status == 0;
}

/* Before Linux 5.16, one that may dump a core takes along all who share its memory. */
static bool child_would_die_alone(void)
{
    struct utsname system;
    char *rest;

    if (uname(&system) != 0)
        return false;
    long major = strtol(system.release, &rest, 10);
    return major > 5 || (major == 5 && *rest && strtol(rest + 1, NULL, 10) >= 16);
}

bool tc_is_safe_to_call(long number)
{
    if (prctl(PR_GET_SECCOMP) != SECCOMP_MODE_FILTER)
        return true;
    int dumpable = prctl(PR_GET_DUMPABLE);

    if (dumpable == 0 || child_would_die_alone())
        return child_survives(number);
    /* No other setting could be put back. */
    if (dumpable != 1 || prctl(PR_SET_DUMPABLE, 0L) != 0)
        return false;
    bool is_safe = child_survives(number);
    prctl(PR_SET_DUMPABLE, 1L);
    return is_safe;
}
