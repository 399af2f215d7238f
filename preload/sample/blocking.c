#include "preload/sample/blocking.h"

#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* These have one number on every architecture, and older headers lack them. */
enum {
    IO_URING_ENTER = 426,
    OPENAT2 = 437,
    EPOLL_PWAIT2 = 441,
    FUTEX_WAITV = 449,
    FUTEX_WAIT = 455
};

/*
 * A socket, a pipe or a terminal, whose data comes when another side pleases. Told by the link's
 * text, since asking the file itself could wait for the very server that the thread waits for.
 */
static bool has_another_side(uint32_t thread, uintptr_t descriptor)
{
    char path[64], target[16] = "";

    snprintf(path, sizeof path, "/proc/self/task/%u/fd/%u", thread, (unsigned)descriptor);
    return readlink(path, target, sizeof target - 1) > 0 &&
           (target[0] != '/' || strncmp(target, "/dev/pts/", 9) == 0 ||
            strncmp(target, "/dev/tty", 8) == 0);
}

/* With no descriptors to watch, these are ways to sleep. */
static enum tc_activity of_watching(uintptr_t count)
{
    return (unsigned)count == 0 ? TC_ACTIVITY_SLEEPING : TC_ACTIVITY_RECEIVING;
}

/* The calls that aarch64 has only in their later forms. */
static enum tc_activity of_older_call(const struct tc_task_state *state)
{
    switch (state->syscall) {
#ifdef SYS_poll
    case SYS_pause:
        return TC_ACTIVITY_SLEEPING;
    case SYS_select:
        return of_watching(state->arguments[0]);
    case SYS_poll:
        return of_watching(state->arguments[1]);
    case SYS_epoll_wait:
        return TC_ACTIVITY_RECEIVING;
    case SYS_open:
    case SYS_creat:
    case SYS_stat:
    case SYS_lstat:
    case SYS_access:
    case SYS_getdents:
    case SYS_rename:
    case SYS_mkdir:
    case SYS_rmdir:
    case SYS_unlink:
    case SYS_link:
    case SYS_readlink:
        return TC_ACTIVITY_IO;
#endif
    default:
        return TC_ACTIVITY_UNKNOWN;
    }
}

enum tc_activity tc_activity_of_blocked(uint32_t thread, const struct tc_task_state *state)
{
    switch (state->syscall) {
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_rt_sigsuspend:
    case SYS_rt_sigtimedwait:
        return TC_ACTIVITY_SLEEPING;
    case SYS_pselect6:
        return of_watching(state->arguments[0]);
    case SYS_ppoll:
        return of_watching(state->arguments[1]);
    case SYS_futex:
    case FUTEX_WAITV:
    case FUTEX_WAIT:
    case SYS_semop:
    case SYS_semtimedop:
    case SYS_flock:
    case SYS_fcntl:
    case SYS_wait4:
    case SYS_waitid:
        return TC_ACTIVITY_LOCK;
    case SYS_read:
    case SYS_readv:
        return has_another_side(thread, state->arguments[0]) ? TC_ACTIVITY_RECEIVING
                                                             : TC_ACTIVITY_IO;
    case SYS_accept:
    case SYS_accept4:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_recvmmsg:
    case SYS_epoll_pwait:
    case EPOLL_PWAIT2:
    case SYS_msgrcv:
    case SYS_mq_timedreceive:
        return TC_ACTIVITY_RECEIVING;
    case TC_PAGE_FAULT: /* of a mapped file, or of swapped memory */
    case SYS_pread64:
    case SYS_preadv:
    case SYS_preadv2:
    case SYS_readahead:
    case SYS_write:
    case SYS_writev:
    case SYS_pwrite64:
    case SYS_pwritev:
    case SYS_pwritev2:
    case SYS_connect:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendmmsg:
    case SYS_sendfile:
    case SYS_splice:
    case SYS_copy_file_range:
    case SYS_fsync:
    case SYS_fdatasync:
    case SYS_sync:
    case SYS_syncfs:
    case SYS_msync:
    case SYS_sync_file_range:
    case SYS_openat:
    case OPENAT2:
    case SYS_close:
    case SYS_ftruncate:
    case SYS_fallocate:
    case SYS_fstat:
    case SYS_newfstatat:
    case SYS_statx:
    case SYS_faccessat:
    case SYS_getdents64:
    case SYS_readlinkat:
    case SYS_renameat:
    case SYS_renameat2:
    case SYS_mkdirat:
    case SYS_unlinkat:
    case SYS_linkat:
    case SYS_io_getevents:
    case SYS_io_submit:
    case IO_URING_ENTER:
        return TC_ACTIVITY_IO;
    default:
        return of_older_call(state);
    }
}
