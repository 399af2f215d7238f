/*
 * Remembers the id under which something was recorded, by its hash, in 1 MiB. When that is full it
 * forgets, and the thing is recorded again under a new id.
 */
#ifndef TRACECP_PRELOAD_STACK_ID_CACHE_H
#define TRACECP_PRELOAD_STACK_ID_CACHE_H

#include <stdint.h>

/* 0 if it is not known. Takes no lock. */
uint32_t tc_id_cache_find(uint64_t hash);

/* These two are for one thread at a time. A new id is 0 once they have run out. */
uint32_t tc_id_cache_new_id(void);
void tc_id_cache_add(uint64_t hash, uint32_t id);

#endif
