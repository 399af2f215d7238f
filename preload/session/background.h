/* The tracer's one thread. It takes none of the program's signals. */
#ifndef TRACECP_PRELOAD_SESSION_BACKGROUND_H
#define TRACECP_PRELOAD_SESSION_BACKGROUND_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* `blocked` is the program's signal mask, which is restored if this thread has to call exit(). */
bool tc_background_start(void (*work)(void), const sigset_t *blocked);
bool tc_background_is_running(void);
uint32_t tc_background_thread_id(void);

/* The processor time that it has used, which tells long work from a stall. */
int64_t tc_background_time_used(void);

/* For that thread: sleeps until then or until woken, and exits if the program has no threads. */
void tc_background_sleep(int64_t until_ns);

void tc_background_wake(void);

#endif
