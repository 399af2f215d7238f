/* The buffers that CUPTI writes its activity records to. */
#ifndef TRACECP_PRELOAD_CUPTI_BUFFERS_H
#define TRACECP_PRELOAD_CUPTI_BUFFERS_H

#include <stdbool.h>

#include "common/cupti/api.h"

void tc_buffers_start(const struct tc_cupti_functions *functions);

tc_cupti_buffer_request tc_buffer_requested;
tc_cupti_buffer_return tc_buffer_returned;

bool tc_buffers_are_lent(void);

/*
 * After a flush: the time before which all submitted work has come back. A buffer with an
 * unfinished record stays out while later ones return.
 */
int64_t tc_buffers_flushed(int64_t flush_start_ns);

/* Reads those that came back before there was a recording. */
void tc_buffers_read_held(void);

#endif
