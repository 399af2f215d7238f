/*
 * A program whose main thread calls pthread_exit() ends with its last thread. Neither the tracer's
 * thread nor those that CUPTI started for it may count.
 */
#ifndef TRACECP_PRELOAD_SYSTEM_LAST_THREAD_H
#define TRACECP_PRELOAD_SYSTEM_LAST_THREAD_H

#include <stdbool.h>

/* Threads that this one starts between the two calls get a name that marks them as CUPTI's. */
struct tc_thread_name {
    char text[16];
};
struct tc_thread_name tc_begin_marking_threads(void);
void tc_end_marking_threads(struct tc_thread_name name);

/* On the tracer's thread: whether all of the program's have ended. */
bool tc_is_last_thread(void);

#endif
