/* C++ names as people write them. Both functions take and give a text of the trace. */
#ifndef TRACECP_SYMBOLS_DEMANGLE_H
#define TRACECP_SYMBOLS_DEMANGLE_H

#include "common/map.h"
#include "tracecp/trace.h"

/* Starts zeroed, but for the trace. */
struct tc_demangler {
    struct tc_trace *trace;
    struct tc_map kernels, functions;
    char *(*demangle)(const char *name, char *buffer, size_t *size, int *status);
    bool looked_for_library;
};

/* The whole signature, as other tools name kernels: "void scale<float>(float*, int)". */
uint32_t tc_kernel_name(struct tc_demangler *demangler, uint32_t mangled);

/* The qualified name alone: "solver::scale<float>". */
uint32_t tc_function_name(struct tc_demangler *demangler, uint32_t mangled);

void tc_demangler_free(struct tc_demangler *demangler);

#endif
