/* All that the preloaded object asks of the analyzer. `folder` is a process's, as an absolute path.
 */
#ifndef TRACECP_EXIT_REPORT_H
#define TRACECP_EXIT_REPORT_H

#include "common/error.h"

/*
 * Analyzes the recording, and writes report.txt and report.json beside it. Prints progress and the
 * summary to descriptor 2, asking `may_print` each time. Needs up to 1 MiB of stack.
 */
bool tc_write_exit_report(const char *folder, bool (*may_print)(void), struct tc_error *error);

/* Whether the analysis needs so little memory that a program which is still running cannot miss it.
 */
bool tc_may_analyze_beside_program(const char *folder, bool is_in_its_process);

#define TC_ANALYSIS_DEFERRED                                                                       \
    "a recording has ended, but its analysis could take memory that the program needs, and waits " \
    "for the exit. To have it now, run: tracecp report "

/* Whether it is waiting for another process, and so uses no processor time though it advances. */
bool tc_analysis_waits_for_helper(void);

#endif
