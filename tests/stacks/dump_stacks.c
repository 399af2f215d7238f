/* Prints, as JSON, each distinct stack of a recording with its calls' count and its location,
 * and each sample. */
#include <stdlib.h>

#include "common/json_writer.h"
#include "tracecp/location.h"
#include "tracecp/recording_reader.h"

static void put_frame(struct tc_json *json, const char *key, const struct tc_trace *trace,
                      uint32_t index)
{
    if (index == TC_NONE) {
        tc_json_raw(json, key, "null");
        return;
    }
    const struct tc_frame *frame = &trace->frames.at[index];
    tc_json_open_object(json, key);
    tc_json_string(json, "function", tc_trace_text(trace, frame->function));
    tc_json_string(json, "file", tc_trace_text(trace, frame->file));
    tc_json_integer(json, "line", frame->line);
    tc_json_string(json, "source", tc_trace_text(trace, frame->source));
    tc_json_string(json, "module", tc_trace_text(trace, frame->module));
    tc_json_integer(json, "offset", (int64_t)frame->offset);
    tc_json_bool(json, "python", frame->flags & TC_FRAME_PYTHON);
    tc_json_close_object(json);
}

static void put_stack(struct tc_json *json, struct tc_trace *trace, const struct tc_call *call,
                      uint32_t count)
{
    struct tc_location location = tc_locate(trace, call->stack);

    tc_json_open_object(json, NULL);
    tc_json_string(json, "call", tc_trace_text(trace, call->name));
    tc_json_integer(json, "count", count);
    tc_json_bool(json, "unfinished", call->flags & TC_CALL_UNFINISHED);
    tc_json_string(json, "operation", *location.operation.text ? location.operation.text : NULL);
    put_frame(json, "user", trace, location.user_frame);
    put_frame(json, "library", trace, location.library_frame);
    tc_json_open_array(json, "frames");
    for (uint32_t stack = call->stack; stack != TC_NONE; stack = trace->stacks.at[stack].caller)
        put_frame(json, NULL, trace, trace->stacks.at[stack].frame);
    tc_json_close_array(json);
    tc_json_close_object(json);
}

static void put_samples(struct tc_json *json, struct tc_trace *trace)
{
    tc_json_open_array(json, "samples");
    for (const struct tc_sample *sample = trace->samples.at;
         sample < trace->samples.at + trace->samples.count; sample++) {
        tc_json_open_object(json, NULL);
        tc_json_integer(json, "thread", sample->thread);
        tc_json_integer(json, "start_ns", sample->start_ns);
        tc_json_integer(json, "end_ns", sample->end_ns);
        tc_json_integer(json, "count", sample->count);
        tc_json_integer(json, "activity", sample->activity);
        put_frame(json, "user", trace, tc_locate(trace, sample->stack).user_frame);
        put_frame(json, "holder", trace, tc_locate(trace, sample->holder_stack).user_frame);
        tc_json_open_array(json, "functions");
        for (uint32_t stack = sample->stack; stack != TC_NONE;
             stack = trace->stacks.at[stack].caller)
            tc_json_string(
                json, NULL,
                tc_trace_text(trace, trace->frames.at[trace->stacks.at[stack].frame].function));
        tc_json_close_array(json);
        tc_json_close_object(json);
    }
    tc_json_close_array(json);
}

static void put_trace(struct tc_json *json, struct tc_trace *trace, uint32_t *counts)
{
    tc_json_open_object(json, NULL);
    tc_json_bool(json, "complete", trace->complete);
    tc_json_integer(json, "calls", trace->calls.count);
    tc_json_open_array(json, "warnings");
    for (uint32_t i = 0; i < trace->notices.count; i++)
        tc_json_string(json, NULL, tc_trace_text(trace, trace->notices.at[i].text));
    tc_json_close_array(json);

    put_samples(json, trace);
    tc_json_open_array(json, "stacks");
    for (uint32_t i = 0; i < trace->calls.count; i++)
        if (trace->calls.at[i].stack != TC_NONE)
            counts[trace->calls.at[i].stack]++;
    for (uint32_t i = 0; i < trace->calls.count; i++) {
        const struct tc_call *call = &trace->calls.at[i];

        if (call->stack != TC_NONE && counts[call->stack] > 0) {
            put_stack(json, trace, call, counts[call->stack]);
            counts[call->stack] = 0;
        }
    }
    tc_json_close_array(json);
    tc_json_close_object(json);
}

int main(int argc, char **argv)
{
    struct tc_error error = {"usage: dump_stacks RECORDING"};
    struct tc_trace *trace = argc == 2 ? tc_recording_read(argv[1], &error) : NULL;
    uint32_t *counts = trace ? calloc(trace->stacks.count + 1, sizeof *counts) : NULL;
    int status = counts ? 0 : 2;

    if (counts)
        put_trace(&(struct tc_json){.out = stdout, .indent_depth = 4}, trace, counts);
    else
        (void)fprintf(stderr, "%s\n", error.message);
    free(counts);
    tc_trace_free(trace);
    return status;
}
