/*
 * Python frames, read from CPython's own structures. The calling thread's need no GIL: they change
 * only when it runs Python, and they keep their code objects alive.
 */
#ifndef TRACECP_PRELOAD_STACK_PYTHON_H
#define TRACECP_PRELOAD_STACK_PYTHON_H

#include "preload/stack/modules.h"
#include "preload/stack/peek.h"

#define TC_MAX_PYTHON_FRAMES 128

struct tc_python_frame {
    const char *code;    /* the code object */
    int32_t instruction; /* in bytes from its first */
    uint32_t seen;       /* of a sample's: the low half of tc_py_hash_line() at the look */
};

struct tc_python_stack {
    struct tc_python_frame frames[TC_MAX_PYTHON_FRAMES]; /* innermost first */
    size_t count;
    size_t own_count; /* the rest are another thread's */
};

/*
 * Appends another thread's frames, whose code may prove to be none. False if they were seen to
 * change meanwhile.
 */
bool tc_python_append_frames(struct tc_python_stack *stack, const char *thread,
                             tc_memory_reader *read);

/* On one of PyTorch's autograd threads, the frames of the thread that waits for it follow. */
void tc_python_walk(struct tc_python_stack *stack);

uint64_t tc_python_hash(const struct tc_python_stack *stack);

/* Appends to the frames. False if one is no longer as it was seen. One thread at a time. */
bool tc_describe_python_frames(const struct tc_python_stack *stack,
                               struct tc_recorded_frame *frames, size_t *count);

#endif
