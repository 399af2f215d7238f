/* One analyzed process as events of the Trace Event Format, which Perfetto and Chromium read. */
#ifndef TRACECP_EXPORT_TRACE_EVENTS_H
#define TRACECP_EXPORT_TRACE_EVENTS_H

#include "common/json_writer.h"
#include "tracecp/analysis.h"

/* Numbers that must not repeat in a file. All start from 0. */
struct tc_export {
    struct tc_json json; /* inside the array of events */
    int64_t processes, tracks, flows;
};

/* False if memory is short. */
bool tc_export_process(struct tc_export *export, const struct tc_trace *trace,
                       const struct tc_analysis *analysis);

#endif
