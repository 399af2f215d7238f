#include "inputs/json_repair.h"

#include <ctype.h>
#include <stdio.h>

struct pass {
    struct tc_json_repair state;
    struct tc_json_stream *stream;
    char *piece;
    size_t length, fed;
    uint64_t offset; /* of the piece */
};

/* Turns a word for a number that JSON lacks into an empty string. Gives the word's length. */
static size_t blank_word(char *piece, size_t start, size_t length)
{
    struct tc_text word = {piece + start, 1};

    while (start + word.length < length && isalpha((unsigned char)word.at[word.length]))
        word.length++;
    if (tc_text_is(word, "inf") || tc_text_is(word, "nan") || tc_text_is(word, "NaN") ||
        tc_text_is(word, "Infinity")) {
        size_t sign = start > 0 && piece[start - 1] == '-';

        memset(piece + start - sign, ' ', word.length + sign);
        memset(piece + start - sign, '"', 2);
    }
    return word.length;
}

static void note(struct pass *pass, enum tc_flaw flaw, size_t at)
{
    struct tc_json_repair *state = &pass->state;

    if (!state->count) {
        state->first_flaw = flaw;
        state->first_offset = pass->offset + at;
    }
    state->count += !(state->in_string && state->is_counted);
    state->is_counted = true;
}

/* Gives the stream `text` in place of `replaced` bytes at `at`. */
static bool splice(struct pass *pass, size_t at, size_t replaced, const char *text)
{
    size_t from = pass->fed;

    pass->fed = at + replaced;
    return tc_json_stream_feed(pass->stream, pass->piece + from, at - from) &&
           tc_json_stream_substitute(pass->stream, text, replaced);
}

/* `at` follows a backslash. What the piece's end hides is taken to be valid. */
static bool is_escape(const struct pass *pass, size_t at)
{
    if (pass->piece[at] != 'u')
        return pass->piece[at] && strchr("\"\\/bfnrt", pass->piece[at]);
    for (size_t i = at + 1; i <= at + 4 && i < pass->length; i++)
        if (!isxdigit((unsigned char)pass->piece[i]))
            return false;
    return true;
}

/* One invalid escape shows that the \n in "C:\Users\nn" is no newline either. */
static bool has_invalid_escape(const struct pass *pass, size_t at)
{
    for (bool escaped = true; at < pass->length && (escaped || pass->piece[at] != '"'); at++) {
        if (escaped && !is_escape(pass, at))
            return true;
        escaped = !escaped && pass->piece[at] == '\\';
    }
    return false;
}

static bool is_literal_backslash(struct pass *pass, size_t at)
{
    struct tc_json_repair *state = &pass->state;

    if (!state->is_judged)
        state->is_raw = has_invalid_escape(pass, at);
    state->is_judged = true;
    if (!state->is_raw)
        return !is_escape(pass, at);
    /* A path may end in a backslash. */
    if (pass->piece[at] == '"')
        return at + 1 < pass->length && strchr(",}]\r\n", pass->piece[at + 1]);
    return pass->piece[at] != '\\';
}

static void check_encoding(struct pass *pass, size_t at)
{
    unsigned char c = (unsigned char)pass->piece[at];
    bool continues = (c & 0xc0) == 0x80;
    int *needed = &pass->state.continuation_bytes;

    if (continues != (*needed > 0) || c == 0xc0 || c == 0xc1 || c > 0xf4)
        note(pass, TC_FLAW_ENCODING, at);
    if (continues)
        *needed -= *needed > 0;
    else
        *needed = (c >= 0xc0) + (c >= 0xe0) + (c >= 0xf0);
}

static bool take_string_byte(struct pass *pass, size_t at)
{
    struct tc_json_repair *state = &pass->state;
    unsigned char c = (unsigned char)pass->piece[at];
    char escape[8];

    if (state->after_backslash) {
        state->after_backslash = false;
        if (!is_literal_backslash(pass, at))
            return true;
        note(pass, TC_FLAW_BACKSLASH, at - (at > 0));
        if (!splice(pass, at, 0, "\\"))
            return false;
    }
    if (c >= 0x80 || state->continuation_bytes)
        check_encoding(pass, at);
    state->in_string = c != '"';
    state->after_backslash = c == '\\';
    if (c >= ' ')
        return true;
    note(pass, TC_FLAW_CONTROL_BYTE, at);
    /* A NUL would end the name. */
    snprintf(escape, sizeof escape, "\\u%04x", c ? c : 0xfffd);
    return splice(pass, at, 1, escape);
}

static size_t skip_plain_text(const struct pass *pass, size_t at)
{
    const unsigned char *bytes = (const unsigned char *)pass->piece;

    if (!pass->state.after_backslash && !pass->state.continuation_bytes)
        while (at + 1 < pass->length && bytes[at] >= ' ' && bytes[at] < 0x80 && bytes[at] != '"' &&
               bytes[at] != '\\')
            at++;
    return at;
}

bool tc_json_repair_feed(struct tc_json_repair *repair, struct tc_json_stream *stream, char *piece,
                         size_t length)
{
    struct pass pass = {*repair, stream, piece, length, 0, stream->offset};
    struct tc_json_repair *state = &pass.state;
    /* The stream refuses UTF-16 by name, if it sees it as it is. */
    bool is_wide = stream->offset == 0 && length >= 4 && memchr(piece, 0, 4);
    bool ok = true;

    for (size_t i = 0; ok && !is_wide && i < length; i++) {
        char c = piece[i];

        if (state->in_string) {
            i = skip_plain_text(&pass, i);
            ok = take_string_byte(&pass, i);
            continue;
        }
        if (tc_is_json_space(c))
            continue;
        if (c == '"') {
            state->in_string = true;
            state->is_judged = state->is_counted = false;
        } else if (state->after_colon && (c == ',' || c == '}')) {
            note(&pass, TC_FLAW_NO_VALUE, i);
            ok = splice(&pass, i, 0, "null");
        } else if (c == 'i' || c == 'n' || c == 'N' || c == 'I') {
            i += blank_word(piece, i, length) - 1;
        }
        state->after_colon = c == ':';
    }
    *repair = pass.state;
    return ok && tc_json_stream_feed(stream, piece + pass.fed, length - pass.fed);
}

const char *tc_flaw_name(enum tc_flaw flaw)
{
    static const char *const names[] = {"a raw backslash", "a control byte", "invalid UTF-8",
                                        "a key with no value"};

    return names[flaw];
}
