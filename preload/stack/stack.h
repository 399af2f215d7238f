/* The calling thread's stack, native and Python, as an id in the recording. */
#ifndef TRACECP_PRELOAD_STACK_H
#define TRACECP_PRELOAD_STACK_H

#include <stdint.h>

/* Opens the unwinder and looks for Python. Until it has returned there are no stacks. */
void tc_stack_start(void);

/* The id of a TC_BLOB_STACK, or 0. A stack seen before costs no lock and no allocation. */
uint32_t tc_stack_capture(void);

/* A forked child takes no stacks: it may have inherited the unwinder's locks, held. */
void tc_stack_after_fork(void);

#endif
