#include "common/page.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/escape.h"

#define LONGEST_TEXT 8192

bool tc_wants_colour(int descriptor)
{
    const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");

    return isatty(descriptor) && !(refusal && *refusal) &&
           !(terminal && strcmp(terminal, "dumb") == 0);
}

static void put_inked(struct tc_page page, enum tc_ink ink, const char *text)
{
    if (page.colour && ink != TC_PLAIN)
        fprintf(page.out, "\033[%dm", (int)ink);
    tc_put_terminal_text(page.out, text);
    if (page.colour && ink != TC_PLAIN)
        fputs("\033[0m", page.out);
}

#define FORMAT_INTO(text)                                 \
    do {                                                  \
        va_list arguments;                                \
        va_start(arguments, format);                      \
        vsnprintf(text, sizeof(text), format, arguments); \
        va_end(arguments);                                \
    } while (0)

void tc_put(struct tc_page page, enum tc_ink ink, const char *format, ...)
{
    char text[LONGEST_TEXT];

    FORMAT_INTO(text);
    put_inked(page, ink, text);
}

void tc_line(struct tc_page page, enum tc_ink ink, const char *format, ...)
{
    char text[LONGEST_TEXT];

    FORMAT_INTO(text);
    put_inked(page, ink, text);
    tc_end_line(page);
}

/* The length of the first line: up to the last space that fits. A longer word stays whole. */
static size_t line_length(const char *text, size_t width)
{
    if (strlen(text) <= width)
        return strlen(text);
    const char *space = memrchr(text, ' ', width + 1);
    return space && space > text ? (size_t)(space - text) : 1 + strcspn(text + 1, " ");
}

void tc_paragraph(struct tc_page page, enum tc_ink ink, const char *lead, const char *format, ...)
{
    char text[LONGEST_TEXT];
    size_t indent = strlen(lead);

    FORMAT_INTO(text);
    for (char *line = text; *line; lead = "") {
        char *end = line + line_length(line, TC_PAGE_WIDTH - indent);
        char *next = end + strspn(end, " ");

        while (end > line && end[-1] == ' ')
            end--;
        *end = '\0';
        tc_line(page, ink, "%-*s%s", (int)indent, lead, line);
        line = next;
    }
}

void tc_heading(struct tc_page page, const char *title)
{
    tc_end_line(page);
    tc_line(page, TC_BOLD, "%s", title);
}
