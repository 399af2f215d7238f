/*
 * The events that another process or API can record. Each call that names one says so in its own
 * record, so that any part of a recording can be read without what came before.
 */
#ifndef TRACECP_PRELOAD_CALLS_SHARED_EVENTS_H
#define TRACECP_PRELOAD_CALLS_SHARED_EVENTS_H

#include "tracecp/calls.h"
#include "tracecp/recording.h"

/* After a call of a role with TC_NAMES_EVENT has returned. */
void tc_follow_shared_events(struct tc_call_record *record, enum tc_role role);

#endif
