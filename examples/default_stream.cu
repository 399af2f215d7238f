// Two streams that ought to overlap, and a progress counter that is launched on no stream at all.
//
// The legacy default stream waits for both streams and holds both up, so video and audio take
// turns. The host never blocks: the critical path shows the fault, by running through the audio.
// The fix names a stream; so does compiling with --default-stream per-thread.
#include "common.cuh"

constexpr int CHUNKS = 4;

__device__ int chunks_done;

__global__ void video_spin_ns(unsigned long long ns)
{
    device_work(ns);
}

__global__ void audio_spin_ns(unsigned long long ns)
{
    device_work(ns);
}

__global__ void count_chunk()
{
    atomicAdd(&chunks_done, 1);
}

int main(int argc, char **argv)
{
    const bool name_streams = is(choose_mode(argc, argv, {"bad", "fixed"}), "fixed");
    cudaStream_t video, audio;
    CHECK(cudaStreamCreate(&video));
    CHECK(cudaStreamCreate(&audio));
    load_kernel(count_chunk);
    load_kernel(audio_spin_ns);

    for (int chunk = 0; chunk < CHUNKS; chunk++) {
        video_spin_ns<<<1, 1, 0, video>>>(40 * MS);
        count_chunk<<<1, 1, 0, name_streams ? video : nullptr>>>();
        audio_spin_ns<<<1, 1, 0, audio>>>(20 * MS);
        count_chunk<<<1, 1, 0, name_streams ? audio : nullptr>>>();
    }

    CHECK(cudaGetLastError());
    CHECK(cudaDeviceSynchronize()); // site: final
    CHECK(cudaStreamDestroy(video));
    CHECK(cudaStreamDestroy(audio));
    printf("encoded %d chunks\n", CHUNKS);
}
