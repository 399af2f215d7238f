#include "preload/sample/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "preload/stack/seccomp.h"

/* These go straight to the kernel: a sanitizer or a tracer would take them for the program's. */

#ifndef SYS_close_range
#define SYS_close_range 436
#endif
#define AFTER_UNSHARING 2

static bool is_separate;

static int open_file(const char *path)
{
    return (int)syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
}

void tc_close_own(int file)
{
    if (file >= 0)
        syscall(SYS_close, file);
}

bool tc_read_thread_file(int file, char *text, size_t size)
{
    errno = ENODATA;
    long length = file < 0 ? 0 : syscall(SYS_pread64, file, text, size - 1, 0L);

    text[length > 0 ? length : 0] = '\0';
    return length > 0;
}

/* Copies that stayed open would keep the readers of the program's pipes waiting. */
static void close_copies(void)
{
    static const char field[] = "FDSize:";
    char status[2048];

    tc_close_own(STDIN_FILENO);
    int file = open_file("/proc/thread-self/status");
    const char *size =
        tc_read_thread_file(file, status, sizeof status) ? strstr(status, field) : NULL;
    long count = size ? strtol(size + sizeof field, NULL, 10) : 0;
    for (long copy = count > 0 ? count : sysconf(_SC_OPEN_MAX); copy-- > 0;)
        tc_close_own((int)copy);
}

void tc_separate_descriptors(void)
{
    is_separate = tc_is_safe_to_call(SYS_close_range) &&
                  syscall(SYS_close_range, 0U, ~0U, AFTER_UNSHARING) == 0;
    if (!is_separate && tc_is_safe_to_call(SYS_unshare) && syscall(SYS_unshare, CLONE_FILES) == 0) {
        close_copies();
        is_separate = true;
    }
    /* Whatever is written to stderr from here must not land in one of our files. */
    for (int standard = 0; is_separate && standard <= STDERR_FILENO; standard++)
        open_file("/");
}

bool tc_has_own_descriptors(void)
{
    return is_separate;
}

int tc_open_thread_file(uint32_t thread, const char *name)
{
    char path[64];

    snprintf(path, sizeof path, "/proc/self/task/%u/%s", thread, name);
    return is_separate ? open_file(path) : -1;
}
