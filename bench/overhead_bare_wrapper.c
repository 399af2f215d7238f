/* The least that any tracer must do: read the clock before and after. */
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <time.h>

static __typeof__(&cudaLaunchKernel) real;

__attribute__((constructor)) static void find_real(void)
{
    real = dlsym(RTLD_NEXT, "cudaLaunchKernel");
}

__attribute__((visibility("default"))) cudaError_t cudaLaunchKernel(const void *func, dim3 gridDim,
                                                                    dim3 blockDim, void **args,
                                                                    size_t sharedMem,
                                                                    cudaStream_t stream)
{
    struct timespec start;
    struct timespec end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    cudaError_t result = real(func, gridDim, blockDim, args, sharedMem, stream);
    clock_gettime(CLOCK_MONOTONIC, &end);
    return result;
}
