/* Graphs, and ranges that carry NVTX's structured payloads. */
#include <cuda_profiler_api.h>
#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtPayload.h>
#include <stddef.h>

#include "tests/capture/programs/awkward/awkward.h"

/* A chain of four kernels, whose capture lasts this long. */
static cudaGraphExec_t build_graph(cudaStream_t stream, unsigned long long capture_ns)
{
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int i = 0; i < 4; i++)
        launch(WORK, 10 * US, stream);
    host_work(capture_ns);
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&executable, graph, 0));
    return executable;
}

SCENARIO(graph_built_before_the_range)
{
    cudaStream_t stream = new_stream();
    launch_and_wait(5);
    cudaGraphExec_t graph = build_graph(stream, 0);
    host_work(MS);
    CHECK(cudaProfilerStart());
    CHECK(cudaGraphLaunch(graph, stream));
    CHECK(cudaStreamSynchronize(stream));
    CHECK(cudaProfilerStop());
}

SCENARIO(long_capture)
{
    launch_and_wait(1);
    build_graph(new_stream(), 2200 * MS);
}

SCENARIO(launches_graphs)
{
    cudaStream_t stream = new_stream();
    cudaGraphExec_t graph = build_graph(stream, 0);
    for (int i = 0; i < 20; i++)
        CHECK(cudaGraphLaunch(graph, stream));
    CHECK(cudaStreamSynchronize(stream));
}

struct set_up {
    int size, rank;
    uint64_t communicator;
};

struct named {
    int number;
    const char *name;
};

static uint64_t register_schema(nvtxDomainHandle_t domain, const nvtxPayloadSchemaEntry_t *entries,
                                size_t count)
{
    return nvtxPayloadSchemaRegister(
        domain, &(nvtxPayloadSchemaAttr_t){.fieldMask = NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_TYPE |
                                                        NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ENTRIES |
                                                        NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NUM_ENTRIES,
                                           .type = NVTX_PAYLOAD_SCHEMA_TYPE_STATIC,
                                           .entries = entries,
                                           .numEntries = count});
}

/* As NCCL does for a communicator: an ordinary push, and a pop through the extension. */
SCENARIO(payload_ranges)
{
    static const nvtxPayloadSchemaEntry_t set_up_entries[] = {
        {.type = NVTX_PAYLOAD_ENTRY_TYPE_INT, .name = "No. of ranks"},
        {.type = NVTX_PAYLOAD_ENTRY_TYPE_INT, .name = "Rank"},
        {.type = NVTX_PAYLOAD_ENTRY_TYPE_UINT64,
         .name = "NCCL communicator ID",
         .offset = offsetof(struct set_up, communicator)}};
    static const nvtxPayloadSchemaEntry_t named_entries[] = {
        {.type = NVTX_PAYLOAD_ENTRY_TYPE_INT, .name = "Rank"},
        {.flags = NVTX_PAYLOAD_ENTRY_FLAG_POINTER | NVTX_PAYLOAD_ENTRY_FLAG_EVENT_MESSAGE,
         .type = NVTX_PAYLOAD_ENTRY_TYPE_CSTRING}};
    nvtxDomainHandle_t nccl = nvtxDomainCreateA("NCCL"), own = nvtxDomainCreateA("own");
    struct set_up set_up = {8, 3, 0xfeedc0ffee};
    struct named named = {1, "named by its payload"};
    nvtxPayloadData_t set_up_data = {register_schema(nccl, set_up_entries, 3), sizeof set_up,
                                     &set_up};
    nvtxPayloadData_t named_data = {register_schema(own, named_entries, 2), sizeof named, &named};

    launch_and_wait(1);
    nvtxDomainRangePushEx(nccl, &(nvtxEventAttributes_t){.version = NVTX_VERSION,
                                                         .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                                         .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                                         .message.ascii = "ncclCommInitRank"});
    nvtxRangePopPayload(nccl, &set_up_data, 1);
    nvtxRangePushPayload(own, &named_data, 1);
    nvtxRangePopPayload(own, NULL, 0);
    nvtxRangeEndPayload(own, nvtxRangeStartPayload(own, &named_data, 1), NULL, 0);
    if (*argument)
        nvtxRangePushA(argument);
    launch_and_wait(1);
}
