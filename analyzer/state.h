/* What the stages of an analysis share. analyze.c runs them in order. */
#ifndef TRACECP_STATE_H
#define TRACECP_STATE_H

#include "analyzer/graph/graph.h"
#include "analyzer/model/stretches.h"
#include "tracecp/analysis.h"

#define TC_US INT64_C(1000)
#define TC_MS INT64_C(1000000)

enum tc_fact {
    TC_FACT_WAITS = 1 << 0,      /* the device can hold it up, and the user could change that */
    TC_FACT_FOUND_BUSY = 1 << 1, /* earlier work that it waits for was still pending */
    TC_FACT_STAGES = 1 << 2,     /* it copies pageable memory to a staging buffer */
    TC_FACT_POLLS = 1 << 3,      /* it stands for a loop of queries */
    TC_FACT_STARTUP = 1 << 4,
    TC_FACT_FIXABLE = 1 << 5 /* it stops waiting when its site is fixed */
};

struct tc_call_facts {
    uint32_t op;   /* its first */
    uint32_t span; /* the innermost around it */
    uint32_t site; /* an index in the findings, once they are ranked */
    uint8_t flags; /* enum tc_fact */
};

/* What repeats: a host span, a call or a device operation, by name. */
enum tc_operation_kind {
    TC_OPERATION_RANGE = TC_SPAN_RANGE,
    TC_OPERATION_ASYNC_RANGE = TC_SPAN_ASYNC_RANGE,
    TC_OPERATION_OPERATOR = TC_SPAN_OPERATOR,
    TC_OPERATION_FUNCTION = TC_SPAN_FUNCTION,
    TC_OPERATION_INNER_CALL = TC_SPAN_INNER_CALL,
    TC_OPERATION_OVERHEAD = TC_SPAN_OVERHEAD,
    TC_OPERATION_STARTUP = TC_SPAN_STARTUP,
    TC_OPERATION_CALL,
    TC_OPERATION_DEVICE /* plus enum tc_op_kind */
};

/* The most that a thread does for the device. */
enum tc_part {
    TC_PART_WATCHES, /* it only queries, as a watchdog does: nothing waits for it */
    TC_PART_ASSISTS, /* it allocates, frees or creates */
    TC_PART_FEEDS,   /* it copies, orders or waits */
    TC_PART_LAUNCHES
};

struct tc_lent_id {
    uint32_t correlation, call;
};

struct __attribute__((packed)) tc_path_point {
    int64_t time_ns;
    uint32_t node;
};

struct tc_analysis {
    struct tc_trace *trace;
    const struct tc_options *options;
    struct tc_report *report;
    struct tc_pool pool;
    struct tc_pool pass_pool; /* emptied after each pass of replays */
    struct tc_pool scratch;   /* emptied by the stage that uses it */

    TC_ARRAY(struct tc_lent_id) lent_ids; /* of inner calls, for their outer ones */
    struct tc_call_facts *facts;          /* by call */
    uint32_t *op_calls;                   /* by operation */
    uint32_t *span_parents;
    uint8_t *parts;      /* by thread: enum tc_part */
    bool *is_collective; /* by text */
    const char **thread_labels, **stream_labels;
    int64_t last_submission_ns; /* in the whole trace, not just the window */

    struct tc_stretches selection; /* the ranges that the options name, all on thread 0 */
    struct tc_stretches innermost; /* tagged with the span */
    struct tc_stretches one_offs;  /* start-up and overhead, tagged with the category */
    struct tc_map *operation_index;

    struct tc_map *mistimed_ids; /* the correlation ids of operations whose times are unusable */

    struct tc_stretches lost_work; /* when lost operations may have run, all on thread 0 */
    bool has_lost_much;

    struct tc_graph graph;
    TC_ARRAY(struct tc_path_point) path;
    TC_ARRAY(int64_t) step_marks; /* host times at which steps start, and the last one ends */
};

static inline const char *tc_text(const struct tc_analysis *analysis, uint32_t text)
{
    return tc_trace_text(analysis->trace, text);
}

/* A copy of a trace's text that lives as long as the report. */
static inline const char *tc_keep_text(const struct tc_analysis *analysis, uint32_t text)
{
    return tc_pool_text(analysis->report->pool, tc_text(analysis, text));
}

static inline int64_t tc_node_time(const struct tc_analysis *analysis, uint32_t node)
{
    const struct tc_trace *trace = analysis->trace;
    uint32_t subject = tc_node_subject(&analysis->graph, node);

    switch (tc_node_kind(&analysis->graph, node)) {
    case TC_NODE_CALL_START:
        return trace->calls.at[subject].start_ns;
    case TC_NODE_CALL_END:
        return trace->calls.at[subject].end_ns;
    case TC_NODE_OP_START:
        return trace->ops.at[subject].start_ns;
    case TC_NODE_OP_END:
        return trace->ops.at[subject].end_ns;
    default:
        return analysis->graph.times.at[subject];
    }
}

/* The call that a node belongs to, or that submitted its operation; else TC_NONE. */
static inline uint32_t tc_node_call(const struct tc_analysis *analysis, uint32_t node)
{
    enum tc_node_kind kind = tc_node_kind(&analysis->graph, node);
    uint32_t subject = tc_node_subject(&analysis->graph, node);

    if (kind >= TC_NODE_OP_START)
        return analysis->op_calls[subject];
    return kind >= TC_NODE_CALL_START ? subject : TC_NONE;
}

static inline bool tc_has_device_evidence(const struct tc_analysis *analysis)
{
    return analysis->report->evidence != TC_EVIDENCE_HOST_ONLY;
}

static inline bool tc_can_predict(const struct tc_analysis *analysis)
{
    return tc_has_device_evidence(analysis) && !analysis->has_lost_much;
}

/* Whether the device's records are known to be whole up to this time. */
static inline bool tc_device_covers(const struct tc_analysis *analysis, int64_t time)
{
    return analysis->trace->device_until_ns == TC_NO_TIME ||
           time <= analysis->trace->device_until_ns;
}

#endif
