#include "cli/arguments.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/commands.h"
#include "cli/suppress.h"
#include "common/array.h"

#define LARGEST_PART 500000000

bool tc_parse_time(const char *text, int64_t *ns)
{
    static const struct {
        const char *name;
        double ns;
    } units[] = {{"h", 3600e9}, {"min", 60e9},      {"s", 1e9}, {"ms", 1e6},
                 {"us", 1e3},   {"\xc2\xb5s", 1e3}, {"ns", 1}};
    char *unit;
    double number = strtod(text, &unit);

    if (unit == text)
        return false;
    unit += strspn(unit, " ");
    for (size_t i = 0; i < TC_LENGTH(units); i++) {
        double time = number * units[i].ns + 0.5;
        bool fits = strcmp(unit, units[i].name) == 0 || (number == 0 && !*unit);
        if (fits && number >= 0 && time < (double)TC_TIME_LIMIT) {
            *ns = (int64_t)time;
            return true;
        }
    }
    return false;
}

static int take_time(int64_t *ns, const char *if_zero)
{
    if (!tc_parse_time(optarg, ns))
        return tc_refuse("'%s' is not a time: give a number and its unit, such as 1.5s or 200ms",
                         optarg);
    return *ns == 0 && if_zero ? tc_refuse("%s", if_zero) : TC_EXIT_DONE;
}

static int take_part_size(uint64_t *events)
{
    char *end;
    long long count = strtoll(optarg, &end, 10);

    if (*end || count < 1 || count > LARGEST_PART)
        return tc_refuse("--part-size '%s': give a number of events from 1 to %d", optarg,
                         LARGEST_PART);
    *events = (uint64_t)count;
    return TC_EXIT_DONE;
}

static int take_option(int option, char **argv, const struct tc_syntax *syntax,
                       struct tc_arguments *arguments)
{
    struct tc_options *options = syntax->options;

    if (option >= TC_OPTION_OWN)
        return syntax->take_own(syntax->request, option, optarg);
    switch (option) {
    case 'o':
        arguments->output = optarg;
        return TC_EXIT_DONE;
    case TC_OPTION_FORMAT:
        arguments->format = optarg;
        return TC_EXIT_DONE;
    case TC_OPTION_SUPPRESS:
        return tc_take_entries(syntax->suppressions, optarg);
    case TC_OPTION_STEP:
        options->step = optarg;
        return TC_EXIT_DONE;
    case TC_OPTION_IDLE:
        options->idle = optarg;
        return TC_EXIT_DONE;
    case TC_OPTION_LATEST:
        tc_inputs_keep_latest();
        return TC_EXIT_DONE;
    case TC_OPTION_RANGE:
        options->range = optarg;
        return TC_EXIT_DONE;
    case TC_OPTION_FROM:
        return take_time(&options->from_ns, NULL);
    case TC_OPTION_TO:
        return take_time(&options->to_ns, "--to must be later than the start");
    case TC_OPTION_LAST:
        return take_time(&options->last_ns, "--last must be longer than 0");
    case TC_OPTION_PART_SIZE:
        return take_part_size(&options->part_events);
    case ':':
        return tc_refuse("%s needs a value; see 'tracecp %s --help'", argv[optind - 1], argv[0]);
    default:
        if (optopt > 0 && optopt < TC_OPTION_RANGE)
            return tc_refuse("unknown option -%c; see 'tracecp %s --help'", optopt, argv[0]);
        return tc_refuse("unknown option %s; see 'tracecp %s --help'", argv[optind - 1], argv[0]);
    }
}

bool tc_parse_arguments(int argc, char **argv, const struct tc_syntax *syntax,
                        struct tc_arguments *arguments, int *status)
{
    *status = TC_EXIT_DONE;
    for (int option; (option = getopt_long(argc, argv, ":ho:", syntax->table, NULL)) != -1;) {
        if (option == 'h') {
            fputs(syntax->help, stdout);
            return false;
        }
        *status = take_option(option, argv, syntax, arguments);
        if (*status != TC_EXIT_DONE)
            return false;
    }
    arguments->paths = argv + optind;
    arguments->path_count = (size_t)(argc - optind);
    if (arguments->path_count == 0)
        *status = tc_refuse("no input given; see 'tracecp %s --help'", argv[0]);
    return *status == TC_EXIT_DONE;
}

/* An archive's member is named as if the archive were a folder. */
static bool stat_input(const char *path, struct stat *status)
{
    char file[PATH_MAX];

    snprintf(file, sizeof file, "%s", path);
    while (stat(file, status) != 0) {
        char *slash = strrchr(file, '/');

        if (errno != ENOTDIR || !slash)
            return false;
        *slash = '\0';
    }
    return true;
}

int tc_protect_inputs(const struct tc_inputs *inputs, const char *output)
{
    struct stat target, input;

    if (!output || stat(output, &target) != 0 || !S_ISREG(target.st_mode))
        return TC_EXIT_DONE;
    for (size_t i = 0; i < inputs->count; i++)
        if (stat_input(inputs->at[i].path, &input) && input.st_dev == target.st_dev &&
            input.st_ino == target.st_ino)
            return tc_refuse("%s is an input, and will not be overwritten", output);
    return TC_EXIT_DONE;
}

FILE *tc_open_output(const char *path)
{
    FILE *out = !path || strcmp(path, "-") == 0 ? stdout : fopen(path, "we");

    if (!out)
        tc_refuse("cannot write %s: %s", path, strerror(errno));
    return out;
}

int tc_close_output(FILE *out, const char *path)
{
    if (out == stdout)
        return TC_EXIT_DONE;
    bool failed = ferror(out);
    if (fclose(out) != 0 || failed)
        return tc_refuse("cannot write %s: %s", path, strerror(errno));
    return TC_EXIT_DONE;
}
