#include <stdlib.h>

#include "analyzer/recording/reader.h"

static uint32_t remember(struct tc_reader *reader, struct tc_map *map, uint32_t key, uint32_t own)
{
    if (own != TC_NONE)
        tc_got(reader->trace, tc_map_put(map, key, own));
    return own;
}

uint32_t tc_borrow_text(struct tc_reader *reader, uint32_t shared)
{
    uint32_t own = tc_map_get(&reader->shared_texts, shared);

    if (own != TC_NONE || shared == TC_NONE)
        return own;
    return remember(
        reader, &reader->shared_texts, shared,
        tc_trace_intern(reader->trace, tc_trace_text(reader->recording->shared, shared)));
}

uint32_t tc_reader_text(struct tc_reader *reader, uint32_t id)
{
    uint32_t own = tc_map_get(&reader->texts, id);

    if (own != TC_NONE || id == 0)
        return own;
    return remember(reader, &reader->texts, id,
                    tc_borrow_text(reader, tc_shared_text(reader->recording, id)));
}

static uint32_t borrow_frame(struct tc_reader *reader, uint32_t shared)
{
    struct tc_frame frame = reader->recording->shared->frames.at[shared];

    frame.function = tc_borrow_text(reader, frame.function);
    frame.file = tc_borrow_text(reader, frame.file);
    frame.module = tc_borrow_text(reader, frame.module);
    frame.source = tc_borrow_text(reader, frame.source);
    return tc_trace_frame(reader->trace, &frame);
}

uint32_t tc_borrow_stack(struct tc_reader *reader, uint32_t id)
{
    const struct tc_recording *recording = reader->recording;
    const struct tc_stack *stacks = recording->shared->stacks.at;
    uint32_t raw = tc_map_get(&recording->stack_ids, id), own = TC_NONE;
    TC_ARRAY(uint32_t) missing = {0};

    for (uint32_t shared = raw != TC_NONE ? recording->stacks.at[raw].stack : TC_NONE;
         shared != TC_NONE && (own = tc_map_get(&reader->shared_stacks, shared)) == TC_NONE &&
         tc_got(reader->trace, TC_PUSH(missing, shared));)
        shared = stacks[shared].caller;
    while (missing.count > 0) {
        uint32_t shared = missing.at[--missing.count];

        own = remember(
            reader, &reader->shared_stacks, shared,
            tc_trace_stack(reader->trace, borrow_frame(reader, stacks[shared].frame), own));
    }
    free(missing.at);
    return remember(reader, &reader->stacks, id, own);
}

void tc_borrow_facts(struct tc_reader *reader)
{
    const struct tc_trace *shared = reader->recording->shared;
    struct tc_trace *trace = reader->trace;

    trace->run = shared->run;
    trace->run.command = tc_borrow_text(reader, shared->run.command);
    trace->run.label = tc_borrow_text(reader, shared->run.label);
    trace->run.host = tc_borrow_text(reader, shared->run.host);
    trace->complete = shared->complete;
    trace->dropped = shared->dropped;
    trace->call_cost_ns = shared->call_cost_ns;
    trace->device_until_ns = shared->device_until_ns;
    trace->from_ns = shared->from_ns;
    trace->to_ns = shared->to_ns;
    for (uint32_t i = 0; i < shared->notices.count; i++) {
        struct tc_trace_notice notice = shared->notices.at[i];

        notice.text = tc_borrow_text(reader, notice.text);
        tc_got(trace, TC_PUSH(trace->notices, notice));
    }
    for (uint32_t i = 0; i < shared->devices.count; i++)
        tc_trace_add_device(
            trace, &(struct tc_device){shared->devices.at[i].ordinal,
                                       tc_borrow_text(reader, shared->devices.at[i].name)});
}

void tc_borrow_thread_names(struct tc_reader *reader)
{
    for (uint32_t i = 0; i < reader->trace->threads.count; i++) {
        struct tc_thread *thread = &reader->trace->threads.at[i];

        thread->name = tc_borrow_text(
            reader, tc_map_get(&reader->recording->thread_names, (uint64_t)thread->id));
    }
}
