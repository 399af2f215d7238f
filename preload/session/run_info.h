/* What the recording says about the run as a whole. */
#ifndef TRACECP_PRELOAD_SESSION_RUN_INFO_H
#define TRACECP_PRELOAD_SESSION_RUN_INFO_H

/* The command, label, host and rank. */
void tc_record_run_info(void);

/* Asking for versions is a CUDA call, so the tracer's thread does it once these are found. */
void tc_find_version_calls(void);
void tc_record_versions(void);

#endif
