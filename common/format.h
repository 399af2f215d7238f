/* Numbers and names for people to read. The same in every locale. */
#ifndef TRACECP_COMMON_FORMAT_H
#define TRACECP_COMMON_FORMAT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Returned by value, so that `tc_duration(ns).text` can be an argument of printf. */
struct tc_number {
    char text[40];
};

struct tc_number tc_duration(int64_t ns);                 /* "1.25 ms"; "-" if unknown */
struct tc_number tc_count(int64_t count);                 /* "4,096" */
struct tc_number tc_percent(int64_t part, int64_t whole); /* "18%", "0.4%" */
struct tc_number tc_decimal(double value);                /* at most six decimals */

struct tc_name {
    char text[200];
};

/* At most `width` bytes, ending in "..." if that is not all. */
struct tc_name tc_cut(const char *text, size_t width);

/*
 * At most `width` bytes. A C++ name loses its return type and parameters, and then, as far as is
 * needed, its namespaces and its deepest template arguments.
 */
struct tc_name tc_short_name(const char *name, size_t width);

static inline const char *tc_plural(int64_t count, const char *one, const char *many)
{
    return count == 1 ? one : many;
}

#endif
