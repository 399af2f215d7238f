/*
 * The part of CUPTI that we use, under NVIDIA's names. A test checks it against the headers of each
 * supported version. Records grow at their ends from version to version; these are their starts.
 */
#ifndef TRACECP_COMMON_CUPTI_API_H
#define TRACECP_COMMON_CUPTI_API_H

#include <stddef.h>
#include <stdint.h>

enum {
    TC_CUPTI_SUCCESS = 0,
    TC_CUPTI_ERROR_INVALID_DEVICE = 2,
    TC_CUPTI_ERROR_MAX_LIMIT_REACHED = 12,
    TC_CUPTI_ERROR_NOT_INITIALIZED = 15,
    TC_CUPTI_ERROR_CDP_TRACING_NOT_SUPPORTED = 32,
    TC_CUPTI_ERROR_VIRTUALIZED_DEVICE_NOT_SUPPORTED = 33,
    TC_CUPTI_ERROR_INSUFFICIENT_PRIVILEGES = 35,
    TC_CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED = 39,
    TC_CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES = 40,
    TC_CUPTI_ERROR_CONFIDENTIAL_COMPUTING_NOT_SUPPORTED = 41,
    TC_CUPTI_ERROR_CMP_DEVICE_NOT_SUPPORTED = 42,
    TC_CUPTI_ERROR_UNKNOWN = 999,

    TC_CUPTI_API_ENTER = 0,
    TC_CUPTI_CB_DOMAIN_DRIVER_API = 1,
    TC_CUPTI_CB_DOMAIN_RUNTIME_API = 2,
    TC_CUPTI_CB_DOMAIN_RESOURCE = 3,
    TC_CUPTI_CB_DOMAIN_STATE = 6,
    TC_CUPTI_CBID_RESOURCE_CONTEXT_CREATED = 1,
    TC_CUPTI_CBID_STATE_FATAL_ERROR = 1,
    TC_CUPTI_CBID_STATE_ERROR = 2,
    TC_CUPTI_CBID_STATE_WARNING = 3,

    TC_CUPTI_RUNTIME_TRACE_CBID_cudaGetLastError_v3020 = 10,
    TC_CUPTI_RUNTIME_TRACE_CBID_cudaPeekAtLastError_v3020 = 11,
    TC_CUPTI_RUNTIME_TRACE_CBID_cudaSetDevice_v3020 = 16,
    TC_CUPTI_RUNTIME_TRACE_CBID_cudaGetDevice_v3020 = 17,
    TC_CUPTI_RUNTIME_TRACE_CBID_cudaEventQuery_v3020 = 138,
    TC_CUPTI_RUNTIME_TRACE_CBID_cudaStreamIsCapturing_v10000 = 317,
    TC_CUPTI_DRIVER_TRACE_CBID_cuCtxGetCurrent = 304,
    TC_CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxGetState = 392,

    TC_CUPTI_ACTIVITY_KIND_MEMCPY = 1,
    TC_CUPTI_ACTIVITY_KIND_MEMSET = 2,
    TC_CUPTI_ACTIVITY_KIND_DRIVER = 4,
    TC_CUPTI_ACTIVITY_KIND_RUNTIME = 5,
    TC_CUPTI_ACTIVITY_KIND_DEVICE = 8,
    TC_CUPTI_ACTIVITY_KIND_CONTEXT = 9,
    TC_CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL = 10,
    TC_CUPTI_ACTIVITY_KIND_OVERHEAD = 17,
    TC_CUPTI_ACTIVITY_KIND_MEMCPY2 = 22,
    TC_CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER = 25,
    TC_CUPTI_ACTIVITY_KIND_STREAM = 37,
    TC_CUPTI_ACTIVITY_KIND_GRAPH_TRACE = 51,
    TC_CUPTI_ACTIVITY_KIND_GREEN_CONTEXT = 59,

    TC_CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER = 5,
    TC_CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER = 9,
    TC_CUPTI_ACTIVITY_THREAD_ID_TYPE_DEFAULT = 0,
    TC_CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM = 1,
    TC_CUPTI_ACTIVITY_FLAG_FLUSH_FORCED = 1,

    TC_CUPTI_ACTIVITY_MEMCPY_KIND_HTOD = 1,
    TC_CUPTI_ACTIVITY_MEMCPY_KIND_DTOH = 2,
    TC_CUPTI_ACTIVITY_MEMCPY_KIND_HTOA = 3,
    TC_CUPTI_ACTIVITY_MEMCPY_KIND_ATOH = 4,
    TC_CUPTI_ACTIVITY_MEMCPY_KIND_ATOA = 5,
    TC_CUPTI_ACTIVITY_MEMCPY_KIND_ATOD = 6,
    TC_CUPTI_ACTIVITY_MEMCPY_KIND_DTOA = 7,
    TC_CUPTI_ACTIVITY_MEMCPY_KIND_DTOD = 8,
    TC_CUPTI_ACTIVITY_MEMCPY_KIND_HTOH = 9,
    TC_CUPTI_ACTIVITY_MEMCPY_KIND_PTOP = 10,

    TC_CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE = 1,
    TC_CUPTI_ACTIVITY_MEMORY_KIND_PINNED = 2,
    TC_CUPTI_ACTIVITY_MEMORY_KIND_DEVICE = 3,
    TC_CUPTI_ACTIVITY_MEMORY_KIND_ARRAY = 4,
    TC_CUPTI_ACTIVITY_MEMORY_KIND_MANAGED = 5,
    TC_CUPTI_ACTIVITY_MEMORY_KIND_DEVICE_STATIC = 6,
    TC_CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC = 7,

    TC_CUPTI_ACTIVITY_STREAM_CREATE_FLAG_DEFAULT = 1,
    TC_CUPTI_ACTIVITY_STREAM_CREATE_FLAG_NON_BLOCKING = 2,
    TC_CUPTI_ACTIVITY_STREAM_CREATE_FLAG_NULL = 3,
    TC_CUPTI_ACTIVITY_STREAM_CREATE_MASK = 0xffff,

    TC_CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_SINGLE_DEVICE = 1,
    TC_CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH = 2,
    TC_CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_CPU_PAGE_FAULT_COUNT = 3,
    TC_CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_COHERENCE = 2,
    TC_CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_PREFETCH = 3,

    TC_CUPTI_ACTIVITY_OBJECT_THREAD = 2,
    TC_CUPTI_ACTIVITY_OVERHEAD_DRIVER_COMPILER = 1,
    TC_CUPTI_ACTIVITY_OVERHEAD_CUPTI_BUFFER_FLUSH = 1 << 16,
    TC_CUPTI_ACTIVITY_OVERHEAD_CUPTI_INSTRUMENTATION = 2 << 16,
    TC_CUPTI_ACTIVITY_OVERHEAD_CUPTI_RESOURCE = 3 << 16,
    TC_CUPTI_ACTIVITY_OVERHEAD_RUNTIME_TRIGGERED_MODULE_LOADING = 4 << 16,
    TC_CUPTI_ACTIVITY_OVERHEAD_LAZY_FUNCTION_LOADING = 5 << 16,
    TC_CUPTI_ACTIVITY_OVERHEAD_ACTIVITY_BUFFER_REQUEST = 7 << 16
};

/* Members named unused* stand for those of NVIDIA's that we skip. */
struct tc_CUpti_CallbackData {
    uint32_t callbackSite;
    const char *functionName;
    void *functionParams;
    const int *functionReturnValue;
    const char *symbolName;
    void *context;
    uint32_t contextUid;
    uint64_t *correlationData;
    uint32_t correlationId;
};

struct tc_cupti_notification {
    int result;
    const char *message; /* may be NULL */
};

struct tc_CUpti_ActivityKernel {
    uint32_t kind;
    uint32_t unused[3];
    uint64_t start;
    uint64_t end;
    uint64_t completed;
    uint32_t deviceId;
    uint32_t contextId;
    uint32_t streamId;
    int32_t gridX;
    int32_t gridY;
    int32_t gridZ;
    int32_t blockX;
    int32_t blockY;
    int32_t blockZ;
    uint32_t unused2[4];
    uint32_t correlationId;
    int64_t gridId;
    const char *name;
};

struct tc_CUpti_ActivityMemcpy {
    uint32_t kind;
    uint8_t copyKind;
    uint8_t srcKind;
    uint8_t dstKind;
    uint64_t bytes;
    uint64_t start;
    uint64_t end;
    uint32_t deviceId;
    uint32_t contextId;
    uint32_t streamId;
    uint32_t correlationId;
    uint32_t runtimeCorrelationId;
};

struct tc_CUpti_ActivityMemcpyPtoP {
    uint32_t kind;
    uint64_t bytes;
    uint64_t start;
    uint64_t end;
    uint32_t deviceId;
    uint32_t contextId;
    uint32_t streamId;
    uint32_t unused[4];
    uint32_t correlationId;
};

struct tc_CUpti_ActivityMemset {
    uint32_t kind;
    uint64_t bytes;
    uint64_t start;
    uint64_t end;
    uint32_t deviceId;
    uint32_t contextId;
    uint32_t streamId;
    uint32_t correlationId;
    uint16_t flags;
    uint16_t memoryKind;
};

struct tc_CUpti_ActivityGraphTrace {
    uint32_t kind;
    uint32_t correlationId;
    uint64_t start;
    uint64_t end;
    uint32_t deviceId;
    uint32_t graphId;
    uint32_t contextId;
    uint32_t streamId;
};

struct tc_CUpti_ActivityGreenContext {
    uint32_t kind;
    uint32_t contextId;
    uint32_t parentContextId;
    uint32_t deviceId;
};

struct tc_CUpti_ActivityOverhead {
    uint32_t kind;
    uint32_t overheadKind;
    uint32_t objectKind;
    uint32_t objectId[3]; /* for a thread: the process, then the thread */
    uint64_t start;
    uint64_t end;
};

struct tc_CUpti_ActivityStream {
    uint32_t kind;
    uint32_t contextId;
    uint32_t streamId;
    uint32_t priority;
    uint32_t flag;
    uint32_t correlationId;
};

struct tc_CUpti_ActivityContext {
    uint32_t kind;
    uint32_t contextId;
    uint32_t deviceId;
    uint16_t computeApiKind;
    uint16_t nullStreamId;
};

struct tc_CUpti_ActivityDevice {
    uint32_t kind;
    uint32_t unused[10];
    uint32_t numMultiprocessors;
    uint32_t unused1[16];
    uint32_t id;
    uint32_t unused2[5];
    const char *name;
    uint8_t isCudaVisible;
};

struct tc_CUpti_ActivityUnifiedMemoryCounter {
    uint32_t kind;
    uint32_t counterKind;
    uint64_t value;
    uint64_t start;
    uint64_t end;
    uint32_t unused[6];
    uint32_t flags;
};

struct tc_CUpti_ActivityUnifiedMemoryCounterConfig {
    _Alignas(8) uint32_t scope;
    uint32_t kind;
    uint32_t deviceId;
    uint32_t enable;
};

typedef void tc_cupti_callback(void *user, uint32_t domain, uint32_t id, const void *data);
typedef void tc_cupti_buffer_request(uint8_t **buffer, size_t *size, size_t *most_records);
typedef void tc_cupti_buffer_return(void *context, uint32_t stream, uint8_t *buffer, size_t size,
                                    size_t valid_size);

/* Each is named "cupti" and its member's name. */
struct tc_cupti_functions {
    int (*GetVersion)(uint32_t *version);
    int (*Subscribe)(void **subscriber, tc_cupti_callback *callback, void *user);
    int (*Unsubscribe)(void *subscriber);
    int (*EnableCallback)(uint32_t enable, void *subscriber, uint32_t domain, uint32_t id);
    int (*ActivityRegisterCallbacks)(tc_cupti_buffer_request *, tc_cupti_buffer_return *);
    int (*ActivityEnable)(uint32_t kind);
    int (*ActivityDisable)(uint32_t kind);
    int (*ActivityFlushAll)(uint32_t flags);
    int (*ActivityGetNextRecord)(uint8_t *buffer, size_t valid_size, void **record);
    int (*ActivityGetNumDroppedRecords)(void *context, uint32_t stream, size_t *dropped);
    int (*GetTimestamp)(uint64_t *time);
    int (*GetResultString)(int result, const char **name);
    /* These may be NULL. */
    int (*ActivityEnableAndDump)(uint32_t kind);
    int (*ActivitySetAttribute)(uint32_t attribute, size_t *size, void *value);
    int (*ActivityConfigureUnifiedMemoryCounter)(
        struct tc_CUpti_ActivityUnifiedMemoryCounterConfig *, uint32_t count);
    int (*DeviceSupported)(int device, int *is_supported);
    int (*SetThreadIdType)(uint32_t type);
    int (*ActivityEnableRuntimeApi)(uint32_t id, uint8_t enable);
    int (*ActivityEnableDriverApi)(uint32_t id, uint8_t enable);
};

#endif
