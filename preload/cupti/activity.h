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

/* The call with this id came after the last recorded one, so its work and all later is not kept. */
void tc_activity_discard_from(uint32_t correlation);

bool tc_activity_has_seen_kernel(void);
const char *tc_activity_device_name(void);

/* Whether some did not fit in the file. */
bool tc_activity_was_lost(void);

#endif
