#include "analyzer/symbols/unseen_child.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define GO_BETWEEN_STACK ((size_t)256 * 1024)

static atomic_int running;

struct job {
    char *const *arguments;
    posix_spawn_file_actions_t actions;
};

/* A child can be kept from signalling its parent only until it execs, hence one in between. */
static int go_between(void *argument)
{
    const struct job *job = argument;
    char *const no_environment[] = {NULL};
    pid_t child;
    int status;

    (void)signal(SIGCHLD, SIG_DFL);
    if (posix_spawnp(&child, job->arguments[0], &job->actions, NULL, job->arguments,
                     no_environment) != 0)
        return 1;
    return waitpid(child, &status, 0) == child && status == 0 ? 0 : 1;
}

static bool run(struct job *job, char *stack_top)
{
    sigset_t all, before;
    int status;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    running++;
    pid_t child = clone(go_between, stack_top, CLONE_VM | CLONE_VFORK, job);
    bool succeeded = child > 0 && waitpid(child, &status, (int)__WCLONE) == child && status == 0;
    running--;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return succeeded;
}

bool tc_unseen_child_is_running(void)
{
    return running > 0;
}

bool tc_run_unseen(char *const arguments[], int output)
{
    struct job job = {.arguments = arguments};

    if (posix_spawn_file_actions_init(&job.actions) != 0)
        return false;
    char *stack = malloc(GO_BETWEEN_STACK);
    bool succeeded =
        stack && posix_spawn_file_actions_adddup2(&job.actions, output, STDOUT_FILENO) == 0 &&
        posix_spawn_file_actions_addopen(&job.actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0) ==
            0 &&
        run(&job, stack + GO_BETWEEN_STACK);
    free(stack);
    posix_spawn_file_actions_destroy(&job.actions);
    return succeeded;
}
