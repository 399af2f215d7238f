/* The numbers that can change a job's answer, in the manner of model/thresholds.h. */
#ifndef TRACECP_JOB_THRESHOLDS_H
#define TRACECP_JOB_THRESHOLDS_H

#include "analyzer/model/thresholds.h"

// clang-format off
/* Matching. */
#define TC_END_SPREAD_NS (100 * TC_US)    /* real: one collective's ends are up to 27 us apart, */
#define TC_END_SPREAD_PART 4              /* choice: and a long one's by this part of it more */
#define TC_MOST_MISFITS_PERCENT 10        /* choice: with more ends out of step, two ranks do not meet */
#define TC_LEAST_OVERLAP_PART 3           /* choice: recordings of one job share this much of the shorter */
#define TC_MOST_UNMATCHED_PERCENT 10      /* choice: more could hide a gain's worth of waiting */

/* Clocks. */
#define TC_FASTEST_DRIFT_PART 1000        /* choice: NTP slews a clock by up to 500 ppm, either way */
#define TC_AGREEING_CLOCKS_NS TC_MS       /* choice: what NTP keeps the hosts of a cluster within */
#define TC_CLOSEST_KNOTS_NS (25 * TC_MS)  /* choice: the fastest drift equals the ends' spread in this */

/* Lateness. */
#define TC_ALWAYS_PERCENT 75              /* choice: a rank that is late in so many steps always is */
#define TC_MORE_WORK_PERCENT 110          /* choice: of the others' launches or uploads */
#define TC_SLOW_LINK_PERCENT 150          /* choice: of the time that like transfers take */
#define TC_SHORTEST_HANG_NS (1000 * TC_MS) /* choice: a wait this long, */
#define TC_HANG_STEPS 5                   /* choice: and as long as so many steps, is a hang */
// clang-format on

#endif
