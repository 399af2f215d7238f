/* tracecp report */
#include <stdlib.h>
#include <string.h>

#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/format_option.h"
#include "cli/html/html.h"
#include "cli/suppress.h"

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
    OPTION_WHAT_IF = TC_OPTION_OWN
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
    struct tc_arguments given;
};

static int add_what_if(void *context, int option, char *text)
{
    struct request *request = context;
    char *equals = strrchr(text, '='), *end = NULL;
    double factor = equals ? strtod(equals + 1, &end) : -1;

    (void)option;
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

static int write_job(const struct tc_job *job, enum format format, const struct request *request)
{
    bool is_input = tc_protect_inputs(&job->inputs, request->given.output) ||
                    tc_protect_entries(&request->suppressions, request->given.output);
    FILE *out = is_input ? NULL : tc_open_output(request->given.output);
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
    int status = tc_close_output(out, request->given.output);
    return written || status != TC_EXIT_DONE ? status : tc_refuse("%s", error.message);
}

static int serve(struct request *request)
{

    int format =
        tc_choose_format(format_names, request->given.format, request->given.output, "report");
    struct tc_error error;
    struct tc_job job;

    if (format < 0)
        return TC_EXIT_BAD_INPUT;
    request->options.accept = tc_is_suppressed;
    request->options.context = &request->suppressions;
    struct tc_job_request wanted = {request->given.paths, request->given.path_count,
                                    &request->options, .keeps_analyses = format == FORMAT_HTML};
    int status = tc_job_analyze(&job, wanted, &error)
                     ? write_job(&job, (enum format)format, request)
                     : tc_refuse("%s", error.message);
    tc_job_free(&job);
    return status;
}

int tc_command_report(int argc, char **argv)
{
    static const struct option table[] = {{"what-if", required_argument, NULL, OPTION_WHAT_IF},
                                          TC_FINDING_OPTIONS,
                                          TC_COMMON_OPTIONS,
                                          {0}};
    struct request request = {0};
    struct tc_syntax syntax = {help,        table,   &request.options, &request.suppressions,
                               add_what_if, &request};
    int status;

    if (tc_parse_arguments(argc, argv, &syntax, &request.given, &status))
        status = serve(&request);
    tc_entries_free(&request.suppressions);
    return status;
}
