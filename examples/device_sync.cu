// A simulation that synchronizes the device after every launch, "to catch errors".
//
// The host and the GPU take turns instead of working together. The fix checks the launch with
// cudaGetLastError, which does not wait, and synchronizes once at the end.
#include "common.cuh"

constexpr int STEPS = 40;

__global__ void advance_spin_ns(unsigned long long ns, float *position)
{
    device_work(ns);
    position[threadIdx.x] += 0.01f;
}

static void simulate(float *position, int particles, bool sync_every_step)
{
    for (int step = 0; step < STEPS; step++) {
        advance_spin_ns<<<1, particles>>>(2 * MS, position);
        CHECK(cudaGetLastError());
        if (sync_every_step)
            CHECK(cudaDeviceSynchronize()); // site: step
        host_work(3 * MS);
    }
}

int main(int argc, char **argv)
{
    const char *mode = choose_mode(argc, argv, {"bad", "fixed"});
    const int particles = 256;
    float *position;
    CHECK(cudaMalloc(&position, particles * sizeof *position));
    CHECK(cudaMemsetAsync(position, 0, particles * sizeof *position));

    simulate(position, particles, is(mode, "bad"));

    CHECK(cudaDeviceSynchronize()); // site: final
    CHECK(cudaFree(position));
    printf("simulated %d steps\n", STEPS);
}
