/* Where the parts come from: a recording by its index, or a trace in memory. */
#ifndef TRACECP_PARTS_EVENTS_H
#define TRACECP_PARTS_EVENTS_H

#include "analyzer/prepare/prepared.h"
#include "tracecp/parts.h"

#define TC_NO_MEMORY "not enough memory to analyze it"

struct tc_events {
    struct tc_recording *recording;
    struct tc_trace *trace;
    struct tc_trace_index *index; /* of the trace */
    struct tc_pool pool;

    /* These are known of a trace once it has its index. */
    struct tc_interval span; /* the capture range, or else from the first event to the last */
    struct tc_ordered ordered;
};

/* What follows needs this first. */
bool tc_index_events(struct tc_events *events, struct tc_error *error);
/* About how many lie before a time, and the reverse. */
uint64_t tc_events_before(const struct tc_events *events, int64_t time_ns);
int64_t tc_time_after(const struct tc_events *events, uint64_t count);
/* All that runs, or is queued, in that time. Safe from several threads. NULL on error. */
struct tc_trace *tc_read_events(const struct tc_events *events, struct tc_interval time,
                                struct tc_error *error);

/* trace_index.c does those for a trace. */
void tc_index_trace(struct tc_events *events);
uint64_t tc_trace_events_before(const struct tc_trace *trace, int64_t time_ns);
struct tc_trace *tc_copy_part(const struct tc_events *events, struct tc_interval time);

#endif
