#include "common/pattern.h"

#include <string.h>

/* Not fnmatch: brackets and backslashes are common in range and kernel names. */
bool tc_matches(const char *pattern, const char *text)
{
    const char *after_star = NULL, *retry = NULL;

    while (*text) {
        if (*pattern == '*') {
            after_star = ++pattern;
            retry = text;
        } else if (*pattern == *text) {
            pattern++;
            text++;
        } else if (after_star) {
            pattern = after_star;
            text = retry = strchrnul(retry + 1, *pattern);
        } else {
            return false;
        }
    }
    while (*pattern == '*')
        pattern++;
    return *pattern == '\0';
}
