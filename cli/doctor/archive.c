#include "cli/doctor/archive.h"

#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/doctor/checks.h"
#include "cli/run/folder.h"

#define TOP "tracecp-doctor"

static char temporary[PATH_MAX], contents[PATH_MAX];
static FILE *transcript;

void tc_archive_begin(void)
{
    struct tc_error error;
    char path[PATH_MAX];

    if (!tc_make_temporary_folder(temporary, &error))
        temporary[0] = '\0';
    else if (tc_join_path(contents, temporary, TOP) && mkdir(contents, 0755) == 0 &&
             tc_join_path(path, contents, "doctor.txt"))
        transcript =
            fopen(path, "ae"); /* appending, since each check writes from a process of its own */
}

FILE *tc_archive_transcript(void)
{
    return transcript;
}

void tc_archive_take(const char *recording, const char *name)
{
    char file[NAME_MAX], path[PATH_MAX];

    snprintf(file, sizeof file, "%s.tracecp", name);
    if (transcript && tc_join_path(path, contents, file))
        rename(recording, path);
}

static int run_tar(void *path)
{
    if (freopen(path, "w", stdout))
        execlp("tar", "tar", "-czf", "-", "--owner=0", "--group=0", "-C", temporary, TOP, NULL);
    perror(path);
    return 1;
}

bool tc_archive_end(const char *path, struct tc_error *error)
{
    int status = 0;
    bool is_written = transcript && fclose(transcript) == 0 &&
                      (!path || tc_run_isolated(run_tar, (void *)path, &status, error)) &&
                      status == 0;

    transcript = NULL;
    if (temporary[0])
        tc_remove_folder(temporary);
    return is_written || !path || tc_fail(error, "cannot write %s, which takes tar and gzip", path);
}
