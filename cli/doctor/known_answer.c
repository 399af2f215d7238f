/* Traces the spin program, and compares the recording with what that program is known to do. */
#include <string.h>

#include "cli/doctor/checks.h"
#include "cli/doctor/spin_program.h"
#include "cli/doctor/trial.h"

/* Far above the clocks' usual disagreement, which has a line of its own, and far below one kernel.
 */
#define TOLERANCE_NS 1000000

/* A shared GPU can stretch a kernel, so its length has no upper bound. */
static bool verify_kernel(const struct tc_trace *trace, const struct tc_op *kernel,
                          struct tc_error *error)
{
    const struct tc_call *launch = tc_call_of(trace, kernel);
    const struct tc_call *readback =
        launch ? tc_call_after(trace, TC_ROLE_COPY, launch->end_ns) : NULL;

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

static bool verify_trace(const struct tc_trace *trace, int64_t *total_ns, struct tc_error *error)
{
    int kernels = 0;

    for (uint32_t i = 0; i < trace->ops.count; i++) {
        const struct tc_op *op = &trace->ops.at[i];
        const char *name = tc_trace_text(trace, op->name);

        if (op->kind != TC_OP_KERNEL || !name || !strstr(name, TC_SPIN_KERNEL))
            continue;
        if (!verify_kernel(trace, op, error))
            return false;
        *total_ns += op->end_ns - op->start_ns;
        kernels++;
    }
    if (kernels == TC_SPIN_ROUNDS)
        return true;
    return tc_fail(error, "%d of %d kernels were recorded. %s", kernels, TC_SPIN_ROUNDS,
                   trace->notices.count ? tc_trace_text(trace, trace->notices.at[0].text) : "");
}

static bool passes(struct tc_trial trial, int64_t *total_ns, struct tc_error *error)
{
    bool right = tc_trial_run(&trial, error) && verify_trace(trial.trace, total_ns, error) &&
                 (trial.report_names_readback ||
                  tc_fail(error, "the report at exit does not name the read-back"));

    tc_trace_free(trial.trace);
    return right;
}

enum tc_health tc_check_known_answer(const struct tc_library *library)
{
    struct tc_error error;
    int64_t total_ns = 0;

    if (!passes((struct tc_trial){"known-answer", .library = library}, &total_ns, &error))
        return tc_diagnose(TC_BROKEN, "known answer",
                           "Fix what is marked above, stop any other profiler, and use a CUPTI "
                           "that matches the driver. For the test program's full report:\n"
                           "tracecp run -- tracecp doctor " TC_SPIN_ARGUMENT,
                           "%s", error.message);
    tc_diagnose(TC_HEALTHY, "known answer", NULL,
                "%d kernels of %d ms were recorded as %.2f ms each, and their read-back was found",
                TC_SPIN_ROUNDS, TC_SPIN_NS / 1000000, (double)total_ns / TC_SPIN_ROUNDS / 1e6);

    if (!passes((struct tc_trial){"only-preloaded", .library = library, .only_preloads = true},
                &total_ns, &error))
        return tc_diagnose(TC_IMPAIRED, "LD_PRELOAD",
                           "Use 'tracecp run', or set " TC_CUDA_INJECTION " to the library "
                           "as well. Otherwise a static runtime and the driver API go unseen.",
                           "the driver ignores " TC_CUDA_INJECTION " when the library sets it: %s",
                           error.message);
    return tc_diagnose(TC_HEALTHY, "LD_PRELOAD", NULL,
                       "is enough: the driver honours " TC_CUDA_INJECTION
                       " when the library sets it");
}
