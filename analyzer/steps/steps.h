/* Finds the repeating step in a prepared trace. */
#ifndef TRACECP_STEPS_H
#define TRACECP_STEPS_H

#include "analyzer/prepare/prepared.h"

/* With no marks, no step was found. */
struct tc_step_marks {
    TC_ARRAY(int64_t) times; /* the host's, at which each step starts */
    const char *marker;
    bool inferred; /* the marker is not a range, which would add a last time: its own end */
};

/* By the user's pattern if there is one; else by ranges; else by the kernels. */
struct tc_step_marks tc_find_steps(const struct tc_prepared *prepared, const char *pattern,
                                   struct tc_pool *pool);

struct tc_step_marks tc_infer_steps(const struct tc_prepared *prepared, struct tc_pool *pool);

/* A name without its digits, so that "step 1" and "step 2" are one. */
const char *tc_without_numbers(struct tc_pool *pool, const char *name);

#endif
