/* What the test programs in C share. */
#ifndef TESTS_PROGRAMS_PROGRAM_H
#define TESTS_PROGRAMS_PROGRAM_H

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define US 1000ULL
#define MS (1000 * US)

/* For runtime and driver calls alike: both report success as 0. */
#define CHECK(call) check((int)(call), #call, __FILE__, __LINE__)

/* The exit status of a program that needs what this machine lacks. */
#define EXIT_SKIPPED 77

static inline void check(int status, const char *call, const char *file, int line)
{
    if (status != 0) {
        fprintf(stderr, "%s:%d: %s: error %d\n", file, line, call, status);
        exit(1);
    }
}

static inline unsigned long long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (unsigned long long)now.tv_sec * 1000 * MS + (unsigned long long)now.tv_nsec;
}

static inline void host_work(unsigned long long ns)
{
    struct timespec left = {(time_t)(ns / (1000 * MS)), (long)(ns % (1000 * MS))};
    while (nanosleep(&left, &left) != 0)
        continue;
}

#endif
