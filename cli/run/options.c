#include "cli/run/options.h"

#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/commands.h"
#include "common/array.h"
#include "common/quantities.h"

/* Each gives what is wrong with a value, or NULL. It may put a better value in its place. */
typedef const char *check_value(const char **value);

static const char *check_capture(const char **value)
{
    return strcmp(*value, "profiler") && strcmp(*value, "manual") && strcmp(*value, "all")
               ? "not 'profiler', 'manual' or 'all'"
               : NULL;
}

static const char *check_graphs(const char **value)
{
    return strcmp(*value, "whole") && strcmp(*value, "nodes") ? "not 'whole' or 'nodes'" : NULL;
}

static const char *check_seconds(const char **value)
{
    int64_t nanoseconds;

    return tc_parse_seconds(*value, &nanoseconds) ? NULL : "not " TC_SECONDS_EXPECTED;
}

static const char *check_size(const char **value)
{
    uint64_t bytes;

    return tc_parse_size(*value, &bytes) ? NULL : "not " TC_SIZE_EXPECTED;
}

static const char *check_rate(const char **value)
{
    uint32_t rate;

    return tc_parse_rate(*value, &rate) ? NULL : "not " TC_RATE_EXPECTED;
}

/* The program may change directory before it loads the library. */
static const char *check_library(const char **value)
{
    static char absolute[PATH_MAX];

    if (!strchr(*value, '/') && access(*value, F_OK) != 0)
        return NULL; /* a soname */
    if (!realpath(*value, absolute))
        return strerror(errno);
    *value = absolute;
    return NULL;
}

static const struct setting {
    char letter;
    const char *name, *argument, *variable, *purpose;
    check_value *check;
} settings[] = {
    {'o', "output", "DIR", "TRACECP_OUTPUT", "make the run's folder in DIR (default: tracecp-out)",
     NULL},
    {'q', "quiet", NULL, "TRACECP_QUIET", "write the reports, but print no summary", NULL},
    {'l', "label", "TEXT", "TRACECP_LABEL", "name the run in its reports", NULL},
    {0, "capture", "profiler|manual", "TRACECP_CAPTURE",
     "trace from cudaProfilerStart to cudaProfilerStop,\n"
     "                           or from 'tracecp start' to 'tracecp stop'",
     check_capture},
    {0, "range", "NAME", "TRACECP_RANGE", "trace the NVTX range of this name", NULL},
    {0, "delay", "SECONDS", "TRACECP_DELAY", "start tracing after this long", check_seconds},
    {0, "duration", "SECONDS", "TRACECP_DURATION", "stop tracing after this long", check_seconds},
    {0, "keep", "SECONDS", "TRACECP_KEEP", "record for ever, and keep only the latest part",
     check_seconds},
    {0, "max-size", "SIZE", "TRACECP_MAX_SIZE", "limit each recording, as in 500M (default: 2G)",
     check_size},
    {0, "sample-hz", "N", "TRACECP_SAMPLE_HZ",
     "host samples a second; 0 is off (default: up to 1000)", check_rate},
    {0, "graphs", "whole", "TRACECP_GRAPHS", "trace each CUDA graph whole, which costs less",
     check_graphs},
    {0, "cupti", "PATH", "TRACECP_CUPTI", "use this CUPTI, or the one in this folder",
     check_library},
};
#define FIRST_LONG_ONLY 256
#define HELP_COLUMN 27

static int code_of(size_t index)
{
    return settings[index].letter ? settings[index].letter : FIRST_LONG_ONLY + (int)index;
}

static void print_help(void)
{
    puts("Usage: tracecp run [options] -- PROGRAM [ARGUMENT...]\n\n"
         "Traces PROGRAM and every process that it starts, then prints one summary on\n"
         "stderr. Each run gets a new folder, with the merged report and a folder for each\n"
         "process that used CUDA. Signals go on to PROGRAM, whose exit status is returned.\n\n"
         "Options:");
    for (size_t i = 0; i < TC_LENGTH(settings); i++) {
        const struct setting *setting = &settings[i];
        char short_form[5] = "", long_form[32];

        if (setting->letter)
            snprintf(short_form, sizeof short_form, "-%c,", setting->letter);
        snprintf(long_form, sizeof long_form, "--%s %s", setting->name,
                 setting->argument ? setting->argument : "");
        if (printf("  %-3s %-20s", short_form, long_form) >= HELP_COLUMN)
            printf("\n%*s", HELP_COLUMN - 1, "");
        printf(" %s\n%*s(%s)\n", setting->purpose, HELP_COLUMN, "", setting->variable);
    }
    puts("\nAn option overrides the variable in brackets, which also works with LD_PRELOAD.");
}

static int apply(const struct setting *setting, const char *given)
{
    const char *value = setting->argument ? given : "1";
    const char *fault = setting->check ? setting->check(&value) : NULL;

    if (!value[0])
        return tc_refuse("--%s is empty", setting->name);
    if (!fault && setenv(setting->variable, value, 1) != 0)
        fault = strerror(errno);
    return fault ? tc_refuse("--%s %s: %s", setting->name, given, fault) : TC_EXIT_DONE;
}

static int handle(int code, const char *word)
{
    for (size_t i = 0; i < TC_LENGTH(settings); i++)
        if (code == code_of(i))
            return apply(&settings[i], optarg);
    if (code == ':')
        return tc_refuse("%s needs a value; see 'tracecp run --help'", word);
    return tc_refuse("unknown option %s; see 'tracecp run --help'", word);
}

static bool captures(const char *way)
{
    const char *capture = getenv("TRACECP_CAPTURE");

    return capture && !strcmp(capture, way);
}

static bool has_seconds(const char *variable)
{
    const char *value = getenv(variable);
    int64_t nanoseconds;

    return value && tc_parse_seconds(value, &nanoseconds) && nanoseconds > 0;
}

/* The option that chooses a capture range besides --capture; or NULL. */
static const char *second_range(void)
{
    const char *range = getenv("TRACECP_RANGE");

    if ((captures("profiler") || captures("manual")) && range && range[0])
        return "range";
    if (!captures("manual"))
        return NULL;
    return has_seconds("TRACECP_DELAY")      ? "delay"
           : has_seconds("TRACECP_DURATION") ? "duration"
                                             : NULL;
}

char **tc_run_options_apply(int argc, char **argv, int *status)
{
    struct option options[TC_LENGTH(settings) + 2] = {{"help", no_argument, NULL, 'h'}};

    for (size_t i = 0; i < TC_LENGTH(settings); i++)
        options[i + 1] = (struct option){settings[i].name,
                                         settings[i].argument ? required_argument : no_argument,
                                         NULL, code_of(i)};
    for (;;) {
        const char *word = argv[optind];
        int code = getopt_long(argc, argv, "+:ho:ql:", options, NULL);

        if (code == -1)
            break;
        if (code == 'h') {
            print_help();
            *status = TC_EXIT_DONE;
            return NULL;
        }
        *status = handle(code, word);
        if (*status != TC_EXIT_DONE)
            return NULL;
    }
    if (optind == argc)
        *status = tc_refuse("no program given; see 'tracecp run --help'");
    else if (second_range())
        *status = tc_refuse("--capture %s and --%s cannot be used together",
                            getenv("TRACECP_CAPTURE"), second_range());
    else
        return argv + optind;
    return NULL;
}

bool tc_run_is_quiet(void)
{
    const char *value = getenv("TRACECP_QUIET");

    return value && value[0] && strcmp(value, "0") != 0;
}

const char *tc_run_live_command(void)
{
    return captures("manual") ? "start" : has_seconds("TRACECP_KEEP") ? "snapshot" : NULL;
}
