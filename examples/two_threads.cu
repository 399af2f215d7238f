// Two host threads, each with its own stream, and each waiting for every kernel that it launches.
//
// Both lines block, but only the renderer's decides the run time: the thumbnails are done long
// before it. The fix removes that one wait and leaves the other, which costs nothing.
#include <pthread.h>

#include "common.cuh"

constexpr int FRAMES = 60;
constexpr int THUMBNAILS = 5;

__global__ void render_spin_ns(unsigned long long ns)
{
    device_work(ns);
}

__global__ void shrink_spin_ns(unsigned long long ns)
{
    device_work(ns);
}

static void *make_thumbnails(void *)
{
    cudaStream_t stream;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    for (int i = 0; i < THUMBNAILS; i++) {
        shrink_spin_ns<<<1, 1, 0, stream>>>(10 * MS);
        CHECK(cudaStreamSynchronize(stream)); // site: thumbnail
    }
    CHECK(cudaGetLastError());
    CHECK(cudaStreamDestroy(stream));
    return nullptr;
}

static void render(cudaStream_t stream, bool wait_for_each)
{
    for (int i = 0; i < FRAMES; i++) {
        render_spin_ns<<<1, 1, 0, stream>>>(2 * MS);
        if (wait_for_each)
            CHECK(cudaStreamSynchronize(stream)); // site: frame
        host_work(3 * MS);
    }
    CHECK(cudaGetLastError());
}

int main(int argc, char **argv)
{
    const char *mode = choose_mode(argc, argv, {"bad", "fixed"});
    cudaStream_t stream;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    load_kernel(render_spin_ns);
    load_kernel(shrink_spin_ns);

    pthread_t thumbnails;
    if (pthread_create(&thumbnails, nullptr, make_thumbnails, nullptr) != 0)
        return 1;
    render(stream, is(mode, "bad"));
    pthread_join(thumbnails, nullptr);

    CHECK(cudaStreamSynchronize(stream)); // site: final
    CHECK(cudaStreamDestroy(stream));
    printf("made %d frames and %d thumbnails\n", FRAMES, THUMBNAILS);
}
