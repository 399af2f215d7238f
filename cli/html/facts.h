/* What the page says about reports, in the words of the text report. Every list is capped. */
#ifndef TRACECP_HTML_FACTS_H
#define TRACECP_HTML_FACTS_H

#include "common/json_writer.h"
#include "tracecp/job.h"

/* These write fields into an object that the caller has opened. */
void tc_write_job_facts(struct tc_json *json, const struct tc_job *job);
void tc_write_overview(struct tc_json *json, const struct tc_report *report);
void tc_write_findings_and_operations(struct tc_json *json, const struct tc_report *report);

#endif
