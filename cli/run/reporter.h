/*
 * The process that analyzes for `tracecp run`, so that nothing that befalls the analysis can change
 * the program's status. While the program runs, it reports on each capture range that ends.
 */
#ifndef TRACECP_CLI_RUN_REPORTER_H
#define TRACECP_CLI_RUN_REPORTER_H

#include <stdbool.h>
#include <sys/types.h>

struct tc_reporter {
    const char *folder;
    bool quiet;
    pid_t process;
    int pipe[2]; /* by which it hears of the program's end */
};

/* Takes the folder and the quietness from `reporter`. If this fails, tc_reporter_finish() makes up
 * for it. */
void tc_reporter_start(struct tc_reporter *reporter);

/* Has the reports written, and the summary printed, for a program that has ended so. */
void tc_reporter_finish(struct tc_reporter *reporter, pid_t program, int wait_status);

#endif
