#ifndef TRACECP_COMMON_MEMORY_H
#define TRACECP_COMMON_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * How many more bytes this process can use before the machine, its control group or its own limit
 * runs out. Allocation does not tell: Linux grants it, and kills the process later.
 */
uint64_t tc_spare_memory(void);

/* As by `ulimit -v` or `ulimit -d`. */
bool tc_has_own_memory_limit(void);

/* For a large block from malloc. Faults on small pages are much of an analysis's time. */
void tc_prefer_huge_pages(void *block, size_t size);

#endif
