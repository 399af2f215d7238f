/*
 * Runs a program with less of the kernel, as a container or a sandbox would.
 * Usage: confine RESTRICTION,... PROGRAM [ARGUMENT...]
 */
#include <errno.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/array.h"

#define CLOSE_RANGE 436
#define PERFMON 38

static const struct {
    const char *name;
    unsigned call, answer;
} restrictions[] = {
    {"no-perf", SYS_perf_event_open, SECCOMP_RET_ERRNO | EPERM},
    {"fatal-perf", SYS_perf_event_open, SECCOMP_RET_KILL_PROCESS},
    {"no-close-range", CLOSE_RANGE, SECCOMP_RET_ERRNO | ENOSYS},
    {"no-unshare", SYS_unshare, SECCOMP_RET_ERRNO | EPERM},
    {"no-reading", SYS_process_vm_readv, SECCOMP_RET_ERRNO | EPERM},
};

static int refuse(unsigned call, unsigned answer)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, answer),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };

    return prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) ||
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                 &(struct sock_fprog){TC_LENGTH(filter), filter});
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    /* This fails for a user who has no privilege to lose. */
    if (strstr(argv[1], "no-privilege")) {
        prctl(PR_CAPBSET_DROP, (long)CAP_SYS_ADMIN);
        prctl(PR_CAPBSET_DROP, (long)PERFMON);
    }
    for (size_t i = 0; i < TC_LENGTH(restrictions); i++) {
        if (strstr(argv[1], restrictions[i].name) &&
            refuse(restrictions[i].call, restrictions[i].answer)) {
            perror("seccomp");
            return 77;
        }
    }
    execvp(argv[2], argv + 2);
    perror(argv[2]);
    return 2;
}
