#include "common/format.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/array.h"

static uint64_t magnitude(int64_t value)
{
    return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

/* `scaled` is the value times ten to the power of `decimals`. */
static struct tc_number fixed_point(bool negative, uint64_t scaled, int decimals, const char *unit)
{
    struct tc_number number;
    uint64_t one = 1;

    for (int i = 0; i < decimals; i++)
        one *= 10;
    snprintf(number.text, sizeof number.text, "%s%" PRIu64 "%s%.*" PRIu64 "%s",
             negative && scaled ? "-" : "", scaled / one, decimals ? "." : "", decimals,
             scaled % one, unit);
    return number;
}

struct tc_number tc_duration(int64_t ns)
{
    static const char *const units[] = {" us", " ms", " s"};
    uint64_t size = magnitude(ns), step = 10;

    if (ns == INT64_MIN)
        return (struct tc_number){"-"};
    if (size < 1000)
        return fixed_point(ns < 0, size, 0, ns ? " ns" : "");
    /* Three significant digits, and whole seconds from 100 s. */
    for (int digit = 0;; digit++, step *= 10) {
        uint64_t rounded = (size + step / 2) / step;
        if (rounded < 1000 || digit == 8)
            return fixed_point(ns < 0, rounded, 2 - digit % 3, units[digit / 3]);
    }
}

struct tc_number tc_count(int64_t count)
{
    struct tc_number number = {"-"};
    char digits[24];

    if (count == INT64_MIN)
        return number;
    int length = snprintf(digits, sizeof digits, "%" PRIu64, magnitude(count));
    char *out = number.text + (count < 0);
    for (int i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    return number;
}

struct tc_number tc_percent(int64_t part, int64_t whole)
{
    if (part == INT64_MIN || whole <= 0)
        return (struct tc_number){"-"};
    double percent = TC_MIN(100.0 * (double)magnitude(part) / (double)whole, 1e15);
    if (percent < 9.95 && part != 0)
        return fixed_point(part < 0, (uint64_t)(percent * 10 + 0.5), 1, "%");
    return fixed_point(part < 0, (uint64_t)(percent + 0.5), 0, "%");
}

struct tc_number tc_decimal(double value)
{
    double size = value < 0 ? -value : value;
    uint64_t scaled = (uint64_t)(TC_MIN(size, 1e12) * 1e6 + 0.5);
    int decimals = 6;

    for (; decimals > 0 && scaled % 10 == 0; decimals--)
        scaled /= 10;
    return fixed_point(value < 0, scaled, decimals, "");
}

static bool is_word_byte(char byte)
{
    return byte == '_' || (byte >= '0' && byte <= '9') ||
           ((byte | 32) >= 'a' && (byte | 32) <= 'z');
}

/* Copies a C++ name without parameters and deep template arguments; false if it does not fit. */
static bool abridge(const char *name, int template_depth, bool namespaces, char *out, size_t width)
{
    static const char anonymous[] = "(anonymous namespace)::";
    size_t length = 0;
    int angles = 0, parentheses = 0;

    for (const char *at = name; *at; at++) {
        if (strncmp(at, anonymous, sizeof anonymous - 1) == 0) {
            at += sizeof anonymous - 2;
            continue;
        }
        bool opens = *at == '(' && (parentheses || angles || (at > name && at[-1] != ' '));
        parentheses += opens;
        if (parentheses) {
            parentheses -= *at == ')';
            continue;
        }
        angles += *at == '<';
        bool hidden = angles > template_depth;
        angles -= *at == '>' && angles > 0;
        if (hidden)
            continue;
        if (!namespaces && at[0] == ':' && at[1] == ':') {
            while (length > 0 && is_word_byte(out[length - 1]))
                length--;
            at++;
        } else if (length + 1 < sizeof(struct tc_name)) {
            out[length++] = *at;
        }
    }
    out[length] = '\0';
    return length <= width;
}

struct tc_name tc_cut(const char *text, size_t width)
{
    struct tc_name result;

    width = TC_MAX(TC_MIN(width, sizeof result.text - 2), 4);
    snprintf(result.text, sizeof result.text, "%.*s", (int)width + 1, text);
    if (strlen(result.text) > width) {
        size_t cut = width - 3;
        while (cut > 0 && (result.text[cut] & 0xc0) == 0x80)
            cut--;
        memcpy(result.text + cut, "...", 4);
    }
    return result;
}

static bool is_signature(const char *name, size_t length)
{
    const char *parameters = strchr(name, '(');

    return parameters && parameters > name && (parameters[-1] != ' ' || strstr(name, "::")) &&
           name[length - 1] == ')' && name[0] != '<';
}

struct tc_name tc_short_name(const char *name, size_t width)
{
    struct tc_name shorter;
    size_t length = strlen(name);

    if (!is_signature(name, length) && (length <= width || !strstr(name, "::")))
        return tc_cut(name, width);
    name += strncmp(name, "void ", 5) == 0 ? 5 : 0;
    if (abridge(name, INT32_MAX, true, shorter.text, width))
        return tc_cut(shorter.text, width);
    /* The first template arguments often say more than the name, so they are cut, not dropped. */
    for (int depth = 3; depth >= 1 && !abridge(name, depth, false, shorter.text, width);)
        depth--;
    return tc_cut(shorter.text, width);
}
