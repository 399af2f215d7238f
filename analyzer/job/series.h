/* One rank's calls on one communicator, and how they line up with another rank's. */
#ifndef TRACECP_JOB_SERIES_H
#define TRACECP_JOB_SERIES_H

#include "analyzer/job/joining.h"

struct tc_series {
    const struct tc_rank_summary *summary;
    TC_ARRAY(uint32_t) calls;
    int64_t origin_ns; /* of its times, by its host's own clock; 0 if unknown */
    uint32_t rank, channel;
};

static inline const struct tc_rank_call *tc_call_in(const struct tc_series *series, uint32_t index)
{
    return &series->summary->calls.at[series->calls.at[index]];
}

/*
 * Gives for each call of `other` its like in `model`, or TC_NONE. False if they do not line up.
 * `is_one_channel` says that they are known to belong together.
 */
bool tc_line_up(const struct tc_series *model, const struct tc_series *other, bool is_one_channel,
                uint32_t *likes);

#endif
