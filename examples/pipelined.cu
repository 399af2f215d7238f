// A program with nothing to fix: uploads, kernels and downloads overlap on three streams.
//
// The host queues everything and then blocks for nearly the whole run in one sync. That wait costs
// nothing, because the GPU is busy throughout.
#include "common.cuh"

constexpr int CHUNKS = 10;
constexpr size_t CHUNK_LENGTH = 1 << 16;
constexpr size_t CHUNK_BYTES = CHUNK_LENGTH * sizeof(float);

__global__ void transform_spin_ns(unsigned long long ns, float *chunk)
{
    device_work(ns);
    for (size_t i = threadIdx.x; i < CHUNK_LENGTH; i += blockDim.x)
        chunk[i] += 1.0f;
}

struct Pipeline {
    cudaStream_t upload, compute, download;
    cudaEvent_t uploaded, computed;
};

static void queue_chunk(const Pipeline &line, float *host, float *device)
{
    CHECK(cudaMemcpyAsync(device, host, CHUNK_BYTES, cudaMemcpyHostToDevice, line.upload));
    CHECK(cudaEventRecord(line.uploaded, line.upload));

    CHECK(cudaStreamWaitEvent(line.compute, line.uploaded));
    transform_spin_ns<<<1, 256, 0, line.compute>>>(20 * MS, device);
    CHECK(cudaEventRecord(line.computed, line.compute));

    CHECK(cudaStreamWaitEvent(line.download, line.computed));
    CHECK(cudaMemcpyAsync(host, device, CHUNK_BYTES, cudaMemcpyDeviceToHost, line.download));
}

int main()
{
    float *host, *device;
    CHECK(cudaMallocHost(&host, CHUNKS * CHUNK_BYTES));
    CHECK(cudaMalloc(&device, CHUNKS * CHUNK_BYTES));
    memset(host, 0, CHUNKS * CHUNK_BYTES);
    Pipeline line;
    for (cudaStream_t *stream : {&line.upload, &line.compute, &line.download})
        CHECK(cudaStreamCreateWithFlags(stream, cudaStreamNonBlocking));
    for (cudaEvent_t *event : {&line.uploaded, &line.computed})
        CHECK(cudaEventCreateWithFlags(event, cudaEventDisableTiming));

    for (int chunk = 0; chunk < CHUNKS; chunk++)
        queue_chunk(line, host + chunk * CHUNK_LENGTH, device + chunk * CHUNK_LENGTH);

    CHECK(cudaGetLastError());
    CHECK(cudaStreamSynchronize(line.download)); // site: final
    for (cudaEvent_t event : {line.uploaded, line.computed})
        CHECK(cudaEventDestroy(event));
    for (cudaStream_t stream : {line.upload, line.compute, line.download})
        CHECK(cudaStreamDestroy(stream));
    CHECK(cudaFree(device));
    CHECK(cudaFreeHost(host));
    printf("transformed %d chunks\n", CHUNKS);
}
