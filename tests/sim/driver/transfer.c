/* Copies and memsets: how long they take, and when they block the host. */
#include "tests/sim/driver/driver.h"

#define KIND(name) CUPTI_ACTIVITY_MEMORY_KIND_##name
#define DIRECTION(name) CUPTI_ACTIVITY_MEMCPY_KIND_##name

enum host_wait {
    FOR_NOTHING,
    FOR_STAGING, /* for earlier work on the stream, and nearly all of the copy */
    FOR_THE_END
};

static bool on_host(CUpti_ActivityMemoryKind kind)
{
    return kind == KIND(PAGEABLE) || kind == KIND(PINNED);
}

static CUresult find_box(const char *start, const struct sim_move *move, size_t pitch, size_t slice,
                         struct sim_block *block)
{
    if (!start || (move->height > 1 && pitch < move->width))
        return CUDA_ERROR_INVALID_VALUE;
    *block = sim_find_block(start);
    size_t span = (move->depth - 1) * slice + (move->height - 1) * pitch + move->width;
    bool overruns = block->start && span > block->size - (size_t)(start - block->start);
    return overruns ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

static CUpti_ActivityMemcpyKind direction_of(struct sim_block from, struct sim_block to)
{
    enum {
        HOST,
        DEVICE,
        ARRAY
    };
    static const CUpti_ActivityMemcpyKind directions[3][3] = {
        {DIRECTION(HTOH), DIRECTION(HTOD), DIRECTION(HTOA)},
        {DIRECTION(DTOH), DIRECTION(DTOD), DIRECTION(DTOA)},
        {DIRECTION(ATOH), DIRECTION(ATOD), DIRECTION(ATOA)},
    };
    int source = on_host(from.kind) ? HOST : DEVICE + (from.kind == KIND(ARRAY));
    int destination = on_host(to.kind) ? HOST : DEVICE + (to.kind == KIND(ARRAY));
    if (from.kind == KIND(DEVICE) && to.kind == KIND(DEVICE) &&
        from.context->device != to.context->device)
        return DIRECTION(PTOP);
    return directions[source][destination];
}

static uint64_t transfer_time(uint64_t bytes, bool over_bus)
{
    uint64_t rate = over_bus ? sim_settings.bus_bytes_per_us : sim_settings.device_bytes_per_us;
    return sim_settings.small_copy + bytes * 1000 / rate;
}

CUresult sim_prepare_copy(struct sim_move move, struct sim_work *work)
{
    struct sim_operation *copy = &work->operation;
    struct sim_block from;
    struct sim_block to;
    *work = (struct sim_work){.operation.bytes = move.width * move.height * move.depth};
    if (!copy->bytes)
        return CUDA_SUCCESS;
    TRY(find_box(move.from, &move, move.from_pitch, move.from_slice, &from));
    TRY(find_box(move.to, &move, move.to_pitch, move.to_slice, &to));
    copy->kind = SIM_COPY;
    copy->from = from.kind;
    copy->to = to.kind;
    copy->direction = direction_of(from, to);
    if (copy->direction == DIRECTION(PTOP)) {
        copy->source = (struct sim_place){from.context->device, from.context->id, 0};
        copy->destination = (struct sim_place){to.context->device, to.context->id, 0};
    }
    if (sim_settings.fixed_readback && copy->direction == DIRECTION(DTOH) && copy->bytes <= 8) {
        move.from = NULL;
        move.pattern = (uint64_t)sim_settings.readback;
        move.pattern_size = move.width;
    }
    work->move = move;
    work->duration = transfer_time(copy->bytes, copy->direction != DIRECTION(DTOD));
    return CUDA_SUCCESS;
}

CUresult sim_prepare_fill(struct sim_move move, struct sim_work *work)
{
    struct sim_operation *fill = &work->operation;
    struct sim_block to;
    *work = (struct sim_work){.operation.bytes = move.width * move.height * move.depth};
    if (!fill->bytes)
        return CUDA_SUCCESS;
    TRY(find_box(move.to, &move, move.to_pitch, move.to_slice, &to));
    if (to.kind == KIND(PAGEABLE))
        return CUDA_ERROR_INVALID_VALUE;
    fill->kind = SIM_MEMSET;
    fill->to = to.kind;
    fill->value = (uint32_t)move.pattern;
    work->move = move;
    work->duration = transfer_time(fill->bytes, to.kind == KIND(PINNED));
    return CUDA_SUCCESS;
}

static enum host_wait wait_of_copy(const struct sim_operation *copy)
{
    bool pageable_source = copy->from == KIND(PAGEABLE);
    if (on_host(copy->from) && on_host(copy->to))
        return FOR_THE_END;
    if (copy->asynchronous) {
        if (copy->to == KIND(PAGEABLE) && sim_settings.pageable_download_waits)
            return FOR_THE_END;
        return pageable_source && copy->bytes > sim_settings.pageable_async_limit ? FOR_STAGING
                                                                                  : FOR_NOTHING;
    }
    /* The host can read managed memory as soon as the call returns. */
    if (on_host(copy->to) || copy->from == KIND(PINNED) || copy->to == KIND(MANAGED))
        return FOR_THE_END;
    if (pageable_source)
        return FOR_STAGING;
    return sim_settings.device_copy_waits ? FOR_THE_END : FOR_NOTHING;
}

static CUresult wait_for_earlier_work(CUstream handle)
{
    CUstream stream;
    TRY(sim_lock_stream(handle, &stream));
    uint64_t end = stream->capture.graph ? 0 : sim_ready_time(stream);
    sim_unlock();
    sim_wait_for(end, 0);
    return CUDA_SUCCESS;
}

static CUresult transfer(struct sim_work *work, CUstream stream, enum host_wait wait)
{
    const struct sim_operation *operation = &work->operation;
    uint64_t earliest_return = sim_now() + sim_settings.copy_call;
    if (operation->kind == SIM_NOTHING)
        return CUDA_SUCCESS;
    if (stream == SIM_SYNCHRONOUS)
        stream = NULL;
    if (wait == FOR_STAGING)
        TRY(wait_for_earlier_work(stream));
    work->host_waits = wait != FOR_NOTHING;
    TRY(sim_submit(stream, work, sim_settings.copy_latency));
    if (work->captured || wait == FOR_NOTHING)
        sim_sleep_until(earliest_return);
    else if (wait == FOR_STAGING)
        sim_sleep_until(
            sim_max(earliest_return, sim_await(operation->end) - sim_settings.staging_lead));
    else
        sim_wait_for(operation->end, earliest_return);
    return CUDA_SUCCESS;
}

CUresult sim_copy(struct sim_move move, CUstream stream)
{
    struct sim_work work;
    TRY(sim_prepare_copy(move, &work));
    work.operation.asynchronous = stream != SIM_SYNCHRONOUS;
    return transfer(&work, stream, wait_of_copy(&work.operation));
}

CUresult sim_fill(struct sim_move move, CUstream stream)
{
    struct sim_work work;
    TRY(sim_prepare_fill(move, &work));
    work.operation.asynchronous = stream != SIM_SYNCHRONOUS;
    bool waits = !work.operation.asynchronous &&
                 (work.operation.to == KIND(PINNED) || sim_settings.device_copy_waits);
    return transfer(&work, stream, waits ? FOR_THE_END : FOR_NOTHING);
}

static CUresult check_managed(CUdeviceptr address)
{
    CUpti_ActivityMemoryKind kind = sim_find_block(sim_pointer(address)).kind;
    return kind == KIND(MANAGED) || kind == KIND(MANAGED_STATIC) ? CUDA_SUCCESS
                                                                 : CUDA_ERROR_INVALID_VALUE;
}

/* It takes time on its stream, but CUPTI's copy records do not show it. */
static CUresult prefetch(CUdeviceptr address, size_t bytes, CUstream stream)
{
    struct sim_work work = {.operation = {.kind = SIM_PREFETCH, .bytes = bytes},
                            .duration = transfer_time(bytes, true)};
    TRY(check_managed(address));
    return transfer(&work, stream, FOR_NOTHING);
}

DRIVER_CALL(cuMemPrefetchAsync)
{
    return prefetch(p->devPtr, p->count, p->hStream);
}

DRIVER_CALL(cuMemPrefetchAsync_v2)
{
    if (p->location.type == CU_MEM_LOCATION_TYPE_DEVICE)
        sim_move_to_device(sim_pointer(p->devPtr), p->count);
    return prefetch(p->devPtr, p->count, p->hStream);
}

DRIVER_CALL(cuMemAdvise)
{
    return check_managed(p->devPtr);
}

DRIVER_CALL(cuMemAdvise_v2)
{
    return check_managed(p->devPtr);
}
