#ifndef TRACECP_HTML_TIMELINE_H
#define TRACECP_HTML_TIMELINE_H

#include "cli/html/replays.h"

/*
 * Finishes the layout, and writes the field "timeline", which page/model.js reads. `budget` is the
 * layout's, in items.
 */
void tc_write_timeline(struct tc_json *json, const struct tc_job *job, struct tc_layout *layout,
                       const struct tc_replays *replays, int64_t budget);

#endif
