#ifndef TRACECP_PRELOAD_SYSTEM_BACKSTOP_H
#define TRACECP_PRELOAD_SYSTEM_BACKSTOP_H

#include <stdint.h>

/*
 * The tracer's thread has stalled, perhaps inside CUPTI or the loader and holding a lock that the
 * rest of the exit needs. Ends the process with this status if that thread then stays on one futex,
 * and the calling one on one mutex, for two seconds; or a minute, if /proc does not tell. Safe in a
 * signal handler.
 */
void tc_exit_if_deadlocked(int status, uint32_t tracers_thread);

#endif
