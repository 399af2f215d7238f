/*
 * Chooses the blocks and the records that a part needs: first the host's, then the device's that
 * belong to those, and last the earlier calls that launched what was in flight.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/recording/reader.h"
#include "common/memory.h"
#include "common/sort.h"

struct part {
    struct tc_reader reader;
    struct tc_hull times;
    bool is_whole;                  /* then it has what has no time, too */
    struct tc_hull ids;             /* of the calls that begin in it; the last of any before too */
    TC_ARRAY(int64_t) earlier_ids;  /* of its operations whose calls came before it */
    uint32_t named_segment;         /* the chunk whose names of ranges were read last */
    struct tc_map damaged_segments; /* chunks */
    struct tc_read_buffer buffer;
    struct tc_openers openers;
    struct tc_shapes shapes;
    union tc_record records[TC_BLOCK_RECORDS];
    struct tc_likeness likenesses[TC_BLOCK_RECORDS]; /* by shape */
};

/* What holds for a block holds for any group that it is in. */
typedef bool block_test(const struct part *part, const struct tc_cover *cover);
typedef void block_visit(struct part *part, const struct tc_indexed_block *block);

static inline bool overlap(struct tc_hull a, struct tc_hull b)
{
    return a.first <= b.last && b.first <= a.last;
}

static inline bool lies_in(struct tc_hull inner, struct tc_hull outer)
{
    return inner.first >= outer.first && inner.last <= outer.last;
}

static inline bool touches(const struct part *part, int64_t start_ns, int64_t end_ns)
{
    return part->is_whole ||
           overlap(part->times, (struct tc_hull){start_ns > 0 ? TC_MIN(start_ns, end_ns) : end_ns,
                                                 TC_MAX(start_ns, end_ns)});
}

static void note_damage(struct part *part, uint32_t chunk)
{
    tc_got(part->reader.trace, tc_map_put(&part->damaged_segments, chunk, 0));
}

static void read_range_names(struct part *part, uint32_t chunk)
{
    const struct tc_chunks *chunks = &part->reader.recording->chunks;
    struct tc_stored names = chunks->found.at[chunk].segment.range_names;
    struct tc_blob blob;

    part->named_segment = chunk;
    if (!tc_read_stored(chunks, &chunks->found.at[chunk], names, &part->buffer)) {
        note_damage(part, chunk);
        return;
    }
    struct tc_packed_blobs blobs = {part->buffer.bytes, part->buffer.bytes + names.size};
    for (const char *name; (name = (const char *)tc_next_packed_blob(&blobs, &blob));) {
        uint32_t text = tc_trace_intern_bytes(part->reader.trace, name, strnlen(name, blob.size));

        tc_got(part->reader.trace,
               text != TC_NONE && tc_map_put(&part->reader.texts, blob.id, text));
    }
}

static bool load(struct part *part, const struct tc_indexed_block *block)
{
    const struct tc_chunks *chunks = &part->reader.recording->chunks;
    const struct tc_found_chunk *chunk = &chunks->found.at[block->chunk];
    const struct tc_record_block *summary = &block->summary;

    part->reader.thread_id = summary->thread;
    part->reader.thread = TC_NONE;
    part->openers.count = 0;
    if (chunk->head.type != TC_CHUNK_SEGMENT)
        return tc_read_raw_records(chunks, chunk, summary->first_record, summary->count,
                                   part->records) == summary->count;
    return tc_read_stored(chunks, chunk, summary->packed, &part->buffer) &&
           tc_unpack_records(part->buffer.bytes, summary->packed.size, part->records,
                             summary->count, &part->shapes);
}

static inline void visit_blocks(struct part *part, block_test *is_wanted, block_visit *visit)
{
    const struct tc_recording *recording = part->reader.recording;

    for (uint32_t group = 0; group < recording->groups.count; group++) {
        uint32_t end = TC_MIN((group + 1) * TC_BLOCKS_IN_GROUP, recording->blocks.count);

        if (!is_wanted(part, &recording->groups.at[group]))
            continue;
        for (uint32_t i = group * TC_BLOCKS_IN_GROUP; i < end; i++)
            if (is_wanted(part, &recording->blocks.at[i].cover) &&
                !part->reader.trace->out_of_memory)
                visit(part, &recording->blocks.at[i]);
    }
}

/* Gives the end of its records, which is their start if they are damaged. */
static const union tc_record *records_of(struct part *part, const struct tc_indexed_block *block)
{
    if (load(part, block))
        return part->records + block->summary.count;
    note_damage(part, block->chunk);
    return part->records;
}

/* Whether the block that has been loaded can be read by its shapes. */
static bool begin_likenesses(struct part *part, const struct tc_indexed_block *block)
{
    if (part->reader.recording->chunks.found.at[block->chunk].head.type != TC_CHUNK_SEGMENT)
        return false;
    for (uint32_t i = 0; i < part->shapes.count; i++)
        part->likenesses[i].is_known = false;
    return true;
}

static int64_t id_near(uint32_t id, struct tc_hull ids)
{
    return tc_unwrap_id(id, ids.first <= ids.last ? ids.first + (ids.last - ids.first) / 2 : 0);
}

/* ---- The host ---- */

static inline void take_call(struct part *part, const struct tc_indexed_block *block,
                             const struct tc_call_record *call)
{
    if (!part->is_whole && call->correlation != 0 && call->start_ns <= part->times.last) {
        int64_t id = id_near(call->correlation, block->cover.call_ids);

        tc_widen(&part->ids,
                 (struct tc_hull){call->start_ns >= part->times.first ? id : INT64_MAX, id});
    }
    if (touches(part, call->start_ns, call->end_ns ? call->end_ns : INT64_MAX))
        tc_read_call(&part->reader, call);
    else if (tc_effect_of((const union tc_record *)call, &part->reader.recording->roles) ==
             TC_OPENS)
        tc_handles_note_birth(&part->reader.handles, call);
}

/* One whose other end is in another block is among the long ranges. */
static void end_range(struct part *part, const struct tc_indexed_block *block,
                      const union tc_record *closer)
{
    const union tc_record *opener = tc_take_opener(&part->openers, part->records, closer);
    struct tc_reader *reader = &part->reader;

    if (!opener || !touches(part, opener->range.time_ns, closer->range.time_ns))
        return;
    if (part->named_segment != block->chunk &&
        reader->recording->chunks.found.at[block->chunk].head.type == TC_CHUNK_SEGMENT)
        read_range_names(part, block->chunk);
    tc_add_range(reader,
                 (struct tc_span){
                     tc_recorded_time(opener->range.time_ns),
                     tc_recorded_time(closer->range.time_ns),
                     tc_reader_text(reader, opener->range.name),
                     tc_reader_thread(reader),
                     opener->type == TC_RECORD_RANGE_PUSH ? TC_SPAN_RANGE : TC_SPAN_ASYNC_RANGE,
                 });
}

static void take_other(struct part *part, const struct tc_indexed_block *block,
                       const union tc_record *record)
{
    switch (record->type) {
    case TC_RECORD_RANGE_PUSH:
    case TC_RECORD_RANGE_START:
        part->openers.at[part->openers.count++] = (uint16_t)(record - part->records);
        break;
    case TC_RECORD_RANGE_POP:
    case TC_RECORD_RANGE_END:
        end_range(part, block, record);
        break;
    case TC_RECORD_SPAN:
        if (touches(part, record->span.start_ns, record->span.end_ns))
            tc_read_span(&part->reader, &record->span);
        break;
    case TC_RECORD_SAMPLE:
        if (touches(part, record->sample.start_ns, record->sample.end_ns))
            tc_read_sample(&part->reader, &record->sample);
        break;
    case TC_RECORD_COLLECTIVE:
        if (touches(part, record->collective.time_ns, record->collective.time_ns))
            tc_read_collective(&part->reader, &record->collective);
        break;
    default:
        break;
    }
}

static bool has_host_records(const struct part *part, const struct tc_cover *cover)
{
    return part->is_whole ||
           (cover->host.first <= cover->host.last && overlap(part->times, cover->host));
}

static void take_host_records(struct part *part, const struct tc_indexed_block *block)
{
    const union tc_record *end = records_of(part, block);
    bool takes_all = end > part->records &&
                     (part->is_whole || lies_in(block->cover.host, part->times)) &&
                     begin_likenesses(part, block);
    const uint16_t *shape = part->shapes.of_records;

    if (takes_all)
        tc_widen(&part->ids, block->cover.call_ids);
    for (const union tc_record *record = part->records; record < end; record++, shape++) {
        if (record->type == TC_RECORD_CALL && takes_all && record->call.end_ns > 0)
            tc_read_call_like(&part->reader, &record->call, &part->likenesses[*shape]);
        else if (record->type == TC_RECORD_CALL)
            take_call(part, block, &record->call);
        else if (record->type != TC_RECORD_OP)
            take_other(part, block, record);
        else if (part->is_whole && takes_all)
            tc_read_op_like(&part->reader, &record->op, &part->likenesses[*shape]);
        else if (part->is_whole)
            tc_read_op(&part->reader, &record->op);
    }
}

static void take_long_ranges(struct part *part)
{
    struct tc_reader *reader = &part->reader;

    for (uint32_t i = 0; i < reader->recording->long_ranges.count; i++) {
        tc_long_range range = reader->recording->long_ranges.at[i];

        if (!touches(part, range.start_ns, range.end_ns))
            continue;
        range.name = tc_borrow_text(reader, range.name);
        range.thread = tc_trace_thread(reader->trace, range.thread);
        tc_add_range(reader, range);
    }
}

/* ---- The device ---- */

static inline bool is_wanted_work(const struct part *part, struct tc_hull times, struct tc_hull ids)
{
    if (times.first <= times.last && times.last >= part->times.first &&
        (times.first <= part->times.last || ids.first <= part->ids.last))
        return true;
    return part->ids.first <= part->ids.last && ids.first <= ids.last && overlap(ids, part->ids);
}

static bool has_side_records(const struct part *part, const struct tc_cover *cover)
{
    return is_wanted_work(part, cover->device, cover->op_ids) ||
           (cover->others.first <= cover->others.last && overlap(part->times, cover->others));
}

static inline void take_op(struct part *part, const struct tc_indexed_block *block,
                           const struct tc_op_record *op)
{
    struct tc_hull times = TC_EMPTY, ids = TC_EMPTY;

    if (op->end_ns != 0)
        times = (struct tc_hull){op->start_ns > 0 ? TC_MIN(op->start_ns, op->end_ns) : op->end_ns,
                                 TC_MAX(op->start_ns, op->end_ns)};
    if (op->correlation != 0)
        ids.first = ids.last = id_near(op->correlation, block->cover.op_ids);
    if (op->runtime_correlation != 0) {
        int64_t id = id_near(op->runtime_correlation, block->cover.op_ids);

        tc_widen(&ids, (struct tc_hull){id, id});
    }
    if (!is_wanted_work(part, times, ids))
        return;
    tc_read_op(&part->reader, op);
    if (ids.first < part->ids.first)
        tc_got(part->reader.trace,
               TC_PUSH(part->earlier_ids, ids.first) &&
                   (ids.last == ids.first || TC_PUSH(part->earlier_ids, ids.last)));
}

static void take_side_records(struct part *part, const struct tc_indexed_block *block)
{
    bool has_given_the_rest = has_host_records(part, &block->cover);

    if (has_given_the_rest && block->summary.ops == 0)
        return;
    const union tc_record *end = records_of(part, block);
    bool takes_all = end > part->records && lies_in(block->cover.device, part->times) &&
                     lies_in(block->cover.op_ids, part->ids) && begin_likenesses(part, block);
    const uint16_t *shape = part->shapes.of_records;

    for (const union tc_record *record = part->records; record < end; record++, shape++) {
        if (record->type == TC_RECORD_OP && takes_all && record->op.end_ns > 0)
            tc_read_op_like(&part->reader, &record->op, &part->likenesses[*shape]);
        else if (record->type == TC_RECORD_OP)
            take_op(part, block, &record->op);
        else if (!has_given_the_rest)
            take_other(part, block, record);
    }
}

/* ---- What came before ---- */

static bool has_earlier_id(const struct part *part, struct tc_hull ids)
{
    uint32_t low = 0;

    for (uint32_t high = part->earlier_ids.count; low < high;) {
        uint32_t middle = low + (high - low) / 2;

        if (part->earlier_ids.at[middle] < ids.first)
            low = middle + 1;
        else
            high = middle;
    }
    return low < part->earlier_ids.count && part->earlier_ids.at[low] <= ids.last;
}

static bool has_earlier_calls(const struct part *part, const struct tc_cover *cover)
{
    return cover->host.first < part->times.first &&
           (has_earlier_id(part, cover->call_ids) || has_host_records(part, cover));
}

static void take_earlier_calls(struct part *part, const struct tc_indexed_block *block)
{
    const struct tc_call_roles *roles = &part->reader.recording->roles;

    for (const union tc_record *record = part->records, *end = records_of(part, block);
         record < end; record++) {
        const struct tc_call_record *call = &record->call;

        if (record->type != TC_RECORD_CALL || call->end_ns == 0 || call->correlation == 0 ||
            TC_MAX(call->start_ns, call->end_ns) >= part->times.first)
            continue;
        int64_t id = id_near(call->correlation, block->cover.call_ids);
        if (id >= part->earlier_ids.at[0] && (tc_role_has(roles->of[call->call], TC_ORDERS) ||
                                              has_earlier_id(part, (struct tc_hull){id, id})))
            tc_read_call(&part->reader, call);
    }
}

static int by_value(const void *left, const void *right, void *context)
{
    (void)context;
    return TC_ORDER(*(const int64_t *)left, *(const int64_t *)right);
}

/* What is in order already is sorted much sooner. */
static void move_to_front(void *items, uint32_t first, uint32_t count, size_t size)
{
    void *moved = count > first ? malloc((count - first) * size) : NULL;

    if (!moved)
        return;
    memcpy(moved, (char *)items + first * size, (count - first) * size);
    memmove((char *)items + (count - first) * size, items, first * size);
    memcpy(items, moved, (count - first) * size);
    free(moved);
}

static void take_lead_in(struct part *part)
{
    struct tc_trace *trace = part->reader.trace;
    uint32_t calls = trace->calls.count, spans = trace->spans.count;

    if (part->earlier_ids.count == 0)
        return;
    tc_sort(part->earlier_ids.at, part->earlier_ids.count, sizeof(int64_t), by_value, NULL);
    visit_blocks(part, has_earlier_calls, take_earlier_calls);
    move_to_front(trace->calls.at, calls, trace->calls.count, sizeof *trace->calls.at);
    move_to_front(trace->spans.at, spans, trace->spans.count, sizeof *trace->spans.at);
}

/* ---- All of it ---- */

static bool is_near(const struct part *part, const struct tc_cover *cover)
{
    return has_host_records(part, cover) || has_side_records(part, cover);
}

static void expect(struct part *part, const struct tc_indexed_block *block)
{
    const uint32_t most = UINT32_C(1) << 28;
    const struct tc_record_block *summary = &block->summary;
    struct tc_trace *trace = part->reader.trace;

    trace->calls.capacity = TC_MIN(trace->calls.capacity + summary->events - summary->ops, most);
    trace->ops.capacity = TC_MIN(trace->ops.capacity + summary->ops, most);
    trace->spans.capacity = TC_MIN(trace->spans.capacity + summary->count - summary->events, most);
}

/* Room that stays unused is only address space, and without it the array grows as any other. */
static void *reserve(uint32_t *capacity, size_t item_size)
{
    size_t size = (*capacity += TC_BLOCK_RECORDS / 2) * item_size;
    void *items = malloc(size);

    if (items)
        tc_prefer_huge_pages(items, size);
    else
        *capacity = 0;
    return items;
}

static void report_faults(struct part *part)
{
    const struct tc_recording_header *header = &part->reader.recording->chunks.header;
    struct tc_trace *trace = part->reader.trace;
    int64_t nameless = (int64_t)part->reader.nameless_calls;
    bool may_be_overwritten = (header->keep_ns != 0 || header->flags & TC_RECORDING_MANUAL) &&
                              !(header->flags & TC_RECORDING_ENDED) &&
                              !(header->flags & TC_RECORDING_SNAPSHOT);

    tc_trace_notice(trace, TC_NOTICE_SEGMENT_DAMAGED, part->damaged_segments.count,
                    "Segments of the recording that are damaged, and were skipped in part: %" PRIu32
                    ".%s",
                    part->damaged_segments.count,
                    may_be_overwritten ? " A process that still runs overwrites its oldest; "
                                         "`tracecp snapshot` keeps them."
                                       : "");
    tc_trace_notice(trace, TC_NOTICE_NAMELESS_CALLS, nameless,
                    "The recording lacks the names of %" PRId64 " calls.", nameless);
    trace->complete &= part->damaged_segments.count == 0 && nameless == 0;
    tc_got(trace, !part->buffer.out_of_memory);
}

static void fill(struct part *part)
{
    struct tc_reader *reader = &part->reader;
    struct tc_trace *trace = reader->trace;

    visit_blocks(part, is_near, expect);
    trace->calls.at = reserve(&trace->calls.capacity, sizeof *trace->calls.at);
    trace->ops.at = reserve(&trace->ops.capacity, sizeof *trace->ops.at);
    trace->spans.at = reserve(&trace->spans.capacity, sizeof *trace->spans.at);
    tc_borrow_facts(reader);
    visit_blocks(part, has_host_records, take_host_records);
    if (!part->is_whole) {
        visit_blocks(part, has_side_records, take_side_records);
        take_lead_in(part);
    }
    take_long_ranges(part);
    report_faults(part);
    if (trace->out_of_memory)
        return;
    tc_borrow_thread_names(reader);
    tc_handles_settle(&reader->handles, part->times.first);
    tc_join_loose_ops(reader);
    tc_join_page_faults(reader);
    tc_settle_last_launches(reader);
}

static void free_part(struct part *part)
{
    struct tc_reader *reader = &part->reader;
    struct tc_map *maps[] = {&reader->texts,         &reader->kernel_names, &reader->call_names,
                             &reader->stacks,        &reader->shared_texts, &reader->shared_stacks,
                             &part->damaged_segments};

    for (size_t i = 0; i < TC_LENGTH(maps); i++) // NOLINT(bugprone-sizeof-expression)
        tc_map_free(maps[i]);
    tc_handles_free(&reader->handles);
    free(reader->loose_ops.at);
    free(reader->page_faults.at);
    free(part->earlier_ids.at);
    free(part->buffer.bytes);
    free(part);
}

/* Around a recording that was cut from a longer run there are only scraps. */
static struct tc_hull within_what_was_kept(const struct tc_recording *recording,
                                           struct tc_hull times)
{
    const struct tc_recording_header *header = &recording->chunks.header;

    if (header->kept_from_ns != 0)
        times.first = TC_MAX(times.first, recording->shared->from_ns);
    if (header->flags & (TC_RECORDING_SNAPSHOT | TC_RECORDING_MANUAL) &&
        recording->shared->to_ns != TC_NO_TIME)
        times.last = TC_MIN(times.last, recording->shared->to_ns);
    return times;
}

struct tc_trace *tc_recording_read_part(const struct tc_recording *recording, int64_t from_ns,
                                        int64_t to_ns, struct tc_error *error)
{
    struct tc_hull times = within_what_was_kept(recording, (struct tc_hull){from_ns, to_ns});
    struct tc_trace *trace = tc_trace_new(TC_SOURCE_TRACECP);
    struct part *part = trace ? malloc(sizeof *part) : NULL;

    if (part) {
        memset(part, 0, offsetof(struct part, openers));
        part->reader = (struct tc_reader){
            recording, trace, .last_outermost = TC_NONE,
            .latest_plain_ns = TC_MIN(tc_sealed_at(&recording->chunks.header), TC_TIME_LIMIT - 1),
            .handles = {recording, trace}};
        part->times = times;
        part->is_whole = times.first <= 0 && times.last >= TC_TIME_LIMIT;
        part->ids = TC_EMPTY_HULL;
        part->named_segment = TC_NONE;
        fill(part);
        free_part(part);
        if (!trace->out_of_memory)
            return trace;
    }
    tc_fail(error, "%s: not enough memory to read the recording", recording->path);
    tc_trace_free(trace);
    return NULL;
}

struct tc_trace *tc_recording_read(const char *path, struct tc_error *error)
{
    struct tc_recording *recording = tc_recording_open(path, error);
    struct tc_trace *trace =
        recording ? tc_recording_read_part(recording, INT64_MIN, INT64_MAX, error) : NULL;

    tc_recording_close(recording);
    return trace;
}
