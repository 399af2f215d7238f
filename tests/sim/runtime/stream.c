/* Streams, events and graphs, whose handles are the driver's. */
#include "tests/sim/runtime/runtime.h"

RUNTIME_CALL(cudaStreamCreate_v3020)
{
    FORWARD(cuStreamCreate, p->pStream, 0);
}

RUNTIME_CALL(cudaStreamCreateWithFlags_v5000)
{
    FORWARD(cuStreamCreate, p->pStream, p->flags);
}

RUNTIME_CALL(cudaStreamCreateWithPriority_v5050)
{
    FORWARD(cuStreamCreateWithPriority, p->pStream, p->flags, p->priority);
}

RUNTIME_CALL(cudaStreamDestroy_v5050)
{
    FORWARD(cuStreamDestroy_v2, p->stream);
}

RUNTIME_CALL(cudaStreamSynchronize_v3020)
{
    FORWARD(cuStreamSynchronize, p->stream);
}

RUNTIME_CALL(cudaStreamQuery_v3020)
{
    FORWARD(cuStreamQuery, p->stream);
}

RUNTIME_CALL(cudaStreamWaitEvent_v3020)
{
    FORWARD(cuStreamWaitEvent, p->stream, p->event, p->flags);
}

RUNTIME_CALL(cudaStreamGetFlags_v5050)
{
    FORWARD(cuStreamGetFlags, p->hStream, p->flags);
}

RUNTIME_CALL(cudaStreamGetPriority_v5050)
{
    FORWARD(cuStreamGetPriority, p->hStream, p->priority);
}

RUNTIME_CALL(cudaStreamGetId_v12000)
{
    FORWARD(cuStreamGetId, p->hStream, p->streamId);
}

RUNTIME_CALL(cudaStreamGetDevice_v12080)
{
    FORWARD(cuStreamGetDevice, p->hStream, p->device);
}

RUNTIME_CALL(cudaStreamAttachMemAsync_v6000)
{
    FORWARD(cuStreamAttachMemAsync, p->stream, sim_address(p->devPtr), p->length, p->flags);
}

RUNTIME_CALL(cudaStreamAddCallback_v5000)
{
    FORWARD(cuStreamAddCallback, p->stream, (CUstreamCallback)(void (*)(void))p->callback,
            p->userData, p->flags);
}

RUNTIME_CALL(cudaLaunchHostFunc_v10000)
{
    FORWARD(cuLaunchHostFunc, p->stream, p->fn, p->userData);
}

RUNTIME_CALL(cudaEventCreate_v3020)
{
    FORWARD(cuEventCreate, p->event, 0);
}

RUNTIME_CALL(cudaEventCreateWithFlags_v3020)
{
    FORWARD(cuEventCreate, p->event, p->flags);
}

RUNTIME_CALL(cudaEventDestroy_v3020)
{
    FORWARD(cuEventDestroy_v2, p->event);
}

RUNTIME_CALL(cudaEventRecord_v3020)
{
    FORWARD(cuEventRecord, p->event, p->stream);
}

RUNTIME_CALL(cudaEventRecordWithFlags_v11010)
{
    FORWARD(cuEventRecordWithFlags, p->event, p->stream, p->flags);
}

RUNTIME_CALL(cudaEventQuery_v3020)
{
    FORWARD(cuEventQuery, p->event);
}

RUNTIME_CALL(cudaEventSynchronize_v3020)
{
    FORWARD(cuEventSynchronize, p->event);
}

RUNTIME_CALL(cudaEventElapsedTime_v12080)
{
    FORWARD(cuEventElapsedTime_v2, p->ms, p->start, p->end);
}

RUNTIME_CALL(cudaStreamBeginCapture_v10000)
{
    FORWARD(cuStreamBeginCapture_v2, p->stream, (CUstreamCaptureMode)p->mode);
}

RUNTIME_CALL(cudaStreamEndCapture_v10000)
{
    FORWARD(cuStreamEndCapture, p->stream, p->pGraph);
}

RUNTIME_CALL(cudaStreamIsCapturing_v10000)
{
    FORWARD(cuStreamIsCapturing, p->stream, (CUstreamCaptureStatus *)p->pCaptureStatus);
}

RUNTIME_CALL(cudaStreamGetCaptureInfo_v12030)
{
    FORWARD(cuStreamGetCaptureInfo_v3, p->stream, (CUstreamCaptureStatus *)p->captureStatus_out,
            (cuuint64_t *)p->id_out, p->graph_out, p->dependencies_out,
            (const CUgraphEdgeData **)p->edgeData_out, p->numDependencies_out);
}

RUNTIME_CALL(cudaThreadExchangeStreamCaptureMode_v10010)
{
    FORWARD(cuThreadExchangeStreamCaptureMode, (CUstreamCaptureMode *)p->mode);
}

RUNTIME_CALL(cudaGraphCreate_v10000)
{
    FORWARD(cuGraphCreate, p->pGraph, p->flags);
}

RUNTIME_CALL(cudaGraphDestroy_v10000)
{
    FORWARD(cuGraphDestroy, p->graph);
}

RUNTIME_CALL(cudaGraphGetNodes_v10000)
{
    FORWARD(cuGraphGetNodes, p->graph, p->nodes, p->numNodes);
}

RUNTIME_CALL(cudaGraphInstantiate_v12000)
{
    FORWARD(cuGraphInstantiateWithFlags, p->pGraphExec, p->graph, p->flags);
}

RUNTIME_CALL(cudaGraphInstantiateWithFlags_v11040)
{
    FORWARD(cuGraphInstantiateWithFlags, p->pGraphExec, p->graph, p->flags);
}

RUNTIME_CALL(cudaGraphInstantiateWithParams_v12000)
{
    if (!p->instantiateParams)
        return cudaErrorInvalidValue;
    p->instantiateParams->result_out = cudaGraphInstantiateSuccess;
    FORWARD(cuGraphInstantiateWithFlags, p->pGraphExec, p->graph, p->instantiateParams->flags);
}

RUNTIME_CALL(cudaGraphUpload_v10000)
{
    FORWARD(cuGraphUpload, p->graphExec, p->stream);
}

RUNTIME_CALL(cudaGraphLaunch_v10000)
{
    FORWARD(cuGraphLaunch, p->graphExec, p->stream);
}

RUNTIME_CALL(cudaGraphExecDestroy_v10000)
{
    FORWARD(cuGraphExecDestroy, p->graphExec);
}

#define NODE_PLACE p->pGraphNode, p->graph, p->pDependencies, p->numDependencies

RUNTIME_CALL(cudaGraphAddEmptyNode_v10000)
{
    FORWARD(cuGraphAddEmptyNode, NODE_PLACE);
}

RUNTIME_CALL(cudaGraphAddHostNode_v10000)
{
    FORWARD(cuGraphAddHostNode, NODE_PLACE, (const CUDA_HOST_NODE_PARAMS *)p->pNodeParams);
}

RUNTIME_CALL(cudaGraphAddMemsetNode_v10000)
{
    FORWARD(cuGraphAddMemsetNode, NODE_PLACE, (const CUDA_MEMSET_NODE_PARAMS *)p->pMemsetParams,
            NULL);
}

RUNTIME_CALL(cudaGraphAddMemcpyNode_v10000)
{
    CUDA_MEMCPY3D copy;
    TRY(sim_describe_3d(p->pCopyParams, &copy));
    return DRIVER(cuGraphAddMemcpyNode, NODE_PLACE, &copy, NULL);
}

RUNTIME_CALL(cudaGraphAddMemcpyNode1D_v11010)
{
    struct cudaMemcpy3DParms line = {.srcPtr.ptr = (void *)p->src,
                                     .dstPtr.ptr = p->dst,
                                     .extent = {p->count, 1, 1},
                                     .kind = p->kind};
    return sim_cudaGraphAddMemcpyNode_v10000(
        &(cudaGraphAddMemcpyNode_v10000_params){NODE_PLACE, &line});
}
