// Waits inside Thrust. With the argument `after`, each has its fix.
#include <cub/device/device_reduce.cuh>
#include <thrust/device_vector.h>
#include <thrust/execution_policy.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>

#include <cstring>

constexpr int STEPS = 6, LENGTH = 256, SCRATCH_BYTES = 1 << 20;
static bool fixed;
static float *values;
static char *scratch;

struct cached {
    using value_type = char;
    char *allocate(std::ptrdiff_t)
    {
        return scratch;
    }
    void deallocate(char *, size_t)
    {
    }
};

static void prefix_sums()
{
    cached allocator;
    for (int step = 0; step < STEPS; step++)
        if (fixed)
            thrust::exclusive_scan(thrust::cuda::par_nosync(allocator), values, values + LENGTH,
                                   values);
        else
            thrust::exclusive_scan(thrust::device, values, values + LENGTH, values);
}

static void total()
{
    size_t bytes = SCRATCH_BYTES;
    for (int step = 0; step < STEPS; step++)
        if (fixed)
            cub::DeviceReduce::Sum(scratch, bytes, values + 1, values, LENGTH - 1);
        else
            thrust::reduce(thrust::device, values, values + LENGTH);
}

static void temporary()
{
    for (int made = 0; made < (fixed ? 1 : STEPS); made++) {
        thrust::device_vector<float> buffer(LENGTH);
        for (int use = 0; use < (fixed ? STEPS : 1); use++)
            cudaMemsetAsync(buffer.data().get(), 0, LENGTH * sizeof(float));
    }
}

int main(int, char **argv)
{
    fixed = std::strcmp(argv[1], "after") == 0;
    cudaMalloc(&values, LENGTH * sizeof *values);
    cudaMalloc(&scratch, SCRATCH_BYTES);
    prefix_sums();
    total();
    temporary();
    cudaMemsetAsync(values, 0, sizeof *values); // so that no wait is the final one
}
