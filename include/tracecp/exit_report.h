/* All that the preloaded object asks of the analyzer. */
#ifndef TRACECP_EXIT_REPORT_H
#define TRACECP_EXIT_REPORT_H

#include "tracecp/error.h"

/*
 * Analyzes the recording in a process's folder (an absolute path), and writes report.txt and
 * report.json beside it. Unless quiet, prints progress and the summary to descriptor 2.
 * Needs up to 1 MiB of stack.
 */
bool tc_write_exit_report(const char *folder, bool quiet, struct tc_error *error);

#endif
