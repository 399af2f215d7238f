#include "inputs/unpacked.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/array.h"

struct copy {
    struct copy *earlier;
    char file[32];
    char path[];
};

/* They last as long as the command, which may load an input several times. */
static struct copy *latest;

const char *tc_temporary_folder(void)
{
    const char *folder = getenv("TMPDIR");

    return folder && *folder ? folder : "/tmp";
}

static bool refuse(const char *path, struct tc_error *error)
{
    return tc_fail(error, "%s: cannot unpack it into %s: %s; set TMPDIR or unpack it yourself",
                   path, tc_temporary_folder(), strerror(errno));
}

int tc_unpacked_create(const char *path, struct tc_error *error)
{
    char name[PATH_MAX];
    struct rlimit files;

    /* Each copy stays open, and a job can have thousands of ranks. */
    if (getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_cur < files.rlim_max)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    snprintf(name, sizeof name, "%s/tracecp-XXXXXX", tc_temporary_folder());
    int copy = mkostemp(name, O_CLOEXEC);
    if (copy < 0)
        refuse(path, error);
    else
        unlink(name);
    return copy;
}

bool tc_unpacked_write(int copy, const char *bytes, size_t length, const char *path,
                       struct tc_error *error)
{
    for (size_t done = 0; done < length;) {
        ssize_t written = write(copy, bytes + done, length - done);

        if (written < 0)
            return refuse(path, error);
        done += (size_t)written;
    }
    return true;
}

bool tc_unpacked_keep(int copy, const char *path, struct tc_error *error)
{
    struct copy *kept = malloc(sizeof *kept + strlen(path) + 1);

    if (!kept) {
        close(copy);
        return tc_fail(error, "%s: out of memory", path);
    }
    kept->earlier = latest;
    snprintf(kept->file, sizeof kept->file, "/proc/self/fd/%d", copy);
    memcpy(kept->path, path, strlen(path) + 1);
    latest = kept;
    return true;
}

const char *tc_file_behind(const char *path)
{
    for (const struct copy *copy = latest; copy; copy = copy->earlier)
        if (strcmp(copy->path, path) == 0)
            return copy->file;
    return path;
}
