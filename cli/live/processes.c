#include "cli/live/processes.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "cli/commands.h"
#include "common/machine.h"
#include "tracecp/recording_reader.h"

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)

enum {
    NAPS_PER_SECOND = 200,
    /* A process shows life forty times a second, and waits for its device for three seconds. */
    LONGEST_SILENCE_S = 5,
    LONGEST_WAIT_S = 70
};

/* nftw() passes no context. */
static struct search {
    tc_live_job *job;
    uint64_t machine;
    uint32_t foreign, elsewhere;
    bool has_failed;
    struct tc_error *error;
} search;

static bool is_running(const char *path, const struct tc_recording_header *header)
{
    struct flock lock = {.l_type = F_WRLCK, .l_start = TC_LIFE_LOCK_OFFSET, .l_len = 1};
    uint32_t flags = LOAD(header->flags);

    if (flags & (TC_RECORDING_ENDED | TC_RECORDING_SNAPSHOT) || header->fatal_signal != 0)
        return false;
    int file = flags & TC_RECORDING_LOCKED ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    if (file < 0)
        return true;
    bool is_unlocked = fcntl(file, F_OFD_GETLK, &lock) == 0 && lock.l_type == F_UNLCK;
    close(file);
    return !is_unlocked;
}

static bool can_be_asked(int file)
{
    struct tc_recording_header header;

    if (pread(file, &header, sizeof header, 0) != sizeof header ||
        !tc_is_recording(&header, sizeof header) || header.version != TC_RECORDING_VERSION ||
        header.flags & TC_RECORDING_SNAPSHOT)
        return false;
    if (header.machine == search.machine || header.machine == 0 || search.machine == 0)
        return true;
    search.elsewhere += !(header.flags & TC_RECORDING_ENDED);
    return false;
}

static bool add_process(const char *path, int file)
{
    struct tc_recording_header *header =
        mmap(NULL, sizeof *header, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);

    if (header == MAP_FAILED)
        return false;
    struct tc_live_process process = {strdup(path), header, .is_running = is_running(path, header)};
    if (process.path && TC_PUSH(*search.job, process))
        return true;
    free(process.path);
    munmap(header, sizeof *header);
    errno = ENOMEM;
    return false;
}

static int visit(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    search.foreign += kind == FTW_DNR;
    if (kind != FTW_F || !S_ISREG(status->st_mode) ||
        strcmp(path + place->base, TC_RECORDING_FILE) != 0)
        return 0;
    if (status->st_uid != geteuid()) {
        search.foreign++;
        return 0;
    }
    int file = open(path, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    search.has_failed = file < 0 || (can_be_asked(file) && !add_process(path, file));
    if (search.has_failed)
        tc_fail(search.error, "%s: %s", path, strerror(errno));
    if (file >= 0)
        close(file);
    return search.has_failed;
}

static void free_process(struct tc_live_process *process)
{
    munmap(process->header, sizeof *process->header);
    free(process->path);
}

/* A rank that died is part of the job's story; an earlier run is not. */
static void leave_out_earlier_runs(tc_live_job *job)
{
    int64_t start_ns = INT64_MAX;
    uint32_t kept = 0;

    for (uint32_t i = 0; i < job->count; i++)
        if (job->at[i].is_running)
            start_ns = TC_MIN(start_ns, job->at[i].header->start_ns);
    for (uint32_t i = 0; i < job->count; i++) {
        if (job->at[i].is_running || job->at[i].header->alive_ns >= start_ns)
            job->at[kept++] = job->at[i];
        else
            free_process(&job->at[i]);
    }
    job->count = kept;
}

static int by_path(const void *left, const void *right)
{
    return strverscmp(((const struct tc_live_process *)left)->path,
                      ((const struct tc_live_process *)right)->path);
}

static bool explain_absence(const char *folder, uint32_t ended, struct tc_error *error)
{
    if (search.foreign > 0)
        return tc_fail(error, "%s: the job is another user's, and only its owner can do this",
                       folder);
    if (search.elsewhere > 0)
        return tc_fail(error,
                       "%s: its processes began on another machine, or before a restart; run "
                       "this where they run",
                       folder);
    if (ended > 0)
        return tc_fail(error, "%s: no process is recording any more; use 'tracecp report'", folder);
    return tc_fail(error, "%s: no process is recording here; one begins when it first uses CUDA",
                   folder);
}

bool tc_find_live_job(tc_live_job *job, const char *folder, struct tc_error *error)
{
    char path[PATH_MAX];

    search = (struct search){job, tc_machine_id(), .error = error};
    if (!realpath(folder, path) || nftw(path, visit, 16, FTW_PHYS) != 0)
        return search.has_failed ? false : tc_fail(error, "%s: %s", folder, strerror(errno));
    uint32_t found = job->count;
    leave_out_earlier_runs(job);
    if (job->count == 0)
        return explain_absence(folder, found, error);
    qsort(job->at, job->count, sizeof *job->at, by_path);
    if (search.elsewhere > 0)
        tc_refuse("%s: processes of other machines, where this has to be run too: %u", folder,
                  search.elsewhere);
    return true;
}

void tc_live_job_free(tc_live_job *job)
{
    for (uint32_t i = 0; i < job->count; i++)
        free_process(&job->at[i]);
    free(job->at);
}

void tc_ask_for_snapshot(struct tc_live_process *process)
{
    process->served = &process->header->snapshot_served;
    process->asked = __atomic_add_fetch(&process->header->snapshot_asked, 1, __ATOMIC_ACQ_REL);
}

bool tc_ask_to_capture(struct tc_live_process *process, bool is_on)
{
    process->served = &process->header->capture_served;
    while (((process->asked = LOAD(process->header->capture_asked)) & 1) != is_on) {
        if (__sync_bool_compare_and_swap(&process->header->capture_asked, process->asked,
                                         process->asked + 1)) {
            process->asked++;
            return true;
        }
    }
    return false;
}

static bool owes_answer(struct tc_live_process *process)
{
    if (process->served && (int32_t)(LOAD(*process->served) - process->asked) >= 0)
        process->served = NULL;
    if (process->served && !(process->is_running = is_running(process->path, process->header)))
        process->served = NULL;
    return process->served != NULL;
}

uint32_t tc_await_answers(tc_live_job *job)
{
    uint32_t owed = job->count;

    for (int naps = 0, last_sign = 0; owed > 0 && naps < LONGEST_WAIT_S * NAPS_PER_SECOND &&
                                      naps - last_sign < LONGEST_SILENCE_S * NAPS_PER_SECOND;
         naps++) {
        nanosleep(&(struct timespec){0, 1000000000 / NAPS_PER_SECOND}, NULL);
        owed = 0;
        for (struct tc_live_process *process = job->at; process < job->at + job->count; process++) {
            if (!owes_answer(process))
                continue;
            owed++;
            if (LOAD(process->header->alive_ns) != process->last_sign_ns)
                last_sign = naps;
            process->last_sign_ns = LOAD(process->header->alive_ns);
        }
    }
    for (uint32_t i = 0; i < job->count; i++)
        if (job->at[i].served)
            tc_refuse("process %lld does not answer: it may be suspended, or have been killed",
                      (long long)job->at[i].header->pid);
    return owed;
}

void tc_release_snapshot(struct tc_live_process *process)
{
    if (process->is_running)
        __atomic_store_n(&process->header->snapshot_saved, process->asked, __ATOMIC_RELEASE);
}

void tc_hold_still(struct tc_live_process *process, bool holds)
{
    int64_t until_ns = holds ? LOAD(process->header->alive_ns) + TC_LONGEST_HOLD_NS : 0;

    if (process->is_running)
        __atomic_store_n(&process->header->hold_until_ns, until_ns, __ATOMIC_RELEASE);
}
