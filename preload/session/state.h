/* The life of a process's recording, from its first use of CUDA to the report. */
#ifndef TRACECP_PRELOAD_SESSION_STATE_H
#define TRACECP_PRELOAD_SESSION_STATE_H

#include "preload/system/system.h"

/* In order of time: only `tracecp stop` goes back, to waiting. state.c has the moves. */
enum tc_session_state {
    TC_SESSION_IDLE,    /* CUDA has not been used */
    TC_SESSION_OPENING, /* one thread creates the recording, and others wait for it */
    TC_SESSION_WAITING, /* for the capture range */
    TC_SESSION_RECORDING,
    TC_SESSION_STOPPED, /* no more calls are recorded */
    TC_SESSION_SEALING, /* the last device records are being fetched */
    TC_SESSION_SEALED,  /* the recording is final */
    TC_SESSION_REPORTING,
    TC_SESSION_DONE, /* also where there is no recording, as in a forked child */
};

extern int tc_session_current_state;

static inline enum tc_session_state tc_session_state(void)
{
    return (enum tc_session_state)TC_LOAD(tc_session_current_state);
}

static inline bool tc_session_is_over(void)
{
    return tc_session_state() >= TC_SESSION_STOPPED;
}

/* False if the present state does not lead there, so that of several threads only one succeeds. */
bool tc_session_move(enum tc_session_state to);

#endif
