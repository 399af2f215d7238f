/* `waits NAME` runs the function of that name. Each is held up in a way that leaves no record. */
#include <cuda.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/programs/kernels.h"

#define SKIP_UNLESS(call) \
    if ((call) != 0)      \
    exit(EXIT_SKIPPED)

static uint32_t *new_flag(void)
{
    return memset(pinned_memory(sizeof(uint32_t)), 0, sizeof(uint32_t));
}

static void value_from_host(void)
{
    start_device(0);
    cudaStream_t stream = new_stream();
    uint32_t *flag = new_flag();
    SKIP_UNLESS(cuStreamWaitValue32(stream, (CUdeviceptr)flag, 1, CU_STREAM_WAIT_VALUE_GEQ));
    launch(CONSUME, 10 * MS, stream);
    host_work(200 * MS);
    *(_Atomic uint32_t *)flag = 1;
    CHECK(cudaStreamSynchronize(stream));
}

static void value_from_stream(void)
{
    start_device(0);
    cudaStream_t producer = new_stream(), consumer = new_stream();
    CUdeviceptr flag = (CUdeviceptr)new_flag();
    CUstreamBatchMemOpParams wait = {.waitValue = {CU_STREAM_MEM_OP_WAIT_VALUE_32, flag, {7}}};
    launch(PRODUCE, 200 * MS, producer);
    SKIP_UNLESS(cuStreamWriteValue32(producer, flag, 7, 0));
    CHECK(cuStreamBatchMemOp(consumer, 1, &wait, 0));
    launch(CONSUME, 100 * MS, consumer);
    CHECK(cudaStreamSynchronize(consumer));
}

/* A real one would take Vulkan, so a GPU refuses it. */
static void semaphore(void)
{
    struct cudaExternalSemaphoreHandleDesc description = {
        .type = cudaExternalSemaphoreHandleTypeTimelineSemaphoreFd,
        .handle.fd = memfd_create("semaphore", 0)};
    CHECK(ftruncate(description.handle.fd, sizeof(uint64_t)));
    _Atomic uint64_t *counter =
        mmap(NULL, sizeof *counter, PROT_READ | PROT_WRITE, MAP_SHARED, description.handle.fd, 0);
    cudaExternalSemaphore_t imported;
    start_device(0);
    cudaStream_t stream = new_stream();
    SKIP_UNLESS(cudaImportExternalSemaphore(&imported, &description));
    CHECK(cudaWaitExternalSemaphoresAsync(
        &imported, &(struct cudaExternalSemaphoreWaitParams){.params.fence.value = 1}, 1, stream));
    launch(CONSUME, 10 * MS, stream);
    CHECK(cudaSignalExternalSemaphoresAsync(
        &imported, &(struct cudaExternalSemaphoreSignalParams){.params.fence.value = 2}, 1,
        stream));
    host_work(200 * MS);
    *counter = 1;
    CHECK(cudaStreamSynchronize(stream));
    CHECK(*counter != 2);
}

/* The other process of shared_event(). It records anew for each byte that it reads. */
static void exporter(void)
{
    cudaEvent_t event;
    cudaIpcEventHandle_t handle;
    start_device(0);
    CHECK(cudaEventCreateWithFlags(&event, cudaEventInterprocess | cudaEventDisableTiming));
    SKIP_UNLESS(cudaIpcGetEventHandle(&handle, event));
    do {
        launch(PRODUCE, 300 * MS, NULL);
        CHECK(cudaEventRecord(event, NULL));
        CHECK(write(STDOUT_FILENO, &handle, sizeof handle) != sizeof handle);
    } while (getchar() != EOF);
}

static void start_exporter(int *requests, int *answers)
{
    int to[2], from[2];
    CHECK(pipe(to) || pipe(from));
    if (fork() == 0) {
        dup2(to[0], STDIN_FILENO);
        dup2(from[1], STDOUT_FILENO);
        close(to[1]);
        unsetenv("LD_PRELOAD");
        unsetenv("CUDA_INJECTION64_PATH");
        unsetenv("SIM_LOG");
        execl("/proc/self/exe", "waits", "exporter", NULL);
        _exit(1);
    }
    close(from[1]);
    *requests = to[1];
    *answers = from[0];
}

static void shared_event(void)
{
    int requests, answers;
    cudaEvent_t event;
    cudaIpcEventHandle_t handle;
    start_exporter(&requests, &answers);
    SKIP_UNLESS(read(answers, &handle, sizeof handle) != sizeof handle);
    start_device(0);
    cudaStream_t stream = new_stream();
    CHECK(cudaIpcOpenEventHandle(&event, handle));
    CHECK(cudaEventSynchronize(event));

    CHECK(write(requests, "", 1) != 1 || read(answers, &handle, sizeof handle) != sizeof handle);
    CHECK(cudaStreamWaitEvent(stream, event, 0));
    launch(CONSUME, 10 * MS, stream);
    CHECK(cudaStreamSynchronize(stream));
    CHECK(cudaEventDestroy(event));
    close(requests);
    wait(NULL);
}

#if CUDA_VERSION >= 12050
static CUgreenCtx new_green_context(cudaStream_t *stream)
{
    CUdevResource all, part;
    CUdevResourceDesc description;
    CUgreenCtx green;
    unsigned count = 1;
    SKIP_UNLESS(cuDeviceGetDevResource(0, &all, CU_DEV_RESOURCE_TYPE_SM));
    SKIP_UNLESS(cuDevSmResourceSplitByCount(&part, &count, &all, NULL, 0, 8));
    CHECK(cuDevResourceGenerateDesc(&description, &part, 1));
    CHECK(cuGreenCtxCreate(&green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM));
    CHECK(cuGreenCtxStreamCreate(stream, green, CU_STREAM_NON_BLOCKING, 0));
    return green;
}

/* No stream is named by the wait, and the last sync is the primary context's. */
static void green_events(void)
{
    cudaStream_t producer, consumer;
    start_device(0);
    CUgreenCtx first = new_green_context(&producer), second = new_green_context(&consumer);
    cudaEvent_t produced = new_event();
    launch(PRODUCE, 200 * MS, producer);
    CHECK(cuGreenCtxRecordEvent(first, produced));
    CHECK(cuGreenCtxWaitEvent(second, produced));
    launch(CONSUME, 100 * MS, consumer);
    CHECK(cudaDeviceSynchronize());
}
#else
static void green_events(void)
{
    exit(EXIT_SKIPPED);
}
#endif

/* The syncs are for a green context alone, while the primary one is current and busy. */
static void green_sync(void)
{
#if CUDA_VERSION >= 13000
    cudaStream_t stream;
    CUcontext green;
    start_device(0);
    CHECK(cuCtxFromGreenCtx(&green, new_green_context(&stream)));
    launch(ASIDE, 250 * MS, new_stream());
    for (int step = 0; step < 10; step++) {
        launch(WORK, 20 * MS, stream);
        CHECK(cuCtxSynchronize_v2(green)); // site: green
        host_work(24 * MS);
    }
    CHECK(cudaDeviceSynchronize());
#else
    exit(EXIT_SKIPPED);
#endif
}

static void page_faults(void)
{
    const size_t bytes = 16 << 20;
    char *managed;
    start_device(0);
    CHECK(cudaMallocManaged((void **)&managed, bytes, cudaMemAttachGlobal));
    memset(managed, 1, bytes);
#if CUDA_VERSION >= 13000
    struct cudaMemLocation device = {.type = cudaMemLocationTypeDevice};
    SKIP_UNLESS(cudaMemPrefetchAsync(managed, bytes, device, 0, NULL));
#else
    SKIP_UNLESS(cudaMemPrefetchAsync(managed, bytes, 0, NULL));
#endif
    launch(WORK, MS, NULL);
    CHECK(cudaDeviceSynchronize());
    unsigned long long start_ns = now_ns();
    for (size_t i = 0; i < bytes; i += 4096)
        CHECK(((volatile char *)managed)[i] != 1);
    printf("%llu\n", now_ns() - start_ns);
    host_work(50 * MS);
    launch(WORK, MS, NULL);
    CHECK(cudaDeviceSynchronize());
}

int main(int argc, char **argv)
{
#define ROW(name)   \
    {               \
#name, name \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } rows[] = {ROW(value_from_host), ROW(value_from_stream), ROW(semaphore),  ROW(exporter),
                ROW(shared_event),    ROW(green_events),      ROW(green_sync), ROW(page_faults)};

    for (size_t i = 0; argc == 2 && i < sizeof rows / sizeof *rows; i++) {
        if (strcmp(argv[1], rows[i].name) == 0) {
            rows[i].run();
            return 0;
        }
    }
    fprintf(stderr, "usage: %s NAME\n", argv[0]);
    return 2;
}
