/* Turns CUPTI's activity records, of any version, into the recording's. */
#ifndef TRACECP_PRELOAD_CUPTI_ACTIVITY_H
#define TRACECP_PRELOAD_CUPTI_ACTIVITY_H

#include <stdbool.h>

#include "common/cupti/api.h"

void tc_activity_read(const struct tc_cupti_functions *cupti, uint8_t *buffer, size_t valid_size);

void tc_activity_start(bool overhead_names_pthread);

#define TC_NEVER INT64_MAX

/* Only work that ends at this time or later goes into the recording. */
void tc_activity_keep_work_from(int64_t time_ns);

/*
 * Tell these the id of each call that is recorded, and of each that came after recording stopped.
 * Work is discarded from the first late call on, but never up to the last recorded one: threads may
 * report their ids out of order.
 */
void tc_activity_note_recorded_call(uint32_t correlation);
void tc_activity_note_late_call(uint32_t correlation);

/* How many operations were kept with no end time, as a forced flush leaves those that still run. */
uint64_t tc_activity_untimed_count(void);

bool tc_activity_has_seen_kernel(void);
const char *tc_activity_device_name(void);

/* Whether some records did not fit in the file. */
bool tc_activity_was_lost(void);

#endif
