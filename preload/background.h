/* The tracer's one thread. It takes none of the program's signals. */
#ifndef TRACECP_PRELOAD_BACKGROUND_H
#define TRACECP_PRELOAD_BACKGROUND_H

#include <stdbool.h>
#include <stdint.h>

bool tc_background_start(void (*work)(void));

/* On that thread: sleeps until then, or until woken. False once it is to stop. */
bool tc_background_sleep(int64_t until_ns);

void tc_background_wake(void);

/* False if it is still at work after this long. */
bool tc_background_stop(int64_t limit_ns);

#endif
