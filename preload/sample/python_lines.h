/* Tells another thread's Python frames apart by their lines, with few reads of their code. */
#ifndef TRACECP_PRELOAD_SAMPLE_PYTHON_LINES_H
#define TRACECP_PRELOAD_SAMPLE_PYTHON_LINES_H

#include "preload/stack/python.h"

/* Drops the frames that have no line. False if one was torn. */
bool tc_hash_python_lines(struct tc_python_stack *stack, int64_t now_ns, uint64_t *hash);

#endif
