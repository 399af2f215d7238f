/* The simulated runtime. Like NVIDIA's it is a layer over the driver, whose calls CUPTI reports
 * nested inside the runtime's. */
#ifndef SIM_RUNTIME_H
#define SIM_RUNTIME_H

#include "tests/sim/common/interface.h"

#include "driver_api.h"

/* What a call does. generate.py writes its entry points. */
#define RUNTIME_CALL(name) cudaError_t sim_##name(SIM_UNUSED const name##_params *p)
#define RUNTIME_CALL_VOID(name) cudaError_t sim_##name(void)
/* A call that only CUDA 12 has, or that has another signature there. */
#define RUNTIME_12_CALL(name) RUNTIME_CALL(name)
#define RUNTIME_12_CALL_VOID(name) RUNTIME_CALL_VOID(name)

/* Calls the driver, in the per-thread form if the running call has it. */
#define DRIVER(name, ...) DRIVER_MEMBER(call_##name, __VA_ARGS__)
#define DRIVER_MEMBER(member, ...) \
    ((cudaError_t)sim_driver->api->member[sim_per_thread](__VA_ARGS__))

#define TRY(call)                     \
    do {                              \
        cudaError_t failure = (call); \
        if (failure != cudaSuccess)   \
            return failure;           \
    } while (0)

/* Most calls start the driver and the thread's context first. */
#define FORWARD(name, ...)  \
    TRY(sim_use_context()); \
    return DRIVER_MEMBER(call_##name, __VA_ARGS__)

#define ANSWER(pointer, value) \
    ((cudaError_t)((pointer) ? (*(pointer) = (value), cudaSuccess) : cudaErrorInvalidValue))

#define SHAPE(grid, block) (grid).x, (grid).y, (grid).z, (block).x, (block).y, (block).z

static inline CUdeviceptr sim_address(const void *pointer)
{
    return (uintptr_t)pointer;
}

/* state.c */
extern const int sim_runtime_version;
extern const struct sim_interface *sim_driver;
extern _Thread_local bool sim_per_thread;
extern _Thread_local int sim_device;
/* How CUPTI hears of CUDA 13's <<<>>>. */
enum sim_launch_report {
    SIM_AS_505,
    SIM_AS_211,
    SIM_AS_BOTH
};
enum sim_launch_report sim_launch_report(void);
bool sim_runtime_enter(struct sim_call *call);
cudaError_t sim_runtime_leave(struct sim_call *call);
cudaError_t sim_use_driver(void);
cudaError_t sim_use_context(void);
cudaError_t sim_primary_context(int device, CUcontext *context);

/* registry.c. A kernel is named by its host function or by its handle. */
const char *sim_runtime_kernel_name(const void *kernel);
cudaError_t sim_find_kernel(const void *kernel, CUfunction *function);
cudaError_t sim_find_variable(const void *symbol, char **address, size_t *size);

/* copy.c. A stream of SIM_SYNCHRONOUS means a call without Async in its name. */
#define SIM_SYNCHRONOUS ((cudaStream_t)&sim_driver)
cudaError_t sim_describe_3d(const struct cudaMemcpy3DParms *copy, CUDA_MEMCPY3D *description);

#endif
