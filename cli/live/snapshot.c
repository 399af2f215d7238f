#include "cli/live/snapshot.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/run/folder.h"
#include "tracecp/recording_reader.h"

struct name {
    const char *start;
    int length;
};

static struct name folder_name_of(const struct tc_live_process *process)
{
    const char *end = strrchr(process->path, '/'), *start = end;

    while (start > process->path && start[-1] != '/')
        start--;
    return (struct name){start, (int)(end - start)};
}

/* Named as the process's own is. Runs in several containers may have used one name. */
static bool place_for(const tc_live_job *job, uint32_t index, const char *folder,
                      char place[PATH_MAX])
{
    struct name name = folder_name_of(&job->at[index]);
    char text[NAME_MAX + 16];
    int namesakes = 0;

    for (uint32_t i = 0; i < index; i++) {
        struct name other = folder_name_of(&job->at[i]);

        namesakes +=
            other.length == name.length && !memcmp(other.start, name.start, (size_t)name.length);
    }
    snprintf(text, sizeof text, namesakes ? "%.*s.%d" : "%.*s", name.length, name.start,
             namesakes + 1);
    return tc_join_path(place, folder, text);
}

static bool lies_within(const char *inner, const char *outer)
{
    char inner_path[PATH_MAX], outer_path[PATH_MAX];

    if (!realpath(inner, inner_path) || !realpath(outer, outer_path))
        return false;
    size_t length = strlen(outer_path);
    return !strncmp(inner_path, outer_path, length) &&
           (inner_path[length] == '/' || !inner_path[length]);
}

bool tc_prepare_snapshot(const tc_live_job *job, const char *job_folder, const char *folder,
                         struct tc_error *error)
{
    struct tc_run_folder made;

    if (!tc_make_folders(folder, &made.made) || !realpath(folder, made.path) ||
        access(folder, W_OK) != 0)
        return tc_fail(error, "cannot write to %s: %s", folder, strerror(errno));
    if (lies_within(folder, job_folder)) {
        if (made.made > 0)
            tc_run_folder_remove_if_empty(&made);
        return tc_fail(error,
                       "%s lies in %s, whose reports would then count the job twice; name another "
                       "folder with -o",
                       folder, job_folder);
    }
    for (uint32_t i = 0; i < job->count; i++) {
        char place[PATH_MAX];

        if (place_for(job, i, folder, place) && access(place, F_OK) == 0)
            return tc_fail(error, "%s exists already; name another folder with -o", place);
    }
    return true;
}

/* One that did not answer is taken up to its last sign of life. */
static int64_t end_of(const struct tc_live_process *process)
{
    if (!process->is_running)
        return 0;
    return process->served ? process->header->alive_ns : process->header->snapshot_ns;
}

/* A search for inputs passes over a name that begins with a dot. */
static bool save_process(struct tc_live_process *process, const char *folder, const char *place,
                         struct tc_error *error)
{
    char draft[PATH_MAX], path[PATH_MAX];

    if (!tc_join_path(draft, folder, ".copy-XXXXXX") || !mkdtemp(draft))
        return tc_fail(error, "cannot write to %s: %s", folder, strerror(errno));
    int file = tc_join_path(path, draft, TC_RECORDING_FILE)
                   ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)
                   : -1;
    tc_hold_still(process, true);
    bool is_copied = file < 0 || tc_recording_copy(process->path, end_of(process), file, error);
    tc_hold_still(process, false);
    if (file >= 0 && close(file) == 0 && is_copied && rename(draft, place) == 0)
        return true;
    if (is_copied)
        tc_fail(error, "cannot write to %s: %s", place, strerror(errno));
    tc_remove_folder(draft);
    return false;
}

bool tc_save_snapshot(tc_live_job *job, const char *folder, struct tc_error *error)
{
    bool is_saved = true;

    for (uint32_t i = 0; i < job->count; i++) {
        char place[PATH_MAX];

        if (is_saved)
            is_saved = place_for(job, i, folder, place)
                           ? save_process(&job->at[i], folder, place, error)
                           : tc_fail(error, "cannot write to %s: %s", folder, strerror(errno));
        tc_release_snapshot(&job->at[i]);
    }
    return is_saved;
}
