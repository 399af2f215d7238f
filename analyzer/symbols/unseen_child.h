#ifndef TRACECP_SYMBOLS_UNSEEN_CHILD_H
#define TRACECP_SYMBOLS_UNSEEN_CHILD_H

#include <stdbool.h>

/*
 * Runs a program, found in PATH, with its output in a descriptor, and gives whether it succeeded.
 * The process that we live in sees nothing of it: no SIGCHLD, no fork handler, nothing from wait().
 * It gets an empty environment, so it neither preloads us nor asks a debuginfod server.
 */
bool tc_run_unseen(char *const arguments[], int output);

bool tc_unseen_child_is_running(void);

#endif
