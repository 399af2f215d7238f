/* What the stand-ins for cuBLAS and cuDNN share. NVIDIA's own refuse the simulated driver. Their
 * headers are optional, so the few types and numbers needed are spelled out. */
#ifndef SIM_LIBRARY_H
#define SIM_LIBRARY_H

#include <stdlib.h>

#include "tests/sim/common/interface.h"

enum {
    SUCCESS = 0
};

struct handle {
    CUstream stream;
};

/* Launches where no wrapper of the runtime can see it, as NVIDIA's libraries do. The kernel's name
 * has "spin_ns" in it, and it takes as long as that many multiply-adds do. */
bool sim_compute(CUkernel *kernel, const char *name, CUstream stream, double products);

/* Each function names its arguments only as far as it uses them. */
#define IGNORED(name) SIM_UNUSED const void *name
#define SUCCEEDS(name)        \
    SIM_EXPORT int name(void) \
    {                         \
        return SUCCESS;       \
    }
#define CREATES(name)                            \
    SIM_EXPORT int name(struct handle **handle)  \
    {                                            \
        *handle = sim_allocate(sizeof **handle); \
        return SUCCESS;                          \
    }
#define DESTROYS(name)                \
    SIM_EXPORT int name(void *object) \
    {                                 \
        free(object);                 \
        return SUCCESS;               \
    }
#define SETS_STREAM(name)                                       \
    SIM_EXPORT int name(struct handle *handle, CUstream stream) \
    {                                                           \
        handle->stream = stream;                                \
        return SUCCESS;                                         \
    }

#endif
