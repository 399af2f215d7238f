#include "cli/doctor/trial.h"

#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/doctor/archive.h"
#include "cli/doctor/checks.h"
#include "cli/doctor/spin_program.h"
#include "cli/run/folder.h"
#include "common/array.h"
#include "tracecp/recording_reader.h"

struct attempt {
    const struct tc_trial *trial;
    char folder[PATH_MAX];
};

static bool set_variables(const struct attempt *attempt)
{
    static const char *const users_choices[] = {
        "TRACECP_CAPTURE",  "TRACECP_RANGE",   "TRACECP_DELAY",  "TRACECP_DURATION",
        "TRACECP_MAX_SIZE", "TRACECP_ANALYZE", "TRACECP_GRAPHS", "TRACECP_LABEL"};
    const struct tc_trial *trial = attempt->trial;

    for (size_t i = 0; i < TC_LENGTH(users_choices); i++)
        unsetenv(users_choices[i]);
    if (!tc_foreign_injection(TC_CUDA_INJECTION))
        unsetenv(TC_CUDA_INJECTION);
    if (!trial->library)
        return unsetenv("LD_PRELOAD") == 0;
    return tc_set_preload(trial->library) &&
           (trial->only_preloads || tc_set_injection(trial->library)) &&
           setenv("TRACECP_OUTPUT", attempt->folder, 1) == 0 &&
           setenv("TRACECP_QUIET", "1", 1) == 0 &&
           (!trial->call_records ||
            setenv("TRACECP_CUPTI_CALL_RECORDS", trial->call_records, 1) == 0);
}

static int start_program(void *argument)
{
    const struct attempt *attempt = argument;
    char command[PATH_MAX], output[PATH_MAX];

    if (realpath("/proc/self/exe", command) && set_variables(attempt) &&
        tc_join_path(output, attempt->folder, "stdout") && freopen(output, "w", stdout))
        execl(command, "tracecp", "doctor", TC_SPIN_ARGUMENT, attempt->trial->program, NULL);
    return tc_refuse("cannot start the test program: %s", strerror(errno));
}

static bool find_output(const struct attempt *attempt, const char *pattern, char path[PATH_MAX])
{
    glob_t found;

    if (!tc_join_path(path, attempt->folder, pattern) || glob(path, 0, NULL, &found) != 0)
        return false;
    snprintf(path, PATH_MAX, "%s", found.gl_pathv[0]);
    globfree(&found);
    return true;
}

/* NULL if there is none; the caller frees it. */
static char *read_output(const struct attempt *attempt, const char *pattern)
{
    char path[PATH_MAX], *text = NULL;
    size_t size = 0;
    FILE *file = find_output(attempt, pattern, path) ? fopen(path, "re") : NULL;

    if (file && getdelim(&text, &size, '\0', file) <= 0) {
        free(text);
        text = NULL;
    }
    if (file)
        fclose(file);
    return text;
}

static bool run_in_folder(struct tc_trial *trial, struct attempt *attempt, struct tc_error *error)
{
    struct tc_error ending;
    char path[PATH_MAX];

    if (!tc_run_isolated(start_program, attempt, &trial->status, &ending))
        return tc_fail(error, "the test program %s", ending.message);
    if (trial->status != 0)
        return tc_fail(error, "the test program failed with status %d", trial->status);

    char *printed = read_output(attempt, "stdout"), *report = read_output(attempt, "*/report.json");
    trial->printed = printed ? strtoll(printed, NULL, 10) : 0;
    trial->report_names_readback = report && strstr(report, "\"scalar_readback\"");
    free(printed);
    free(report);
    if (!trial->library)
        return true;
    if (!find_output(attempt, "*/" TC_RECORDING_FILE, path))
        return tc_fail(error, "the test program ran, but nothing was recorded");
    trial->trace = tc_recording_read(path, error);
    tc_archive_take(path, trial->name);
    return trial->trace != NULL;
}

bool tc_trial_run(struct tc_trial *trial, struct tc_error *error)
{
    struct attempt attempt = {.trial = trial};

    if (!tc_make_temporary_folder(attempt.folder, error))
        return false;
    bool has_run = run_in_folder(trial, &attempt, error);
    tc_remove_folder(attempt.folder);
    return has_run;
}

const struct tc_call *tc_call_of(const struct tc_trace *trace, const struct tc_op *op)
{
    for (uint32_t i = 0; i < trace->calls.count; i++)
        if (op->correlation && trace->calls.at[i].correlation == op->correlation)
            return &trace->calls.at[i];
    return NULL;
}

const struct tc_call *tc_call_after(const struct tc_trace *trace, enum tc_role role,
                                    int64_t time_ns)
{
    const struct tc_call *first = NULL;

    for (uint32_t i = 0; i < trace->calls.count; i++) {
        const struct tc_call *call = &trace->calls.at[i];

        if (call->role == role && call->start_ns >= time_ns &&
            (!first || call->start_ns < first->start_ns))
            first = call;
    }
    return first;
}
