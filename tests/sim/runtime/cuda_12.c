/* The calls that CUDA 13 removed, or whose signature it changed. */
#include "tests/sim/runtime/runtime.h"

#include "cuda_12_params.h"

RUNTIME_12_CALL(cudaEventElapsedTime_v3020)
{
    FORWARD(cuEventElapsedTime, p->ms, p->start, p->end);
}

RUNTIME_12_CALL(cudaMemPrefetchAsync_v8000)
{
    FORWARD(cuMemPrefetchAsync, sim_address(p->devPtr), p->count, p->dstDevice, p->stream);
}

RUNTIME_12_CALL(cudaMemAdvise_v8000)
{
    FORWARD(cuMemAdvise, sim_address(p->devPtr), p->count, (CUmem_advise)p->advice, p->device);
}

RUNTIME_12_CALL(cudaMemcpyBatchAsync_v12080)
{
    FORWARD(cuMemcpyBatchAsync_v2, (CUdeviceptr *)p->dsts, (CUdeviceptr *)p->srcs,
            (size_t *)p->sizes, p->count, (CUmemcpyAttributes *)p->attrs, p->attrsIdxs, p->numAttrs,
            p->stream);
}

RUNTIME_12_CALL(cudaMemcpy3DBatchAsync_v12080)
{
    FORWARD(cuMemcpy3DBatchAsync_v2, p->numOps, (CUDA_MEMCPY3D_BATCH_OP *)p->opList, p->flags,
            p->stream);
}

RUNTIME_12_CALL(cudaStreamGetCaptureInfo_v2_v11030)
{
    FORWARD(cuStreamGetCaptureInfo_v3, p->stream, (CUstreamCaptureStatus *)p->captureStatus_out,
            (cuuint64_t *)p->id_out, p->graph_out, p->dependencies_out, NULL,
            p->numDependencies_out);
}

RUNTIME_12_CALL(cudaGetDriverEntryPoint_v11030)
{
    TRY(sim_use_driver());
    return DRIVER(cuGetProcAddress_v2, p->symbol, p->funcPtr, sim_runtime_version, p->flags,
                  (CUdriverProcAddressQueryResult *)p->driverStatus);
}

RUNTIME_12_CALL_VOID(cudaThreadSynchronize_v3020)
{
    FORWARD(cuCtxSynchronize);
}

struct cudaLaunchParams {
    void *func;
    dim3 gridDim, blockDim;
    void **args;
    size_t sharedMem;
    cudaStream_t stream;
};

RUNTIME_12_CALL(cudaLaunchCooperativeKernelMultiDevice_v9000)
{
    if (!p->launchParamsList)
        return cudaErrorInvalidValue;
    for (unsigned i = 0; i < p->numDevices; i++) {
        const struct cudaLaunchParams *l = &p->launchParamsList[i];
        CUfunction function;
        TRY(sim_find_kernel(l->func, &function));
        TRY(DRIVER(cuLaunchCooperativeKernel, function, SHAPE(l->gridDim, l->blockDim),
                   (unsigned)l->sharedMem, l->stream, l->args));
    }
    return cudaSuccess;
}
