/* Stacks, native and Python, as ids in the recording. */
#ifndef TRACECP_PRELOAD_STACK_H
#define TRACECP_PRELOAD_STACK_H

#include <stdint.h>

#include "preload/stack/python.h"

#define TC_MAX_NATIVE_FRAMES 128

struct tc_raw_stack {
    void *native[TC_MAX_NATIVE_FRAMES]; /* return addresses, innermost first */
    size_t native_count;
    struct tc_python_stack python;
};

/* Opens the unwinder and looks for Python. Until it has returned there are no stacks. */
void tc_stack_start(void);

/*
 * The id of a TC_BLOB_STACK, or 0, as while another thread forks. A stack seen before costs no lock
 * and no allocation.
 */
uint32_t tc_stack_capture(void);

/*
 * Likewise, for one that was taken in another way; 0 too if its Python code has gone since. It
 * loses the native frames that are not kept.
 */
uint32_t tc_stack_intern(struct tc_raw_stack *stack, uint64_t python_hash);

/* Whether it runs through the tracer's code. */
bool tc_stack_is_in_tracer(const struct tc_raw_stack *stack);

/* How many stacks this thread has been the first to record. */
uint32_t tc_stacks_discovered(void);

/* Changes within 10 ms of a library's unloading, after which an address may mean something new. */
uint64_t tc_stack_generation(void);

/* A forked child takes no stacks: it may have inherited the unwinder's locks, held. */
void tc_stack_after_fork(void);

#endif
