#include "tracecp/trace.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/model/thresholds.h"
#include "common/array.h"
#include "common/format.h"
#include "common/interner.h"

struct tc_trace_indexes {
    struct tc_interner texts, frames;
    struct tc_map threads, stacks;
};

struct tc_trace *tc_trace_new(enum tc_source source)
{
    struct tc_trace *trace = malloc(sizeof *trace);
    struct tc_trace_indexes *indexes = calloc(1, sizeof *indexes);

    if (!trace || !indexes) {
        free(trace);
        free(indexes);
        return NULL;
    }
    *trace = (struct tc_trace){
        .source = source,
        .run = {TC_NONE, TC_NONE, TC_NONE, -1, -1, -1, -1, -1},
        .complete = true,
        .device_until_ns = TC_NO_TIME,
        .from_ns = TC_NO_TIME,
        .to_ns = TC_NO_TIME,
        .indexes = indexes,
    };
    return trace;
}

void tc_trace_free(struct tc_trace *trace)
{
    if (!trace)
        return;
    free(trace->calls.at);
    free(trace->ops.at);
    free(trace->spans.at);
    free(trace->threads.at);
    free(trace->streams.at);
    free(trace->devices.at);
    free(trace->frames.at);
    free(trace->stacks.at);
    free(trace->notices.at);
    free(trace->samples.at);
    free(trace->collectives.at);
    tc_interner_free(&trace->indexes->texts);
    tc_interner_free(&trace->indexes->frames);
    tc_map_free(&trace->indexes->threads);
    tc_map_free(&trace->indexes->stacks);
    free(trace->indexes);
    free(trace);
}

static uint32_t exhausted(struct tc_trace *trace)
{
    trace->out_of_memory = true;
    return TC_NONE;
}

#define ADD(trace, array, ...) \
    (TC_PUSH((trace)->array, __VA_ARGS__) ? (trace)->array.count - 1 : exhausted(trace))

uint32_t tc_trace_add_call(struct tc_trace *trace, const struct tc_call *call)
{
    return ADD(trace, calls, *call);
}

uint32_t tc_trace_add_op(struct tc_trace *trace, const struct tc_op *op)
{
    return ADD(trace, ops, *op);
}

uint32_t tc_trace_add_sample(struct tc_trace *trace, const struct tc_sample *sample)
{
    return ADD(trace, samples, *sample);
}

uint32_t tc_trace_add_span(struct tc_trace *trace, const struct tc_span *span)
{
    return ADD(trace, spans, *span);
}

uint32_t tc_trace_add_stream(struct tc_trace *trace, const struct tc_stream *stream)
{
    return ADD(trace, streams, *stream);
}

uint32_t tc_trace_add_device(struct tc_trace *trace, const struct tc_device *device)
{
    return ADD(trace, devices, *device);
}

static uint32_t remember(struct tc_trace *trace, struct tc_map *map, uint64_t key, uint32_t index)
{
    return index != TC_NONE && tc_map_put(map, key, index) ? index : exhausted(trace);
}

uint32_t tc_trace_thread(struct tc_trace *trace, int64_t id)
{
    struct tc_map *known = &trace->indexes->threads;
    uint32_t found = tc_map_get(known, (uint64_t)id);

    if (found != TC_NONE)
        return found;
    return remember(trace, known, (uint64_t)id,
                    ADD(trace, threads, (struct tc_thread){id, TC_NONE}));
}

uint32_t tc_trace_stack(struct tc_trace *trace, uint32_t frame, uint32_t caller)
{
    struct tc_map *known = &trace->indexes->stacks;
    uint32_t found = tc_map_get(known, tc_pair(frame, caller));

    if (found != TC_NONE)
        return found;
    return remember(trace, known, tc_pair(frame, caller),
                    ADD(trace, stacks, (struct tc_stack){frame, caller}));
}

uint32_t tc_trace_frame(struct tc_trace *trace, const struct tc_frame *frame)
{
    _Static_assert(sizeof *frame == 32, "frames are compared as bytes, so they have no padding");
    uint32_t index = tc_intern(&trace->indexes->frames, frame, sizeof *frame);

    if (index < trace->frames.count)
        return index;
    return index == trace->frames.count ? ADD(trace, frames, *frame) : exhausted(trace);
}

uint32_t tc_trace_intern_bytes(struct tc_trace *trace, const char *text, size_t length)
{
    uint32_t index = tc_intern(&trace->indexes->texts, text, length);

    return index == TC_NONE ? exhausted(trace) : index;
}

uint32_t tc_trace_intern(struct tc_trace *trace, const char *text)
{
    return text ? tc_trace_intern_bytes(trace, text, strlen(text)) : TC_NONE;
}

const char *tc_trace_text(const struct tc_trace *trace, uint32_t text)
{
    return text < tc_trace_text_count(trace) ? trace->indexes->texts.items.at[text].bytes : NULL;
}

uint32_t tc_trace_text_count(const struct tc_trace *trace)
{
    return trace->indexes->texts.items.count;
}

void tc_trace_notice(struct tc_trace *trace, enum tc_notice_code code, int64_t count,
                     const char *format, ...)
{
    char *sentence;
    va_list arguments;

    if (count <= 0)
        return;
    va_start(arguments, format);
    int length = vasprintf(&sentence, format, arguments);
    va_end(arguments);
    if (length < 0) {
        exhausted(trace);
        return;
    }
    uint32_t text = tc_trace_intern(trace, sentence);
    free(sentence);
    if (text != TC_NONE)
        ADD(trace, notices, ((struct tc_trace_notice){code, text, count}));
}

void tc_trace_tally(struct tc_trace *trace, enum tc_notice_code code, int64_t count,
                    const char *what)
{
    tc_trace_notice(trace, code, count, "%s: %s.", what, tc_count(count).text);
}

bool tc_trace_has_notice(const struct tc_trace *trace, enum tc_notice_code code)
{
    for (uint32_t i = 0; i < trace->notices.count; i++)
        if (trace->notices.at[i].code == code)
            return true;
    return false;
}

enum tc_fill tc_fill_of(uint64_t blocks, uint64_t block_threads, uint32_t multiprocessors)
{
    double most = multiprocessors ? multiprocessors : TC_MOST_MULTIPROCESSORS;

    if ((double)blocks * (double)block_threads >= most * TC_MULTIPROCESSOR_THREADS)
        return TC_FILL_WHOLE;
    /* In between, registers and shared memory decide. */
    return blocks > 0 && blocks <= multiprocessors / 2 ? TC_FILL_PART : TC_FILL_UNKNOWN;
}
