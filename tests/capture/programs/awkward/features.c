/* Calls whose records the tests look at one by one. */
#include <cuda_profiler_api.h>
#include <nvtx3/nvToolsExt.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/capture/programs/awkward/awkward.h"

SCENARIO(arguments)
{
    start_device(0);
    char host[64] = "";
    char *device = device_memory(sizeof host);
    cudaStream_t stream = new_stream();
    cudaEvent_t event = new_event();
    launch(WORK, US, stream);
    CHECK(cudaMemcpy2DAsync(device, 8, host, 8, 4, 3, cudaMemcpyHostToDevice, stream));
    CHECK(cudaEventRecord(event, stream));
    CHECK(cudaStreamWaitEvent(cudaStreamPerThread, event, 0));
    CHECK(cudaMemcpy(host, device, 5, cudaMemcpyDefault));
    CHECK(cudaDeviceSynchronize());
    printf("%lu %lu\n", (unsigned long)stream, (unsigned long)event);
}

static void say(void *text)
{
    puts(text);
}

static void say_with_status(cudaStream_t stream, cudaError_t status, void *text)
{
    printf("%s %d %d\n", (char *)text, stream != NULL, status);
}

SCENARIO(host_functions)
{
    cudaStream_t stream = new_stream();
    CHECK(cudaLaunchHostFunc(stream, say, "function"));
    CHECK(cudaStreamAddCallback(stream, say_with_status, "callback", 0));
    CHECK(cudaStreamSynchronize(stream));
}

SCENARIO(graph_with_branch)
{
    cudaStream_t origin = new_stream();
    cudaStream_t branch = new_stream();
    cudaStream_t bystander = new_stream();
    cudaEvent_t event = new_event();
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    CHECK(cudaStreamBeginCapture(origin, cudaStreamCaptureModeRelaxed));
    launch(WORK, US, origin);
    launch(WORK, US, branch);
    CHECK(cudaEventRecord(event, origin));
    CHECK(cudaStreamWaitEvent(branch, event, 0));
    launch(WORK, US, branch);
    launch(WORK, US, bystander);
    CHECK(cudaEventRecord(event, branch));
    CHECK(cudaStreamWaitEvent(origin, event, 0));
    CHECK(cudaStreamEndCapture(origin, &graph));
    launch(WORK, US, branch);
    CHECK(cudaGraphInstantiate(&executable, graph, 0));
    CHECK(cudaGraphLaunch(executable, origin));
    CHECK(cudaDeviceSynchronize());
}

SCENARIO(second_device)
{
    launch_and_wait(1);
    CHECK(cudaSetDevice(1));
    launch_and_wait(1);
}

SCENARIO(starts_inside_range)
{
    nvtxRangePushA("set-up");
    CHECK(cudaSetDevice(0));
    launch_and_wait(1);
    CHECK(cudaSetDevice(1));
    nvtxRangePop();
}

SCENARIO(nvtx_forms)
{
    nvtxNameOsThreadA((uint32_t)syscall(SYS_gettid), "named early");
    nvtxRangePushA("over before CUDA");
    nvtxRangePop();
    printf("%d\n", nvtxRangePushA("pushed early"));
    nvtxRangeId_t early = nvtxRangeStartA("started early");
    nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
    nvtxEventAttributes_t attributes = {
        .version = NVTX_VERSION,
        .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
        .messageType = NVTX_MESSAGE_TYPE_REGISTERED,
        .message.registered = nvtxDomainRegisterStringW(domain, L"registered \u00e9\U0001f600")};
    launch_and_wait(1);
    nvtxDomainRangePushEx(domain, &attributes);
    nvtxRangePushW(L"wide");
    nvtxDomainRangePop(nvtxDomainCreateA("library"));
    nvtxRangePop();
    nvtxRangeEnd(nvtxRangeStartA(NULL));
    nvtxRangeEnd(early);
    printf("%d\n", nvtxRangePop());
}

/* The launches are in powers of two, so that their sum tells which were recorded. */
SCENARIO(phases)
{
    nvtxRangePushA("step");
    nvtxRangePop();
    launch_and_wait(1);
    CHECK(cudaProfilerStart());
    launch_and_wait(2);
    nvtxRangePushA("step");
    nvtxRangePushA("step");
    launch_and_wait(4);
    nvtxRangePop();
    nvtxRangeId_t range = nvtxRangeStartA("async");
    launch_and_wait(8);
    nvtxRangePop();
    launch_and_wait(16);
    CHECK(cudaProfilerStop());
    launch_and_wait(32);
    nvtxRangeEnd(range);
    CHECK(cudaProfilerStart());
    nvtxRangePushA("step");
    launch_and_wait(64);
    nvtxRangePop();
}

/* Asks about two events in turn, as often as it is told, while a kernel runs that it then leaves.
 */
SCENARIO(polls)
{
    cudaEvent_t events[] = {new_event(), new_event()};
    launch(WORK, 600000 * MS, 0);
    for (int i = 0; i < 2; i++)
        CHECK(cudaEventRecord(events[i], 0));
    for (int loop = 0; loop < 2; loop++) {
        for (long left = strtol(argument, NULL, 10); left > 0; left--)
            CHECK(cudaEventQuery(events[left % 2]) != cudaErrorNotReady);
        launch(WORK, US, 0);
    }
    _exit(0);
}

/* New names make the tracer look through the records for old ones, while calls still fill them in.
 */
SCENARIO(names_ranges_while_polling)
{
    cudaEvent_t event = new_event();
    for (int i = 0; i < 300; i++) {
        char name[1024];
        snprintf(name, sizeof name, "%01000d", i);
        nvtxRangePushA(name);
        for (int k = 0; k < 10; k++)
            launch(WORK, 200 * US, 0);
        CHECK(cudaEventRecord(event, 0));
        while (cudaEventQuery(event) == cudaErrorNotReady) {
        }
        nvtxRangePop();
    }
}

/* On a new thread, a call that is not recorded makes several driver calls that are. */
static void *load_kernels(void *unused)
{
    struct cudaFuncAttributes attributes;
    CHECK(cudaFuncGetAttributes(&attributes, kernel_address(CONSUME)));
    launch_and_wait(1);
    return unused;
}

SCENARIO(loads_on_new_thread)
{
    CHECK(cudaFree(NULL));
    pthread_join(start_thread(load_kernels, NULL), NULL);
}

SCENARIO(asks_first_inside_range)
{
    size_t available = 0;
    size_t total = 0;
    nvtxRangePushA("set-up");
    CHECK(cudaMemGetInfo(&available, &total));
    launch_and_wait(1);
    nvtxRangePop();
}
