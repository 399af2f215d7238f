/* Opens a recording: reads its segments' indexes, and makes one for what is not packed. */
#include <stdlib.h>
#include <string.h>

#include "analyzer/recording/loose.h"

struct opening {
    struct tc_recording *recording;
    struct tc_loose_ends ends;
    struct tc_read_buffer buffer;
    struct tc_map packed;  /* from a chunk's sequence to how many of its records are in segments */
    uint64_t next_segment; /* the one that needs no standing records */
    int64_t latest_id;
    union tc_record records[TC_BLOCK_RECORDS];
    struct tc_held_record loose[TC_BLOCK_RECORDS];
};

static const struct tc_cover nothing = {TC_EMPTY, TC_EMPTY, TC_EMPTY, TC_EMPTY, TC_EMPTY};

static void widen_cover(struct tc_cover *cover, const struct tc_cover *by)
{
    tc_widen(&cover->host, by->host);
    tc_widen(&cover->device, by->device);
    tc_widen(&cover->others, by->others);
    tc_widen(&cover->call_ids, by->call_ids);
    tc_widen(&cover->op_ids, by->op_ids);
}

static struct tc_hull unwrap_ids(struct opening *opening, uint32_t first, uint32_t last)
{
    if (first == 0)
        return TC_EMPTY_HULL;
    int64_t start = tc_unwrap_id(first, opening->latest_id);
    opening->latest_id = start + (uint32_t)(last - first);
    return (struct tc_hull){start, opening->latest_id};
}

static void make_plausible(struct tc_hull *times)
{
    if (times->first <= 0 || times->first > times->last || times->last >= TC_TIME_LIMIT)
        *times = TC_EMPTY_HULL;
}

static void add_block(struct opening *opening, struct tc_record_block summary, uint32_t chunk)
{
    struct tc_recording *recording = opening->recording;

    make_plausible(&summary.host);
    make_plausible(&summary.device);
    make_plausible(&summary.spans);
    make_plausible(&summary.samples);
    summary.events = TC_MIN(summary.events, summary.count);
    summary.ops = TC_MIN(summary.ops, summary.events);
    struct tc_cover cover = {summary.host, summary.device, summary.spans, TC_EMPTY, TC_EMPTY};
    tc_widen(&cover.others, summary.samples);
    cover.call_ids = unwrap_ids(opening, summary.first_call_id, summary.last_call_id);
    cover.op_ids = unwrap_ids(opening, summary.first_op_id, summary.last_op_id);
    widen_cover(&recording->all, &cover);
    if (summary.unfinished_calls > 0) {
        recording->has_unfinished_calls = true;
        cover.host.last = INT64_MAX;
    }
    if (recording->blocks.count % TC_BLOCKS_IN_GROUP == 0 &&
        !tc_got(recording->shared, TC_PUSH(recording->groups, nothing)))
        return;
    widen_cover(&recording->groups.at[recording->groups.count - 1], &cover);
    tc_got(recording->shared,
           TC_PUSH(recording->blocks, (struct tc_indexed_block){summary, cover, chunk}));
}

static void join_all(struct opening *opening, const struct tc_held_record *held, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        tc_join_loose_record(&opening->ends, &held[i]);
}

static void read_segment(struct opening *opening, uint32_t chunk)
{
    struct tc_recording *recording = opening->recording;
    const struct tc_found_chunk *found = &recording->chunks.found.at[chunk];
    const struct tc_segment_header *segment = &found->segment;
    uint64_t held_at = (uint64_t)segment->block_count * sizeof(struct tc_record_block);
    uint64_t frames_at = held_at + ((uint64_t)segment->standing_count + segment->loose_count) *
                                       sizeof(struct tc_held_record);
    uint64_t blobs_at = frames_at + segment->frame_count * sizeof(struct tc_recorded_frame);

    if (segment->number < opening->next_segment || blobs_at > segment->index.size ||
        !tc_read_stored(&recording->chunks, found, segment->index, &opening->buffer))
        return;
    const uint8_t *index = opening->buffer.bytes;
    const struct tc_record_block *blocks = (const void *)index;
    const struct tc_held_record *held = (const void *)(index + held_at);

    tc_read_packed_blobs(recording,
                         (struct tc_packed_blobs){index + blobs_at, index + segment->index.size},
                         (const void *)(index + frames_at), segment->frame_count);
    if (segment->number != opening->next_segment) {
        tc_forget_open_ranges(&opening->ends);
        join_all(opening, held, segment->standing_count);
    }
    join_all(opening, held + segment->standing_count, segment->loose_count);
    for (const struct tc_record_block *block = blocks; block < blocks + segment->block_count;
         block++) {
        if (block->count > TC_MIN(block->packed.size, TC_BLOCK_RECORDS) ||
            block->packed.size > recording->chunks.size)
            continue;
        add_block(opening, *block, chunk);
        if (tc_map_get(&opening->packed, block->sequence) != TC_NONE)
            tc_got(recording->shared,
                   tc_map_put(&opening->packed, block->sequence,
                              TC_MIN(block->first_record + block->count, TC_NONE - 1)));
    }
    opening->next_segment = segment->number + 1;
    recording->segments_read += segment->number < recording->chunks.header.next_segment;
}

static void read_unpacked(struct opening *opening, uint32_t chunk)
{
    struct tc_recording *recording = opening->recording;
    const struct tc_found_chunk *found = &recording->chunks.found.at[chunk];
    struct tc_record_block block = {
        .first_record =
            TC_MAX(found->head.packed, tc_map_get(&opening->packed, found->head.sequence)),
        .thread = found->head.thread,
    };

    do {
        block.first_record += block.count;
        block.count = tc_read_raw_records(&recording->chunks, found, block.first_record,
                                          TC_BLOCK_RECORDS, opening->records);
        if (block.count == 0)
            return;
        join_all(opening, opening->loose,
                 tc_summarize_block(&block, opening->records, &recording->roles, opening->loose));
        add_block(opening, block, chunk);
        for (uint32_t i = 0; block.ops > 0 && i < block.count; i++)
            if (opening->records[i].type == TC_RECORD_OP)
                tc_read_kernel_name(recording, opening->records[i].op.name);
    } while (block.count == TC_BLOCK_RECORDS && !recording->shared->out_of_memory);
}

static void expect_packing(struct opening *opening, uint32_t chunk)
{
    struct tc_recording *recording = opening->recording;

    tc_got(recording->shared,
           tc_map_put(&opening->packed, recording->chunks.found.at[chunk].head.sequence, 0));
}

static void read_blobs(struct opening *opening, uint32_t chunk)
{
    tc_read_blob_chunk(opening->recording, &opening->recording->chunks.found.at[chunk]);
}

static void for_each(struct opening *opening, enum tc_chunk_type type,
                     void (*visit)(struct opening *, uint32_t chunk))
{
    struct tc_recording *recording = opening->recording;

    for (uint32_t i = 0; i < recording->chunks.found.count; i++)
        if (recording->chunks.found.at[i].head.type == type && !recording->shared->out_of_memory)
            visit(opening, i);
}

static void find_last_moment(struct tc_recording *recording)
{
    const struct tc_recording_header *header = &recording->chunks.header;
    int64_t sealed_ns = tc_sealed_at(header);

    recording->last_ns =
        TC_MAX(TC_MIN(recording->all.host.last, sealed_ns), recording->all.device.last);
    if (recording->has_unfinished_calls)
        recording->last_ns = TC_MAX(recording->last_ns, tc_recorded_time(header->alive_ns));
}

/* False if memory is short. */
static bool read_index(struct tc_recording *recording)
{
    struct opening *opening = calloc(1, sizeof *opening);

    if (!opening)
        return false;
    opening->recording = opening->ends.recording = recording;
    recording->demangler.trace = recording->shared;
    recording->all = nothing;
    for_each(opening, TC_CHUNK_RECORDS, expect_packing);
    /* Segments first: their blobs have checksums. */
    for_each(opening, TC_CHUNK_SEGMENT, read_segment);
    for_each(opening, TC_CHUNK_BLOBS, read_blobs);
    for_each(opening, TC_CHUNK_RECORDS, read_unpacked);
    find_last_moment(recording);
    tc_tell_warnings(recording);
    tc_describe_ending(recording);
    tc_finish_loose_ends(&opening->ends);
    tc_got(recording->shared, !opening->buffer.out_of_memory);
    tc_map_free(&opening->packed);
    free(opening->buffer.bytes);
    free(opening);
    if (!recording->shared->out_of_memory)
        tc_build_stacks(recording);
    tc_draw_outline(recording);
    return !recording->shared->out_of_memory;
}

struct tc_recording *tc_recording_open(const char *path, struct tc_error *error)
{
    struct tc_recording *recording = calloc(1, sizeof *recording);

    if (recording && !tc_find_chunks(&recording->chunks, path, error)) {
        tc_recording_close(recording);
        return NULL;
    }
    if (recording && (recording->path = strdup(path)) &&
        (recording->shared = tc_trace_new(TC_SOURCE_TRACECP)) && read_index(recording))
        return recording;
    tc_fail(error, "%s: not enough memory to read the recording", path);
    tc_recording_close(recording);
    return NULL;
}

void tc_recording_close(struct tc_recording *recording)
{
    if (!recording)
        return;
    struct tc_map *maps[] = {&recording->texts,        &recording->call_kind_ids,
                             &recording->module_ids,   &recording->stack_ids,
                             &recording->thread_names, &recording->stream_kinds};
    void *arrays[] = {recording->call_kinds.at, recording->modules.at,     recording->stacks.at,
                      recording->frames.at,     recording->warnings.at,    recording->blocks.at,
                      recording->groups.at,     recording->long_ranges.at, recording->births.at,
                      recording->contexts.at,   recording->milestones.at,  recording->path};

    for (size_t i = 0; i < TC_LENGTH(maps); i++) // NOLINT(bugprone-sizeof-expression)
        tc_map_free(maps[i]);
    for (size_t i = 0; i < TC_LENGTH(arrays); i++)
        free(arrays[i]);
    tc_demangler_free(&recording->demangler);
    tc_trace_free(recording->shared);
    tc_chunks_free(&recording->chunks);
    free(recording);
}
