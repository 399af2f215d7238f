/* Fields, strings and code objects of CPython, of this thread's frames or another's. */
#ifndef TRACECP_PRELOAD_STACK_PYTHON_OBJECTS_H
#define TRACECP_PRELOAD_STACK_PYTHON_OBJECTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "preload/stack/peek.h"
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

struct tc_py_text {
    const char *characters;
    size_t length, width;
};

struct tc_py_code {
    struct tc_py_text file, name;
    const unsigned char *line_table;
    size_t line_table_size;
    int32_t first_line;
};

/* For a code object that one of this thread's frames keeps alive. */
struct tc_py_code tc_py_own_code(const struct tc_python_layout *layout, const char *code);

/*
 * For any other; false if it has been freed. The result points into `room`, of 1 KiB or more, and
 * has as much of the line table as fits.
 */
bool tc_py_copy_code(const struct tc_python_layout *layout, const char *code,
                     struct tc_py_code *copy, char *room, size_t room_size);

#define TC_PY_ROOM_FOR_CODE (256 << 10) /* all but the largest */

enum {
    TC_PY_NO_LINE = -1,
    TC_PY_PAST_THE_END = -2
};

/* The line of the instruction at this many bytes, or one of those. */
int tc_py_line_at(const struct tc_python_layout *layout, const struct tc_py_code *code,
                  int64_t instruction);

/* Of the file, the function and the line. Its low half is 0 only if there is no line. */
uint64_t tc_py_hash_line(const struct tc_py_code *code, int line);

/* Writes UTF-8 and a terminator, as much as fits, and gives the length. */
size_t tc_py_encode(struct tc_py_text text, char *out, size_t capacity);

#endif
