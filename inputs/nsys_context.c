/* What surrounds the CUDA work in an export: ranges, overhead, stacks, names and devices. */
#include "common/array.h"
#include "inputs/decimal.h"
#include "inputs/nsys_import.h"

#define NVTX_PUSH_POP "59"
#define NVTX_START_END "60"
#define NVTX_THREAD_NAME "39"
#define PID "(?1 & 0xffffff)"

/* What reading the context needs beyond the import itself. */
struct context {
    struct tc_nsys *nsys;
    struct tc_trace *trace;
    struct tc_map threads;     /* by id: those that made calls or ranges */
    struct tc_map ordinals;    /* by Nsight's number for a GPU */
    struct tc_map stream_ids;  /* by context and id */
    int64_t first_ns, last_ns; /* of the calls */
};

struct tc_frame tc_nsys_frame(struct tc_nsys *nsys, struct tc_row *row)
{
    int64_t address = tc_row_integer(row, 4);
    struct tc_frame frame = {.file = TC_NONE, .source = TC_NONE};

    frame.function = tc_row_integer(row, 3) > 0 ? TC_NONE : tc_nsys_text(nsys, row, 1);
    frame.module = tc_nsys_text(nsys, row, 2);
    /* The export has no load addresses. The address itself still tells call sites apart. */
    frame.offset = address == INT64_MIN ? 0 : (uint64_t)address;
    return frame;
}

/* Rows come outermost frame first. */
static void read_frame(void *context, struct tc_row *row)
{
    struct tc_nsys *nsys = context;
    struct tc_trace *trace = nsys->builder.trace;
    uint64_t chain = (uint64_t)tc_row_integer(row, 0);
    struct tc_frame frame = tc_nsys_frame(nsys, row);

    tc_builder_remember(
        &nsys->builder, &nsys->stacks, chain,
        tc_trace_stack(trace, tc_trace_frame(trace, &frame), tc_map_get(&nsys->stacks, chain)));
}

void tc_nsys_read_stacks(struct tc_nsys *nsys)
{
    tc_nsys_select(nsys, "id, symbol, module?, unresolved?, originalIP?", "CUDA_CALLCHAINS",
                   "WHERE id IS NOT NULL ORDER BY id, stackDepth DESC", read_frame);
}

/* From two columns in a row: the text itself, or else its id. */
static struct tc_text text_or_id(struct tc_nsys *nsys, struct tc_row *row, int first)
{
    struct tc_text text = tc_row_text(row, first);

    if (text.length)
        return text;
    return tc_text_of(tc_trace_text(nsys->builder.trace, tc_nsys_text(nsys, row, first + 1)));
}

/* PyTorch's emit_nvtx() writes "aten::to, seq = 7, op_id = 99, sizes = ...". */
static bool strip_operator_details(struct tc_text *name)
{
    static const char *const details[] = {", seq = ", ", op_id = ", ", sizes = "};
    size_t whole = name->length;

    for (size_t i = 0; i < TC_LENGTH(details); i++) {
        const char *detail = tc_text_find(*name, details[i]);

        if (detail)
            name->length = (size_t)(detail - name->at);
    }
    return name->length < whole;
}

static void read_range(void *argument, struct tc_row *row)
{
    struct context *context = argument;
    struct tc_builder *builder = &context->nsys->builder;
    struct tc_span span = {.kind = tc_row_integer(row, 3) ? TC_SPAN_ASYNC_RANGE : TC_SPAN_RANGE};

    if (!tc_nsys_times(row, &span.start_ns, &span.end_ns)) {
        builder->unusable++;
        return;
    }
    struct tc_text name = text_or_id(context->nsys, row, 4);
    if (strip_operator_details(&name) && span.kind == TC_SPAN_RANGE && tc_text_find(name, "::") &&
        !tc_text_starts(name, "FSDP::"))
        span.kind = TC_SPAN_OPERATOR;
    span.name = tc_builder_intern(builder, name.length ? name : tc_text_of("(unnamed)"));
    span.thread = tc_trace_thread(context->trace, tc_row_integer(row, 2) & TC_NSYS_ID_MASK);
    tc_trace_add_span(context->trace, &span);
}

static uint32_t known_thread(const struct context *context, struct tc_row *row, int column)
{
    return tc_map_get(&context->threads, (uint64_t)(tc_row_integer(row, column) & TC_NSYS_ID_MASK));
}

/* Overhead on Nsight's own threads, or outside the program's use of CUDA, delays no call. */
static void read_overhead(void *argument, struct tc_row *row)
{
    struct context *context = argument;
    struct tc_span span = {.thread = known_thread(context, row, 2)};

    span.name = tc_nsys_text(context->nsys, row, 3);
    if (span.thread == TC_NONE || span.name == TC_NONE ||
        !tc_nsys_times(row, &span.start_ns, &span.end_ns) || span.start_ns < context->first_ns ||
        span.end_ns > context->last_ns)
        return;
    struct tc_text name = tc_text_of(tc_trace_text(context->trace, span.name));
    if (tc_text_is(name, "Unknown"))
        span.name = tc_trace_intern(context->trace, "Profiler overhead");
    if (tc_overhead_kind(name, &span.kind))
        tc_trace_add_span(context->trace, &span);
}

static void read_thread_name(void *argument, struct tc_row *row)
{
    struct context *context = argument;
    uint32_t thread = known_thread(context, row, 0);

    if (thread == TC_NONE)
        return;
    struct tc_text name = text_or_id(context->nsys, row, 1);
    if (name.length)
        context->trace->threads.at[thread].name = tc_builder_intern(&context->nsys->builder, name);
}

/* The flag is CUPTI's CUpti_ActivityStreamFlag. */
static void read_stream_kind(void *argument, struct tc_row *row)
{
    static const uint8_t kinds[] = {TC_STREAM_UNKNOWN, TC_STREAM_BLOCKING, TC_STREAM_NON_BLOCKING,
                                    TC_STREAM_LEGACY};
    struct context *context = argument;
    uint32_t flag = tc_id_of(tc_row_integer(row, 2));
    uint32_t stream = tc_map_get(&context->stream_ids, tc_pair(tc_id_of(tc_row_integer(row, 0)),
                                                               tc_id_of(tc_row_integer(row, 1))));

    if (stream != TC_NONE && flag < TC_LENGTH(kinds))
        context->trace->streams.at[stream].kind = kinds[flag];
}

static void read_ordinal(void *argument, struct tc_row *row)
{
    struct context *context = argument;
    uint32_t ordinal = tc_id_of(tc_row_integer(row, 1));

    if (ordinal != TC_NONE)
        tc_builder_remember(&context->nsys->builder, &context->ordinals,
                            (uint64_t)tc_row_integer(row, 0), ordinal);
}

static void read_device(void *argument, struct tc_row *row)
{
    struct context *context = argument;
    struct tc_builder *builder = &context->nsys->builder;
    int64_t id = tc_row_integer(row, 0);
    uint32_t ordinal =
        context->ordinals.count ? tc_map_get(&context->ordinals, (uint64_t)id) : tc_id_of(id);

    if (ordinal != TC_NONE)
        TC_BUILDER_PUSH(builder, builder->devices,
                        (struct tc_listed_device){ordinal,
                                                  tc_builder_intern(builder, tc_row_text(row, 1)),
                                                  tc_count_of(tc_row_integer(row, 2))});
}

static void read_command(void *argument, struct tc_row *row)
{
    struct context *context = argument;
    struct tc_text name = tc_row_text(row, 0);

    if (name.length)
        context->trace->run.command = tc_builder_intern(&context->nsys->builder, name);
}

static void read_machine_fact(void *argument, struct tc_row *row)
{
    struct context *context = argument;
    struct tc_text name = tc_row_text(row, 0), value = tc_row_text(row, 1);

    if (tc_text_is(name, "Hostname"))
        context->trace->run.host = tc_builder_intern(&context->nsys->builder, value);
    else if (tc_text_is(name, "CudaDriverVersion"))
        tc_decimal_parse_int64(value.at, value.length, 0, &context->trace->run.driver_version);
}

static void index_trace(struct context *context)
{
    struct tc_builder *builder = &context->nsys->builder;
    const struct tc_trace *trace = context->trace;

    for (uint32_t i = 0; i < trace->threads.count; i++)
        tc_builder_remember(builder, &context->threads, (uint64_t)trace->threads.at[i].id, i);
    for (uint32_t i = 0; i < trace->streams.count; i++)
        tc_builder_remember(builder, &context->stream_ids,
                            tc_pair(trace->streams.at[i].context, trace->streams.at[i].id), i);
    for (uint32_t i = 0; i < trace->calls.count; i++) {
        context->first_ns = TC_MIN(context->first_ns, trace->calls.at[i].start_ns);
        context->last_ns = TC_MAX(context->last_ns, trace->calls.at[i].end_ns);
    }
}

void tc_nsys_read_context(struct tc_nsys *nsys)
{
    static const struct {
        const char *columns, *table, *rest;
        tc_row_reader *read;
    } queries[] = {
        {"start, end, globalTid, nameId?", "PROFILER_OVERHEAD", TC_NSYS_BY_THREAD, read_overhead},
        {"start, end, globalTid?, nameId?", "CUPTI_ACTIVITY_KIND_OVERHEAD", TC_NSYS_BY_THREAD,
         read_overhead},
        {"globalTid, NULL, nameId", "ThreadNames", TC_NSYS_BY_THREAD, read_thread_name},
        {"globalTid, text?, textId?", "NVTX_EVENTS",
         TC_NSYS_BY_THREAD " AND eventType = " NVTX_THREAD_NAME, read_thread_name},
        {"contextId?, streamId?, flag?, processId?", "TARGET_INFO_CUDA_STREAM",
         "WHERE processId = " PID, read_stream_kind},
        {"gpuId?, cudaId?, pid?", "TARGET_INFO_CUDA_DEVICE", "WHERE pid = " PID, read_ordinal},
        {"id?, name?, smCount?", "TARGET_INFO_GPU", "ORDER BY id", read_device},
        {"name?, globalPid?", "PROCESSES", TC_NSYS_BY_PROCESS, read_command},
        {"name?, value?", "TARGET_INFO_SYSTEM_ENV", "", read_machine_fact},
    };
    struct context context = {
        .nsys = nsys, .trace = nsys->builder.trace, .first_ns = INT64_MAX, .last_ns = INT64_MIN};

    tc_database_select(
        &nsys->database, "start, end, globalTid, eventType = " NVTX_START_END ", text?, textId?",
        "NVTX_EVENTS",
        TC_NSYS_BY_THREAD " AND eventType IN (" NVTX_PUSH_POP ", " NVTX_START_END ")", read_range,
        &context);
    index_trace(&context);
    for (size_t i = 0; i < TC_LENGTH(queries); i++)
        tc_database_select(&nsys->database, queries[i].columns, queries[i].table, queries[i].rest,
                           queries[i].read, &context);
    tc_nsys_read_samples(nsys, &context.threads);
    tc_map_free(&context.threads);
    tc_map_free(&context.ordinals);
    tc_map_free(&context.stream_ids);
}
