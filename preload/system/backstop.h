#ifndef TRACECP_PRELOAD_SYSTEM_BACKSTOP_H
#define TRACECP_PRELOAD_SYSTEM_BACKSTOP_H

/*
 * The tracer's thread has stalled, perhaps inside CUPTI or the loader and holding a lock that the
 * rest of the exit needs. Ends the process with this status if the calling thread then stays on one
 * mutex for half a second. Safe in a signal handler.
 */
void tc_exit_if_deadlocked(int status);

#endif
