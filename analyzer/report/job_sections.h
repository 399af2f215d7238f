/* The parts of a job's reports that need its ranks joined. */
#ifndef TRACECP_REPORT_JOB_SECTIONS_H
#define TRACECP_REPORT_JOB_SECTIONS_H

#include "tracecp/job.h"
#include "tracecp/report_parts.h"

void tc_print_joined_overview(struct tc_page page, const struct tc_joined *joined);
/* Returns how many it showed, and adds to `waits` those of that kind. */
size_t tc_print_job_fixes(struct tc_page page, const struct tc_job *job, size_t most, bool in_full,
                          size_t *waits);
void tc_print_joined_tables(struct tc_page page, const struct tc_joined *joined);

/* The field "job". */
void tc_json_joined(struct tc_json *json, const struct tc_job *job);

#endif
