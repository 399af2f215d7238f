/* Finds libtracecp.so, and sets the variables that make a child process load it. */
#ifndef TRACECP_CLI_RUN_ENVIRONMENT_H
#define TRACECP_CLI_RUN_ENVIRONMENT_H

#include <limits.h>

#include "common/error.h"

#define TC_CUDA_INJECTION "CUDA_INJECTION64_PATH"
#define TC_NVTX_INJECTION "NVTX_INJECTION64_PATH"

struct tc_library {
    char path[PATH_MAX];
    char preload_path[PATH_MAX]; /* the same file, by a name that LD_PRELOAD can hold */
    char alias_folder[PATH_MAX]; /* made for that name where `path` will not do, else empty */
};

/* Looks beside this command and in ../lib. */
bool tc_library_find(struct tc_library *library, struct tc_error *error);
void tc_library_release(struct tc_library *library);

/* Adds the library to LD_PRELOAD, after the caller's own. Both set errno on failure. */
bool tc_set_preload(const struct tc_library *library);
/* Sets the two injection variables, unless another tool has. */
bool tc_set_injection(const struct tc_library *library);

/* The value of an injection variable if it names another tool's library, else NULL. */
const char *tc_foreign_injection(const char *variable);

/* Makes a private folder in TMPDIR or /tmp, with a name that LD_PRELOAD can hold. */
bool tc_make_temporary_folder(char path[PATH_MAX], struct tc_error *error);

#endif
