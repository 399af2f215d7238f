#include "inputs/non_finite.h"

#include <ctype.h>

#include "inputs/text.h"

/* The length of the word at `start`. */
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

void tc_blank_non_finite(struct tc_quoting *quoting, char *piece, size_t length)
{
    struct tc_quoting state = *quoting;

    for (size_t i = 0; i < length; i++) {
        char c = piece[i];

        if (state.after_backslash)
            state.after_backslash = false;
        else if (c == '"')
            state.in_string = !state.in_string;
        else if (state.in_string)
            state.after_backslash = c == '\\';
        else if (c == 'i' || c == 'n' || c == 'N' || c == 'I')
            i += blank_word(piece, i, length) - 1;
    }
    *quoting = state;
}
