/*
 * Finds the function that a caller would have reached without us. A process may hold several
 * runtimes, opened privately and under any name, so the answer depends on who calls.
 */
#ifndef TRACECP_PRELOAD_CALLS_RESOLVE_H
#define TRACECP_PRELOAD_CALLS_RESOLVE_H

#include "preload/calls/table.h"
#include "preload/system/system.h"

/* A loaded object that calls the runtime, and what its calls bind to. */
struct tc_caller {
    uintptr_t start, size; /* the size is 0 once it has been unloaded */
    bool is_generated;     /* then it is one page of code that lies in no object */
    struct tc_caller *next;
    void *functions[TC_ROW_COUNT];
};

extern TC_THREAD_LOCAL struct tc_caller *tc_last_caller;

void *tc_resolve_slowly(enum tc_row_number number, const void *address);

/* `address` lies in the caller's code. NULL if no runtime is loaded. */
static inline void *tc_resolve(enum tc_row_number number, const void *address)
{
    const struct tc_caller *caller = tc_last_caller;
    if (TC_LIKELY(caller && (uintptr_t)address - caller->start < TC_LOAD(caller->size))) {
        void *function = TC_LOAD(caller->functions[number]);
        if (TC_LIKELY(function))
            return function;
    }
    return tc_resolve_slowly(number, address);
}

/* The same for any symbol, with nothing remembered. */
void *tc_resolve_symbol(const char *symbol, const void *address);

#endif
