/* Functions of the libraries that the program has loaded, privately or not. */
#ifndef TRACECP_PRELOAD_SYSTEM_LOADED_H
#define TRACECP_PRELOAD_SYSTEM_LOADED_H

#include <limits.h>
#include <stdbool.h>

/* Keeps the object that defines a function loaded for good. NULL for NULL, and for one of ours. */
void *tc_keep_loaded(void *function);

/* From the first object whose file name starts with `library`, which is then kept loaded. */
void *tc_find_loaded(const char *symbol, const char *library);

struct tc_substitution {
    char user[PATH_MAX], own_copy[PATH_MAX];
};

/*
 * The loader gives an object any loaded library of the name that it needs. Looks for one that thus
 * got the library at `path`, though its RPATH or RUNPATH leads to another copy.
 */
bool tc_find_substitution(const char *path, struct tc_substitution *found);

#endif
