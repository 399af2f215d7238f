/* Traces of the PyTorch profiler (Kineto), plain or gzipped. */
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

/* NULL on error. */
struct tc_trace *tc_kineto_read(const char *path, struct tc_error *error);

#endif
