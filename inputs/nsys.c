#include "inputs/nsys.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/array.h"
#include "inputs/nsys_import.h"

#define TABLE(kind) "CUPTI_ACTIVITY_KIND_" kind
#define OP_COLUMNS "start, end, deviceId?, contextId?, streamId, correlationId?"
#define SIZE_COLUMNS "gridX?, gridY?, gridZ?, blockX?, blockY?, blockZ?"
#define SYNC_COLUMNS "correlationId, deviceId?, contextId?, streamId, eventId?, eventSyncId?"
#define CUDA_ERROR_NOT_READY 600

enum op_column {
    OP_DEVICE = 2,
    OP_CONTEXT,
    OP_STREAM,
    OP_CORRELATION,
    OP_DETAIL /* the first of the kind's own */
};

/* Nsight's numbering of the kinds of memory and of copy. */
static const struct {
    const char *name;
    uint8_t memory;
} memories[] = {
    {"Pageable", TC_MEMORY_PAGEABLE},      {"Pinned", TC_MEMORY_PINNED},
    {"Device", TC_MEMORY_DEVICE},          {"Array", TC_MEMORY_DEVICE},
    {"Managed", TC_MEMORY_MANAGED},        {"Device Static", TC_MEMORY_DEVICE},
    {"Managed Static", TC_MEMORY_MANAGED}, {"Unknown", TC_MEMORY_UNKNOWN},
};

static const struct {
    const char *name;
    uint8_t direction;
} copies[] = {
    {"Unknown", TC_DIRECTION_UNKNOWN}, {"HtoD", TC_HOST_TO_DEVICE},   {"DtoH", TC_DEVICE_TO_HOST},
    {"HtoA", TC_HOST_TO_DEVICE},       {"AtoH", TC_DEVICE_TO_HOST},   {"AtoA", TC_DEVICE_TO_DEVICE},
    {"AtoD", TC_DEVICE_TO_DEVICE},     {"DtoA", TC_DEVICE_TO_DEVICE}, {"DtoD", TC_DEVICE_TO_DEVICE},
    {"HtoH", TC_HOST_TO_HOST},         {"PtoP", TC_DEVICE_TO_DEVICE}, {"HtoD", TC_HOST_TO_DEVICE},
    {"DtoH", TC_DEVICE_TO_HOST},       {"DtoD", TC_DEVICE_TO_DEVICE},
};

void tc_nsys_select(struct tc_nsys *nsys, const char *columns, const char *table, const char *rest,
                    tc_row_reader *read)
{
    tc_database_select(&nsys->database, columns, table, rest, read, nsys);
}

static void read_text(void *context, struct tc_row *row)
{
    struct tc_nsys *nsys = context;

    tc_builder_remember(&nsys->builder, &nsys->texts, (uint64_t)tc_row_integer(row, 0),
                        tc_builder_intern(&nsys->builder, tc_row_text(row, 1)));
}

/* StringIds can hold millions of texts that are not ours, so each is fetched when it is needed. */
uint32_t tc_nsys_text(struct tc_nsys *nsys, struct tc_row *row, int column)
{
    int64_t id = tc_row_integer(row, column);
    char filter[64];

    if (id == INT64_MIN)
        return TC_NONE;
    if (tc_map_get(&nsys->texts, (uint64_t)id) == TC_NONE) {
        snprintf(filter, sizeof filter, "WHERE id = %" PRId64, id);
        tc_nsys_select(nsys, "id, value", "StringIds", filter, read_text);
    }
    return tc_map_get(&nsys->texts, (uint64_t)id);
}

bool tc_nsys_times(struct tc_row *row, int64_t *start_ns, int64_t *end_ns)
{
    int64_t start = tc_row_integer(row, 0), end = tc_row_integer(row, 1);

    if (!tc_is_time(start) || !tc_is_time(end))
        return false;
    *start_ns = start;
    *end_ns = end;
    return true;
}

static uint8_t flags_of(enum tc_role role, int64_t result)
{
    bool is_query = role == TC_ROLE_EVENT_QUERY || role == TC_ROLE_STREAM_QUERY;

    if (result == CUDA_ERROR_NOT_READY)
        return is_query ? TC_CALL_NOT_READY : 0;
    if (result == 0)
        return is_query ? TC_CALL_READY : 0;
    return result == INT64_MIN ? 0 : TC_CALL_FAILED;
}

static void read_call(void *context, struct tc_row *row)
{
    struct tc_nsys *nsys = context;
    struct tc_trace *trace = nsys->builder.trace;
    uint32_t name = tc_nsys_text(nsys, row, 3);
    struct tc_call call = tc_builder_call(
        &nsys->builder, name != TC_NONE ? name : tc_trace_intern(trace, "(unnamed)"));

    if (!tc_nsys_times(row, &call.start_ns, &call.end_ns)) {
        nsys->builder.unusable++;
        return;
    }
    call.thread = tc_trace_thread(trace, tc_row_integer(row, 2) & TC_NSYS_ID_MASK);
    call.correlation = tc_correlation_of(tc_row_integer(row, 4));
    call.flags = flags_of(call.role, tc_row_integer(row, 5));
    call.stack = tc_map_get(&nsys->stacks, (uint64_t)tc_row_integer(row, 6));
    tc_trace_add_call(trace, &call);
}

static uint32_t id_or_zero(struct tc_row *row, int column)
{
    uint32_t id = tc_id_of(tc_row_integer(row, column));

    return id == TC_NONE ? 0 : id;
}

/*
 * From two columns in a row: device, context. Sync records can say device 0 for every device, so
 * a context keeps the one that it was first seen with, and operations are read first.
 */
static uint32_t device_of(struct tc_nsys *nsys, struct tc_row *row, int first)
{
    uint32_t context = id_or_zero(row, first + 1);
    uint32_t device = tc_map_get(&nsys->devices, context);

    if (device == TC_NONE) {
        device = id_or_zero(row, first);
        if (context)
            tc_builder_remember(&nsys->builder, &nsys->devices, context, device);
    }
    return device;
}

/* From three columns in a row: device, context, stream. */
static uint32_t stream_of(struct tc_nsys *nsys, struct tc_row *row, int first)
{
    return tc_builder_stream(&nsys->builder, device_of(nsys, row, first),
                             id_or_zero(row, first + 1), tc_id_of(tc_row_integer(row, first + 2)));
}

static uint32_t add_op(struct tc_nsys *nsys, struct tc_row *row, struct tc_op op)
{
    op.start_ns = op.end_ns = TC_NO_TIME;
    tc_nsys_times(row, &op.start_ns, &op.end_ns);
    op.stream = stream_of(nsys, row, OP_DEVICE);
    op.correlation = tc_correlation_of(tc_row_integer(row, OP_CORRELATION));
    if (op.stream != TC_NONE)
        return tc_trace_add_op(nsys->builder.trace, &op);
    nsys->builder.unusable++;
    return TC_NONE;
}

/* From three columns in a row. */
static int64_t volume_of(struct tc_row *row, int first)
{
    int64_t volume = 1;

    for (int i = first; i < first + 3; i++)
        volume = tc_count_of(volume * TC_MIN(tc_count_of(tc_row_integer(row, i)), INT32_MAX));
    return volume;
}

static void read_kernel(void *context, struct tc_row *row)
{
    struct tc_nsys *nsys = context;
    uint32_t name = tc_nsys_text(nsys, row, OP_DETAIL);

    if (name == TC_NONE)
        name = tc_nsys_text(nsys, row, OP_DETAIL + 1);
    if (name == TC_NONE)
        name = tc_trace_intern(nsys->builder.trace, "(unnamed)");
    uint32_t op = add_op(nsys, row, (struct tc_op){.name = name, .kind = TC_OP_KERNEL});
    tc_builder_size_kernel(&nsys->builder, op, volume_of(row, OP_DETAIL + 2),
                           volume_of(row, OP_DETAIL + 5));
}

static uint32_t memory_at(struct tc_row *row, int column)
{
    uint32_t kind = tc_id_of(tc_row_integer(row, column));

    return TC_MIN(kind, (uint32_t)TC_LENGTH(memories) - 1);
}

static uint64_t bytes_of(struct tc_row *row)
{
    int64_t bytes = tc_row_integer(row, OP_DETAIL);

    return bytes > 0 ? (uint64_t)bytes : 0;
}

static void read_memcpy(void *context, struct tc_row *row)
{
    struct tc_nsys *nsys = context;
    uint32_t kind = id_or_zero(row, OP_DETAIL + 1);
    uint32_t from = memory_at(row, OP_DETAIL + 2), to = memory_at(row, OP_DETAIL + 3);
    struct tc_op op = {.bytes = bytes_of(row), .kind = TC_OP_MEMCPY};
    char name[80];

    kind = kind < TC_LENGTH(copies) ? kind : 0;
    op.direction = copies[kind].direction;
    op.memory = memories[op.direction == TC_DEVICE_TO_HOST ? to : from].memory;
    snprintf(name, sizeof name, "Memcpy %s (%s -> %s)", copies[kind].name, memories[from].name,
             memories[to].name);
    op.name = tc_trace_intern(nsys->builder.trace, name);
    add_op(nsys, row, op);
}

static void read_memset(void *context, struct tc_row *row)
{
    struct tc_nsys *nsys = context;
    uint32_t target = memory_at(row, OP_DETAIL + 1);
    struct tc_op op = {.bytes = bytes_of(row), .kind = TC_OP_MEMSET};
    char name[80];

    snprintf(name, sizeof name, "Memset (%s)", memories[target].name);
    op.name = tc_trace_intern(nsys->builder.trace, name);
    op.memory = memories[target].memory;
    add_op(nsys, row, op);
}

static void read_graph(void *context, struct tc_row *row)
{
    struct tc_nsys *nsys = context;
    char name[80];

    snprintf(name, sizeof name, "Graph %" PRIu32, id_or_zero(row, OP_DETAIL));
    add_op(nsys, row,
           (struct tc_op){.name = tc_trace_intern(nsys->builder.trace, name), .kind = TC_OP_GRAPH});
}

static struct tc_sync_record sync_of(struct tc_nsys *nsys, struct tc_row *row)
{
    return (struct tc_sync_record){
        .correlation = tc_correlation_of(tc_row_integer(row, 0)),
        .device = device_of(nsys, row, 1),
        .context = id_or_zero(row, 2),
        .stream = stream_of(nsys, row, 1),
        .event_stream = TC_NONE,
    };
}

/* Newer exports number each use of an event. In older ones, a wait is for the latest record. */
static uint64_t event_key(struct tc_row *row)
{
    return tc_pair(tc_id_of(tc_row_integer(row, 4)), id_or_zero(row, 5));
}

/* Rows come latest first, and `event_record` chains each record to the event's next. */
static void read_event_record(void *context, struct tc_row *row)
{
    struct tc_nsys *nsys = context;
    struct tc_builder *builder = &nsys->builder;
    struct tc_sync_record record = sync_of(nsys, row);

    record.event_record = tc_map_get(&nsys->events, event_key(row));
    TC_BUILDER_PUSH(builder, builder->syncs, record);
    tc_builder_remember(builder, &nsys->events, event_key(row), builder->syncs.count - 1);
}

/* Rows come earliest first, so an event's place in its chain only moves forward. */
static void read_sync(void *context, struct tc_row *row)
{
    struct tc_nsys *nsys = context;
    struct tc_builder *builder = &nsys->builder;
    const struct tc_sync_record *records = builder->syncs.at;
    struct tc_sync_record sync = sync_of(nsys, row);
    uint32_t at = tc_map_get(&nsys->events, event_key(row));

    if (at != TC_NONE && !builder->trace->out_of_memory &&
        records[at].correlation < sync.correlation) {
        while (records[at].event_record != TC_NONE &&
               records[records[at].event_record].correlation < sync.correlation)
            at = records[at].event_record;
        tc_builder_remember(builder, &nsys->events, event_key(row), at);
        sync.event_record = records[at].correlation;
        sync.event_stream = records[at].stream;
    }
    TC_BUILDER_PUSH(builder, builder->syncs, sync);
}

static void read_syncs(struct tc_nsys *nsys)
{
    tc_nsys_select(nsys, SYNC_COLUMNS, TABLE("CUDA_EVENT"),
                   TC_NSYS_BY_PROCESS " ORDER BY correlationId DESC", read_event_record);
    uint32_t record_count = nsys->builder.syncs.count;
    tc_nsys_select(nsys, SYNC_COLUMNS, TABLE("SYNCHRONIZATION"),
                   TC_NSYS_BY_PROCESS " ORDER BY correlationId", read_sync);
    for (uint32_t i = 0; i < record_count; i++)
        nsys->builder.syncs.at[i].event_record = 0;
}

static void read_tables(struct tc_nsys *nsys)
{
    tc_nsys_read_stacks(nsys);
    tc_nsys_select(nsys, "start, end, globalTid, nameId, correlationId, returnValue?, callchainId?",
                   TABLE("RUNTIME"), TC_NSYS_BY_THREAD, read_call);
    tc_nsys_select(nsys, OP_COLUMNS ", demangledName?, shortName?, " SIZE_COLUMNS, TABLE("KERNEL"),
                   TC_NSYS_BY_PROCESS, read_kernel);
    tc_nsys_select(nsys, OP_COLUMNS ", bytes?, copyKind?, srcKind?, dstKind?", TABLE("MEMCPY"),
                   TC_NSYS_BY_PROCESS, read_memcpy);
    tc_nsys_select(nsys, OP_COLUMNS ", bytes?, memKind?", TABLE("MEMSET"), TC_NSYS_BY_PROCESS,
                   read_memset);
    tc_nsys_select(nsys, OP_COLUMNS ", graphId?", TABLE("GRAPH_TRACE"), TC_NSYS_BY_PROCESS,
                   read_graph);
    read_syncs(nsys);
    if (!nsys->builder.trace->out_of_memory)
        tc_nsys_read_context(nsys);
}

struct tc_trace *tc_nsys_read(const char *path, int64_t process, struct tc_error *error)
{
    struct tc_nsys nsys = {.builder.trace = tc_trace_new(TC_SOURCE_NSYS)};
    bool ok = nsys.builder.trace ? tc_database_open(&nsys.database, path, error)
                                 : tc_fail(error, "%s: out of memory", path);

    if (ok) {
        nsys.database.parameter = process;
        nsys.builder.trace->run.pid = process & TC_NSYS_ID_MASK;
        read_tables(&nsys);
        ok = !nsys.database.failed;
        tc_database_close(&nsys.database);
    }
    tc_map_free(&nsys.texts);
    tc_map_free(&nsys.stacks);
    tc_map_free(&nsys.events);
    tc_map_free(&nsys.devices);
    return tc_builder_finish(&nsys.builder, ok, path, error);
}

struct listing {
    struct tc_nsys_processes *processes;
    bool out_of_memory;
};

static void read_process(void *context, struct tc_row *row)
{
    struct listing *listing = context;
    int64_t id = tc_row_integer(row, 0);
    uint32_t at = 0, count = listing->processes->ids.count;

    while (at < count && listing->processes->ids.at[at] < id)
        at++;
    if (id == INT64_MIN || (at < count && listing->processes->ids.at[at] == id))
        return;
    if (!TC_PUSH(listing->processes->ids, id)) {
        listing->out_of_memory = true;
        return;
    }
    int64_t *ids = listing->processes->ids.at;
    memmove(ids + at + 1, ids + at, (count - at) * sizeof *ids);
    ids[at] = id;
}

static void read_start(void *context, struct tc_row *row)
{
    *(int64_t *)context = TC_MAX(tc_row_integer(row, 0), 0);
}

bool tc_nsys_list(const char *path, struct tc_nsys_processes *processes, struct tc_error *error)
{
    static const char *const op_tables[] = {TABLE("KERNEL"), TABLE("MEMCPY"), TABLE("MEMSET"),
                                            TABLE("GRAPH_TRACE")};
    struct listing listing = {processes, false};
    struct tc_database database;

    *processes = (struct tc_nsys_processes){0};
    if (!tc_database_open(&database, path, error))
        return false;
    processes->is_export = tc_database_has(&database, "StringIds");
    processes->is_nvprof = !processes->is_export && tc_database_has(&database, "StringTable") &&
                           tc_database_has(&database, TABLE("RUNTIME"));
    if (processes->is_nvprof) {
        tc_database_close(&database);
        return true;
    }
    tc_database_select(&database, "utcEpochNs?", "TARGET_INFO_SESSION_START_TIME", "", read_start,
                       &processes->start_ns);
    tc_database_select(&database, "DISTINCT globalTid >> 24", TABLE("RUNTIME"), "", read_process,
                       &listing);
    for (size_t i = 0; i < TC_LENGTH(op_tables); i++)
        tc_database_select(&database, "DISTINCT globalPid >> 24", op_tables[i], "", read_process,
                           &listing);
    tc_database_close(&database);
    return !database.failed &&
           (!listing.out_of_memory || tc_fail(error, "%s: out of memory", path));
}
