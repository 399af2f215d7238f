/* Where a layout's calls and operations would be with some waits fixed, made part by part. */
#ifndef TRACECP_HTML_REPLAYS_H
#define TRACECP_HTML_REPLAYS_H

#include "cli/html/layout.h"
#include "common/json_writer.h"

struct tc_replays {
    const struct tc_layout *layout;
    const struct tc_report *report;
    TC_ARRAY(struct tc_scenario) scenarios; /* the most useful first */
    TC_ARRAY(uint32_t) items_done;          /* by row */
    bool has_begun;
};

/* After each tc_layout_add() of the process. */
void tc_replays_add(struct tc_replays *replays, const struct tc_shown_part *part);
/* The field "replays", which page/replay.js reads, with as many as suit `budget` items. */
void tc_write_replays(struct tc_json *json, const struct tc_replays *replays, int64_t budget);

#endif
