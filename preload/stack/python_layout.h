/* Where each version of CPython, on 64 bits, keeps what is read of it. */
#ifndef TRACECP_PRELOAD_STACK_PYTHON_LAYOUT_H
#define TRACECP_PRELOAD_STACK_PYTHON_LAYOUT_H

#include <stdbool.h>

#define TC_PY_ABSENT (-1)

/* The same in every version. */
enum {
    /* From the end of an object's header. */
    TC_PY_OBJECT_TYPE = -8,
    TC_PY_OBJECT_LENGTH = 0, /* of a str or a bytes */
    TC_PY_BYTES_DATA = 16,
    TC_PY_STR_STATE = 16,
    /* In the state, once shifted. */
    TC_PY_STR_KIND = 7, /* the bytes in a character */
    TC_PY_STR_COMPACT = 1 << 3,
    TC_PY_STR_ASCII = 1 << 4,

    /* In an object's header, without the GIL. */
    TC_PY_OWN_REFERENCES = 12,
    TC_PY_SHARED_REFERENCES = 16,
    TC_PY_SHARED_SHIFT = 2,

    TC_PY_THREAD_NEXT = 8,
    TC_PY_THREAD_ATTACHED = 1,
    TC_PY_GENERATOR_OWNER = 1,
    TC_PY_FIRST_C_OWNER = 3, /* frames with this owner or a later one have no Python code */
    TC_PY_COPIES_FIRST = 8,  /* in the list of a code object's copies */
    TC_PY_GIL_LOCKED = 8,    /* from its holder */
    TC_PY_GIL_WAITS = 24,    /* likewise: two conditions and two mutexes */
    /* These cover every offset into one, save that of a code object's instructions. */
    TC_PY_THREAD_SIZE = 184,
    TC_PY_FRAME_SIZE = 104,
    TC_PY_CODE_SIZE = 160
};

struct tc_python_layout {
    int minor;
    bool is_free_threaded;
    int object_header, str_state_shift, ascii_data, compact_data;
    int thread_state; /* only without the GIL */
    int thread_id, thread_frame;
    int cframe_frame; /* where thread_frame leads to a C frame, and that to the frame */
    int frame_previous, frame_code, frame_owner;
    int frame_instruction; /* a pointer into code_instructions; where that is absent, an index */
    int code_file, code_name, code_first_line, code_line_table, code_instructions;
    int frame_copy, code_copies; /* where each thread runs its own copy of the instructions */
    int interpreter_threads, interpreter_collecting;
    int runtime_gil_holder, interpreter_gil_holder; /* one of them is absent */
};

#define NO TC_PY_ABSENT
// clang-format off
static const struct tc_python_layout tc_python_layouts[] = {
/*              object and str  thread           frame           code                    copies    interpreter GIL */
    {10, false, 16, 2, 48, 72,  NO, 176, 24, NO, 24, 32, NO, 96, 104, 112, 40, 120, NO,  NO, NO,   8,    816,  360, NO},
    {11, false, 16, 2, 48, 72,  NO, 152, 56, 8,  48, 32, 69, 56, 112, 120, 72, 136, 184, NO, NO,   16,   848,  368, NO},
    {12, false, 16, 2, 40, 56,  NO, 136, 56, 0,  8,  0,  70, 56, 112, 120, 68, 136, 192, NO, NO,   72,   312,  NO, 1048},
    {13, false, 16, 2, 40, 56,  NO, 152, 72, NO, 8,  0,  70, 56, 112, 120, 68, 136, 200, NO, NO,   7344, 7600, NO, 7760},
    {13, true,  32, 2, 56, 72,  40, 152, 72, NO, 8,  0,  70, 56, 128, 136, 84, 152, 216, NO, NO,   7344, 7600, NO, 7776},
    {14, false, 16, 2, 40, 56,  NO, 152, 72, NO, 8,  0,  74, 56, 112, 120, 68, 136, 208, NO, NO,   7344, 7600, NO, 7792},
    {14, true,  32, 8, 56, 72,  44, 152, 72, NO, 8,  0,  78, 56, 128, 136, 84, 152, 232, 72, 224,  7344, 7600, NO, 7824},
};
// clang-format on
#undef NO

#endif
