/* Return addresses, from libunwind or, without it, from glibc. */
#ifndef TRACECP_PRELOAD_STACK_UNWINDER_H
#define TRACECP_PRELOAD_STACK_UNWINDER_H

#include <stdbool.h>
#include <stddef.h>

void tc_unwinder_start(void);

/*
 * libunwind remembers each return address's frame for good, and would misread a library loaded
 * where another was. From here on glibc unwinds, which is slower and remembers nothing.
 */
void tc_unwinder_stop_caching(void);

/* How much is left of this thread's stack; SIZE_MAX on one that the program made itself. */
size_t tc_stack_room(void);

/* Innermost first. */
size_t tc_unwind(void **addresses, int capacity);

#endif
