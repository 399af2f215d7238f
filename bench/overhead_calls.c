/*
 * overhead_calls launch|sync CALLS THREADS [quit]: makes calls from 40 frames deep. Prints the
 * nanoseconds a call of the slowest thread, the peak resident KiB, and the time at which it ends.
 * With "quit" it skips the exit handlers, and so the report.
 */
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#include "tests/programs/kernels.h"

enum {
    FRAMES = 40,
    MOST_THREADS = 64
};

static long calls;
static bool syncs;
static pthread_barrier_t barrier;

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

// NOLINTNEXTLINE(misc-no-recursion): the depth is the point
static __attribute__((noinline)) void call_from_depth(int depth, long count)
{
    if (depth > 0)
        call_from_depth(depth - 1, count);
    for (long i = 0; depth == 0 && i < count; i++) {
        if (syncs)
            CHECK(cudaStreamSynchronize(0));
        else
            launch(WORK, 0, 0);
    }
    __asm__ volatile(""); /* no tail call */
}

static void *measure(void *result)
{
    call_from_depth(FRAMES, 100);
    pthread_barrier_wait(&barrier);
    double start = seconds();
    call_from_depth(FRAMES, calls);
    CHECK(cudaStreamSynchronize(0));
    *(double *)result = (seconds() - start) * 1e9 / (double)calls;
    return NULL;
}

/* For overhead_python.py, which loads this as a library. */
__attribute__((visibility("default"))) double time_syncs(long count)
{
    double result = 0;
    syncs = true;
    calls = count;
    pthread_barrier_init(&barrier, NULL, 1);
    measure(&result);
    return result;
}

/* Unlike getrusage(), this leaves out the process as it was before exec. */
static long peak_resident(void)
{
    long peak = 0;
    FILE *status = fopen("/proc/self/status", "r");
    if (!status)
        return 0;
    for (char line[256]; !peak && fgets(line, sizeof line, status);) {
        if (strncmp(line, "VmHWM:", 6) == 0)
            peak = strtol(line + 6, NULL, 10);
    }
    fclose(status);
    return peak;
}

int main(int count, char **words)
{
    long thread_count = count > 3 ? strtol(words[3], NULL, 10) : 0;
    if (thread_count < 1 || thread_count > MOST_THREADS) {
        fprintf(stderr, "usage: %s launch|sync CALLS THREADS [quit]\n", words[0]);
        return 2;
    }
    syncs = strcmp(words[1], "sync") == 0;
    calls = strtol(words[2], NULL, 10);
    pthread_t threads[MOST_THREADS];
    double results[MOST_THREADS];
    pthread_barrier_init(&barrier, NULL, (unsigned)thread_count);
    for (long i = 0; i < thread_count; i++)
        CHECK(pthread_create(&threads[i], NULL, measure, &results[i]));
    double slowest = 0;
    for (long i = 0; i < thread_count; i++) {
        pthread_join(threads[i], NULL);
        slowest = results[i] > slowest ? results[i] : slowest;
    }
    printf("%.1f %ld %.6f\n", slowest, peak_resident(), seconds());
    fflush(stdout);
    if (count > 4)
        _exit(0);
    return 0;
}
