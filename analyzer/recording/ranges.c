/* Pairs the two ends of NVTX ranges into spans. */
#include <inttypes.h>

#include "analyzer/recording/reader.h"

/* Entry 0 is the bottom of every stack of ranges, and the end of the list of free entries. */
#define NO_RANGE 0

static uint32_t open_range(struct tc_reader *reader, const struct tc_range_record *record,
                           enum tc_span_kind kind, uint32_t below)
{
    uint32_t name = tc_reader_text(reader, record->name);
    struct tc_open_range range = {
        .start_ns = tc_recorded_time(record->time_ns),
        .name = name != TC_NONE ? name : tc_trace_intern(reader->trace, "unnamed range"),
        .thread = tc_reader_thread(reader),
        .below = below,
        .kind = (uint8_t)kind,
        .is_open = true,
    };
    uint32_t index = reader->free_range;

    if (index != NO_RANGE) {
        reader->free_range = reader->ranges.at[index].below;
        reader->ranges.at[index] = range;
        return index;
    }
    if (reader->ranges.count == 0 && !TC_PUSH(reader->ranges, (struct tc_open_range){0}))
        return TC_NONE;
    return TC_PUSH(reader->ranges, range) ? reader->ranges.count - 1 : TC_NONE;
}

static void close_range(struct tc_reader *reader, uint32_t index, int64_t end_ns)
{
    struct tc_open_range *range = &reader->ranges.at[index];

    tc_trace_add_span(reader->trace, &(struct tc_span){range->start_ns, end_ns, range->name,
                                                       range->thread, range->kind});
    range->is_open = false;
    range->below = reader->free_range;
    reader->free_range = index;
}

static void push_or_pop(struct tc_reader *reader, const struct tc_range_record *record)
{
    uint64_t key = tc_pair(reader->thread_id, tc_reader_text(reader, record->domain));
    uint32_t top = tc_map_get(&reader->top_ranges, key);

    top = top == TC_NONE ? NO_RANGE : top;
    if (record->type == TC_RECORD_RANGE_PUSH) {
        top = open_range(reader, record, TC_SPAN_RANGE, top);
    } else if (top != NO_RANGE) {
        uint32_t below = reader->ranges.at[top].below;

        close_range(reader, top, tc_recorded_time(record->time_ns));
        top = below;
    }
    tc_reader_got(reader, top != TC_NONE && tc_map_put(&reader->top_ranges, key, top));
}

void tc_read_range(struct tc_reader *reader, const struct tc_range_record *record)
{
    int64_t time_ns = tc_recorded_time(record->time_ns);

    reader->last_ns = TC_MAX(reader->last_ns, time_ns);
    if (record->type == TC_RECORD_RANGE_START) {
        uint32_t range = open_range(reader, record, TC_SPAN_ASYNC_RANGE, NO_RANGE);

        tc_reader_got(reader,
                      range != TC_NONE && tc_map_put(&reader->started_ranges, record->id, range));
    } else if (record->type == TC_RECORD_RANGE_END) {
        /* Its start may be in another thread's chunk, further on. */
        tc_reader_got(reader,
                      TC_PUSH(reader->range_ends, (struct tc_range_end){record->id, time_ns}));
    } else {
        push_or_pop(reader, record);
    }
}

static bool has_run_to_its_end(const struct tc_recording_header *header)
{
    return header->flags & TC_RECORDING_ENDED && header->exit_status == 0 && header->to_ns == 0 &&
           header->stopped_ns == 0;
}

void tc_close_ranges(struct tc_reader *reader)
{
    for (uint32_t i = 0; i < reader->range_ends.count; i++) {
        uint32_t range = tc_map_get(&reader->started_ranges, reader->range_ends.at[i].id);

        if (range != TC_NONE && reader->ranges.at[range].is_open)
            close_range(reader, range, reader->range_ends.at[i].time_ns);
    }
    uint32_t example = TC_NONE;
    int64_t left_open = 0;

    for (uint32_t i = 0; i < reader->ranges.count; i++) {
        if (!reader->ranges.at[i].is_open)
            continue;
        if (left_open++ == 0)
            example = reader->ranges.at[i].name;
        close_range(reader, i, reader->last_ns);
    }
    if (has_run_to_its_end(&reader->header))
        tc_trace_notice(reader->trace, TC_NOTICE_RANGES_LEFT_OPEN, left_open,
                        "NVTX ranges that were never closed (such as '%.80s'), taken to last until "
                        "the end: %" PRId64 ".",
                        tc_trace_text(reader->trace, example), left_open);
}
