/* A piece of someone else's buffer, with no NUL after it. */
#ifndef TRACECP_INPUTS_TEXT_H
#define TRACECP_INPUTS_TEXT_H

#include <stdbool.h>
#include <string.h>

struct tc_text {
    const char *at;
    size_t length;
};

static inline __attribute__((always_inline)) bool tc_text_starts(struct tc_text text,
                                                                 const char *word)
{
    return text.length >= strlen(word) && memcmp(text.at, word, strlen(word)) == 0;
}

static inline __attribute__((always_inline)) bool tc_text_is(struct tc_text text, const char *word)
{
    return text.length == strlen(word) && tc_text_starts(text, word);
}

static inline bool tc_text_ends(struct tc_text text, const char *word)
{
    return text.length >= strlen(word) &&
           memcmp(text.at + text.length - strlen(word), word, strlen(word)) == 0;
}

/* NULL if the word is absent. */
static inline const char *tc_text_find(struct tc_text text, const char *word)
{
    return text.length ? (const char *)memmem(text.at, text.length, word, strlen(word)) : NULL;
}

static inline struct tc_text tc_text_of(const char *string)
{
    struct tc_text text = {string ? string : "", string ? strlen(string) : 0};

    return text;
}

static inline bool tc_is_json_space(char c)
{
    return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

#endif
