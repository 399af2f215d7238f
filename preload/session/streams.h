#ifndef TRACECP_PRELOAD_SESSION_STREAMS_H
#define TRACECP_PRELOAD_SESSION_STREAMS_H

/* Writes out what the program's stdio streams and std::cout hold, as exit() is about to. */
void tc_flush_streams(void);

#endif
