#ifndef TRACECP_CLI_REPORT_JOB_FOLDER_H
#define TRACECP_CLI_REPORT_JOB_FOLDER_H

#include "tracecp/job.h"

/*
 * Writes report.txt and report.json for each process under a folder and for all together, and
 * the summary to `out`, unless that is NULL. Returns the exit status.
 */
int tc_report_job(const char *folder, struct tc_known_reports *known, FILE *out);

#endif
