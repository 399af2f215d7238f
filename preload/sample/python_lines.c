#include "preload/sample/python_lines.h"

#include "common/array.h"
#include "preload/stack/interpreter.h"
#include "preload/stack/python_objects.h"
#include "preload/system/hash.h"

#define REMEMBERED_LINES (1 << 13)
#define LONGEST_TRUST_NS TC_SECOND

/*
 * A freed code object's address is soon reused, and often its strings' too. So its fields are
 * compared at each look, and what they lead to is read again each time that its known age doubles.
 */
struct line {
    uint64_t key;  /* of the address, the fields and the instruction */
    uint64_t hash; /* of the file, the function and the line; 0 if there is no line */
    int64_t first_seen_ns, trusted_until_ns;
};

static struct line remembered[REMEMBERED_LINES];

static bool read_line(const struct tc_python_frame *frame, uint64_t *hash)
{
    static char room[TC_PY_ROOM_FOR_CODE];
    struct tc_py_code code;

    if (!tc_py_copy_code(tc_interpreter.layout, frame->code, &code, room, sizeof room))
        return false;
    int line = tc_py_line_at(tc_interpreter.layout, &code, frame->instruction);
    *hash = tc_py_hash_line(&code, line);
    return line != TC_PY_PAST_THE_END;
}

static uint64_t key_of(const struct tc_python_frame *frame, const char *fields)
{
    const struct tc_python_layout *layout = tc_interpreter.layout;
    uint64_t texts = tc_hash_words((uintptr_t)tc_py_pointer(fields, layout->code_line_table),
                                   (uintptr_t)tc_py_pointer(fields, layout->code_file),
                                   (uintptr_t)tc_py_pointer(fields, layout->code_name));

    return tc_hash_words(texts, (uintptr_t)frame->code,
                         (uint64_t)frame->instruction << 32 |
                             (uint32_t)tc_py_int(fields, layout->code_first_line));
}

static bool find_line(const struct tc_python_frame *frame, const char *fields, int64_t now_ns,
                      uint64_t *hash)
{
    uint64_t key = key_of(frame, fields);
    struct line *line = &remembered[key % REMEMBERED_LINES];

    *hash = line->hash;
    if (line->key == key && now_ns < line->trusted_until_ns)
        return true;
    if (!read_line(frame, hash))
        return false;
    if (line->key != key || line->hash != *hash)
        *line = (struct line){.key = key, .hash = *hash, .first_seen_ns = now_ns};
    line->trusted_until_ns = now_ns + TC_MIN(now_ns - line->first_seen_ns, LONGEST_TRUST_NS);
    return true;
}

bool tc_hash_python_lines(struct tc_python_stack *stack, int64_t now_ns, uint64_t *hash)
{
    static char fields[TC_MAX_PYTHON_FRAMES * TC_PY_CODE_SIZE];
    const struct tc_python_layout *layout = tc_interpreter.layout;
    size_t size = (size_t)layout->code_line_table + sizeof(char *), kept = 0;
    struct iovec parts[TC_MAX_PYTHON_FRAMES];

    *hash = 0;
    for (size_t i = 0; i < stack->count; i++)
        parts[i] = tc_part(stack->frames[i].code, size);
    if (stack->count > 0 && !tc_peek_parts(parts, stack->count, fields))
        return false;
    for (size_t i = 0; i < stack->count; i++) {
        const char *code = fields + i * size;
        uint64_t line;

        if (tc_py_pointer(code, layout->object_header + TC_PY_OBJECT_TYPE) !=
                tc_interpreter.code_type ||
            !find_line(&stack->frames[i], code, now_ns, &line))
            return false;
        if (line == 0)
            continue;
        stack->frames[i].seen = (uint32_t)line;
        stack->frames[kept++] = stack->frames[i];
        *hash = tc_hash_words(0, *hash, line);
    }
    stack->count = kept;
    return true;
}
