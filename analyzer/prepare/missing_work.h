/* Submissions whose work ran, but is not in the trace. */
#ifndef TRACECP_PREPARE_MISSING_WORK_H
#define TRACECP_PREPARE_MISSING_WORK_H

#include "analyzer/prepare/prepare.h"

struct tc_missing_work {
    uint32_t call;
    int64_t done_by_ns;
    bool may_be_empty; /* a graph or a copy with no record at all */
    bool is_at_edge;   /* the device's records had not begun, or were over */
};
typedef TC_ARRAY(struct tc_missing_work) tc_missing_works;

tc_missing_works tc_find_missing_work(const struct tc_draft *draft,
                                      const struct tc_map *mistimed_ids, struct tc_pool *scratch);

#endif
