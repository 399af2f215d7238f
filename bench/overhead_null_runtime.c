/* A runtime that does nothing, so that all the time measured is the tracer's. */
#include "tests/programs/kernels.h"

#define EXPORT __attribute__((visibility("default")))

EXPORT const void *kernel_address(enum kernel kernel)
{
    (void)kernel;
    return NULL;
}

EXPORT cudaError_t cudaLaunchKernel(const void *func, dim3 gridDim, dim3 blockDim, void **args,
                                    size_t sharedMem, cudaStream_t stream)
{
    (void)func, (void)gridDim, (void)blockDim, (void)args, (void)sharedMem, (void)stream;
    return cudaSuccess;
}

EXPORT cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    (void)stream;
    return cudaSuccess;
}
