/* Traces the spin program, and compares the recording with what that program is
 * known to do. */
#include <errno.h>
#include <ftw.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/doctor/checks.h"
#include "cli/doctor/spin_program.h"
#include "cli/run/folder.h"
#include "common/array.h"
#include "tracecp/recording_reader.h"

/* Far above the clocks' usual disagreement, and far below one kernel. */
#define TOLERANCE_NS 1000000

struct trial {
    const struct tc_library *library;
    bool inject_beforehand; /* as `tracecp run` does; otherwise the library's
                               constructor has to */
    char folder[PATH_MAX];
    int64_t kernel_ns; /* measured, all rounds together */
};

static int start_spin_program(void *argument)
{
    static const char *const narrowing[] = {"TRACECP_CAPTURE", "TRACECP_RANGE", "TRACECP_DELAY",
                                            "TRACECP_DURATION", "TRACECP_MAX_SIZE"};
    const struct trial *trial = argument;
    char command[PATH_MAX];

    for (size_t i = 0; i < TC_LENGTH(narrowing); i++)
        unsetenv(narrowing[i]);
    if (!tc_foreign_injection(TC_CUDA_INJECTION))
        unsetenv(TC_CUDA_INJECTION);
    if (realpath("/proc/self/exe", command) && tc_set_preload(trial->library) &&
        (!trial->inject_beforehand || tc_set_injection(trial->library)) &&
        setenv("TRACECP_OUTPUT", trial->folder, 1) == 0 && setenv("TRACECP_QUIET", "1", 1) == 0)
        execl(command, "tracecp", "doctor", TC_SPIN_ARGUMENT, NULL);
    return tc_refuse("cannot start the test program: %s", strerror(errno));
}

static const struct tc_call *launch_of(const struct tc_trace *trace, const struct tc_op *op)
{
    for (uint32_t i = 0; i < trace->calls.count; i++)
        if (op->correlation && trace->calls.at[i].correlation == op->correlation)
            return &trace->calls.at[i];
    return NULL;
}

static const struct tc_call *readback_after(const struct tc_trace *trace, int64_t time_ns)
{
    const struct tc_call *first = NULL;

    for (uint32_t i = 0; i < trace->calls.count; i++) {
        const struct tc_call *call = &trace->calls.at[i];
        const char *name = tc_trace_text(trace, call->name);

        if (name && strstr(name, "cuMemcpyDtoH") && call->start_ns >= time_ns &&
            (!first || call->start_ns < first->start_ns))
            first = call;
    }
    return first;
}

/* A shared GPU can stretch a kernel, so its length has no upper bound. */
static bool verify_kernel(const struct tc_trace *trace, const struct tc_op *kernel,
                          struct tc_error *error)
{
    const struct tc_call *launch = launch_of(trace, kernel);
    const struct tc_call *readback = launch ? readback_after(trace, launch->end_ns) : NULL;

    if (!readback)
        return tc_fail(error, "a kernel's %s was not recorded", launch ? "read-back" : "launch");
    if (kernel->start_ns == TC_NO_TIME || kernel->end_ns == TC_NO_TIME ||
        kernel->end_ns - kernel->start_ns < TC_SPIN_NS - TOLERANCE_NS)
        return tc_fail(error, "a kernel was recorded as shorter than it ran");
    if (kernel->start_ns < launch->start_ns - TOLERANCE_NS ||
        kernel->end_ns > readback->end_ns + TOLERANCE_NS)
        return tc_fail(error, "the GPU's clock and the host's are more than 1 ms apart");
    return true;
}

static bool verify_trace(const struct tc_trace *trace, struct trial *trial, struct tc_error *error)
{
    int kernels = 0;

    for (uint32_t i = 0; i < trace->ops.count; i++) {
        const struct tc_op *op = &trace->ops.at[i];
        const char *name = tc_trace_text(trace, op->name);

        if (op->kind != TC_OP_KERNEL || !name || !strstr(name, TC_SPIN_KERNEL))
            continue;
        if (!verify_kernel(trace, op, error))
            return false;
        trial->kernel_ns += op->end_ns - op->start_ns;
        kernels++;
    }
    if (kernels == TC_SPIN_ROUNDS)
        return true;
    return tc_fail(error, "%d of %d kernels were recorded. %s", kernels, TC_SPIN_ROUNDS,
                   trace->notices.count ? tc_trace_text(trace, trace->notices.at[0].text) : "");
}

static bool find_output(const struct trial *trial, const char *pattern, char path[PATH_MAX])
{
    glob_t found;

    if (!tc_join_path(path, trial->folder, pattern) || glob(path, 0, NULL, &found) != 0)
        return false;
    snprintf(path, PATH_MAX, "%s", found.gl_pathv[0]);
    globfree(&found);
    return true;
}

static bool verify_report(const struct trial *trial, struct tc_error *error)
{
    char path[PATH_MAX], *text = NULL;
    size_t size = 0;
    FILE *file = find_output(trial, "*/report.json", path) ? fopen(path, "re") : NULL;

    if (!file)
        return tc_fail(error, "the program wrote no report when it ended");
    bool named = getdelim(&text, &size, '\0', file) > 0 && strstr(text, "\"scalar_readback\"");
    free(text);
    fclose(file);
    return named || tc_fail(error, "the report does not name the read-back");
}

static bool run_and_verify(struct trial *trial, struct tc_error *error)
{
    struct tc_error ending;
    char path[PATH_MAX];
    int status = 0;

    if (!tc_run_isolated(start_spin_program, trial, &status, &ending))
        return tc_fail(error, "the test program %s", ending.message);
    if (status != 0)
        return tc_fail(error, "the test program failed with status %d", status);
    if (!find_output(trial, "*/" TC_RECORDING_FILE, path))
        return tc_fail(error, "the test program ran, but nothing was recorded");

    struct tc_trace *trace = tc_recording_read(path, error);
    bool right = trace && verify_trace(trace, trial, error) && verify_report(trial, error);
    tc_trace_free(trace);
    return right;
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *place)
{
    (void)info, (void)kind, (void)place;
    return remove(path);
}

static bool passes(struct trial *trial, struct tc_error *error)
{
    if (!tc_make_temporary_folder(trial->folder, error))
        return false;
    bool right = run_and_verify(trial, error);
    nftw(trial->folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    return right;
}

enum tc_health tc_check_known_answer(const struct tc_library *library)
{
    struct trial prepared = {.library = library, .inject_beforehand = true};
    struct trial preloaded = {.library = library};
    struct tc_error error;

    if (!passes(&prepared, &error))
        return tc_diagnose(TC_BROKEN, "known answer",
                           "Fix what is marked above, stop any other profiler, and use a CUPTI "
                           "that matches the driver. For the test program's full report:\n"
                           "tracecp run -- tracecp doctor " TC_SPIN_ARGUMENT,
                           "%s", error.message);
    tc_diagnose(TC_HEALTHY, "known answer", NULL,
                "%d kernels of %d ms were recorded as %.2f ms each, and their "
                "read-back was found",
                TC_SPIN_ROUNDS, TC_SPIN_NS / 1000000,
                (double)prepared.kernel_ns / TC_SPIN_ROUNDS / 1e6);

    if (!passes(&preloaded, &error))
        return tc_diagnose(TC_IMPAIRED, "LD_PRELOAD",
                           "Use 'tracecp run', or set " TC_CUDA_INJECTION " to the library "
                           "as well. Otherwise a static runtime and the driver API go unseen.",
                           "the driver ignores " TC_CUDA_INJECTION " when the library sets it: %s",
                           error.message);
    return tc_diagnose(TC_HEALTHY, "LD_PRELOAD", NULL,
                       "is enough: the driver honours " TC_CUDA_INJECTION
                       " when the library sets it");
}
