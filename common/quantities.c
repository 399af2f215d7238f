#include "common/quantities.h"

#include <string.h>

/* Not strtod(), which follows the program's locale. Returns the rest, or NULL if no number. */
static const char *parse_decimal(const char *text, double *number)
{
    static const char digits[] = "0123456789";
    size_t whole = strspn(text, digits);
    size_t fraction = text[whole] == '.' ? strspn(text + whole + 1, digits) : 0;
    *number = 0;
    for (size_t i = fraction; i > 0; i--)
        *number = (*number + (text[whole + i] - '0')) / 10;
    double integer = 0;
    for (size_t i = 0; i < whole; i++)
        integer = integer * 10 + (text[i] - '0');
    *number += integer;
    return whole + fraction ? text + whole + (text[whole] == '.') + fraction : NULL;
}

bool tc_parse_seconds(const char *text, int64_t *nanoseconds)
{
    double seconds = 0;
    const char *rest = parse_decimal(text, &seconds);
    if (!rest || *rest || seconds > 1e9)
        return false;
    *nanoseconds = (int64_t)(seconds * 1e9);
    return true;
}

bool tc_parse_size(const char *text, uint64_t *bytes)
{
    static const char units[] = "KkMmGg";
    double size = 0;
    const char *rest = parse_decimal(text, &size);
    const char *unit = rest && *rest ? strchr(units, *rest) : NULL;
    if (unit) {
        size *= (double)(UINT64_C(1024) << 10 * ((unit - units) / 2));
        rest++;
    }
    if (!rest || *rest || size < 256 * 1024 || size > 1e18)
        return false;
    *bytes = (uint64_t)size;
    return true;
}

bool tc_parse_rate(const char *text, uint32_t *per_second)
{
    double rate = 0;
    const char *rest = parse_decimal(text, &rate);
    if (!rest || *rest || strchr(text, '.') || rate > 20000)
        return false;
    *per_second = (uint32_t)rate;
    return true;
}
