/* Numbers distinct byte strings from 0, in order of arrival. A zeroed interner is empty. */
#ifndef TRACECP_COMMON_INTERNER_H
#define TRACECP_COMMON_INTERNER_H

#include "common/map.h"

struct tc_interned {
    char *bytes; /* with a NUL after them; they never move */
    size_t length;
};

struct tc_interner {
    TC_ARRAY(struct tc_interned) items;
    struct tc_map by_hash;
};

/* TC_NONE if memory is short. */
uint32_t tc_intern(struct tc_interner *interner, const void *bytes, size_t length);
/* TC_NONE if it is not there. */
uint32_t tc_interned(const struct tc_interner *interner, const void *bytes, size_t length);
void tc_interner_free(struct tc_interner *interner);

#endif
