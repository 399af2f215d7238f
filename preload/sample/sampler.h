/* The thread that samples the program's. It exists only while it is on. */
#ifndef TRACECP_PRELOAD_SAMPLE_SAMPLER_H
#define TRACECP_PRELOAD_SAMPLE_SAMPLER_H

#include <stdint.h>

/*
 * For the tracer's thread, as often as it likes. 0 is off, which waits, for a moment at most, until
 * the last samples are written.
 */
void tc_sampler_set(uint32_t per_second);

#endif
