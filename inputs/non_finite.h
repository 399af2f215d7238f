/*
 * JSON has no infinity and no NaN, but Python's json module writes them as bare words, and so
 * does C's formatting of a rate over no time. One such word should not cost a whole trace.
 */
#ifndef TRACECP_INPUTS_NON_FINITE_H
#define TRACECP_INPUTS_NON_FINITE_H

#include <stdbool.h>
#include <stddef.h>

/* Carried from one piece of a text to the next. Zeroed at its start. */
struct tc_quoting {
    bool in_string, after_backslash;
};

/* Turns each such word that lies whole in the piece into an empty string and spaces. */
void tc_blank_non_finite(struct tc_quoting *quoting, char *piece, size_t length);

#endif
