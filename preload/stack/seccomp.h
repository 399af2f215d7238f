/* A seccomp filter may answer an unusual system call by killing the process, as systemd's do. */
#ifndef TRACECP_PRELOAD_STACK_SECCOMP_H
#define TRACECP_PRELOAD_STACK_SECCOMP_H

#include <stdbool.h>

/*
 * Under a filter, has a child make the call with arguments that are all -1. The program sees
 * nothing of that child: no signal, no fork handler, nothing from wait().
 */
bool tc_is_safe_to_call(long number);

#endif
