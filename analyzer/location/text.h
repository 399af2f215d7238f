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

/* Whether `part` is in the path from the start of a folder's or file's name. */
static inline bool tc_path_has(const char *path, const char *part)
{
    for (const char *at = path; at && (at = strstr(at, part)); at++)
        if (at == path || at[-1] == '/')
            return true;
    return false;
}

/* A Python file's path from its package on. */
static inline const char *tc_import_path(const char *path)
{
    for (const char *at; path && (at = strstr(path, "-packages/"));)
        path = at + strlen("-packages/");
    return path;
}

static inline const char *tc_base_name(const char *path)
{
    const char *slash = path ? strrchr(path, '/') : NULL;

    return slash ? slash + 1 : path;
}

#endif
