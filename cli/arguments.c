#include "cli/arguments.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "analyzer/util/array.h"
#include "cli/commands.h"

bool tc_parse_time(const char *text, int64_t *ns)
{
    static const struct {
        const char *name;
        double ns;
    } units[] = {{"s", 1e9}, {"ms", 1e6}, {"us", 1e3}, {"\xc2\xb5s", 1e3}, {"ns", 1}};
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

int tc_take_common_option(int option, char **argv, struct tc_options *options)
{
    switch (option) {
    case TC_OPTION_RANGE:
        options->range = optarg;
        return TC_EXIT_DONE;
    case TC_OPTION_FROM:
    case TC_OPTION_TO:
        if (!tc_parse_time(optarg, option == TC_OPTION_FROM ? &options->from_ns : &options->to_ns))
            return tc_refuse(
                "'%s' is not a time: give a number and its unit, such as 1.5s or 200ms", optarg);
        if (option == TC_OPTION_TO && options->to_ns == 0)
            return tc_refuse("--to must be later than the start");
        return TC_EXIT_DONE;
    case ':':
        return tc_refuse("%s needs a value; see 'tracecp %s --help'", argv[optind - 1], argv[0]);
    default:
        if (optopt > 0 && optopt < TC_OPTION_RANGE)
            return tc_refuse("unknown option -%c; see 'tracecp %s --help'", optopt, argv[0]);
        return tc_refuse("unknown option %s; see 'tracecp %s --help'", argv[optind - 1], argv[0]);
    }
}

int tc_protect_inputs(const struct tc_inputs *inputs, const char *output)
{
    struct stat target, input;

    if (!output || stat(output, &target) != 0 || !S_ISREG(target.st_mode))
        return TC_EXIT_DONE;
    for (size_t i = 0; i < inputs->count; i++)
        if (stat(inputs->at[i].path, &input) == 0 && input.st_dev == target.st_dev &&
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
