/* tracecp check */
#include <stdlib.h>
#include <string.h>

#include "cli/arguments.h"
#include "cli/check/check.h"
#include "cli/check/repository.h"
#include "cli/commands.h"
#include "cli/format_option.h"
#include "common/format.h"
#include "common/page.h"

#define LARGEST_LIMIT 1e12

enum {
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_SARIF
};

static const char *const format_names[] = {"text", "json", "sarif", NULL};

enum {
    OPTION_SYNCS_PER_STEP = TC_OPTION_OWN,
    OPTION_SYNCS,
    OPTION_GAIN,
    OPTION_HOST_GAIN,
    OPTION_LATE_GAIN,
    OPTION_BASELINE,
    OPTION_WRITE_BASELINE,
    OPTION_ALLOW_INCOMPLETE,
    OPTION_ROOT
};

static const char help[] =
    "Usage: tracecp check INPUT... [limits] [options]\n"
    "\n"
    "A gate for CI. With no limit given, it fails if any wait is worth fixing. Final\n"
    "waits and accepted findings do not count. The exit status is 0 if it passes, 1\n"
    "if it fails, and 2 if the input cannot decide it.\n"
    "\n"
    "  --max-syncs-per-step N\n"
    "                        at most N waits in the mean step; N may be a fraction\n"
    "  --max-syncs N         at most N waits in all\n"
    "  --max-gain GAIN       at most this much to gain from all waits: 5% or 20ms\n"
    "  --max-host-gain GAIN  at most this much of a step to gain from one host site\n"
    "  --max-late-gain GAIN  likewise from a late rank or a slow link, in a job\n"
    "  --baseline FILE       accept the sites in this file, as often as they ran then\n"
    "  --write-baseline FILE write that file from INPUT, and judge nothing\n" TC_SUPPRESS_HELP
    "  --allow-incomplete    let an incomplete or host-only recording pass\n"
    "  --format FORMAT       text (the default), json or sarif\n"
    "  -o, --output FILE     write there; .json and .sarif also set the format\n"
    "  --root DIR            the repository; the default is the one around here\n" TC_WINDOW_HELP;

struct request {
    struct tc_check check;
    struct tc_arguments given;
    const char *root, *baseline_output;
    bool has_baseline;
};

static bool parse_number(const char *text, const char *unit, double *number)
{
    char *end;

    *number = strtod(text, &end);
    return end != text && strcmp(end + strspn(end, " "), unit) == 0 && *number >= 0 &&
           *number <= LARGEST_LIMIT;
}

static int set_limit(struct tc_check *check, enum tc_limit_kind kind, double most)
{
    check->limits[kind] = (struct tc_limit){.is_set = true, .most = most};
    check->limits[TC_LIMIT_WORTH_FIXING].is_set = false;
    return TC_EXIT_DONE;
}

static int take_gain(struct tc_check *check, const char *option, const char *text,
                     enum tc_limit_kind as_share, enum tc_limit_kind as_time)
{
    double most;
    int64_t ns;

    if (parse_number(text, "%", &most) && most <= 100)
        return set_limit(check, as_share, most);
    if (tc_parse_time(text, &ns))
        return set_limit(check, as_time, (double)ns);
    return tc_refuse("%s '%s': give a percentage or a time, such as 5%% or 20ms", option, text);
}

static int take_limit(struct tc_check *check, int option, const char *text)
{
    double most;

    switch (option) {
    case OPTION_GAIN:
        return take_gain(check, "--max-gain", text, TC_LIMIT_GAIN_PERCENT, TC_LIMIT_GAIN_NS);
    case OPTION_HOST_GAIN:
        return take_gain(check, "--max-host-gain", text, TC_LIMIT_HOST_GAIN_PERCENT,
                         TC_LIMIT_HOST_GAIN_NS);
    case OPTION_LATE_GAIN:
        return take_gain(check, "--max-late-gain", text, TC_LIMIT_LATE_GAIN_PERCENT,
                         TC_LIMIT_LATE_GAIN_NS);
    case OPTION_SYNCS:
        if (!parse_number(text, "", &most) || text[strspn(text, "0123456789")])
            return tc_refuse("--max-syncs '%s': give a whole number, 0 or more", text);
        return set_limit(check, TC_LIMIT_SYNCS, most);
    default:
        if (!parse_number(text, "", &most))
            return tc_refuse("--max-syncs-per-step '%s': give a number such as 0, 2 or 0.1", text);
        return set_limit(check, TC_LIMIT_SYNCS_PER_STEP, most);
    }
}

static int take_option(void *context, int option, char *value)
{
    struct request *request = context;
    struct tc_check *check = &request->check;

    switch (option) {
    case OPTION_BASELINE:
        request->has_baseline = true;
        return tc_take_entries(&check->baseline, value);
    case OPTION_WRITE_BASELINE:
        request->baseline_output = value;
        return TC_EXIT_DONE;
    case OPTION_ALLOW_INCOMPLETE:
        check->allows_incomplete = true;
        return TC_EXIT_DONE;
    case OPTION_ROOT:
        request->root = value;
        return TC_EXIT_DONE;
    default:
        return take_limit(check, option, value);
    }
}

static const struct option table[] = {
    {"max-syncs-per-step", required_argument, NULL, OPTION_SYNCS_PER_STEP},
    {"max-syncs", required_argument, NULL, OPTION_SYNCS},
    {"max-gain", required_argument, NULL, OPTION_GAIN},
    {"max-host-gain", required_argument, NULL, OPTION_HOST_GAIN},
    {"max-late-gain", required_argument, NULL, OPTION_LATE_GAIN},
    {"baseline", required_argument, NULL, OPTION_BASELINE},
    {"write-baseline", required_argument, NULL, OPTION_WRITE_BASELINE},
    {"allow-incomplete", no_argument, NULL, OPTION_ALLOW_INCOMPLETE},
    {"root", required_argument, NULL, OPTION_ROOT},
    TC_FINDING_OPTIONS,
    TC_COMMON_OPTIONS,
    {0}};

/* What a baseline accepts depends on all the sites, and the gains depend on what it accepts. */
static bool analyze(struct tc_check *check, bool has_baseline, struct tc_error *error)
{
    struct tc_job_request request = {check->paths, check->path_count, &check->options,
                                     .keeps_analyses = has_baseline};

    check->options.accept = tc_check_accepts;
    check->options.context = check;
    if (!tc_job_analyze(&check->job, request, error))
        return false;
    check->sites = tc_sites_of(check->pool, &check->job);
    tc_baseline_match(check);
    if (!check->baseline_accepts_any)
        return true;

    struct tc_job first = check->job;
    bool is_revised = tc_job_revise(&check->job, &first, &check->options, error);
    tc_job_free(&first);
    if (is_revised)
        check->sites = tc_sites_of(check->pool, &check->job);
    return is_revised;
}

static FILE *open_output(const struct tc_check *check, const char *path)
{
    bool is_input = tc_protect_inputs(&check->job.inputs, path) ||
                    tc_protect_entries(&check->suppressions, path) ||
                    tc_protect_entries(&check->baseline, path);

    return is_input ? NULL : tc_open_output(path);
}

static int write_baseline(const struct tc_check *check, const char *path)
{
    struct tc_page page = {stderr, false};

    if (check->doubt)
        return tc_refuse("%s", check->doubt);
    FILE *out = open_output(check, path);
    if (!out)
        return TC_EXIT_BAD_INPUT;
    int64_t count = (int64_t)tc_baseline_write(check, out);
    if (tc_close_output(out, path) != TC_EXIT_DONE)
        return TC_EXIT_BAD_INPUT;
    for (uint32_t i = 0; i < check->warnings.count; i++)
        tc_line(page, TC_PLAIN, "tracecp: %s", check->warnings.at[i]);
    tc_mention_unused(&check->suppressions);
    tc_line(page, TC_PLAIN, "tracecp: wrote %s %s to %s", tc_count(count).text,
            tc_plural(count, "finding", "findings"), path);
    return TC_EXIT_DONE;
}

static int write_result(const struct tc_check *check, int format, const char *path)
{
    FILE *out = open_output(check, path);

    if (!out)
        return TC_EXIT_BAD_INPUT;
    if (format == FORMAT_JSON)
        tc_check_write_json(check, out);
    else if (format == FORMAT_SARIF)
        tc_check_write_sarif(check, out);
    else
        tc_check_write_text(check, out, tc_wants_colour(fileno(out)));
    /* The log of a failed job should say why, wherever the result went. */
    if (out != stdout)
        tc_check_write_text(check, stdout, tc_wants_colour(fileno(stdout)));
    tc_mention_unused(&check->suppressions);
    tc_mention_unused(&check->baseline);
    if (tc_close_output(out, path) != TC_EXIT_DONE)
        return TC_EXIT_BAD_INPUT;
    if (check->result == TC_UNDECIDED)
        return tc_refuse("%s", check->doubt);
    return check->result == TC_FAIL ? TC_EXIT_LIMIT_PASSED : TC_EXIT_DONE;
}

static int serve(struct request *request)
{
    struct tc_check *check = &request->check;
    int format =
        tc_choose_format(format_names, request->given.format, request->given.output, "check");
    struct tc_error error;

    if (format < 0)
        return TC_EXIT_BAD_INPUT;
    if (request->baseline_output &&
        (request->has_baseline || request->given.format || request->given.output ||
         !check->limits[TC_LIMIT_WORTH_FIXING].is_set))
        return tc_refuse("--write-baseline judges nothing, so it takes no limit, --baseline, "
                         "--format or --output");
    check->paths = request->given.paths;
    check->path_count = request->given.path_count;

    check->root = tc_find_root(check->pool, request->root, &error);
    if (!check->root || !analyze(check, request->has_baseline, &error))
        return tc_refuse("%s", error.message);
    tc_check_evidence(check);
    if (request->baseline_output)
        return write_baseline(check, request->baseline_output);
    tc_check_judge(check);
    return write_result(check, format, request->given.output);
}

static int serve_while_memory_lasts(struct request *request)
{
    jmp_buf on_failure;

    if (setjmp(on_failure) != 0)
        return tc_refuse("not enough memory");
    request->check.pool->on_failure = &on_failure;
    int status = serve(request);
    request->check.pool->on_failure = NULL;
    return status;
}

int tc_command_check(int argc, char **argv)
{
    struct tc_pool pool = {0};
    struct request request = {
        .check = {.pool = &pool, .limits[TC_LIMIT_WORTH_FIXING].is_set = true}};
    struct tc_syntax syntax = {
        help, table, &request.check.options, &request.check.suppressions, take_option, &request};
    int status;

    if (tc_parse_arguments(argc, argv, &syntax, &request.given, &status))
        status = serve_while_memory_lasts(&request);
    tc_job_free(&request.check.job);
    tc_entries_free(&request.check.suppressions);
    tc_entries_free(&request.check.baseline);
    tc_pool_clear(&pool);
    return status;
}
