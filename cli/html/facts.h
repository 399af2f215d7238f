/* What the page says about reports, in the words of the text report. Every list is capped. */
#ifndef TRACECP_HTML_FACTS_H
#define TRACECP_HTML_FACTS_H

#include "common/json_writer.h"
#include "tracecp/job.h"

#define TC_MOST_SHOWN_FINDINGS 200
#define TC_MOST_SHOWN_SITES 100 /* host sites, and likewise launch sites */

/* These write fields into an object that the caller has opened. */
void tc_write_overview(struct tc_json *json, const struct tc_report *report);
void tc_write_sites_and_operations(struct tc_json *json, const struct tc_report *report);

#endif
