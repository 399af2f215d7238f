/* Device memory is host memory, with a table that says which kind each address is. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "tests/sim/driver/memory.h"

#define KIND(name) CUPTI_ACTIVITY_MEMORY_KIND_##name

enum {
    PITCH_ALIGNMENT = 512,
    SPARE_BLOCKS = 8,
    /* Up to this size a block is touched when it is made, so that copies meet no page faults,
     * and is kept when it is freed, so that a loop gets the same address cheaply. */
    WARM_BYTES = 32 << 20
};

static struct sim_block *blocks; /* by address */
static size_t block_count;
static struct sim_block spares[SPARE_BLOCKS];
static size_t next_spare;
static size_t used_bytes;

static size_t first_ending_after(const char *address)
{
    size_t low = 0;
    size_t high = block_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (blocks[middle].start + blocks[middle].size > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

struct sim_block sim_find_block(const void *address)
{
    struct sim_block block = {.kind = KIND(PAGEABLE)};
    sim_lock();
    size_t i = first_ending_after(address);
    if (i < block_count && blocks[i].start <= (const char *)address)
        block = blocks[i];
    sim_unlock();
    return block;
}

bool sim_add_block(struct sim_block block)
{
    sim_lock();
    size_t i = first_ending_after(block.start);
    bool fits = i == block_count || blocks[i].start >= block.start + block.size;
    if (fits) {
        blocks = sim_resize(blocks, (block_count + 1) * sizeof *blocks);
        memmove(blocks + i + 1, blocks + i, (block_count++ - i) * sizeof *blocks);
        blocks[i] = block;
        used_bytes += block.size;
    }
    sim_unlock();
    return fits;
}

static char *obtain(size_t size)
{
    char *start = NULL;
    sim_lock();
    bool fits = size <= SIM_DEVICE_MEMORY && used_bytes + size <= SIM_DEVICE_MEMORY;
    for (size_t i = 0; i < SPARE_BLOCKS && fits && !start; i++) {
        if (spares[i].size == size) {
            start = spares[i].start;
            spares[i].size = 0;
        }
    }
    sim_unlock();
    if (start || !fits)
        return start;
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | (size <= WARM_BYTES ? MAP_POPULATE : MAP_NORESERVE);
    start = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    return start == MAP_FAILED ? NULL : start;
}

/* Locked. */
static void remove_block(size_t i)
{
    struct sim_block block = blocks[i];
    memmove(blocks + i, blocks + i + 1, (--block_count - i) * sizeof *blocks);
    used_bytes -= block.size;
    if (block.registered)
        return;
    if (block.size <= WARM_BYTES) {
        struct sim_block *spare = &spares[next_spare++ % SPARE_BLOCKS];
        struct sim_block oldest = *spare;
        *spare = block;
        block = oldest;
    }
    if (block.size)
        munmap(block.start, block.size);
}

void sim_release_block(void *start)
{
    sim_lock();
    size_t i = first_ending_after(start);
    if (i < block_count && blocks[i].start == start)
        remove_block(i);
    sim_unlock();
}

void sim_free_context_memory(CUcontext context)
{
    sim_lock();
    for (size_t i = block_count; i-- > 0;)
        if (blocks[i].context == context)
            remove_block(i);
    sim_unlock();
}

void *sim_allocate_variable(size_t size, bool managed)
{
    struct sim_block block = {sim_allocate(size), size,
                              managed ? KIND(MANAGED_STATIC) : KIND(DEVICE_STATIC), NULL, true};
    sim_add_block(block);
    return block.start;
}

/* `answer` is a void ** or a CUdeviceptr *. */
static CUresult allocate(void *answer, size_t size, CUpti_ActivityMemoryKind kind)
{
    uint64_t now = sim_now();
    struct sim_block block = {.size = size, .kind = kind};
    TRY(sim_current_context(&block.context));
    if (!answer || !size)
        return CUDA_ERROR_INVALID_VALUE;
    block.start = obtain(size);
    if (!block.start)
        return CUDA_ERROR_OUT_OF_MEMORY;
    sim_add_block(block);
    memcpy(answer, (const void *)&block.start, sizeof block.start);
    sim_sleep_until(now + sim_settings.allocate_call);
    return CUDA_SUCCESS;
}

static CUresult free_block(struct sim_block block)
{
    if (sim_settings.free_waits)
        TRY(sim_wait_for_context(block.context, sim_settings.device_sync_call));
    else
        sim_finish_effects(UINT64_MAX - 1);
    sim_release_block(block.start);
    return CUDA_SUCCESS;
}

static bool is_device_allocation(struct sim_block block, CUdeviceptr address)
{
    return block.start == sim_pointer(address) &&
           (block.kind == KIND(DEVICE) || block.kind == KIND(MANAGED));
}

DRIVER_CALL(cuMemAlloc_v2)
{
    return allocate(p->dptr, p->bytesize, KIND(DEVICE));
}

DRIVER_CALL(cuMemAllocPitch_v2)
{
    TRY(ANSWER(p->pPitch,
               (p->WidthInBytes + PITCH_ALIGNMENT - 1) / PITCH_ALIGNMENT * PITCH_ALIGNMENT));
    return allocate(p->dptr, *p->pPitch * p->Height, KIND(DEVICE));
}

DRIVER_CALL(cuMemAllocManaged)
{
    return allocate(p->dptr, p->bytesize, KIND(MANAGED));
}

DRIVER_CALL(cuMemAllocHost_v2)
{
    return allocate((void *)p->pp, p->bytesize, KIND(PINNED));
}

DRIVER_CALL(cuMemHostAlloc)
{
    return allocate((void *)p->pp, p->bytesize, KIND(PINNED));
}

DRIVER_CALL(cuMemAllocAsync)
{
    return allocate(p->dptr, p->bytesize, KIND(DEVICE));
}

DRIVER_CALL(cuMemAllocFromPoolAsync)
{
    return p->pool ? allocate(p->dptr, p->bytesize, KIND(DEVICE)) : CUDA_ERROR_INVALID_VALUE;
}

DRIVER_CALL(cuMemFree_v2)
{
    struct sim_block block = sim_find_block(sim_pointer(p->dptr));
    if (!p->dptr)
        return CUDA_SUCCESS;
    return is_device_allocation(block, p->dptr) ? free_block(block) : CUDA_ERROR_INVALID_VALUE;
}

DRIVER_CALL(cuMemFreeAsync)
{
    struct sim_work work = {.function = sim_release_block, .argument = sim_pointer(p->dptr)};
    CUstream stream;
    if (!is_device_allocation(sim_find_block(work.argument), p->dptr))
        return CUDA_ERROR_INVALID_VALUE;
    TRY(sim_lock_stream(p->hStream, &stream));
    bool captured = stream->capture.graph != NULL;
    sim_set_times(&work, sim_ready_time(stream));
    sim_unlock();
    if (captured)
        return CUDA_SUCCESS; /* the graph needs it for as long as it may be launched */
    if (!sim_is_promise(work.operation.start) && sim_effects_done(work.operation.start))
        sim_release_block(work.argument);
    else
        sim_run(&work);
    return CUDA_SUCCESS;
}

DRIVER_CALL(cuMemFreeHost)
{
    struct sim_block block = sim_find_block(p->p);
    if (block.start != p->p || block.kind != KIND(PINNED) || block.registered)
        return CUDA_ERROR_INVALID_VALUE;
    return free_block(block);
}

DRIVER_CALL(cuMemHostRegister_v2)
{
    struct sim_block block = {p->p, p->bytesize, KIND(PINNED), NULL, true};
    TRY(sim_current_context(&block.context));
    if (!p->p || !p->bytesize)
        return CUDA_ERROR_INVALID_VALUE;
    return sim_add_block(block) ? CUDA_SUCCESS : CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
}

DRIVER_CALL(cuMemHostUnregister)
{
    struct sim_block block = sim_find_block(p->p);
    if (block.start != p->p || block.kind != KIND(PINNED) || !block.registered)
        return CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
    return free_block(block);
}

DRIVER_CALL(cuMemHostGetDevicePointer_v2)
{
    if (sim_find_block(p->p).kind != KIND(PINNED))
        return CUDA_ERROR_INVALID_VALUE;
    return ANSWER(p->pdptr, (uintptr_t)p->p);
}

DRIVER_CALL(cuMemGetAddressRange_v2)
{
    struct sim_block block = sim_find_block(sim_pointer(p->dptr));
    if (block.kind == KIND(PAGEABLE))
        return CUDA_ERROR_NOT_FOUND;
    if (p->pbase)
        *p->pbase = (uintptr_t)block.start;
    if (p->psize)
        *p->psize = block.size;
    return CUDA_SUCCESS;
}

DRIVER_CALL(cuMemGetInfo_v2)
{
    sim_lock();
    size_t used = used_bytes;
    sim_unlock();
    TRY(ANSWER(p->free, used < SIM_DEVICE_MEMORY ? SIM_DEVICE_MEMORY - used : 0));
    return ANSWER(p->total, SIM_DEVICE_MEMORY);
}

static size_t channel_bytes(CUarray_format format)
{
    switch (format) {
    case CU_AD_FORMAT_UNSIGNED_INT8:
    case CU_AD_FORMAT_SIGNED_INT8:
        return 1;
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF:
        return 2;
    default:
        return 4;
    }
}

DRIVER_CALL(cuArray3DCreate_v2)
{
    const CUDA_ARRAY3D_DESCRIPTOR *d = p->pAllocateArray;
    if (!d || !p->pHandle)
        return CUDA_ERROR_INVALID_VALUE;
    struct CUarray_st array = {NULL, d->Width * d->NumChannels * channel_bytes(d->Format),
                               sim_max(d->Height, 1), *d};
    TRY(allocate((void *)&array.data, array.pitch * array.height * sim_max(d->Depth, 1),
                 KIND(ARRAY)));
    *p->pHandle = sim_allocate(sizeof array);
    **p->pHandle = array;
    return CUDA_SUCCESS;
}

DRIVER_CALL(cuArray3DGetDescriptor_v2)
{
    return p->hArray ? ANSWER(p->pArrayDescriptor, p->hArray->description)
                     : CUDA_ERROR_INVALID_HANDLE;
}

DRIVER_CALL(cuArrayDestroy)
{
    if (!p->hArray)
        return CUDA_ERROR_INVALID_HANDLE;
    TRY(free_block(sim_find_block(p->hArray->data)));
    free(p->hArray);
    return CUDA_SUCCESS;
}

DRIVER_CALL(cuPointerGetAttribute)
{
    struct sim_block block = sim_find_block(sim_pointer(p->ptr));
    if (block.kind == KIND(PAGEABLE))
        return CUDA_ERROR_INVALID_VALUE;
    switch (p->attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        return ANSWER((CUcontext *)p->data, block.context);
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        return ANSWER((unsigned *)p->data,
                      block.kind == KIND(PINNED) ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
        return ANSWER((CUdeviceptr *)p->data, p->ptr);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        return ANSWER((unsigned *)p->data,
                      block.kind == KIND(MANAGED) || block.kind == KIND(MANAGED_STATIC));
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        return ANSWER((int *)p->data, block.context ? (int)block.context->device : 0);
    default:
        return (CUresult)sim_not_simulated("this pointer attribute");
    }
}
