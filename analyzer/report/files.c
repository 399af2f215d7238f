#include "tracecp/report_files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static char *render(tc_writer *write_text, const void *subject, size_t *size)
{
    char *text = NULL;
    FILE *out = open_memstream(&text, size);

    if (!out)
        return NULL;
    write_text(subject, out);
    bool failed = ferror(out);
    if (fclose(out) != 0 || failed) {
        free(text);
        errno = ENOMEM;
        return NULL;
    }
    return text;
}

static bool write_all(int descriptor, const char *text, size_t size)
{
    while (size > 0) {
        ssize_t written = write(descriptor, text, size);
        if (written < 0 && errno == EINTR)
            continue;
        if (written <= 0)
            return false;
        text += written;
        size -= (size_t)written;
    }
    return true;
}

static bool replace_file(int folder, const char *name, const char *text, size_t size)
{
    struct rlimit limit;
    char draft[NAME_MAX];

    /* Passing the limit would raise SIGXFSZ in the traced program. */
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur) {
        errno = EFBIG;
        return false;
    }
    snprintf(draft, sizeof draft, ".%s.%ld", name, (long)getpid());
    int file = openat(folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0)
        return false;
    bool written = write_all(file, text, size);
    written = close(file) == 0 && written && renameat(folder, draft, folder, name) == 0;
    int cause = errno;
    if (!written)
        unlinkat(folder, draft, 0);
    errno = cause;
    return written;
}

bool tc_write_private_file(const char *folder, const char *name, tc_writer *write_text,
                           const void *subject, struct tc_error *error)
{
    size_t size;
    char *text = render(write_text, subject, &size);
    int directory = text ? open(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC) : -1;
    bool written = directory >= 0 && replace_file(directory, name, text, size);

    if (!written)
        tc_fail(error, "cannot write %s/%s: %s", folder, name, strerror(errno));
    if (directory >= 0)
        close(directory);
    free(text);
    return written;
}

void tc_write_to_stderr(tc_writer *write_text, const void *subject)
{
    size_t size;
    char *text = render(write_text, subject, &size);

    if (text)
        write_all(STDERR_FILENO, text, size);
    free(text);
}

const char *tc_shorter_path(const char *path)
{
    char here[PATH_MAX];
    size_t length = getcwd(here, sizeof here) ? strlen(here) : 0;

    return length > 1 && strncmp(path, here, length) == 0 && path[length] == '/' ? path + length + 1
                                                                                 : path;
}
