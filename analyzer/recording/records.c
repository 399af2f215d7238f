#include "analyzer/recording/reader.h"

/* A value that a later release may add reads as 0, which is "unknown". */
static uint8_t up_to(uint8_t value, int last)
{
    return value <= last ? value : 0;
}

static uint16_t flags_of(const struct tc_call_record *record, enum tc_role role)
{
    bool is_query = role == TC_ROLE_STREAM_QUERY || role == TC_ROLE_EVENT_QUERY;
    int flags = (record->flags & TC_RECORDED_NESTED ? TC_CALL_NESTED : 0) |
                (record->flags & TC_RECORDED_CAPTURED ? TC_CALL_CAPTURED : 0) |
                (record->flags & TC_RECORDED_SHARED_EVENT ? TC_CALL_SHARED_EVENT : 0);

    if (record->end_ns == 0)
        flags |= TC_CALL_UNFINISHED;
    else if (record->result == 0)
        flags |= is_query ? TC_CALL_READY : 0;
    else if (record->result == TC_RESULT_NOT_READY)
        flags |= is_query ? TC_CALL_NOT_READY : 0;
    else
        flags |= TC_CALL_FAILED;
    return (uint16_t)flags;
}

static struct tc_call_kind kind_of(struct tc_reader *reader, const struct tc_call_record *record)
{
    uint32_t kind = tc_map_get(&reader->call_kind_ids, record->call);

    if (kind != TC_NONE)
        return reader->call_kinds.at[kind];
    reader->nameless_calls++;
    return (struct tc_call_kind){tc_trace_intern(reader->trace, "unknown call"), TC_ROLE_UNKNOWN};
}

static bool is_preparation(enum tc_role role)
{
    return role == TC_ROLE_SETUP || role == TC_ROLE_ALLOC || role == TC_ROLE_FREE;
}

/*
 * The driver calls inside a runtime call that is not recorded, such as cudaSetDevice, all have its
 * id. Only one may keep it, and work is not what the others are for.
 */
static void settle_shared_id(struct tc_reader *reader, const struct tc_call *call)
{
    struct tc_trace *trace = reader->trace;

    if (call->flags & TC_CALL_NESTED)
        return;
    if (reader->last_outermost < trace->calls.count) {
        struct tc_call *last = &trace->calls.at[reader->last_outermost];

        if (last->correlation == call->correlation && is_preparation(last->role))
            last->correlation = 0;
    }
    reader->last_outermost = trace->calls.count;
}

static uint32_t stack_of(const struct tc_reader *reader, uint32_t id)
{
    return id ? tc_map_get(&reader->stack_ids, id) : TC_NONE;
}

static void read_call(struct tc_reader *reader, const struct tc_call_record *record)
{
    struct tc_call_kind kind = kind_of(reader, record);
    struct tc_call call = {
        .start_ns = tc_recorded_time(record->start_ns),
        .end_ns = tc_recorded_time(record->end_ns),
        .name = kind.name,
        .thread = tc_reader_thread(reader),
        .correlation = record->correlation,
        .stack = stack_of(reader, record->stack),
        .role = (uint8_t)kind.role,
        .flags = flags_of(record, kind.role),
    };

    /* Which streams a green context has is not recorded, so the times must tell what it awaited. */
    if (kind.role == TC_ROLE_DEVICE_SYNC && record->other_context)
        call.role = TC_ROLE_STREAM_SYNC;
    if (tc_role_has(kind.role, TC_SIZED)) {
        call.bytes = record->transfer.bytes;
        call.direction = up_to(record->transfer.direction, TC_HOST_TO_HOST);
    }
    reader->last_ns = TC_MAX(reader->last_ns, TC_MAX(call.start_ns, call.end_ns));
    reader->has_unfinished_calls |= record->end_ns == 0;
    tc_handles_note_call(&reader->handles, record, &call);
    settle_shared_id(reader, &call);
    tc_trace_add_call(reader->trace, &call);
}

static uint32_t name_of_op(struct tc_reader *reader, const struct tc_op_record *record)
{
    static const char *const copies[] = {"Memcpy", "Memcpy HtoD", "Memcpy DtoH", "Memcpy DtoD",
                                         "Memcpy HtoH"};
    static const char *const others[] = {
        [TC_RECORDED_KERNEL] = "unknown kernel",
        [TC_RECORDED_MEMSET] = "Memset",
        [TC_RECORDED_GRAPH] = "Graph",
        [TC_RECORDED_HOST_FUNCTION] = "Host function",
    };
    uint32_t name = tc_kernel_name(&reader->demangler, tc_reader_text(reader, record->name));

    if (name != TC_NONE)
        return name;
    return tc_trace_intern(reader->trace, record->kind == TC_RECORDED_MEMCPY
                                              ? copies[up_to(record->direction, TC_HOST_TO_HOST)]
                                              : others[record->kind]);
}

static void read_op(struct tc_reader *reader, const struct tc_op_record *record)
{
    if (record->kind > TC_RECORDED_HOST_FUNCTION)
        return;
    struct tc_op op = {
        .start_ns = record->end_ns != 0 ? tc_recorded_time(record->start_ns) : TC_NO_TIME,
        .end_ns = tc_recorded_time(record->end_ns),
        .bytes = record->bytes,
        .name = name_of_op(reader, record),
        .stream = TC_NONE,
        .correlation = record->correlation,
        .kind = record->kind,
        .direction = up_to(record->direction, TC_HOST_TO_HOST),
        .memory = up_to(record->memory, TC_MEMORY_DEVICE),
    };

    if (record->kind != TC_RECORDED_HOST_FUNCTION && record->stream != TC_RECORDED_NO_STREAM)
        op.stream = tc_handles_device_stream(&reader->handles, record->context, record->stream);
    if (op.stream != TC_NONE)
        reader->trace->streams.at[op.stream].device = record->device;
    reader->last_op_ns = TC_MAX(reader->last_op_ns, op.end_ns);

    struct tc_loose_op loose = {tc_trace_add_op(reader->trace, &op), record->runtime_correlation};
    if (op.stream == TC_NONE ||
        (loose.runtime_correlation != 0 && loose.runtime_correlation != op.correlation))
        tc_reader_got(reader, TC_PUSH(reader->loose_ops, loose));
}

static void read_span(struct tc_reader *reader, const struct tc_span_record *record)
{
    static const struct {
        enum tc_span_kind kind;
        const char *name;
    } kinds[] = {[TC_RECORDED_OVERHEAD] = {TC_SPAN_OVERHEAD, "overhead"},
                 [TC_RECORDED_STARTUP] = {TC_SPAN_STARTUP, "start-up"},
                 [TC_RECORDED_PAGE_FAULT] = {TC_SPAN_OPERATOR, "page faults of managed memory"}};

    if (!up_to(record->kind, TC_RECORDED_PAGE_FAULT))
        return;
    struct tc_span span = {
        .start_ns = tc_recorded_time(record->start_ns),
        .end_ns = tc_recorded_time(record->end_ns),
        .name = tc_reader_text(reader, record->name),
        .thread = record->thread ? tc_trace_thread(reader->trace, record->thread)
                                 : tc_reader_thread(reader),
        .kind = (uint8_t)kinds[record->kind].kind,
    };

    if (span.name == TC_NONE)
        span.name = tc_trace_intern(reader->trace, kinds[record->kind].name);
    tc_trace_add_span(reader->trace, &span);
}

static void read_sample(struct tc_reader *reader, const struct tc_sample_record *record)
{
    reader->trace->sample_period_ns = TC_MAX(reader->trace->sample_period_ns, record->period_ns);
    tc_trace_add_sample(reader->trace,
                        &(struct tc_sample){
                            .start_ns = tc_recorded_time(record->start_ns),
                            .end_ns = tc_recorded_time(record->end_ns),
                            .thread = tc_trace_thread(reader->trace, record->thread),
                            .stack = stack_of(reader, record->stack),
                            .holder_stack = stack_of(reader, record->holder_stack),
                            .count = record->count,
                            .activity = up_to(record->activity, TC_ACTIVITY_COUNT - 1),
                        });
}

static void read_thread(struct tc_reader *reader, const struct tc_thread_record *record)
{
    uint32_t name = tc_reader_text(reader, record->name);
    uint32_t thread = tc_trace_thread(reader->trace, record->thread);

    if (thread == TC_NONE || name == TC_NONE ||
        (!record->by_user && tc_map_get(&reader->named_by_user, thread) != TC_NONE))
        return;
    reader->trace->threads.at[thread].name = name;
    if (record->by_user)
        tc_reader_got(reader, tc_map_put(&reader->named_by_user, thread, name));
}

static void read_stream(struct tc_reader *reader, const struct tc_stream_record *record)
{
    uint32_t stream = tc_handles_device_stream(&reader->handles, record->context, record->stream);

    if (stream != TC_NONE)
        reader->trace->streams.at[stream].kind = up_to(record->kind, TC_STREAM_NON_BLOCKING);
}

static void read_device(struct tc_reader *reader, const struct tc_device_record *record)
{
    struct tc_trace *trace = reader->trace;
    const uint32_t most_devices = 1024;

    reader->multiprocessors = TC_MAX(reader->multiprocessors, record->multiprocessors);

    for (uint32_t i = 0; i < trace->devices.count; i++)
        if (trace->devices.at[i].ordinal == record->device)
            return;
    if (trace->devices.count < most_devices)
        tc_trace_add_device(
            trace, &(struct tc_device){record->device, tc_reader_text(reader, record->name)});
}

static void read_collective(struct tc_reader *reader, const struct tc_collective_record *record)
{
    tc_reader_got(
        reader, TC_PUSH(reader->trace->collectives,
                        (struct tc_collective){tc_recorded_time(record->time_ns),
                                               record->communicator, record->bytes,
                                               tc_reader_thread(reader), record->peer, record->rank,
                                               record->rank_count, .sequence = record->sequence}));
}

static void read_rarer_record(struct tc_reader *reader, const union tc_record *record)
{
    switch (record->type) {
    case TC_RECORD_SPAN:
        read_span(reader, &record->span);
        break;
    case TC_RECORD_RANGE_PUSH:
    case TC_RECORD_RANGE_POP:
    case TC_RECORD_RANGE_START:
    case TC_RECORD_RANGE_END:
        tc_read_range(reader, &record->range);
        break;
    case TC_RECORD_SAMPLE:
        read_sample(reader, &record->sample);
        break;
    case TC_RECORD_THREAD:
        read_thread(reader, &record->thread);
        break;
    case TC_RECORD_STREAM:
        read_stream(reader, &record->stream);
        break;
    case TC_RECORD_CONTEXT:
        tc_handles_note_context(&reader->handles, &record->context);
        break;
    case TC_RECORD_COLLECTIVE:
        read_collective(reader, &record->collective);
        break;
    case TC_RECORD_DEVICE:
        read_device(reader, &record->device);
        break;
    default:
        break;
    }
}

/*
 * A call that is open as the recording is sealed still writes its end. It counts as unfinished, as
 * it would have then: the work that it waited for ended after the last flush, and has no times.
 */
static void read_call_as_sealed(struct tc_reader *reader, const struct tc_call_record *record)
{
    int64_t sealed_ns = reader->header.alive_ns;

    if (!(reader->header.flags & TC_RECORDING_ENDED) || sealed_ns <= 0 ||
        TC_MAX(record->start_ns, record->end_ns) <= sealed_ns) {
        read_call(reader, record);
    } else if (record->start_ns <= sealed_ns && !(record->flags & TC_RECORDED_NESTED)) {
        struct tc_call_record open = *record;

        open.end_ns = 0;
        read_call(reader, &open);
    }
}

void tc_read_record(struct tc_reader *reader, const union tc_record *record)
{
    if (record->type == TC_RECORD_CALL)
        read_call_as_sealed(reader, &record->call);
    else if (record->type == TC_RECORD_OP)
        read_op(reader, &record->op);
    else
        read_rarer_record(reader, record);
}

/* Maps the correlation id of each loose operation to its call, or to one past the last. */
static bool find_calls(const struct tc_reader *reader, struct tc_map *calls)
{
    const struct tc_trace *trace = reader->trace;

    for (uint32_t i = 0; i < reader->loose_ops.count; i++)
        if (!tc_map_put(calls, trace->ops.at[reader->loose_ops.at[i].op].correlation,
                        trace->calls.count))
            return false;
    for (uint32_t i = 0; i < trace->calls.count; i++) {
        uint32_t correlation = trace->calls.at[i].correlation;

        if (correlation != 0 && tc_map_get(calls, correlation) == trace->calls.count &&
            !tc_map_put(calls, correlation, i))
            return false;
    }
    return true;
}

void tc_join_loose_ops(struct tc_reader *reader)
{
    struct tc_trace *trace = reader->trace;
    struct tc_map calls = {0};
    bool found = reader->loose_ops.count > 0 && tc_reader_got(reader, find_calls(reader, &calls));

    for (uint32_t i = 0; found && i < reader->loose_ops.count; i++) {
        struct tc_op *op = &trace->ops.at[reader->loose_ops.at[i].op];
        uint32_t call = tc_map_get(&calls, op->correlation);
        bool has_call = call < trace->calls.count;

        if (!has_call && reader->loose_ops.at[i].runtime_correlation != 0)
            op->correlation = reader->loose_ops.at[i].runtime_correlation;
        if (has_call && op->stream == TC_NONE)
            op->stream = trace->calls.at[call].stream;
        if (op->stream == TC_NONE)
            op->stream = tc_handles_device_stream(&reader->handles, 0, TC_RECORDED_NO_STREAM);
    }
    tc_map_free(&calls);
}

/*
 * A launch that was under way as recording stopped may have come too late for its kernel to be
 * traced. That is no loss of records, so it counts as a launch only if its kernel is there.
 */
void tc_settle_last_launches(struct tc_reader *reader)
{
    struct tc_trace *trace = reader->trace;
    struct tc_map launches = {0};
    bool has_any = false;

    for (uint32_t i = 0; reader->header.flags & TC_RECORDING_ENDED && i < trace->calls.count; i++) {
        struct tc_call *call = &trace->calls.at[i];

        if (call->role != TC_ROLE_LAUNCH || call->flags & TC_CALL_NESTED ||
            !(call->flags & TC_CALL_UNFINISHED ||
              (trace->to_ns != TC_NO_TIME && call->end_ns > trace->to_ns)))
            continue;
        call->role = TC_ROLE_INERT;
        has_any |= tc_reader_got(reader, tc_map_put(&launches, call->correlation, i));
    }
    for (uint32_t i = 0; has_any && i < trace->ops.count; i++) {
        uint32_t call = tc_map_get(&launches, trace->ops.at[i].correlation);

        if (call != TC_NONE && trace->ops.at[i].end_ns != TC_NO_TIME)
            trace->calls.at[call].role = TC_ROLE_LAUNCH;
    }
    tc_map_free(&launches);
}

/* Until now a kernel's `bytes` held its grid, as the device's record may come after it. */
void tc_reader_size_kernels(struct tc_reader *reader)
{
    for (uint32_t i = 0; i < reader->trace->ops.count; i++) {
        struct tc_op *op = &reader->trace->ops.at[i];
        struct tc_op_record grid = {.bytes = op->bytes};

        if (op->kind == TC_OP_KERNEL) {
            op->fill =
                (uint8_t)tc_fill_of(grid.blocks, grid.block_threads, reader->multiprocessors);
            op->bytes = 0;
        }
    }
}
