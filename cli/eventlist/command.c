#include <getopt.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/eventlist/event_list.h"

static const char help[] =
    "Usage: tracecp path EVENTS.json [--format text|json]\n\n"
    "Prints the critical path of a plain event list: a JSON array, or\n"
    "{\"events\": [...]}, of\n\n"
    "  {\"event_id\": \"h2d\", \"resource\": \"copy\", \"start_ms\": 4, \"end_ms\": 6,\n"
    "   \"predecessors\": [\"prepare\"]}\n\n"
    "An event follows its predecessors and the event before it on its resource.\n"
    "Give - to read the list from standard input.\n";

static int print_path(const char *path, bool as_json)
{
    struct tc_event_list list;
    struct tc_error error;
    bool ok = tc_event_list_read(&list, path, &error) && tc_event_list_solve(&list, &error);

    if (ok)
        (as_json ? tc_event_list_write_json : tc_event_list_write_text)(&list, stdout);
    tc_event_list_free(&list);
    return ok ? TC_EXIT_DONE : tc_refuse("%s", error.message);
}

int tc_command_path(int argc, char **argv)
{
    static const struct option options[] = {
        {"format", required_argument, NULL, 'f'}, {"help", no_argument, NULL, 'h'}, {0}};
    const char *format = "text";

    opterr = 0;
    for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        if (option == 'h') {
            fputs(help, stdout);
            return TC_EXIT_DONE;
        }
        if (option == ':')
            return tc_refuse("--format needs a value: text or json");
        if (option != 'f')
            return tc_refuse("unknown option '%s'; see 'tracecp path --help'", argv[optind - 1]);
        format = optarg;
    }
    if (strcmp(format, "text") != 0 && strcmp(format, "json") != 0)
        return tc_refuse("unknown format '%s'; 'tracecp path' writes text or json", format);
    if (argc - optind != 1)
        return tc_refuse("'tracecp path' takes one event list; see 'tracecp path --help'");
    return print_path(strcmp(argv[optind], "-") == 0 ? "/dev/stdin" : argv[optind],
                      strcmp(format, "json") == 0);
}
