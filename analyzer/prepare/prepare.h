/* The stages that turn a trace as it was recorded into one that the graph can rely on. */
#ifndef TRACECP_PREPARE_H
#define TRACECP_PREPARE_H

#include "analyzer/state.h"

/* Whole-microsecond traces round starts and lengths apart, so neighbours overlap by this much. */
#define TC_ROUNDING_NS TC_US

void tc_describe_run(struct tc_analysis *analysis);
void tc_repair_times(struct tc_analysis *analysis);
void tc_shift_times(struct tc_trace *trace, int64_t by);
void tc_order_calls(struct tc_analysis *analysis);
void tc_sort_ops(struct tc_analysis *analysis);
void tc_align_and_join(struct tc_analysis *analysis);
int64_t tc_join_ops(struct tc_analysis *analysis); /* returns how many ids repeat */
bool tc_select_window(struct tc_analysis *analysis, struct tc_error *error);
void tc_count_events(struct tc_analysis *analysis);
void tc_link_calls(struct tc_analysis *analysis);
void tc_unify_streams(struct tc_analysis *analysis);
void tc_find_lost_work(struct tc_analysis *analysis);
void tc_nest_spans(struct tc_analysis *analysis);
void tc_merge_polling(struct tc_analysis *analysis);
void tc_label_resources(struct tc_analysis *analysis);

/* Counts one operation in the report, by its kind. */
void tc_count_op(struct tc_report *report, const struct tc_op *op);

/* The report's row for a name, made if it is new. Valid until the next call. */
struct tc_operation *tc_operation_row(struct tc_analysis *analysis, uint32_t kind, uint32_t name);
void tc_total_device_operations(struct tc_analysis *analysis);

static inline bool tc_role_submits(enum tc_role role)
{
    return role >= TC_ROLE_LAUNCH && role <= TC_ROLE_MEMSET_ASYNC;
}

static inline bool tc_role_syncs(enum tc_role role)
{
    return role >= TC_ROLE_DEVICE_SYNC && role <= TC_ROLE_EVENT_SYNC;
}

static inline bool tc_role_queries(enum tc_role role)
{
    return role == TC_ROLE_STREAM_QUERY || role == TC_ROLE_EVENT_QUERY;
}

static inline bool tc_role_copies(enum tc_role role)
{
    return role == TC_ROLE_COPY || role == TC_ROLE_COPY_ASYNC;
}

static inline enum tc_part tc_part_of_role(enum tc_role role)
{
    if (role <= TC_ROLE_INERT || tc_role_queries(role) || role == TC_ROLE_EVENT_DESTROY)
        return TC_PART_WATCHES;
    if (role <= TC_ROLE_GRAPH_LAUNCH)
        return TC_PART_LAUNCHES;
    return role <= TC_ROLE_STREAM_WAIT ? TC_PART_FEEDS : TC_PART_ASSISTS;
}

/* Whether a call is in the graph. A watchdog's queries are not, even if it once allocated. */
static inline bool tc_takes_part(const struct tc_analysis *analysis, uint32_t index)
{
    const struct tc_call *call = &analysis->trace->calls.at[index];

    return analysis->parts[call->thread] >= TC_PART_FEEDS ||
           tc_part_of_role(call->role) != TC_PART_WATCHES;
}

static inline bool tc_call_submits(const struct tc_call *call)
{
    return tc_role_submits(call->role) && !(call->flags & (TC_CALL_FAILED | TC_CALL_CAPTURED));
}

#endif
