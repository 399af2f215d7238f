#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "tests/sim/driver/driver.h"

CUstream sim_all_streams;

/* The handle that was destroyed last is the next one handed out. */
static CUstream free_streams;
static uint32_t last_id = 4;

struct own_stream {
    CUstream stream;
    uint32_t id;
    struct own_stream *next;
};
static pthread_key_t own_streams;

uint32_t sim_new_stream_id(void)
{
    return last_id += 3;
}

CUstream sim_new_stream(CUcontext context, CUpti_ActivityStreamFlag flag)
{
    CUstream stream = free_streams;
    if (stream) {
        free_streams = stream->next_free;
    } else {
        stream = sim_allocate(sizeof *stream);
        stream->next = sim_all_streams;
        sim_all_streams = stream;
    }
    if (stream->ends)
        memset(stream->ends, 0, SIM_QUEUE_DEPTH * sizeof *stream->ends);
    stream->alive = true;
    stream->context = context;
    stream->id = sim_new_stream_id();
    stream->flag = flag;
    stream->priority = 0;
    stream->tail = 0;
    return stream;
}

void sim_release_stream(CUstream stream)
{
    sim_clear_frontier(&stream->capture);
    stream->alive = false;
    stream->next_free = free_streams;
    free_streams = stream;
}

struct sim_resource sim_describe_stream(CUstream stream, enum sim_resource_event event)
{
    CUcontext context = stream->context;
    return (struct sim_resource){event,        {context->device, context->id, stream->id},
                                 context,      stream,
                                 stream->flag, stream->priority};
}

static bool still_exists(const struct own_stream *own)
{
    return own->stream->alive && own->stream->id == own->id;
}

static void release_own_streams(void *list)
{
    /* In a forked child the lock may be held for ever. */
    bool usable = sim_status() == CUDA_SUCCESS;
    for (struct own_stream *own = list, *next; own; own = next) {
        next = own->next;
        if (usable) {
            sim_lock();
            if (still_exists(own))
                sim_release_stream(own->stream);
            sim_unlock();
        }
        free(own);
    }
}

__attribute__((constructor)) static void make_key(void)
{
    pthread_key_create(&own_streams, release_own_streams);
}

/* Locked, but drops the lock to announce a new stream. */
static CUstream per_thread_stream(CUcontext context)
{
    struct own_stream *first = pthread_getspecific(own_streams);
    for (struct own_stream *own = first; own; own = own->next)
        if (still_exists(own) && own->stream->context == context)
            return own->stream;
    CUstream stream = sim_new_stream(context, CUPTI_ACTIVITY_STREAM_CREATE_FLAG_DEFAULT);
    struct own_stream *own = sim_allocate(sizeof *own);
    *own = (struct own_stream){stream, stream->id, first};
    pthread_setspecific(own_streams, own);
    struct sim_resource resource = sim_describe_stream(stream, SIM_STREAM_CREATED);
    sim_unlock();
    sim_report_resource(resource);
    sim_lock();
    return stream;
}

static bool is_default(CUstream handle)
{
    return !handle || handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD;
}

CUresult sim_lock_stream(CUstream handle, CUstream *stream)
{
    CUcontext context = NULL;
    if (is_default(handle))
        TRY(sim_current_context(&context));
    sim_lock();
    if (!context)
        *stream = handle;
    else if (handle == CU_STREAM_PER_THREAD || (!handle && sim_current_call->per_thread))
        *stream = per_thread_stream(context);
    else
        *stream = context->legacy;
    if ((*stream)->alive)
        return CUDA_SUCCESS;
    sim_unlock();
    return CUDA_ERROR_INVALID_HANDLE;
}

CUresult sim_stream_end(CUstream handle, uint64_t *end)
{
    CUstream stream;
    TRY(sim_lock_stream(handle, &stream));
    CUresult result = stream->capture.graph ? sim_refuse_capture(stream) : CUDA_SUCCESS;
    *end = sim_ready_time(stream);
    sim_unlock();
    return result;
}

static CUresult create(CUstream *answer, unsigned flags, int priority)
{
    CUcontext context;
    TRY(sim_current_context(&context));
    if (!answer || flags > CU_STREAM_NON_BLOCKING)
        return CUDA_ERROR_INVALID_VALUE;
    sim_lock();
    *answer = sim_new_stream(context, flags ? CUPTI_ACTIVITY_STREAM_CREATE_FLAG_NON_BLOCKING
                                            : CUPTI_ACTIVITY_STREAM_CREATE_FLAG_DEFAULT);
    (*answer)->priority = priority;
    struct sim_resource resource = sim_describe_stream(*answer, SIM_STREAM_CREATED);
    sim_unlock();
    sim_report_resource(resource);
    return CUDA_SUCCESS;
}

static CUresult describe(CUstream handle, struct sim_resource *resource)
{
    CUstream stream;
    TRY(sim_lock_stream(handle, &stream));
    *resource = sim_describe_stream(stream, SIM_STREAM_ENDING);
    sim_unlock();
    return CUDA_SUCCESS;
}

DRIVER_CALL(cuStreamCreate)
{
    return create(p->phStream, p->Flags, 0);
}

DRIVER_CALL(cuStreamCreateWithPriority)
{
    return create(p->phStream, p->flags, p->priority);
}

DRIVER_CALL(cuStreamDestroy_v2)
{
    struct sim_resource resource;
    CUstream stream;
    if (is_default(p->hStream))
        return CUDA_ERROR_INVALID_HANDLE;
    TRY(describe(p->hStream, &resource));
    sim_report_resource(resource);
    TRY(sim_lock_stream(p->hStream, &stream));
    sim_release_stream(stream);
    sim_unlock();
    return CUDA_SUCCESS;
}

DRIVER_CALL(cuStreamSynchronize)
{
    uint64_t now = sim_now();
    uint64_t end;
    TRY(sim_stream_end(p->hStream, &end));
    sim_wait_for(end, now + sim_settings.stream_sync_call);
    return CUDA_SUCCESS;
}

DRIVER_CALL(cuStreamQuery)
{
    uint64_t end;
    sim_sleep_until(sim_now() + sim_settings.stream_sync_call);
    TRY(sim_stream_end(p->hStream, &end));
    return sim_has_reached(end) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

DRIVER_CALL(cuStreamGetFlags)
{
    struct sim_resource stream;
    TRY(describe(p->hStream, &stream));
    return ANSWER(p->flags, stream.flag == CUPTI_ACTIVITY_STREAM_CREATE_FLAG_NON_BLOCKING);
}

DRIVER_CALL(cuStreamGetPriority)
{
    struct sim_resource stream;
    TRY(describe(p->hStream, &stream));
    return ANSWER(p->priority, stream.priority);
}

DRIVER_CALL(cuStreamGetId)
{
    struct sim_resource stream;
    TRY(describe(p->hStream, &stream));
    return ANSWER(p->streamId, stream.place.stream);
}

DRIVER_CALL(cuStreamGetDevice)
{
    struct sim_resource stream;
    TRY(describe(p->hStream, &stream));
    return ANSWER(p->device, (CUdevice)stream.place.device);
}

DRIVER_CALL(cuStreamGetCtx)
{
    struct sim_resource stream;
    TRY(describe(p->hStream, &stream));
    return ANSWER(p->pctx, stream.context);
}

DRIVER_CALL(cuStreamAttachMemAsync)
{
    struct sim_resource stream;
    return describe(p->hStream, &stream);
}
