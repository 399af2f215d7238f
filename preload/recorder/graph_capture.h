/* Which streams are being captured into a graph: what is queued on them does not run. */
#ifndef TRACECP_PRELOAD_RECORDER_GRAPH_CAPTURE_H
#define TRACECP_PRELOAD_RECORDER_GRAPH_CAPTURE_H

#include "preload/system/system.h"
#include "tracecp/calls.h"
#include "tracecp/recording.h"

extern uint32_t tc_streams_in_capture;

static inline bool tc_is_capturing_graph(void)
{
    return TC_LOAD(tc_streams_in_capture) != 0;
}

/* Takes a call that had its effect, and marks it if it was captured. */
void tc_follow_graph_capture(struct tc_call_record *record, enum tc_role role);

#endif
