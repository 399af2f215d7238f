/* Traces of the PyTorch profiler (Kineto), plain or compressed. */
#ifndef TRACECP_INPUTS_KINETO_H
#define TRACECP_INPUTS_KINETO_H

#include "common/error.h"
#include "tracecp/trace.h"

enum tc_json_kind {
    TC_JSON_TRACE,
    TC_JSON_OTHER,
    TC_JSON_DAMAGED
};

/* Reads no further than it must. `rank` is -1 unless the trace gives it before its events. */
enum tc_json_kind tc_kineto_identify(const char *path, int64_t *rank);

/* What a file says beyond the trace of one process. */
struct tc_kineto_file {
    uint32_t process_count;
    int64_t base_ns; /* what its times count from */
};

/* Processes count from 0, and reading the first tells how many there are. NULL on error. */
struct tc_trace *tc_kineto_read(const char *path, uint32_t process, struct tc_kineto_file *file,
                                struct tc_error *error);

#endif
