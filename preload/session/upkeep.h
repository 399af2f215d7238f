/* What the tracer's thread does: it keeps the timers, fetches records, seals and reports. */
#ifndef TRACECP_PRELOAD_SESSION_UPKEEP_H
#define TRACECP_PRELOAD_SESSION_UPKEEP_H

/* The thread's body, which lasts as long as the process. */
_Noreturn void tc_run_upkeep(void);

/* From the exiting thread. Each wakes the tracer's; the session's state tells when it is done. */
void tc_ask_to_seal(void);
void tc_ask_to_report(void);

/* The work itself, for a process in which that thread does not run. */
void tc_seal(void);
void tc_report(void);

#endif
