// An iterative solver that asks the GPU after every step whether it has converged.
//
// The flag is four bytes, but reading it makes the host wait for the step, and the GPU then waits
// for the host. The fix reads the flag one step late, from pinned memory, so that both keep busy.
#include "common.cuh"

constexpr int MAX_STEPS = 40;

__device__ float residual = 1.0f;
__device__ int converged;

__global__ void relax_spin_ns(unsigned long long ns, float tolerance)
{
    device_work(ns);
    residual *= 0.9f;
    converged = residual < tolerance;
}

static int solve(const char *mode, const int *flag, float tolerance)
{
    int step = 0;
    for (int done = 0; !done && step < MAX_STEPS; step++) {
        relax_spin_ns<<<1, 1>>>(2 * MS, tolerance);
        if (is(mode, "bad"))
            CHECK(cudaMemcpy(&done, flag, sizeof done, cudaMemcpyDeviceToHost)); // site: flag
        else if (is(mode, "bad-default"))
            CHECK(cudaMemcpy(&done, flag, sizeof done, cudaMemcpyDefault)); // site: default
        else
            CHECK(cudaMemcpyFromSymbol(&done, converged, sizeof done)); // site: symbol
        host_work(3 * MS);
    }
    return step;
}

static int solve_reading_late(const int *flag, float tolerance)
{
    int *late;
    cudaEvent_t copied;
    CHECK(cudaMallocHost(&late, sizeof *late));
    CHECK(cudaEventCreateWithFlags(&copied, cudaEventDisableTiming));

    int step = 0;
    for (int done = 0; !done && step < MAX_STEPS; step++) {
        relax_spin_ns<<<1, 1>>>(2 * MS, tolerance);
        if (step > 0) {
            CHECK(cudaEventSynchronize(copied)); // site: late
            done = *late;
        }
        CHECK(cudaMemcpyAsync(late, flag, sizeof *late, cudaMemcpyDeviceToHost));
        CHECK(cudaEventRecord(copied));
        host_work(3 * MS);
    }

    CHECK(cudaEventSynchronize(copied));
    CHECK(cudaEventDestroy(copied));
    CHECK(cudaFreeHost(late));
    return step;
}

int main(int argc, char **argv)
{
    const char *mode = choose_mode(argc, argv, {"bad", "bad-default", "bad-symbol", "fixed"});
    const float tolerance = 1e-6f; // out of reach in MAX_STEPS, so every mode does the same work
    int *flag;
    CHECK(cudaSetDevice(0));
    CHECK(cudaGetSymbolAddress((void **)&flag, converged));

    int steps;
    if (is(mode, "fixed"))
        steps = solve_reading_late(flag, tolerance);
    else
        steps = solve(mode, flag, tolerance);

    CHECK(cudaGetLastError());
    printf("stopped after %d steps\n", steps);
}
