/* Joins a recording's loose records into long ranges, the births of streams, and names. */
#ifndef TRACECP_RECORDING_LOOSE_H
#define TRACECP_RECORDING_LOOSE_H

#include "analyzer/recording/recording.h"

/* Starts zeroed, but for the recording. */
struct tc_loose_ends {
    struct tc_recording *recording;
    TC_ARRAY(struct tc_open_range) ranges;
    uint32_t free_range;
    struct tc_map top_ranges, started_ranges, named_by_user;
    TC_ARRAY(struct tc_range_end) range_ends;
};

void tc_join_loose_record(struct tc_loose_ends *ends, const struct tc_held_record *held);

/* Records are missing here, so nothing is known of what is open. Standing records follow. */
void tc_forget_open_ranges(struct tc_loose_ends *ends);

/* Ends what is still open at the recording's last moment, and frees the rest. */
void tc_finish_loose_ends(struct tc_loose_ends *ends);

#endif
