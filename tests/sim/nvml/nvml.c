/* As much of the driver's management library as frameworks need to find the devices. */
#include <stdio.h>

#include "tests/sim/common/interface.h"

enum {
    SUCCESS = 0,
    INVALID_ARGUMENT = 2,
    NOT_SUPPORTED = 3
};

static char device; /* they are all alike */

SIM_EXPORT int nvmlDeviceGetCount_v2(unsigned *count)
{
    *count = (unsigned)sim_switch("SIM_DEVICES", 1);
    return SUCCESS;
}

SIM_EXPORT int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **handle)
{
    *handle = &device;
    return index < sim_switch("SIM_DEVICES", 1) ? SUCCESS : INVALID_ARGUMENT;
}

SIM_EXPORT int nvmlDeviceGetHandleByPciBusId_v2(SIM_UNUSED const char *id, void **handle)
{
    *handle = &device;
    return SUCCESS;
}

SIM_EXPORT int nvmlSystemGetCudaDriverVersion_v2(int *version)
{
    *version = SIM_DRIVER_VERSION;
    return SUCCESS;
}

SIM_EXPORT int nvmlSystemGetDriverVersion(char *version, unsigned size)
{
    snprintf(version, size, "580.0.0");
    return SUCCESS;
}

SIM_EXPORT int nvmlDeviceGetCurrPcieLinkGeneration(SIM_UNUSED void *handle, unsigned *generation)
{
    *generation = 1;
    return SUCCESS;
}

SIM_EXPORT int nvmlDeviceGetCurrPcieLinkWidth(SIM_UNUSED void *handle, unsigned *lanes)
{
    *lanes = 16;
    return SUCCESS;
}

SIM_EXPORT const char *nvmlErrorString(int error)
{
    return error == NOT_SUPPORTED ? "Not Supported" : "Invalid Argument";
}

#define RETURNS(result, name) \
    SIM_EXPORT int name(void) \
    {                         \
        return result;        \
    }

// clang-format off
RETURNS(SUCCESS, nvmlInit) RETURNS(SUCCESS, nvmlInit_v2) RETURNS(SUCCESS, nvmlShutdown)
RETURNS(NOT_SUPPORTED, nvmlDeviceGetComputeRunningProcesses)
RETURNS(NOT_SUPPORTED, nvmlDeviceGetGpuFabricInfoV)
RETURNS(NOT_SUPPORTED, nvmlDeviceGetNvLinkRemoteDeviceType)
RETURNS(NOT_SUPPORTED, nvmlDeviceGetNvLinkRemotePciInfo_v2)
RETURNS(NOT_SUPPORTED, nvmlDeviceGetNvLinkState)
