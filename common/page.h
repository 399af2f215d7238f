/* Text for a terminal of 80 columns. Everything written through here is escaped. */
#ifndef TRACECP_COMMON_PAGE_H
#define TRACECP_COMMON_PAGE_H

#include <stdbool.h>
#include <stdio.h>

#define TC_PAGE_WIDTH 80

/* The values are the terminal's own codes. */
enum tc_ink {
    TC_PLAIN = 0,
    TC_BOLD = 1,
    TC_FAINT = 2,
    TC_RED = 31,
    TC_GREEN,
    TC_YELLOW,
    TC_BLUE,
    TC_MAGENTA,
    TC_CYAN
};

struct tc_page {
    FILE *out;
    bool colour;
};

/* Whether a descriptor is a terminal that wants colour. */
bool tc_wants_colour(int descriptor);

/* Part of a line. */
void tc_put(struct tc_page page, enum tc_ink ink, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* A whole line, however long. */
void tc_line(struct tc_page page, enum tc_ink ink, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Wrapped lines: `lead` starts the first, and as many spaces start the others. */
void tc_paragraph(struct tc_page page, enum tc_ink ink, const char *lead, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
void tc_heading(struct tc_page page, const char *title);

static inline void tc_end_line(struct tc_page page)
{
    fputc('\n', page.out);
}

#endif
