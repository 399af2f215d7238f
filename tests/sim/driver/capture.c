/* Stream capture: work that becomes a graph's nodes instead of running. */
#include <stdlib.h>

#include "tests/sim/driver/driver.h"

void sim_clear_frontier(struct sim_frontier *frontier)
{
    free((void *)frontier->nodes);
    *frontier = (struct sim_frontier){0};
}

static void add_to_frontier(struct sim_frontier *frontier, CUgraphNode node)
{
    for (size_t i = 0; i < frontier->count; i++)
        if (frontier->nodes[i] == node)
            return;
    frontier->nodes = (CUgraphNode *)sim_resize((void *)frontier->nodes,
                                                (frontier->count + 1) * sizeof(CUgraphNode));
    frontier->nodes[frontier->count++] = node;
}

void sim_join_frontier(struct sim_frontier *into, const struct sim_frontier *from)
{
    if (!from->graph->origin)
        return; /* an event from a capture that has ended */
    into->graph = from->graph;
    for (size_t i = 0; i < from->count; i++)
        add_to_frontier(into, from->nodes[i]);
}

CUresult sim_refuse_capture(CUstream stream)
{
    stream->capture.graph->spoiled = true;
    return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
}

CUresult sim_capture_work(CUstream stream, struct sim_work *work)
{
    struct sim_frontier *frontier = &stream->capture;
    if (frontier->graph->spoiled)
        return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    CUgraphNode node = sim_add_node(frontier->graph, work, frontier->nodes, frontier->count);
    frontier->count = 0;
    add_to_frontier(frontier, node);
    work->captured = true;
    return CUDA_SUCCESS;
}

DRIVER_CALL(cuStreamBeginCapture_v2)
{
    CUstream stream;
    CUresult result = CUDA_SUCCESS;
    TRY(sim_lock_stream(p->hStream, &stream));
    if (stream == stream->context->legacy) {
        result = CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    } else if (stream->capture.graph) {
        result = CUDA_ERROR_ILLEGAL_STATE;
    } else {
        stream->capture.graph = sim_new_graph();
        stream->capture.graph->origin = stream;
    }
    sim_unlock();
    return result;
}

static CUresult end_capture(CUstream origin, CUgraph *answer)
{
    CUgraph graph = origin->capture.graph;
    if (!graph)
        return CUDA_ERROR_ILLEGAL_STATE;
    if (graph->origin != origin)
        return CUDA_ERROR_STREAM_CAPTURE_UNMATCHED;
    for (CUstream stream = sim_all_streams; stream; stream = stream->next)
        if (stream->capture.graph == graph)
            sim_clear_frontier(&stream->capture);
    graph->origin = NULL;
    TRY(ANSWER(answer, graph->spoiled ? NULL : graph));
    return graph->spoiled ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
}

DRIVER_CALL(cuStreamEndCapture)
{
    CUstream stream;
    TRY(sim_lock_stream(p->hStream, &stream));
    CUresult result = end_capture(stream, p->phGraph);
    sim_unlock();
    return result;
}

static CUresult describe_capture(const cuStreamGetCaptureInfo_v3_params *p)
{
    CUstream stream;
    if (!p->captureStatus_out)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(sim_lock_stream(p->hStream, &stream));
    CUgraph graph = stream->capture.graph;
    *p->captureStatus_out = CU_STREAM_CAPTURE_STATUS_NONE;
    if (graph) {
        *p->captureStatus_out =
            graph->spoiled ? CU_STREAM_CAPTURE_STATUS_INVALIDATED : CU_STREAM_CAPTURE_STATUS_ACTIVE;
        (void)ANSWER(p->id_out, graph->id);
        (void)ANSWER(p->graph_out, graph);
        (void)ANSWER(p->dependencies_out, stream->capture.nodes);
        (void)ANSWER(p->edgeData_out, NULL);
        (void)ANSWER(p->numDependencies_out, stream->capture.count);
    }
    sim_unlock();
    return CUDA_SUCCESS;
}

DRIVER_CALL(cuStreamGetCaptureInfo_v3)
{
    return describe_capture(p);
}

DRIVER_CALL(cuStreamIsCapturing)
{
    return describe_capture(&(cuStreamGetCaptureInfo_v3_params){
        .hStream = p->hStream, .captureStatus_out = p->captureStatus});
}

DRIVER_CALL(cuThreadExchangeStreamCaptureMode)
{
    static _Thread_local CUstreamCaptureMode mode;
    if (!p->mode)
        return CUDA_ERROR_INVALID_VALUE;
    CUstreamCaptureMode previous = mode;
    mode = *p->mode;
    *p->mode = previous;
    return CUDA_SUCCESS;
}
