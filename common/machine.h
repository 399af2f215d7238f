#ifndef TRACECP_COMMON_MACHINE_H
#define TRACECP_COMMON_MACHINE_H

#include <stdint.h>

/* The same for all that run on one kernel since its boot, containers included. 0 if unknown. */
uint64_t tc_machine_id(void);

#endif
