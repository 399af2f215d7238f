// Waits that are made many frames deep inside Thrust.
#include <thrust/device_ptr.h>
#include <thrust/reduce.h>

#include "../../examples/common.cuh"

constexpr int LENGTH = 256;

__global__ void update_spin_ns(unsigned long long ns, float *values)
{
    device_work(ns);
    values[threadIdx.x] = 1.0f;
}

static float iterate(bool reduce, thrust::device_ptr<float> values)
{
    float total = 0;
    for (int step = 0; step < 10; step++) {
        update_spin_ns<<<1, LENGTH>>>(8 * MS, values.get());
        if (reduce)
            total += thrust::reduce(values, values + LENGTH); // site: reduce
        else
            total += values[0]; // site: element
        host_work(10 * MS);
    }
    return total;
}

int main(int argc, char **argv)
{
    const char *mode = choose_mode(argc, argv, {"element", "reduce"});
    float *values;
    CHECK(cudaMalloc(&values, LENGTH * sizeof *values));
    printf("%g\n", iterate(is(mode, "reduce"), thrust::device_pointer_cast(values)));
    CHECK(cudaFree(values));
}
