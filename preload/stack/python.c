#include "preload/stack/python.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "common/array.h"
#include "common/private_library.h"
#include "preload/recorder/recorder.h"
#include "preload/stack/python_objects.h"
#include "preload/system/hash.h"

#define MAX_STEPS 1024 /* along a list that another thread may be changing */
#define LINE_TABLE_HASHED 256

static const struct tc_python_layout *layout; /* NULL without a Python that can be read */
static struct tc_address_range interpreter_code;

/* None of these functions needs the GIL or runs Python code. */
static struct {
    int (*is_initialized)(void);
    const char *(*this_thread)(void);
    const char *(*main_interpreter)(void);
    const char *(*first_thread)(const char *interpreter);

    const char *code_type;
} python;

/* ---- Finding the interpreter ---- */

static bool bind(const char *name, void *pointer)
{
    return tc_bind_function(RTLD_DEFAULT, name, pointer);
}

static const struct tc_python_layout *layout_of(const char *version)
{
    size_t number_length = strspn(version, "0123456789.");
    bool is_early = version[number_length] == 'a' || version[number_length] == 'b';
    void *only_with_traced_references;

    if (strncmp(version, "3.", 2) != 0 || is_early || strstr(version, "free-threading") ||
        bind("PyModule_Create2TraceRefs", &only_with_traced_references))
        return NULL;
    for (size_t i = 0; i < TC_LENGTH(tc_python_layouts); i++)
        if (tc_python_layouts[i].minor == strtol(version + 2, NULL, 10))
            return &tc_python_layouts[i];
    return NULL;
}

void tc_python_start(void)
{
    const char *(*get_version)(void);

    if (layout || !bind("Py_GetVersion", &get_version))
        return;
    const char *version = get_version();
    if (bind("Py_IsInitialized", &python.is_initialized) &&
        bind("PyGILState_GetThisThreadState", &python.this_thread) &&
        bind("PyInterpreterState_Main", &python.main_interpreter) &&
        bind("PyInterpreterState_ThreadHead", &python.first_thread) &&
        bind("PyCode_Type", &python.code_type))
        layout = layout_of(version);
    interpreter_code = tc_module_around((const void *)get_version);
    if (!layout)
        tc_record_notice(TC_NOTICE_NO_SOURCE_LINES,
                         "Python lines cannot be read from Python %.*s%s, so stacks have native "
                         "frames only. They can from CPython 3.10 to 3.14 with the GIL.",
                         (int)strcspn(version, " "), version,
                         strstr(version, "free-threading") ? " (free-threaded)" : "");
}

/* ---- Walking frames ---- */

static bool peek_frame(const char *frame, char copy[TC_PY_FRAME_SIZE])
{
    return tc_py_peek(frame, copy,
                      (size_t)TC_MAX(layout->frame_instruction + 8, layout->frame_owner + 1));
}

static const char *follow(const char *object, int offset, bool is_own)
{
    const char *pointer;

    if (!object)
        return NULL;
    if (is_own)
        return tc_py_pointer(object, offset);
    return tc_py_peek(object + offset, &pointer, sizeof pointer) ? pointer : NULL;
}

static const char *innermost_frame(const char *thread, bool is_own)
{
    const char *frame = follow(thread, layout->thread_frame, is_own);

    return layout->cframe_frame == TC_PY_ABSENT ? frame
                                                : follow(frame, layout->cframe_frame, is_own);
}

static const char *code_of(const char *frame)
{
    const char *tagged = tc_py_pointer(frame, layout->frame_code);

    if (layout->frame_owner != TC_PY_ABSENT && frame[layout->frame_owner] >= TC_PY_FIRST_C_OWNER)
        return NULL;
    return tagged ? tagged - ((uintptr_t)tagged & 7) : NULL;
}

static int64_t instruction_of(const char *frame, const char *code)
{
    if (layout->code_instructions == TC_PY_ABSENT)
        return (int64_t)tc_py_int(frame, layout->frame_instruction) * 2;
    return tc_py_pointer(frame, layout->frame_instruction) - (code + layout->code_instructions);
}

static void append_frames(struct tc_python_stack *stack, const char *thread, bool is_own)
{
    const char *frame = innermost_frame(thread, is_own);
    char copy[TC_PY_FRAME_SIZE];

    for (int step = 0; frame && step < MAX_STEPS && stack->count < TC_MAX_PYTHON_FRAMES; step++) {
        if (!is_own && !peek_frame(frame, copy))
            return;
        frame = is_own ? frame : copy;

        const char *code = code_of(frame);
        if (follow(code, TC_PY_OBJECT_TYPE, is_own) == python.code_type)
            stack->frames[stack->count++] =
                (struct tc_python_frame){code, instruction_of(frame, code)};
        frame = tc_py_pointer(frame, layout->frame_previous);
    }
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

    if (!peek_frame(innermost_frame(thread, false), frame))
        return false;
    const char *str = follow(code_of(frame), layout->code_name, false);
    return str && tc_py_peek(str + layout->ascii_data, name, sizeof name) &&
           memcmp(name, waiting, sizeof name) == 0;
}

/* NULL if there are several: nothing tells whose work this is. */
static const char *thread_in_backward(const char *own_thread)
{
    const char *interpreter = python.main_interpreter();
    const char *thread = interpreter ? python.first_thread(interpreter) : NULL;
    const char *found = NULL;

    for (int step = 0; thread && step < MAX_STEPS; step++) {
        if (thread != own_thread && waits_for_autograd(thread)) {
            if (found)
                return NULL;
            found = thread;
        }
        thread = follow(thread, layout->thread_next, false);
    }
    return found;
}

void tc_python_walk(struct tc_python_stack *stack)
{
    stack->count = stack->own_count = 0;
    stack->interpreter = interpreter_code;
    /* Once Python is shutting down, it frees the frames of threads that are still running. */
    if (!layout || !python.is_initialized())
        return;
    const char *thread = python.this_thread();
    append_frames(stack, thread, true);
    stack->own_count = stack->count;
    if (is_autograd_thread())
        append_frames(stack, thread_in_backward(thread), false);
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

    return tc_py_copy_code(layout, address, &code, room, sizeof room) ? hash_of_code(address, &code)
                                                                      : 0;
}

uint64_t tc_python_hash(const struct tc_python_stack *stack)
{
    uint64_t hash = 0;

    for (size_t i = 0; i < stack->own_count; i++) {
        struct tc_py_code code = tc_py_own_code(layout, stack->frames[i].code);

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

size_t tc_describe_python_frames(const struct tc_python_stack *stack,
                                 struct tc_recorded_frame *frames)
{
    static char room[256 << 10];
    size_t count = 0;

    for (size_t i = 0; i < stack->count; i++) {
        struct tc_py_code code;

        if (i < stack->own_count)
            code = tc_py_own_code(layout, stack->frames[i].code);
        else if (!tc_py_copy_code(layout, stack->frames[i].code, &code, room, sizeof room))
            continue;
        int line = tc_py_line_at(layout, &code, stack->frames[i].instruction);
        if (line >= 0) /* the interpreter's own helper frames have none */
            frames[count++] = (struct tc_recorded_frame){
                .kind = TC_RECORDED_PYTHON,
                .line = (uint32_t)line,
                .python = {record_file(code.file), record_name(code.name)},
            };
    }
    return count;
}
