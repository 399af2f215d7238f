/* Devices and versions. */
#include <stdio.h>
#include <string.h>

#include "tests/sim/runtime/runtime.h"

/* CUDA 12 lays cudaDeviceProp out differently; the numbers are from the headers of 12.9. */
enum {
    PROPERTIES_SIZE_12 = 1032
};
#define FIELD(field, offset_12, attribute)                                               \
    {                                                                                    \
        offsetof(struct cudaDeviceProp, field), offset_12,                               \
            sizeof(((struct cudaDeviceProp *)0)->field), CU_DEVICE_ATTRIBUTE_##attribute \
    }

static const struct {
    size_t offset, offset_12, size;
    CUdevice_attribute attribute;
} fields[] = {
    FIELD(sharedMemPerBlock, 296, MAX_SHARED_MEMORY_PER_BLOCK),
    FIELD(regsPerBlock, 304, MAX_REGISTERS_PER_BLOCK),
    FIELD(warpSize, 308, WARP_SIZE),
    FIELD(memPitch, 312, MAX_PITCH),
    FIELD(maxThreadsPerBlock, 320, MAX_THREADS_PER_BLOCK),
    FIELD(maxThreadsDim[0], 324, MAX_BLOCK_DIM_X),
    FIELD(maxThreadsDim[1], 328, MAX_BLOCK_DIM_Y),
    FIELD(maxThreadsDim[2], 332, MAX_BLOCK_DIM_Z),
    FIELD(maxGridSize[0], 336, MAX_GRID_DIM_X),
    FIELD(maxGridSize[1], 340, MAX_GRID_DIM_Y),
    FIELD(maxGridSize[2], 344, MAX_GRID_DIM_Z),
    FIELD(totalConstMem, 352, TOTAL_CONSTANT_MEMORY),
    FIELD(major, 360, COMPUTE_CAPABILITY_MAJOR),
    FIELD(minor, 364, COMPUTE_CAPABILITY_MINOR),
    FIELD(textureAlignment, 368, TEXTURE_ALIGNMENT),
    FIELD(multiProcessorCount, 388, MULTIPROCESSOR_COUNT),
    FIELD(canMapHostMemory, 400, CAN_MAP_HOST_MEMORY),
    FIELD(concurrentKernels, 576, CONCURRENT_KERNELS),
    FIELD(pciBusID, 584, PCI_BUS_ID),
    FIELD(asyncEngineCount, 600, ASYNC_ENGINE_COUNT),
    FIELD(unifiedAddressing, 604, UNIFIED_ADDRESSING),
    FIELD(memoryBusWidth, 612, GLOBAL_MEMORY_BUS_WIDTH),
    FIELD(l2CacheSize, 616, L2_CACHE_SIZE),
    FIELD(maxThreadsPerMultiProcessor, 624, MAX_THREADS_PER_MULTIPROCESSOR),
    FIELD(streamPrioritiesSupported, 628, STREAM_PRIORITIES_SUPPORTED),
    FIELD(sharedMemPerMultiprocessor, 640, MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
    FIELD(regsPerMultiprocessor, 648, MAX_REGISTERS_PER_MULTIPROCESSOR),
    FIELD(managedMemory, 652, MANAGED_MEMORY),
    FIELD(concurrentManagedAccess, 676, CONCURRENT_MANAGED_ACCESS),
    FIELD(cooperativeLaunch, 688, COOPERATIVE_LAUNCH),
    FIELD(sharedMemPerBlockOptin, 696, MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
    FIELD(maxBlocksPerMultiProcessor, 712, MAX_BLOCKS_PER_MULTIPROCESSOR),
    FIELD(hostRegisterSupported, 728, HOST_REGISTER_SUPPORTED),
    FIELD(memoryPoolsSupported, 744, MEMORY_POOLS_SUPPORTED),
};

RUNTIME_CALL(cudaGetDeviceProperties_v12000)
{
    struct cudaDeviceProp *properties = p->prop;
    int device = p->device;
    bool cuda_12 = sim_runtime_version < 13000;
    TRY(sim_use_driver());
    if (!properties)
        return cudaErrorInvalidValue;
    memset(properties, 0, cuda_12 ? PROPERTIES_SIZE_12 : sizeof *properties);
    TRY(DRIVER(cuDeviceGetName, properties->name, sizeof properties->name, device));
    TRY(DRIVER(cuDeviceGetUuid_v2, &properties->uuid, device));
    TRY(DRIVER(cuDeviceTotalMem_v2, &properties->totalGlobalMem, device));
    for (size_t i = 0; i < SIM_COUNT(fields); i++) {
        char *field = (char *)properties + (cuda_12 ? fields[i].offset_12 : fields[i].offset);
        int value;
        TRY(DRIVER(cuDeviceGetAttribute, &value, fields[i].attribute, device));
        memcpy(field, &(size_t){(size_t)value}, fields[i].size);
    }
    return cudaSuccess;
}

RUNTIME_CALL(cudaGetDeviceCount_v3020)
{
    TRY(ANSWER(p->count, 0));
    TRY(sim_use_driver());
    return DRIVER(cuDeviceGetCount, p->count);
}

RUNTIME_CALL(cudaDeviceGetAttribute_v5000)
{
    TRY(sim_use_driver());
    return DRIVER(cuDeviceGetAttribute, p->value, (CUdevice_attribute)p->attr, p->device);
}

RUNTIME_CALL(cudaDeviceCanAccessPeer_v4000)
{
    TRY(sim_use_driver());
    return DRIVER(cuDeviceCanAccessPeer, p->canAccessPeer, p->device, p->peerDevice);
}

RUNTIME_CALL(cudaSetDeviceFlags_v3020)
{
    TRY(sim_use_driver());
    return DRIVER(cuDevicePrimaryCtxSetFlags_v2, sim_device, p->flags);
}

RUNTIME_CALL(cudaGetDeviceFlags_v7000)
{
    int active;
    TRY(sim_use_driver());
    return DRIVER(cuDevicePrimaryCtxGetState, sim_device, p->flags, &active);
}

RUNTIME_CALL(cudaDeviceGetPCIBusId_v4010)
{
    int bus;
    TRY(sim_use_driver());
    TRY(DRIVER(cuDeviceGetAttribute, &bus, CU_DEVICE_ATTRIBUTE_PCI_BUS_ID, p->device));
    snprintf(p->pciBusId, (size_t)p->len, "0000:%02x:00.0", bus);
    return cudaSuccess;
}

RUNTIME_CALL(cudaInitDevice_v12000)
{
    CUcontext context;
    return sim_primary_context(p->device, &context);
}

RUNTIME_CALL(cudaDeviceEnablePeerAccess_v4000)
{
    CUcontext peer;
    TRY(sim_primary_context(p->peerDevice, &peer));
    FORWARD(cuCtxEnablePeerAccess, peer, p->flags);
}

RUNTIME_CALL(cudaDeviceGetStreamPriorityRange_v5050)
{
    FORWARD(cuCtxGetStreamPriorityRange, p->leastPriority, p->greatestPriority);
}

RUNTIME_CALL_VOID(cudaDeviceSynchronize_v3020)
{
    TRY(sim_use_context());
    return sim_runtime_version < 13000 ? DRIVER(cuCtxSynchronize)
                                       : DRIVER(cuCtxSynchronize_v2, NULL);
}

RUNTIME_CALL_VOID(cudaProfilerStart_v4000)
{
    FORWARD(cuProfilerStart);
}

RUNTIME_CALL_VOID(cudaProfilerStop_v4000)
{
    FORWARD(cuProfilerStop);
}

RUNTIME_CALL(cudaDriverGetVersion_v3020)
{
    return DRIVER(cuDriverGetVersion, p->driverVersion);
}

RUNTIME_CALL(cudaRuntimeGetVersion_v3020)
{
    return ANSWER(p->runtimeVersion, sim_runtime_version);
}

RUNTIME_CALL(cudaGetDriverEntryPointByVersion_v12050)
{
    unsigned long long flags =
        !p->flags && sim_per_thread ? cudaEnablePerThreadDefaultStream : p->flags;
    TRY(sim_use_driver());
    return DRIVER(cuGetProcAddress_v2, p->symbol, p->funcPtr, (int)p->cudaVersion, flags,
                  (CUdriverProcAddressQueryResult *)p->driverStatus);
}
