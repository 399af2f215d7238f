/* The rest of NCCL 2.32, which programs import whether or not they call it. */
#include "tests/sim/common/common.h"

enum {
    INVALID_USAGE = 5
};

#define LACKS(name)               \
    SIM_EXPORT int name(void);    \
    int name(void)                \
    {                             \
        sim_not_simulated(#name); \
        return INVALID_USAGE;     \
    }
LACKS(ncclAllGatherConfig)
LACKS(ncclAllReduceConfig)
LACKS(ncclAlltoAllConfig)
LACKS(ncclBroadcastConfig)
LACKS(ncclCommGetUniqueId)
LACKS(ncclCommGrow)
LACKS(ncclCommMemStats)
LACKS(ncclCommQueryProperties)
LACKS(ncclCommResume)
LACKS(ncclCommRevoke)
LACKS(ncclCommShrink)
LACKS(ncclCommSuspend)
LACKS(ncclCommWindowDeregister)
LACKS(ncclCommWindowRegister)
LACKS(ncclDevCommCreate)
LACKS(ncclDevCommDestroy)
LACKS(ncclGatherConfig)
LACKS(ncclGetCftDeviceLeInfo)
LACKS(ncclGetLsaDevicePointer)
LACKS(ncclGetLsaMultimemDevicePointer)
LACKS(ncclGetMultimemDeviceLeInfo)
LACKS(ncclGetMultimemDevicePointer)
LACKS(ncclGetPeerDeviceLeInfo)
LACKS(ncclGetPeerDevicePointer)
LACKS(ncclGroupSimulateEnd)
LACKS(ncclLsaBarrierCreateRequirement)
LACKS(ncclMemAlloc)
LACKS(ncclMemFree)
LACKS(ncclPutSignal)
LACKS(ncclRedOpCreatePreMulSum)
LACKS(ncclRedOpDestroy)
LACKS(ncclReduceConfig)
LACKS(ncclReduceScatterConfig)
LACKS(ncclScatterConfig)
LACKS(ncclSetEncryption)
LACKS(ncclSignal)
LACKS(ncclTeamCft)
LACKS(ncclTeamCftMultimem)
LACKS(ncclTeamLsa)
LACKS(ncclTeamRail)
LACKS(ncclTeamRankToLsa)
LACKS(ncclTeamRankToWorld)
LACKS(ncclTeamWorld)
LACKS(ncclWaitSignal)
LACKS(ncclWinGetUserPtr)
