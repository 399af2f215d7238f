/*
 * Events as rows of items that do not overlap, from the parts of one process or from the ranks of
 * a job. Where there are too many, short neighbours share an item, except in a few stretches that
 * keep every event.
 */
#ifndef TRACECP_HTML_LAYOUT_H
#define TRACECP_HTML_LAYOUT_H

#include "cli/pictures/parts.h"

#define TC_MOST_DETAILED_FINDINGS 6
#define TC_MOST_DETAILS (TC_MOST_DETAILED_FINDINGS + TC_MOST_SLOW_STEPS + 1)

/* The kinds of row, in the order in which a track stacks them. */
enum tc_band {
    TC_BAND_PATH,
    TC_BAND_ASYNC_RANGE,
    TC_BAND_RANGE,
    TC_BAND_FUNCTION,
    TC_BAND_OPERATOR,
    TC_BAND_HOST,
    TC_BAND_CALL,
    TC_BAND_INNER,
    TC_BAND_DEVICE,
    TC_BAND_COUNT
};

/* What equal events share. It is interned by its bytes, so it has no padding. */
struct tc_label {
    uint64_t bytes;
    uint32_t name, edge; /* in the layout's texts, or TC_NONE */
    uint32_t category, finding, host_site;
    uint32_t track; /* where a segment of the path lies */
};

struct tc_item {
    int64_t start_ns, end_ns, busy_ns;
    uint32_t first, last, count; /* of the trace's calls or operations */
    uint32_t label;              /* of one of them */
    uint32_t link_row, link;     /* the item that launched an operation, or released a call */
};

/* A thread or a stream. It is interned by its bytes. */
struct tc_track {
    uint32_t name, process;
};

struct tc_row {
    uint32_t track; /* TC_NONE for the path */
    uint32_t depth; /* in its band */
    enum tc_band band;
    uint32_t first_item; /* items are numbered through all rows */
    TC_ARRAY(struct tc_item) items;
};

struct tc_detail {
    int64_t centre_ns;
    struct tc_interval time; /* in which every track has every event */
    bool is_needed;
};

struct tc_layout {
    struct tc_pool *pool;
    TC_ARRAY(struct tc_row) rows; /* the path comes first */
    struct tc_interner *texts, *labels, *tracks;
    struct tc_detail details[TC_MOST_DETAILS];
    uint32_t detail_count;
    int64_t events_in_detail;         /* in each, of one process */
    int64_t events, merged, left_out; /* the path and the host's time are not events */

    struct tc_row_state *states;
    struct tc_map *top_rows; /* by track and band */
    unsigned short seed[3];
};

/* `report` is the process's or the job's. Each process may have `budget` items in all. */
void tc_layout_start(struct tc_layout *layout, struct tc_pool *pool, const struct tc_report *report,
                     int64_t budget);
/* Keeps up to `budget` events as they are. With more, it makes about that many items. */
void tc_layout_add(struct tc_layout *layout, const struct tc_shown_part *part, int64_t budget);
/* The job's path on a process that is not read. */
void tc_layout_add_outline(struct tc_layout *layout, const struct tc_job *job, size_t process);
void tc_layout_finish(struct tc_layout *layout);

const char *tc_layout_text(const struct tc_layout *layout, uint32_t text); /* NULL for TC_NONE */

/* The moments to keep every event around: the worst waits, the slowest steps, the steady state. */
void tc_choose_details(struct tc_layout *layout, const struct tc_report *report);
/* Fills in those stretches that lie in this part, in its own times, and returns their number. */
uint32_t tc_details_in(struct tc_layout *layout, const struct tc_shown_part *part,
                       struct tc_interval *stretches);

#endif
