// A batch job that allocates scratch memory for each batch and frees it straight after the launch.
//
// There is no sync in sight, but cudaFree waits for the whole device. The fix is the stream-ordered
// allocator, which frees the memory once the kernel is done and lets the host go on.
#include "common.cuh"

constexpr int BATCHES = 40;
constexpr size_t SCRATCH_BYTES = 4 << 20;

__global__ void sort_spin_ns(unsigned long long ns, int *scratch)
{
    device_work(ns);
    scratch[threadIdx.x] = threadIdx.x;
}

static void sort_batch(cudaStream_t stream)
{
    int *scratch;
    CHECK(cudaMalloc(&scratch, SCRATCH_BYTES));
    sort_spin_ns<<<1, 256, 0, stream>>>(2 * MS, scratch);
    CHECK(cudaFree(scratch)); // site: free
}

static void sort_batch_in_stream_order(cudaStream_t stream)
{
    int *scratch;
    CHECK(cudaMallocAsync(&scratch, SCRATCH_BYTES, stream));
    sort_spin_ns<<<1, 256, 0, stream>>>(2 * MS, scratch);
    CHECK(cudaFreeAsync(scratch, stream));
}

int main(int argc, char **argv)
{
    const char *mode = choose_mode(argc, argv, {"bad", "fixed"});
    cudaStream_t stream;
    CHECK(cudaStreamCreate(&stream));

    for (int batch = 0; batch < BATCHES; batch++) {
        if (is(mode, "bad"))
            sort_batch(stream);
        else
            sort_batch_in_stream_order(stream);
        host_work(3 * MS);
    }

    CHECK(cudaGetLastError());
    CHECK(cudaStreamSynchronize(stream)); // site: final
    CHECK(cudaStreamDestroy(stream));
    printf("sorted %d batches\n", BATCHES);
}
