/* Every way to launch a kernel. */
#include <string.h>

#include "tests/sim/runtime/runtime.h"

struct configuration {
    dim3 grid, block;
    size_t shared_bytes;
    cudaStream_t stream;
};

/* A stack, since the arguments of one <<<>>> may hold another. */
static _Thread_local struct configuration configurations[8];
static _Thread_local size_t configured;

static cudaError_t launch_error(cudaError_t error)
{
    return error == cudaErrorInvalidValue ? cudaErrorInvalidConfiguration : error;
}

RUNTIME_CALL(cudaLaunchKernel_v7000)
{
    CUfunction function;
    TRY(sim_find_kernel(p->func, &function));
    return launch_error(DRIVER(cuLaunchKernel, function, SHAPE(p->gridDim, p->blockDim),
                               (unsigned)p->sharedMem, p->stream, p->args, NULL));
}

RUNTIME_CALL(cudaLaunchCooperativeKernel_v9000)
{
    CUfunction function;
    TRY(sim_find_kernel(p->func, &function));
    return launch_error(DRIVER(cuLaunchCooperativeKernel, function, SHAPE(p->gridDim, p->blockDim),
                               (unsigned)p->sharedMem, p->stream, p->args));
}

RUNTIME_CALL(cudaLaunchKernelExC_v11060)
{
    const cudaLaunchConfig_t *c = p->config;
    CUfunction function;
    TRY(sim_find_kernel(p->func, &function));
    if (!c)
        return cudaErrorInvalidValue;
    CUlaunchConfig config = {SHAPE(c->gridDim, c->blockDim), (unsigned)c->dynamicSmemBytes,
                             c->stream, (CUlaunchAttribute *)c->attrs, c->numAttrs};
    return launch_error(DRIVER(cuLaunchKernelEx, &config, function, p->args, NULL));
}

/* CUDA 13's <<<>>> has callback ids of its own, with no parameter struct. Whether a GPU reports
 * those, cudaLaunchKernel's or both nested is not documented, so each can be chosen. */
static cudaError_t launch_from_stub(const cudaLaunchKernel_v7000_params *p, bool per_thread)
{
    enum sim_launch_report report = sim_launch_report();
    struct sim_call plain = {CUPTI_CB_DOMAIN_RUNTIME_API,
                             per_thread ? CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_ptsz_v7000
                                        : CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000,
                             per_thread ? "cudaLaunchKernel_ptsz" : "cudaLaunchKernel",
                             p,
                             sim_driver ? sim_driver->kernel_name(p->func) : NULL,
                             .per_thread = per_thread};
    struct sim_call own = plain;
    own.id = per_thread ? CUPTI_RUNTIME_TRACE_CBID___cudaLaunchKernel_ptsz_v13000
                        : CUPTI_RUNTIME_TRACE_CBID___cudaLaunchKernel_v13000;
    own.name = per_thread ? "__cudaLaunchKernel_ptsz" : "__cudaLaunchKernel";
    own.params = NULL;
    struct sim_call *inner = report == SIM_AS_505 ? &own : &plain;
    if (report == SIM_AS_BOTH)
        sim_runtime_enter(&own);
    if (sim_runtime_enter(inner))
        inner->result = (int)sim_cudaLaunchKernel_v7000(p);
    own.result = (int)sim_runtime_leave(inner);
    return report == SIM_AS_BOTH ? sim_runtime_leave(&own) : (cudaError_t)own.result;
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): nvcc chose these names
SIM_EXPORT cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block,
                                          void **arguments, size_t shared_bytes,
                                          cudaStream_t stream)
{
    return launch_from_stub(
        &(cudaLaunchKernel_v7000_params){kernel, grid, block, arguments, shared_bytes, stream},
        false);
}

SIM_EXPORT cudaError_t __cudaLaunchKernel_ptsz(cudaKernel_t kernel, dim3 grid, dim3 block,
                                               void **arguments, size_t shared_bytes,
                                               cudaStream_t stream)
{
    return launch_from_stub(
        &(cudaLaunchKernel_v7000_params){kernel, grid, block, arguments, shared_bytes, stream},
        true);
}

SIM_EXPORT cudaError_t __cudaGetKernel(cudaKernel_t *kernel, const void *host_function)
{
    struct sim_call call = {CUPTI_CB_DOMAIN_RUNTIME_API,
                            CUPTI_RUNTIME_TRACE_CBID___cudaGetKernel_v13000,
                            .name = "__cudaGetKernel"};
    if (sim_runtime_enter(&call))
        call.result = (int)sim_find_kernel(host_function, (CUfunction *)kernel);
    return sim_runtime_leave(&call);
}

SIM_EXPORT unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes,
                                                cudaStream_t stream)
{
    if (configured == SIM_COUNT(configurations))
        return cudaErrorMemoryAllocation;
    configurations[configured++] = (struct configuration){grid, block, shared_bytes, stream};
    return cudaSuccess;
}

SIM_EXPORT cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared_bytes,
                                                  cudaStream_t *stream)
{
    if (!configured)
        return cudaErrorMissingConfiguration;
    const struct configuration *last = &configurations[--configured];
    *grid = last->grid;
    *block = last->block;
    *shared_bytes = last->shared_bytes;
    *stream = last->stream;
    return cudaSuccess;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

RUNTIME_CALL(cudaGetKernel_v12000)
{
    return sim_find_kernel(p->entryFuncAddr, (CUfunction *)p->kernelPtr);
}

RUNTIME_CALL(cudaGetFuncBySymbol_v11000)
{
    return sim_find_kernel(p->symbolPtr, p->functionPtr);
}

RUNTIME_CALL(cudaFuncGetAttributes_v3020)
{
    struct cudaFuncAttributes *a = p->attr;
    CUfunction f;
    TRY(sim_find_kernel(p->func, &f));
    if (!a)
        return cudaErrorInvalidValue;
    /* CUDA 12 and 13 agree on the struct up to its reserved end. */
    memset(a, 0, offsetof(struct cudaFuncAttributes, reserved));
    TRY(DRIVER(cuFuncGetAttribute, &a->maxThreadsPerBlock, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
               f));
    TRY(DRIVER(cuFuncGetAttribute, &a->numRegs, CU_FUNC_ATTRIBUTE_NUM_REGS, f));
    TRY(DRIVER(cuFuncGetAttribute, &a->ptxVersion, CU_FUNC_ATTRIBUTE_PTX_VERSION, f));
    TRY(DRIVER(cuFuncGetAttribute, &a->binaryVersion, CU_FUNC_ATTRIBUTE_BINARY_VERSION, f));
    return DRIVER(cuFuncGetAttribute, &a->maxDynamicSharedSizeBytes,
                  CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, f);
}

RUNTIME_CALL(cudaFuncSetAttribute_v9000)
{
    CUfunction function;
    TRY(sim_find_kernel(p->func, &function));
    return DRIVER(cuFuncSetAttribute, function, (CUfunction_attribute)p->attr, p->value);
}

RUNTIME_CALL(cudaFuncSetCacheConfig_v3020)
{
    CUfunction function;
    TRY(sim_find_kernel(p->func, &function));
    return DRIVER(cuFuncSetCacheConfig, function, (CUfunc_cache)p->cacheConfig);
}

static cudaError_t occupancy(int *blocks, const void *kernel, int block_size, size_t shared_bytes)
{
    CUfunction function;
    TRY(sim_find_kernel(kernel, &function));
    return DRIVER(cuOccupancyMaxActiveBlocksPerMultiprocessor, blocks, function, block_size,
                  shared_bytes);
}

RUNTIME_CALL(cudaOccupancyMaxActiveBlocksPerMultiprocessor_v6050)
{
    return occupancy(p->numBlocks, p->func, p->blockSize, p->dynamicSMemSize);
}

RUNTIME_CALL(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags_v7000)
{
    return occupancy(p->numBlocks, p->func, p->blockSize, p->dynamicSMemSize);
}

RUNTIME_CALL(cudaGraphAddKernelNode_v10000)
{
    const struct cudaKernelNodeParams *k = p->pNodeParams;
    CUDA_KERNEL_NODE_PARAMS node = {
        NULL, SHAPE(k->gridDim, k->blockDim), k->sharedMemBytes, k->kernelParams, k->extra, NULL,
        NULL};
    TRY(sim_find_kernel(k->func, &node.func));
    return DRIVER(cuGraphAddKernelNode_v2, p->pGraphNode, p->graph, p->pDependencies,
                  p->numDependencies, &node);
}
