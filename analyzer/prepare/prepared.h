/* A trace that the graph can rely on: repaired, sorted, joined and cut to the window. */
#ifndef TRACECP_PREPARE_PREPARED_H
#define TRACECP_PREPARE_PREPARED_H

#include "analyzer/model/stretches.h"
#include "analyzer/model/thresholds.h"
#include "tracecp/analysis.h"

struct tc_call_links {
    uint32_t op;   /* its first */
    uint32_t span; /* the innermost around it */
};

/* The kind of a row of totals: an enum tc_span_kind, or one of these. */
enum {
    TC_ROW_CALL = TC_SPAN_KIND_COUNT,
    TC_ROW_DEVICE /* plus enum tc_op_kind */
};

/* The most that a thread does for the device, from least to most. */
enum tc_duty {
    TC_DUTY_WATCHES, /* it only queries, as a watchdog does: nothing waits for it */
    TC_DUTY_MANAGES, /* it allocates, frees or creates */
    TC_DUTY_FEEDS,   /* it copies, orders or waits */
    TC_DUTY_LAUNCHES
};

/* Submissions, and those of them whose work ran but is not in the trace. It adds up over parts. */
struct tc_loss {
    int64_t calls, graphs, lost_calls, lost_graphs;
    int64_t stalled_ns; /* the device seemed idle while that work may have run */
};

/* By count or by time: a few launches may be most of the work, as graphs are. */
bool tc_is_much(const struct tc_loss *loss, int64_t window_ns);
const char *tc_describe_loss(const struct tc_loss *loss, enum tc_source source, bool is_much,
                             struct tc_pool *pool);

/* What a part of a long run is told of its place and of the rest. Times are the input's. */
struct tc_part {
    struct tc_interval window;         /* of the run; at TC_TIME_LIMIT where the events decide */
    struct tc_interval own, reach;     /* without and with its margins; likewise */
    int64_t last_submission_ns;        /* TC_NO_TIME while it is being looked for */
    int64_t clock_offset_ns;           /* of the device; likewise */
    const struct tc_map *mistimed_ids; /* if the times were repaired before the cut */
    bool has_device_evidence, has_lost_much;
};

struct tc_prepared {
    const struct tc_trace *trace;
    int64_t window_ns;
    int64_t origin_ns; /* of the window, on the input's clock */
    /*
     * What this analysis answers for. A part of a long run has margins around that, and the other
     * parts answer for those. Where there is no margin, it reaches to TC_TIME_LIMIT.
     */
    struct tc_interval own;
    int64_t last_submission_ns; /* in the whole trace, not just the window */
    enum tc_evidence evidence;
    bool is_part, has_the_start; /* of the run, if only in its margin */
    bool begins_midway;          /* at any moment of a step: the program ran before it */
    bool has_selection;
    bool has_lost_much;
    bool lacks_only_its_end; /* it was cut off, but every recorded call has its device work */

    struct tc_call_links *links; /* by call */
    uint32_t *op_calls;          /* by operation */
    uint32_t *op_places;         /* likewise: how many calls had started when it was submitted */
    uint32_t *span_parents;
    uint8_t *duties;     /* by thread: enum tc_duty */
    bool *is_collective; /* by text */
    const struct tc_frames *frames;
    const char **thread_labels, **stream_labels;

    struct tc_stretches selection; /* the ranges that the options name, if any, all on thread 0 */
    struct tc_stretches innermost; /* tagged with the span */
    struct tc_stretches
        one_offs; /* start-up and overhead that spans mark, tagged with the category */
    struct tc_stretches lost_work; /* when lost operations may have run, all on thread 0 */

    /* For a part, by text: a kernel's launches, or a call's times as start-up, in earlier parts. */
    uint8_t *earlier_uses;
    bool follows_work; /* one of those submitted some */

    /* The rest is of what it owns. */
    uint32_t input_notices; /* how many the trace came with */
    int64_t clock_offset_ns;
    struct tc_loss loss;
    struct tc_counts counts;
    bool *has_calls;  /* by thread */
    bool *has_work;   /* by stream */
    int64_t *busy_ns; /* likewise */
    int64_t communication_ns;
    TC_ARRAY(struct tc_operation) rows; /* totals by name; the names are the trace's */
    struct tc_map *row_numbers;         /* by tc_pair(kind, name) */
    struct tc_latest_row {
        uint32_t kind_plus_one, row;
    } * latest_rows; /* by text, which is faster */
};

/* Changes the trace, for the last time. `part` is NULL unless it is one. NULL on error. */
struct tc_prepared *tc_prepare(struct tc_trace *trace, const struct tc_options *window,
                               const struct tc_part *part, struct tc_pool *pool,
                               struct tc_error *error);

/* What it takes to cut a trace into parts. */
struct tc_ordered {
    const uint32_t *op_calls;
    const struct tc_map *mistimed_ids;
    struct tc_counts untimed; /* the events that were left out */
};

/* Only repairs the times, on the trace's own clock, and sorts the events by them. */
struct tc_ordered tc_put_in_order(struct tc_trace *trace, struct tc_pool *pool);

/* The window that the options' times leave of a trace's. */
bool tc_narrow_window(struct tc_interval *window, const struct tc_options *options,
                      struct tc_error *error);
/* Widens the hull to the spans that the pattern names. Notes another range, as an example. */
void tc_include_ranges(const struct tc_trace *trace, const char *pattern, struct tc_interval *hull,
                       const char **example);
/* Narrows the window to that hull. */
bool tc_narrow_to_ranges(struct tc_interval *window, struct tc_interval hull, const char *pattern,
                         const char *example, struct tc_error *error);

static inline enum tc_category tc_category_of_op(const struct tc_prepared *prepared, uint32_t op)
{
    const struct tc_op *ran = &prepared->trace->ops.at[op];

    switch (ran->kind) {
    case TC_OP_MEMCPY:
        return TC_CATEGORY_MEMCPY;
    case TC_OP_MEMSET:
        return TC_CATEGORY_MEMSET;
    case TC_OP_HOST_FUNCTION:
        return TC_CATEGORY_HOST;
    default:
        return prepared->is_collective[ran->name] ? TC_CATEGORY_COMMUNICATION : TC_CATEGORY_KERNEL;
    }
}

/* Whether an event that starts at this time is counted here. */
static inline bool tc_owns(const struct tc_prepared *prepared, int64_t time)
{
    return time >= prepared->own.start_ns && time < prepared->own.end_ns;
}

static inline int64_t tc_overlap_ns(struct tc_interval within, int64_t from, int64_t to)
{
    return TC_MAX(TC_MIN(to, within.end_ns) - TC_MAX(from, within.start_ns), 0);
}

/* How much of a stretch of time is counted here. */
static inline int64_t tc_own_ns(const struct tc_prepared *prepared, int64_t from, int64_t to)
{
    return tc_overlap_ns(prepared->own, from, to);
}

static inline enum tc_duty tc_duty_of_role(enum tc_role role)
{
    if (tc_role_has(role, TC_LAUNCHES))
        return TC_DUTY_LAUNCHES;
    if (tc_role_has(role, TC_SUBMITS | TC_SYNCS | TC_ORDERS))
        return TC_DUTY_FEEDS;
    return tc_role_has(role, TC_MANAGES) ? TC_DUTY_MANAGES : TC_DUTY_WATCHES;
}

/* A watchdog's queries are not, even if it once allocated. */
static inline bool tc_call_is_in_graph(const struct tc_prepared *prepared, uint32_t index)
{
    const struct tc_call *call = &prepared->trace->calls.at[index];

    return prepared->duties[call->thread] >= TC_DUTY_FEEDS ||
           tc_duty_of_role(call->role) != TC_DUTY_WATCHES;
}

static inline bool tc_call_submits(const struct tc_call *call)
{
    return tc_role_has(call->role, TC_SUBMITS) &&
           !(call->flags & (TC_CALL_FAILED | TC_CALL_CAPTURED));
}

static inline bool tc_has_device_evidence(const struct tc_prepared *prepared)
{
    return prepared->evidence != TC_EVIDENCE_HOST_ONLY;
}

static inline bool tc_can_predict(const struct tc_prepared *prepared)
{
    return tc_has_device_evidence(prepared) && !prepared->has_lost_much;
}

/* Whether the device's records are known to be whole up to this time. */
static inline bool tc_device_covers(const struct tc_trace *trace, int64_t time)
{
    return trace->device_until_ns == TC_NO_TIME || time <= trace->device_until_ns;
}

#endif
