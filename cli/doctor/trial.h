/* One run of a test program, whose recording is kept for the archive. */
#ifndef TRACECP_CLI_DOCTOR_TRIAL_H
#define TRACECP_CLI_DOCTOR_TRIAL_H

#include "cli/run/environment.h"
#include "tracecp/trace.h"

struct tc_trial {
    const char *name;                 /* of its recording in the archive */
    const char *program;              /* as for tc_spin_program() */
    const struct tc_library *library; /* NULL runs it untraced */
    bool only_preloads;               /* and leaves the injection variable to the library */
    const char *call_records;         /* the value of TRACECP_CUPTI_CALL_RECORDS, or NULL */

    int status;
    int64_t printed; /* the number on its stdout */
    bool report_names_readback;
    struct tc_trace *trace; /* the caller frees it */
};

/* Fails unless the program succeeds and, if traced, leaves a recording that can be read. */
bool tc_trial_run(struct tc_trial *trial, struct tc_error *error);

/* The outermost call that submitted it, or NULL. */
const struct tc_call *tc_call_of(const struct tc_trace *trace, const struct tc_op *op);
/* The first call in this role that starts at this time or later, or NULL. */
const struct tc_call *tc_call_after(const struct tc_trace *trace, enum tc_role role,
                                    int64_t time_ns);

#endif
