/*
 * From the handles that calls name to the trace's streams and event numbers. CUDA reuses handles,
 * and threads' records are not in one order of time, so which life of a handle a call meant is
 * known only at the end. Until then a call's `stream` and `event` are indexes of handles.
 */
#ifndef TRACECP_RECORDING_HANDLES_H
#define TRACECP_RECORDING_HANDLES_H

#include "analyzer/recording/recording.h"

/* Starts zeroed, but for the first two. */
struct tc_handles {
    const struct tc_recording *recording;
    struct tc_trace *trace;
    TC_ARRAY(struct tc_handle) all;
    TC_ARRAY(struct tc_life) lives;
    struct tc_map streams, default_streams, events; /* each leads into `all` */
    struct tc_map device_streams;                   /* to the trace's streams */
    struct tc_map devices, legacy_ids;              /* of contexts */
    uint16_t first_context;
    bool several_contexts;
};

/* Sets the call's stream and event, from its record. */
void tc_handles_note_call(struct tc_handles *handles, const struct tc_call_record *record,
                          struct tc_call *call);
/* For the create of a stream that is not itself in the trace. */
void tc_handles_note_birth(struct tc_handles *handles, const struct tc_call_record *create);

/* The trace's stream for one of CUPTI's, or TC_NONE if memory is short. */
uint32_t tc_handles_device_stream(struct tc_handles *handles, uint16_t context, uint32_t id);

/* Gives every call its real stream and event. The trace begins at this time. */
void tc_handles_settle(struct tc_handles *handles, int64_t from_ns);
void tc_handles_free(struct tc_handles *handles);

#endif
