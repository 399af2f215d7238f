/* Whose code one frame is. */
#ifndef TRACECP_LOCATION_OWNER_H
#define TRACECP_LOCATION_OWNER_H

#include "tracecp/trace.h"

enum tc_owner {
    TC_OWNER_USER,
    TC_OWNER_PACKAGE, /* installed, and none of those below */
    TC_OWNER_PYTORCH,
    TC_OWNER_CUDA_LIBRARY, /* Thrust, CUB, cuBLAS and the like */
    TC_OWNER_LAUNCH_STUB,  /* what the compiler writes for <<<>>> */
    TC_OWNER_CUDA,         /* the runtime, the driver, CUPTI, the tracer: they call no user code */
    TC_OWNER_SYSTEM        /* libc, the C++ library, the interpreter and its standard library */
};

/* A frame with its texts looked up; each is NULL if unknown. */
struct tc_frame_view {
    const char *function, *file, *module, *source;
    uint32_t line;
    bool is_python;
};

enum tc_owner tc_owner_of(const struct tc_frame_view *frame);

/* Whether `function` is the host function, named like the kernel, that calls this launch stub. */
bool tc_is_kernel_of_stub(const char *function, const char *stub);

#endif
