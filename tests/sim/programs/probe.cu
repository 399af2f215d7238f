// `probe NAME [NANOSECONDS]` does one thing that a test of the simulator looks at.
#include <cuda.h>
#include <cuda_runtime.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXPECT(condition)                                           \
    do {                                                            \
        if (!(condition)) {                                         \
            fprintf(stderr, "line %d: %s\n", __LINE__, #condition); \
            _exit(1);                                               \
        }                                                           \
    } while (0)
#define OK(call) EXPECT((call) == cudaSuccess)

__global__ void spin_ns(unsigned long long)
{
}
__global__ void brief()
{
}
__device__ int variable[4];

static const size_t LARGE = 2 << 20;
static const cudaMemcpyKind ANY = cudaMemcpyDefault;
static unsigned long long busy_ns = 1000000;
static char *device, *device_too, *pinned, *pageable;
static cudaStream_t blocking, non_blocking;
static cudaEvent_t event;

static void set_up()
{
    pageable = (char *)calloc(1, LARGE);
    OK(cudaMalloc(&device, LARGE));
    OK(cudaMalloc(&device_too, LARGE));
    OK(cudaMallocHost(&pinned, LARGE));
    OK(cudaStreamCreate(&blocking));
    OK(cudaStreamCreateWithFlags(&non_blocking, cudaStreamNonBlocking));
    OK(cudaEventCreate(&event));
}

static cudaError_t launch(int count, cudaStream_t stream = 0)
{
    for (int i = 0; i < count; i++)
        brief<<<1, 1, 0, stream>>>();
    return cudaPeekAtLastError();
}

// Each is made while a kernel runs on the legacy stream, and is the last call in the log.
#define CALL(name, call)          \
    {                             \
        name, [] { return call; } \
    }
static const struct {
    const char *name;
    cudaError_t (*make)();
} calls[] = {
    CALL("download", cudaMemcpy(pageable, device, 4, ANY)),
    CALL("download_pinned", cudaMemcpy(pinned, device, 4, ANY)),
    CALL("upload", cudaMemcpy(device, pageable, 4, ANY)),
    CALL("upload_pinned", cudaMemcpy(device, pinned, 4, ANY)),
    CALL("device_copy", cudaMemcpy(device, device_too, 4, ANY)),
    CALL("async_download", cudaMemcpyAsync(pageable, device, 4, ANY)),
    CALL("async_download_pinned", cudaMemcpyAsync(pinned, device, LARGE, ANY)),
    CALL("async_upload_small", cudaMemcpyAsync(device, pageable, 83000, ANY)),
    CALL("async_upload_large", cudaMemcpyAsync(device, pageable, LARGE, ANY)),
    CALL("async_upload_pinned", cudaMemcpyAsync(device, pinned, LARGE, ANY)),
    CALL("memset", cudaMemset(device, 0, 4)),
    CALL("memset_pinned", cudaMemset(pinned, 0, 4)),
    CALL("async_memset_pinned", cudaMemsetAsync(pinned, 0, 4)),
    CALL("malloc", cudaMalloc(&device, 4)),
    CALL("free", cudaFree(device)),
    CALL("free_null", cudaFree(NULL)),
    CALL("free_async", cudaFreeAsync(device, 0)),
    CALL("free_host", cudaFreeHost(pinned)),
    CALL("stream_destroy", cudaStreamDestroy(blocking)),
    CALL("device_sync", cudaDeviceSynchronize()),
    CALL("sync_blocking", (launch(1, blocking), cudaStreamSynchronize(blocking))),
    CALL("sync_per_thread",
         (launch(1, cudaStreamPerThread), cudaStreamSynchronize(cudaStreamPerThread))),
    CALL("sync_non_blocking", (launch(1, non_blocking), cudaStreamSynchronize(non_blocking))),
    CALL("sync_after_wait", (cudaEventRecord(event), cudaStreamWaitEvent(non_blocking, event),
                             cudaStreamSynchronize(non_blocking))),
    CALL("event_sync", (cudaEventRecord(event), cudaEventSynchronize(event))),
    CALL("unrecorded_event_sync", cudaEventSynchronize(event)),
    CALL("launch", launch(1)),
    CALL("fill_queue", launch(1021)),
    CALL("overfill_queue", launch(1022)),
};

static void overwrite_first_byte(void *bytes)
{
    *(char *)bytes = 'h';
}

static void bytes()
{
    memset(pinned, 'p', LARGE);
    OK(cudaMemcpyAsync(device, pinned, LARGE, cudaMemcpyHostToDevice, blocking));
    strcpy(pageable, "staged");
    OK(cudaMemcpyAsync(device + 1, pageable, 7, cudaMemcpyHostToDevice, blocking));
    strcpy(pageable, "reused");
    OK(cudaMemsetAsync(device + 2, 'T', 1, blocking));
    OK(cudaMemcpyAsync(pinned, device, 8, cudaMemcpyDeviceToHost, blocking));
    OK(cudaStreamSynchronize(blocking));
    EXPECT(!strcmp(pinned, "psTaged"));

    spin_ns<<<1, 1, 0, blocking>>>(busy_ns);
    OK(cudaLaunchHostFunc(blocking, overwrite_first_byte, pinned));
    OK(cudaMemcpyAsync(device, pinned, 8, ANY, blocking));
    OK(cudaMemcpy(pageable, device, 8, ANY));
    EXPECT(!strcmp(pageable, "hsTaged"));

    char rows[8] = {};
    cudaArray_t array;
    cudaChannelFormatDesc format = cudaCreateChannelDesc<short>();
    OK(cudaMallocArray(&array, &format, 4, 2));
    OK(cudaMemcpy2D(device, 512, "abcdefgh", 4, 4, 2, ANY));
    OK(cudaMemcpy2DToArray(array, 2, 0, device, 512, 4, 2, ANY));
    cudaMemcpy3DParms box = {};
    box.srcArray = array;
    box.srcPos = make_cudaPos(2, 0, 0);
    box.dstPtr = make_cudaPitchedPtr(rows, 2, 2, 2);
    box.extent = make_cudaExtent(1, 2, 1);
    box.kind = ANY;
    OK(cudaMemcpy3D(&box));
    EXPECT(!strcmp(rows, "cdgh"));

    int value = 42;
    int *managed;
    OK(cudaMallocManaged(&managed, 4));
    OK(cudaMemcpyToSymbol(variable, &value, 4, 8));
    OK(cudaMemcpyFromSymbol(managed, variable, 4, 8, ANY));
    EXPECT(*managed == 42);
}

static void errors()
{
    EXPECT(cudaMemcpy(device, pageable, LARGE + 1, ANY) == cudaErrorInvalidValue);
    OK(cudaDeviceSynchronize());
    EXPECT(cudaPeekAtLastError() == cudaErrorInvalidValue);
    EXPECT(cudaGetLastError() == cudaErrorInvalidValue);
    OK(cudaGetLastError());
    brief<<<1, 2048>>>();
    EXPECT(cudaGetLastError() == cudaErrorInvalidConfiguration);
    EXPECT(cudaMemcpy(device, pageable, 1, (cudaMemcpyKind)9) == cudaErrorInvalidMemcpyDirection);
    EXPECT(cudaMemcpyToSymbol((const void *)pageable, pageable, 1) == cudaErrorInvalidSymbol);
    EXPECT(cudaMalloc(&device_too, 1ULL << 50) == cudaErrorMemoryAllocation);
    EXPECT(cudaFree(pageable) == cudaErrorInvalidValue);
    EXPECT(cudaSetDevice(1) == cudaErrorInvalidDevice);

    cudaStream_t old = blocking;
    OK(cudaStreamDestroy(blocking));
    EXPECT(cudaStreamSynchronize(blocking) == cudaErrorInvalidResourceHandle);
    OK(cudaStreamCreate(&blocking));
    EXPECT(blocking == old);

    cudaGetLastError();
    spin_ns<<<1, 1>>>(1000000000000);
    EXPECT(cudaStreamQuery(0) == cudaErrorNotReady);
    OK(cudaGetLastError());
}

static void graph()
{
    cudaGraph_t captured;
    cudaGraphExec_t executable;
    OK(cudaStreamBeginCapture(blocking, cudaStreamCaptureModeGlobal));
    launch(1, blocking);
    OK(cudaEventRecord(event, blocking));
    OK(cudaStreamWaitEvent(non_blocking, event));
    spin_ns<<<1, 1, 0, non_blocking>>>(busy_ns);
    spin_ns<<<1, 1, 0, blocking>>>(busy_ns);
    OK(cudaEventRecord(event, non_blocking));
    OK(cudaStreamWaitEvent(blocking, event));
    OK(cudaStreamEndCapture(blocking, &captured));
    OK(cudaGraphInstantiate(&executable, captured));
    OK(cudaGraphDestroy(captured));
    OK(cudaGraphLaunch(executable, blocking));
    OK(cudaGraphLaunch(executable, blocking));
    OK(cudaStreamSynchronize(blocking));

    OK(cudaStreamBeginCapture(blocking, cudaStreamCaptureModeGlobal));
    EXPECT(cudaStreamSynchronize(blocking) == cudaErrorStreamCaptureUnsupported);
    EXPECT(cudaStreamEndCapture(blocking, &captured) == cudaErrorStreamCaptureInvalidated);
}

static void rare_forms()
{
    cudaMipmappedArray_t levels;
    cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    OK(cudaMallocMipmappedArray(&levels, &format, make_cudaExtent(8, 8, 0), 2));
    OK(cudaFreeMipmappedArray(levels));

    void *to[] = {device, device_too};
    const void *from[] = {pinned, pinned};
    size_t sizes[] = {3, 5};
    size_t first = 0;
    cudaMemcpyAttributes attributes = {};
    attributes.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
    OK(cudaMemcpyBatchAsync(to, from, sizes, 2, &attributes, &first, 1, blocking));

    cudaMemLocation location = {cudaMemLocationTypeDevice, 0};
    OK(cudaMallocManaged(&to[0], 3));
    OK(cudaMemPrefetchBatchAsync(to, sizes, 1, &location, &first, 1, 0, blocking));

    cudaGraph_t built;
    cudaGraphNode_t node;
    cudaGraphExec_t executable;
    cudaGraphInstantiateParams parameters = {};
    cudaKernelNodeParams kernel = {(void *)brief, dim3(1), dim3(1), 0, NULL, NULL};
    OK(cudaGraphCreate(&built, 0));
    OK(cudaGraphAddKernelNode(&node, built, NULL, 0, &kernel));
    OK(cudaGraphAddMemcpyNode1D(&node, built, &node, 1, pinned, device, 7, ANY));
    OK(cudaGraphInstantiateWithParams(&executable, built, &parameters));
    OK(cudaGraphLaunch(executable, blocking));
}

static void entry_points()
{
    CUresult (*synchronize)(CUstream);
    CUresult (*synchronize_context)(void);
    OK(cudaGetDriverEntryPointByVersion("cuStreamSynchronize", (void **)&synchronize, 12000,
                                        cudaEnablePerThreadDefaultStream));
    OK(cudaGetDriverEntryPointByVersion("cuCtxSynchronize", (void **)&synchronize_context, 12000,
                                        0));
    EXPECT(synchronize(NULL) == CUDA_SUCCESS && synchronize_context() == CUDA_SUCCESS);
}

// One of each kind of record, and enough of them to be shuffled.
static void work()
{
    char *on_other_device;
    for (int i = 0; i < 12; i++) {
        spin_ns<<<1, 1>>>(100000);
        OK(cudaMemsetAsync(device, 1, 64, blocking));
        OK(cudaMemcpy(pageable, device, 4, ANY));
    }
    if (cudaSetDevice(1) == cudaSuccess) {
        entry_points();
        OK(cudaMalloc(&on_other_device, 8));
        OK(cudaMemcpyPeer(on_other_device, 1, device, 0, 8));
    }
    OK(cudaDeviceSynchronize());
}

static void *submit_from_thread(void *)
{
    char *own;
    cudaStream_t stream;
    for (int i = 0; i < 20; i++) {
        OK(cudaMalloc(&own, 65536));
        OK(cudaStreamCreate(&stream));
        OK(launch(100, cudaStreamPerThread));
        OK(cudaMemsetAsync(own, i, 65536, stream));
        char last = -1;
        OK(cudaMemcpyAsync(&last, own + 65535, 1, ANY, stream));
        EXPECT(last == i);
        OK(cudaStreamDestroy(stream));
        OK(cudaFree(own));
    }
    return NULL;
}

static void threads()
{
    pthread_t thread[4];
    for (pthread_t &one : thread)
        pthread_create(&one, NULL, submit_from_thread, NULL);
    for (pthread_t one : thread)
        pthread_join(one, NULL);
}

static void fork_child()
{
    int status;
    work();
    if (fork() == 0)
        exit(cudaMalloc(&device, 4));
    wait(&status);
    EXPECT(WIFEXITED(status));
    if (WEXITSTATUS(status) != cudaErrorInitializationError)
        _exit(WEXITSTATUS(status) + !WEXITSTATUS(status));
}

static void syncs()
{
    for (int i = 0; i < 8; i++) {
        OK(launch(1));
        OK(cudaDeviceSynchronize());
    }
}

static const struct {
    const char *name;
    void (*run)();
} scenarios[] = {
    {"bytes", bytes},
    {"errors", errors},
    {"graph", graph},
    {"work", work},
    {"rare_forms", rare_forms},
    {"threads", threads},
    {"fork", fork_child},
    {"entry_points", entry_points},
    {"syncs", syncs},
    {"reset",
     [] {
         work();
         OK(cudaDeviceReset());
         set_up();
         work();
     }},
    {"killed",
     [] {
         work();
         raise(SIGKILL);
     }},
    {"unfinished",
     [] {
         work();
         spin_ns<<<1, 1>>>(1000000000000);
     }},
    {"many",
     [] {
         OK(launch((int)busy_ns));
         OK(cudaDeviceSynchronize());
     }},
};

static void call_after_teardown()
{
    printf("after teardown: %d\n", cudaFree(device));
}

int main(int count, char **words)
{
    EXPECT(count > 1);
    if (count > 2)
        busy_ns = strtoull(words[2], NULL, 10);
    if (!strcmp(words[1], "teardown")) {
        atexit(call_after_teardown);
        set_up();
        return 0;
    }
    set_up();
    for (const auto &scenario : scenarios) {
        if (!strcmp(words[1], scenario.name)) {
            scenario.run();
            return 0;
        }
    }
    for (const auto &call : calls) {
        if (!strcmp(words[1], call.name)) {
            spin_ns<<<1, 1>>>(busy_ns);
            OK(call.make());
            return 0;
        }
    }
    EXPECT(!"a known name");
}
