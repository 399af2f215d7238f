/* The fixes that libraries have for their own waits. */
#ifndef TRACECP_LIBRARY_FIXES_H
#define TRACECP_LIBRARY_FIXES_H

#include "tracecp/report.h"

struct tc_library_fix {
    const char *remedy;     /* NULL where the general advice fits, as if the user wrote the call */
    const char *pinning;    /* follows the remedy, unless the memory is pinned already */
    const char *experiment; /* NULL where the remedy is a setting, and so its own experiment */
};

/* NULL if none is known. */
const struct tc_library_fix *tc_library_fix_for(const struct tc_finding *finding);

#endif
