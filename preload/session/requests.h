/*
 * What `tracecp snapshot`, `start` and `stop` ask of a running process. They write to its
 * recording's header, which only the owner can. For the tracer's thread.
 */
#ifndef TRACECP_PRELOAD_SESSION_REQUESTS_H
#define TRACECP_PRELOAD_SESSION_REQUESTS_H

#include <stdint.h>

/* Once a tick. It never waits: what takes longer goes on at the next. */
void tc_serve_requests(void);

/* The time of a snapshot that has yet to be copied; or INT64_MAX. */
int64_t tc_unsaved_snapshot_ns(void);

#endif
