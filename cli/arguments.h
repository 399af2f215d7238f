/* The arguments that all commands which analyze an input share. */
#ifndef TRACECP_CLI_ARGUMENTS_H
#define TRACECP_CLI_ARGUMENTS_H

#include <getopt.h>

#include "cli/entries.h"
#include "tracecp/analysis.h"
#include "tracecp/input.h"

enum {
    TC_OPTION_RANGE = 0x100,
    TC_OPTION_FROM,
    TC_OPTION_TO,
    TC_OPTION_LAST,
    TC_OPTION_PART_SIZE,
    TC_OPTION_STEP,
    TC_OPTION_IDLE,
    TC_OPTION_LATEST,
    TC_OPTION_FORMAT,
    TC_OPTION_SUPPRESS,
    TC_OPTION_OWN /* a command numbers its own from here */
};

// clang-format off
#define TC_COMMON_OPTIONS                                \
    {"help", no_argument, NULL, 'h'},                    \
    {"output", required_argument, NULL, 'o'},            \
    {"latest", no_argument, NULL, TC_OPTION_LATEST},     \
    {"range", required_argument, NULL, TC_OPTION_RANGE}, \
    {"from", required_argument, NULL, TC_OPTION_FROM},   \
    {"to", required_argument, NULL, TC_OPTION_TO},       \
    {"last", required_argument, NULL, TC_OPTION_LAST},   \
    {"part-size", required_argument, NULL, TC_OPTION_PART_SIZE}
#define TC_FINDING_OPTIONS                                 \
    {"step", required_argument, NULL, TC_OPTION_STEP},     \
    {"idle", required_argument, NULL, TC_OPTION_IDLE},     \
    {"format", required_argument, NULL, TC_OPTION_FORMAT}, \
    {"suppress", required_argument, NULL, TC_OPTION_SUPPRESS}
// clang-format on

#define TC_WINDOW_HELP                                                                 \
    "  --latest              only the newest of runs made one after another\n"         \
    "  --range NAME          only the ranges of that name; * matches any text\n"       \
    "  --from TIME           only from this long after the start: 1.5s, 200ms, 40us\n" \
    "  --to TIME             only until this long after the start\n"                   \
    "  --last TIME           only this long before the end\n"                          \
    "  --part-size EVENTS    analyze in parts of this many events, as a long run is\n"

/* What a command takes, and where it goes. */
struct tc_syntax {
    const char *help;
    const struct option *table;
    struct tc_options *options;
    struct tc_entries *suppressions; /* for TC_FINDING_OPTIONS */
    /* For options from TC_OPTION_OWN on. Returns the exit status so far. */
    int (*take_own)(void *request, int option, char *value);
    void *request;
};

struct tc_arguments {
    const char *format, *output;
    char **paths;
    size_t path_count;
};

/* False if the command is over, with `status`: after its help, or after a refusal. */
bool tc_parse_arguments(int argc, char **argv, const struct tc_syntax *syntax,
                        struct tc_arguments *arguments, int *status);

/* A number with one of the units h, min, s, ms, us and ns. */
bool tc_parse_time(const char *text, int64_t *ns);

/* Refuses an output that is one of the inputs. Returns the exit status so far. */
int tc_protect_inputs(const struct tc_inputs *inputs, const char *output);
/* Opens a file, or gives stdout for NULL and "-". NULL after a refusal. */
FILE *tc_open_output(const char *path);
/* Returns the exit status. */
int tc_close_output(FILE *out, const char *path);

#endif
