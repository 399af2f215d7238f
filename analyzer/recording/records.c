/* Turns records into the events of a trace. */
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

static uint32_t remember(struct tc_reader *reader, struct tc_map *map, uint32_t id, uint32_t text)
{
    tc_got(reader->trace, text != TC_NONE && tc_map_put(map, id, text));
    return text;
}

static inline uint32_t name_of_call(struct tc_reader *reader, uint16_t id)
{
    const struct tc_recording *recording = reader->recording;
    uint32_t name = tc_map_get(&reader->call_names, id);

    if (name != TC_NONE)
        return name;
    uint32_t kind = tc_map_get(&recording->call_kind_ids, id);
    if (kind != TC_NONE)
        return remember(reader, &reader->call_names, id,
                        tc_borrow_text(reader, recording->call_kinds.at[kind].name));
    reader->nameless_calls++;
    return tc_trace_intern(reader->trace, "unknown call");
}

static bool is_preparation(enum tc_role role)
{
    return role == TC_ROLE_SETUP || role == TC_ROLE_ALLOC || role == TC_ROLE_FREE;
}

/*
 * The driver calls inside a runtime call that is not recorded, such as cudaSetDevice, all have its
 * id. Only one may keep it, and work is not what the others are for.
 */
static inline void settle_shared_id(struct tc_reader *reader, const struct tc_call *call)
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

static inline uint32_t stack_of(struct tc_reader *reader, uint32_t id)
{
    if (id == 0)
        return TC_NONE;
    uint32_t stack = tc_map_get(&reader->stacks, id);
    return stack != TC_NONE ? stack : tc_borrow_stack(reader, id);
}

/* A driver call that tells nothing new of the runtime call around it is only a span of time. */
static inline bool is_only_time(const struct tc_reader *reader, const struct tc_call *inner)
{
    const struct tc_trace *trace = reader->trace;

    if (!(inner->flags & TC_CALL_NESTED) || reader->last_outermost >= trace->calls.count)
        return false;
    const struct tc_call *outer = &trace->calls.at[reader->last_outermost];
    return outer->thread == inner->thread && outer->role == inner->role &&
           outer->correlation == inner->correlation && outer->bytes == inner->bytes &&
           outer->direction == inner->direction && inner->stack == TC_NONE && outer->start_ns > 0 &&
           outer->start_ns <= inner->start_ns && inner->start_ns <= inner->end_ns &&
           inner->end_ns <= outer->end_ns;
}

static struct tc_call call_of(struct tc_reader *reader, const struct tc_call_record *record)
{
    enum tc_role role = reader->recording->roles.of[record->call];
    struct tc_call call = {
        .start_ns = tc_recorded_time(record->start_ns),
        .end_ns = record->end_ns ? tc_recorded_time(record->end_ns) : reader->recording->last_ns,
        .name = name_of_call(reader, record->call),
        .thread = tc_reader_thread(reader),
        .correlation = record->correlation,
        .stack = stack_of(reader, record->stack),
        .role = (uint8_t)role,
        .flags = flags_of(record, role),
    };

    /* Which streams a green context has is not recorded, so the times must tell what it awaited. */
    if (role == TC_ROLE_DEVICE_SYNC && record->other_context)
        call.role = TC_ROLE_STREAM_SYNC;
    if (tc_role_has(role, TC_SIZED)) {
        call.bytes = record->transfer.bytes;
        call.direction = up_to(record->transfer.direction, TC_HOST_TO_HOST);
    }
    tc_handles_note_call(&reader->handles, record, &call);
    return call;
}

static inline __attribute__((always_inline)) void add_call(struct tc_reader *reader,
                                                           const struct tc_call *call)
{
    struct tc_trace *trace = reader->trace;
    bool is_added;

    if (is_only_time(reader, call)) {
        is_added = TC_PUSH(trace->spans, (struct tc_span){call->start_ns, call->end_ns, call->name,
                                                          call->thread, TC_SPAN_INNER_CALL});
    } else {
        settle_shared_id(reader, call);
        is_added = TC_PUSH(trace->calls, *call);
    }
    if (!is_added)
        trace->out_of_memory = true;
}

/*
 * A call that is open as the recording is sealed still writes its end. It counts as unfinished, as
 * it would have then: the work that it waited for ended after the last flush, and has no times.
 */
void tc_read_call(struct tc_reader *reader, const struct tc_call_record *record)
{
    int64_t sealed_ns = tc_sealed_at(&reader->recording->chunks.header);
    struct tc_call_record open;

    if (TC_MAX(record->start_ns, record->end_ns) > sealed_ns) {
        if (record->start_ns > sealed_ns || record->flags & TC_RECORDED_NESTED)
            return;
        open = *record;
        open.end_ns = 0;
        record = &open;
    }
    struct tc_call call = call_of(reader, record);
    add_call(reader, &call);
}

static inline bool has_plain_times(int64_t start_ns, int64_t end_ns, int64_t latest_ns)
{
    return start_ns > 0 && start_ns <= end_ns && end_ns <= latest_ns;
}

void tc_read_call_like(struct tc_reader *reader, const struct tc_call_record *record,
                       struct tc_likeness *like)
{
    if (!has_plain_times(record->start_ns, record->end_ns, reader->latest_plain_ns)) {
        tc_read_call(reader, record);
        return;
    }
    if (!like->is_known) {
        like->call = call_of(reader, record);
        /* Each create begins a new life of its handle. */
        like->is_known = like->call.role != TC_ROLE_STREAM_CREATE &&
                         like->call.role != TC_ROLE_EVENT_CREATE && reader->nameless_calls == 0;
    }
    like->call.start_ns = record->start_ns;
    like->call.end_ns = record->end_ns;
    like->call.correlation = record->correlation;
    add_call(reader, &like->call);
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
    const struct tc_recording *recording = reader->recording;
    uint32_t name = tc_map_get(&reader->kernel_names, record->name);

    if (name != TC_NONE)
        return name;
    name = tc_map_get(&recording->demangler.kernels, tc_shared_text(recording, record->name));
    if (name != TC_NONE)
        return remember(reader, &reader->kernel_names, record->name, tc_borrow_text(reader, name));
    return tc_trace_intern(reader->trace, record->kind == TC_RECORDED_MEMCPY
                                              ? copies[up_to(record->direction, TC_HOST_TO_HOST)]
                                              : others[record->kind]);
}

void tc_read_op(struct tc_reader *reader, const struct tc_op_record *record)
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

    if (record->kind == TC_RECORDED_KERNEL) {
        op.fill = (uint8_t)tc_fill_of(record->blocks, record->block_threads,
                                      reader->recording->multiprocessors);
        op.bytes = 0;
    }
    if (record->kind != TC_RECORDED_HOST_FUNCTION && record->stream != TC_RECORDED_NO_STREAM)
        op.stream = tc_handles_device_stream(&reader->handles, record->context, record->stream);
    if (op.stream != TC_NONE)
        reader->trace->streams.at[op.stream].device = record->device;
    struct tc_loose_op loose = {reader->trace->ops.count, record->runtime_correlation};
    tc_got(reader->trace, TC_PUSH(reader->trace->ops, op));
    if (op.stream == TC_NONE ||
        (loose.runtime_correlation != 0 && loose.runtime_correlation != op.correlation))
        tc_got(reader->trace, TC_PUSH(reader->loose_ops, loose));
}

void tc_read_op_like(struct tc_reader *reader, const struct tc_op_record *record,
                     struct tc_likeness *like)
{
    struct tc_trace *trace = reader->trace;
    bool is_plain = has_plain_times(record->start_ns, record->end_ns, reader->latest_plain_ns) &&
                    record->runtime_correlation == 0;

    if (is_plain && like->is_known && trace->ops.count < trace->ops.capacity) {
        struct tc_op *op = &trace->ops.at[trace->ops.count++];

        *op = like->op;
        op->start_ns = record->start_ns;
        op->end_ns = record->end_ns;
        op->correlation = record->correlation;
        return;
    }
    uint32_t index = trace->ops.count;
    tc_read_op(reader, record);
    if (is_plain && trace->ops.count > index && trace->ops.at[index].stream != TC_NONE)
        *like = (struct tc_likeness){true, .op = trace->ops.at[index]};
}

void tc_read_span(struct tc_reader *reader, const struct tc_span_record *record)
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
    if (record->kind == TC_RECORDED_PAGE_FAULT)
        tc_got(reader->trace, TC_PUSH(reader->page_faults, span));
    else
        tc_trace_add_span(reader->trace, &span);
}

void tc_read_sample(struct tc_reader *reader, const struct tc_sample_record *record)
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

void tc_add_range(struct tc_reader *reader, struct tc_span range)
{
    if (range.name == TC_NONE)
        range.name = tc_trace_intern(reader->trace, TC_UNNAMED_RANGE);
    tc_trace_add_span(reader->trace, &range);
}

void tc_read_collective(struct tc_reader *reader, const struct tc_collective_record *record)
{
    tc_got(reader->trace,
           TC_PUSH(reader->trace->collectives,
                   (struct tc_collective){tc_recorded_time(record->time_ns), record->communicator,
                                          record->bytes, tc_reader_thread(reader), record->peer,
                                          record->rank, record->rank_count,
                                          .sequence = record->sequence}));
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
    bool found = reader->loose_ops.count > 0 && tc_got(reader->trace, find_calls(reader, &calls));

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
    const struct tc_recording_header *header = &reader->recording->chunks.header;
    bool has_stopped =
        header->flags & (TC_RECORDING_ENDED | TC_RECORDING_SNAPSHOT | TC_RECORDING_MANUAL);
    bool has_any = false;

    for (uint32_t i = 0; has_stopped && i < trace->calls.count; i++) {
        struct tc_call *call = &trace->calls.at[i];

        if (call->role != TC_ROLE_LAUNCH || call->flags & TC_CALL_NESTED ||
            !(call->flags & TC_CALL_UNFINISHED ||
              (trace->to_ns != TC_NO_TIME && call->end_ns > trace->to_ns)))
            continue;
        call->role = TC_ROLE_INERT;
        has_any |= tc_got(reader->trace, tc_map_put(&launches, call->correlation, i));
    }
    for (uint32_t i = 0; has_any && i < trace->ops.count; i++) {
        uint32_t call = tc_map_get(&launches, trace->ops.at[i].correlation);

        if (call != TC_NONE && trace->ops.at[i].end_ns != TC_NO_TIME)
            trace->calls.at[call].role = TC_ROLE_LAUNCH;
    }
    tc_map_free(&launches);
}
