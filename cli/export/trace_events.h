/* A job as events of the Trace Event Format, which Perfetto and Chromium read. */
#ifndef TRACECP_EXPORT_TRACE_EVENTS_H
#define TRACECP_EXPORT_TRACE_EVENTS_H

#include "tracecp/job.h"

/* `options` are those that made the job. */
bool tc_write_trace_events(const struct tc_job *job, const struct tc_options *options, FILE *out,
                           struct tc_error *error);

#endif
