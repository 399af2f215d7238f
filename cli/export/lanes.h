/*
 * Slices on one track must nest, or a viewer drops them. What overlaps without nesting goes to a
 * further lane of the same owner, which is a track of its own.
 */
#ifndef TRACECP_EXPORT_LANES_H
#define TRACECP_EXPORT_LANES_H

#include "common/pool.h"

struct tc_lane {
    int64_t track;               /* 0 until the caller numbers it */
    TC_ARRAY(int64_t) open_ends; /* outermost first */
};

struct tc_lanes {
    TC_ARRAY(struct tc_lane) list;
};

/* Takes slices in order of their start, the outer one first. Returns the lane's index. */
uint32_t tc_choose_lane(struct tc_pool *pool, struct tc_lanes *lanes, int64_t start, int64_t end,
                        bool may_nest);

#endif
