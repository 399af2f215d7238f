/* A snapshot: a folder like a run's, with a copy of what each process has recorded so far. */
#ifndef TRACECP_CLI_LIVE_SNAPSHOT_H
#define TRACECP_CLI_LIVE_SNAPSHOT_H

#include "cli/live/processes.h"

/* Makes the folder if need be. It must lie outside the job's, and hold none of these processes. */
bool tc_prepare_snapshot(const tc_live_job *job, const char *job_folder, const char *folder,
                         struct tc_error *error);

/* Once the processes have answered. Each one's copy appears whole or not at all. */
bool tc_save_snapshot(tc_live_job *job, const char *folder, struct tc_error *error);

#endif
