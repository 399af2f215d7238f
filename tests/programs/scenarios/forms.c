/*
 * Every form of copy, memset, launch, allocation, free and sync. The program prints what its report
 * must say: one line a call, with the call's name, what is to come of it, and its line.
 */
#include <string.h>

#include "tests/programs/scenarios/scenarios.h"

#define EXPECT(outcome, call) (CHECK(call), expect(#call, outcome, __LINE__))

/* With a kernel ahead of it, the call has something to wait for. */
#define EXPECT_FINDING(kind, call) (launch(WORK, 10 * MS, NULL), EXPECT(kind, call))

enum {
    SIDE = 16,
    BYTES = SIDE * SIDE * SIDE
};

static const enum cudaMemcpyKind UP = cudaMemcpyHostToDevice, DOWN = cudaMemcpyDeviceToHost;
static const struct cudaExtent CUBE = {SIDE, SIDE, SIDE};

/* The name is cut short of the suffix that the per-thread default stream gives it. */
static void expect(const char *call, const char *outcome, int line)
{
    printf("%.*s %s %d\n", (int)strcspn(call, "_("), call, outcome, line);
}

static struct cudaPitchedPtr cube_at(void *memory)
{
    return (struct cudaPitchedPtr){.ptr = memory, .pitch = SIDE, .xsize = SIDE, .ysize = SIDE};
}

static struct cudaMemcpy3DParms download_cube(void *host, void *device)
{
    return (struct cudaMemcpy3DParms){
        .srcPtr = cube_at(device), .dstPtr = cube_at(host), .extent = CUBE, .kind = DOWN};
}

static void copies(void *host, void *device, void *twin, cudaStream_t stream)
{
    struct cudaMemcpy3DParms cube = download_cube(host, device);
    struct cudaMemcpy3DPeerParms peer = {
        .srcPtr = cube_at(device), .dstPtr = cube_at(twin), .extent = CUBE};
    const void *flag = flag_symbol();
    EXPECT("memcpys", cudaMemcpy(device, host, BYTES, UP));
    EXPECT("memcpys", cudaMemcpy2D(device, SIDE, host, SIDE, SIDE, SIDE, UP));
    EXPECT("memcpys", cudaMemcpy3D(&cube));
    EXPECT("memcpys", cudaMemcpyToSymbol(flag, host, sizeof(int), 0, UP));
    EXPECT("memcpys", cudaMemcpyFromSymbol(host, flag, sizeof(int), 0, DOWN));
    EXPECT("memcpys", cudaMemcpyPeer(twin, 0, device, 0, BYTES));
    EXPECT("memcpys", cudaMemcpy3DPeer(&peer));
    EXPECT("memcpys", cudaMemcpyAsync(device, host, BYTES, UP, stream));
    EXPECT("memcpys", cudaMemcpy2DAsync(device, SIDE, host, SIDE, SIDE, SIDE, UP, stream));
    EXPECT("memcpys", cudaMemcpy3DAsync(&cube, stream));
    EXPECT("memcpys", cudaMemcpyToSymbolAsync(flag, host, sizeof(int), 0, UP, stream));
    EXPECT("memcpys", cudaMemcpyFromSymbolAsync(host, flag, sizeof(int), 0, DOWN, stream));
    EXPECT("memcpys", cudaMemcpyPeerAsync(twin, 0, device, 0, BYTES, stream));
    EXPECT("memcpys", cudaMemcpy3DPeerAsync(&peer, stream));
}

static void memsets(void *device, cudaStream_t stream)
{
    EXPECT("memsets", cudaMemset(device, 0, BYTES));
    EXPECT("memsets", cudaMemset2D(device, SIDE, 0, SIDE, SIDE));
    EXPECT("memsets", cudaMemset3D(cube_at(device), 0, CUBE));
    EXPECT("memsets", cudaMemsetAsync(device, 0, BYTES, stream));
    EXPECT("memsets", cudaMemset2DAsync(device, SIDE, 0, SIDE, SIDE, stream));
    EXPECT("memsets", cudaMemset3DAsync(cube_at(device), 0, CUBE, stream));
}

static void launches(cudaStream_t stream)
{
    const dim3 one = {1, 1, 1};
    const void *kernel = kernel_address(WORK);
    unsigned long long ns = MS;
    void *arguments[] = {&ns};
    cudaLaunchConfig_t configuration = {.gridDim = one, .blockDim = one, .stream = stream};
    EXPECT("kernels", cudaLaunchKernel(kernel, one, one, arguments, 0, stream));
    EXPECT("kernels", cudaLaunchKernelExC(&configuration, kernel, arguments));
    EXPECT("kernels", cudaLaunchCooperativeKernel(kernel, one, one, arguments, 0, stream));
}

static void allocations(cudaStream_t stream)
{
    static _Alignas(BYTES) char page[BYTES];
    void *memory;
    size_t pitch;
    struct cudaPitchedPtr cube;
    cudaArray_t array;
    const struct cudaChannelFormatDesc format = {.x = 32, .f = cudaChannelFormatKindFloat};
    EXPECT("nothing", cudaMallocPitch(&memory, &pitch, SIDE, SIDE));
    EXPECT("nothing", cudaFree(memory));
    EXPECT("nothing", cudaMalloc3D(&cube, CUBE));
    EXPECT("nothing", cudaFree(cube.ptr));
    EXPECT("nothing", cudaMallocManaged(&memory, BYTES, cudaMemAttachGlobal));
    EXPECT("nothing", cudaFree(memory));
    EXPECT("nothing", cudaHostAlloc(&memory, BYTES, cudaHostAllocDefault));
    EXPECT("nothing", cudaFreeHost(memory));
    EXPECT("nothing", cudaHostRegister(page, BYTES, cudaHostRegisterDefault));
    EXPECT("nothing", cudaHostUnregister(page));
    EXPECT("nothing", cudaMallocArray(&array, &format, SIDE, SIDE, 0));
    EXPECT("nothing", cudaFreeArray(array));
    EXPECT("nothing", cudaMallocAsync(&memory, BYTES, stream));
    EXPECT("nothing", cudaFreeAsync(memory, stream));
}

static void syncs(cudaStream_t stream)
{
    cudaEvent_t event;
    EXPECT("nothing", cudaEventCreate(&event));
    EXPECT("nothing", cudaEventRecord(event, stream));
    EXPECT("nothing", cudaEventRecordWithFlags(event, stream, cudaEventRecordDefault));
    EXPECT("nothing", cudaStreamWaitEvent(NULL, event, 0));
    EXPECT("nothing", cudaEventSynchronize(event));
    EXPECT("nothing", cudaEventQuery(event));
    EXPECT("nothing", cudaStreamSynchronize(stream));
    EXPECT("nothing", cudaStreamQuery(stream));
    EXPECT("nothing", cudaDeviceSynchronize());
    EXPECT("nothing", cudaEventDestroy(event));
}

/* The outcome is the count of device operations that the call adds one to. */
void every_form(void)
{
    void *host, *device, *twin;
    cudaStream_t stream;
    start_device(0);
    EXPECT("nothing", cudaStreamCreateWithPriority(&stream, cudaStreamDefault, 0));
    EXPECT("nothing", cudaMallocHost(&host, BYTES));
    EXPECT("nothing", cudaMalloc(&device, BYTES));
    EXPECT("nothing", cudaMalloc(&twin, BYTES));
    copies(host, device, twin, stream);
    memsets(device, stream);
    launches(stream);
    allocations(stream);
    syncs(stream);
    EXPECT("nothing", cudaStreamDestroy(stream));
}

static cudaEvent_t recorded(cudaEvent_t event)
{
    CHECK(cudaEventRecord(event, NULL));
    return event;
}

/* The outcome is the kind of the call's finding. */
void every_blocking_form(void)
{
    static char host[BYTES];
    start_device(0);
    void *device = device_memory(BYTES), *spare = device_memory(BYTES);
    void *pinned = pinned_memory(BYTES);
    const void *flag = flag_symbol();
    cudaEvent_t event = new_event();
    struct cudaMemcpy3DParms cube = download_cube(host, device);

    EXPECT_FINDING("scalar_readback", cudaMemcpy(host, device, 16, DOWN));
    EXPECT_FINDING("scalar_readback", cudaMemcpy(pinned, device, 1, DOWN));
    EXPECT_FINDING("scalar_readback", cudaMemcpyAsync(host, device, 4, DOWN, NULL));
    EXPECT_FINDING("scalar_readback", cudaMemcpyFromSymbol(host, flag, 4, 0, DOWN));
    EXPECT_FINDING("blocking_copy", cudaMemcpy(host, device, 17, DOWN));
    EXPECT_FINDING("blocking_copy", cudaMemcpy(device, pinned, 4, UP));
    EXPECT_FINDING("blocking_copy", cudaMemcpy(device, host, BYTES, UP));
    EXPECT_FINDING("blocking_copy", cudaMemcpyToSymbol(flag, pinned, 4, 0, UP));
    EXPECT_FINDING("blocking_copy", cudaMemcpy2D(host, SIDE, device, SIDE, SIDE, SIDE, DOWN));
    EXPECT_FINDING("blocking_copy", cudaMemcpy3D(&cube));
    EXPECT_FINDING("pageable_copy", cudaMemcpyAsync(host, device, BYTES, DOWN, NULL));
    EXPECT_FINDING("implicit_sync", cudaFree(spare));
    EXPECT_FINDING("explicit_sync", cudaEventSynchronize(recorded(event)));
    EXPECT_FINDING("explicit_sync", cudaStreamSynchronize(NULL));
    EXPECT_FINDING("explicit_sync", cudaDeviceSynchronize());

    /* None of these waits. */
    launch(WORK, 10 * MS, NULL);
    CHECK(cudaMemcpyAsync(pinned, device, 4, DOWN, NULL));
    CHECK(cudaMemcpyAsync(device, pinned, BYTES, UP, NULL));
    CHECK(cudaMemcpy(device, (char *)device + 64, 4, cudaMemcpyDeviceToDevice));
    CHECK(cudaMemset(device, 0, BYTES));
    EXPECT_FINDING("explicit_sync", cudaDeviceSynchronize());
}
