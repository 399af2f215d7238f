#include "analyzer/symbols/unseen_child.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define GO_BETWEEN_STACK ((size_t)256 * 1024)

#define MOST_IDLE_SECONDS 5
#define MOST_SECONDS 120

static atomic_int running;
static atomic_bool has_hung; /* it is then not tried again, since each module would wait anew */

struct job {
    char *const *arguments;
    posix_spawn_file_actions_t actions;
};

/* The traced program's exit waits for this, so a child that hangs or spins is killed. */
static bool succeeds_in_time(pid_t child)
{
    struct timespec second = {.tv_sec = 1}, used = {0};
    clockid_t clock;
    bool has_clock = clock_getcpuclockid(child, &clock) == 0;
    sigset_t ended;
    int status;

    sigemptyset(&ended);
    sigaddset(&ended, SIGCHLD);
    for (int seconds = 0, idle = 0; seconds < MOST_SECONDS && idle < MOST_IDLE_SECONDS; seconds++) {
        struct timespec before = used;

        sigtimedwait(&ended, NULL, &second);
        if (waitpid(child, &status, WNOHANG) == child)
            return status == 0;
        idle = has_clock && clock_gettime(clock, &used) == 0 && used.tv_nsec == before.tv_nsec
                   ? idle + 1
                   : 0;
    }
    has_hung = true;
    kill(child, SIGKILL);
    /* One that is stuck in a file system may not even die. */
    sigtimedwait(&ended, NULL, &second);
    waitpid(child, &status, WNOHANG);
    return false;
}

/* A child can be kept from signalling its parent only until it execs, hence one in between. */
static int go_between(void *argument)
{
    const struct job *job = argument;
    char *const no_environment[] = {NULL};
    pid_t child;

    (void)signal(SIGCHLD, SIG_DFL);
    if (posix_spawnp(&child, job->arguments[0], &job->actions, NULL, job->arguments,
                     no_environment) != 0)
        return 1;
    return succeeds_in_time(child) ? 0 : 1;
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

    if (has_hung || posix_spawn_file_actions_init(&job.actions) != 0)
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
