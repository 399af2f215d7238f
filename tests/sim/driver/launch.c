/* Kernels and host functions. */
#include <stdlib.h>
#include <string.h>

#include "tests/sim/driver/driver.h"

static _Thread_local sim_hold *next_hold;
static _Thread_local void *next_hold_argument;

void sim_hold_next_kernel(sim_hold *hold, void *argument)
{
    next_hold = hold;
    next_hold_argument = argument;
}

static const void *first_parameter(const CUDA_KERNEL_NODE_PARAMS *launch)
{
    if (launch->kernelParams)
        return launch->kernelParams[0];
    for (void **key = launch->extra; key && *key != CU_LAUNCH_PARAM_END; key += 2)
        if (*key == CU_LAUNCH_PARAM_BUFFER_POINTER)
            return key[1];
    return NULL;
}

static bool fits_device(const struct sim_operation *kernel)
{
    const unsigned *grid = kernel->grid;
    const unsigned *block = kernel->block;
    double threads = (double)block[0] * block[1] * block[2];
    return grid[0] && grid[1] && grid[2] && grid[0] <= INT32_MAX && grid[1] <= 65535 &&
           grid[2] <= 65535 && threads >= 1 && threads <= 1024 && block[2] <= 64;
}

CUresult sim_prepare_kernel(const CUDA_KERNEL_NODE_PARAMS *l, struct sim_work *work)
{
    CUfunction function = l->func ? l->func : (CUfunction)l->kern;
    TRY(sim_load_function(function));
    *work = (struct sim_work){.operation = {.kind = SIM_KERNEL,
                                            .name = function->name,
                                            .grid = {l->gridDimX, l->gridDimY, l->gridDimZ},
                                            .block = {l->blockDimX, l->blockDimY, l->blockDimZ},
                                            .shared_bytes = l->sharedMemBytes},
                              .duration = sim_settings.kernel,
                              .hold = next_hold,
                              .argument = next_hold_argument};
    next_hold = NULL;
    const void *nanoseconds = function->spins ? first_parameter(l) : NULL;
    if (nanoseconds)
        memcpy(&work->duration, nanoseconds, sizeof work->duration);
    work->duration = sim_max(work->duration, 1);
    return fits_device(&work->operation) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static CUresult submit(struct sim_work *work, CUstream stream)
{
    uint64_t earliest_return = sim_settings.launch_call ? sim_now() + sim_settings.launch_call : 0;
    /* A launch made slower by its switch must not start its kernel early. */
    TRY(sim_submit(stream, work, sim_max(sim_settings.launch_latency, sim_settings.launch_call)));
    if (sim_settings.launch_blocking && !work->captured)
        sim_wait_for(work->operation.end, earliest_return);
    else if (earliest_return)
        sim_sleep_until(earliest_return);
    return CUDA_SUCCESS;
}

static CUresult launch(const CUDA_KERNEL_NODE_PARAMS *kernel, CUstream stream)
{
    struct sim_work work;
    TRY(sim_prepare_kernel(kernel, &work));
    return submit(&work, stream);
}

#define LAUNCH(shape, extra_parameters)                                                          \
    launch(&(CUDA_KERNEL_NODE_PARAMS){p->f, (shape)->gridDimX, (shape)->gridDimY,                \
                                      (shape)->gridDimZ, (shape)->blockDimX, (shape)->blockDimY, \
                                      (shape)->blockDimZ, (shape)->sharedMemBytes,               \
                                      p->kernelParams, extra_parameters, NULL, NULL},            \
           (shape)->hStream)

DRIVER_CALL(cuLaunchKernel)
{
    return LAUNCH(p, p->extra);
}

DRIVER_CALL(cuLaunchCooperativeKernel)
{
    return LAUNCH(p, NULL);
}

DRIVER_CALL(cuLaunchKernelEx)
{
    return p->config ? LAUNCH(p->config, p->extra) : CUDA_ERROR_INVALID_VALUE;
}

static CUresult launch_on_host(CUstream stream, CUhostFn function, void *argument)
{
    struct sim_work work = {.operation.kind = SIM_HOST_FUNCTION,
                            .duration = sim_settings.host_function,
                            .function = function,
                            .argument = argument};
    return function ? submit(&work, stream) : CUDA_ERROR_INVALID_VALUE;
}

DRIVER_CALL(cuLaunchHostFunc)
{
    return launch_on_host(p->hStream, p->fn, p->userData);
}

static void run_callback(void *argument)
{
    cuStreamAddCallback_params *p = argument;
    p->callback(p->hStream, CUDA_SUCCESS, p->userData);
    free(p);
}

DRIVER_CALL(cuStreamAddCallback)
{
    uint64_t end;
    if (!p->callback || p->flags)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(sim_stream_end(p->hStream, &end)); /* it cannot be captured */
    cuStreamAddCallback_params *copy = sim_allocate(sizeof *copy);
    *copy = *p;
    return launch_on_host(p->hStream, run_callback, copy);
}
