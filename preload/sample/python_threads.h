/* Another thread's Python frames, read while it may be running, and the state of the GIL. */
#ifndef TRACECP_PRELOAD_SAMPLE_PYTHON_THREADS_H
#define TRACECP_PRELOAD_SAMPLE_PYTHON_THREADS_H

#include "preload/stack/python.h"

struct tc_python_thread {
    const char *state;     /* NULL while it has none */
    const char *outermost; /* the code of that frame, at the latest look */
    int64_t next_search_ns;
};

struct tc_python_look {
    uint64_t hash;        /* of the frames' files, functions and lines; 0 if there are none */
    bool is_interpreting; /* it holds the GIL or, where there is none, may touch objects */
    bool is_collecting;
};

/* False if the frames changed under the reading. Reads with tc_peek_cached(). */
bool tc_look_at_python(struct tc_python_thread *thread, uintptr_t handle, int64_t now_ns,
                       struct tc_python_stack *stack, struct tc_python_look *look);

bool tc_is_futex_of_gil(uintptr_t address);

/* 0 if the GIL is free, or the waiter has only just been given it. */
uint32_t tc_stack_of_gil_holder(const struct tc_python_thread *waiter, int64_t now_ns);

#endif
