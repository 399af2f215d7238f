/* Lazy start-up, the thread's device and its last error. */
#include <pthread.h>
#include <stdlib.h>

#include "tests/sim/common/errors.h"
#include "tests/sim/runtime/runtime.h"

const struct sim_interface *sim_driver;
_Thread_local bool sim_per_thread;
_Thread_local int sim_device;

static _Thread_local cudaError_t last_error;
static enum sim_launch_report launch_report;
static bool whole_first_call;

static void open_driver(void)
{
    bool old_cupti = sim_switch_is("SIM_CUPTI", "12") || sim_switch_is("SIM_CUPTI", "11.8");
    if (old_cupti || sim_switch_is("SIM_LAUNCH_IDS", "211"))
        launch_report = SIM_AS_211;
    else if (sim_switch_is("SIM_LAUNCH_IDS", "both"))
        launch_report = SIM_AS_BOTH;
    whole_first_call = sim_switch("SIM_WHOLE_FIRST_CALL", 0);
    sim_driver = sim_open_driver();
}

static bool have_driver(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_driver);
    return sim_driver != NULL;
}

enum sim_launch_report sim_launch_report(void)
{
    have_driver();
    return launch_report;
}

bool sim_runtime_enter(struct sim_call *call)
{
    sim_per_thread = call->per_thread;
    if (!have_driver()) {
        call->result = cudaErrorInsufficientDriver;
        return false;
    }
    if (whole_first_call)
        sim_use_driver();
    sim_driver->enter(call);
    return true;
}

cudaError_t sim_runtime_leave(struct sim_call *call)
{
    bool reads_last_error = call->id == CUPTI_RUNTIME_TRACE_CBID_cudaGetLastError_v3020;
    if (sim_driver)
        sim_driver->leave(call);
    if (call->result != cudaSuccess && call->result != cudaErrorNotReady && !reads_last_error)
        last_error = (cudaError_t)call->result;
    return (cudaError_t)call->result;
}

cudaError_t sim_use_driver(void)
{
    if (!have_driver())
        return cudaErrorInsufficientDriver;
    CUresult status = sim_driver->status();
    return status == CUDA_ERROR_NOT_INITIALIZED ? DRIVER(cuInit, 0) : (cudaError_t)status;
}

cudaError_t sim_primary_context(int device, CUcontext *context)
{
    TRY(sim_use_driver());
    return DRIVER(cuDevicePrimaryCtxRetain, context, device);
}

static cudaError_t select_device(int device)
{
    CUcontext context;
    TRY(sim_primary_context(device, &context));
    sim_device = device;
    return DRIVER(cuCtxSetCurrent, context);
}

static bool follow_current_context(void)
{
    struct sim_place place;
    if (!sim_driver->locate(NULL, NULL, &place))
        return false;
    sim_device = (int)place.device;
    return true;
}

cudaError_t sim_use_context(void)
{
    TRY(sim_use_driver());
    return follow_current_context() ? cudaSuccess : select_device(sim_device);
}

RUNTIME_CALL(cudaSetDevice_v3020)
{
    return select_device(p->device);
}

RUNTIME_CALL(cudaGetDevice_v3020)
{
    TRY(sim_use_driver());
    follow_current_context();
    return ANSWER(p->device, sim_device);
}

RUNTIME_CALL_VOID(cudaDeviceReset_v3020)
{
    TRY(sim_use_driver());
    follow_current_context();
    return DRIVER(cuDevicePrimaryCtxReset_v2, sim_device);
}

RUNTIME_CALL_VOID(cudaGetLastError_v3020)
{
    cudaError_t error = last_error;
    last_error = cudaSuccess;
    return error;
}

RUNTIME_CALL_VOID(cudaPeekAtLastError_v3020)
{
    return last_error;
}

SIM_EXPORT const char *cudaGetErrorName(cudaError_t error)
{
    const struct sim_error *known = sim_find_error((int)error);
    return known ? known->runtime_name : "unrecognized error code";
}

SIM_EXPORT const char *cudaGetErrorString(cudaError_t error)
{
    const struct sim_error *known = sim_find_error((int)error);
    return known ? known->text : "unrecognized error code";
}
