/* The records that are still in force: open ranges, live streams, and names of threads and devices.
 */
#ifndef TRACECP_PRELOAD_RECORDER_STANDING_H
#define TRACECP_PRELOAD_RECORDER_STANDING_H

#include "preload/system/containers.h"
#include "tracecp/recording_segments.h"

/* Both hold tc_held_record. Brings the first from a segment's start to its end. */
void tc_update_standing(struct tc_bytes *standing, const struct tc_bytes *loose,
                        const struct tc_call_roles *roles);

#endif
