/*
 * The host's page faults on managed memory. CUPTI gives a fault's start, and the start and the end
 * of each transfer that serves it, but no thread: that is taken to be the last one to allocate any.
 */
#ifndef TRACECP_PRELOAD_CUPTI_PAGE_FAULTS_H
#define TRACECP_PRELOAD_CUPTI_PAGE_FAULTS_H

#include <stdbool.h>

#include "common/cupti/api.h"
#include "tracecp/recording.h"

/* This thread has allocated managed memory. Programs that never do pay nothing. */
void tc_expect_page_faults(void);

/* Switches the records, if faults are expected. Returns CUPTI's result. */
int tc_trace_page_faults(const struct tc_cupti_functions *cupti, bool enable);

/* Makes a span of a fault, or of a transfer that served one. Leaves `to` alone for any other
 * record. */
void tc_read_page_fault(const struct tc_CUpti_ActivityUnifiedMemoryCounter *counter,
                        union tc_record *to);

#endif
