#include "cli/run/reporter.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/report/job_folder.h"
#include "cli/run/child.h"
#include "cli/run/folder.h"
#include "common/array.h"
#include "tracecp/exit_report.h"
#include "tracecp/parts.h"
#include "tracecp/report_files.h"

#define LOOK_EVERY_MS 200

struct recording {
    const char *path, *folder;
    struct tc_recording_status status;
};

typedef void recording_visitor(const struct recording *recording, void *context);

static void visit_recordings(const char *run_folder, recording_visitor *visit, void *context)
{
    DIR *entries = opendir(run_folder);

    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        char folder[PATH_MAX], path[PATH_MAX];
        struct recording recording = {path, folder, {0}};

        if (entry->d_name[0] != '.' && tc_join_path(folder, run_folder, entry->d_name) &&
            tc_join_path(path, folder, TC_RECORDING_FILE) &&
            tc_recording_read_status(path, &recording.status))
            visit(&recording, context);
    }
    if (entries)
        closedir(entries);
}

struct watch {
    bool quiet;
    struct tc_known_reports known; /* a report is NULL where the analysis has to wait */
};

static struct tc_report *analyze_beside_program(const struct recording *recording, bool quiet)
{
    struct tc_input input = {(char *)recording->path, TC_SOURCE_TRACECP, 0};
    struct tc_error error;

    if (!tc_may_analyze_beside_program(recording->folder, false)) {
        tc_refuse(TC_ANALYSIS_DEFERRED "%s", recording->folder);
        return NULL;
    }
    struct tc_events *events = tc_input_open(&input, &error);
    struct tc_report *report =
        events ? tc_report_on(events, &(struct tc_options){.threads = 1}, &error) : NULL;

    if (!report || !tc_write_report_files(recording->folder, report, &error))
        tc_refuse("%s", error.message);
    else if (!quiet)
        tc_refuse("a recording has ended; its report is %s/report.txt",
                  tc_shorter_path(recording->folder));
    return report;
}

static void report_if_ended_early(const struct recording *recording, void *context)
{
    struct watch *watch = context;

    if (!recording->status.is_sealed || recording->status.has_exited ||
        tc_known_report(&watch->known, recording->path))
        return;
    struct tc_known_report known = {strdup(recording->path), NULL};
    if (known.path && TC_PUSH(watch->known, known))
        watch->known.at[watch->known.count - 1].report =
            analyze_beside_program(recording, watch->quiet);
    else
        free(known.path);
}

/* Its report has to say so, and is made again. */
static void forget_if_failed(const struct recording *recording, void *context)
{
    struct tc_known_report *known =
        tc_known_report(&((struct watch *)context)->known, recording->path);

    if (known && recording->status.has_failed) {
        tc_report_free(known->report);
        known->report = NULL;
    }
}

/* If memory runs out all the same, the kernel is to end us rather than the program. */
static void offer_to_oom_killer(void)
{
    FILE *file = fopen("/proc/self/oom_score_adj", "we");

    if (file) {
        fputs("1000", file);
        fclose(file);
    }
}

static int watch_and_report(void *argument)
{
    const struct tc_reporter *reporter = argument;
    struct watch watch = {reporter->quiet, {0}};

    offer_to_oom_killer();
    close(reporter->pipe[1]);
    while (reporter->pipe[0] >= 0 &&
           poll(&(struct pollfd){reporter->pipe[0], POLLIN, 0}, 1, LOOK_EVERY_MS) == 0)
        visit_recordings(reporter->folder, report_if_ended_early, &watch);
    tc_child_accept_signals();
    if (access(reporter->folder, F_OK) != 0)
        return TC_EXIT_DONE;
    visit_recordings(reporter->folder, forget_if_failed, &watch);
    return tc_report_job(reporter->folder, &watch.known, reporter->quiet ? NULL : stderr);
}

void tc_reporter_start(struct tc_reporter *reporter)
{
    reporter->process = -1;
    if (pipe2(reporter->pipe, O_CLOEXEC) != 0) {
        reporter->pipe[0] = reporter->pipe[1] = -1;
        return;
    }
    reporter->process = tc_start_child(watch_and_report, reporter, true);
    close(reporter->pipe[0]);
}

struct ending {
    pid_t program;
    int wait_status;
    bool is_recorded;
};

static void note_ending(const struct recording *recording, void *context)
{
    struct ending *ending = context;

    if (recording->status.pid != ending->program)
        return;
    if (WIFSIGNALED(ending->wait_status))
        ending->is_recorded |=
            tc_recording_note_fatal_signal(recording->path, WTERMSIG(ending->wait_status));
    else
        ending->is_recorded |= recording->status.has_failed;
}

/* A launcher has no recording of its own in which to say that it failed. */
static void tell_of_failure(const struct tc_reporter *reporter, pid_t program, int wait_status)
{
    struct ending ending = {program, wait_status, false};

    visit_recordings(reporter->folder, note_ending, &ending);
    if (ending.is_recorded || reporter->quiet || wait_status == 0 ||
        access(reporter->folder, F_OK) != 0)
        return;
    if (WIFSIGNALED(wait_status))
        tc_refuse("the program was killed by signal %d (%s)", WTERMSIG(wait_status),
                  strsignal(WTERMSIG(wait_status)));
    else
        tc_refuse("the program failed: it exited with status %d", WEXITSTATUS(wait_status));
}

void tc_reporter_finish(struct tc_reporter *reporter, pid_t program, int wait_status)
{
    int status;
    bool is_watching = reporter->process > 0 && waitpid(reporter->process, &status, WNOHANG) == 0;

    tell_of_failure(reporter, program, wait_status);
    close(reporter->pipe[1]);
    if (!is_watching) {
        reporter->pipe[0] = reporter->pipe[1] = -1;
        reporter->process = tc_start_child(watch_and_report, reporter, true);
    }
    if (!tc_await_child(reporter->process, &status) || WIFSIGNALED(status))
        tc_refuse("the analysis did not finish; to repeat it: tracecp report '%s'",
                  reporter->folder);
}
