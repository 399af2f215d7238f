/* What all the stand-ins share: the clock, the switches and the way to fail. */
#ifndef SIM_COMMON_H
#define SIM_COMMON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* The static runtime keeps even its entry points hidden, as NVIDIA's does. */
#ifdef SIM_STATIC
#define SIM_EXPORT
#else
#define SIM_EXPORT __attribute__((visibility("default")))
#endif

#define SIM_MARK "simulated CUDA"
#define SIM_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define SIM_UNUSED __attribute__((unused))
#define SIM_SECOND 1000000000ULL

enum {
    SIM_VIOLATION_STATUS = 70
};

static inline uint64_t sim_read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * SIM_SECOND + (uint64_t)now.tv_nsec;
}

static inline uint64_t sim_now(void)
{
    return sim_read_clock(CLOCK_MONOTONIC);
}

static inline struct timespec sim_timespec(uint64_t time)
{
    return (struct timespec){(time_t)(time / SIM_SECOND), (long)(time % SIM_SECOND)};
}

static inline uint64_t sim_max(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* glibc 2.28 has no gettid(). */
static inline pid_t sim_system_thread(void)
{
    return (pid_t)syscall(SYS_gettid);
}

int64_t sim_switch(const char *name, int64_t otherwise);
bool sim_switch_is(const char *name, const char *value);

/* Prints "sim: VIOLATION" and the rule, and ends the process. */
__attribute__((noreturn, format(printf, 1, 2))) void sim_violation(const char *format, ...);
/* Says that the program called `name`, and returns CUDA's "not supported". */
int sim_not_simulated(const char *name);

/* These end the process when memory runs out. The first zeroes. */
void *sim_allocate(size_t size);
void *sim_resize(void *block, size_t size);
char *sim_copy_text(const char *text);

/* Starts a detached thread that takes none of the program's signals. */
void sim_start_thread(void *(*run)(void *));

#endif
