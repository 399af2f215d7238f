/* The arguments that all commands which analyze an input share. */
#ifndef TRACECP_CLI_ARGUMENTS_H
#define TRACECP_CLI_ARGUMENTS_H

#include <getopt.h>

#include "cli/input.h"
#include "tracecp/analysis.h"

enum {
    TC_OPTION_RANGE = 0x100,
    TC_OPTION_FROM,
    TC_OPTION_TO,
    TC_OPTION_OWN /* a command numbers its own from here */
};

// clang-format off
#define TC_WINDOW_OPTIONS                                \
    {"range", required_argument, NULL, TC_OPTION_RANGE}, \
    {"from", required_argument, NULL, TC_OPTION_FROM},   \
    {"to", required_argument, NULL, TC_OPTION_TO}
// clang-format on

#define TC_WINDOW_HELP                                                                 \
    "  --range NAME          only the ranges of that name; * matches any text\n"       \
    "  --from TIME           only from this long after the start: 1.5s, 200ms, 40us\n" \
    "  --to TIME             only until this long after the start\n"

/*
 * For what getopt_long(), given ":" first, returns and the command does not know: takes a window
 * option, or refuses. Returns the exit status so far.
 */
int tc_take_common_option(int option, char **argv, struct tc_options *options);

/* A number with one of the units s, ms, us and ns. */
bool tc_parse_time(const char *text, int64_t *ns);

/* Refuses an output that is one of the inputs. Returns the exit status so far. */
int tc_protect_inputs(const struct tc_inputs *inputs, const char *output);
/* Opens a file, or gives stdout for NULL and "-". NULL after a refusal. */
FILE *tc_open_output(const char *path);
/* Returns the exit status. */
int tc_close_output(FILE *out, const char *path);

#endif
