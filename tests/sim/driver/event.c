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

static CUresult read_event(CUevent event, struct CUevent_st *copy)
{
    TRY(lock_event(event));
    *copy = *event;
    copy->time = sim_known(event->time);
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
    event->recorded = true;
    event->time = sim_later(now, sim_ready_time(stream));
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
        sim_advance(stream, sim_later(event->time, sim_ready_time(stream)));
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
