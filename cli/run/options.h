/* Each option of `tracecp run` sets one of the variables that the preloaded object reads. */
#ifndef TRACECP_CLI_RUN_OPTIONS_H
#define TRACECP_CLI_RUN_OPTIONS_H

#include <stdbool.h>

/* Gives the program and its arguments, or NULL and a status after --help or bad usage. */
char **tc_run_options_apply(int argc, char **argv, int *status);

bool tc_run_is_quiet(void);

/* The command that these options invite while the program runs; or NULL. */
const char *tc_run_live_command(void);

#endif
