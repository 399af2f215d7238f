#ifndef TRACECP_CLI_HTML_H
#define TRACECP_CLI_HTML_H

#include "tracecp/job.h"

/* Writes the report as one file that works offline. `options` are those that made the job. */
bool tc_job_write_html(const struct tc_job *job, const struct tc_options *options, FILE *out,
                       struct tc_error *error);

#endif
