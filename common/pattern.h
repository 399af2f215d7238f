#ifndef TRACECP_COMMON_PATTERN_H
#define TRACECP_COMMON_PATTERN_H

#include <stdbool.h>

/* Whether the whole text fits a pattern in which `*` is any run of bytes, and all else itself. */
bool tc_matches(const char *pattern, const char *text);

#endif
