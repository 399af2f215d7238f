/* Which executable or library an address lies in. These take the loader's lock. */
#ifndef TRACECP_PRELOAD_STACK_MODULES_H
#define TRACECP_PRELOAD_STACK_MODULES_H

#include <stdbool.h>
#include <stddef.h>

#include "preload/system/system.h"
#include "tracecp/recording_stacks.h"

/* Empty if the address is in no module. */
struct tc_address_range tc_module_around(const void *address);

/* How often a library was unloaded. After each time, an address may mean something new. */
uint64_t tc_modules_unloaded(void);

/* Whether a library that a stack has run through is no longer loaded. */
bool tc_recorded_module_is_gone(void);

/* Turns return addresses into frames, and records new modules. One thread at a time. */
void tc_describe_native_frames(void *const *addresses, size_t count,
                               struct tc_recorded_frame *frames);

#endif
