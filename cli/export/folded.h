#ifndef TRACECP_EXPORT_FOLDED_H
#define TRACECP_EXPORT_FOLDED_H

#include "tracecp/job.h"

/* A line for each stack: its frames from the outside in, between semicolons, and nanoseconds. */
bool tc_write_folded(const struct tc_job *job, const struct tc_options *options, FILE *out,
                     struct tc_error *error);

#endif
