#include "inputs/decimal.h"

#include <endian.h>
#include <string.h>

#define MAX_DIGITS 36
#define EXPONENT_CAP INT64_C(1000000000)

struct parts {
    const char *digits, *digits_end; /* with the point among them */
    int64_t whole_digits, exponent;
    bool negative;
};

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static const char *skip_digits(const char *at, const char *end)
{
    while (at < end && is_digit(*at))
        at++;
    return at;
}

static const char *skip_sign(const char *at, const char *end, bool *negative)
{
    *negative = at < end && *at == '-';
    return at < end && (*at == '-' || *at == '+') ? at + 1 : at;
}

static bool read_exponent(const char *at, const char *end, int64_t *exponent)
{
    bool negative;

    at = skip_sign(at, end, &negative);
    if (at == end || skip_digits(at, end) != end)
        return false;
    for (; at < end && *exponent < EXPONENT_CAP; at++)
        *exponent = *exponent * 10 + (*at - '0');
    if (negative)
        *exponent = -*exponent;
    return true;
}

static bool split(const char *at, const char *end, struct parts *parts)
{
    parts->digits = skip_sign(at, end, &parts->negative);
    at = skip_digits(parts->digits, end);
    parts->whole_digits = at - parts->digits;
    if (at < end && *at == '.')
        at = skip_digits(at + 1, end);
    parts->digits_end = at;
    parts->exponent = 0;
    if (parts->whole_digits == 0 && at - parts->digits < 2)
        return false;
    return at == end ||
           ((*at == 'e' || *at == 'E') && read_exponent(at + 1, end, &parts->exponent));
}

enum tc_decimal_status tc_decimal_parse(const char *text, size_t length, int places, tc_wide *value)
{
    struct parts parts;
    tc_wide sum = 0;
    bool rounded = false;
    int significant = 0;

    if (!split(text, text + length, &parts))
        return TC_DECIMAL_INVALID;
    /* How many more digits come before the result's units end. */
    int64_t wanted = parts.whole_digits + parts.exponent + places;
    for (const char *at = parts.digits; at < parts.digits_end; at++) {
        if (*at == '.')
            continue;
        if (wanted > 0) {
            sum = sum * 10 + (*at - '0');
            if (sum && ++significant > MAX_DIGITS)
                return TC_DECIMAL_TOO_LARGE;
        } else {
            sum += wanted == 0 && *at >= '5';
            rounded |= *at != '0';
        }
        wanted--;
    }
    for (; wanted > 0 && sum; wanted--) {
        if (++significant > MAX_DIGITS)
            return TC_DECIMAL_TOO_LARGE;
        sum *= 10;
    }
    *value = parts.negative ? -sum : sum;
    return rounded ? TC_DECIMAL_ROUNDED : TC_DECIMAL_EXACT;
}

/* Whether there are eight digits. They are summed in pairs, then fours, in one word. */
static bool read_eight_digits(const char *at, uint64_t *value)
{
    const uint64_t ones = UINT64_C(0x0101010101010101);
    uint64_t word;

    memcpy(&word, at, sizeof word);
    word = le64toh(word) ^ ones * '0';
    if ((word | (word + ones * 6)) & ones * 0xf0)
        return false;
    word = (word * 10 + (word >> 8)) & UINT64_C(0x00ff00ff00ff00ff);
    word = (word * 100 + (word >> 16)) & UINT64_C(0x0000ffff0000ffff);
    *value = (word * 10000 + (word >> 32)) & UINT32_MAX;
    return true;
}

/* The usual spelling: digits, and perhaps a fraction that needs no rounding. */
static bool parse_plain(const char *at, const char *end, int places, int64_t *value)
{
    const char *start = at;
    uint64_t sum = 0;

    for (uint64_t eight; end - at >= 8 && read_eight_digits(at, &eight); at += 8)
        sum = sum * 100000000 + eight;
    for (; at < end && is_digit(*at); at++)
        sum = sum * 10 + (uint64_t)(*at - '0');
    if (at == start || at - start + places > 19)
        return false;
    if (at < end && *at == '.')
        for (at++; at < end && places > 0 && is_digit(*at); at++, places--)
            sum = sum * 10 + (uint64_t)(*at - '0');
    for (; places > 0; places--)
        sum *= 10;
    if (at != end || sum > INT64_MAX)
        return false;
    *value = (int64_t)sum;
    return true;
}

bool tc_decimal_parse_int64(const char *text, size_t length, int places, int64_t *value)
{
    tc_wide wide;

    if (parse_plain(text, text + length, places, value))
        return true;
    if (tc_decimal_parse(text, length, places, &wide) > TC_DECIMAL_ROUNDED || wide > INT64_MAX ||
        wide < -INT64_MAX)
        return false;
    *value = (int64_t)wide;
    return true;
}
