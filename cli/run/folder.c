#include "cli/run/folder.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

bool tc_join_path(char path[PATH_MAX], const char *folder, const char *name)
{
    if (snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX)
        return true;
    errno = ENAMETOOLONG;
    return false;
}

const char *tc_output_folder(void)
{
    const char *chosen = getenv("TRACECP_OUTPUT");

    return chosen && chosen[0] ? chosen : "tracecp-out";
}

bool tc_make_folders(const char *wanted, int *made)
{
    char path[PATH_MAX];

    *made = 0;
    if (!tc_join_path(path, wanted, ""))
        return false;
    for (char *slash = path + 1; (slash = strchr(slash, '/')); slash++) {
        if (slash[-1] == '/')
            continue;
        *slash = '\0';
        if (mkdir(path, 0777) == 0)
            ++*made;
        else if (errno == EEXIST)
            *made = 0;
        else
            return false;
        *slash = '/';
    }
    return true;
}

static bool make_run_folder(struct tc_run_folder *folder)
{
    char output[PATH_MAX], name[64];
    time_t now = time(NULL);
    struct tm local;

    strftime(name, sizeof name, "run-%Y%m%d-%H%M%S-XXXXXX", localtime_r(&now, &local));
    return tc_make_folders(tc_output_folder(), &folder->made) &&
           realpath(tc_output_folder(), output) && tc_join_path(folder->path, output, name) &&
           mkdtemp(folder->path);
}

bool tc_run_folder_make(struct tc_run_folder *folder, struct tc_error *error)
{
    bool done = make_run_folder(folder);

    /* Another run that wrote nothing may have just removed the output folder. */
    for (int tries = 0; !done && errno == ENOENT && tries < 10; tries++)
        done = make_run_folder(folder);
    if (!done)
        return tc_fail(error, "cannot write to %s: %s", tc_output_folder(), strerror(errno));
    folder->made++;
    return true;
}

bool tc_run_folder_remove_if_empty(struct tc_run_folder *folder)
{
    if (rmdir(folder->path) != 0)
        return false;
    do
        *strrchr(folder->path, '/') = '\0';
    while (--folder->made > 0 && rmdir(folder->path) == 0);
    return true;
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *place)
{
    (void)info, (void)kind, (void)place;
    return remove(path);
}

void tc_remove_folder(const char *path)
{
    nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}
