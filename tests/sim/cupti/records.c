/* Activity records. Each release only added fields at the end of these, so an older layout is a
 * shorter copy of the newest. */
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "tests/sim/cupti/internal.h"

#define DRIFT_NS (2 * SIM_SECOND)

size_t sim_record_size(CUpti_ActivityKind kind)
{
    bool old = sim_release.version == SIM_CUPTI_11_8;
    if (kind == SIM_KIND_GREEN_CONTEXT)
        return sizeof(struct sim_green_context);
    switch (kind) {
    case KIND(GRAPH_TRACE):
        return old ? sizeof(CUpti_ActivityGraphTrace) : sizeof(CUpti_ActivityGraphTrace2);
    case KIND(KERNEL):
    case KIND(CONCURRENT_KERNEL):
        if (sim_release.version >= SIM_CUPTI_13)
            return sizeof(CUpti_ActivityKernel10);
        return old ? sizeof(CUpti_ActivityKernel8) : sizeof(CUpti_ActivityKernel9);
    case KIND(MEMCPY):
        return old ? sizeof(CUpti_ActivityMemcpy5) : sizeof(CUpti_ActivityMemcpy6);
    case KIND(MEMCPY2):
        return sizeof(CUpti_ActivityMemcpyPtoP4);
    case KIND(MEMSET):
        return sizeof(CUpti_ActivityMemset4);
    case KIND(RUNTIME):
    case KIND(DRIVER):
        return sizeof(CUpti_ActivityAPI);
    case KIND(OVERHEAD):
        return old ? sizeof(CUpti_ActivityOverhead) : sizeof(CUpti_ActivityOverhead3);
    case KIND(DEVICE):
        return old ? sizeof(CUpti_ActivityDevice4) : sizeof(CUpti_ActivityDevice5);
    case KIND(CONTEXT):
        return old ? sizeof(CUpti_ActivityContext) : sizeof(CUpti_ActivityContext3);
    case KIND(UNIFIED_MEMORY_COUNTER):
        return old ? sizeof(CUpti_ActivityUnifiedMemoryCounter2)
                   : sizeof(CUpti_ActivityUnifiedMemoryCounter3);
    case KIND(STREAM):
        return sizeof(CUpti_ActivityStream);
    default:
        return 0;
    }
}

/* The device's clock starts early, so that work can seem to start before its launch. It drifts
 * until it is as much late, and back. */
static uint64_t device_time(uint64_t time)
{
    static _Atomic uint64_t origin;
    uint64_t none = 0;
    if (!origin)
        atomic_compare_exchange_strong(&origin, &none, time);
    uint64_t phase = (sim_max(time, origin) - origin) % (2 * DRIFT_NS);
    int64_t ramp = (int64_t)(phase < DRIFT_NS ? phase : 2 * DRIFT_NS - phase);
    int64_t skew = sim_cupti_settings.skew;
    return sim_client_time(time) + (uint64_t)(2 * skew * ramp / (int64_t)DRIFT_NS - skew);
}

/* A record holds the true times of work that ends in a promise, until it is delivered. */
static uint64_t recorded_time(const struct sim_operation *o, uint64_t time)
{
    return sim_is_promise(o->end) ? time : device_time(time);
}

static void settle(uint64_t *start, uint64_t *end, uint64_t now)
{
    if (sim_is_promise(*end) && sim_driver->known(*end) <= now) {
        *start = device_time(sim_driver->known(*start));
        *end = device_time(sim_driver->known(*end));
    }
    if (*end > device_time(now))
        *start = *end = 0;
}

#define SETTLE(record)                                       \
    do {                                                     \
        uint64_t start = (record).start, end = (record).end; \
        settle(&start, &end, now);                           \
        (record).start = start, (record).end = end;          \
    } while (0)

void sim_settle_times(union sim_record *record, uint64_t now)
{
    CUpti_ActivityKind kind = record->any.kind;
    if (kind == KIND(GRAPH_TRACE))
        SETTLE(record->graph);
    else if (kind == KIND(CONCURRENT_KERNEL) || kind == KIND(MEMCPY) || kind == KIND(MEMCPY2) ||
             kind == KIND(MEMSET))
        SETTLE(record->copy); /* all four keep their times in the same place */
}

#define COMMON_FIELDS(record_kind)                                                         \
    .kind = KIND(record_kind), .deviceId = o->place.device, .contextId = o->place.context, \
    .streamId = o->place.stream, .correlationId = o->correlation, .graphId = o->graph,     \
    .graphNodeId = (uint64_t)o->graph << 32 | o->node

static CUpti_ActivityKernel10 kernel_record(const struct sim_operation *o)
{
    return (CUpti_ActivityKernel10){
        COMMON_FIELDS(CONCURRENT_KERNEL), .name = o->name,
        .registersPerThread = 32,         .gridX = (int32_t)o->grid[0],
        .gridY = (int32_t)o->grid[1],     .gridZ = (int32_t)o->grid[2],
        .blockX = (int32_t)o->block[0],   .blockY = (int32_t)o->block[1],
        .blockZ = (int32_t)o->block[2],   .dynamicSharedMemory = (int32_t)o->shared_bytes};
}

#define COPY_FIELDS                                                                            \
    .copyKind = (uint8_t)o->direction, .srcKind = (uint8_t)o->from, .dstKind = (uint8_t)o->to, \
    .flags = o->asynchronous, .bytes = o->bytes

static CUpti_ActivityMemcpy6 copy_record(const struct sim_operation *o)
{
    static atomic_uint copies;
    CUpti_ActivityMemcpy6 copy = {COMMON_FIELDS(MEMCPY), COPY_FIELDS, .copyCount = 1};
    const struct sim_call *call = sim_driver->current_call();
    /* Every third copy made through the runtime matches its call by the other id alone. */
    if (call->outer && o->correlation && !o->graph && ++copies % 3 == 0) {
        copy.runtimeCorrelationId = o->correlation;
        copy.correlationId = sim_driver->new_correlation();
    }
    return copy;
}

static bool fill_in(union sim_record *record, const struct sim_operation *o)
{
    if (o->kind == SIM_KERNEL)
        record->kernel = kernel_record(o);
    else if (o->kind == SIM_MEMSET)
        record->fill =
            (CUpti_ActivityMemset4){COMMON_FIELDS(MEMSET), .value = o->value, .bytes = o->bytes,
                                    .flags = o->asynchronous, .memoryKind = (uint16_t)o->to};
    else if (o->kind != SIM_COPY)
        return false;
    else if (o->direction == CUPTI_ACTIVITY_MEMCPY_KIND_PTOP)
        record->peer = (CUpti_ActivityMemcpyPtoP4){COMMON_FIELDS(MEMCPY2),
                                                   COPY_FIELDS,
                                                   .srcDeviceId = o->source.device,
                                                   .srcContextId = o->source.context,
                                                   .dstDeviceId = o->destination.device,
                                                   .dstContextId = o->destination.context};
    else
        record->copy = copy_record(o);
    return sim_kind_enabled(record->any.kind);
}

static void record_whole_graph(const struct sim_operation *o)
{
    union sim_record record;
    record.graph = (CUpti_ActivityGraphTrace2){
        KIND(GRAPH_TRACE), o->correlation, recorded_time(o, o->start), recorded_time(o, o->end),
        o->place.device,   o->graph,       o->place.context,           o->place.stream};
    sim_emit(&record, o->end);
}

static bool meets_clock_bug(const struct sim_operation *o)
{
    static _Atomic int64_t kernels;
    const struct sim_cupti_settings *s = &sim_cupti_settings;
    return s->clock_bug_every && o->kind == SIM_KERNEL && sim_clock_is_registered() &&
           s->version >= SIM_CUPTI_12_6 && s->version < SIM_CUPTI_13_1 &&
           ++kernels % s->clock_bug_every == 0;
}

void sim_record_operation(const struct sim_operation *operation)
{
    static _Atomic int64_t recorded;
    const struct sim_cupti_settings *s = &sim_cupti_settings;
    struct sim_operation o = *operation;
    union sim_record record;
    if (!sim_correlation_promised())
        o.correlation = 0;
    if (o.graph && sim_kind_enabled(KIND(GRAPH_TRACE))) {
        if (o.kind == SIM_WHOLE_GRAPH)
            record_whole_graph(&o);
        return;
    }
    if (!fill_in(&record, &o) || s->unknown_device || (o.graph && sim_graphs_are_untraced()))
        return;
    sim_note(SIM_WORK_RECORDED);
    int64_t number = s->drop_every || s->bad_times_every ? ++recorded : 0;
    if (s->drop_every && number % s->drop_every == 0) {
        sim_drop_record();
        return;
    }
    uint64_t start = recorded_time(&o, o.start);
    uint64_t end = recorded_time(&o, o.end);
    bool bad = !sim_is_promise(end) && s->bad_times_every && number % s->bad_times_every == 0;
    bool reversed = bad && number / s->bad_times_every % 2 == 0;
    record.copy.start = bad ? (reversed ? end : 0) : start;
    record.copy.end = bad ? (reversed ? start : 0) : end;
    if (meets_clock_bug(&o))
        record.copy.start = record.copy.end = 0;
    sim_emit(&record, o.end);
}

static uint32_t process_id(void)
{
    static _Atomic uint32_t id;
    if (!id)
        id = (uint32_t)getpid();
    return id;
}

void sim_record_call(const struct sim_call *call)
{
    uint64_t now = sim_now();
    union sim_record record;
    record.api = (CUpti_ActivityAPI){
        .kind = call->domain == CUPTI_CB_DOMAIN_RUNTIME_API ? KIND(RUNTIME) : KIND(DRIVER),
        .cbid = call->id,
        .start = sim_client_time(call->start ? call->start : now),
        .end = sim_client_time(now),
        .processId = process_id(),
        .threadId = sim_thread_id(),
        .correlationId = call->correlation,
        .returnValue = (uint32_t)call->result,
    };
    sim_emit(&record, 0);
}

union sim_record sim_overhead_record(CUpti_ActivityOverheadKind kind, uint64_t start, uint64_t end)
{
    static CUpti_ActivityOverheadCommandBufferFullData full_queue = {.commandBufferLength = 1024};
    const struct sim_call *call = sim_driver->current_call();
    return (union sim_record){
        .overhead = {
            .kind = KIND(OVERHEAD),
            .overheadKind = kind,
            .objectKind = CUPTI_ACTIVITY_OBJECT_THREAD,
            .objectId.pt = {process_id(), sim_cupti_settings.version <= SIM_CUPTI_12_3
                                              ? (uint32_t)pthread_self()
                                              : sim_thread_id()},
            .start = sim_client_time(start),
            .end = sim_client_time(end),
            .correlationId = call ? call->correlation : 0,
            .overheadData =
                kind == CUPTI_ACTIVITY_OVERHEAD_COMMAND_BUFFER_FULL ? &full_queue : NULL,
        }};
}

void sim_record_overhead(CUpti_ActivityOverheadKind kind, uint64_t start, uint64_t end)
{
    if (kind == SIM_PAGE_FAULT) {
        sim_record_page_fault(start, end);
        return;
    }
    /* 11.8 knows neither lazy loading nor a full queue. */
    if (!sim_kind_enabled(KIND(OVERHEAD)) || sim_release.version == SIM_CUPTI_11_8)
        return;
    union sim_record record = sim_overhead_record(kind, start, end);
    sim_emit(&record, 0);
}

void sim_record_resource(const struct sim_resource *r)
{
    const struct sim_call *call = sim_driver->current_call();
    union sim_record record;
    if (r->event == SIM_DEVICE_FOUND)
        record.device = (CUpti_ActivityDevice5){KIND(DEVICE),
                                                .id = r->place.device,
                                                .name = SIM_DEVICE_NAME,
                                                .globalMemorySize = SIM_DEVICE_MEMORY,
                                                .numThreadsPerWarp = 32,
                                                .numMultiprocessors = SIM_MULTIPROCESSORS,
                                                .computeCapabilityMajor = SIM_ARCHITECTURE / 10,
                                                .computeCapabilityMinor = SIM_ARCHITECTURE % 10,
                                                .isCudaVisible = 1};
    else if (r->event == SIM_CONTEXT_CREATED && sim_cupti_settings.green_contexts)
        record.green = (struct sim_green_context){SIM_KIND_GREEN_CONTEXT, r->place.context, 0,
                                                  r->place.device};
    else if (r->event == SIM_CONTEXT_CREATED)
        record.context = (CUpti_ActivityContext3){KIND(CONTEXT), .contextId = r->place.context,
                                                  .deviceId = r->place.device,
                                                  .computeApiKind = CUPTI_ACTIVITY_COMPUTE_API_CUDA,
                                                  .nullStreamId = (uint16_t)r->place.stream};
    else if (r->event == SIM_STREAM_CREATED)
        record.stream = (CUpti_ActivityStream){KIND(STREAM),    r->place.context,
                                               r->place.stream, (uint32_t)r->priority,
                                               r->flag,         call ? call->correlation : 0};
    else
        return;
    if (sim_kind_enabled(record.any.kind) &&
        !(r->event == SIM_DEVICE_FOUND && sim_cupti_settings.no_device_records))
        sim_emit(&record, 0);
}

// NOLINTNEXTLINE(readability-non-const-parameter): NVIDIA's signature
SIM_EXPORT CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t validBufferSizeBytes,
                                                  CUpti_Activity **record)
{
    if (!buffer || !record)
        return CUPTI_ERROR_INVALID_PARAMETER;
    sim_note(SIM_RECORD_READ);
    uint8_t *next = *record ? (uint8_t *)*record + sim_record_size((*record)->kind) : buffer;
    if (next >= buffer + validBufferSizeBytes)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = (CUpti_Activity *)next;
    return sim_record_size((*record)->kind) ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_KIND;
}
