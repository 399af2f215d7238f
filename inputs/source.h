/* The bytes of a file, plain or gzipped, read once from start to end. */
#ifndef TRACECP_INPUTS_SOURCE_H
#define TRACECP_INPUTS_SOURCE_H

#include <stddef.h>

#include "common/error.h"

struct tc_byte_source;

/* NULL on error. `path` must outlive the source. Closing NULL is safe. */
struct tc_byte_source *tc_source_open(const char *path, struct tc_error *error);
void tc_source_close(struct tc_byte_source *source);

/* Gives fewer than `capacity` bytes only at the end. A gzip stream that is cut short just ends. */
bool tc_source_read(struct tc_byte_source *source, char *buffer, size_t capacity, size_t *length,
                    struct tc_error *error);

bool tc_source_is_gzipped(const struct tc_byte_source *source);

#endif
