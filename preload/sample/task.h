/* What the kernel tells of another thread. Any of it may be missing, as it is in a sandbox. */
#ifndef TRACECP_PRELOAD_SAMPLE_TASK_H
#define TRACECP_PRELOAD_SAMPLE_TASK_H

#include <stdbool.h>
#include <stdint.h>

#include "preload/stack/other_stack.h"

struct tc_task {
    uint32_t thread;
    int syscall_file, stat_file, schedstat_file, io_file; /* -1 where missing */
};

enum tc_task_mode {
    TC_TASK_UNSEEN,
    TC_TASK_RUNNABLE,
    TC_TASK_BLOCKED,
    TC_TASK_ENDED
};

#define TC_PAGE_FAULT (-1)
#define TC_UNKNOWN_SYSCALL (-2)

struct tc_task_state {
    enum tc_task_mode mode;
    /* Of a blocked one: */
    long syscall;
    uintptr_t arguments[6];
    struct tc_registers registers; /* only its sp and pc; 0 if unknown */
};

/* Totals since it started. */
struct tc_task_queueing {
    int64_t waited_ns; /* for a core, up to when it last got one */
    int64_t turns;     /* on a core */
};

struct tc_task_work {
    int64_t user_ns, system_ns; /* by where the clock's ticks found it */
    int64_t bytes, calls;       /* of the reads and writes that have returned */
};

struct tc_task tc_task_open(uint32_t thread);
void tc_task_close(const struct tc_task *task);

/* Its time on a core; negative once it has ended. */
int64_t tc_task_time(const struct tc_task *task);

struct tc_task_state tc_task_state(const struct tc_task *task);
bool tc_task_queueing(const struct tc_task *task, struct tc_task_queueing *queueing);
struct tc_task_work tc_task_work(const struct tc_task *task);

#endif
