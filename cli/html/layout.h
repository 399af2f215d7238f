/*
 * A process's events as rows of items that do not overlap. Where there are too many, short
 * neighbours share an item, except in a few stretches that keep every event.
 */
#ifndef TRACECP_HTML_LAYOUT_H
#define TRACECP_HTML_LAYOUT_H

#include "common/pool.h"
#include "tracecp/analysis.h"

#define TC_MOST_DETAILS 7

/* The kinds of row, in the order in which a track stacks them. */
enum tc_band {
    TC_BAND_PATH,
    TC_BAND_ASYNC_RANGE,
    TC_BAND_RANGE,
    TC_BAND_FUNCTION,
    TC_BAND_OPERATOR,
    TC_BAND_CALL,
    TC_BAND_INNER,
    TC_BAND_DEVICE,
    TC_BAND_COUNT
};

/* What equal events share. It is interned by its bytes, so it has no padding. */
struct tc_label {
    const char *name, *edge;
    uint64_t bytes;
    uint32_t band, category, finding;
    uint32_t track; /* where a segment of the path lies */
};

struct tc_item {
    int64_t start_ns, end_ns, busy_ns;
    uint32_t first, last, count; /* of the trace's calls or operations */
    uint32_t label;              /* of one of them */
    uint32_t link;               /* the item that launched an operation, or released a call */
};

struct tc_row {
    uint32_t track; /* the trace's threads, then its streams; TC_NONE for the path */
    uint32_t depth; /* in its band */
    enum tc_band band;
    uint32_t first_item; /* items are numbered through all rows */
    TC_ARRAY(struct tc_item) items;
};

struct tc_layout {
    TC_ARRAY(struct tc_row) rows; /* the path comes first */
    struct tc_interner *labels;
    struct tc_interval details[TC_MOST_DETAILS];
    uint32_t detail_count;
    int64_t events, merged, left_out; /* segments of the path are not events */
    uint32_t item_count;
};

/* Keeps up to `budget` events as they are. With more, it makes about that many items. */
void tc_lay_out(struct tc_layout *layout, struct tc_pool *pool, const struct tc_trace *trace,
                const struct tc_analysis *analysis, int64_t budget);

/* The stretches that keep every event: around the worst waits, and in the steady state. */
void tc_choose_details(struct tc_layout *layout, const struct tc_trace *trace,
                       const struct tc_report *report, int64_t budget);

#endif
