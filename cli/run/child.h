/* Runs a child in our place: it gets the signals that are sent to us, and dies if we do. */
#ifndef TRACECP_CLI_RUN_CHILD_H
#define TRACECP_CLI_RUN_CHILD_H

#include <stdbool.h>

/*
 * Calls `body` in a child, which exits with what it returns, and stores the wait status. Sets errno
 * and fails if there can be no child. The forwarded signals stay blocked in this process
 * afterwards.
 */
bool tc_run_child(int (*body)(void *argument), void *argument, int *wait_status);

/* Gives the child's exit status, or dies by the signal that killed the child. */
int tc_pass_on_status(int wait_status);

#endif
