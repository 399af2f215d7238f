/* Whose code a stack runs through, and which of its lines the user should look at. */
#ifndef TRACECP_LOCATION_H
#define TRACECP_LOCATION_H

#include "tracecp/trace.h"

struct tc_location {
    uint32_t user_frame;    /* the innermost that is the user's own */
    uint32_t library_frame; /* the innermost outside CUDA, Thrust and PyTorch; often the same */
    uint32_t operation;     /* text: what was called there, if a library made the CUDA call */
    bool in_pytorch;
};

/* Indexes are TC_NONE where the stack does not tell. May intern text. */
struct tc_location tc_locate(struct tc_trace *trace, uint32_t stack);

#endif
