#include "analyzer/recording/loose.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/sort.h"

/* Entry 0 is the bottom of every stack of ranges, and the end of the list of free entries. */
#define NO_RANGE 0
#define MOST_DEVICES 1024

struct tc_open_range {
    tc_long_range range;
    uint32_t below; /* the range that was on top before, or the next free entry */
    bool is_open;
};

struct tc_range_end {
    uint64_t id;
    int64_t time_ns;
};

static uint32_t open_range(struct tc_loose_ends *ends, const struct tc_held_record *held,
                           enum tc_span_kind kind, uint32_t below)
{
    const struct tc_range_record *record = &held->record.range;
    struct tc_open_range range = {
        {tc_recorded_time(record->time_ns), 0, tc_shared_text(ends->recording, record->name),
         held->thread, (uint8_t)kind},
        below,
        true,
    };
    uint32_t index = ends->free_range;

    if (index != NO_RANGE) {
        ends->free_range = ends->ranges.at[index].below;
        ends->ranges.at[index] = range;
        return index;
    }
    if (ends->ranges.count == 0 && !TC_PUSH(ends->ranges, (struct tc_open_range){0}))
        return TC_NONE;
    return TC_PUSH(ends->ranges, range) ? ends->ranges.count - 1 : TC_NONE;
}

static void close_range(struct tc_loose_ends *ends, uint32_t index, int64_t end_ns)
{
    struct tc_open_range *open = &ends->ranges.at[index];

    open->range.end_ns = end_ns;
    tc_got(ends->recording->shared, TC_PUSH(ends->recording->long_ranges, open->range));
    open->is_open = false;
    open->below = ends->free_range;
    ends->free_range = index;
}

static bool push_or_pop(struct tc_loose_ends *ends, const struct tc_held_record *held)
{
    const struct tc_range_record *record = &held->record.range;
    uint64_t key = tc_pair(held->thread, tc_shared_text(ends->recording, record->domain));
    uint32_t top = tc_map_get(&ends->top_ranges, key);

    top = top == TC_NONE ? NO_RANGE : top;
    if (record->type == TC_RECORD_RANGE_PUSH) {
        top = open_range(ends, held, TC_SPAN_RANGE, top);
    } else if (top != NO_RANGE) {
        uint32_t below = ends->ranges.at[top].below;

        close_range(ends, top, tc_recorded_time(record->time_ns));
        top = below;
    }
    return top != TC_NONE && tc_map_put(&ends->top_ranges, key, top);
}

static bool start_range(struct tc_loose_ends *ends, const struct tc_held_record *held)
{
    uint32_t range = open_range(ends, held, TC_SPAN_ASYNC_RANGE, NO_RANGE);

    return range != TC_NONE && tc_map_put(&ends->started_ranges, held->record.range.id, range);
}

static bool name_thread(struct tc_loose_ends *ends, const struct tc_thread_record *record)
{
    uint32_t name = tc_shared_text(ends->recording, record->name);

    if (name == TC_NONE ||
        (!record->by_user && tc_map_get(&ends->named_by_user, record->thread) != TC_NONE))
        return true;
    return tc_map_put(&ends->recording->thread_names, record->thread, name) &&
           (!record->by_user || tc_map_put(&ends->named_by_user, record->thread, name));
}

static void add_device(struct tc_recording *recording, const struct tc_device_record *record)
{
    struct tc_trace *trace = recording->shared;

    recording->multiprocessors = TC_MAX(recording->multiprocessors, record->multiprocessors);
    for (uint32_t i = 0; i < trace->devices.count; i++)
        if (trace->devices.at[i].ordinal == record->device)
            return;
    if (trace->devices.count < MOST_DEVICES)
        tc_trace_add_device(
            trace, &(struct tc_device){record->device, tc_shared_text(recording, record->name)});
}

/* False if memory is short. */
static bool join(struct tc_loose_ends *ends, const struct tc_held_record *held)
{
    struct tc_recording *recording = ends->recording;
    const union tc_record *record = &held->record;

    switch (record->type) {
    case TC_RECORD_RANGE_PUSH:
    case TC_RECORD_RANGE_POP:
        return push_or_pop(ends, held);
    case TC_RECORD_RANGE_START:
        return start_range(ends, held);
    case TC_RECORD_RANGE_END:
        /* Its start may be in another thread's block, further on. */
        return TC_PUSH(ends->range_ends, (struct tc_range_end){
                                             record->range.id,
                                             tc_recorded_time(record->range.time_ns),
                                         });
    case TC_RECORD_CALL:
        return tc_effect_of(record, &recording->roles) != TC_OPENS ||
               TC_PUSH(recording->births, record->call);
    case TC_RECORD_THREAD:
        return name_thread(ends, &record->thread);
    case TC_RECORD_STREAM:
        return tc_map_put(&recording->stream_kinds,
                          tc_pair(record->stream.context, record->stream.stream),
                          record->stream.kind <= TC_STREAM_NON_BLOCKING ? record->stream.kind : 0);
    case TC_RECORD_CONTEXT:
        return TC_PUSH(recording->contexts, record->context);
    case TC_RECORD_DEVICE:
        add_device(recording, &record->device);
        return true;
    default:
        return true;
    }
}

void tc_join_loose_record(struct tc_loose_ends *ends, const struct tc_held_record *held)
{
    tc_got(ends->recording->shared, join(ends, held));
}

static void end_started_ranges(struct tc_loose_ends *ends)
{
    for (uint32_t i = 0; i < ends->range_ends.count; i++) {
        uint32_t range = tc_map_get(&ends->started_ranges, ends->range_ends.at[i].id);

        if (range != TC_NONE && ends->ranges.at[range].is_open)
            close_range(ends, range, ends->range_ends.at[i].time_ns);
    }
    ends->range_ends.count = 0;
}

void tc_forget_open_ranges(struct tc_loose_ends *ends)
{
    end_started_ranges(ends);
    ends->ranges.count = 0;
    ends->free_range = NO_RANGE;
    tc_map_free(&ends->top_ranges);
    tc_map_free(&ends->started_ranges);
}

static bool has_run_to_its_end(const struct tc_recording_header *header)
{
    return header->flags & TC_RECORDING_ENDED && header->exit_status == 0 && header->to_ns == 0 &&
           header->stopped_ns == 0;
}

static int by_handle_and_time(const void *left, const void *right, void *context)
{
    const struct tc_call_record *a = left, *b = right;

    (void)context;
    return a->stream != b->stream ? TC_ORDER(a->stream, b->stream) : TC_ORDER(a->end_ns, b->end_ns);
}

void tc_finish_loose_ends(struct tc_loose_ends *ends)
{
    struct tc_recording *recording = ends->recording;
    const char *example = NULL;
    int64_t left_open = 0;

    end_started_ranges(ends);
    for (uint32_t i = 0; i < ends->ranges.count; i++) {
        if (!ends->ranges.at[i].is_open)
            continue;
        if (left_open++ == 0)
            example = tc_trace_text(recording->shared, ends->ranges.at[i].range.name);
        close_range(ends, i, recording->last_ns);
    }
    if (has_run_to_its_end(&recording->chunks.header))
        tc_trace_notice(recording->shared, TC_NOTICE_RANGES_LEFT_OPEN, left_open,
                        "NVTX ranges that were never closed (such as '%.80s'), taken to last until "
                        "the end: %" PRId64 ".",
                        example ? example : TC_UNNAMED_RANGE, left_open);
    tc_sort(recording->births.at, recording->births.count, sizeof *recording->births.at,
            by_handle_and_time, NULL);
    tc_forget_open_ranges(ends);
    tc_map_free(&ends->named_by_user);
    free(ends->ranges.at);
    free(ends->range_ends.at);
}
