/* Allocations of every kind. */
#include "tests/sim/runtime/runtime.h"

/* The runtime allows an allocation of nothing; the driver does not. */
#define ALLOCATE(pointer, size, ...) \
    TRY(sim_use_context());          \
    return (size) ? DRIVER(__VA_ARGS__) : ANSWER(pointer, NULL)

#define RELEASE(pointer, ...) \
    TRY(sim_use_context());   \
    return (pointer) ? DRIVER(__VA_ARGS__) : cudaSuccess

RUNTIME_CALL(cudaMalloc_v3020)
{
    ALLOCATE(p->devPtr, p->size, cuMemAlloc_v2, (CUdeviceptr *)p->devPtr, p->size);
}

RUNTIME_CALL(cudaMallocManaged_v6000)
{
    ALLOCATE(p->devPtr, p->size, cuMemAllocManaged, (CUdeviceptr *)p->devPtr, p->size, p->flags);
}

RUNTIME_CALL(cudaMallocPitch_v3020)
{
    ALLOCATE(p->devPtr, p->width && p->height, cuMemAllocPitch_v2, (CUdeviceptr *)p->devPtr,
             p->pitch, p->width, p->height, 4);
}

RUNTIME_CALL(cudaMallocHost_v3020)
{
    ALLOCATE(p->ptr, p->size, cuMemHostAlloc, p->ptr, p->size, 0);
}

RUNTIME_CALL(cudaHostAlloc_v3020)
{
    ALLOCATE(p->pHost, p->size, cuMemHostAlloc, p->pHost, p->size, p->flags);
}

RUNTIME_CALL(cudaMallocAsync_v11020)
{
    ALLOCATE(p->devPtr, p->size, cuMemAllocAsync, (CUdeviceptr *)p->devPtr, p->size, p->hStream);
}

RUNTIME_CALL(cudaMallocFromPoolAsync_v11020)
{
    ALLOCATE(p->ptr, p->size, cuMemAllocFromPoolAsync, (CUdeviceptr *)p->ptr, p->size, p->memPool,
             p->stream);
}

RUNTIME_CALL(cudaMalloc3D_v3020)
{
    struct cudaPitchedPtr *box = p->pitchedDevPtr;
    TRY(ANSWER(box, ((struct cudaPitchedPtr){NULL, 0, p->extent.width, p->extent.height})));
    return sim_cudaMallocPitch_v3020(&(cudaMallocPitch_v3020_params){
        &box->ptr, &box->pitch, p->extent.width, p->extent.height * p->extent.depth});
}

RUNTIME_CALL(cudaFree_v3020)
{
    RELEASE(p->devPtr, cuMemFree_v2, sim_address(p->devPtr));
}

RUNTIME_CALL(cudaFreeAsync_v11020)
{
    RELEASE(p->devPtr, cuMemFreeAsync, sim_address(p->devPtr), p->hStream);
}

RUNTIME_CALL(cudaFreeHost_v3020)
{
    RELEASE(p->ptr, cuMemFreeHost, p->ptr);
}

RUNTIME_CALL(cudaFreeArray_v3020)
{
    RELEASE(p->array, cuArrayDestroy, (CUarray)p->array);
}

SIM_EXPORT struct cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w,
                                                              enum cudaChannelFormatKind f)
{
    return (struct cudaChannelFormatDesc){x, y, z, w, f};
}

RUNTIME_CALL(cudaMalloc3DArray_v3020)
{
    const struct cudaChannelFormatDesc *d = p->desc;
    if (!d || d->x <= 0)
        return cudaErrorInvalidValue;
    CUDA_ARRAY3D_DESCRIPTOR array = {p->extent.width,
                                     p->extent.height,
                                     p->extent.depth,
                                     CU_AD_FORMAT_UNSIGNED_INT32,
                                     (unsigned)((d->x + d->y + d->z + d->w) / d->x),
                                     p->flags};
    if (d->x < 32)
        array.Format = d->x == 8 ? CU_AD_FORMAT_UNSIGNED_INT8 : CU_AD_FORMAT_UNSIGNED_INT16;
    FORWARD(cuArray3DCreate_v2, (CUarray *)p->array, &array);
}

RUNTIME_CALL(cudaMallocArray_v3020)
{
    return sim_cudaMalloc3DArray_v3020(
        &(cudaMalloc3DArray_v3020_params){p->array, p->desc, {p->width, p->height, 0}, p->flags});
}

RUNTIME_CALL(cudaHostRegister_v4000)
{
    FORWARD(cuMemHostRegister_v2, p->ptr, p->size, p->flags);
}

RUNTIME_CALL(cudaHostUnregister_v4000)
{
    FORWARD(cuMemHostUnregister, p->ptr);
}

RUNTIME_CALL(cudaHostGetDevicePointer_v3020)
{
    FORWARD(cuMemHostGetDevicePointer_v2, (CUdeviceptr *)p->pDevice, p->pHost, p->flags);
}

RUNTIME_CALL(cudaMemGetInfo_v3020)
{
    FORWARD(cuMemGetInfo_v2, p->free, p->total);
}

RUNTIME_CALL(cudaMemPrefetchAsync_v12020)
{
    FORWARD(cuMemPrefetchAsync_v2, sim_address(p->devPtr), p->count,
            (CUmemLocation){(CUmemLocationType)p->location.type, p->location.id}, p->flags,
            p->stream);
}

RUNTIME_CALL(cudaMemAdvise_v12020)
{
    FORWARD(cuMemAdvise_v2, sim_address(p->devPtr), p->count, (CUmem_advise)p->advice,
            (CUmemLocation){(CUmemLocationType)p->location.type, p->location.id});
}

RUNTIME_CALL(cudaGetSymbolAddress_v3020)
{
    size_t size;
    return sim_find_variable(p->symbol, (char **)p->devPtr, &size);
}

RUNTIME_CALL(cudaGetSymbolSize_v3020)
{
    char *address;
    return sim_find_variable(p->symbol, &address, p->size);
}

RUNTIME_CALL(cudaPointerGetAttributes_v4000)
{
    struct cudaPointerAttributes *a = p->attributes;
    CUdeviceptr address = sim_address(p->ptr);
    unsigned type;
    unsigned managed;
    TRY(sim_use_driver());
    if (!a)
        return cudaErrorInvalidValue;
    /* Field by field: the struct is shorter in CUDA 12. */
    a->type = cudaMemoryTypeUnregistered;
    a->device = cudaInvalidDeviceId;
    a->devicePointer = NULL;
    a->hostPointer = (void *)p->ptr;
    if (DRIVER(cuPointerGetAttribute, &type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address))
        return cudaSuccess;
    TRY(DRIVER(cuPointerGetAttribute, &managed, CU_POINTER_ATTRIBUTE_IS_MANAGED, address));
    a->type = managed ? cudaMemoryTypeManaged : (enum cudaMemoryType)type;
    a->devicePointer = (void *)p->ptr;
    if (a->type == cudaMemoryTypeDevice)
        a->hostPointer = NULL;
    return DRIVER(cuPointerGetAttribute, &a->device, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, address);
}

/* Pools keep no memory of their own here, so one handle serves for all. */
static char pool;

RUNTIME_CALL(cudaDeviceGetDefaultMemPool_v11020)
{
    TRY(sim_use_context());
    return ANSWER(p->memPool, (cudaMemPool_t)&pool);
}

RUNTIME_CALL(cudaDeviceGetMemPool_v11020)
{
    TRY(sim_use_context());
    return ANSWER(p->memPool, (cudaMemPool_t)&pool);
}

RUNTIME_CALL(cudaMemPoolCreate_v11020)
{
    TRY(sim_use_context());
    return ANSWER(p->memPool, (cudaMemPool_t)&pool);
}

RUNTIME_CALL(cudaMemPoolSetAttribute_v11020)
{
    return p->memPool ? sim_use_context() : cudaErrorInvalidValue;
}

RUNTIME_CALL(cudaMemPoolTrimTo_v11020)
{
    return p->memPool ? sim_use_context() : cudaErrorInvalidValue;
}

RUNTIME_CALL(cudaMemPoolDestroy_v11020)
{
    return p->memPool ? sim_use_context() : cudaErrorInvalidValue;
}

/* A mipmapped array is its largest level alone. */
RUNTIME_CALL(cudaMallocMipmappedArray_v5000)
{
    return sim_cudaMalloc3DArray_v3020(&(cudaMalloc3DArray_v3020_params){
        (cudaArray_t *)p->mipmappedArray, p->desc, p->extent, p->flags});
}

RUNTIME_CALL(cudaFreeMipmappedArray_v5000)
{
    RELEASE(p->mipmappedArray, cuArrayDestroy, (CUarray)p->mipmappedArray);
}

RUNTIME_CALL(cudaMemPrefetchBatchAsync_v13000)
{
    TRY(sim_use_context());
    if (!p->dptrs || !p->sizes)
        return cudaErrorInvalidValue;
    for (size_t i = 0; i < p->count; i++)
        TRY(DRIVER(cuMemPrefetchAsync_v2, sim_address(p->dptrs[i]), p->sizes[i], (CUmemLocation){0},
                   0, p->stream));
    return cudaSuccess;
}
