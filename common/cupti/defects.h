/* What CUPTI's releases are known to get wrong. The capture and `tracecp doctor` both go by this.
 */
#ifndef TRACECP_COMMON_CUPTI_DEFECTS_H
#define TRACECP_COMMON_CUPTI_DEFECTS_H

#include <stdbool.h>
#include <stdint.h>

enum tc_cupti_defect {
    TC_DEFECT_LATE_START_LOSES_GRAPHS,
    TC_DEFECT_OVERHEAD_NAMES_PTHREAD,
    TC_DEFECT_GRAPHS_MAY_HANG,
    TC_DEFECT_NO_CONDITIONAL_NODES,
    TC_DEFECT_OWN_CLOCK_LOSES_TIMES,
    TC_DEFECT_UNSAFE_TO_FLUSH_OR_DISABLE,
    TC_DEFECT_NEEDS_TURING,
    TC_DEFECT_GREEN_CONTEXTS_APART,
    TC_DEFECT_COUNT
};

struct tc_cupti_defect_row {
    uint32_t first_version, last_version; /* as cuptiGetVersion() numbers them */
    const char *fault;                    /* completes "This CUPTI ..." */
    const char *answer;                   /* what tracecp does about it, or the user can */
    bool is_handled;                      /* the user loses nothing by it */
};

extern const struct tc_cupti_defect_row tc_cupti_defects[TC_DEFECT_COUNT];

/* An unknown version, 0, has none. */
bool tc_cupti_has_defect(uint32_t version, enum tc_cupti_defect defect);

/* The usual cause of one of CUPTI's error codes, or NULL. */
const char *tc_cupti_error_cause(int result);

#endif
