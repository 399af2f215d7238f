/* What the driver says about itself and its devices. */
#include <stdio.h>
#include <string.h>

#include "tests/sim/common/errors.h"
#include "tests/sim/driver/driver.h"

#define ATTRIBUTE(name) [CU_DEVICE_ATTRIBUTE_##name]

/* Those of an A100. The others are 0. */
static const int attributes[CU_DEVICE_ATTRIBUTE_MAX] = {
    ATTRIBUTE(MAX_THREADS_PER_BLOCK) = 1024,
    ATTRIBUTE(MAX_BLOCK_DIM_X) = 1024,
    ATTRIBUTE(MAX_BLOCK_DIM_Y) = 1024,
    ATTRIBUTE(MAX_BLOCK_DIM_Z) = 64,
    ATTRIBUTE(MAX_GRID_DIM_X) = INT32_MAX,
    ATTRIBUTE(MAX_GRID_DIM_Y) = 65535,
    ATTRIBUTE(MAX_GRID_DIM_Z) = 65535,
    ATTRIBUTE(MAX_SHARED_MEMORY_PER_BLOCK) = 49152,
    ATTRIBUTE(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) = 166912,
    ATTRIBUTE(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) = 167936,
    ATTRIBUTE(TOTAL_CONSTANT_MEMORY) = 65536,
    ATTRIBUTE(WARP_SIZE) = 32,
    ATTRIBUTE(MAX_PITCH) = INT32_MAX,
    ATTRIBUTE(MAX_REGISTERS_PER_BLOCK) = 65536,
    ATTRIBUTE(MAX_REGISTERS_PER_MULTIPROCESSOR) = 65536,
    ATTRIBUTE(CLOCK_RATE) = 1410000,
    ATTRIBUTE(MEMORY_CLOCK_RATE) = 1215000,
    ATTRIBUTE(GLOBAL_MEMORY_BUS_WIDTH) = 5120,
    ATTRIBUTE(L2_CACHE_SIZE) = 40 << 20,
    ATTRIBUTE(TEXTURE_ALIGNMENT) = 512,
    ATTRIBUTE(MULTIPROCESSOR_COUNT) = SIM_MULTIPROCESSORS,
    ATTRIBUTE(MAX_THREADS_PER_MULTIPROCESSOR) = 2048,
    ATTRIBUTE(MAX_BLOCKS_PER_MULTIPROCESSOR) = 32,
    ATTRIBUTE(COMPUTE_CAPABILITY_MAJOR) = SIM_ARCHITECTURE / 10,
    ATTRIBUTE(COMPUTE_CAPABILITY_MINOR) = SIM_ARCHITECTURE % 10,
    ATTRIBUTE(ASYNC_ENGINE_COUNT) = 3,
    ATTRIBUTE(CAN_MAP_HOST_MEMORY) = 1,
    ATTRIBUTE(CONCURRENT_KERNELS) = 1,
    ATTRIBUTE(UNIFIED_ADDRESSING) = 1,
    ATTRIBUTE(STREAM_PRIORITIES_SUPPORTED) = 1,
    ATTRIBUTE(MANAGED_MEMORY) = 1,
    ATTRIBUTE(CONCURRENT_MANAGED_ACCESS) = 1,
    ATTRIBUTE(COOPERATIVE_LAUNCH) = 1,
    ATTRIBUTE(HOST_REGISTER_SUPPORTED) = 1,
    ATTRIBUTE(MEMORY_POOLS_SUPPORTED) = 1,
    ATTRIBUTE(VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED) = 1,
};

DRIVER_CALL(cuDriverGetVersion)
{
    return ANSWER(p->driverVersion, SIM_DRIVER_VERSION);
}

DRIVER_CALL(cuDeviceGetCount)
{
    return ANSWER(p->count, sim_settings.devices);
}

DRIVER_CALL(cuDeviceGet)
{
    TRY(sim_check_device(p->ordinal));
    return ANSWER(p->device, p->ordinal);
}

DRIVER_CALL(cuDeviceGetName)
{
    TRY(sim_check_device(p->dev));
    if (!p->name || p->len <= 0)
        return CUDA_ERROR_INVALID_VALUE;
    snprintf(p->name, (size_t)p->len, "%s", SIM_DEVICE_NAME);
    return CUDA_SUCCESS;
}

DRIVER_CALL(cuDeviceGetUuid_v2)
{
    TRY(sim_check_device(p->dev));
    return ANSWER(p->uuid, ((CUuuid){{'s', 'i', 'm', (char)p->dev}}));
}

DRIVER_CALL(cuDeviceGetPCIBusId)
{
    TRY(sim_check_device(p->dev));
    if (!p->pciBusId || p->len <= 0)
        return CUDA_ERROR_INVALID_VALUE;
    snprintf(p->pciBusId, (size_t)p->len, "0000:%02X:00.0", (unsigned)p->dev + 1);
    return CUDA_SUCCESS;
}

DRIVER_CALL(cuDeviceTotalMem_v2)
{
    TRY(sim_check_device(p->dev));
    return ANSWER(p->bytes, SIM_DEVICE_MEMORY);
}

DRIVER_CALL(cuDeviceGetAttribute)
{
    TRY(sim_check_device(p->dev));
    if (p->attrib < 1)
        return CUDA_ERROR_INVALID_VALUE;
    if (p->attrib == CU_DEVICE_ATTRIBUTE_PCI_BUS_ID)
        return ANSWER(p->pi, p->dev + 1);
    if (p->attrib == CU_DEVICE_ATTRIBUTE_MPS_ENABLED)
        return ANSWER(p->pi, sim_settings.under_mps);
    return ANSWER(p->pi, p->attrib < CU_DEVICE_ATTRIBUTE_MAX ? attributes[p->attrib] : 0);
}

DRIVER_CALL(cuDeviceCanAccessPeer)
{
    TRY(sim_check_device(p->dev));
    TRY(sim_check_device(p->peerDev));
    return ANSWER(p->canAccessPeer, p->dev != p->peerDev);
}

DRIVER_CALL(cuGetErrorName)
{
    const struct sim_error *error = sim_find_error((int)p->error);
    TRY(ANSWER(p->pStr, error ? error->driver_name : NULL));
    return *p->pStr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

DRIVER_CALL(cuGetErrorString)
{
    const struct sim_error *error = sim_find_error((int)p->error);
    TRY(ANSWER(p->pStr, error && error->driver_name ? error->text : NULL));
    return *p->pStr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

/* This driver has no messages to log. */
DRIVER_CALL(cuLogsRegisterCallback)
{
    return CUDA_SUCCESS;
}

DRIVER_CALL(cuLogsUnregisterCallback)
{
    return CUDA_SUCCESS;
}

/* The undocumented tables. Without them NVIDIA's own libraries refuse this driver. */
DRIVER_CALL(cuGetExportTable)
{
    return CUDA_ERROR_NOT_SUPPORTED;
}

static void *find_entry_point(const char *name, int version, cuuint64_t flags)
{
    const struct sim_entry_point *best = NULL;
    for (const struct sim_entry_point *e = sim_entry_points; e->name; e++)
        if (strcmp(e->name, name) == 0 && e->since <= version && (!best || e->since > best->since))
            best = e;
    if (!best)
        return NULL;
    bool per_thread = flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
    return best->address[per_thread && best->address[1]];
}

DRIVER_CALL(cuGetProcAddress)
{
    if (!p->symbol)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(ANSWER(p->pfn, find_entry_point(p->symbol, p->cudaVersion, p->flags)));
    return *p->pfn ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

DRIVER_CALL(cuGetProcAddress_v2)
{
    if (!p->symbol)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(ANSWER(p->pfn, find_entry_point(p->symbol, p->cudaVersion, p->flags)));
    if (p->symbolStatus)
        *p->symbolStatus =
            *p->pfn ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    return CUDA_SUCCESS;
}
