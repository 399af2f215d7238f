/* Finding and opening CUPTI. */
#ifndef TRACECP_COMMON_CUPTI_FIND_H
#define TRACECP_COMMON_CUPTI_FIND_H

#include <limits.h>
#include <stdbool.h>

#include "common/cupti/api.h"

struct tc_cupti_library {
    struct tc_cupti_functions call;
    uint32_t version; /* 18 for CUDA 11.8, up to 28 for 12, from 130000 for 13; 0 if unknown */
    bool is_loaded_by_us;
    char path[PATH_MAX];
    char searched[1400]; /* where we looked, and what was wrong with any that we found */
};

/*
 * `chosen` is a file or a folder, and then the only place tried; or NULL or empty. Else takes the
 * CUPTI that is loaded, or one that suits the loaded runtime or driver. It is never closed.
 */
bool tc_find_cupti(const char *chosen, struct tc_cupti_library *library);

#endif
