/* Things that programs do, and that a tracer has to live through. Each prints what it saw. */
#ifndef TESTS_CAPTURE_AWKWARD_H
#define TESTS_CAPTURE_AWKWARD_H

#include <pthread.h>

#include "tests/programs/kernels.h"

struct scenario {
    const char *name;
    void (*run)(const char *argument);
    struct scenario *next;
};

extern struct scenario *scenarios;

#define SCENARIO(name)                                         \
    static void name(const char *argument);                    \
    __attribute__((constructor)) static void add_##name(void)  \
    {                                                          \
        static struct scenario scenario = {#name, name, NULL}; \
        scenario.next = scenarios;                             \
        scenarios = &scenario;                                 \
    }                                                          \
    static void name(const char *argument __attribute__((unused)))

static inline void launch_and_wait(long launches)
{
    for (long i = 0; i < launches; i++)
        launch(WORK, US, 0);
    CHECK(cudaDeviceSynchronize());
}

static inline pthread_t start_thread(void *(*work)(void *), void *data)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, work, data));
    return thread;
}

#endif
