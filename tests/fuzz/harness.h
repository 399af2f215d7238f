/* What the fuzz targets share. Each target's file defines LLVMFuzzerTestOneInput(). */
#ifndef TRACECP_TESTS_FUZZ_HARNESS_H
#define TRACECP_TESTS_FUZZ_HARNESS_H

#include <stdio.h>

#include "common/error.h"
#include "tracecp/trace.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The path of a file with these bytes, alone in a private folder until the next call. */
const char *fuzz_file(const uint8_t *data, size_t size);

/* Where reports go. */
FILE *fuzz_sink(void);

/* Aborts unless the error names the file. */
void fuzz_check_refusal(const struct tc_error *error, const char *path);

/* Checks what a reader returned. A trace is analyzed, reported and freed. */
void fuzz_use(struct tc_trace *trace, const struct tc_error *error, const char *path);

/* How many traces and lists were read, not refused. */
extern unsigned fuzz_accepted;

#endif
