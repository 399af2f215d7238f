/* Finds the code that a user names in an option. */
#ifndef TRACECP_LOCATION_NAMED_H
#define TRACECP_LOCATION_NAMED_H

#include "common/pool.h"
#include "tracecp/trace.h"

/* Whether the pattern is FILE:LINE, where FILE may be the end of a path. */
bool tc_names_a_line(const char *pattern);
/* By stack: whether it runs through that line, or else a function of that name or last part. */
bool *tc_stacks_through(const struct tc_trace *trace, const char *pattern, struct tc_pool *pool);

#endif
