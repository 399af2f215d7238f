#ifndef TRACECP_UTIL_MEMORY_H
#define TRACECP_UTIL_MEMORY_H

#include <stdint.h>

/*
 * How many more bytes this process can use before the machine, its control group or its own limit
 * runs out. Allocation does not tell: Linux grants it, and kills the process later.
 */
uint64_t tc_spare_memory(void);

#endif
