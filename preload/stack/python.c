#include "preload/stack/python.h"

#include <limits.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "common/array.h"
#include "preload/recorder/recorder.h"
#include "preload/stack/interpreter.h"
#include "preload/stack/python_objects.h"
#include "preload/system/hash.h"

#define MAX_STEPS 4096 /* along a list that another thread may be changing */
#define OUTERMOST_KEPT 32
#define LINE_TABLE_HASHED 256

/* ---- Walking frames. Where `read` is NULL, the memory is this thread's and is read in place. ----
 */

static bool read_frame(const char *frame, char copy[TC_PY_FRAME_SIZE], tc_memory_reader *read)
{
    const struct tc_python_layout *layout = tc_interpreter.layout;

    return read(frame, copy,
                (size_t)TC_MAX(layout->frame_instruction + 8, layout->frame_owner + 1));
}

static const char *follow(const char *object, int64_t offset, tc_memory_reader *read)
{
    const char *pointer;

    if (!object)
        return NULL;
    if (!read)
        return tc_py_pointer(object + offset, 0);
    return read(object + offset, &pointer, sizeof pointer) ? pointer : NULL;
}

static const char *innermost_frame(const char *thread, tc_memory_reader *read)
{
    const struct tc_python_layout *layout = tc_interpreter.layout;
    const char *frame = follow(thread, layout->thread_frame, read);

    return layout->cframe_frame == TC_PY_ABSENT ? frame : follow(frame, layout->cframe_frame, read);
}

static int owner_of(const char *frame)
{
    int offset = tc_interpreter.layout->frame_owner;

    return offset == TC_PY_ABSENT ? 0 : (unsigned char)frame[offset];
}

static const char *code_of(const char *frame)
{
    const char *tagged = tc_py_pointer(frame, tc_interpreter.layout->frame_code);

    return tagged && owner_of(frame) < TC_PY_FIRST_C_OWNER ? tagged - ((uintptr_t)tagged & 7)
                                                           : NULL;
}

static int64_t instruction_of(const char *frame, const char *code, tc_memory_reader *read)
{
    const struct tc_python_layout *layout = tc_interpreter.layout;

    if (layout->code_instructions == TC_PY_ABSENT)
        return (int64_t)tc_py_int(frame, layout->frame_instruction) * 2;
    int64_t copy = layout->frame_copy == TC_PY_ABSENT ? 0 : tc_py_int(frame, layout->frame_copy);
    const char *first = copy == 0 ? code + layout->code_instructions
                                  : follow(follow(code, layout->code_copies, read),
                                           TC_PY_COPIES_FIRST + 8 * copy, read);
    return (int64_t)((uintptr_t)tc_py_pointer(frame, layout->frame_instruction) - (uintptr_t)first);
}

/* A deep stack loses its middle, since the user's own lines are as a rule the outermost. */
static void append_frame(struct tc_python_stack *stack, size_t first, const char *code,
                         int64_t instruction)
{
    if (stack->count == TC_MAX_PYTHON_FRAMES) {
        size_t lost = TC_MAX(first, TC_MAX_PYTHON_FRAMES - OUTERMOST_KEPT);

        if (lost == stack->count)
            return;
        memmove(&stack->frames[lost], &stack->frames[lost + 1],
                (--stack->count - lost) * sizeof *stack->frames);
    }
    stack->frames[stack->count++] = (struct tc_python_frame){
        code, .instruction = (int32_t)TC_MAX(TC_MIN(instruction, INT32_MAX), INT32_MIN)};
}

bool tc_python_append_frames(struct tc_python_stack *stack, const char *thread,
                             tc_memory_reader *read)
{
    const char *frame = innermost_frame(thread, read);
    char copy[TC_PY_FRAME_SIZE];
    size_t first = stack->count;
    int owner = 0;

    for (int step = 0; frame; step++) {
        if (step == MAX_STEPS || (read && !read_frame(frame, copy, read)))
            return false;
        frame = read ? copy : frame;

        const char *code = code_of(frame);
        if (code)
            append_frame(stack, first, code, instruction_of(frame, code, read));
        owner = owner_of(frame);
        frame = tc_py_pointer(frame, tc_interpreter.layout->frame_previous);
    }
    return owner != TC_PY_GENERATOR_OWNER; /* which has yielded, and so has no caller now */
}

static void append_code_frames(struct tc_python_stack *stack, const char *thread,
                               tc_memory_reader *read)
{
    int type = tc_interpreter.layout->object_header + TC_PY_OBJECT_TYPE;
    size_t kept = stack->count;

    tc_python_append_frames(stack, thread, read);
    for (size_t i = kept; i < stack->count; i++)
        if (follow(stack->frames[i].code, type, read) == tc_interpreter.code_type)
            stack->frames[kept++] = stack->frames[i];
    stack->count = kept;
}

/* ---- The thread that waits in backward() ---- */

static bool is_autograd_thread(void)
{
    static const char prefix[] = "pt_autograd_";
    static TC_THREAD_LOCAL bool asked, answer;

    if (!asked) {
        char name[16] = "";

        prctl(PR_GET_NAME, name);
        answer = strncmp(name, prefix, sizeof prefix - 1) == 0;
        asked = true;
    }
    return answer;
}

static bool waits_for_autograd(const char *thread)
{
    static const char waiting[] = "_engine_run_backward";
    char frame[TC_PY_FRAME_SIZE], name[sizeof waiting];

    if (!read_frame(innermost_frame(thread, tc_peek), frame, tc_peek))
        return false;
    const char *str = follow(code_of(frame), tc_interpreter.layout->code_name, tc_peek);
    return str && tc_peek(str + tc_interpreter.layout->ascii_data, name, sizeof name) &&
           memcmp(name, waiting, sizeof name) == 0;
}

/* NULL if there are several: nothing tells whose work this is. */
static const char *thread_in_backward(const char *own_thread)
{
    const char *thread = follow(tc_interpreter.main_interpreter(),
                                tc_interpreter.layout->interpreter_threads, tc_peek);
    const char *found = NULL;

    for (int step = 0; thread && step < MAX_STEPS; step++) {
        if (thread != own_thread && waits_for_autograd(thread)) {
            if (found)
                return NULL;
            found = thread;
        }
        thread = follow(thread, TC_PY_THREAD_NEXT, tc_peek);
    }
    return found;
}

void tc_python_walk(struct tc_python_stack *stack)
{
    stack->count = stack->own_count = 0;
    /* Once Python is shutting down, it frees the frames of threads that are still running. */
    if (!tc_interpreter.layout || !tc_interpreter.is_initialized())
        return;
    const char *thread = tc_interpreter.this_thread();
    append_code_frames(stack, thread, NULL);
    stack->own_count = stack->count;
    if (is_autograd_thread())
        append_code_frames(stack, thread_in_backward(thread), tc_peek);
}

/* ---- Telling stacks apart, and recording them ---- */

/* Hashes the contents, since a freed code object's address, and its strings', are soon reused. */
static uint64_t hash_of_code(const char *address, const struct tc_py_code *code)
{
    uint64_t seed = (uint64_t)code->first_line << 32 | code->line_table_size;

    return tc_hash_words(
        tc_hash_bytes(seed, code->line_table, TC_MIN(code->line_table_size, LINE_TABLE_HASHED)),
        tc_hash_bytes(0, code->file.characters, code->file.length * code->file.width),
        tc_hash_bytes((uintptr_t)address, code->name.characters,
                      code->name.length * code->name.width));
}

__attribute__((noinline)) static uint64_t hash_of_foreign_code(const char *address)
{
    char room[4 * LINE_TABLE_HASHED];
    struct tc_py_code code;

    return tc_py_copy_code(tc_interpreter.layout, address, &code, room, sizeof room)
               ? hash_of_code(address, &code)
               : 0;
}

uint64_t tc_python_hash(const struct tc_python_stack *stack)
{
    uint64_t hash = 0;

    for (size_t i = 0; i < stack->own_count; i++) {
        struct tc_py_code code = tc_py_own_code(tc_interpreter.layout, stack->frames[i].code);

        hash = tc_hash_words(hash, hash_of_code(stack->frames[i].code, &code),
                             (uint64_t)stack->frames[i].instruction);
    }
    for (size_t i = stack->own_count; i < stack->count; i++)
        hash = tc_hash_words(hash, hash_of_foreign_code(stack->frames[i].code),
                             (uint64_t)stack->frames[i].instruction);
    return hash;
}

static uint32_t record_name(struct tc_py_text name)
{
    static char encoded[1024];

    return tc_record_string(encoded, tc_py_encode(name, encoded, sizeof encoded));
}

/* A relative name that is a file here becomes absolute, so that its lines can be quoted later. */
static uint32_t record_file(struct tc_py_text file)
{
    static char path[2 * PATH_MAX];
    char *name = path + PATH_MAX;
    size_t length = tc_py_encode(file, name, PATH_MAX);

    if (name[0] == '/' || name[0] == '<' || access(name, F_OK) != 0 || !getcwd(path, PATH_MAX))
        return tc_record_string(name, length);
    size_t folder_length = strlen(path);
    path[folder_length] = '/';
    memmove(path + folder_length + 1, name, length);
    return tc_record_string(path, folder_length + 1 + length);
}

bool tc_describe_python_frames(const struct tc_python_stack *stack,
                               struct tc_recorded_frame *frames, size_t *count)
{
    static char room[TC_PY_ROOM_FOR_CODE];

    for (size_t i = 0; i < stack->count; i++) {
        const struct tc_python_frame *frame = &stack->frames[i];
        struct tc_py_code code;
        bool is_read = true;

        if (i < stack->own_count)
            code = tc_py_own_code(tc_interpreter.layout, frame->code);
        else
            is_read = tc_py_copy_code(tc_interpreter.layout, frame->code, &code, room, sizeof room);
        int line = is_read ? tc_py_line_at(tc_interpreter.layout, &code, frame->instruction)
                           : TC_PY_NO_LINE;
        if (frame->seen && frame->seen != (uint32_t)tc_py_hash_line(&code, line))
            return false;
        if (line >= 0) /* the interpreter's own helper frames have none */
            frames[(*count)++] = (struct tc_recorded_frame){
                .kind = TC_RECORDED_PYTHON,
                .line = (uint32_t)line,
                .python = {record_file(code.file), record_name(code.name)},
            };
    }
    return true;
}
