/* The many spellings of a copy and a memset, each reduced to a box of bytes. */
#include "tests/sim/driver/driver.h"

static CUresult copy(void *to, const void *from, size_t bytes, CUstream stream)
{
    return sim_copy(
        (struct sim_move){.to = to, .from = from, .width = bytes, .height = 1, .depth = 1}, stream);
}

/* Null, which no copy accepts, for an address that the device does not know. */
static char *on_device(CUdeviceptr address)
{
    return sim_find_block(sim_pointer(address)).start ? sim_pointer(address) : NULL;
}

struct side {
    CUmemorytype type;
    const void *host;
    CUdeviceptr device;
    CUarray array;
    size_t x, y, z, pitch, height;
};

static char *corner(struct side side, size_t *pitch, size_t *slice)
{
    char *base = side.type == CU_MEMORYTYPE_HOST ? (char *)side.host : sim_pointer(side.device);
    if (side.type == CU_MEMORYTYPE_ARRAY) {
        if (!side.array)
            return NULL;
        base = side.array->data;
        side.pitch = side.array->pitch;
        side.height = side.array->height;
    }
    *pitch = side.pitch;
    *slice = side.pitch * side.height;
    return base ? base + side.z * *slice + side.y * *pitch + side.x : NULL;
}

#define SIDE(c, end, z, height)                                                             \
    ((struct side){(c)->end##MemoryType, (c)->end##Host, (c)->end##Device, (c)->end##Array, \
                   (c)->end##XInBytes, (c)->end##Y, z, (c)->end##Pitch, height})

static struct sim_move box(struct side to, struct side from, size_t width, size_t height,
                           size_t depth)
{
    struct sim_move move = {.width = width, .height = height, .depth = depth};
    move.to = corner(to, &move.to_pitch, &move.to_slice);
    move.from = corner(from, &move.from_pitch, &move.from_slice);
    return move;
}

#define BOX_3D(c)                                                                         \
    box(SIDE(c, dst, (c)->dstZ, (c)->dstHeight), SIDE(c, src, (c)->srcZ, (c)->srcHeight), \
        (c)->WidthInBytes, (c)->Height, (c)->Depth)

struct sim_move sim_move_3d(const CUDA_MEMCPY3D *c)
{
    return BOX_3D(c);
}

static CUresult copy_2d(const CUDA_MEMCPY2D *c, CUstream stream)
{
    if (!c)
        return CUDA_ERROR_INVALID_VALUE;
    return sim_copy(box(SIDE(c, dst, 0, 0), SIDE(c, src, 0, 0), c->WidthInBytes, c->Height, 1),
                    stream);
}

static CUresult copy_3d(const CUDA_MEMCPY3D *c, CUstream stream)
{
    return c ? sim_copy(sim_move_3d(c), stream) : CUDA_ERROR_INVALID_VALUE;
}

static CUresult copy_3d_peer(const CUDA_MEMCPY3D_PEER *c, CUstream stream)
{
    return c ? sim_copy(BOX_3D(c), stream) : CUDA_ERROR_INVALID_VALUE;
}

static CUresult fill(CUdeviceptr to, size_t pitch, uint32_t value, size_t value_size, size_t count,
                     size_t height, CUstream stream)
{
    return sim_fill((struct sim_move){.to = sim_pointer(to),
                                      .width = count * value_size,
                                      .height = height,
                                      .depth = 1,
                                      .to_pitch = pitch,
                                      .pattern = value,
                                      .pattern_size = value_size},
                    stream);
}

static bool takes_batches(CUstream stream)
{
    return stream != CU_STREAM_LEGACY && (stream || sim_current_call->per_thread);
}

static struct side batch_side(const CUmemcpy3DOperand *operand, const CUextent3D *extent,
                              size_t element)
{
    if (operand->type == CU_MEMCPY_OPERAND_TYPE_ARRAY) {
        const CUoffset3D *at = &operand->op.array.offset;
        return (struct side){CU_MEMORYTYPE_ARRAY,
                             .array = operand->op.array.array,
                             at->x * element,
                             at->y,
                             at->z,
                             0,
                             0};
    }
    return (struct side){CU_MEMORYTYPE_UNIFIED, .device = operand->op.ptr.ptr,
                         .pitch = sim_max(operand->op.ptr.rowLength, extent->width) * element,
                         .height = sim_max(operand->op.ptr.layerHeight, extent->height)};
}

static size_t element_bytes(const CUmemcpy3DOperand *operand)
{
    CUarray array = operand->type == CU_MEMCPY_OPERAND_TYPE_ARRAY ? operand->op.array.array : NULL;
    return array ? array->pitch / array->description.Width : 1;
}

DRIVER_CALL(cuMemcpyBatchAsync_v2)
{
    if (!p->dsts || !p->srcs || !p->sizes || !takes_batches(p->hStream))
        return CUDA_ERROR_INVALID_VALUE;
    for (size_t i = 0; i < p->count; i++)
        TRY(copy(sim_pointer(p->dsts[i]), sim_pointer(p->srcs[i]), p->sizes[i], p->hStream));
    return CUDA_SUCCESS;
}

DRIVER_CALL(cuMemcpy3DBatchAsync_v2)
{
    if (!p->opList || !takes_batches(p->hStream))
        return CUDA_ERROR_INVALID_VALUE;
    for (const CUDA_MEMCPY3D_BATCH_OP *c = p->opList; c < p->opList + p->numOps; c++) {
        size_t element = sim_max(element_bytes(&c->src), element_bytes(&c->dst));
        TRY(sim_copy(box(batch_side(&c->dst, &c->extent, element),
                         batch_side(&c->src, &c->extent, element), c->extent.width * element,
                         c->extent.height, c->extent.depth),
                     p->hStream));
    }
    return CUDA_SUCCESS;
}

DRIVER_CALL(cuMemcpy)
{
    return copy(sim_pointer(p->dst), sim_pointer(p->src), p->ByteCount, SIM_SYNCHRONOUS);
}

DRIVER_CALL(cuMemcpyHtoD_v2)
{
    return copy(on_device(p->dstDevice), p->srcHost, p->ByteCount, SIM_SYNCHRONOUS);
}

DRIVER_CALL(cuMemcpyDtoH_v2)
{
    return copy(p->dstHost, on_device(p->srcDevice), p->ByteCount, SIM_SYNCHRONOUS);
}

DRIVER_CALL(cuMemcpyDtoD_v2)
{
    return copy(on_device(p->dstDevice), on_device(p->srcDevice), p->ByteCount, SIM_SYNCHRONOUS);
}

DRIVER_CALL(cuMemcpyPeer)
{
    return copy(on_device(p->dstDevice), on_device(p->srcDevice), p->ByteCount, SIM_SYNCHRONOUS);
}

DRIVER_CALL(cuMemcpy2D_v2)
{
    return copy_2d(p->pCopy, SIM_SYNCHRONOUS);
}

DRIVER_CALL(cuMemcpy2DUnaligned_v2)
{
    return copy_2d(p->pCopy, SIM_SYNCHRONOUS);
}

DRIVER_CALL(cuMemcpy3D_v2)
{
    return copy_3d(p->pCopy, SIM_SYNCHRONOUS);
}

DRIVER_CALL(cuMemcpy3DPeer)
{
    return copy_3d_peer(p->pCopy, SIM_SYNCHRONOUS);
}

DRIVER_CALL(cuMemsetD8_v2)
{
    return fill(p->dstDevice, 0, p->uc, sizeof p->uc, p->N, 1, SIM_SYNCHRONOUS);
}

DRIVER_CALL(cuMemsetD2D8_v2)
{
    return fill(p->dstDevice, p->dstPitch, p->uc, sizeof p->uc, p->Width, p->Height,
                SIM_SYNCHRONOUS);
}

DRIVER_CALL(cuMemsetD16_v2)
{
    return fill(p->dstDevice, 0, p->us, sizeof p->us, p->N, 1, SIM_SYNCHRONOUS);
}

DRIVER_CALL(cuMemsetD2D16_v2)
{
    return fill(p->dstDevice, p->dstPitch, p->us, sizeof p->us, p->Width, p->Height,
                SIM_SYNCHRONOUS);
}

DRIVER_CALL(cuMemsetD32_v2)
{
    return fill(p->dstDevice, 0, p->ui, sizeof p->ui, p->N, 1, SIM_SYNCHRONOUS);
}

DRIVER_CALL(cuMemsetD2D32_v2)
{
    return fill(p->dstDevice, p->dstPitch, p->ui, sizeof p->ui, p->Width, p->Height,
                SIM_SYNCHRONOUS);
}

DRIVER_CALL(cuMemcpyAsync)
{
    return copy(sim_pointer(p->dst), sim_pointer(p->src), p->ByteCount, p->hStream);
}

DRIVER_CALL(cuMemcpyHtoDAsync_v2)
{
    return copy(on_device(p->dstDevice), p->srcHost, p->ByteCount, p->hStream);
}

DRIVER_CALL(cuMemcpyDtoHAsync_v2)
{
    return copy(p->dstHost, on_device(p->srcDevice), p->ByteCount, p->hStream);
}

DRIVER_CALL(cuMemcpyDtoDAsync_v2)
{
    return copy(on_device(p->dstDevice), on_device(p->srcDevice), p->ByteCount, p->hStream);
}

DRIVER_CALL(cuMemcpyPeerAsync)
{
    return copy(on_device(p->dstDevice), on_device(p->srcDevice), p->ByteCount, p->hStream);
}

DRIVER_CALL(cuMemcpy2DAsync_v2)
{
    return copy_2d(p->pCopy, p->hStream);
}

DRIVER_CALL(cuMemcpy3DAsync_v2)
{
    return copy_3d(p->pCopy, p->hStream);
}

DRIVER_CALL(cuMemcpy3DPeerAsync)
{
    return copy_3d_peer(p->pCopy, p->hStream);
}

DRIVER_CALL(cuMemsetD8Async)
{
    return fill(p->dstDevice, 0, p->uc, sizeof p->uc, p->N, 1, p->hStream);
}

DRIVER_CALL(cuMemsetD2D8Async)
{
    return fill(p->dstDevice, p->dstPitch, p->uc, sizeof p->uc, p->Width, p->Height, p->hStream);
}

DRIVER_CALL(cuMemsetD16Async)
{
    return fill(p->dstDevice, 0, p->us, sizeof p->us, p->N, 1, p->hStream);
}

DRIVER_CALL(cuMemsetD2D16Async)
{
    return fill(p->dstDevice, p->dstPitch, p->us, sizeof p->us, p->Width, p->Height, p->hStream);
}

DRIVER_CALL(cuMemsetD32Async)
{
    return fill(p->dstDevice, 0, p->ui, sizeof p->ui, p->N, 1, p->hStream);
}

DRIVER_CALL(cuMemsetD2D32Async)
{
    return fill(p->dstDevice, p->dstPitch, p->ui, sizeof p->ui, p->Width, p->Height, p->hStream);
}
