#include "preload/cupti/activity.h"

#include <stdio.h>

#include "common/array.h"
#include "preload/cupti/clock.h"
#include "preload/cupti/page_faults.h"
#include "preload/recorder/file.h"
#include "preload/recorder/packer.h"
#include "preload/recorder/pending_work.h"
#include "preload/recorder/recorder.h"
#include "preload/recorder/thread.h"
#include "preload/system/settings.h"

static bool was_lost;
static bool has_seen_kernel;
static bool overhead_names_pthread;
static int64_t wanted_from_ns = TC_NEVER;
static uint32_t last_recorded_id, first_late_id;
static uint64_t untimed_count;
static char device_name[64];

void tc_activity_start(bool names_pthread)
{
    overhead_names_pthread = names_pthread;
}

void tc_activity_keep_work_from(int64_t time_ns)
{
    TC_STORE(wanted_from_ns, time_ns);
}

void tc_activity_note_recorded_call(uint32_t correlation)
{
    tc_keep_later_id(&last_recorded_id, correlation);
}

void tc_activity_note_late_call(uint32_t correlation)
{
    if (!TC_LOAD(first_late_id))
        TC_COMPARE_AND_SWAP(first_late_id, 0, correlation);
}

static uint8_t direction_of(uint8_t kind)
{
    static const uint8_t directions[] = {
        [TC_CUPTI_ACTIVITY_MEMCPY_KIND_HTOD] = TC_RECORDED_HOST_TO_DEVICE,
        [TC_CUPTI_ACTIVITY_MEMCPY_KIND_HTOA] = TC_RECORDED_HOST_TO_DEVICE,
        [TC_CUPTI_ACTIVITY_MEMCPY_KIND_DTOH] = TC_RECORDED_DEVICE_TO_HOST,
        [TC_CUPTI_ACTIVITY_MEMCPY_KIND_ATOH] = TC_RECORDED_DEVICE_TO_HOST,
        [TC_CUPTI_ACTIVITY_MEMCPY_KIND_ATOA] = TC_RECORDED_DEVICE_TO_DEVICE,
        [TC_CUPTI_ACTIVITY_MEMCPY_KIND_ATOD] = TC_RECORDED_DEVICE_TO_DEVICE,
        [TC_CUPTI_ACTIVITY_MEMCPY_KIND_DTOA] = TC_RECORDED_DEVICE_TO_DEVICE,
        [TC_CUPTI_ACTIVITY_MEMCPY_KIND_DTOD] = TC_RECORDED_DEVICE_TO_DEVICE,
        [TC_CUPTI_ACTIVITY_MEMCPY_KIND_PTOP] = TC_RECORDED_DEVICE_TO_DEVICE,
        [TC_CUPTI_ACTIVITY_MEMCPY_KIND_HTOH] = TC_RECORDED_HOST_TO_HOST,
    };
    return kind < TC_LENGTH(directions) ? directions[kind] : 0;
}

static uint8_t memory_of(uint16_t kind)
{
    static const uint8_t memories[] = {
        [TC_CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE] = TC_RECORDED_PAGEABLE,
        [TC_CUPTI_ACTIVITY_MEMORY_KIND_PINNED] = TC_RECORDED_PINNED,
        [TC_CUPTI_ACTIVITY_MEMORY_KIND_DEVICE] = TC_RECORDED_DEVICE_MEMORY,
        [TC_CUPTI_ACTIVITY_MEMORY_KIND_ARRAY] = TC_RECORDED_DEVICE_MEMORY,
        [TC_CUPTI_ACTIVITY_MEMORY_KIND_DEVICE_STATIC] = TC_RECORDED_DEVICE_MEMORY,
        [TC_CUPTI_ACTIVITY_MEMORY_KIND_MANAGED] = TC_RECORDED_MANAGED,
        [TC_CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC] = TC_RECORDED_MANAGED,
    };
    return kind < TC_LENGTH(memories) ? memories[kind] : 0;
}

/* Start and end may be converted with different offsets, which must not reverse them. */
static int64_t end_of(uint64_t start, uint64_t end)
{
    return end >= start ? TC_MAX(tc_clock_convert(end), tc_clock_convert(start))
                        : tc_clock_convert(end);
}

/* The members that the records of all operations share, at different offsets. */
#define OP_FROM(record, op_kind)                                             \
    ((struct tc_op_record){.type = TC_RECORD_OP,                             \
                           .kind = (op_kind),                                \
                           .correlation = (record)->correlationId,           \
                           .start_ns = tc_clock_convert((record)->start),    \
                           .end_ns = end_of((record)->start, (record)->end), \
                           .stream = (record)->streamId,                     \
                           .device = (uint16_t)(record)->deviceId,           \
                           .context = (uint16_t)(record)->contextId})

static void read_kernel(const struct tc_CUpti_ActivityKernel *kernel, union tc_record *to)
{
    to->op = OP_FROM(kernel, TC_RECORDED_KERNEL);
    to->op.name = tc_record_text(kernel->name);
    to->op.blocks = (uint32_t)TC_MIN(
        (uint64_t)kernel->gridX * (uint64_t)kernel->gridY * (uint64_t)kernel->gridZ, UINT32_MAX);
    to->op.block_threads =
        (uint32_t)kernel->blockX * (uint32_t)kernel->blockY * (uint32_t)kernel->blockZ;
    TC_STORE(has_seen_kernel, true);
}

static void read_copy(const struct tc_CUpti_ActivityMemcpy *copy, union tc_record *to)
{
    to->op = OP_FROM(copy, TC_RECORDED_MEMCPY);
    to->op.runtime_correlation = copy->runtimeCorrelationId;
    to->op.bytes = copy->bytes;
    to->op.direction = direction_of(copy->copyKind);
    to->op.memory =
        memory_of(to->op.direction == TC_RECORDED_HOST_TO_DEVICE ? copy->srcKind : copy->dstKind);
}

static void read_peer_copy(const struct tc_CUpti_ActivityMemcpyPtoP *copy, union tc_record *to)
{
    to->op = OP_FROM(copy, TC_RECORDED_MEMCPY);
    to->op.bytes = copy->bytes;
    to->op.direction = TC_RECORDED_DEVICE_TO_DEVICE;
    to->op.memory = TC_RECORDED_DEVICE_MEMORY;
}

static void read_memset(const struct tc_CUpti_ActivityMemset *set, union tc_record *to)
{
    to->op = OP_FROM(set, TC_RECORDED_MEMSET);
    to->op.bytes = set->bytes;
    to->op.memory = memory_of(set->memoryKind);
}

/* A full launch queue is reported this way too, but that is the program's own wait. */
static void read_overhead(const struct tc_CUpti_ActivityOverhead *overhead, union tc_record *to)
{
    static const struct {
        uint32_t cupti_kind;
        uint8_t kind;
        const char *name;
    } kinds[] = {
        {TC_CUPTI_ACTIVITY_OVERHEAD_DRIVER_COMPILER, TC_RECORDED_STARTUP, "compiling PTX"},
        {TC_CUPTI_ACTIVITY_OVERHEAD_RUNTIME_TRIGGERED_MODULE_LOADING, TC_RECORDED_STARTUP,
         "module loading"},
        {TC_CUPTI_ACTIVITY_OVERHEAD_LAZY_FUNCTION_LOADING, TC_RECORDED_STARTUP, "kernel loading"},
        {TC_CUPTI_ACTIVITY_OVERHEAD_CUPTI_BUFFER_FLUSH, TC_RECORDED_OVERHEAD, "CUPTI: flushing"},
        {TC_CUPTI_ACTIVITY_OVERHEAD_CUPTI_INSTRUMENTATION, TC_RECORDED_OVERHEAD,
         "CUPTI: instrumenting"},
        {TC_CUPTI_ACTIVITY_OVERHEAD_CUPTI_RESOURCE, TC_RECORDED_OVERHEAD, "CUPTI: allocating"},
        {TC_CUPTI_ACTIVITY_OVERHEAD_ACTIVITY_BUFFER_REQUEST, TC_RECORDED_OVERHEAD,
         "CUPTI: requesting a buffer"},
    };
    uint32_t thread = overhead_names_pthread ? tc_thread_of_pthread(overhead->objectId[1])
                                             : overhead->objectId[1];
    /* What was done on no thread held up none of the program's calls. */
    if (overhead->objectKind != TC_CUPTI_ACTIVITY_OBJECT_THREAD)
        return;
    for (size_t i = 0; i < TC_LENGTH(kinds); i++) {
        if (kinds[i].cupti_kind == overhead->overheadKind)
            to->span = (struct tc_span_record){.type = TC_RECORD_SPAN,
                                               .kind = kinds[i].kind,
                                               .name = tc_record_text(kinds[i].name),
                                               .thread = thread,
                                               .start_ns = tc_clock_convert(overhead->start),
                                               .end_ns = end_of(overhead->start, overhead->end)};
    }
}

static void read_stream(const struct tc_CUpti_ActivityStream *stream, union tc_record *to)
{
    static const uint8_t kinds[] = {
        [TC_CUPTI_ACTIVITY_STREAM_CREATE_FLAG_DEFAULT] = TC_RECORDED_BLOCKING,
        [TC_CUPTI_ACTIVITY_STREAM_CREATE_FLAG_NON_BLOCKING] = TC_RECORDED_NON_BLOCKING,
        [TC_CUPTI_ACTIVITY_STREAM_CREATE_FLAG_NULL] = TC_RECORDED_LEGACY,
    };
    uint32_t flag = stream->flag & TC_CUPTI_ACTIVITY_STREAM_CREATE_MASK;
    to->stream = (struct tc_stream_record){.type = TC_RECORD_STREAM,
                                           .kind = flag < TC_LENGTH(kinds) ? kinds[flag] : 0,
                                           .context = (uint16_t)stream->contextId,
                                           .stream = stream->streamId,
                                           .correlation = stream->correlationId};
}

static struct tc_context_record context_record(uint32_t id, uint32_t device, uint32_t legacy_stream)
{
    return (struct tc_context_record){TC_RECORD_CONTEXT, 0, (uint16_t)id, device, legacy_stream};
}

static void read_device(const struct tc_CUpti_ActivityDevice *device, union tc_record *to)
{
    static bool is_named;
    if (!device->isCudaVisible)
        return;
    to->device = (struct tc_device_record){.type = TC_RECORD_DEVICE,
                                           .name = tc_record_text(device->name),
                                           .device = device->id,
                                           .multiprocessors = (uint16_t)device->numMultiprocessors};
    if (device->name && !TC_EXCHANGE(is_named, true))
        snprintf(device_name, sizeof device_name, "%s", device->name);
}

/* Leaves the type 0 for a record that we do not keep. */
static void convert(const void *record, union tc_record *to)
{
    const struct tc_CUpti_ActivityContext *context = record;
    const struct tc_CUpti_ActivityGreenContext *green = record;
    switch (*(const uint32_t *)record) {
    case TC_CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        read_kernel(record, to);
        break;
    case TC_CUPTI_ACTIVITY_KIND_MEMCPY:
        read_copy(record, to);
        break;
    case TC_CUPTI_ACTIVITY_KIND_MEMCPY2:
        read_peer_copy(record, to);
        break;
    case TC_CUPTI_ACTIVITY_KIND_MEMSET:
        read_memset(record, to);
        break;
    case TC_CUPTI_ACTIVITY_KIND_GRAPH_TRACE:
        to->op = OP_FROM((const struct tc_CUpti_ActivityGraphTrace *)record, TC_RECORDED_GRAPH);
        break;
    case TC_CUPTI_ACTIVITY_KIND_OVERHEAD:
        read_overhead(record, to);
        break;
    case TC_CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER:
        tc_read_page_fault(record, to);
        break;
    case TC_CUPTI_ACTIVITY_KIND_STREAM:
        read_stream(record, to);
        break;
    case TC_CUPTI_ACTIVITY_KIND_CONTEXT:
        to->context = context_record(context->contextId, context->deviceId, context->nullStreamId);
        break;
    case TC_CUPTI_ACTIVITY_KIND_GREEN_CONTEXT:
        to->context = context_record(green->contextId, green->deviceId, TC_RECORDED_NO_STREAM);
        break;
    case TC_CUPTI_ACTIVITY_KIND_DEVICE:
        read_device(record, to);
        break;
    default:
        break;
    }
}

/* CUPTI traces a little past the capture range, and some releases all of the run. */
static bool is_wanted(const union tc_record *record)
{
    int64_t from_ns = TC_LOAD(wanted_from_ns);
    uint32_t late_id = TC_LOAD(first_late_id);
    if (record->type == TC_RECORD_OP && late_id &&
        !tc_is_later_id(late_id, record->op.correlation) &&
        tc_is_later_id(record->op.correlation, TC_LOAD(last_recorded_id)))
        return false;
    if (record->type == TC_RECORD_OP)
        return record->op.end_ns ? record->op.end_ns >= from_ns : from_ns != TC_NEVER;
    if (record->type == TC_RECORD_SPAN)
        return record->span.end_ns >= TC_MAX(from_ns, tc_file_header()->start_ns);
    return record->type != 0;
}

void tc_activity_read(const struct tc_cupti_functions *cupti, uint8_t *buffer, size_t valid_size)
{
    void *record = NULL;
    int result = TC_CUPTI_ERROR_MAX_LIMIT_REACHED;
    while (valid_size > 0 && (result = cupti->ActivityGetNextRecord(buffer, valid_size, &record)) ==
                                 TC_CUPTI_SUCCESS) {
        union tc_record converted = {.op = {0}};
        convert(record, &converted);
        if (converted.type == TC_RECORD_OP)
            tc_note_device_record(converted.op.correlation);
        if (!is_wanted(&converted))
            continue;
        if (converted.type == TC_RECORD_OP && !converted.op.end_ns)
            TC_ADD(untimed_count, 1);
        /* A recording that never stops counts the loss, and is whole again once that is dropped. */
        if (!tc_append_side(&converted) && !tc_settings()->drops_oldest)
            TC_STORE(was_lost, true);
        tc_help_packer();
    }
    /* A record that was still being written hides the rest of its buffer, however many that is. */
    if (result != TC_CUPTI_ERROR_MAX_LIMIT_REACHED)
        TC_ADD(tc_file_header()->dropped_device, 1);
}

uint64_t tc_activity_untimed_count(void)
{
    return TC_LOAD(untimed_count);
}

bool tc_activity_was_lost(void)
{
    return TC_LOAD(was_lost);
}

bool tc_activity_has_seen_kernel(void)
{
    return TC_LOAD(has_seen_kernel);
}

const char *tc_activity_device_name(void)
{
    return device_name[0] ? device_name : "this GPU";
}
