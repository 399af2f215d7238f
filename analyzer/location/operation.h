/* Names what the user called, from the library frames between their line and the CUDA call. */
#ifndef TRACECP_LOCATION_OPERATION_H
#define TRACECP_LOCATION_OPERATION_H

#include "analyzer/location/owner.h"
#include "common/format.h"

/* Starts zeroed. */
struct tc_operation_clues {
    const char *aten;       /* the outermost at::_ops::X::call, from X on */
    const char *library;    /* the outermost function of Thrust, cuBLAS and the like */
    const char *source;     /* the innermost Python line */
    const char *torch_cuda; /* the outermost Python function, if it is of torch.cuda */
    const char *array;      /* the outermost operation of CuPy, Numba or JAX */
    unsigned signs;         /* the telling frames that were seen */
    bool reached_python;
};

/* Takes the frames from the innermost outwards, up to and with the one that made the call. */
void tc_operation_observe(struct tc_operation_clues *clues, const struct tc_frame_view *frame,
                          enum tc_owner owner);

/* Empty if there is none. */
struct tc_name tc_operation_name(const struct tc_operation_clues *clues);

#endif
