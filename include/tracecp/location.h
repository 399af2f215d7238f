/* Whose code a stack runs through, and which of its lines the user should look at. */
#ifndef TRACECP_LOCATION_H
#define TRACECP_LOCATION_H

#include "common/format.h"
#include "tracecp/trace.h"

/*
 * One source line can be several frames, as in an unrolled loop: compare frames by file and line
 * where they have them. A frame with no function, or no frame, leaves only the stack to compare.
 */
struct tc_location {
    uint32_t user_frame;    /* the innermost that is the user's own; failing that, library_frame */
    uint32_t library_frame; /* the innermost outside CUDA, Thrust and PyTorch; often the same */
    struct tc_name operation; /* what was called there, if a library made the CUDA call */
    bool in_pytorch;
    bool in_python; /* the code that the user can change is Python */
    /* Places in the stack, from 0 for the innermost; TC_NONE if the user wrote the call. */
    uint32_t author_depth; /* the library's code that holds the call */
    uint32_t entry_depth;  /* the library's function that the user called */
};

/* Indexes are TC_NONE where the stack does not tell. Ask once for each stack. */
struct tc_location tc_locate(const struct tc_trace *trace, uint32_t stack);

#endif
