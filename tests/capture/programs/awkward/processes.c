/* Forks, exits, descriptors and signals. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/capture/programs/awkward/awkward.h"

static void in_child(void (*work)(void))
{
    pid_t child = fork();
    if (child == 0) {
        work();
        exit(7);
    }
    int status = 0;
    waitpid(child, &status, 0);
    printf("child %#x\n", status);
}

static void do_nothing(void)
{
}

static void try_cuda(void)
{
    printf("in the child: %d\n", cudaDeviceSynchronize());
}

static void run_shell(void)
{
    execl("/bin/sh", "sh", "-c", "echo shell", NULL);
}

static void work_a_little(void)
{
    launch_and_wait(3);
}

SCENARIO(children)
{
    launch_and_wait(5);
    in_child(do_nothing);
    in_child(try_cuda);
    in_child(run_shell);
    launch_and_wait(5);
}

SCENARIO(fork_before_cuda)
{
    in_child(work_a_little);
    launch_and_wait(5);
}

SCENARIO(exec_self)
{
    launch_and_wait(5);
    execl("/proc/self/exe", program_invocation_name, "launches", "3", NULL);
}

static void *launch_until_exit(void *unused)
{
    const dim3 one = {1, 1, 1};
    unsigned long long ns = US;
    void *arguments[] = {&ns};
    for (;;) {
        cudaLaunchKernel(kernel_address(WORK), one, one, arguments, 0, 0);
        cudaStreamSynchronize(0);
        host_work(100 * US);
    }
    return unused;
}

static void *fork_often(void *unused)
{
    for (int i = 0; i < 20; i++)
        in_child(do_nothing);
    return unused;
}

SCENARIO(fork_from_thread)
{
    launch_and_wait(1);
    start_thread(launch_until_exit, NULL);
    pthread_join(start_thread(fork_often, NULL), NULL);
}

static volatile sig_atomic_t forked = -1;

static void fork_now(int number)
{
    (void)number;
    forked = fork();
}

/* Both processes return from the one call. */
SCENARIO(fork_inside_call)
{
    launch_and_wait(1);
    launch(WORK, 200 * MS, 0);
    signal(SIGALRM, fork_now);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 50000}, NULL);
    cudaDeviceSynchronize();
    while (forked < 0)
        host_work(MS);
    if (forked == 0)
        exit(7);
    int status = 0;
    waitpid(forked, &status, 0);
    printf("child %#x\n", status);
    launch_and_wait(1);
}

static void *exit_soon(void *unused)
{
    host_work(20 * MS);
    exit(5);
    return unused;
}

SCENARIO(exit_from_thread)
{
    launch_and_wait(1);
    start_thread(launch_until_exit, NULL);
    start_thread(exit_soon, NULL);
    launch_until_exit(NULL);
}

static void sync_at_exit(void)
{
    printf("at exit: %d\n", cudaDeviceSynchronize());
}

SCENARIO(exit_handlers)
{
    atexit(sync_at_exit);
    launch_and_wait(2);
    atexit(sync_at_exit);
    atexit(work_a_little);
}

SCENARIO(device_reset)
{
    launch_and_wait(4);
    printf("reset: %d\n", cudaDeviceReset());
    launch_and_wait(4);
    printf("reset: %d\n", cudaDeviceReset());
}

/* Every number that the tracer may have held now belongs to a file that must stay empty. */
SCENARIO(closes_descriptors)
{
    launch_and_wait(1);
    for (int number = 3; number < 1000; number++)
        close(number);
    int file = open("mine", O_RDWR | O_CREAT, 0600);
    for (int number = file + 1; number < 1000; number++)
        dup2(file, number);
    CHECK(chdir("/"));
    launch_and_wait(1000);
    struct stat status;
    CHECK(fstat(file, &status));
    printf("descriptor %d has %lld bytes\n", file, (long long)status.st_size);
}

SCENARIO(changes_directory_first)
{
    CHECK(mkdir("elsewhere", 0700) || chdir("elsewhere"));
    launch_and_wait(1);
}

static void ignore(int number)
{
    (void)number;
}

/* A signal that the program's only thread blocks must wait for it, not go to the tracer's. */
SCENARIO(own_signals)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
    launch_and_wait(2000);
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    kill(getpid(), SIGUSR1);
    host_work(20 * MS);
    int received = 0;
    sigwait(&set, &received);
    printf("received %d\n", received);
    pthread_sigmask(SIG_BLOCK, NULL, &set);
    for (int number = 1; number <= SIGSYS; number++) {
        struct sigaction action = {0};
        sigaction(number, NULL, &action);
        printf("%d: blocked %d, default %d\n", number, sigismember(&set, number),
               action.sa_handler == SIG_DFL);
    }
}

SCENARIO(nobody_reads_stderr)
{
    int ends[2];
    CHECK(pipe(ends));
    dup2(ends[1], STDERR_FILENO);
    close(ends[0]);
    signal(SIGPIPE, SIG_DFL);
    launch_and_wait(1);
    printf("done\n");
}

SCENARIO(keeps_errno)
{
    start_device(0);
    int changes = 0;
    for (int i = 0; i < 1000; i++) {
        errno = EDOM;
        launch_and_wait(1);
        changes += errno != EDOM;
    }
    printf("errno changed %d times\n", changes);
}

SCENARIO(errors)
{
    void *memory = NULL;
    printf("%d", cudaMalloc(&memory, (size_t)1 << 60));
    printf(" %d", cudaPeekAtLastError());
    printf(" %d", cudaDeviceSynchronize());
    printf(" %d", cudaGetLastError());
    printf(" %d", cudaGetLastError());
    printf(" %d", cudaMemcpy(&memory, &memory, 1, (enum cudaMemcpyKind)77));
    printf(" %d", cudaEventSynchronize(NULL));
    printf(" %d\n", cudaGetLastError());
    exit(3);
}

SCENARIO(only_asks)
{
    int count = 0;
    CHECK(cudaGetDeviceCount(&count));
    printf("%d\n", count);
}

SCENARIO(launches)
{
    launch_and_wait(strtol(argument, NULL, 10));
    printf("done\n");
}

SCENARIO(dies)
{
    launch_and_wait(100);
    if (strcmp(argument, "_exit") == 0)
        _exit(4);
    raise((int)strtol(argument, NULL, 10));
}

SCENARIO(hangs)
{
    launch_and_wait(1);
    launch(WORK, 600000 * MS, 0);
    CHECK(cudaStreamSynchronize(0)); // hangs here
}

SCENARIO(runs_until_killed)
{
    start_thread(launch_until_exit, NULL);
    int *flag = device_memory(sizeof *flag);
    for (int value = 0;;) {
        launch(WORK, US, 0);
        CHECK(cudaMemcpy(&value, flag, sizeof value, cudaMemcpyDeviceToHost));
    }
}

/* Goes on until the file that it is given exists. */
SCENARIO(works_until_told)
{
    while (access(argument, F_OK) != 0) {
        launch_and_wait(2);
        host_work(20 * MS);
    }
}
