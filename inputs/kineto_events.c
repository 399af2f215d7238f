#include "common/array.h"
#include "inputs/kineto_import.h"

enum category {
    CATEGORY_FOREIGN,
    CATEGORY_NOT_WORK,
    CATEGORY_CALL,
    CATEGORY_KERNEL,
    CATEGORY_MEMCPY,
    CATEGORY_MEMSET,
    CATEGORY_SYNC,
    CATEGORY_OPERATOR,
    CATEGORY_RANGE,
    CATEGORY_FUNCTION,
    CATEGORY_OVERHEAD
};

static enum category category_of(struct tc_text key)
{
    TC_FIELD_IF("cpu_op", CATEGORY_OPERATOR);
    TC_FIELD_IF("python_function", CATEGORY_FUNCTION);
    TC_FIELD_IF("cuda_runtime", CATEGORY_CALL);
    TC_FIELD_IF("cuda_driver", CATEGORY_CALL);
    TC_FIELD_IF("kernel", CATEGORY_KERNEL);
    TC_FIELD_IF("gpu_memcpy", CATEGORY_MEMCPY);
    TC_FIELD_IF("gpu_memset", CATEGORY_MEMSET);
    TC_FIELD_IF("cuda_sync", CATEGORY_SYNC);
    TC_FIELD_IF("user_annotation", CATEGORY_RANGE);
    TC_FIELD_IF("overhead", CATEGORY_OVERHEAD);
    TC_FIELD_IF("gpu_user_annotation", CATEGORY_NOT_WORK);
    TC_FIELD_IF("Trace", CATEGORY_NOT_WORK);
    /* The names until 2022. */
    TC_FIELD_IF("Operator", CATEGORY_OPERATOR);
    TC_FIELD_IF("Runtime", CATEGORY_CALL);
    TC_FIELD_IF("Kernel", CATEGORY_KERNEL);
    TC_FIELD_IF("Memcpy", CATEGORY_MEMCPY);
    TC_FIELD_IF("Memset", CATEGORY_MEMSET);
    return CATEGORY_FOREIGN;
}

static int64_t integer_of(struct tc_text text)
{
    int64_t value = TC_ABSENT;

    tc_decimal_parse_int64(text.at, text.length, 0, &value);
    return value;
}

static bool read_times(const struct tc_kineto_event *event, int64_t *start_ns, int64_t *end_ns)
{
    int64_t start = tc_event_number(event, TC_FIELD_START);
    int64_t duration = tc_event_number(event, TC_FIELD_DURATION);

    if (!tc_is_time(start) || !tc_is_time(duration) || !tc_is_time(start + duration))
        return false;
    *start_ns = start;
    *end_ns = start + duration;
    return true;
}

/* A thread that has a name in place of a number gets one below every real id. */
static uint32_t thread_of(struct tc_builder *builder, struct tc_text tid)
{
    int64_t id = integer_of(tid);

    if (id != TC_ABSENT)
        return tc_trace_thread(builder->trace, id);
    uint32_t name = tc_builder_intern(builder, tid);
    uint32_t thread = tc_trace_thread(builder->trace, -(INT64_C(1) << 32) - name);
    if (thread != TC_NONE)
        builder->trace->threads.at[thread].name = name;
    return thread;
}

static bool read_span(struct tc_builder *builder, const struct tc_kineto_event *event,
                      struct tc_text name, struct tc_span *span)
{
    if (!read_times(event, &span->start_ns, &span->end_ns) || !name.length ||
        !event->texts[TC_FIELD_TID].length) {
        builder->unusable++;
        return false;
    }
    span->name = tc_builder_intern(builder, name);
    span->thread = thread_of(builder, event->texts[TC_FIELD_TID]);
    return true;
}

/* 0 is also what calls with no such argument get, so it does not mean host to host. */
static uint8_t hip_direction(int64_t kind)
{
    static const uint8_t directions[] = {TC_DIRECTION_UNKNOWN, TC_HOST_TO_DEVICE, TC_DEVICE_TO_HOST,
                                         TC_DEVICE_TO_DEVICE};

    return kind >= 0 && kind < (int64_t)TC_LENGTH(directions) ? directions[kind]
                                                              : TC_DIRECTION_UNKNOWN;
}

static void add_call(struct tc_kineto *kineto, const struct tc_kineto_event *event)
{
    struct tc_builder *builder = &kineto->builder;
    struct tc_run *run = &builder->trace->run;
    int64_t pid = integer_of(event->texts[TC_FIELD_PID]);
    struct tc_span span;

    if (!read_span(builder, event, event->texts[TC_FIELD_NAME], &span))
        return;
    struct tc_call call = tc_builder_call(builder, span.name);
    call.start_ns = span.start_ns;
    call.end_ns = span.end_ns;
    call.thread = span.thread;
    call.correlation = tc_correlation_of(tc_event_number(event, TC_FIELD_CORRELATION));
    if (tc_text_starts(event->texts[TC_FIELD_NAME], "hip")) {
        kineto->has_hip_calls = true;
        if (!call.direction && tc_role_has(call.role, TC_COPIES))
            call.direction = hip_direction(tc_event_number(event, TC_FIELD_COPY_KIND));
        call.bytes = tc_count_of(tc_event_number(event, TC_FIELD_BYTES));
    }
    tc_trace_add_call(builder->trace, &call);
    if (pid > 0 && run->pid < 0)
        run->pid = pid;
    if (!kineto->owners && tc_names_process(event->texts[TC_FIELD_PID])) {
        struct tc_text text = event->texts[TC_FIELD_PID];

        builder->trace->out_of_memory |=
            tc_intern(&kineto->callers, text.at, text.length) == TC_NONE;
    }
}

/* Where the arguments lack them, the device is the event's process and the stream its thread. */
static uint32_t device_of(const struct tc_kineto_event *event)
{
    uint32_t device = tc_id_of(tc_event_number(event, TC_FIELD_DEVICE));

    if (device == TC_NONE)
        device = tc_id_of(integer_of(event->texts[TC_FIELD_PID]));
    return device == TC_NONE ? 0 : device;
}

static uint32_t stream_id_of(const struct tc_kineto_event *event)
{
    uint32_t id = tc_id_of(tc_event_number(event, TC_FIELD_STREAM));
    struct tc_text tid = event->texts[TC_FIELD_TID];
    uint32_t original = tc_id_of(tc_event_number(event, TC_FIELD_ORIGINAL_STREAM));

    if (original != TC_NONE)
        return original;
    if (tc_text_starts(tid, "stream "))
        tid = (struct tc_text){tid.at + strlen("stream "), tid.length - strlen("stream ")};
    return id != TC_NONE ? id : tc_id_of(integer_of(tid));
}

static uint32_t context_of(const struct tc_kineto_event *event)
{
    uint32_t context = tc_id_of(tc_event_number(event, TC_FIELD_CONTEXT));

    return context != TC_NONE ? context : device_of(event) + 1;
}

/* The host's side of a copy, or the target of a memset: "Memset (Device)". */
static uint8_t memory_of(struct tc_text name, uint8_t direction)
{
    const char *arrow = tc_text_find(name, " -> ");

    if (arrow && direction == TC_DEVICE_TO_HOST)
        name = (struct tc_text){arrow, name.length - (size_t)(arrow - name.at)};
    else if (arrow)
        name.length = (size_t)(arrow - name.at);
    if (tc_text_find(name, "Pageable"))
        return TC_MEMORY_PAGEABLE;
    if (tc_text_find(name, "Pinned"))
        return TC_MEMORY_PINNED;
    if (tc_text_find(name, "Managed"))
        return TC_MEMORY_MANAGED;
    return direction == TC_DEVICE_TO_DEVICE || tc_text_ends(name, "(Device)") ? TC_MEMORY_DEVICE
                                                                              : TC_MEMORY_UNKNOWN;
}

static void add_op(struct tc_builder *builder, const struct tc_kineto_event *event,
                   enum tc_op_kind kind)
{
    struct tc_text name = event->texts[TC_FIELD_NAME];
    struct tc_op op = {
        .start_ns = TC_NO_TIME,
        .end_ns = TC_NO_TIME,
        .bytes = (uint64_t)TC_MAX(tc_event_number(event, TC_FIELD_BYTES), 0),
        .name = tc_builder_intern(builder, name.length ? name : tc_text_of("(unnamed)")),
        .stream =
            tc_builder_stream(builder, device_of(event), context_of(event), stream_id_of(event)),
        .correlation = tc_correlation_of(tc_event_number(event, TC_FIELD_CORRELATION)),
        .kind = (uint8_t)kind,
    };

    read_times(event, &op.start_ns, &op.end_ns);
    if (kind == TC_OP_MEMCPY)
        op.direction = tc_direction_in(name);
    if (kind != TC_OP_KERNEL)
        op.memory = memory_of(name, op.direction);
    if (op.stream == TC_NONE)
        builder->unusable++;
    else
        tc_builder_size_kernel(builder, tc_trace_add_op(builder->trace, &op),
                               tc_event_number(event, TC_FIELD_GRID),
                               tc_event_number(event, TC_FIELD_BLOCK));
}

static void add_sync(struct tc_builder *builder, const struct tc_kineto_event *event)
{
    uint32_t device = device_of(event), context = context_of(event);
    struct tc_sync_record sync = {
        .correlation = tc_correlation_of(tc_event_number(event, TC_FIELD_CORRELATION)),
        .device = device,
        .context = context,
        .event_record = tc_correlation_of(tc_event_number(event, TC_FIELD_EVENT_RECORD)),
    };

    sync.stream = tc_builder_stream(builder, device, context,
                                    tc_id_of(tc_event_number(event, TC_FIELD_STREAM)));
    sync.event_stream = tc_builder_stream(builder, device, context,
                                          tc_id_of(tc_event_number(event, TC_FIELD_EVENT_STREAM)));
    TC_BUILDER_PUSH(builder, builder->syncs, sync);
}

static void add_operator_scope(struct tc_kineto *kineto, const struct tc_span *span,
                               struct tc_text call_stack)
{
    struct tc_scope scope = {.start_ns = span->start_ns, .end_ns = span->end_ns};

    scope.thread = span->thread;
    scope.text = tc_intern(&kineto->call_stacks, call_stack.at, call_stack.length);
    kineto->builder.trace->out_of_memory |=
        scope.text == TC_NONE || !TC_PUSH(kineto->operator_scopes, scope);
}

static void add_span(struct tc_kineto *kineto, const struct tc_kineto_event *event,
                     enum tc_span_kind kind)
{
    struct tc_text name = event->texts[TC_FIELD_NAME];
    struct tc_span span = {.kind = (uint8_t)kind};

    /* Old traces file PyTorch's own ranges, such as ProfilerStep#3, under operators. */
    if (kind == TC_SPAN_OPERATOR && memchr(name.at, '#', name.length))
        span.kind = TC_SPAN_RANGE;
    if (!read_span(&kineto->builder, event, name, &span))
        return;
    tc_trace_add_span(kineto->builder.trace, &span);
    if (event->texts[TC_FIELD_COLLECTIVE].length)
        tc_kineto_describe_collective(kineto, event, &span);
    if (event->texts[TC_FIELD_CALL_STACK].length)
        add_operator_scope(kineto, &span, event->texts[TC_FIELD_CALL_STACK]);
}

/* In "torch\nn\functional.py(9): relu" every raw backslash passes for an escape. */
static struct tc_text with_backslashes(struct tc_text name, char *buffer, size_t capacity)
{
    static const char controls[] = "\b\f\n\r\t", letters[] = "bfnrt";
    bool has_control = false;
    size_t length = 0;

    for (size_t i = 0; i < name.length; i++)
        has_control |= (unsigned char)name.at[i] < ' ';
    const char *file_end = has_control ? tc_text_find(name, ".py(") : NULL;
    if (!file_end || 2 * name.length > capacity)
        return name;
    for (const char *at = name.at; at < name.at + name.length; at++) {
        const char *control = at < file_end && *at ? strchr(controls, *at) : NULL;

        if (control)
            buffer[length++] = '\\';
        buffer[length++] = *(control ? letters + (control - controls) : at);
    }
    return (struct tc_text){buffer, length};
}

/* "<built-in method item of Tensor object at 0x7f3c>" is one function, whatever the object. */
static void add_function(struct tc_builder *builder, const struct tc_kineto_event *event)
{
    struct tc_text name = event->texts[TC_FIELD_NAME];
    struct tc_span span = {.kind = TC_SPAN_FUNCTION};
    char shortened[256], restored[1024];

    name = with_backslashes(name, restored, sizeof restored);
    if (tc_text_starts(name, "<built-in method ") && name.length <= sizeof shortened) {
        struct tc_text kept = {
            name.at, (size_t)((const char *)memrchr(name.at, ' ', name.length) - name.at)};

        if (tc_text_ends(kept, " object at")) {
            kept.length -= strlen(" at");
            memcpy(shortened, kept.at, kept.length);
            shortened[kept.length] = '>';
            name = (struct tc_text){shortened, kept.length + 1};
        }
    }
    if (read_span(builder, event, name, &span))
        tc_trace_add_span(builder->trace, &span);
}

static void add_overhead(struct tc_kineto *kineto, const struct tc_kineto_event *event)
{
    struct tc_builder *builder = &kineto->builder;
    struct tc_text name = event->texts[TC_FIELD_NAME];
    struct tc_span span = {.thread = TC_NONE};

    if (!tc_overhead_kind(name, &span.kind))
        return;
    if (integer_of(event->texts[TC_FIELD_PID]) > 0) {
        if (read_span(builder, event, name, &span))
            tc_trace_add_span(builder->trace, &span);
    } else if (read_times(event, &span.start_ns, &span.end_ns)) {
        span.name = tc_builder_intern(builder, name);
        TC_BUILDER_PUSH(builder, kineto->threadless_overhead, span);
    } else {
        builder->unusable++;
    }
}

static void add_metadata(struct tc_kineto *kineto, const struct tc_kineto_event *event)
{
    struct tc_builder *builder = &kineto->builder;
    struct tc_text given = event->texts[TC_FIELD_GIVEN_NAME];
    bool of_thread = tc_text_is(event->texts[TC_FIELD_NAME], "thread_name");

    /* Streams are named as threads too, and their ids can be those of real ones. */
    if (!given.length || tc_text_starts(given, "stream ") || tc_text_starts(given, "Device "))
        return;
    /* "thread 5786 (pt_autograd_0)" */
    const char *bracket = tc_text_find(given, " (");
    if (bracket && tc_text_starts(given, "thread ") && tc_text_ends(given, ")"))
        given = (struct tc_text){bracket + 2, given.length - (size_t)(bracket - given.at) - 3};
    struct tc_given_name named = {integer_of(event->texts[of_thread ? TC_FIELD_TID : TC_FIELD_PID]),
                                  tc_builder_intern(builder, given)};
    if (of_thread)
        TC_BUILDER_PUSH(builder, kineto->thread_names, named);
    else if (tc_text_is(event->texts[TC_FIELD_NAME], "process_name"))
        TC_BUILDER_PUSH(builder, kineto->process_names, named);
}

static void add_complete_event(struct tc_kineto *kineto, const struct tc_kineto_event *event)
{
    struct tc_builder *builder = &kineto->builder;

    switch (category_of(event->texts[TC_FIELD_CATEGORY])) {
    case CATEGORY_CALL:
        add_call(kineto, event);
        break;
    case CATEGORY_KERNEL:
        add_op(builder, event, TC_OP_KERNEL);
        if (event->texts[TC_FIELD_COLLECTIVE].length)
            tc_kineto_describe_collective(kineto, event, NULL);
        break;
    case CATEGORY_MEMCPY:
        add_op(builder, event, TC_OP_MEMCPY);
        break;
    case CATEGORY_MEMSET:
        add_op(builder, event, TC_OP_MEMSET);
        break;
    case CATEGORY_SYNC:
        add_sync(builder, event);
        break;
    case CATEGORY_OPERATOR:
        add_span(kineto, event, TC_SPAN_OPERATOR);
        break;
    case CATEGORY_RANGE:
        add_span(kineto, event, TC_SPAN_RANGE);
        break;
    case CATEGORY_FUNCTION:
        add_function(builder, event);
        break;
    case CATEGORY_OVERHEAD:
        add_overhead(kineto, event);
        break;
    case CATEGORY_FOREIGN:
        if (!kineto->foreign_count++)
            kineto->foreign_category = tc_builder_intern(builder, event->texts[TC_FIELD_CATEGORY]);
        break;
    case CATEGORY_NOT_WORK:
        break;
    }
}

static enum tc_event_side side_of(const struct tc_kineto_event *event)
{
    switch (category_of(event->texts[TC_FIELD_CATEGORY])) {
    case CATEGORY_CALL:
        return TC_SIDE_CALL;
    case CATEGORY_KERNEL:
    case CATEGORY_MEMCPY:
    case CATEGORY_MEMSET:
    case CATEGORY_SYNC:
        return TC_SIDE_DEVICE;
    case CATEGORY_OPERATOR:
    case CATEGORY_RANGE:
    case CATEGORY_FUNCTION:
        return TC_SIDE_HOST;
    default:
        return TC_SIDE_NEITHER;
    }
}

void tc_kineto_add_event(struct tc_kineto *kineto, const struct tc_kineto_event *event)
{
    struct tc_text phase = event->texts[TC_FIELD_PHASE];

    kineto->event_count += phase.length > 0;
    if (kineto->owners && tc_text_is(phase, "X") &&
        !tc_owners_admit(kineto->owners, event, side_of(event)))
        return;
    /* Flows, instants and counters take no time. The profiler never writes a begin and an end. */
    if (tc_text_is(phase, "X"))
        add_complete_event(kineto, event);
    else if (tc_text_is(phase, "M"))
        add_metadata(kineto, event);
    else if (phase.length != 1 || tc_text_is(phase, "B"))
        kineto->builder.unusable++;
}
