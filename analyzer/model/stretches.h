/* Stretches of time on threads, for asking how much of an interval they cover. */
#ifndef TRACECP_MODEL_STRETCHES_H
#define TRACECP_MODEL_STRETCHES_H

#include "common/pool.h"

struct tc_stretch {
    int64_t start_ns, end_ns;
    uint32_t thread, tag;
};

struct tc_stretches {
    TC_ARRAY(struct tc_stretch) list;
};

/* After the last append: sorts, and gives any overlap to the stretch that started first. */
void tc_stretches_seal(struct tc_stretches *stretches);

/* The thread's first stretch that ends after `time`; NULL if there is none. */
const struct tc_stretch *tc_stretch_after(const struct tc_stretches *stretches, uint32_t thread,
                                          int64_t time);

int64_t tc_stretches_cover(const struct tc_stretches *stretches, uint32_t thread, int64_t from,
                           int64_t to);

#endif
