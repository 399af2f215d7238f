/* The part of NVTX's interface for tools that we use. A test checks it against NVIDIA's headers. */
#ifndef TRACECP_PRELOAD_NVTX_API_H
#define TRACECP_PRELOAD_NVTX_API_H

#include <stddef.h>
#include <stdint.h>

enum {
    TC_NVTX_ETID_CALLBACKS = 1,
    TC_NVTX_CB_MODULE_CORE = 1,
    TC_NVTX_CB_MODULE_CORE2 = 5,

    TC_NVTX_CBID_CORE_RangeStartEx = 4,
    TC_NVTX_CBID_CORE_RangeStartA = 5,
    TC_NVTX_CBID_CORE_RangeStartW = 6,
    TC_NVTX_CBID_CORE_RangeEnd = 7,
    TC_NVTX_CBID_CORE_RangePushEx = 8,
    TC_NVTX_CBID_CORE_RangePushA = 9,
    TC_NVTX_CBID_CORE_RangePushW = 10,
    TC_NVTX_CBID_CORE_RangePop = 11,
    TC_NVTX_CBID_CORE_NameOsThreadA = 14,
    TC_NVTX_CBID_CORE_NameOsThreadW = 15,

    TC_NVTX_CBID_CORE2_DomainRangeStartEx = 2,
    TC_NVTX_CBID_CORE2_DomainRangeEnd = 3,
    TC_NVTX_CBID_CORE2_DomainRangePushEx = 4,
    TC_NVTX_CBID_CORE2_DomainRangePop = 5,
    TC_NVTX_CBID_CORE2_DomainRegisterStringA = 10,
    TC_NVTX_CBID_CORE2_DomainRegisterStringW = 11,
    TC_NVTX_CBID_CORE2_DomainCreateA = 12,
    TC_NVTX_CBID_CORE2_DomainCreateW = 13,

    TC_NVTX_MESSAGE_TYPE_ASCII = 1,
    TC_NVTX_MESSAGE_TYPE_UNICODE = 2,
    TC_NVTX_MESSAGE_TYPE_REGISTERED = 3,

    TC_NVTX_NO_PUSH_POP_TRACKING = -2
};

typedef void (*tc_nvtx_function)(void);

struct tc_nvtx_callbacks {
    size_t struct_size;
    int (*GetModuleFunctionTable)(int module, tc_nvtx_function ***table, unsigned *size);
};

struct tc_nvtx_attributes {
    uint16_t version;
    uint16_t size;
    uint32_t unused[7];
    int32_t messageType;
    const void *message;
};

#endif
