/* The private interface of the simulated driver, through which the runtime and CUPTI reach it. */
#ifndef SIM_INTERFACE_H
#define SIM_INTERFACE_H

#include <cupti.h>

#include "tests/sim/common/common.h"

enum {
    SIM_MAX_DEVICES = 8,
    SIM_DRIVER_VERSION = 13000,
    SIM_ARCHITECTURE = 80,
    SIM_MULTIPROCESSORS = 108
};
#define SIM_DEVICE_NAME "tracecp simulated GPU"
#define SIM_DEVICE_MEMORY (16ULL << 30)

/* A time that is not known yet: see driver/promise.c. */
#define SIM_FIRST_PROMISE (1ULL << 63)

static inline bool sim_is_promise(uint64_t time)
{
    return time >= SIM_FIRST_PROMISE;
}

/* Work that holds up its stream until it is released. It is told when its start is known, which
 * may be ahead of that time, and on any thread. */
struct sim_work;
typedef void sim_hold(void *argument, uint64_t start, struct sim_work *work);

/* One call of the runtime or the driver, while it runs. */
struct sim_call {
    CUpti_CallbackDomain domain;
    uint32_t id;
    const char *name;
    const void *params;
    const char *kernel_name;
    bool per_thread; /* a _ptds or _ptsz form */
    int result;
    /* Set on entry. */
    struct sim_call *outer;
    uint32_t correlation;
    uint64_t start;
    uint64_t blocked;
    uint64_t client_data;
};

enum sim_operation_kind {
    SIM_NOTHING,
    SIM_KERNEL,
    SIM_COPY,
    SIM_MEMSET,
    SIM_PREFETCH,
    SIM_HOST_FUNCTION,
    SIM_WHOLE_GRAPH /* a graph's launch, told to CUPTI after its nodes */
};

struct sim_place {
    uint32_t device, context, stream;
};

/* One piece of work on the device's timeline. */
struct sim_operation {
    enum sim_operation_kind kind;
    uint64_t start, end; /* or promises */
    struct sim_place place;
    uint32_t correlation;
    uint32_t graph, node;
    const char *name;
    unsigned grid[3], block[3], shared_bytes;
    uint64_t bytes;
    uint32_t value;
    CUpti_ActivityMemcpyKind direction;
    CUpti_ActivityMemoryKind from, to;
    struct sim_place source, destination; /* of a peer copy */
    bool asynchronous;
};

enum sim_resource_event {
    SIM_DEVICE_FOUND,
    SIM_CONTEXT_CREATED,
    SIM_CONTEXT_ENDING,
    SIM_STREAM_CREATED,
    SIM_STREAM_ENDING
};

struct sim_resource {
    enum sim_resource_event event;
    struct sim_place place; /* a context's stream is its legacy one */
    CUcontext context;
    CUstream stream;
    CUpti_ActivityStreamFlag flag;
    int priority;
};

/* The driver tells of the host's fault on managed memory as of an overhead of this kind. */
#define SIM_PAGE_FAULT CUPTI_ACTIVITY_OVERHEAD_UNKNOWN

/* What the driver tells CUPTI. It holds no lock while it does. */
struct sim_observer {
    void (*call)(struct sim_call *call, CUpti_ApiCallbackSite site);
    void (*operation)(const struct sim_operation *operation);
    void (*resource)(const struct sim_resource *resource);
    void (*overhead)(CUpti_ActivityOverheadKind kind, uint64_t start, uint64_t end);
    void (*teardown)(void);
};

struct sim_interface {
    const struct sim_driver_api *api;
    void (*enter)(struct sim_call *call);
    void (*leave)(struct sim_call *call);
    /* Success between cuInit and teardown, in the process that called cuInit. */
    CUresult (*status)(void);

    /* For the runtime. */
    const char *(*kernel_name)(const void *handle);
    void *(*allocate_variable)(size_t size, bool managed);

    /* For CUPTI. `observe` fails if another copy of it came first. */
    bool (*observe)(const struct sim_observer *observer);
    void (*inject)(void);
    void (*count_callbacks)(int change);
    const struct sim_call *(*current_call)(void);
    uint32_t (*new_correlation)(void);
    /* A null context is the calling thread's. Returns the context, or null if either is bad. */
    CUcontext (*locate)(CUcontext context, CUstream stream, struct sim_place *place);
    void (*list_resources)(void (*visit)(const struct sim_resource *resource));
    uint64_t (*known)(uint64_t time);
    uint64_t (*later)(uint64_t a, uint64_t b);

    /* For NCCL. */
    void (*hold_next_kernel)(sim_hold *hold, void *argument); /* of the calling thread */
    void (*release)(struct sim_work *work, uint64_t end);
    bool (*effects_done)(uint64_t time);
};

/* Opens the driver as NVIDIA's libraries do: late, and privately. Null without one. */
const struct sim_interface *sim_open_driver(void);

#endif
