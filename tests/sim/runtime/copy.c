/* Copies and memsets, each turned into the driver call that NVIDIA's runtime would use. */
#include "tests/sim/runtime/runtime.h"

static cudaError_t check_kind(enum cudaMemcpyKind kind)
{
    TRY(sim_use_context());
    return (unsigned)kind > cudaMemcpyDefault ? cudaErrorInvalidMemcpyDirection : cudaSuccess;
}

#define EITHER(synchronous, asynchronous, ...)                    \
    (stream == SIM_SYNCHRONOUS ? DRIVER(synchronous, __VA_ARGS__) \
                               : DRIVER(asynchronous, __VA_ARGS__, stream))

static cudaError_t copy(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind,
                        cudaStream_t stream)
{
    TRY(check_kind(kind));
    switch (kind) {
    case cudaMemcpyHostToDevice:
        return EITHER(cuMemcpyHtoD_v2, cuMemcpyHtoDAsync_v2, sim_address(to), from, bytes);
    case cudaMemcpyDeviceToHost:
        return EITHER(cuMemcpyDtoH_v2, cuMemcpyDtoHAsync_v2, to, sim_address(from), bytes);
    case cudaMemcpyDeviceToDevice:
        return EITHER(cuMemcpyDtoD_v2, cuMemcpyDtoDAsync_v2, sim_address(to), sim_address(from),
                      bytes);
    default:
        return EITHER(cuMemcpy, cuMemcpyAsync, sim_address(to), sim_address(from), bytes);
    }
}

static cudaError_t copy_symbol(const void *symbol, size_t offset, bool upload, const void *other,
                               size_t bytes, enum cudaMemcpyKind kind, cudaStream_t stream)
{
    enum cudaMemcpyKind usual = upload ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost;
    char *variable;
    size_t size;
    TRY(sim_find_variable(symbol, &variable, &size));
    if (offset > size || bytes > size - offset)
        return cudaErrorInvalidValue;
    if (kind != usual && kind != cudaMemcpyDeviceToDevice && kind != cudaMemcpyDefault)
        return cudaErrorInvalidMemcpyDirection;
    if (upload)
        return copy(variable + offset, other, bytes, kind, stream);
    return copy((void *)other, variable + offset, bytes, kind, stream);
}

static cudaError_t copy_peer(void *to, int to_device, const void *from, int from_device,
                             size_t bytes, cudaStream_t stream)
{
    CUcontext to_context;
    CUcontext from_context;
    TRY(sim_use_context());
    TRY(sim_primary_context(to_device, &to_context));
    TRY(sim_primary_context(from_device, &from_context));
    return EITHER(cuMemcpyPeer, cuMemcpyPeerAsync, sim_address(to), to_context, sim_address(from),
                  from_context, bytes);
}

struct plane {
    const void *pointer;
    size_t pitch;
    cudaArray_const_t array;
    size_t x, y;
};
#define LINEAR(address, row_pitch) ((struct plane){address, row_pitch, NULL, 0, 0})
#define ARRAY(array, x, y) ((struct plane){NULL, 0, array, x, y})

static CUmemorytype memory_type(cudaArray_const_t array)
{
    return array ? CU_MEMORYTYPE_ARRAY : CU_MEMORYTYPE_UNIFIED;
}

static cudaError_t copy_2d(struct plane to, struct plane from, size_t width, size_t height,
                           enum cudaMemcpyKind kind, cudaStream_t stream)
{
    TRY(check_kind(kind));
    if (height > 1 && ((!to.array && to.pitch < width) || (!from.array && from.pitch < width)))
        return cudaErrorInvalidPitchValue;
    CUDA_MEMCPY2D c = {.srcXInBytes = from.x,
                       .srcY = from.y,
                       .srcMemoryType = memory_type(from.array),
                       .srcDevice = sim_address(from.pointer),
                       .srcArray = (CUarray)from.array,
                       .srcPitch = from.pitch,
                       .dstXInBytes = to.x,
                       .dstY = to.y,
                       .dstMemoryType = memory_type(to.array),
                       .dstDevice = sim_address(to.pointer),
                       .dstArray = (CUarray)to.array,
                       .dstPitch = to.pitch,
                       .WidthInBytes = width,
                       .Height = height};
    return EITHER(cuMemcpy2DUnaligned_v2, cuMemcpy2DAsync_v2, &c);
}

/* Widths and positions count an array's elements, and bytes elsewhere. */
static size_t element_bytes(cudaArray_t array)
{
    CUDA_ARRAY3D_DESCRIPTOR d;
    if (!array || DRIVER(cuArray3DGetDescriptor_v2, &d, (CUarray)array))
        return 1;
    return (size_t)d.NumChannels * (d.Format == CU_AD_FORMAT_UNSIGNED_INT32 ? 4 : d.Format);
}

cudaError_t sim_describe_3d(const struct cudaMemcpy3DParms *c, CUDA_MEMCPY3D *description)
{
    TRY(c ? check_kind(c->kind) : cudaErrorInvalidValue);
    size_t from_element = element_bytes(c->srcArray);
    size_t to_element = element_bytes(c->dstArray);
    *description =
        (CUDA_MEMCPY3D){.srcXInBytes = c->srcPos.x * from_element,
                        .srcY = c->srcPos.y,
                        .srcZ = c->srcPos.z,
                        .srcMemoryType = memory_type(c->srcArray),
                        .srcDevice = sim_address(c->srcPtr.ptr),
                        .srcArray = (CUarray)c->srcArray,
                        .srcPitch = c->srcPtr.pitch,
                        .srcHeight = c->srcPtr.ysize,
                        .dstXInBytes = c->dstPos.x * to_element,
                        .dstY = c->dstPos.y,
                        .dstZ = c->dstPos.z,
                        .dstMemoryType = memory_type(c->dstArray),
                        .dstDevice = sim_address(c->dstPtr.ptr),
                        .dstArray = (CUarray)c->dstArray,
                        .dstPitch = c->dstPtr.pitch,
                        .dstHeight = c->dstPtr.ysize,
                        .WidthInBytes = c->extent.width * sim_max(from_element, to_element),
                        .Height = c->extent.height,
                        .Depth = c->extent.depth};
    return cudaSuccess;
}

static cudaError_t copy_3d(const struct cudaMemcpy3DParms *parameters, cudaStream_t stream)
{
    CUDA_MEMCPY3D c;
    TRY(sim_describe_3d(parameters, &c));
    return EITHER(cuMemcpy3D_v2, cuMemcpy3DAsync_v2, &c);
}

static cudaError_t copy_3d_peer(const struct cudaMemcpy3DPeerParms *c, cudaStream_t stream)
{
    if (!c)
        return cudaErrorInvalidValue;
    return copy_3d(&(struct cudaMemcpy3DParms){c->srcArray, c->srcPos, c->srcPtr, c->dstArray,
                                               c->dstPos, c->dstPtr, c->extent, cudaMemcpyDefault},
                   stream);
}

static cudaError_t fill(void *to, int value, size_t bytes, cudaStream_t stream)
{
    TRY(sim_use_context());
    return EITHER(cuMemsetD8_v2, cuMemsetD8Async, sim_address(to), (unsigned char)value, bytes);
}

static cudaError_t fill_2d(void *to, size_t pitch, int value, size_t width, size_t height,
                           cudaStream_t stream)
{
    TRY(sim_use_context());
    return EITHER(cuMemsetD2D8_v2, cuMemsetD2D8Async, sim_address(to), pitch, (unsigned char)value,
                  width, height);
}

static cudaError_t fill_3d(struct cudaPitchedPtr to, int value, struct cudaExtent extent,
                           cudaStream_t stream)
{
    if (extent.height == to.ysize)
        return fill_2d(to.ptr, to.pitch, value, extent.width, extent.height * extent.depth, stream);
    for (size_t z = 0; z < extent.depth; z++)
        TRY(fill_2d((char *)to.ptr + z * to.pitch * to.ysize, to.pitch, value, extent.width,
                    extent.height, stream));
    return cudaSuccess;
}

RUNTIME_CALL(cudaMemcpy_v3020)
{
    return copy(p->dst, p->src, p->count, p->kind, SIM_SYNCHRONOUS);
}

RUNTIME_CALL(cudaMemcpyAsync_v3020)
{
    return copy(p->dst, p->src, p->count, p->kind, p->stream);
}

RUNTIME_CALL(cudaMemcpyToSymbol_v3020)
{
    return copy_symbol(p->symbol, p->offset, true, p->src, p->count, p->kind, SIM_SYNCHRONOUS);
}

RUNTIME_CALL(cudaMemcpyToSymbolAsync_v3020)
{
    return copy_symbol(p->symbol, p->offset, true, p->src, p->count, p->kind, p->stream);
}

RUNTIME_CALL(cudaMemcpyFromSymbol_v3020)
{
    return copy_symbol(p->symbol, p->offset, false, p->dst, p->count, p->kind, SIM_SYNCHRONOUS);
}

RUNTIME_CALL(cudaMemcpyFromSymbolAsync_v3020)
{
    return copy_symbol(p->symbol, p->offset, false, p->dst, p->count, p->kind, p->stream);
}

RUNTIME_CALL(cudaMemcpyPeer_v4000)
{
    return copy_peer(p->dst, p->dstDevice, p->src, p->srcDevice, p->count, SIM_SYNCHRONOUS);
}

RUNTIME_CALL(cudaMemcpyPeerAsync_v4000)
{
    return copy_peer(p->dst, p->dstDevice, p->src, p->srcDevice, p->count, p->stream);
}

RUNTIME_CALL(cudaMemcpy2D_v3020)
{
    return copy_2d(LINEAR(p->dst, p->dpitch), LINEAR(p->src, p->spitch), p->width, p->height,
                   p->kind, SIM_SYNCHRONOUS);
}

RUNTIME_CALL(cudaMemcpy2DAsync_v3020)
{
    return copy_2d(LINEAR(p->dst, p->dpitch), LINEAR(p->src, p->spitch), p->width, p->height,
                   p->kind, p->stream);
}

RUNTIME_CALL(cudaMemcpy2DToArray_v3020)
{
    return copy_2d(ARRAY(p->dst, p->wOffset, p->hOffset), LINEAR(p->src, p->spitch), p->width,
                   p->height, p->kind, SIM_SYNCHRONOUS);
}

RUNTIME_CALL(cudaMemcpy2DToArrayAsync_v3020)
{
    return copy_2d(ARRAY(p->dst, p->wOffset, p->hOffset), LINEAR(p->src, p->spitch), p->width,
                   p->height, p->kind, p->stream);
}

RUNTIME_CALL(cudaMemcpy2DFromArray_v3020)
{
    return copy_2d(LINEAR(p->dst, p->dpitch), ARRAY(p->src, p->wOffset, p->hOffset), p->width,
                   p->height, p->kind, SIM_SYNCHRONOUS);
}

RUNTIME_CALL(cudaMemcpy2DFromArrayAsync_v3020)
{
    return copy_2d(LINEAR(p->dst, p->dpitch), ARRAY(p->src, p->wOffset, p->hOffset), p->width,
                   p->height, p->kind, p->stream);
}

RUNTIME_CALL(cudaMemcpyToArray_v3020)
{
    return copy_2d(ARRAY(p->dst, p->wOffset, p->hOffset), LINEAR(p->src, 0), p->count, 1, p->kind,
                   SIM_SYNCHRONOUS);
}

RUNTIME_CALL(cudaMemcpyToArrayAsync_v3020)
{
    return copy_2d(ARRAY(p->dst, p->wOffset, p->hOffset), LINEAR(p->src, 0), p->count, 1, p->kind,
                   p->stream);
}

RUNTIME_CALL(cudaMemcpyFromArray_v3020)
{
    return copy_2d(LINEAR(p->dst, 0), ARRAY(p->src, p->wOffset, p->hOffset), p->count, 1, p->kind,
                   SIM_SYNCHRONOUS);
}

RUNTIME_CALL(cudaMemcpyFromArrayAsync_v3020)
{
    return copy_2d(LINEAR(p->dst, 0), ARRAY(p->src, p->wOffset, p->hOffset), p->count, 1, p->kind,
                   p->stream);
}

RUNTIME_CALL(cudaMemcpy3D_v3020)
{
    return copy_3d(p->p, SIM_SYNCHRONOUS);
}

RUNTIME_CALL(cudaMemcpy3DAsync_v3020)
{
    return copy_3d(p->p, p->stream);
}

RUNTIME_CALL(cudaMemcpy3DPeer_v4000)
{
    return copy_3d_peer(p->p, SIM_SYNCHRONOUS);
}

RUNTIME_CALL(cudaMemcpy3DPeerAsync_v4000)
{
    return copy_3d_peer(p->p, p->stream);
}

RUNTIME_CALL(cudaMemset_v3020)
{
    return fill(p->devPtr, p->value, p->count, SIM_SYNCHRONOUS);
}

RUNTIME_CALL(cudaMemsetAsync_v3020)
{
    return fill(p->devPtr, p->value, p->count, p->stream);
}

RUNTIME_CALL(cudaMemset2D_v3020)
{
    return fill_2d(p->devPtr, p->pitch, p->value, p->width, p->height, SIM_SYNCHRONOUS);
}

RUNTIME_CALL(cudaMemset2DAsync_v3020)
{
    return fill_2d(p->devPtr, p->pitch, p->value, p->width, p->height, p->stream);
}

RUNTIME_CALL(cudaMemset3D_v3020)
{
    return fill_3d(p->pitchedDevPtr, p->value, p->extent, SIM_SYNCHRONOUS);
}

RUNTIME_CALL(cudaMemset3DAsync_v3020)
{
    return fill_3d(p->pitchedDevPtr, p->value, p->extent, p->stream);
}

RUNTIME_CALL(cudaMemcpy2DArrayToArray_v3020)
{
    return copy_2d(ARRAY(p->dst, p->wOffsetDst, p->hOffsetDst),
                   ARRAY(p->src, p->wOffsetSrc, p->hOffsetSrc), p->width, p->height, p->kind,
                   SIM_SYNCHRONOUS);
}

RUNTIME_CALL(cudaMemcpyArrayToArray_v3020)
{
    return copy_2d(ARRAY(p->dst, p->wOffsetDst, p->hOffsetDst),
                   ARRAY(p->src, p->wOffsetSrc, p->hOffsetSrc), p->count, 1, p->kind,
                   SIM_SYNCHRONOUS);
}

RUNTIME_CALL(cudaMemcpyBatchAsync_v13000)
{
    FORWARD(cuMemcpyBatchAsync_v2, (CUdeviceptr *)p->dsts, (CUdeviceptr *)p->srcs,
            (size_t *)p->sizes, p->count, (CUmemcpyAttributes *)p->attrs, p->attrsIdxs, p->numAttrs,
            p->stream);
}

RUNTIME_CALL(cudaMemcpy3DBatchAsync_v13000)
{
    FORWARD(cuMemcpy3DBatchAsync_v2, p->numOps, (CUDA_MEMCPY3D_BATCH_OP *)p->opList, p->flags,
            p->stream);
}
