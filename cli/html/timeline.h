#ifndef TRACECP_HTML_TIMELINE_H
#define TRACECP_HTML_TIMELINE_H

#include "common/json_writer.h"
#include "tracecp/analysis.h"

/*
 * Writes the field "timeline", which page/model.js reads, with about `budget` items at most.
 * Returns how much of the budget it used, or -1 if memory is short.
 */
int64_t tc_write_timeline(struct tc_json *json, const struct tc_trace *trace,
                          const struct tc_analysis *analysis, int64_t budget);

#endif
