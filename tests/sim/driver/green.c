/* Green contexts: each is a context of its own, whose work its primary context waits for too. */
#include "tests/sim/driver/driver.h"

DRIVER_CALL(cuDeviceGetDevResource)
{
    TRY(sim_check_device(p->device));
    return ANSWER(p->resource,
                  ((CUdevResource){.type = p->type, .sm.smCount = SIM_MULTIPROCESSORS}));
}

DRIVER_CALL(cuDevSmResourceSplitByCount)
{
    unsigned each = p->minCount ? p->minCount : 1;
    if (!p->nbGroups || !p->input)
        return CUDA_ERROR_INVALID_VALUE;
    CUdevResource part = *p->input;
    unsigned all = part.sm.smCount;
    if (!p->result || *p->nbGroups > all / each)
        *p->nbGroups = all / each;
    part.sm.smCount = each;
    for (unsigned i = 0; p->result && i < *p->nbGroups; i++)
        p->result[i] = part;
    part.sm.smCount = all - each * *p->nbGroups;
    if (p->remaining)
        *p->remaining = part;
    return CUDA_SUCCESS;
}

DRIVER_CALL(cuDevResourceGenerateDesc)
{
    return ANSWER(p->phDesc, (CUdevResourceDesc)p->resources);
}

DRIVER_CALL(cuGreenCtxCreate)
{
    CUcontext primary, green;
    TRY(ANSWER(p->phCtx, NULL));
    TRY(sim_driver_api.call_cuDevicePrimaryCtxRetain[0](&primary, p->dev));
    TRY(sim_driver_api.call_cuCtxCreate_v4[0](&green, NULL, 0, p->dev));
    green->primary = primary;
    *p->phCtx = (CUgreenCtx)green;
    return sim_driver_api.call_cuCtxPopCurrent_v2[0](NULL);
}

DRIVER_CALL(cuGreenCtxDestroy)
{
    CUcontext green = (CUcontext)p->hCtx;
    if (!green || !green->primary)
        return CUDA_ERROR_INVALID_CONTEXT;
    green->primary = NULL;
    TRY(sim_driver_api.call_cuCtxDestroy_v2[0](green));
    return sim_driver_api.call_cuDevicePrimaryCtxRelease_v2[0]((CUdevice)green->device);
}

DRIVER_CALL(cuCtxFromGreenCtx)
{
    return ANSWER(p->pContext, (CUcontext)p->hCtx);
}

DRIVER_CALL(cuGreenCtxStreamCreate)
{
    if (p->flags != CU_STREAM_NON_BLOCKING)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(sim_driver_api.call_cuCtxPushCurrent_v2[0]((CUcontext)p->greenCtx));
    CUresult result =
        sim_driver_api.call_cuStreamCreateWithPriority[0](p->phStream, p->flags, p->priority);
    sim_driver_api.call_cuCtxPopCurrent_v2[0](NULL);
    return result;
}
