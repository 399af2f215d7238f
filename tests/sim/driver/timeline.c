/* Work gets its start and end when it is submitted, so the device needs no thread of its own:
 * to wait for it is to sleep until a known time. Behind work that is held, the times are promises.
 */
#include <stdlib.h>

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
    end = sim_await(end);
    if (end > now)
        sim_current_call->blocked += end - now;
    sim_sleep_until(sim_max(end + sim_settings.sync_latency, earliest_return));
    sim_finish_effects(end);
}

bool sim_has_reached(uint64_t time)
{
    time = sim_known(time);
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
        return sim_later(stream->tail, stream->context->blocking_tail);
    case CUPTI_ACTIVITY_STREAM_CREATE_FLAG_NON_BLOCKING:
        return stream->tail;
    default:
        return sim_later(stream->tail, stream->context->legacy->tail);
    }
}

void sim_advance(CUstream stream, uint64_t end)
{
    CUcontext context = stream->context;
    stream->tail = sim_later(stream->tail, end);
    context->tail = sim_later(context->tail, end);
    if (context->primary)
        context->primary->tail = sim_later(context->primary->tail, end);
    if (stream->flag == CUPTI_ACTIVITY_STREAM_CREATE_FLAG_DEFAULT)
        context->blocking_tail = sim_later(context->blocking_tail, end);
}

uint64_t sim_take_turn(CUstream stream, uint64_t latency)
{
    if (!stream->ends)
        stream->ends = sim_allocate(SIM_QUEUE_DEPTH * sizeof *stream->ends);
    for (;;) {
        uint64_t now = sim_now();
        uint64_t room = sim_known(stream->ends[stream->submitted % SIM_QUEUE_DEPTH]);
        if (room <= now)
            return sim_later(now + latency,
                             sim_after(sim_ready_time(stream), sim_settings.queue_gap));
        sim_unlock();
        room = sim_max(sim_await(room), now);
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

void sim_set_times(struct sim_work *work, uint64_t start)
{
    work->operation.start = start;
    work->operation.end =
        work->hold || sim_is_promise(start) ? sim_promise() : start + work->duration;
}

/* The promise is kept last, so that whoever waits for it finds the effect under way. */
void sim_release_work(struct sim_work *work, uint64_t end)
{
    uint64_t promise = work->operation.end;
    work->operation.end = end;
    if (work->operation.kind != SIM_NOTHING)
        sim_log_operation(&work->operation);
    if (work->move.to || work->function)
        sim_apply_effect(work);
    free(work->staged);
    free(work);
    sim_keep(promise, end);
}

static void begin(void *argument)
{
    struct sim_work *work = argument;
    uint64_t start = work->operation.start = sim_known(work->operation.start);
    if (work->hold)
        work->hold(work->argument, start, work);
    else
        sim_release_work(work, start + work->duration);
}

void sim_run(const struct sim_work *work)
{
    if (work->operation.kind != SIM_NOTHING)
        sim_report_operation(&work->operation);
    if (sim_is_promise(work->operation.end)) {
        struct sim_work *copy = sim_allocate(sizeof *copy);
        *copy = *work;
        copy->host_waits = false;
        sim_stage(copy);
        sim_when(work->operation.start, begin, copy);
    } else if (work->move.to || work->function) {
        sim_apply_effect(work);
    }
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
    sim_set_times(work, sim_take_turn(stream, latency));
    operation->place = (struct sim_place){stream->context->device, stream->context->id, stream->id};
    operation->correlation = sim_current_call->correlation;
    sim_end_turn(stream, operation->end);
    sim_unlock();
    sim_run(work);
    return CUDA_SUCCESS;
}
