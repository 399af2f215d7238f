#ifndef TRACECP_CLI_PIPES_H
#define TRACECP_CLI_PIPES_H

#include <stddef.h>

/*
 * For commands that read an input twice. Copies each pipe among the paths to a temporary file with
 * no name, which its path leads to from then on. Returns the exit status so far.
 */
int tc_keep_pipes(char **paths, size_t count);

#endif
