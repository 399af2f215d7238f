/* The table of allocations, for the calls that make them. */
#ifndef SIM_MEMORY_H
#define SIM_MEMORY_H

#include "tests/sim/driver/driver.h"

/* False if it overlaps another. */
bool sim_add_block(struct sim_block block);
void sim_release_block(void *start);

#endif
