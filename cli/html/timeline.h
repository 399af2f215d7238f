#ifndef TRACECP_HTML_TIMELINE_H
#define TRACECP_HTML_TIMELINE_H

#include "cli/html/layout.h"
#include "common/json_writer.h"

/*
 * Finishes the layout, and writes the field "timeline", which page/model.js reads. `whole` is the
 * one part that the layout was made of, which gives replays for about `budget` items; or NULL.
 */
void tc_write_timeline(struct tc_json *json, const struct tc_job *job, struct tc_layout *layout,
                       const struct tc_shown_part *whole, int64_t budget);

#endif
