/* Stacks take the loader's lock. A child must not inherit it, held by a thread that it lacks. */
#ifndef TRACECP_PRELOAD_STACK_FORKS_H
#define TRACECP_PRELOAD_STACK_FORKS_H

#include <stdbool.h>

void tc_watch_forks(void);

/* False if a fork is under way. After true, any fork waits for tc_allow_forks(), within reason. */
bool tc_hold_off_forks(void);
void tc_allow_forks(void);

#endif
