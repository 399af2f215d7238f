/*
 * Turns CUPTI's times into ours. CUPTI could be given our clock instead, but some releases then
 * lose times, and so does a second client that brings its own. Its clock may be stepped, or drift
 * from ours.
 */
#ifndef TRACECP_PRELOAD_CUPTI_CLOCK_H
#define TRACECP_PRELOAD_CUPTI_CLOCK_H

#include "common/cupti/api.h"

/* Reads both clocks. Not from a callback. */
void tc_clock_compare(const struct tc_cupti_functions *cupti);

/* By the comparison nearest to it. 0, which is "no time", stays 0. */
int64_t tc_clock_convert(uint64_t cupti_time);

#endif
