/* The bytes belong to the reserved addresses, so two mappings of one allocation share nothing. */
#include <stdlib.h>
#include <sys/mman.h>

#include "tests/sim/driver/memory.h"

enum {
    GRANULARITY = 2 << 20
};

static bool is_granular(size_t size)
{
    return size > 0 && size % GRANULARITY == 0;
}

DRIVER_CALL(cuMemGetAllocationGranularity)
{
    return ANSWER(p->granularity, GRANULARITY);
}

DRIVER_CALL(cuMemAddressReserve)
{
    size_t alignment = sim_max(p->alignment, GRANULARITY);
    if (!p->ptr || !is_granular(p->size))
        return CUDA_ERROR_INVALID_VALUE;
    char *start = mmap(NULL, p->size + alignment, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED)
        return CUDA_ERROR_OUT_OF_MEMORY;
    size_t before = -(uintptr_t)start % alignment;
    if (before)
        munmap(start, before);
    munmap(start + before + p->size, alignment - before);
    *p->ptr = (uintptr_t)start + before;
    return CUDA_SUCCESS;
}

DRIVER_CALL(cuMemAddressFree)
{
    return munmap(sim_pointer(p->ptr), p->size) == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

/* The handle is the kind of memory. */
DRIVER_CALL(cuMemCreate)
{
    if (!p->prop || !is_granular(p->size))
        return CUDA_ERROR_INVALID_VALUE;
    if (p->size > SIM_DEVICE_MEMORY)
        return CUDA_ERROR_OUT_OF_MEMORY;
    sim_sleep_until(sim_now() + sim_settings.allocate_call);
    return ANSWER(p->handle, p->prop->location.type == CU_MEM_LOCATION_TYPE_DEVICE
                                 ? CUPTI_ACTIVITY_MEMORY_KIND_DEVICE
                                 : CUPTI_ACTIVITY_MEMORY_KIND_PINNED);
}

DRIVER_CALL(cuMemRelease)
{
    return p->handle ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

DRIVER_CALL(cuMemMap)
{
    struct sim_block block = {.start = sim_pointer(p->ptr),
                              .size = p->size,
                              .kind = (CUpti_ActivityMemoryKind)p->handle,
                              .registered = true};
    sim_current_context(&block.context);
    return p->handle && is_granular(p->size) && sim_add_block(block) ? CUDA_SUCCESS
                                                                     : CUDA_ERROR_INVALID_VALUE;
}

DRIVER_CALL(cuMemSetAccess)
{
    bool done = mprotect(sim_pointer(p->ptr), p->size, PROT_READ | PROT_WRITE) == 0;
    return done ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

DRIVER_CALL(cuMemUnmap)
{
    char *start = sim_pointer(p->ptr);
    sim_finish_effects(UINT64_MAX - 1);
    for (char *at = start; at < start + p->size;) {
        struct sim_block block = sim_find_block(at);
        if (block.start != at)
            return CUDA_ERROR_INVALID_VALUE;
        sim_release_block(at);
        at += block.size;
    }
    madvise(start, p->size, MADV_DONTNEED);
    mprotect(start, p->size, PROT_NONE);
    return CUDA_SUCCESS;
}
