/* Optional libraries, opened so that none of their symbols replaces one of the program's. */
#ifndef TRACECP_COMMON_PRIVATE_LIBRARY_H
#define TRACECP_COMMON_PRIVATE_LIBRARY_H

#include <stdbool.h>
#include <stddef.h>

/* The system's copy, else the one that came with tracecp, else NULL. Never close it. */
void *tc_open_private_library(const char *soname);

/* Stores a function's address in `pointer`; false if the library has no such function. */
bool tc_bind_function(void *library, const char *name, void *pointer);

#endif
