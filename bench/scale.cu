// Makes a recording of a given number of events, with more sites than are sure to be replayed.
#include <cstdlib>
#include <cuda_runtime.h>

__global__ void forward(float *)
{
}
__global__ void backward(float *)
{
}

constexpr int sites = 36;
constexpr int launches_per_site = 48;
// A launch or a copy is two events: the call, and its operation.
constexpr long events_per_step = 2L * sites * (launches_per_site + 1);

static void work(float *data, const cudaStream_t *streams)
{
    for (int i = 0; i < launches_per_site / 2; i++) {
        forward<<<1, 1, 0, streams[0]>>>(data);
        backward<<<1, 1, 0, streams[1]>>>(data);
    }
}

// A site is a source line, so each of these needs a line of its own.
#define SITE             \
    work(data, streams); \
    cudaMemcpy(&value, data, sizeof value, cudaMemcpyDeviceToHost);

static void step(float *data, const cudaStream_t *streams)
{
    float value;
    // clang-format off
    SITE
    SITE
    SITE
    SITE
    SITE
    SITE
    SITE
    SITE
    SITE
    SITE
    SITE
    SITE
    SITE
    SITE
    SITE
    SITE
    SITE
    SITE
    SITE
    SITE
    SITE
    SITE
    SITE
    SITE
    SITE
    SITE
    SITE
    SITE
    SITE
    SITE
    SITE
    SITE
    SITE
    SITE
    SITE
    SITE
    // clang-format on
}

int main(int argc, char **argv)
{
    float *data;
    cudaStream_t streams[2];

    if (argc != 2 || cudaMalloc(&data, sizeof *data) != cudaSuccess)
        return 1;
    cudaStreamCreate(&streams[0]);
    cudaStreamCreate(&streams[1]);
    for (long events = atol(argv[1]); events > 0; events -= events_per_step)
        step(data, streams);
    return cudaDeviceSynchronize() != cudaSuccess;
}
