/* CuPy, Numba and JAX: libraries whose waits the user writes, as they do PyTorch's. */
#ifndef TRACECP_LOCATION_ARRAY_LIBRARIES_H
#define TRACECP_LOCATION_ARRAY_LIBRARIES_H

#include "analyzer/location/owner.h"

bool tc_is_of_array_library(const struct tc_frame_view *frame);

/* What the user would say that they called. NULL for a private function or a decorator. */
const char *tc_array_operation(const struct tc_frame_view *frame);

/* Whether this operation does nothing but get an array's value, or wait until there is one. */
bool tc_awaits_array(const char *operation);

/* The operation that a line names, if it is one that leaves no frame in a Python stack. */
const char *tc_array_operation_written(const char *source);

#endif
