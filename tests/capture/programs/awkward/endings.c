/* Ways to end, and what may be going on then. */
#include <nvtx3/nvToolsExt.h>
#include <signal.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "tests/capture/programs/awkward/awkward.h"

static void quit(int number)
{
    (void)number;
    exit(7); // NOLINT(bugprone-signal-handler): formally unsafe, and common
}

static void quit_soon(void)
{
    static char buffer[64];
    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    puts("worked");
    signal(SIGALRM, quit);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 20000}, NULL);
}

SCENARIO(signal_while_allocating)
{
    void *blocks[64] = {0};
    launch_and_wait(3);
    quit_soon();
    for (size_t i = 0;; i++) {
        free(blocks[i * 7 % 64]);
        blocks[i * 7 % 64] = malloc(2000 + i % 9000);
    }
}

SCENARIO(signal_while_launching)
{
    launch_and_wait(3);
    quit_soon();
    for (;;)
        launch_and_wait(50);
}

SCENARIO(signal_while_waiting)
{
    launch_and_wait(3);
    quit_soon();
    launch(WORK, 600000 * MS, 0);
    CHECK(cudaDeviceSynchronize());
}

SCENARIO(opens_a_file_as_descriptor_2)
{
    close(STDERR_FILENO);
    FILE *file = fopen("result.csv", "w");
    launch_and_wait(3);
    fprintf(file, "descriptor %d\n", fileno(file));
}

/* Works, says so with a file, and waits to be killed. */
SCENARIO(goes_quiet)
{
    launch_and_wait(5);
    host_work(100 * MS);
    launch_and_wait(5);
    fclose(fopen("quiet", "w"));
    pause();
}

static void *reset_device(void *device)
{
    CHECK(cudaSetDevice((int)(intptr_t)device));
    CHECK(cudaDeviceReset());
    return NULL;
}

/* Each reset flushes, which SIM_FLUSH_NS makes last until after the exit has begun. */
SCENARIO(exits_during_two_resets)
{
    launch_and_wait(3);
    start_thread(reset_device, (void *)1);
    start_thread(reset_device, (void *)2);
    host_work(150 * MS);
}

static void *launch_once(void *unused)
{
    launch(WORK, US, 0);
    return unused;
}

SCENARIO(thread_ends_unsynced)
{
    pthread_join(start_thread(launch_once, NULL), NULL);
    while (access(argument, F_OK) != 0) {
        launch_and_wait(2);
        host_work(20 * MS);
    }
}

/* One buffer is held back by a kernel that never ends, while later ones fill and return. */
SCENARIO(one_stream_hangs)
{
    cudaStream_t stuck = new_stream(), busy = new_stream();
    launch(ASIDE, 600000 * MS, stuck);
    for (int i = 0; i < 20000; i++)
        launch(WORK, 0, busy);
    CHECK(cudaStreamSynchronize(busy));
    pause();
}

static pthread_t waiter;

static void *launch_and_wait_long(void *unused)
{
    launch(WORK, 1500 * MS, 0);
    fclose(fopen("launched", "w"));
    cudaDeviceSynchronize();
    return unused;
}

static void join_waiter(void)
{
    pthread_join(waiter, NULL);
}

/* The handler runs after the tracer's, so the sync returns after the recording was sealed. */
SCENARIO(sync_outlasts_the_recording)
{
    atexit(join_waiter);
    launch_and_wait(3);
    waiter = start_thread(launch_and_wait_long, NULL);
    while (access("launched", F_OK) != 0)
        usleep(1000);
    usleep(100000);
}

SCENARIO(work_outlasts_the_range)
{
    launch_and_wait(1);
    nvtxRangePushA("wanted");
    launch_and_wait(5);
    launch(WORK, strtoull(argument, NULL, 10) * MS, 0);
    nvtxRangePop();
    if (strtol(argument, NULL, 10) < 10000)
        CHECK(cudaDeviceSynchronize());
}

SCENARIO(fails_when_told)
{
    launch_and_wait(1);
    while (access(argument, F_OK) != 0)
        usleep(1000);
    exit(3);
}

static void say_quick(void)
{
    puts("quick handler");
}

SCENARIO(exits_quickly)
{
    at_quick_exit(say_quick);
    launch_and_wait(3);
    quick_exit(4);
}

SCENARIO(one_launch_on_another_thread)
{
    launch_and_wait(1);
    pthread_join(start_thread(launch_once, NULL), NULL);
    launch_and_wait(1);
}
