/* Prints as JSON what the importers make of an input, so that tests see it before any repair. */
#include <string.h>

#include "cli/commands.h"
#include "common/json_writer.h"
#include "tracecp/input.h"
#include "tracecp/report.h"

static struct tc_json json;
static const struct tc_trace *trace;

static void put_text(const char *key, uint32_t text)
{
    tc_json_string(&json, key, tc_trace_text(trace, text));
}

static void put_index(const char *key, uint32_t index)
{
    tc_json_integer(&json, key, index == TC_NONE ? INT64_MIN : index);
}

static void put_stream_id(uint32_t stream)
{
    put_index("stream", stream == TC_NONE ? TC_NONE : trace->streams.at[stream].id);
}

static void put_event(uint32_t name, int64_t start_ns, int64_t end_ns)
{
    put_text("name", name);
    tc_json_integer(&json, "start", start_ns);
    tc_json_integer(&json, "end", end_ns);
}

static void put_stack(uint32_t stack)
{
    tc_json_open_array(&json, "stack");
    for (; stack != TC_NONE; stack = trace->stacks.at[stack].caller) {
        const struct tc_frame *frame = &trace->frames.at[trace->stacks.at[stack].frame];

        tc_json_open_array(&json, NULL);
        put_text(NULL, frame->function);
        put_text(NULL, frame->file != TC_NONE ? frame->file : frame->module);
        tc_json_integer(&json, NULL, frame->line);
        tc_json_bool(&json, NULL, frame->flags & TC_FRAME_DEFINITION_LINE);
        tc_json_close_array(&json);
    }
    tc_json_close_array(&json);
}

static void put_call(uint32_t index)
{
    const struct tc_call *call = &trace->calls.at[index];

    put_event(call->name, call->start_ns, call->end_ns);
    tc_json_integer(&json, "thread", trace->threads.at[call->thread].id);
    tc_json_integer(&json, "correlation", call->correlation);
    put_stream_id(call->stream);
    put_index("event", call->event);
    tc_json_bool(&json, "known", call->role != TC_ROLE_UNKNOWN);
    tc_json_bool(&json, "failed", call->flags & TC_CALL_FAILED);
    tc_json_bool(&json, "ready", call->flags & TC_CALL_READY);
    tc_json_bool(&json, "not_ready", call->flags & TC_CALL_NOT_READY);
    tc_json_bool(&json, "by_profiler", call->flags & TC_CALL_BY_PROFILER);
    put_stack(call->stack);
}

static void put_op(uint32_t index)
{
    static const char *const kinds[] = {"kernel", "memcpy", "memset", "graph", "host function"};
    static const char *const directions[] = {NULL, "HtoD", "DtoH", "DtoD", "HtoH"};
    static const char *const memories[] = {NULL, "pageable", "pinned", "managed", "device"};
    static const char *const fills[] = {NULL, "part", "whole"};
    const struct tc_op *op = &trace->ops.at[index];

    put_event(op->name, op->start_ns, op->end_ns);
    tc_json_string(&json, "kind", kinds[op->kind]);
    tc_json_string(&json, "direction", directions[op->direction]);
    tc_json_string(&json, "memory", memories[op->memory]);
    tc_json_string(&json, "fill", fills[op->fill]);
    tc_json_integer(&json, "bytes", (int64_t)op->bytes);
    tc_json_integer(&json, "correlation", op->correlation);
    tc_json_integer(&json, "device", trace->streams.at[op->stream].device);
    put_stream_id(op->stream);
}

static void put_span(uint32_t index)
{
    static const char *const kinds[] = {"range",      "async range", "operator", "function",
                                        "inner call", "overhead",    "startup"};
    const struct tc_span *span = &trace->spans.at[index];

    put_event(span->name, span->start_ns, span->end_ns);
    tc_json_string(&json, "kind", kinds[span->kind]);
    tc_json_integer(&json, "thread", trace->threads.at[span->thread].id);
}

static void put_sample(uint32_t index)
{
    const struct tc_sample *sample = &trace->samples.at[index];

    tc_json_integer(&json, "start", sample->start_ns);
    tc_json_integer(&json, "end", sample->end_ns);
    tc_json_integer(&json, "thread", trace->threads.at[sample->thread].id);
    tc_json_integer(&json, "count", sample->count);
    tc_json_string(&json, "activity", tc_activity_name(sample->activity));
    put_stack(sample->stack);
}

static void put_collective(uint32_t index)
{
    const struct tc_collective *collective = &trace->collectives.at[index];

    put_text("name", collective->name_plus_one - 1);
    tc_json_integer(&json, "communicator", (int64_t)(collective->communicator >> 1));
    tc_json_integer(&json, "sequence", (int64_t)collective->sequence);
    tc_json_integer(&json, "correlation", collective->correlation);
    tc_json_integer(&json, "bytes", collective->bytes);
    tc_json_integer(&json, "rank", collective->rank);
    tc_json_integer(&json, "peer", collective->peer);
    tc_json_integer(&json, "rank_count", collective->rank_count);
}

static void put_thread(uint32_t index)
{
    tc_json_integer(&json, "id", trace->threads.at[index].id);
    put_text("name", trace->threads.at[index].name);
}

static void put_stream(uint32_t index)
{
    static const char *const kinds[] = {NULL, "legacy", "blocking", "non-blocking"};

    tc_json_integer(&json, "id", trace->streams.at[index].id);
    tc_json_string(&json, "kind", kinds[trace->streams.at[index].kind]);
}

static void put_device(uint32_t index)
{
    tc_json_integer(&json, "ordinal", trace->devices.at[index].ordinal);
    put_text("name", trace->devices.at[index].name);
}

static void put_all(const char *key, uint32_t count, void (*put)(uint32_t index))
{
    tc_json_open_array(&json, key);
    for (uint32_t i = 0; i < count; i++) {
        tc_json_open_object(&json, NULL);
        put(i);
        tc_json_close_object(&json);
    }
    tc_json_close_array(&json);
}

static void put_trace(bool with_events)
{
    tc_json_bool(&json, "complete", trace->complete);
    put_text("command", trace->run.command);
    put_text("host", trace->run.host);
    tc_json_integer(&json, "pid", trace->run.pid);
    tc_json_integer(&json, "rank", trace->run.rank);
    tc_json_integer(&json, "cuda_version", trace->run.cuda_version);
    tc_json_integer(&json, "driver_version", trace->run.driver_version);
    tc_json_integer(&json, "cupti_version", trace->run.cupti_version);
    tc_json_open_array(&json, "warnings");
    for (uint32_t i = 0; i < trace->notices.count; i++)
        put_text(NULL, trace->notices.at[i].text);
    tc_json_close_array(&json);
    put_all("devices", trace->devices.count, put_device);
    put_all("threads", trace->threads.count, put_thread);
    put_all("streams", trace->streams.count, put_stream);
    if (with_events) {
        put_all("calls", trace->calls.count, put_call);
        put_all("ops", trace->ops.count, put_op);
        put_all("spans", trace->spans.count, put_span);
        put_all("collectives", trace->collectives.count, put_collective);
        put_all("samples", trace->samples.count, put_sample);
    }
}

static bool put_inputs(const struct tc_inputs *inputs, bool with_events, struct tc_error *error)
{
    tc_json_open_array(&json, NULL);
    for (size_t i = 0; i < inputs->count; i++) {
        struct tc_trace *loaded = tc_input_load(&inputs->at[i], error);

        if (!loaded)
            return false;
        trace = loaded;
        tc_json_open_object(&json, NULL);
        tc_json_string(&json, "path", inputs->at[i].path);
        put_trace(with_events);
        tc_json_close_object(&json);
        tc_trace_free(loaded);
    }
    tc_json_close_array(&json);
    return true;
}

int main(int argc, char **argv)
{
    struct tc_inputs inputs = {0};
    struct tc_catalog catalog = {0};
    struct tc_error error;
    bool ok;

    if (argc < 2 || argc > 3 || (argc == 3 && strcmp(argv[2], "--no-events") != 0))
        return tc_refuse("usage: dump_trace INPUT [--no-events]");
    json = (struct tc_json){.out = stdout, .indent_depth = 3};
    /* Benchmarks time --no-events, so it loads each file only once. */
    if (argc == 2)
        ok = tc_inputs_find(&inputs, argv[1], &error) && put_inputs(&inputs, true, &error);
    else
        ok = tc_catalog_search(&catalog, argv[1], &error) &&
             put_inputs(&(struct tc_inputs){catalog.at, catalog.count}, false, &error);
    tc_inputs_free(&inputs);
    tc_catalog_free(&catalog);
    return ok ? TC_EXIT_DONE : tc_refuse("%s", error.message);
}
