/* Groups. A call alone is a group of one, and a group launches one kernel for each communicator. */
#include <stdlib.h>
#include <unistd.h>

#include "tests/sim/nccl/internal.h"

struct set_up {
    ncclResult_t (*step)(void *argument); /* null once it is over */
    void *argument;
};

static _Thread_local struct group {
    int depth;
    struct request *requests;
    struct set_up *set_ups;
    size_t request_count, set_up_count;
} group;

void nccl_begin_group(void)
{
    group.depth++;
}

void nccl_add_request(const struct request *request)
{
    group.requests = sim_resize(group.requests, (group.request_count + 1) * sizeof *request);
    group.requests[group.request_count++] = *request;
}

void nccl_add_set_up(ncclResult_t (*step)(void *argument), void *argument)
{
    group.set_ups = sim_resize(group.set_ups, (group.set_up_count + 1) * sizeof *group.set_ups);
    group.set_ups[group.set_up_count++] = (struct set_up){step, argument};
}

static ncclResult_t finish_set_ups(void)
{
    for (;; usleep(500)) {
        bool waits = false;
        for (struct set_up *s = group.set_ups; s < group.set_ups + group.set_up_count; s++) {
            ncclResult_t result = s->step ? s->step(s->argument) : ncclSuccess;
            if (result == ncclSuccess)
                s->step = NULL;
            else if (result == ncclInProgress)
                waits = true;
            else
                return result;
        }
        if (!waits)
            return ncclSuccess;
    }
}

static void order(CUstream first, CUstream then, CUevent event)
{
    CUDA(cuEventRecord)(event, first);
    CUDA(cuStreamWaitEvent)(then, event, 0);
}

/* It runs on the first request's stream, between the work of all their streams, and after the
 * communicator's last kernel. */
static CUresult launch(const struct request *requests, size_t count)
{
    ncclComm_t comm = requests[0].comm;
    CUstream stream = requests[0].stream;
    CUlaunchConfig config = {4, 1, 1, 512, 1, 1, .hStream = stream};
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    CUfunction kernel = nccl_kernel_for(requests);
    CUresult result = CUDA(cuStreamIsCapturing)(stream, &capture);
    if (result != CUDA_SUCCESS)
        return result;
    for (size_t i = 1; i < count; i++)
        if (requests[i].stream != stream)
            order(requests[i].stream, stream, comm->between_streams);
    if (!capture && stream != comm->last_stream)
        CUDA(cuStreamWaitEvent)(stream, comm->last_kernel, 0);
    nccl_attach_to_next_kernel(requests, count, capture);
    result = CUDA(cuLaunchKernelEx)(&config, kernel, NULL, NULL);
    if (!capture) {
        CUDA(cuEventRecord)(comm->last_kernel, stream);
        comm->last_stream = stream;
    }
    for (size_t i = 1; i < count; i++)
        if (requests[i].stream != stream)
            order(stream, requests[i].stream, comm->between_streams);
    return result;
}

/* A collective of one rank is a copy, or nothing. */
static CUresult copy_alone(const struct request *request)
{
    if (request->input == request->output)
        return CUDA_SUCCESS;
    return CUDA(cuMemcpyAsync)((CUdeviceptr)request->output, (CUdeviceptr)request->input,
                               nccl_input_bytes(request), request->stream);
}

static ncclResult_t launch_for(ncclComm_t comm)
{
    struct request *own = sim_allocate(group.request_count * sizeof *own);
    size_t count = 0;
    CUcontext before = NULL;
    bool failed = false;
    CUDA(cuCtxGetCurrent)(&before);
    if (before != comm->context)
        CUDA(cuCtxSetCurrent)(comm->context);
    for (struct request *r = group.requests; r < group.requests + group.request_count; r++) {
        if (r->comm != comm)
            continue;
        if (comm->size == 1 && r->function < SEND)
            failed |= copy_alone(r) != CUDA_SUCCESS;
        else
            own[count++] = *r;
        r->comm = NULL;
    }
    failed |= count > 0 && launch(own, count) != CUDA_SUCCESS;
    if (before != comm->context)
        CUDA(cuCtxSetCurrent)(before);
    free(own);
    return failed ? ncclUnhandledCudaError : ncclSuccess;
}

ncclResult_t nccl_end_group(void)
{
    if (group.depth == 0)
        return ncclInvalidUsage;
    if (--group.depth > 0)
        return ncclSuccess;
    ncclResult_t result = finish_set_ups();
    for (size_t i = 0; i < group.request_count && result == ncclSuccess; i++)
        if (group.requests[i].comm)
            result = launch_for(group.requests[i].comm);
    for (size_t i = 0; i < group.set_up_count; i++)
        free(group.set_ups[i].argument);
    free(group.set_ups);
    free(group.requests);
    group = (struct group){0};
    return result;
}

SIM_EXPORT ncclResult_t ncclGroupStart(void)
{
    nccl_push(__func__);
    nccl_begin_group();
    nccl_pop();
    return ncclSuccess;
}

SIM_EXPORT ncclResult_t ncclGroupEnd(void)
{
    nccl_push(__func__);
    ncclResult_t result = nccl_end_group();
    nccl_pop();
    return result;
}
