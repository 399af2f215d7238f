/* Tests on names and paths. NULL, an unknown text, matches nothing. */
#ifndef TRACECP_LOCATION_TEXT_H
#define TRACECP_LOCATION_TEXT_H

#include <stdbool.h>
#include <string.h>

static inline bool tc_starts_with(const char *text, const char *start)
{
    return text && strncmp(text, start, strlen(start)) == 0;
}

static inline bool tc_ends_with(const char *text, const char *end)
{
    return text && strlen(text) >= strlen(end) &&
           strcmp(text + strlen(text) - strlen(end), end) == 0;
}

static inline bool tc_contains(const char *text, const char *part)
{
    return text && strstr(text, part);
}

static inline const char *tc_base_name(const char *path)
{
    const char *slash = path ? strrchr(path, '/') : NULL;

    return slash ? slash + 1 : path;
}

#endif
