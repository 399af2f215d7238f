// A video filter that uploads the next frame with cudaMemcpyAsync, from malloc'ed memory.
//
// A large copy from pageable memory is not asynchronous: it waits for the kernel ahead of it on
// the stream. The fix is the same call on pinned memory.
#include "common.cuh"

constexpr int FRAMES = 6;
constexpr size_t FRAME_BYTES = 20 << 20;

__global__ void filter_spin_ns(unsigned long long ns, unsigned char *frame)
{
    device_work(ns);
    frame[threadIdx.x] /= 2;
}

static void play(unsigned char *frame, const unsigned char *next, cudaStream_t stream)
{
    for (int i = 0; i < FRAMES; i++) {
        filter_spin_ns<<<1, 256, 0, stream>>>(20 * MS, frame);
        CHECK(cudaMemcpyAsync(frame, next, FRAME_BYTES, cudaMemcpyDefault, stream)); // site: upload
        host_work(30 * MS);
    }
    filter_spin_ns<<<1, 256, 0, stream>>>(20 * MS, frame);
    CHECK(cudaGetLastError());
}

int main(int argc, char **argv)
{
    const char *mode = choose_mode(argc, argv, {"bad", "fixed"});

    // Both modes set up both buffers, so that they differ in nothing but the copy.
    unsigned char *pageable = (unsigned char *)malloc(FRAME_BYTES), *pinned, *frame;
    CHECK(pageable ? cudaSuccess : cudaErrorMemoryAllocation);
    memset(pageable, 128, FRAME_BYTES);
    CHECK(cudaMallocHost(&pinned, FRAME_BYTES));
    memset(pinned, 128, FRAME_BYTES);
    cudaStream_t stream;
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaMalloc(&frame, FRAME_BYTES));
    CHECK(cudaMemsetAsync(frame, 0, FRAME_BYTES, stream));

    play(frame, is(mode, "bad") ? pageable : pinned, stream);

    CHECK(cudaStreamSynchronize(stream)); // site: final
    CHECK(cudaStreamDestroy(stream));
    CHECK(cudaFree(frame));
    CHECK(cudaFreeHost(pinned));
    free(pageable);
    printf("uploaded %d frames\n", FRAMES);
}
