/* tracecp export */
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/export/trace_events.h"
#include "common/progress.h"
#include "tracecp/job.h"

static const char help[] =
    "Usage: tracecp export INPUT... -o FILE.json [options]\n"
    "\n"
    "Writes a timeline that Perfetto opens: threads, streams, the critical path,\n"
    "the findings, and flows for launches and syncs.\n"
    "\n"
    "  -o, --output FILE     write there; - is standard output\n" TC_WINDOW_HELP;

struct request {
    struct tc_options options;
    struct tc_arguments given;
};

static bool begin_file(struct tc_export *export, const char *path)
{
    export->json.out = tc_open_output(path);
    if (!export->json.out)
        return false;
    tc_json_open_object(&export->json, NULL);
    tc_json_string(&export->json, "displayTimeUnit", "ns");
    tc_json_open_array(&export->json, "traceEvents");
    return true;
}

/* The file is opened once there is something to write, so that bad input leaves it as it was. */
static int export_input(struct tc_export *export, const struct tc_input *input,
                        const struct request *request)
{
    struct tc_error error;
    struct tc_loaded loaded;
    int status = TC_EXIT_DONE;

    if (!tc_load(&loaded, input, &request->options, &error))
        return tc_refuse("%s", error.message);
    if (!export->json.out && !begin_file(export, request->given.output))
        status = TC_EXIT_BAD_INPUT;
    else if (!tc_export_process(export, loaded.trace, loaded.analysis))
        status = tc_refuse("%s: not enough memory to export it", input->path);
    tc_report_free(tc_unload(&loaded));
    return status;
}

static int export_all(const struct tc_inputs *inputs, const struct request *request)
{
    struct tc_progress progress = tc_progress_start(false);
    struct tc_export export = {0};
    int status = TC_EXIT_DONE;
    char stage[80];

    for (size_t i = 0; status == TC_EXIT_DONE && i < inputs->count; i++) {
        snprintf(stage, sizeof stage, "exporting process %zu of %zu", i + 1, inputs->count);
        tc_progress_stage(stage, &progress);
        status = export_input(&export, &inputs->at[i], request);
    }
    if (!export.json.out)
        return status;
    if (status == TC_EXIT_DONE) {
        tc_json_close_array(&export.json);
        tc_json_close_object(&export.json);
    }
    int closed = tc_close_output(export.json.out, request->given.output);
    return status != TC_EXIT_DONE ? status : closed;
}

int tc_command_export(int argc, char **argv)
{
    static const struct option table[] = {TC_COMMON_OPTIONS, {0}};
    struct request request = {0};
    struct tc_syntax syntax = {.help = help, .table = table, .options = &request.options};
    struct tc_inputs inputs = {0};
    struct tc_error error;
    int status;

    if (!tc_parse_arguments(argc, argv, &syntax, &request.given, &status))
        return status;
    if (!request.given.output)
        return tc_refuse("no output given: add -o FILE.json, or -o - for standard output");
    for (size_t i = 0; status == TC_EXIT_DONE && i < request.given.path_count; i++)
        if (!tc_inputs_find(&inputs, request.given.paths[i], &error))
            status = tc_refuse("%s", error.message);
    if (status == TC_EXIT_DONE)
        status = tc_protect_inputs(&inputs, request.given.output);
    if (status == TC_EXIT_DONE)
        status = export_all(&inputs, &request);
    tc_inputs_free(&inputs);
    return status;
}
