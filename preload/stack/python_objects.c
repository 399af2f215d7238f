#include "preload/stack/python_objects.h"

static size_t put_utf8(uint32_t character, char *out)
{
    /* Python stands these in for the bytes of a file name that are not UTF-8. */
    if (character < 0x80 || (character >= 0xdc80 && character <= 0xdcff)) {
        *out = (char)character;
        return 1;
    }
    size_t length = 2 + (size_t)(character >= 0x800) + (size_t)(character >= 0x10000);
    for (size_t i = length - 1; i > 0; i--, character >>= 6)
        out[i] = (char)(0x80 | (character & 0x3f));
    out[0] = (char)(0xff00U >> length | character);
    return length;
}

size_t tc_py_encode(struct tc_py_text text, char *out, size_t capacity)
{
    size_t length = 0;

    for (size_t i = 0; i < text.length && length + 4 < capacity && text.width <= 4; i++) {
        uint32_t character = 0;

        memcpy(&character, text.characters + i * text.width, text.width);
        length += put_utf8(character, out + length);
    }
    out[length] = '\0';
    return length;
}
