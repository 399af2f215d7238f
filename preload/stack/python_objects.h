/* Fields and strings of CPython's objects. */
#ifndef TRACECP_PRELOAD_STACK_PYTHON_OBJECTS_H
#define TRACECP_PRELOAD_STACK_PYTHON_OBJECTS_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "preload/stack/python_layout.h"

static inline const char *tc_py_pointer(const char *object, int offset)
{
    const char *pointer;

    memcpy(&pointer, object + offset, sizeof pointer);
    return pointer;
}

static inline int32_t tc_py_int(const char *object, int offset)
{
    int32_t value;

    memcpy(&value, object + offset, sizeof value);
    return value;
}

static inline size_t tc_py_length(const char *object)
{
    size_t length;

    memcpy(&length, object + TC_PY_OBJECT_LENGTH, sizeof length);
    return length;
}

struct tc_py_text {
    const char *characters;
    size_t length, width;
};

static inline struct tc_py_text tc_py_text_of(const struct tc_python_layout *layout,
                                              const char *str)
{
    unsigned state = (unsigned char)str[TC_PY_STR_STATE];
    struct tc_py_text text = {.length = tc_py_length(str),
                              .width = state >> TC_PY_STR_KIND_SHIFT & 7};

    if (state & TC_PY_STR_COMPACT)
        text.characters =
            str + (state & TC_PY_STR_ASCII ? layout->ascii_data : layout->compact_data);
    else
        text.characters = tc_py_pointer(str, layout->compact_data);
    return text.characters && text.width ? text : (struct tc_py_text){"", 0, 1};
}

/* Writes UTF-8 and a terminator, as much as fits, and gives the length. */
size_t tc_py_encode(struct tc_py_text text, char *out, size_t capacity);

#endif
