/* Many threads, short ones and cramped ones. */
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "tests/capture/programs/awkward/awkward.h"

static pthread_barrier_t barrier;

static void *work_together(void *unused)
{
    pthread_barrier_wait(&barrier);
    cudaStream_t stream = new_stream();
    for (int i = 0; i < 300; i++) {
        launch(WORK, US, stream);
        if (i % 10 == 0)
            CHECK(cudaStreamSynchronize(stream));
    }
    CHECK(cudaStreamSynchronize(stream));
    return unused;
}

SCENARIO(racing_first_calls)
{
    pthread_t threads[4];
    pthread_barrier_init(&barrier, NULL, 4);
    for (int i = 0; i < 4; i++)
        threads[i] = start_thread(work_together, NULL);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}

static pthread_key_t key;

static void sync_as_thread_ends(void *unused)
{
    (void)unused;
    CHECK(cudaStreamSynchronize(0));
}

static void *launch_once(void *unused)
{
    launch(WORK, US, 0);
    pthread_setspecific(key, &key);
    return unused;
}

static int count_mappings(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    int count = 0;
    for (char line[PATH_MAX + 128]; fgets(line, sizeof line, maps);)
        count += strstr(line, "recording.tracecp") != NULL;
    fclose(maps);
    return count;
}

SCENARIO(short_threads)
{
    launch_and_wait(1);
    pthread_key_create(&key, sync_as_thread_ends);
    for (long left = strtol(argument, NULL, 10); left > 0; left -= 2) {
        pthread_t first = start_thread(launch_once, NULL);
        pthread_join(start_thread(launch_once, NULL), NULL);
        pthread_join(first, NULL);
    }
    printf("%s\n", count_mappings() < 1000 ? "few mappings" : "many mappings");
}

static void *work_and_exit(void *unused)
{
    launch_and_wait(200);
    exit(6);
    return unused;
}

/* The tracer's start and its report both happen on this thread. */
SCENARIO(small_stack)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    CHECK(pthread_attr_setstacksize(&attributes, (size_t)48 << 10));
    pthread_t thread;
    CHECK(pthread_create(&thread, &attributes, work_and_exit, NULL));
    pthread_join(thread, NULL);
}

SCENARIO(resident_memory)
{
    launch_and_wait(strtol(argument, NULL, 10));
    FILE *status = fopen("/proc/self/status", "r");
    for (char line[256]; fgets(line, sizeof line, status);) {
        if (strncmp(line, "VmHWM:", 6) == 0)
            printf("%s", line + 6);
    }
    fclose(status);
    _Exit(0);
}

static void say_signals(void)
{
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    printf("blocked at exit: %d %d\n", sigismember(&blocked, SIGTERM),
           sigismember(&blocked, SIGPIPE));
}

/* It outlasts the tracer's first look at the threads. */
static void *work_late(void *unused)
{
    usleep(1200000);
    launch_and_wait(2);
    printf("worker done\n");
    return unused;
}

SCENARIO(main_thread_leaves)
{
    launch_and_wait(1);
    atexit(say_signals);
    start_thread(work_late, NULL);
    pthread_exit(NULL);
}

/* In each of these a sync returns, and yet the device is busy at the tracer's first flush. */
static void *launch_during_sync(void *unused)
{
    cudaStream_t stream = new_stream();
    pthread_barrier_wait(&barrier);
    host_work(20 * MS);
    launch(WORK, 1400 * MS, stream);
    CHECK(cudaStreamSynchronize(stream));
    return unused;
}

SCENARIO(busy_by_another_thread)
{
    launch_and_wait(1);
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_t thread = start_thread(launch_during_sync, NULL);
    launch(WORK, 200 * MS, 0);
    pthread_barrier_wait(&barrier);
    CHECK(cudaDeviceSynchronize());
    pthread_join(thread, NULL);
}

SCENARIO(busy_on_another_device)
{
    launch_and_wait(1);
    CHECK(cudaSetDevice(1));
    launch(WORK, 1400 * MS, 0);
    for (int device = 0; device < 2; device++) {
        CHECK(cudaSetDevice(device));
        CHECK(cudaDeviceSynchronize());
    }
}
