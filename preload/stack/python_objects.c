#include "preload/stack/python_objects.h"

#include "common/array.h"
#include "preload/system/hash.h"
#include "preload/system/utf8.h"

static size_t length_of(const struct tc_python_layout *layout, const char *object)
{
    size_t length;

    memcpy(&length, object + layout->object_header + TC_PY_OBJECT_LENGTH, sizeof length);
    return length;
}

/* `head` holds the first bytes of the string at `str`. */
static inline struct tc_py_text text_of(const struct tc_python_layout *layout, const char *str,
                                        const char *head)
{
    uint16_t state;

    memcpy(&state, head + layout->object_header + TC_PY_STR_STATE, sizeof state);
    state >>= layout->str_state_shift;
    struct tc_py_text text = {.length = length_of(layout, head), .width = state & TC_PY_STR_KIND};
    if (state & TC_PY_STR_COMPACT)
        text.characters =
            str + (state & TC_PY_STR_ASCII ? layout->ascii_data : layout->compact_data);
    else if (head == str)
        text.characters = tc_py_pointer(str, layout->compact_data);
    else if (!tc_peek(str + layout->compact_data, (void *)&text.characters, sizeof text.characters))
        text.characters = NULL;
    return text.characters && text.width ? text : (struct tc_py_text){"", 0, 1};
}

static const char *data_of(const struct tc_python_layout *layout, const char *bytes)
{
    return bytes + layout->object_header + TC_PY_BYTES_DATA;
}

struct tc_py_code tc_py_own_code(const struct tc_python_layout *layout, const char *code)
{
    const char *file = tc_py_pointer(code, layout->code_file),
               *name = tc_py_pointer(code, layout->code_name);
    const char *table = tc_py_pointer(code, layout->code_line_table);

    return (struct tc_py_code){text_of(layout, file, file), text_of(layout, name, name),
                               (const unsigned char *)data_of(layout, table),
                               length_of(layout, table), tc_py_int(code, layout->code_first_line)};
}

static size_t cut_to_fit(struct tc_py_text *text, size_t size)
{
    text->length = TC_MIN(text->length, size / text->width);
    return text->length * text->width;
}

/* A freed object keeps its type. Its count is 0, or has made way for the allocator's pointer. */
static bool is_alive(const struct tc_python_layout *layout, const char *object)
{
    const uint64_t above_count = UINT64_C(0xffff) << 32;

    if (layout->is_free_threaded)
        return tc_py_int(object, TC_PY_OWN_REFERENCES) != 0 ||
               (uintptr_t)tc_py_pointer(object, TC_PY_SHARED_REFERENCES) >> TC_PY_SHARED_SHIFT != 0;
    return tc_py_int(object, 0) != 0 && !((uintptr_t)tc_py_pointer(object, 0) & above_count);
}

/* Only then were the strings its own, and not other text of the program's in their place. */
static bool has_stayed(const struct tc_python_layout *layout, const char *before, const char *after)
{
    const int kept[] = {layout->object_header + TC_PY_OBJECT_TYPE, layout->code_file,
                        layout->code_name, layout->code_line_table};

    for (size_t i = 0; i < TC_LENGTH(kept); i++)
        if (tc_py_pointer(before, kept[i]) != tc_py_pointer(after, kept[i]))
            return false;
    return is_alive(layout, before) && is_alive(layout, after);
}

bool tc_py_copy_code(const struct tc_python_layout *layout, const char *code,
                     struct tc_py_code *copy, char *room, size_t room_size)
{
    char fields[TC_PY_CODE_SIZE], heads[3 * 64];
    size_t size = (size_t)layout->code_line_table + sizeof(char *);
    size_t head = (size_t)layout->object_header + TC_PY_STR_STATE + sizeof(uint16_t);

    if (!tc_peek(code, fields, size))
        return false;
    const char *file = tc_py_pointer(fields, layout->code_file),
               *name = tc_py_pointer(fields, layout->code_name);
    const char *table = tc_py_pointer(fields, layout->code_line_table);
    if (!tc_peek_parts(
            (struct iovec[]){tc_part(file, head), tc_part(name, head), tc_part(table, head)}, 3,
            heads))
        return false;
    *copy = (struct tc_py_code){text_of(layout, file, heads), text_of(layout, name, heads + head),
                                .first_line = tc_py_int(fields, layout->code_first_line)};
    size_t file_size = cut_to_fit(&copy->file, room_size / 2),
           name_size = cut_to_fit(&copy->name, room_size / 4);
    copy->line_table_size =
        TC_MIN(length_of(layout, heads + 2 * head), room_size - file_size - name_size - size);
    if (!tc_peek_parts((struct iovec[]){tc_part(copy->file.characters, file_size),
                                        tc_part(copy->name.characters, name_size),
                                        tc_part(data_of(layout, table), copy->line_table_size),
                                        tc_part(code, size)},
                       4, room))
        return false;
    copy->file.characters = room;
    copy->name.characters = room + file_size;
    copy->line_table = (const unsigned char *)room + file_size + name_size;
    return has_stayed(layout, fields, (const char *)copy->line_table + copy->line_table_size);
}

static uint64_t hash_of_text(uint64_t seed, struct tc_py_text text)
{
    return tc_hash_bytes(seed, text.characters, text.length * text.width);
}

uint64_t tc_py_hash_line(const struct tc_py_code *code, int line)
{
    return line < 0 ? 0 : hash_of_text(hash_of_text((uint64_t)line, code->file), code->name) | 1;
}

/* Python 3.10: pairs of a count of bytes and a change of line. */
static int line_by_pairs(const struct tc_py_code *code, int64_t instruction)
{
    int64_t line = code->first_line;

    for (size_t at = 0; at + 1 < code->line_table_size; at += 2) {
        int8_t change = (int8_t)code->line_table[at + 1];

        if (change != INT8_MIN)
            line += change;
        instruction -= code->line_table[at];
        if (instruction < 0)
            return change == INT8_MIN ? TC_PY_NO_LINE : (int)line;
    }
    return TC_PY_PAST_THE_END;
}

/* Six bits a byte, with the sign in the lowest bit. */
static uint32_t signed_varint(const unsigned char *at, const unsigned char *end)
{
    uint32_t value = 0;

    for (unsigned shift = 0; at < end && shift < 32; shift += 6) {
        value |= (uint32_t)(*at & 63) << shift;
        if (!(*at++ & 64))
            break;
    }
    return value & 1 ? -(value >> 1) : value >> 1;
}

/* From 3.11: only an entry's first byte has the top bit set. It gives the form and length. */
static int line_by_locations(const struct tc_py_code *code, int64_t instruction)
{
    enum {
        SAME_LINE = 10,
        NO_COLUMNS = 13,
        NO_LOCATION = 15
    };
    const unsigned char *end = code->line_table + code->line_table_size;
    uint32_t line = (uint32_t)code->first_line;

    for (const unsigned char *at = code->line_table; at < end; at++) {
        unsigned form = *at >> 3 & 15;

        if (!(*at & 128))
            continue;
        if (form >= NO_COLUMNS && form < NO_LOCATION)
            line += signed_varint(at + 1, end);
        else if (form > SAME_LINE && form < NO_COLUMNS)
            line += form - SAME_LINE;
        instruction -= INT64_C(2) * ((*at & 7) + 1);
        if (instruction < 0)
            return form == NO_LOCATION ? TC_PY_NO_LINE : (int)line;
    }
    return TC_PY_PAST_THE_END;
}

int tc_py_line_at(const struct tc_python_layout *layout, const struct tc_py_code *code,
                  int64_t instruction)
{
    if (instruction < 0) /* just before the first, until the frame has begun */
        return instruction == -2 ? code->first_line : TC_PY_PAST_THE_END;
    return layout->minor == 10 ? line_by_pairs(code, instruction)
                               : line_by_locations(code, instruction);
}

size_t tc_py_encode(struct tc_py_text text, char *out, size_t capacity)
{
    size_t length = 0;

    for (size_t i = 0; i < text.length && length + 4 < capacity && text.width <= 4; i++) {
        uint32_t character = 0;

        memcpy(&character, text.characters + i * text.width, text.width);
        /* Python stands these in for the bytes of a file name that are not UTF-8. */
        if (character >= 0xdc80 && character <= 0xdcff)
            out[length++] = (char)character;
        else
            length += tc_utf8_encode(character, out + length);
    }
    out[length] = '\0';
    return length;
}
