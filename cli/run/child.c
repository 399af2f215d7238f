#include "cli/run/child.h"

#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/array.h"

/* What we inherited, which each child gets back. */
static struct {
    bool saved;
    sigset_t mask;
    struct sigaction on_child;
} inherited;

/* Job control is left alone: the terminal stops and continues the whole process group. */
static void take_signals(sigset_t *taken)
{
    static const int signals[] = {SIGCHLD, SIGHUP,  SIGINT,  SIGQUIT, SIGABRT, SIGUSR1,
                                  SIGUSR2, SIGALRM, SIGTERM, SIGPIPE, SIGXCPU, SIGWINCH};

    sigemptyset(taken);
    for (size_t i = 0; i < TC_LENGTH(signals); i++)
        sigaddset(taken, signals[i]);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        sigaddset(taken, number);
    if (inherited.saved)
        return;
    sigprocmask(SIG_BLOCK, taken, &inherited.mask);
    /* If it were ignored, the child's status would be thrown away. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inherited.on_child);
    inherited.saved = true;
}

static void discard_pending(const sigset_t *signals)
{
    while (sigtimedwait(signals, NULL, &(struct timespec){0}) > 0) {
    }
}

static bool should_forward(const siginfo_t *info, pid_t child)
{
    if (info->si_signo == SIGCHLD)
        return false;
    /* The terminal sends Ctrl-C to the whole group, but a hang-up to the session leader alone. */
    if (info->si_code == SI_KERNEL)
        return info->si_signo == SIGALRM || (info->si_signo == SIGHUP && getsid(0) == getpid());
    return info->si_pid != child;
}

void tc_child_accept_signals(void)
{
    sigset_t taken;

    take_signals(&taken);
    discard_pending(&taken);
    sigprocmask(SIG_SETMASK, &inherited.mask, NULL);
}

static _Noreturn void become_child(pid_t parent, int (*body)(void *), void *argument,
                                   bool holds_signals)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        raise(SIGKILL);
    sigaction(SIGCHLD, &inherited.on_child, NULL);
    if (!holds_signals)
        sigprocmask(SIG_SETMASK, &inherited.mask, NULL);
    int status = body(argument);
    fflush(NULL);
    _exit(status);
}

pid_t tc_start_child(int (*body)(void *argument), void *argument, bool holds_signals)
{
    pid_t parent = getpid();
    sigset_t taken;

    take_signals(&taken);
    fflush(NULL);
    pid_t child = fork();
    if (child == 0)
        become_child(parent, body, argument, holds_signals);
    return child;
}

bool tc_await_child(pid_t child, int *wait_status)
{
    pid_t ended;
    sigset_t taken;
    siginfo_t info;

    if (child < 0)
        return false;
    take_signals(&taken);
    while ((ended = waitpid(child, wait_status, WNOHANG)) == 0)
        if (sigwaitinfo(&taken, &info) > 0 && should_forward(&info, child))
            kill(child, info.si_signo);
    /* They were meant for this child, and must not reach the next. */
    if (ended == child)
        discard_pending(&taken);
    return ended == child;
}

int tc_pass_on_status(int wait_status)
{
    sigset_t fatal;

    if (!WIFSIGNALED(wait_status))
        return WEXITSTATUS(wait_status);
    /* A core dump of ours would replace the program's. */
    prctl(PR_SET_DUMPABLE, 0);
    signal(WTERMSIG(wait_status), SIG_DFL);
    sigemptyset(&fatal);
    sigaddset(&fatal, WTERMSIG(wait_status));
    sigprocmask(SIG_UNBLOCK, &fatal, NULL);
    raise(WTERMSIG(wait_status));
    return 128 + WTERMSIG(wait_status);
}
