/* Where each version of CPython, on 64 bits and with the GIL, keeps what is read of it. */
#ifndef TRACECP_PRELOAD_STACK_PYTHON_LAYOUT_H
#define TRACECP_PRELOAD_STACK_PYTHON_LAYOUT_H

#define TC_PY_ABSENT (-1)

/* The same in every version. */
enum {
    TC_PY_OBJECT_TYPE = 8,
    TC_PY_OBJECT_LENGTH = 16, /* of a str or a bytes */
    TC_PY_BYTES_DATA = 32,
    TC_PY_STR_STATE = 32,
    TC_PY_STR_KIND_SHIFT = 2, /* three bits of the state: the bytes in a character */
    TC_PY_STR_COMPACT = 1 << 5,
    TC_PY_STR_ASCII = 1 << 6,
    TC_PY_FIRST_C_OWNER = 3, /* frames with this owner or a later one have no Python code */
    TC_PY_FRAME_SIZE = 104   /* covers every offset into a frame */
};

struct tc_python_layout {
    int minor;
    int thread_next, thread_frame;
    int cframe_frame; /* where thread_frame leads to a C frame, and that to the frame */
    int frame_previous, frame_code, frame_owner;
    int frame_instruction; /* a pointer into code_instructions; where that is absent, an index */
    int code_file, code_name, code_first_line, code_line_table, code_instructions;
    int ascii_data, compact_data;
};

static const struct tc_python_layout tc_python_layouts[] = {
    {10, 8, 24, TC_PY_ABSENT, 24, 32, TC_PY_ABSENT, 96, 104, 112, 40, 120, TC_PY_ABSENT, 48, 72},
    {11, 8, 56, 8, 48, 32, 69, 56, 112, 120, 72, 136, 184, 48, 72},
    {12, 8, 56, 0, 8, 0, 70, 56, 112, 120, 68, 136, 192, 40, 56},
    {13, 8, 72, TC_PY_ABSENT, 8, 0, 70, 56, 112, 120, 68, 136, 200, 40, 56},
    {14, 8, 72, TC_PY_ABSENT, 8, 0, 74, 56, 112, 120, 68, 136, 208, 40, 56},
};

#endif
