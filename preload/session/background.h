/* The tracer's one thread. It takes none of the program's signals. */
#ifndef TRACECP_PRELOAD_SESSION_BACKGROUND_H
#define TRACECP_PRELOAD_SESSION_BACKGROUND_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* `blocked` is the mask of one of the program's threads, for its exit handlers. */
bool tc_background_start(void (*work)(void), const sigset_t *blocked);

/*
 * On that thread: sleeps until then, or until woken. False once it is to stop. If the program has
 * no thread left by then, it exits.
 */
bool tc_background_sleep(int64_t until_ns);

void tc_background_wake(void);

/* False if it is still at work after this long. */
bool tc_background_stop(int64_t limit_ns);

#endif
