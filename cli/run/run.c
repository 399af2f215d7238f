#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/commands.h"

#include "cli/run/child.h"
#include "cli/run/environment.h"
#include "cli/run/folder.h"
#include "cli/run/obstacle.h"
#include "cli/run/options.h"
#include "cli/run/reporter.h"
#include "tracecp/report_files.h"

struct job {
    char **command;
    pid_t program;
    struct tc_library library;
    struct tc_run_folder folder;
    int *start_error; /* shared with the child, so that its failure is told from the program's */
};

static int start_program(void *argument)
{
    struct job *job = argument;

    /* The processes only record, since one analysis and one summary follow for them all. */
    if (tc_set_preload(&job->library) && tc_set_injection(&job->library) &&
        setenv("TRACECP_OUTPUT", job->folder.path, 1) == 0 &&
        setenv("TRACECP_QUIET", "1", 1) == 0 && setenv("TRACECP_ANALYZE", "0", 1) == 0)
        execvp(job->command[0], job->command);
    *job->start_error = errno;
    return TC_EXIT_BAD_INPUT;
}

/* Gives 0, or the errno that kept the program from starting. */
static int run_program(struct job *job, int *wait_status)
{
    job->start_error =
        mmap(NULL, sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (job->start_error == MAP_FAILED)
        return errno;
    job->program = tc_start_child(start_program, job, false);
    int failure = tc_await_child(job->program, wait_status) ? *job->start_error : errno;
    munmap(job->start_error, sizeof(int));
    return failure;
}

static int refuse_program(const char *program, int cause)
{
    return tc_refuse("cannot run %s: %s", program, strerror(cause));
}

static int run_untraced(char **command)
{
    execvp(command[0], command);
    return refuse_program(command[0], errno);
}

int tc_command_run(int argc, char **argv)
{
    struct job job = {0};
    struct tc_error error;
    int status = TC_EXIT_DONE;

    job.command = tc_run_options_apply(argc, argv, &status);
    if (!job.command)
        return status;

    const struct tc_obstacle obstacle = tc_find_obstacle(job.command[0]);
    if (obstacle.reason)
        tc_refuse("%s %s", obstacle.file, obstacle.reason);
    if (obstacle.is_fatal)
        return run_untraced(job.command);
    if (!tc_library_find(&job.library, &error))
        return tc_refuse("%s", error.message);
    if (!tc_run_folder_make(&job.folder, &error)) {
        tc_library_release(&job.library);
        tc_refuse("%s; the program runs untraced", error.message);
        return run_untraced(job.command);
    }

    /* Removing an empty folder shortens the path. */
    const struct tc_run_folder folder = job.folder;
    struct tc_reporter reporter = {.folder = folder.path, .quiet = tc_run_is_quiet()};
    if (tc_run_live_command() && !reporter.quiet)
        tc_refuse("to %s while it runs: tracecp %s %s",
                  strcmp(tc_run_live_command(), "start") ? "get a report" : "trace the program",
                  tc_run_live_command(), tc_shorter_path(folder.path));
    tc_reporter_start(&reporter);
    int failure = run_program(&job, &status);
    tc_library_release(&job.library);
    bool recorded = !tc_run_folder_remove_if_empty(&job.folder);
    tc_reporter_finish(&reporter, job.program, status);
    if (failure)
        return refuse_program(job.command[0], failure);
    if (!recorded && !obstacle.reason)
        tc_refuse("no process used CUDA, so there is no report; if one did, try 'tracecp doctor'");
    return tc_pass_on_status(status);
}
