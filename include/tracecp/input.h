/* Finds and loads what the user names as INPUT. The kind of a file is told by its content. */
#ifndef TRACECP_INPUT_H
#define TRACECP_INPUT_H

#include "common/error.h"
#include "tracecp/trace.h"

/* One process in one file. */
struct tc_input {
    char *path;
    enum tc_source source;
    int64_t process; /* which one, where the file holds several */
};

struct tc_inputs {
    struct tc_input *at;
    size_t count;
};

/* Appends, in a fixed order, the processes in a file or under a folder. Finding none fails. */
bool tc_inputs_find(struct tc_inputs *inputs, const char *path, struct tc_error *error);
void tc_inputs_free(struct tc_inputs *inputs);

/* NULL on error. Several threads may each load an input at once. */
struct tc_trace *tc_input_load(const struct tc_input *input, struct tc_error *error);

#endif
