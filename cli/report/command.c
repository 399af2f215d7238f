/* tracecp report */
#include <stdlib.h>
#include <string.h>

#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/html/html.h"
#include "cli/report/format_option.h"
#include "cli/suppress/suppress.h"

#define MOST_WHAT_IFS 32
#define LARGEST_FACTOR 1000

enum format {
    FORMAT_TEXT,
    FORMAT_SUMMARY,
    FORMAT_JSON,
    FORMAT_HTML
};

static const char *const format_names[] = {"text", "summary", "json", "html", NULL};

enum {
    OPTION_FORMAT = TC_OPTION_OWN,
    OPTION_SUPPRESS,
    OPTION_WHAT_IF
};

static const char help[] =
    "Usage: tracecp report INPUT... [options]\n"
    "\n"
    "Analyzes an output folder, a recording, a PyTorch profiler trace (.json,\n"
    ".json.gz), an Nsight Systems SQLite export, or a folder of one for each rank.\n"
    "\n"
    "  --format FORMAT       text (the default), summary, json or html\n"
    "  -o, --output FILE     write there; .json and .html also set the format\n" TC_SUPPRESS_HELP
        TC_WINDOW_HELP
    "  --what-if PATTERN=X   the run time if the kernels, calls and host spans whose\n"
    "                        names contain PATTERN took X times as long\n";

struct request {
    struct tc_options options;
    struct tc_what_if what_ifs[MOST_WHAT_IFS];
    struct tc_entries suppressions;
    const char *format, *output;
    bool wants_help;
};

static int add_what_if(struct request *request, char *text)
{
    char *equals = strrchr(text, '='), *end = NULL;
    double factor = equals ? strtod(equals + 1, &end) : -1;

    if (!equals || equals == text || end == equals + 1 || *end ||
        !(factor >= 0 && factor <= LARGEST_FACTOR))
        return tc_refuse(
            "--what-if '%s': give a pattern and a factor from 0 to %d, such as 'gemm=0.5'", text,
            LARGEST_FACTOR);
    if (request->options.what_if_count == MOST_WHAT_IFS)
        return tc_refuse("--what-if can be given at most %d times", MOST_WHAT_IFS);
    *equals = '\0';
    request->what_ifs[request->options.what_if_count++] =
        (struct tc_what_if){.pattern = text, .factor = factor};
    request->options.what_ifs = request->what_ifs;
    return TC_EXIT_DONE;
}

static int parse(int argc, char **argv, struct request *request)
{
    static const struct option options[] = {{"format", required_argument, NULL, OPTION_FORMAT},
                                            {"output", required_argument, NULL, 'o'},
                                            {"what-if", required_argument, NULL, OPTION_WHAT_IF},
                                            {"suppress", required_argument, NULL, OPTION_SUPPRESS},
                                            {"help", no_argument, NULL, 'h'},
                                            TC_WINDOW_OPTIONS,
                                            {0}};
    int status = TC_EXIT_DONE;

    for (int option; status == TC_EXIT_DONE &&
                     (option = getopt_long(argc, argv, ":ho:", options, NULL)) != -1;) {
        if (option == OPTION_FORMAT)
            request->format = optarg;
        else if (option == 'o')
            request->output = optarg;
        else if (option == 'h')
            request->wants_help = true;
        else if (option == OPTION_SUPPRESS)
            status = tc_take_entries(&request->suppressions, optarg);
        else if (option == OPTION_WHAT_IF)
            status = add_what_if(request, optarg);
        else
            status = tc_take_common_option(option, argv, &request->options);
    }
    return status;
}

static int write_job(const struct tc_job *job, enum format format, const struct request *request)
{
    bool is_input = tc_protect_inputs(&job->inputs, request->output) ||
                    tc_protect_entries(&request->suppressions, request->output);
    FILE *out = is_input ? NULL : tc_open_output(request->output);
    struct tc_error error;
    bool written = true;

    if (!out)
        return TC_EXIT_BAD_INPUT;
    struct tc_text_style style = {.colour = tc_wants_colour(fileno(out))};
    if (format == FORMAT_HTML)
        written = tc_job_write_html(job, &request->options, out, &error);
    else if (format == FORMAT_JSON)
        tc_job_write_json(job, out);
    else if (format == FORMAT_SUMMARY)
        tc_job_write_summary(job, out, style);
    else
        tc_job_write_text(job, out, style);
    tc_mention_unused(&request->suppressions);
    int status = tc_close_output(out, request->output);
    return written || status != TC_EXIT_DONE ? status : tc_refuse("%s", error.message);
}

static int serve(struct request *request, char **paths, size_t path_count)
{
    int format = tc_choose_format(format_names, request->format, request->output, "report");
    struct tc_error error;
    struct tc_job job;

    if (format < 0)
        return TC_EXIT_BAD_INPUT;
    if (path_count == 0)
        return tc_refuse("no input given; see 'tracecp report --help'");
    request->options.accept = tc_is_suppressed;
    request->options.context = &request->suppressions;
    int status = tc_job_analyze(&job, paths, path_count, &request->options, &error)
                     ? write_job(&job, (enum format)format, request)
                     : tc_refuse("%s", error.message);
    tc_job_free(&job);
    return status;
}

int tc_command_report(int argc, char **argv)
{
    struct request request = {0};
    int status = parse(argc, argv, &request);

    if (status == TC_EXIT_DONE && request.wants_help)
        fputs(help, stdout);
    else if (status == TC_EXIT_DONE)
        status = serve(&request, argv + optind, (size_t)(argc - optind));
    tc_entries_free(&request.suppressions);
    return status;
}
