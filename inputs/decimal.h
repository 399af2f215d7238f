/* Decimal numbers read exactly. A double cannot hold the nanoseconds in 1.7e15 microseconds. */
#ifndef TRACECP_INPUTS_DECIMAL_H
#define TRACECP_INPUTS_DECIMAL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

__extension__ typedef __int128 tc_wide;

enum tc_decimal_status {
    TC_DECIMAL_EXACT,
    TC_DECIMAL_ROUNDED, /* half away from zero */
    TC_DECIMAL_TOO_LARGE,
    TC_DECIMAL_INVALID
};

/* Sets `value` to the number times 10^places, which may have up to 36 digits. */
enum tc_decimal_status tc_decimal_parse(const char *text, size_t length, int places,
                                        tc_wide *value);

/* The same, rounded; false, with `value` untouched, unless it is a number that fits. */
bool tc_decimal_parse_int64(const char *text, size_t length, int places, int64_t *value);

#endif
