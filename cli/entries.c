#include "cli/entries.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "common/escape.h"

#define LARGEST_FILE (16 << 20)
#define LARGEST_NUMBER INT64_C(1000000000000)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

static const char *const key_names[TC_KEYS] = {"file",      "module",  "function", "operation",
                                               "direction", "library", "range",    "source",
                                               "line",      "near",    "count",    "steps"};

struct parser {
    char *at; /* in a line that ends with a zero */
    struct tc_entry *entry;
    struct tc_error *error;
};

__attribute__((format(printf, 2, 3))) static bool complain(const struct parser *parser,
                                                           const char *format, ...)
{
    char cause[512];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    return tc_fail(parser->error, "%s:%zu: %s", parser->entry->path, parser->entry->line, cause);
}

static size_t blank_length(const char *at)
{
    if (strncmp(at, BYTE_ORDER_MARK, 3) == 0)
        return 3;
    return strncmp(at, NO_BREAK_SPACE, 2) == 0 ? 2 : *at == ' ' || *at == '\t';
}

/* False at the end of the line or at a comment. */
static bool find_word(struct parser *parser)
{
    while (blank_length(parser->at))
        parser->at += blank_length(parser->at);
    return *parser->at && *parser->at != '#';
}

static int name_length(const char *at)
{
    int length = 0;

    while (at[length] && at[length] != '=' && !blank_length(at + length))
        length++;
    return length;
}

static bool is_named(const char *at, const char *name)
{
    return (size_t)name_length(at) == strlen(name) && strncasecmp(at, name, strlen(name)) == 0;
}

static bool parse_kind(struct parser *parser)
{
    int kind = 0, length = name_length(parser->at);

    while (kind < TC_FINDING_KIND_COUNT &&
           !is_named(parser->at, tc_finding_kind_name((enum tc_finding_kind)kind)))
        kind++;
    if (kind == TC_FINDING_KIND_COUNT && !is_named(parser->at, "*"))
        return complain(parser,
                        "'%.*s' is not a kind: start the line with scalar_readback, blocking_copy, "
                        "pageable_copy, explicit_sync, implicit_sync, polling, or * for any",
                        TC_MIN(TC_MAX(length, 1), 60), parser->at);
    parser->entry->kind = (enum tc_finding_kind)kind;
    parser->at += length;
    return true;
}

/* From after the backslash. */
static bool parse_escape(struct parser *parser, char *byte)
{
    const char *at = parser->at;

    if (*at && strchr("\\\"'*", *at)) {
        *byte = *parser->at++;
        return true;
    }
    if (*at == 'x' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2])) {
        *byte = (char)strtol((char[]){at[1], at[2], '\0'}, NULL, 16);
        parser->at += 3;
        if (*byte)
            return true;
    }
    return complain(parser, "unknown escape '\\%.1s': write a backslash as \\\\, and paths with /",
                    at);
}

/* Undoes quotes and escapes into `text`, which has room for the rest of the line. */
static bool parse_text(struct parser *parser, char *text, bool *is_pattern)
{
    bool is_quoted = *parser->at == '"' || *parser->at == '\'', has_plain_star = false;
    const char *quote = parser->at;

    if (strncmp(quote, "\xe2\x80", 2) == 0 && quote[2] && strchr("\x98\x9a\x9c\x9e", quote[2]))
        return complain(parser, "a value starts with a curly quote: use a straight \"");
    for (parser->at += is_quoted;
         *parser->at && (is_quoted ? *parser->at != *quote : !blank_length(parser->at)); text++) {
        *text = *parser->at++;
        if (*text != '\\')
            *is_pattern |= *text == '*';
        else if (parse_escape(parser, text))
            has_plain_star |= *text == '*';
        else
            return false;
    }
    if (is_quoted && !*parser->at)
        return complain(parser, "a quote is not closed");
    parser->at += is_quoted;
    if (*parser->at && !blank_length(parser->at))
        return complain(parser, "text follows a closing quote: write a quote inside as \\%c",
                        *quote);
    return !(*is_pattern && has_plain_star) ||
           complain(parser, "a value cannot hold both * and \\*");
}

static bool is_direction(const char *text)
{
    for (int i = TC_DIRECTION_UNKNOWN + 1; i <= TC_HOST_TO_HOST; i++)
        if (strcmp(text, tc_direction_name((enum tc_direction)i)) == 0)
            return true;
    return !*text;
}

static bool check_value(const struct parser *parser, int key, struct tc_value *value)
{
    const char *colon = strrchr(value->text, ':');
    char *end;

    if (key == TC_KEY_FILE && colon && colon[1] && !colon[1 + strspn(colon + 1, "0123456789")])
        return complain(parser, "give the line apart from the file, as line=%.20s", colon + 1);
    if (key == TC_KEY_DIRECTION && !value->is_pattern && !is_direction(value->text))
        return complain(parser, "'%.60s' is not a direction, such as host_to_device", value->text);
    if (key < TC_KEY_LINE)
        return true;
    value->number = strtoll(value->text, &end, 10);
    return (!*end && value->number > 0 && value->number <= LARGEST_NUMBER) ||
           complain(parser, "%s must be a whole number above 0, not '%.60s'", key_names[key],
                    value->text);
}

static bool parse_pair(struct parser *parser, struct tc_pool *pool)
{
    const char *word = parser->at;
    int key = 0, shown = TC_MIN(name_length(word), 60);

    while (key < TC_KEYS && !is_named(word, key_names[key]))
        key++;
    parser->at += name_length(word);
    if (!find_word(parser) || *parser->at != '=')
        return complain(parser, "'%.*s' is not KEY=VALUE: put a value with spaces in quotes", shown,
                        word);
    if (key == TC_KEYS)
        return complain(parser,
                        "unknown key '%.*s': use file, line, function, source, operation, "
                        "direction, library, module or range",
                        shown, word);
    struct tc_value *value = &parser->entry->values[key];
    if (value->text)
        return complain(parser, "%s is given twice", key_names[key]);
    if (!*++parser->at || blank_length(parser->at))
        return complain(parser, "%s has no value: put it right after the =", key_names[key]);

    char *text = TC_NEW(pool, char, strlen(parser->at) + 1);
    value->text = text;
    return parse_text(parser, text, &value->is_pattern) && check_value(parser, key, value);
}

static bool parse_line(struct tc_entries *entries, struct parser parser)
{
    if (!find_word(&parser))
        return true;
    if (!parse_kind(&parser))
        return false;
    while (find_word(&parser))
        if (!parse_pair(&parser, &entries->pool))
            return false;
    TC_APPEND(&entries->pool, entries->list, *parser.entry);
    return true;
}

/* `text` has room for one byte more than a file may have. */
static bool load(const char *path, char *text, struct tc_error *error)
{
    FILE *file = fopen(path, "re");

    if (!file)
        return tc_fail(error, "cannot read %s: %s", path, strerror(errno));
    size_t size = fread(text, 1, LARGEST_FILE + 1, file);
    int cause = ferror(file) ? errno : 0;
    fclose(file);
    if (cause)
        return tc_fail(error, "cannot read %s: %s", path, strerror(cause));
    if (size > LARGEST_FILE)
        return tc_fail(error, "%s: over 16 MiB, so not a list of accepted findings", path);
    return !memchr(text, '\0', size) ||
           tc_fail(error, "%s: not plain text; if it is UTF-16, save it as UTF-8", path);
}

static bool read_lines(struct tc_entries *entries, const char *path, struct tc_error *error)
{
    char *text = TC_NEW(&entries->pool, char, LARGEST_FILE + 1), *at = text;

    if (!load(path, text, error))
        return false;
    for (size_t line = 1; *at; line++) {
        char *end = at + strcspn(at, "\r\n");
        char *next = end + (strncmp(end, "\r\n", 2) == 0 ? 2 : *end != '\0');
        struct tc_entry entry = {.path = path, .line = line};

        *end = '\0';
        if (!parse_line(entries, (struct parser){at, &entry, error}))
            return false;
        at = next;
    }
    tc_pool_release(&entries->pool, text);
    return true;
}

bool tc_entries_read(struct tc_entries *entries, const char *path, struct tc_error *error)
{
    jmp_buf on_failure;

    if (setjmp(on_failure) != 0)
        return tc_fail(error, "not enough memory to read %s", path);
    entries->pool.on_failure = &on_failure;
    bool is_read = read_lines(entries, path, error);
    entries->pool.on_failure = NULL;
    return is_read;
}

void tc_entries_free(struct tc_entries *entries)
{
    tc_pool_clear(&entries->pool);
    *entries = (struct tc_entries){0};
}

void tc_entry_write_value(FILE *out, enum tc_key key, const char *text)
{
    if (!text)
        return;
    bool is_plain = *text != '\0';
    for (const char *at = text; *at; at++)
        is_plain &= *at > ' ' && *at < 0x7f && *at != '"' && *at != '\'';

    fprintf(out, " %s=%s", key_names[key], is_plain ? "" : "\"");
    for (size_t length; *text; text += length) {
        uint32_t code;
        char character[5] = "";

        length = tc_utf8_decode(text, &code);
        length = TC_MAX(length, 1);
        if (strchr("\\\"*", *text))
            fputc('\\', out);
        tc_put_terminal_text(out, memcpy(character, text, length));
    }
    fputs(is_plain ? "" : "\"", out);
}
