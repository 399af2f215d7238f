#ifndef TRACECP_COMMON_ERROR_H
#define TRACECP_COMMON_ERROR_H

#include <stdbool.h>

/* One line that names the file and the cause, with no "tracecp:" before it and no newline. */
struct tc_error {
    char message[1024];
};

/* Always returns false, so that a failing function can end with `return tc_fail(...)`. */
bool tc_fail(struct tc_error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
