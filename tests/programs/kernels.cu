#include "../../examples/common.cuh"
#include "kernels.h"

#define SPINNING_KERNEL(name)                   \
    __global__ void name(unsigned long long ns) \
    {                                           \
        device_work(ns);                        \
    }

SPINNING_KERNEL(work_spin_ns)
SPINNING_KERNEL(produce_spin_ns)
SPINNING_KERNEL(consume_spin_ns)
SPINNING_KERNEL(aside_spin_ns)
SPINNING_KERNEL(ncclDevKernel_AllReduce_Sum_f32_RING_LL_spin_ns)

__device__ int flag;

const void *kernel_address(enum kernel kernel)
{
    void (*const kernels[KERNEL_COUNT])(unsigned long long) = {
        work_spin_ns, produce_spin_ns, consume_spin_ns, aside_spin_ns,
        ncclDevKernel_AllReduce_Sum_f32_RING_LL_spin_ns};
    return (const void *)kernels[kernel];
}

const void *flag_symbol(void)
{
    return &flag;
}
