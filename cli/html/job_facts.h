#ifndef TRACECP_HTML_JOB_FACTS_H
#define TRACECP_HTML_JOB_FACTS_H

#include "common/json_writer.h"
#include "common/pool.h"
#include "tracecp/job.h"

/* What the page says of all processes together, into an object that the caller has opened. */
void tc_write_job_facts(struct tc_json *json, const struct tc_job *job, struct tc_pool *pool);

#endif
