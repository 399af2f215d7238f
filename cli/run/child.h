/* Runs a child in our place: it gets the signals that are sent to us, and dies if we do. */
#ifndef TRACECP_CLI_RUN_CHILD_H
#define TRACECP_CLI_RUN_CHILD_H

#include <stdbool.h>
#include <sys/types.h>

/*
 * Calls `body` in a child, which exits with what it returns. Sets errno and gives -1 if there can
 * be no child. The forwarded signals stay blocked in this process afterwards.
 */
pid_t tc_start_child(int (*body)(void *argument), void *argument, bool holds_signals);

/* In a child that holds signals: drops those that came meanwhile, and takes them from now on. */
void tc_child_accept_signals(void);

/* Forwards signals until the child has ended, and stores its wait status. Fails for -1. */
bool tc_await_child(pid_t child, int *wait_status);

/* Gives the child's exit status, or dies by the signal that killed the child. */
int tc_pass_on_status(int wait_status);

#endif
