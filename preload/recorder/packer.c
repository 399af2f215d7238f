#include "preload/recorder/packer.h"

#include <string.h>

#include "common/array.h"
#include "common/checksum.h"
#include "preload/recorder/recorder.h"
#include "preload/recorder/segments.h"
#include "preload/recorder/standing.h"
#include "preload/recorder/thread.h"
#include "preload/recorder/uses.h"
#include "preload/system/settings.h"
#include "tracecp/calls.h"

/* Chunks shrink to a tenth, so this leaves a segment's index at about a sixth of it. */
#define BACKLOG_PER_INDEX 64
#define LEAST_BACKLOG (UINT64_C(2) << 20)
#define MOST_BACKLOG (UINT64_C(16) << 20)
#define BLOBS_BETWEEN_SWEEPS (UINT64_C(4) << 20)
#define SHARE_OF_LIMIT 16
#define SEGMENTS_PER_KEEP 4

/* Only what is touched takes memory. */
static struct {
    struct tc_bytes chunks;                      /* tc_live_chunk */
    struct tc_bytes body, blocks, loose, frames; /* of the segment in the making */
    struct tc_bytes blobs, standing;
    struct tc_uses uses, range_names;
    struct tc_table stalled_threads;
    struct tc_call_roles roles;
    struct tc_shapes shapes;
    void (*wake)(void);
    int64_t cut_ns;
    uint64_t last_swept_chunk;
    bool has_finished;
} packer;

static struct tc_lock lock = TC_LOCK_INITIALIZER;

#define CHUNKS TC_ITEMS(packer.chunks, struct tc_live_chunk)
#define CHUNK_COUNT TC_ITEM_COUNT(packer.chunks, struct tc_live_chunk)

static const union tc_record *records_of(const struct tc_chunk *chunk)
{
    return (const union tc_record *)(chunk + 1);
}

static uint32_t filled_of(const struct tc_chunk *chunk)
{
    uint32_t filled = chunk->packed;
    while (filled < (chunk->size - sizeof *chunk) / sizeof(union tc_record) &&
           TC_LOAD(records_of(chunk)[filled].type) != 0)
        filled++;
    return filled;
}

static void watch_backlog(uint64_t index_size)
{
    uint64_t size = TC_MIN(TC_MAX(index_size * BACKLOG_PER_INDEX, LEAST_BACKLOG), MOST_BACKLOG);
    tc_watch_backlog(TC_MIN(size, tc_file_limit() / SHARE_OF_LIMIT), packer.wake);
}

void tc_packer_start(void (*wake)(void))
{
    packer.wake = wake;
    packer.cut_ns = tc_now();
    watch_backlog(0);
}

static void learn_roles(void)
{
    static uint32_t known;
    for (const struct tc_blob *blob; (blob = tc_find_blob(TC_BLOB_CALL_NAME, known)); known++) {
        char name[128] = "";
        memcpy(name, blob + 1, TC_MIN(blob->size, sizeof name - 1));
        packer.roles.of[known] = (uint8_t)tc_role_of(name);
    }
}

/* ---- Making a segment ---- */

static bool is_nested(const union tc_record *record)
{
    return TC_LOAD(record->type) == TC_RECORD_CALL &&
           TC_LOAD(record->call.flags) & TC_RECORDED_NESTED;
}

/* A call is written to until it returns, and a little longer: until its thread goes on to another.
 */
static bool is_settled(const union tc_record *record, bool may_change, bool is_last)
{
    if (TC_LOAD(record->type) == TC_RECORD_CALL && !is_nested(record))
        return !(may_change && (is_last || TC_LOAD(record->call.end_ns) == 0)) &&
               record->call.start_ns <= packer.cut_ns;
    bool is_range = record->type >= TC_RECORD_RANGE_PUSH && record->type <= TC_RECORD_RANGE_END;
    return !is_range || record->range.time_ns <= packer.cut_ns;
}

/* One thread's records are packed in their order, so all after the first that must wait do too. */
static uint32_t settled_of(const struct tc_live_chunk *live)
{
    const struct tc_chunk *chunk = live->space.chunk;
    uint32_t filled = filled_of(chunk), settled = chunk->packed;
    if (chunk->thread == 0)
        return filled;
    if (tc_table_get(&packer.stalled_threads, chunk->thread))
        return settled;
    uint32_t after_last = filled;
    while (after_last > settled && is_nested(&records_of(chunk)[after_last - 1]))
        after_last--;
    while (settled < filled &&
           is_settled(&records_of(chunk)[settled], !live->is_released, settled + 1 == after_last))
        settled++;
    if (settled < filled)
        tc_table_put(&packer.stalled_threads, chunk->thread, 1);
    return settled;
}

static struct tc_stored stored_since(size_t start)
{
    size_t size = packer.body.size - start;
    return (struct tc_stored){(uint32_t)(TC_SEGMENT_BODY + start), (uint32_t)size,
                              tc_checksum(packer.body.at + start, size)};
}

static bool add_block(const struct tc_chunk *chunk, uint32_t count)
{
    const union tc_record *records = records_of(chunk) + chunk->packed;
    struct tc_record_block block = {chunk->sequence, chunk->packed, count, .thread = chunk->thread};
    uint8_t *packed =
        tc_bytes_reserve(&packer.body, (size_t)(count + 1) * TC_LONGEST_PACKED_RECORD);
    struct tc_held_record *loose = tc_bytes_reserve(&packer.loose, count * sizeof *loose);
    size_t start = packer.body.size;
    if (!packed || !loose)
        return false;
    packer.loose.size += tc_summarize_block(&block, records, &packer.roles, loose) * sizeof *loose;
    packer.body.size += tc_pack_records(records, count, packed, &packer.shapes);
    block.packed = stored_since(start);
    for (uint32_t i = 0; i < packer.shapes.count; i++)
        tc_use_record(&packer.uses, &packer.range_names, &packer.shapes.at[i].record);
    return tc_bytes_append(&packer.blocks, &block, sizeof block);
}

static bool add_blocks(void)
{
    tc_table_clear(&packer.stalled_threads);
    for (size_t i = 0; i < CHUNK_COUNT; i++) {
        const struct tc_chunk *chunk = CHUNKS[i].space.chunk;
        uint32_t count =
            chunk->type == TC_CHUNK_RECORDS ? settled_of(&CHUNKS[i]) - chunk->packed : 0;
        if (count > 0 && !add_block(chunk, count))
            return false;
    }
    return true;
}

static void use_held(const struct tc_bytes *held)
{
    for (size_t i = 0; i < TC_ITEM_COUNT(*held, struct tc_held_record); i++)
        tc_use_record(&packer.uses, &packer.uses,
                      &TC_ITEMS(*held, struct tc_held_record)[i].record);
}

static bool add_index(struct tc_segment_header *segment)
{
    const struct tc_bytes *parts[] = {&packer.blocks, &packer.standing, &packer.loose,
                                      &packer.frames, &packer.blobs};
    size_t start = packer.body.size;
    if (!tc_pack_uses(&packer.range_names, &packer.body, &packer.frames))
        return false;
    segment->range_names = stored_since(start);
    tc_use_header(&packer.uses);
    use_held(&packer.standing);
    use_held(&packer.loose);
    if (!tc_pack_uses(&packer.uses, &packer.blobs, &packer.frames))
        return false;
    start = packer.body.size;
    for (size_t i = 0; i < TC_LENGTH(parts); i++) { // NOLINT(bugprone-sizeof-expression)
        if (!tc_bytes_append(&packer.body, parts[i]->at, parts[i]->size))
            return false;
    }
    segment->index = stored_since(start);
    segment->block_count = (uint32_t)TC_ITEM_COUNT(packer.blocks, struct tc_record_block);
    segment->standing_count = (uint32_t)TC_ITEM_COUNT(packer.standing, struct tc_held_record);
    segment->loose_count = (uint32_t)TC_ITEM_COUNT(packer.loose, struct tc_held_record);
    segment->frame_count = (uint32_t)TC_ITEM_COUNT(packer.frames, struct tc_recorded_frame);
    return true;
}

static void recycle_packed_chunks(void)
{
    const struct tc_record_block *block = TC_ITEMS(packer.blocks, struct tc_record_block),
                                 *end =
                                     block + TC_ITEM_COUNT(packer.blocks, struct tc_record_block);
    for (size_t i = 0; i < CHUNK_COUNT; i++) {
        struct tc_chunk *chunk = CHUNKS[i].space.chunk;
        if (block < end && block->sequence == chunk->sequence)
            TC_STORE(chunk->packed, chunk->packed + block++->count);
        if (chunk->type == TC_CHUNK_RECORDS && CHUNKS[i].is_released &&
            filled_of(chunk) == chunk->packed)
            tc_recycle_chunk(CHUNKS[i].space);
    }
}

/* ---- Throwing blobs away ---- */

static bool is_in_use(uint32_t id)
{
    return tc_table_get(&packer.uses.keys, tc_blob_key(TC_BLOB_STRING, id)) ||
           tc_table_get(&packer.uses.keys, tc_blob_key(TC_BLOB_STACK, id)) ||
           tc_table_get(&packer.range_names.keys, tc_blob_key(TC_BLOB_STRING, id));
}

static void keep_blob(uint32_t id)
{
    tc_use(&packer.uses, TC_BLOB_STRING, id);
    tc_use(&packer.uses, TC_BLOB_STACK, id);
}

static bool is_old(const struct tc_live_chunk *live)
{
    return live->space.chunk->type == TC_CHUNK_BLOBS && live->is_released &&
           live->space.chunk->sequence <= packer.last_swept_chunk;
}

static void use_chunk(const struct tc_live_chunk *live)
{
    const struct tc_chunk *chunk = live->space.chunk;
    if (chunk->type == TC_CHUNK_RECORDS) {
        for (uint32_t i = chunk->packed, filled = filled_of(chunk); i < filled; i++)
            tc_use_record(&packer.uses, &packer.uses, &records_of(chunk)[i]);
        return;
    }
    for (const struct tc_blob *blob = NULL; (blob = tc_next_blob(chunk, blob));) {
        if (!is_old(live) || !tc_is_perishable(blob->type))
            tc_use_contents_of(&packer.uses, blob);
    }
}

/*
 * Follows a segment, whose uses tell what the program needs nowadays. Whatever else could still be
 * referred to is kept for one more round, and all that was made since the last.
 */
static void sweep_blobs(void)
{
    tc_new_blob_size(true);
    tc_review_remembered_blobs(is_in_use, keep_blob);
    if (!tc_list_chunks(&packer.chunks))
        return;
    uint64_t newest = TC_LOAD(tc_file_header()->chunk_count);
    for (size_t i = 0; i < CHUNK_COUNT; i++)
        use_chunk(&CHUNKS[i]);
    for (size_t i = 0; i < CHUNK_COUNT && !packer.uses.out_of_memory; i++) {
        if (is_old(&CHUNKS[i]))
            tc_sweep_blobs(CHUNKS[i].space, &packer.uses.keys);
    }
    packer.last_swept_chunk = newest;
}

/* ---- When ---- */

static void pack(void)
{
    const struct tc_recording_header *header = tc_file_header();
    /* Before the list is made: whatever a record up to this time refers to is then in the list. */
    struct tc_segment_header segment = {
        .cut_ns = packer.cut_ns = tc_now(),
        .omissions = {TC_LOAD(header->dropped_device), TC_LOAD(header->dropped_host),
                      TC_LOAD(header->folded_queries)},
    };
    tc_forget_backlog();
    learn_roles();
    packer.body.size = packer.blocks.size = packer.loose.size = 0;
    packer.frames.size = packer.blobs.size = 0;
    tc_forget_uses(&packer.uses);
    tc_forget_uses(&packer.range_names);
    if (!tc_list_chunks(&packer.chunks) || !add_blocks() || !add_index(&segment) ||
        !tc_add_segment(segment, &packer.body))
        return;
    recycle_packed_chunks();
    tc_update_standing(&packer.standing, &packer.loose, &packer.roles);
    watch_backlog(segment.index.size);
    if (tc_new_blob_size(false) >=
        TC_MIN(BLOBS_BETWEEN_SWEEPS, tc_file_limit() / SHARE_OF_LIMIT / 4))
        sweep_blobs();
}

/* A reader may be listing the chunks. It is waited for while that costs no record. */
static bool is_held(void)
{
    int64_t until_ns = TC_LOAD(tc_file_header()->hold_until_ns);
    return until_ns != 0 && tc_now() < until_ns &&
           tc_backlog() < TC_MIN(MOST_BACKLOG, tc_file_limit() / SHARE_OF_LIMIT) * 2;
}

void tc_pack_if_due(int64_t latest_work_ns)
{
    int64_t keep_ns = tc_settings()->keep_ns;
    bool lacks_room = tc_chunks_lack_room() && tc_settings()->drops_oldest;
    if (!lacks_room && is_held())
        return;
    tc_lock(&lock);
    if (lacks_room)
        tc_drop_oldest_beyond(MOST_BACKLOG);
    if (lacks_room || tc_has_backlog(1) ||
        (keep_ns && latest_work_ns - packer.cut_ns >= keep_ns / SEGMENTS_PER_KEEP))
        pack();
    if (keep_ns && latest_work_ns - keep_ns > tc_file_header()->start_ns)
        tc_drop_before(latest_work_ns - keep_ns);
    tc_unlock(&lock);
}

static void pack_backlog(void)
{
    tc_lock(&lock);
    if (tc_has_backlog(1) && !packer.has_finished)
        pack();
    tc_unlock(&lock);
}

void tc_help_packer(void)
{
    if (tc_has_backlog(2) && !(tc_this_thread && tc_this_thread->depth > 0) && !is_held())
        tc_run_sheltered(pack_backlog);
}

void tc_drop_all(void)
{
    tc_lock(&lock);
    pack();
    tc_drop_before(tc_now());
    tc_unlock(&lock);
}

static bool holds_open_call(const struct tc_chunk *chunk)
{
    for (uint32_t at = chunk->packed, filled = filled_of(chunk); at < filled; at++) {
        const struct tc_call_record *call = &records_of(chunk)[at].call;
        if (call->type == TC_RECORD_CALL && TC_LOAD(call->end_ns) == 0)
            return true;
    }
    return false;
}

bool tc_has_open_call(void)
{
    tc_lock(&lock);
    bool is_open = !tc_list_chunks(&packer.chunks);
    for (size_t i = 0; i < CHUNK_COUNT && !is_open; i++)
        is_open = CHUNKS[i].space.chunk->type == TC_CHUNK_RECORDS && !CHUNKS[i].is_released &&
                  holds_open_call(CHUNKS[i].space.chunk);
    tc_unlock(&lock);
    return is_open;
}

void tc_packer_finish(void)
{
    tc_lock(&lock);
    packer.has_finished = true;
    if (tc_file_header()->next_segment > 1) {
        pack();
        tc_give_back_spares();
        tc_close_gaps();
    }
    tc_unlock(&lock);
}
