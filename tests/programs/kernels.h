/* Kernels for programs in C, which compile far faster than CUDA C++. Each spins for a given time.
 */
#ifndef TESTS_PROGRAMS_KERNELS_H
#define TESTS_PROGRAMS_KERNELS_H

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

enum kernel {
    WORK,
    PRODUCE,
    CONSUME,
    ASIDE,
    ALL_REDUCE,
    KERNEL_COUNT
};

const void *kernel_address(enum kernel kernel);

/* A __device__ int, for the copies to and from a symbol. */
const void *flag_symbol(void);

#ifdef __cplusplus
}
#else
#include "tests/programs/program.h"

static inline void launch(enum kernel kernel, unsigned long long ns, cudaStream_t stream)
{
    const dim3 one = {1, 1, 1};
    void *arguments[] = {&ns};
    CHECK(cudaLaunchKernel(kernel_address(kernel), one, one, arguments, 0, stream));
}

/* Creates the context and loads the kernels, so that no later call hides start-up. */
static inline void start_device(int device)
{
    struct cudaFuncAttributes attributes;
    CHECK(cudaSetDevice(device));
    for (enum kernel kernel = WORK; kernel < KERNEL_COUNT; kernel++)
        CHECK(cudaFuncGetAttributes(&attributes, kernel_address(kernel)));
}

static inline cudaStream_t new_stream(void)
{
    cudaStream_t stream;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

static inline cudaEvent_t new_event(void)
{
    cudaEvent_t event;
    CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    return event;
}

static inline void *device_memory(size_t bytes)
{
    void *memory;
    CHECK(cudaMalloc(&memory, bytes));
    return memory;
}

static inline void *pinned_memory(size_t bytes)
{
    void *memory;
    CHECK(cudaMallocHost(&memory, bytes));
    return memory;
}
#endif

#endif
