// The longest kernel in this program is not worth a minute of tuning.
//
// The checksum tops any list of kernels by duration, but it runs beside a longer chain of short
// kernels on another stream. Only that chain is on the critical path.
#include "common.cuh"

constexpr int LAYERS = 20;

__global__ void checksum_spin_ns(unsigned long long ns)
{
    device_work(ns);
}

__global__ void layer_spin_ns(unsigned long long ns)
{
    device_work(ns);
}

int main()
{
    cudaStream_t side, model;
    CHECK(cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking));
    CHECK(cudaStreamCreateWithFlags(&model, cudaStreamNonBlocking));
    load_kernel(layer_spin_ns);

    checksum_spin_ns<<<1, 1, 0, side>>>(120 * MS);
    for (int layer = 0; layer < LAYERS; layer++)
        layer_spin_ns<<<1, 1, 0, model>>>(10 * MS);

    CHECK(cudaGetLastError());
    CHECK(cudaDeviceSynchronize()); // site: final
    CHECK(cudaStreamDestroy(side));
    CHECK(cudaStreamDestroy(model));
    printf("ran %d layers\n", LAYERS);
}
