/* tracecp export */
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/export/folded.h"
#include "cli/export/trace_events.h"
#include "cli/format_option.h"

enum {
    FORMAT_JSON,
    FORMAT_FOLDED
};

static const char *const format_names[] = {"json", "folded", NULL};

static const char help[] =
    "Usage: tracecp export INPUT... -o FILE [options]\n"
    "\n"
    "Writes a timeline that Perfetto opens: threads, streams, the critical path,\n"
    "the findings, and flows for launches and syncs. Or writes the critical path as\n"
    "folded stacks, which flame-graph tools read.\n"
    "\n"
    "  --format FORMAT       json (the timeline, and the default) or folded\n"
    "  -o, --output FILE     write there; - is standard output; .folded also sets the\n"
    "                        format\n" TC_WINDOW_HELP;

struct request {
    struct tc_options options;
    struct tc_arguments given;
};

static int write_job(const struct tc_job *job, int format, const struct request *request)
{
    const char *path = request->given.output;
    FILE *out = tc_protect_inputs(&job->inputs, path) ? NULL : tc_open_output(path);
    struct tc_error error;

    if (!out)
        return TC_EXIT_BAD_INPUT;
    bool written = format == FORMAT_FOLDED
                       ? tc_write_folded(job, &request->options, out, &error)
                       : tc_write_trace_events(job, &request->options, out, &error);
    int status = tc_close_output(out, path);
    return written || status != TC_EXIT_DONE ? status : tc_refuse("%s", error.message);
}

int tc_command_export(int argc, char **argv)
{
    static const struct option table[] = {
        {"format", required_argument, NULL, TC_OPTION_FORMAT}, TC_COMMON_OPTIONS, {0}};
    struct request request = {0};
    struct tc_syntax syntax = {.help = help, .table = table, .options = &request.options};
    struct tc_error error;
    struct tc_job job;
    int status;

    if (!tc_parse_arguments(argc, argv, &syntax, &request.given, &status))
        return status;
    int format =
        tc_choose_format(format_names, request.given.format, request.given.output, "export");
    if (format < 0)
        return TC_EXIT_BAD_INPUT;
    if (!request.given.output && format == FORMAT_JSON)
        return tc_refuse("no output given: add -o FILE.json, or -o - for standard output");
    struct tc_job_request wanted = {request.given.paths, request.given.path_count, &request.options,
                                    .keeps_analyses = true};
    status = tc_job_analyze(&job, wanted, &error) ? write_job(&job, format, &request)
                                                  : tc_refuse("%s", error.message);
    tc_job_free(&job);
    return status;
}
