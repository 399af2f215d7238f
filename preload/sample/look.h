/* One look at a thread: where it is, and what it does there. */
#ifndef TRACECP_PRELOAD_SAMPLE_LOOK_H
#define TRACECP_PRELOAD_SAMPLE_LOOK_H

#include "preload/sample/holder.h"
#include "preload/sample/python_threads.h"
#include "preload/sample/task.h"
#include "preload/sample/watched.h"
#include "preload/stack/stack.h"
#include "tracecp/trace.h"

struct tc_look {
    int64_t time_ns;
    int64_t read_ns; /* when its stack was last read */
    int64_t run_ns;  /* on a core, since it started */
    enum tc_task_mode mode;
    bool is_torn;
    uintptr_t call; /* tells apart the CUDA calls that it is in; 0 in the program's own code */
    uintptr_t next_record; /* moves on with each call that the thread makes */
    struct tc_python_look python;
    uint32_t stack; /* of a runnable thread, only its Python frames */
    /* Of a blocked thread: */
    enum tc_activity activity;
    uint32_t holder_stack;
    uint32_t awaited; /* the thread, where the kernel tells */
};

struct tc_target {
    struct tc_watched who;
    struct tc_task task;
    struct tc_python_thread python;
    struct tc_holder holder;
};

/* Leaves the Python frames in `stack`, unless the thread has been blocked since `before`. */
struct tc_look tc_look_at(struct tc_target *target, const struct tc_look *before,
                          struct tc_raw_stack *stack);

#endif
