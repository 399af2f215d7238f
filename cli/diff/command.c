/* tracecp diff */
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/diff/diff.h"
#include "cli/format_option.h"
#include "cli/suppress.h"

enum {
    FORMAT_TEXT,
    FORMAT_JSON
};

static const char *const format_names[] = {"text", "json", NULL};

static const char help[] =
    "Usage: tracecp diff BEFORE AFTER [options]\n"
    "\n"
    "Shows whether a fix worked: the time of both runs, the predicted gain beside the\n"
    "one achieved, and the waits, host sites and late ranks that are gone, new or\n"
    "changed. Each input is anything that 'tracecp report' reads.\n"
    "\n"
    "  --format FORMAT       text (the default) or json\n"
    "  -o, --output FILE     write there; .json also sets the format\n" TC_SUPPRESS_HELP
        TC_WINDOW_HELP;

struct request {
    struct tc_options options;
    struct tc_entries suppressions;
    struct tc_arguments given;
};

static bool work_out(struct tc_diff *diff, const struct tc_options *options, struct tc_error *error)
{
    jmp_buf on_failure;

    if (!tc_job_analyze(
            &diff->before.job,
            (struct tc_job_request){&diff->before.path, 1, options, .keeps_analyses = true},
            error) ||
        !tc_job_analyze(&diff->after.job,
                        (struct tc_job_request){&diff->after.path, 1, .options = options}, error))
        return false;
    if (setjmp(on_failure) != 0)
        return tc_fail(error, "not enough memory");
    diff->pool->on_failure = &on_failure;
    tc_diff_compare(diff);
    tc_diff_warn(diff);
    bool is_predicted = tc_diff_predict(diff, options, error);
    diff->pool->on_failure = NULL;
    return is_predicted;
}

static int write_diff(const struct tc_diff *diff, int format, const struct request *request)
{
    bool is_input = tc_protect_inputs(&diff->before.job.inputs, request->given.output) ||
                    tc_protect_inputs(&diff->after.job.inputs, request->given.output) ||
                    tc_protect_entries(&request->suppressions, request->given.output);
    FILE *out = is_input ? NULL : tc_open_output(request->given.output);

    if (!out)
        return TC_EXIT_BAD_INPUT;
    if (format == FORMAT_JSON)
        tc_diff_write_json(diff, out);
    else
        tc_diff_write_text(diff, out, tc_wants_colour(fileno(out)));
    tc_mention_unused(&request->suppressions);
    return tc_close_output(out, request->given.output);
}

static int serve(struct request *request)
{
    char **paths = request->given.paths;
    int format =
        tc_choose_format(format_names, request->given.format, request->given.output, "diff");
    struct tc_pool pool = {0};
    struct tc_error error;

    if (format < 0)
        return TC_EXIT_BAD_INPUT;
    if (request->given.path_count != 2)
        return tc_refuse("give two inputs, BEFORE and AFTER, not %zu; see 'tracecp diff --help'",
                         request->given.path_count);

    struct tc_diff diff = {.pool = &pool, .before.path = paths[0], .after.path = paths[1]};
    request->options.accept = tc_is_suppressed;
    request->options.context = &request->suppressions;
    int status = work_out(&diff, &request->options, &error) ? write_diff(&diff, format, request)
                                                            : tc_refuse("%s", error.message);
    tc_job_free(&diff.before.job);
    tc_job_free(&diff.after.job);
    tc_pool_clear(&pool);
    return status;
}

int tc_command_diff(int argc, char **argv)
{
    static const struct option table[] = {TC_FINDING_OPTIONS, TC_COMMON_OPTIONS, {0}};
    struct request request = {0};
    struct tc_syntax syntax = {help, table, &request.options, &request.suppressions, NULL, NULL};
    int status;

    if (tc_parse_arguments(argc, argv, &syntax, &request.given, &status))
        status = serve(&request);
    tc_entries_free(&request.suppressions);
    return status;
}
