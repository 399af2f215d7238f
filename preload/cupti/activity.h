/* Turns CUPTI's activity records, of any version, into the recording's. */
#ifndef TRACECP_PRELOAD_CUPTI_ACTIVITY_H
#define TRACECP_PRELOAD_CUPTI_ACTIVITY_H

#include <stdbool.h>

#include "common/cupti/api.h"

void tc_activity_read(const struct tc_cupti_functions *cupti, uint8_t *buffer, size_t valid_size);

/* CUPTI had nothing left to hand over at this time. */
void tc_activity_complete_until(int64_t time_ns);

/* Whether some did not fit in the file. */
bool tc_activity_was_lost(void);

#endif
