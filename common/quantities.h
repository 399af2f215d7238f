/* The numbers in TRACECP_* variables. */
#ifndef TRACECP_COMMON_QUANTITIES_H
#define TRACECP_COMMON_QUANTITIES_H

#include <stdbool.h>
#include <stdint.h>

/* These complete the sentence "X is not ...". */
#define TC_SECONDS_EXPECTED "a number of seconds"
#define TC_SIZE_EXPECTED "a size of at least 256K, in bytes or with K, M or G"
#define TC_RATE_EXPECTED "a whole number from 0 to 20000"

bool tc_parse_seconds(const char *text, int64_t *nanoseconds);
bool tc_parse_size(const char *text, uint64_t *bytes);
bool tc_parse_rate(const char *text, uint32_t *per_second);

#endif
