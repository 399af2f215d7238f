#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/sim/driver/driver.h"

static CUevent free_events;

/* Takes the lock, and keeps it on success. */
static CUresult lock_event(CUevent event)
{
    sim_lock();
    if (event && event->alive)
        return CUDA_SUCCESS;
    sim_unlock();
    return CUDA_ERROR_INVALID_HANDLE;
}

static uint64_t time_of(CUevent event)
{
    return event->shared ? sim_later(event->time, *event->shared) : event->time;
}

static void publish(void *argument)
{
    CUevent event = argument;
    uint64_t time = sim_known(event->time);
    if (event->shared && !sim_is_promise(time))
        *event->shared = time;
}

static void set_time(CUevent event, uint64_t time)
{
    event->recorded = true;
    event->time = time;
    if (event->shared)
        sim_when(time, publish, event);
}

static CUresult read_event(CUevent event, struct CUevent_st *copy)
{
    TRY(lock_event(event));
    *copy = *event;
    copy->time = sim_known(time_of(event));
    sim_unlock();
    return copy->capture.graph ? CUDA_ERROR_CAPTURED_EVENT : CUDA_SUCCESS;
}

DRIVER_CALL(cuEventCreate)
{
    if (!p->phEvent || p->Flags > 7)
        return CUDA_ERROR_INVALID_VALUE;
    sim_lock();
    CUevent event = free_events ? free_events : sim_allocate(sizeof *event);
    free_events = event->next_free;
    *event = (struct CUevent_st){.alive = true, .timed = !(p->Flags & CU_EVENT_DISABLE_TIMING)};
    sim_unlock();
    *p->phEvent = event;
    return CUDA_SUCCESS;
}

DRIVER_CALL(cuEventDestroy_v2)
{
    TRY(lock_event(p->hEvent));
    sim_clear_frontier(&p->hEvent->capture);
    p->hEvent->alive = false;
    p->hEvent->next_free = free_events;
    free_events = p->hEvent;
    sim_unlock();
    return CUDA_SUCCESS;
}

static CUresult record(CUevent event, CUstream stream, uint64_t now)
{
    sim_clear_frontier(&event->capture);
    if (stream->capture.graph) {
        sim_join_frontier(&event->capture, &stream->capture);
        return CUDA_SUCCESS;
    }
    set_time(event, sim_later(now, sim_ready_time(stream)));
    sim_advance(stream, event->time);
    return CUDA_SUCCESS;
}

static CUresult wait(CUevent event, CUstream stream, SIM_UNUSED uint64_t now)
{
    CUgraph graph = event->capture.graph;
    if (graph && stream->capture.graph && stream->capture.graph != graph)
        return CUDA_ERROR_STREAM_CAPTURE_MERGE;
    if (graph)
        sim_join_frontier(&stream->capture, &event->capture);
    else if (!stream->capture.graph)
        sim_advance(stream, sim_later(time_of(event), sim_ready_time(stream)));
    return CUDA_SUCCESS;
}

static CUresult order(CUresult (*action)(CUevent, CUstream, uint64_t), CUevent event,
                      CUstream handle, uint64_t cost)
{
    uint64_t now = sim_now();
    CUstream stream;
    TRY(sim_lock_stream(handle, &stream));
    CUresult result =
        event && event->alive ? action(event, stream, now) : CUDA_ERROR_INVALID_HANDLE;
    sim_unlock();
    sim_sleep_until(now + cost);
    return result;
}

DRIVER_CALL(cuEventRecord)
{
    return order(record, p->hEvent, p->hStream, sim_settings.record_call);
}

DRIVER_CALL(cuEventRecordWithFlags)
{
    return order(record, p->hEvent, p->hStream, sim_settings.record_call);
}

DRIVER_CALL(cuStreamWaitEvent)
{
    return order(wait, p->hEvent, p->hStream, sim_settings.wait_call);
}

static CUresult record_context(CUcontext context, CUevent event)
{
    if (!context)
        TRY(sim_current_context(&context));
    TRY(lock_event(event));
    set_time(event, sim_later(sim_now(), context->tail));
    sim_unlock();
    return CUDA_SUCCESS;
}

static CUresult hold_context(CUcontext context, CUevent event)
{
    if (!context)
        TRY(sim_current_context(&context));
    TRY(lock_event(event));
    for (CUstream stream = sim_all_streams; stream; stream = stream->next)
        if (stream->alive && (stream->context == context || stream->context->primary == context))
            sim_advance(stream, time_of(event));
    sim_unlock();
    return CUDA_SUCCESS;
}

DRIVER_CALL(cuCtxRecordEvent)
{
    return record_context(p->hCtx, p->hEvent);
}

DRIVER_CALL(cuGreenCtxRecordEvent)
{
    return record_context((CUcontext)p->hCtx, p->hEvent);
}

DRIVER_CALL(cuCtxWaitEvent)
{
    return hold_context(p->hCtx, p->hEvent);
}

DRIVER_CALL(cuGreenCtxWaitEvent)
{
    return hold_context((CUcontext)p->hCtx, p->hEvent);
}

static CUresult share(CUevent event, int file)
{
    void *time = mmap(NULL, sizeof(uint64_t), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (time == MAP_FAILED)
        return CUDA_ERROR_MAP_FAILED;
    event->shared = time;
    return CUDA_SUCCESS;
}

/* The handle is the path of a file that holds the event's time. */
DRIVER_CALL(cuIpcGetEventHandle)
{
    TRY(lock_event(p->event));
    if (!p->event->shared) {
        p->event->file = memfd_create("simulated event", MFD_CLOEXEC);
        if (ftruncate(p->event->file, sizeof(uint64_t)) == 0 &&
            share(p->event, p->event->file) == CUDA_SUCCESS)
            sim_when(p->event->time, publish, p->event);
    }
    sim_unlock();
    if (!p->pHandle || p->event->timed || !p->event->shared)
        return CUDA_ERROR_INVALID_VALUE;
    snprintf(p->pHandle->reserved, CU_IPC_HANDLE_SIZE, "/proc/%d/fd/%d", getpid(), p->event->file);
    return CUDA_SUCCESS;
}

DRIVER_CALL(cuIpcOpenEventHandle)
{
    TRY(sim_cuEventCreate(&(cuEventCreate_params){p->phEvent, CU_EVENT_DISABLE_TIMING}));
    int file = open(p->handle.reserved, O_RDWR | O_CLOEXEC);
    CUresult result = share(*p->phEvent, file);
    close(file);
    return result;
}

DRIVER_CALL(cuEventQuery)
{
    struct CUevent_st event;
    sim_sleep_until(sim_now() + sim_settings.stream_sync_call);
    TRY(read_event(p->hEvent, &event));
    return sim_has_reached(event.time) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

DRIVER_CALL(cuEventSynchronize)
{
    uint64_t now = sim_now();
    struct CUevent_st event;
    TRY(read_event(p->hEvent, &event));
    sim_wait_for(event.time, now + sim_settings.stream_sync_call);
    return CUDA_SUCCESS;
}

static CUresult elapsed(float *milliseconds, CUevent first, CUevent second)
{
    struct CUevent_st start;
    struct CUevent_st end;
    TRY(read_event(first, &start));
    TRY(read_event(second, &end));
    if (!start.recorded || !end.recorded || !start.timed || !end.timed)
        return CUDA_ERROR_INVALID_HANDLE;
    if (!sim_has_reached(sim_max(start.time, end.time)))
        return CUDA_ERROR_NOT_READY;
    return ANSWER(milliseconds, (float)((double)(int64_t)(end.time - start.time) / 1e6));
}

DRIVER_CALL(cuEventElapsedTime)
{
    return elapsed(p->pMilliseconds, p->hStart, p->hEnd);
}

DRIVER_CALL(cuEventElapsedTime_v2)
{
    return elapsed(p->pMilliseconds, p->hStart, p->hEnd);
}
