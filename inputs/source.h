/* The bytes of a file, plain or compressed, read once from start to end. */
#ifndef TRACECP_INPUTS_SOURCE_H
#define TRACECP_INPUTS_SOURCE_H

#include <stddef.h>

#include "common/error.h"
#include "inputs/text.h"

struct tc_byte_source;

/* NULL on error. `path` must outlive the source. Closing NULL is safe. */
struct tc_byte_source *tc_source_open(const char *path, struct tc_error *error);
void tc_source_close(struct tc_byte_source *source);

/* Gives fewer than `capacity` bytes only at the end. A stream that is cut short just ends. */
bool tc_source_read(struct tc_byte_source *source, char *buffer, size_t capacity, size_t *length,
                    struct tc_error *error);

bool tc_source_is_compressed(const struct tc_byte_source *source);

/* Writes all that is left to a temporary file. */
bool tc_source_copy(struct tc_byte_source *source, int copy, struct tc_error *error);

/* "gzip", "zstd" and so on, for a file that starts with these bytes; or NULL. */
const char *tc_compression_of(struct tc_text head);

#endif
