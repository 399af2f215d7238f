/* The simulated driver: the device's timeline and everything that lives on it. */
#ifndef SIM_DRIVER_H
#define SIM_DRIVER_H

#include <stdatomic.h>

#include "tests/sim/common/interface.h"

#include "driver_api.h"

/* What a call does. generate.py writes its entry points. */
#define DRIVER_CALL(name) CUresult sim_##name(SIM_UNUSED const name##_params *p)
#define DRIVER_CALL_VOID(name) CUresult sim_##name(void)

#define TRY(call)                    \
    do {                             \
        CUresult failure = (call);   \
        if (failure != CUDA_SUCCESS) \
            return failure;          \
    } while (0)

/* Stores an answer through a caller's pointer, which may be null. */
#define ANSWER(pointer, value) \
    ((pointer) ? (*(pointer) = (value), CUDA_SUCCESS) : CUDA_ERROR_INVALID_VALUE)

enum {
    SIM_QUEUE_DEPTH = 1022,
    SIM_MAX_CONTEXTS = 64
};

/* settings.c: the switches, read by cuInit. Times are in nanoseconds. */
struct sim_settings {
    uint32_t id_offset, ids_skipped;
    uint64_t launch_call, launch_latency, copy_call, copy_latency, queue_gap, kernel, small_copy;
    uint64_t sync_latency, stream_sync_call, device_sync_call, record_call, wait_call;
    uint64_t allocate_call, context_creation, function_loading, staging_lead, host_function;
    uint64_t bus_bytes_per_us, device_bytes_per_us, pageable_async_limit;
    int devices;
    bool launch_blocking, loading_drains, free_waits, pageable_download_waits, device_copy_waits;
    bool fixed_readback, graphs_scatter, own_driver_ids, under_mps;
    int64_t readback;
};
extern struct sim_settings sim_settings;
void sim_read_settings(void);

/* calls.c */
struct sim_entry_point {
    const char *name;
    int since;
    void *address[2];
};
extern const struct sim_driver_api sim_driver_api;
extern const struct sim_entry_point sim_entry_points[];
extern _Thread_local struct sim_call *sim_current_call;
CUresult sim_status(void);
bool sim_driver_enter(struct sim_call *call, bool needs_init);
CUresult sim_driver_leave(struct sim_call *call);
void sim_report_operation(const struct sim_operation *operation);
void sim_report_resource(struct sim_resource resource);
void sim_report_overhead(CUpti_ActivityOverheadKind kind, uint64_t start);
/* One lock guards every context, stream, event, graph and allocation. */
void sim_lock(void);
void sim_unlock(void);

/* log.c */
void sim_log_open(void);
bool sim_logging(void);
void sim_log_call(const struct sim_call *call);
void sim_log_operation(const struct sim_operation *operation);

/* The nodes of a graph that the next captured operation follows. */
struct sim_frontier {
    CUgraph graph;
    CUgraphNode *nodes;
    size_t count;
};

struct CUstream_st {
    bool alive;
    CUcontext context;
    uint32_t id;
    CUpti_ActivityStreamFlag flag;
    int priority;
    uint64_t tail; /* when the work given to it so far ends */
    uint64_t submitted;
    uint64_t *ends; /* of the last SIM_QUEUE_DEPTH operations */
    struct sim_frontier capture;
    CUstream next, next_free;
};

struct CUevent_st {
    bool alive, recorded, timed;
    uint64_t time;
    _Atomic uint64_t *shared; /* its time, where another process sees it too */
    int file;                 /* that holds it */
    struct sim_frontier capture;
    CUevent next_free;
};

struct CUctx_st {
    atomic_bool alive;
    atomic_uint id;
    uint32_t device;
    unsigned flags, references;
    CUstream legacy;
    uint64_t tail, blocking_tail;
    CUcontext primary; /* of a green context */
};

/* context.c */
CUresult sim_current_context(CUcontext *context);
CUresult sim_check_device(CUdevice device);
CUcontext sim_locate(CUcontext context, CUstream handle, struct sim_place *place);
void sim_list_resources(void (*visit)(const struct sim_resource *resource));

/* stream.c. Those marked "locked" need the lock held. */
extern CUstream sim_all_streams;
CUstream sim_new_stream(CUcontext context, CUpti_ActivityStreamFlag flag); /* locked */
void sim_release_stream(CUstream stream);                                  /* locked */
uint32_t sim_new_stream_id(void);                                          /* locked */
struct sim_resource sim_describe_stream(CUstream stream, enum sim_resource_event event);
/* Resolves the special handles. Takes the lock, and keeps it on success. */
CUresult sim_lock_stream(CUstream handle, CUstream *stream);
/* When the stream's work so far ends. Fails, and spoils the capture, on a capturing stream. */
CUresult sim_stream_end(CUstream handle, uint64_t *end);

/* A box of bytes to copy or, without a source, to fill. */
struct sim_move {
    char *to;
    const char *from;
    size_t width, height, depth;
    size_t to_pitch, to_slice, from_pitch, from_slice;
    uint64_t pattern;
    size_t pattern_size;
};

struct sim_work {
    struct sim_operation operation;
    uint64_t duration;
    struct sim_move move;
    CUhostFn function;
    sim_hold *hold;  /* it takes the place of the duration */
    void *argument;  /* of either */
    char *staged;    /* what the move reads, if that is a copy of pageable memory */
    bool captured;   /* it went into a graph, and did not run */
    bool host_waits; /* so its bytes may move on the calling thread */
};

/* promise.c. Any time on the device's timeline may be a promise. */
uint64_t sim_promise(void);
void sim_keep(uint64_t promise, uint64_t time); /* without the lock */
uint64_t sim_known(uint64_t time);              /* a promise that is not kept yet stays one */
uint64_t sim_await(uint64_t time);
/* Runs at once if the time is known, and else on the thread that makes it so. */
void sim_when(uint64_t time, void (*run)(void *argument), void *argument);
/* The later of two times, plus a delay. */
uint64_t sim_derive(uint64_t a, uint64_t b, uint64_t delay);

static inline uint64_t sim_later(uint64_t a, uint64_t b)
{
    return sim_is_promise(a | b) ? sim_derive(a, b, 0) : sim_max(a, b);
}

static inline uint64_t sim_after(uint64_t time, uint64_t delay)
{
    return sim_is_promise(time) ? sim_derive(time, time, delay) : time + delay;
}

/* timeline.c */
void sim_sleep_until(uint64_t time);
/* Blocks until the device has reached `end`; the call takes until `earliest_return` at least. */
void sim_wait_for(uint64_t end, uint64_t earliest_return);
bool sim_has_reached(uint64_t time);
CUresult sim_wait_for_context(CUcontext context, uint64_t cost);
uint64_t sim_ready_time(CUstream stream);        /* locked */
void sim_advance(CUstream stream, uint64_t end); /* locked */
/* Takes a place in the stream's queue, once there is one, and says when its work may start. */
uint64_t sim_take_turn(CUstream stream, uint64_t latency); /* locked; may drop the lock */
void sim_end_turn(CUstream stream, uint64_t end);          /* locked */
CUresult sim_submit(CUstream handle, struct sim_work *work, uint64_t latency);
void sim_set_times(struct sim_work *work, uint64_t start);
void sim_run(const struct sim_work *work);
/* Ends work that was given to a sim_hold. Without the lock, on any thread. */
void sim_release_work(struct sim_work *work, uint64_t end);

/* effects.c: what work does to memory and on the host, in the timeline's order. */
void sim_apply_effect(const struct sim_work *work);
void sim_stage(struct sim_work *work);
bool sim_effects_done(uint64_t time);
void sim_finish_effects(uint64_t time);
bool sim_in_host_function(void);

/* memory.c */
struct sim_block {
    char *start;
    size_t size;
    CUpti_ActivityMemoryKind kind;
    CUcontext context;
    bool registered; /* the program's own memory */
};
struct CUarray_st {
    char *data;
    size_t pitch, height;
    CUDA_ARRAY3D_DESCRIPTOR description;
};
/* The allocation that holds an address. Any other memory is pageable. */
struct sim_block sim_find_block(const void *address);
void *sim_allocate_variable(size_t size, bool managed);
void sim_free_context_memory(CUcontext context);

static inline char *sim_pointer(CUdeviceptr address)
{
    return (char *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr)
}

/* page_faults.c: the host's next touch of this managed memory faults. */
void sim_move_to_device(char *start, size_t size);

/* transfer.c. A stream of SIM_SYNCHRONOUS means a call without Async in its name. */
#define SIM_SYNCHRONOUS ((CUstream)&sim_settings)
CUresult sim_prepare_copy(struct sim_move move, struct sim_work *work);
CUresult sim_prepare_fill(struct sim_move move, struct sim_work *work);
CUresult sim_copy(struct sim_move move, CUstream stream);
CUresult sim_fill(struct sim_move move, CUstream stream);

/* copy.c */
struct sim_move sim_move_3d(const CUDA_MEMCPY3D *copy);

/* module.c */
struct CUfunc_st {
    uint64_t magic;
    char *name;
    bool spins;
    int architecture;
    atomic_uint loaded[SIM_MAX_DEVICES]; /* the id of the context that has it */
};
const char *sim_driver_kernel_name(const void *handle);
CUresult sim_load_function(CUfunction function);

/* launch.c */
void sim_hold_next_kernel(sim_hold *hold, void *argument);
CUresult sim_prepare_kernel(const CUDA_KERNEL_NODE_PARAMS *launch, struct sim_work *work);

/* capture.c; all locked */
CUresult sim_capture_work(CUstream stream, struct sim_work *work);
void sim_join_frontier(struct sim_frontier *into, const struct sim_frontier *from);
void sim_clear_frontier(struct sim_frontier *frontier);
CUresult sim_refuse_capture(CUstream stream);

/* graph.c */
struct CUgraphNode_st {
    struct sim_work work;
    size_t index, dependency_count;
    size_t *dependencies;
};
struct CUgraph_st {
    uint32_t id;
    CUgraphNode *nodes; /* each after those that it depends on */
    size_t count;
    CUstream origin; /* while it is being captured */
    bool spoiled;
};
CUgraph sim_new_graph(void);
CUgraphNode sim_add_node(CUgraph graph, const struct sim_work *work, const CUgraphNode *after,
                         size_t count);

#endif
