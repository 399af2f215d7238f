#include <pthread.h>

#include "tests/sim/driver/driver.h"

enum {
    STACK_DEPTH = 16
};

/* The first SIM_MAX_DEVICES are the primary ones. A handle outlives its context, and is reused. */
static struct CUctx_st contexts[SIM_MAX_CONTEXTS];
static pthread_mutex_t life_lock = PTHREAD_MUTEX_INITIALIZER;
static uint32_t last_id;
static _Thread_local CUcontext stack[STACK_DEPTH];
static _Thread_local unsigned top; /* stack[0] stays null */

static bool is_handle(CUcontext context)
{
    return context >= contexts && context < contexts + SIM_MAX_CONTEXTS;
}

static CUresult or_current(CUcontext *context)
{
    if (!*context)
        *context = stack[top];
    if (!is_handle(*context))
        return CUDA_ERROR_INVALID_CONTEXT;
    return (*context)->alive ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

CUresult sim_current_context(CUcontext *context)
{
    *context = NULL;
    return or_current(context);
}

CUresult sim_check_device(CUdevice device)
{
    return device >= 0 && device < sim_settings.devices ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUcontext sim_locate(CUcontext context, CUstream handle, struct sim_place *place)
{
    if (or_current(&context) != CUDA_SUCCESS)
        return NULL;
    *place = (struct sim_place){context->device, context->id, 0};
    if (!handle)
        return context;
    CUcontext current = stack[top];
    CUstream stream;
    stack[top] = context;
    CUresult result = sim_lock_stream(handle, &stream);
    stack[top] = current;
    if (result != CUDA_SUCCESS)
        return NULL;
    place->stream = stream->id;
    sim_unlock();
    return context;
}

void sim_list_resources(void (*visit)(const struct sim_resource *resource))
{
    for (int i = 0; i < sim_settings.devices; i++)
        visit(&(struct sim_resource){SIM_DEVICE_FOUND, .place.device = (uint32_t)i});
    sim_lock();
    for (CUstream stream = sim_all_streams; stream; stream = stream->next) {
        if (!stream->alive)
            continue;
        struct sim_resource resource = sim_describe_stream(stream, SIM_STREAM_CREATED);
        sim_unlock();
        visit(&resource);
        resource.event = SIM_CONTEXT_CREATED;
        if (resource.flag == CUPTI_ACTIVITY_STREAM_CREATE_FLAG_NULL)
            visit(&resource);
        sim_lock();
    }
    sim_unlock();
}

static void create(CUcontext context, CUdevice device)
{
    sim_sleep_until(sim_now() + sim_settings.context_creation);
    sim_lock();
    context->device = (uint32_t)device;
    context->id = ++last_id;
    context->tail = context->blocking_tail = 0;
    context->legacy = sim_new_stream(context, CUPTI_ACTIVITY_STREAM_CREATE_FLAG_NULL);
    context->alive = true;
    struct sim_resource resource = sim_describe_stream(context->legacy, SIM_CONTEXT_CREATED);
    sim_unlock();
    sim_report_resource(resource);
    resource.event = SIM_STREAM_CREATED;
    sim_report_resource(resource);
}

static void destroy(CUcontext context)
{
    if (!context->alive)
        return;
    sim_wait_for_context(context, sim_settings.device_sync_call);
    sim_report_resource(sim_describe_stream(context->legacy, SIM_CONTEXT_ENDING));
    sim_lock();
    context->alive = false;
    for (CUstream stream = sim_all_streams; stream; stream = stream->next)
        if (stream->alive && stream->context == context)
            sim_release_stream(stream);
    sim_unlock();
    sim_free_context_memory(context);
}

DRIVER_CALL(cuDevicePrimaryCtxRetain)
{
    TRY(sim_check_device(p->dev));
    CUcontext context = &contexts[p->dev];
    TRY(ANSWER(p->pctx, context));
    pthread_mutex_lock(&life_lock);
    if (!context->alive)
        create(context, p->dev);
    context->references++;
    pthread_mutex_unlock(&life_lock);
    return CUDA_SUCCESS;
}

DRIVER_CALL(cuDevicePrimaryCtxRelease_v2)
{
    TRY(sim_check_device(p->dev));
    CUcontext context = &contexts[p->dev];
    pthread_mutex_lock(&life_lock);
    bool retained = context->references > 0;
    if (retained && --context->references == 0)
        destroy(context);
    pthread_mutex_unlock(&life_lock);
    return retained ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

DRIVER_CALL(cuDevicePrimaryCtxReset_v2)
{
    TRY(sim_check_device(p->dev));
    pthread_mutex_lock(&life_lock);
    destroy(&contexts[p->dev]);
    pthread_mutex_unlock(&life_lock);
    return CUDA_SUCCESS;
}

DRIVER_CALL(cuDevicePrimaryCtxGetState)
{
    TRY(sim_check_device(p->dev));
    TRY(ANSWER(p->flags, contexts[p->dev].flags));
    return ANSWER(p->active, contexts[p->dev].alive);
}

DRIVER_CALL(cuDevicePrimaryCtxSetFlags_v2)
{
    TRY(sim_check_device(p->dev));
    contexts[p->dev].flags = p->flags;
    return CUDA_SUCCESS;
}

static CUresult push(CUcontext context)
{
    if (!is_handle(context) || top + 1 == STACK_DEPTH)
        return CUDA_ERROR_INVALID_CONTEXT;
    stack[++top] = context;
    return CUDA_SUCCESS;
}

static CUresult create_and_push(CUcontext *answer, CUdevice device)
{
    TRY(sim_check_device(device));
    TRY(ANSWER(answer, NULL));
    pthread_mutex_lock(&life_lock);
    for (size_t i = SIM_MAX_DEVICES; i < SIM_MAX_CONTEXTS && !*answer; i++) {
        if (!contexts[i].alive) {
            *answer = &contexts[i];
            create(*answer, device);
        }
    }
    pthread_mutex_unlock(&life_lock);
    return *answer ? push(*answer) : CUDA_ERROR_OUT_OF_MEMORY;
}

DRIVER_CALL(cuCtxCreate_v2)
{
    return create_and_push(p->pctx, p->dev);
}

DRIVER_CALL(cuCtxCreate_v3)
{
    return create_and_push(p->pctx, p->dev);
}

DRIVER_CALL(cuCtxCreate_v4)
{
    return create_and_push(p->pctx, p->dev);
}

DRIVER_CALL(cuCtxDestroy_v2)
{
    if (!is_handle(p->ctx) || !p->ctx->alive)
        return CUDA_ERROR_INVALID_CONTEXT;
    pthread_mutex_lock(&life_lock);
    destroy(p->ctx);
    pthread_mutex_unlock(&life_lock);
    if (stack[top] == p->ctx)
        top--;
    return CUDA_SUCCESS;
}

DRIVER_CALL(cuCtxPushCurrent_v2)
{
    return push(p->ctx);
}

DRIVER_CALL(cuCtxPopCurrent_v2)
{
    if (!top)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (p->pctx)
        *p->pctx = stack[top];
    top--;
    return CUDA_SUCCESS;
}

DRIVER_CALL(cuCtxSetCurrent)
{
    if (p->ctx && !is_handle(p->ctx))
        return CUDA_ERROR_INVALID_CONTEXT;
    if (top)
        top--;
    return p->ctx ? push(p->ctx) : CUDA_SUCCESS;
}

DRIVER_CALL(cuCtxGetCurrent)
{
    return ANSWER(p->pctx, stack[top]);
}

static CUresult get_device(CUdevice *device, CUcontext context)
{
    TRY(or_current(&context));
    return ANSWER(device, (CUdevice)context->device);
}

DRIVER_CALL(cuCtxGetDevice)
{
    return get_device(p->device, NULL);
}

DRIVER_CALL(cuCtxGetDevice_v2)
{
    return get_device(p->device, p->ctx);
}

DRIVER_CALL(cuCtxGetId)
{
    CUcontext context = p->ctx;
    TRY(or_current(&context));
    return ANSWER(p->ctxId, context->id);
}

static CUresult synchronize(CUcontext context)
{
    TRY(or_current(&context));
    return sim_wait_for_context(context, sim_settings.device_sync_call);
}

DRIVER_CALL_VOID(cuCtxSynchronize)
{
    return synchronize(NULL);
}

DRIVER_CALL(cuCtxSynchronize_v2)
{
    return synchronize(p->ctx);
}

DRIVER_CALL(cuCtxGetStreamPriorityRange)
{
    if (p->leastPriority)
        *p->leastPriority = 0;
    if (p->greatestPriority)
        *p->greatestPriority = -5;
    return CUDA_SUCCESS;
}

DRIVER_CALL(cuCtxEnablePeerAccess)
{
    return is_handle(p->peerContext) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

DRIVER_CALL_VOID(cuProfilerStart)
{
    return CUDA_SUCCESS;
}

DRIVER_CALL_VOID(cuProfilerStop)
{
    return CUDA_SUCCESS;
}
