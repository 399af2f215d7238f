/* The passes of tc_prepare(), in order. Only they may change the trace. */
#ifndef TRACECP_PREPARE_H
#define TRACECP_PREPARE_H

#include "analyzer/prepare/prepared.h"

struct tc_draft {
    struct tc_trace *trace;
    struct tc_prepared *prepared;
    struct tc_pool *pool;
    const struct tc_part *part; /* NULL unless it is one */
};

/* The correlation ids of inner calls, each with the outer call that it now stands for. */
struct tc_lent_id {
    uint32_t correlation, call;
};
typedef TC_ARRAY(struct tc_lent_id) tc_lent_ids;

/* Returns the correlation ids of the operations whose times were unusable. */
const struct tc_map *tc_repair_times(const struct tc_draft *draft);
/* These two need the calls, the operations and the spans sorted. */
void tc_drop_duplicates(const struct tc_draft *draft);
void tc_cut_overlong_calls(const struct tc_draft *draft);
tc_lent_ids tc_fold_inner_calls(const struct tc_draft *draft);
/* Repairs the operations' times, and makes op_calls. */
void tc_align_and_join(const struct tc_draft *draft, tc_lent_ids lent);
/* Sets window_ns and the selection. */
bool tc_select_window(const struct tc_draft *draft, const struct tc_options *options,
                      struct tc_error *error);
/* Gives a role to the unknown calls that wait. */
void tc_find_unknown_waits(const struct tc_draft *draft);
/* Adds a call for each wait on a lock that a host function releases. Needs the stacks studied. */
void tc_find_callback_waits(const struct tc_draft *draft);
/* Makes links and duties from op_calls. */
void tc_link_calls(const struct tc_draft *draft);
/* Needs the links. */
void tc_unify_streams(const struct tc_draft *draft);
/* Needs the links, and unified streams. */
void tc_find_lost_work(const struct tc_draft *draft, const struct tc_map *mistimed_ids);
/* Makes the device's rows, and is_collective. */
void tc_total_device_operations(const struct tc_draft *draft);
/* Makes span_parents, innermost, one_offs and the host's rows. */
void tc_nest_spans(const struct tc_draft *draft);
/* Renumbers the calls. */
void tc_merge_polling(const struct tc_draft *draft);
/* Makes op_places. */
void tc_order_submissions(const struct tc_draft *draft);

/* Makes this time zero. */
void tc_move_origin(const struct tc_draft *draft, int64_t to);
void tc_sort_calls(const struct tc_draft *draft);
void tc_sort_ops(const struct tc_draft *draft);
void tc_sort_spans(const struct tc_draft *draft);
/* Learns whose code each stack is, and what that says of the samples. */
void tc_study_stacks(const struct tc_draft *draft);
void tc_borrow_stacks(const struct tc_draft *draft, struct tc_frames *frames);
/* Leaves those that lie in the window, by thread and then by time, with no overlap. */
void tc_sort_samples(const struct tc_draft *draft, struct tc_interval window);
/* Fills in what `to` does not know. */
void tc_lend_arguments(struct tc_call *to, const struct tc_call *from);
/* Needs op_calls. True if the operations have to be sorted again. */
bool tc_cut_overlong_work(const struct tc_draft *draft);
int64_t tc_join_ops(const struct tc_draft *draft,
                    tc_lent_ids lent); /* returns how many ids repeat */
void tc_count_op(struct tc_counts *counts, const struct tc_op *op);
uint32_t tc_number_row(const struct tc_draft *draft, uint32_t kind, uint32_t name);

/* Made if it is new. Valid until the next call. */
static inline struct tc_operation *tc_row_of(const struct tc_draft *draft, uint32_t kind,
                                             uint32_t name)
{
    struct tc_latest_row *latest = &draft->prepared->latest_rows[name];

    if (latest->kind_plus_one != kind + 1)
        *latest = (struct tc_latest_row){kind + 1, tc_number_row(draft, kind, name)};
    return &draft->prepared->rows.at[latest->row];
}

#endif
