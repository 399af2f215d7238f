/* Work gets its start and end when it is submitted, so the device needs no thread of its own:
 * to wait for it is to sleep until a known time. */
#include "tests/sim/driver/driver.h"

/* The kernel wakes a sleeper up to this late; the rest of a wait is spun. */
enum {
    SPIN_NS = 250000
};

void sim_sleep_until(uint64_t time)
{
    for (uint64_t now = sim_now(); now < time; now = sim_now()) {
        if (time - now > SPIN_NS) {
            struct timespec wake = sim_timespec(time - SPIN_NS);
            clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &wake, NULL);
        }
    }
}

void sim_wait_for(uint64_t end, uint64_t earliest_return)
{
    uint64_t now = sim_now();
    if (end > now)
        sim_current_call->blocked += end - now;
    sim_sleep_until(sim_max(end + sim_settings.sync_latency, earliest_return));
    sim_finish_effects(end);
}

bool sim_has_reached(uint64_t time)
{
    return time <= sim_now() && sim_effects_done(time);
}

CUresult sim_wait_for_context(CUcontext context, uint64_t cost)
{
    uint64_t now = sim_now();
    CUresult result = CUDA_SUCCESS;
    sim_lock();
    uint64_t end = context->tail;
    for (CUstream stream = sim_all_streams; stream; stream = stream->next)
        if (stream->context == context && stream->capture.graph)
            result = sim_refuse_capture(stream);
    sim_unlock();
    if (result == CUDA_SUCCESS)
        sim_wait_for(end, now + cost);
    return result;
}

uint64_t sim_ready_time(CUstream stream)
{
    switch (stream->flag) {
    case CUPTI_ACTIVITY_STREAM_CREATE_FLAG_NULL:
        return sim_max(stream->tail, stream->context->blocking_tail);
    case CUPTI_ACTIVITY_STREAM_CREATE_FLAG_NON_BLOCKING:
        return stream->tail;
    default:
        return sim_max(stream->tail, stream->context->legacy->tail);
    }
}

void sim_advance(CUstream stream, uint64_t end)
{
    CUcontext context = stream->context;
    stream->tail = sim_max(stream->tail, end);
    context->tail = sim_max(context->tail, end);
    if (stream->flag == CUPTI_ACTIVITY_STREAM_CREATE_FLAG_DEFAULT)
        context->blocking_tail = sim_max(context->blocking_tail, end);
}

uint64_t sim_take_turn(CUstream stream, uint64_t latency)
{
    if (!stream->ends)
        stream->ends = sim_allocate(SIM_QUEUE_DEPTH * sizeof *stream->ends);
    for (;;) {
        uint64_t now = sim_now();
        uint64_t room = stream->ends[stream->submitted % SIM_QUEUE_DEPTH];
        if (room <= now)
            return sim_max(now + latency, sim_ready_time(stream) + sim_settings.queue_gap);
        sim_unlock();
        sim_current_call->blocked += room - now;
        sim_sleep_until(room);
        sim_report_overhead(CUPTI_ACTIVITY_OVERHEAD_COMMAND_BUFFER_FULL, now);
        sim_lock();
    }
}

void sim_end_turn(CUstream stream, uint64_t end)
{
    stream->ends[stream->submitted++ % SIM_QUEUE_DEPTH] = end;
    sim_advance(stream, end);
}

void sim_run(const struct sim_work *work)
{
    if (work->operation.kind == SIM_NOTHING)
        return;
    sim_report_operation(&work->operation);
    if (work->move.to || work->function)
        sim_apply_effect(work);
}

CUresult sim_submit(CUstream handle, struct sim_work *work, uint64_t latency)
{
    struct sim_operation *operation = &work->operation;
    CUstream stream;
    TRY(sim_lock_stream(handle, &stream));
    if (stream->capture.graph) {
        CUresult result = sim_capture_work(stream, work);
        sim_unlock();
        return result;
    }
    operation->start = sim_take_turn(stream, latency);
    operation->end = operation->start + work->duration;
    operation->place = (struct sim_place){stream->context->device, stream->context->id, stream->id};
    operation->correlation = sim_current_call->correlation;
    sim_end_turn(stream, operation->end);
    sim_unlock();
    sim_run(work);
    return CUDA_SUCCESS;
}
