/*
 * The end of the process. exit() may come from a signal handler, with any lock held, so the exiting
 * thread only asks the tracer's thread to seal and to report, and gives up if that stalls.
 *
 * The analysis does not wait for the program's other exit handlers: after them, its remaining
 * threads would run on for seconds among destroyed objects, and dlopen() is no longer safe.
 */
#ifndef TRACECP_PRELOAD_SESSION_EXIT_H
#define TRACECP_PRELOAD_SESSION_EXIT_H

/* Handlers run last to first and ours must precede CUDA's, so repeat this whenever it may have
 * added one. */
void tc_register_exit_handler(void);

/* For an ending that runs no exit handlers. Safe in a signal handler and after vfork(). */
void tc_seal_for_exit(int status);

#endif
