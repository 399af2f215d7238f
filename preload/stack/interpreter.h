/* The CPython in this process, if it is one whose structures are known. */
#ifndef TRACECP_PRELOAD_STACK_INTERPRETER_H
#define TRACECP_PRELOAD_STACK_INTERPRETER_H

#include "preload/stack/python_layout.h"
#include "preload/system/system.h"

struct tc_interpreter {
    const struct tc_python_layout *layout; /* NULL without one */
    struct tc_address_range code;

    /* None of these functions needs the GIL or runs Python code. */
    int (*is_initialized)(void);
    const char *(*this_thread)(void);
    const char *(*main_interpreter)(void);

    const char *code_type, *runtime;
};

extern struct tc_interpreter tc_interpreter;

/* Looks for an interpreter, and records a warning if it finds one that it cannot read. */
void tc_find_interpreter(void);

#endif
