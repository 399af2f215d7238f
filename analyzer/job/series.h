/* One rank's calls on one communicator, and how they line up with another rank's. */
#ifndef TRACECP_JOB_SERIES_H
#define TRACECP_JOB_SERIES_H

#include "analyzer/job/joining.h"

struct tc_series {
    const struct tc_rank_summary *summary;
    TC_ARRAY(uint32_t) calls;
    int64_t origin_ns;            /* of its times, by its host's own clock */
    const struct tc_clock *clock; /* to the job's, if other collectives have shown that */
    uint32_t rank, channel;
};

static inline const struct tc_rank_call *tc_call_in(const struct tc_series *series, uint32_t index)
{
    return &series->summary->calls.at[series->calls.at[index]];
}

/* What is known of two series beforehand. */
enum tc_kinship {
    TC_MAY_MEET,
    TC_SHARE_A_CLOCK, /* they may meet, and their hosts agree on the time */
    TC_SHARE_A_CHANNEL
};

/* Gives for each call of `other` its like in `model`, or TC_NONE. False if they do not line up. */
bool tc_line_up(const struct tc_series *model, const struct tc_series *other,
                enum tc_kinship kinship, uint32_t *likes);

#endif
