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

/* The payload extension. */
enum {
    TC_NVTX_EXT_PAYLOAD_MODULEID = 2,
    TC_NVTX_PAYLOAD_TYPE_EXT = (int32_t)0xdfbd0009,

    TC_NVTX3EXT_CBID_nvtxPayloadSchemaRegister = 0,
    TC_NVTX3EXT_CBID_nvtxRangePushPayload = 3,
    TC_NVTX3EXT_CBID_nvtxRangePopPayload = 4,
    TC_NVTX3EXT_CBID_nvtxRangeStartPayload = 5,
    TC_NVTX3EXT_CBID_nvtxRangeEndPayload = 6,
    TC_NVTX3EXT_CBID_nvtxDomainIsEnabled = 7,

    TC_NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ENTRIES = 1 << 4,
    TC_NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NUM_ENTRIES = 1 << 5,
    TC_NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_SCHEMA_ID = 1 << 8,
    TC_NVTX_PAYLOAD_ENTRY_FLAG_POINTER = 1 << 1,
    TC_NVTX_PAYLOAD_ENTRY_FLAG_EVENT_MESSAGE = 1 << 10,

    TC_NVTX_PAYLOAD_ENTRY_TYPE_INT = 5,
    TC_NVTX_PAYLOAD_ENTRY_TYPE_UINT = 6,
    TC_NVTX_PAYLOAD_ENTRY_TYPE_LONG = 7,
    TC_NVTX_PAYLOAD_ENTRY_TYPE_ULONG = 8,
    TC_NVTX_PAYLOAD_ENTRY_TYPE_LONGLONG = 9,
    TC_NVTX_PAYLOAD_ENTRY_TYPE_ULONGLONG = 10,
    TC_NVTX_PAYLOAD_ENTRY_TYPE_INT32 = 15,
    TC_NVTX_PAYLOAD_ENTRY_TYPE_UINT32 = 16,
    TC_NVTX_PAYLOAD_ENTRY_TYPE_INT64 = 17,
    TC_NVTX_PAYLOAD_ENTRY_TYPE_UINT64 = 18,
    TC_NVTX_PAYLOAD_ENTRY_TYPE_SIZE = 22,
    TC_NVTX_PAYLOAD_ENTRY_TYPE_CSTRING = 75,
    TC_NVTX_PAYLOAD_ENTRY_TYPE_CSTRING_UTF8 = 76,
    TC_NVTX_PAYLOAD_ENTRY_TYPE_NVTX_REGISTERED_STRING_HANDLE = 80
};

#define TC_NVTX_FIRST_DYNAMIC_SCHEMA (UINT64_C(1) << 32)

typedef void (*tc_nvtx_function)(void);

struct tc_nvtx_callbacks {
    size_t struct_size;
    int (*GetModuleFunctionTable)(int module, tc_nvtx_function ***table, unsigned *size);
};

struct tc_nvtx_attributes {
    uint16_t version;
    uint16_t size;
    uint32_t unused[3];
    int32_t payloadType;
    int32_t reserved0; /* with the extension's type: how many payloads there are */
    const struct tc_nvtxPayloadData_t *payload;
    int32_t messageType;
    const void *message;
};

struct tc_nvtxPayloadData_t {
    uint64_t schemaId;
    size_t size;
    const void *payload;
};

struct tc_nvtxPayloadSchemaEntry_t {
    uint64_t flags;
    uint64_t type;
    const char *name;
    const char *description;
    uint64_t arrayOrUnionDetail;
    uint64_t offset;
    const void *semantics;
    const void *reserved;
};

struct tc_nvtxPayloadSchemaAttr_t {
    uint64_t fieldMask;
    uint64_t unused[3];
    const struct tc_nvtxPayloadSchemaEntry_t *entries;
    size_t numEntries;
    size_t unused2[2];
    uint64_t schemaId;
};

struct tc_nvtxExtModuleSegment_t {
    size_t segmentId;
    size_t slotCount;
    tc_nvtx_function *functionSlots;
};

struct tc_nvtxExtModuleInfo_t {
    uint16_t nvtxVer;
    uint16_t structSize;
    uint16_t moduleId;
    size_t segmentsCount;
    struct tc_nvtxExtModuleSegment_t *segments;
};

#endif
