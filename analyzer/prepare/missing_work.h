/* Submissions whose work ran, but is not in the trace. */
#ifndef TRACECP_PREPARE_MISSING_WORK_H
#define TRACECP_PREPARE_MISSING_WORK_H

#include "analyzer/prepare/prepare.h"

/* Where a call lies against the device's records. */
enum tc_coverage {
    TC_WITHIN_RECORDS,
    TC_BEFORE_RECORDS,
    TC_AFTER_RECORDS
};

struct tc_missing_work {
    uint32_t call;
    enum tc_coverage coverage;
    int64_t from_ns, done_by_ns; /* when it may have run */
    int64_t least_stall_ns;      /* of the device, to believe in work that need not exist; or 0 */
};
typedef TC_ARRAY(struct tc_missing_work) tc_missing_works;

tc_missing_works tc_find_missing_work(const struct tc_draft *draft,
                                      const struct tc_map *mistimed_ids, struct tc_pool *scratch);

#endif
