/* SQLite exports of Nsight Systems, plain or compressed. */
#ifndef TRACECP_INPUTS_NSYS_H
#define TRACECP_INPUTS_NSYS_H

#include "common/error.h"
#include "tracecp/trace.h"

struct tc_nsys_processes {
    bool is_export, is_nvprof;
    int64_t start_ns;      /* since the epoch; 0 if unknown */
    TC_ARRAY(int64_t) ids; /* of those that used CUDA, ascending; the caller frees `at` */
};

/* Succeeds, with `is_export` false, on a sound database of another kind. */
bool tc_nsys_list(const char *path, struct tc_nsys_processes *processes, struct tc_error *error);

/* NULL on error. */
struct tc_trace *tc_nsys_read(const char *path, int64_t process, struct tc_error *error);

#endif
