#include "common/escape.h"

#include <stdbool.h>

size_t tc_utf8_decode(const char *text, uint32_t *code_point)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    uint32_t value = bytes[0] & (0x7fU >> length);

    *code_point = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
        return 0;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (bytes[i] & 0x3fU);
    }
    if (value < smallest[length] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
        return 0;
    *code_point = value;
    return length;
}

/* Control codes, line separators, and the marks that reorder the text around them. */
static bool steers_display(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

void tc_put_terminal_text(FILE *out, const char *text)
{
    while (*text) {
        uint32_t code;
        size_t length = tc_utf8_decode(text, &code);

        if (length == 0 || steers_display(code)) {
            fprintf(out, "\\x%02x", (unsigned char)*text++);
        } else {
            fwrite(text, 1, length, out);
            text += length;
        }
    }
}

/* Most text needs no escape, and one write for each character would be most of a report's time. */
static const char *put_plain_run(FILE *out, const char *text)
{
    const char *end = text;

    while (*end >= ' ' && *end <= '~' && *end != '"' && *end != '\\' && *end != '<')
        end++;
    fwrite(text, 1, (size_t)(end - text), out);
    return end;
}

void tc_put_json_string(FILE *out, const char *text)
{
    if (!text) {
        fputs("null", out);
        return;
    }
    fputc('"', out);
    while (*(text = put_plain_run(out, text))) {
        uint32_t code;
        size_t length = tc_utf8_decode(text, &code);
        bool opens_tag = code == '<' && (text[1] == '/' || text[1] == '!');

        if (length == 0)
            fprintf(out, "\\\\x%02x", (unsigned char)*text);
        else if (code == '"' || code == '\\')
            fprintf(out, "\\%c", (char)code);
        else if (opens_tag || steers_display(code))
            fprintf(out, "\\u%04x", code);
        else
            fwrite(text, 1, length, out);
        text += length ? length : 1;
    }
    fputc('"', out);
}
