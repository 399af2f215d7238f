#include "analyzer/recording/chunks.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "analyzer/symbols/files.h"
#include "common/checksum.h"
#include "common/sort.h"

/* A process that packs leaves far less unpacked; one that does not reuses nothing. */
#define MOST_COPIED (UINT64_C(128) << 20)

enum {
    MOST_WALKS = 100,
    /* A chunk that is begun just as the walk passes looks like damage, but not twice. */
    MOST_WALKS_FOR_DAMAGE = 3
};

void tc_note_damage(struct tc_chunks *chunks, uint64_t offset)
{
    if (chunks->damaged_at == 0 || offset < chunks->damaged_at)
        chunks->damaged_at = offset;
}

/* What is read from a running process after this is no older than what was read before it. */
static void read_in_turn(void)
{
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
}

static bool is_sound(const struct tc_chunks *chunks, const struct tc_chunk *chunk)
{
    return chunk->magic == TC_CHUNK_MAGIC && chunk->size > 0 &&
           chunk->size % TC_RECORDING_PAGE == 0 &&
           (chunks->header.version == 1 || chunk->check == ~chunk->size) &&
           (chunk->type != TC_CHUNK_RECORDS || chunk->record_size >= sizeof(union tc_record));
}

static bool may_be_reused(const struct tc_recording_header *header)
{
    return header->version > 1 && !(header->flags & (TC_RECORDING_ENDED | TC_RECORDING_SNAPSHOT));
}

/* Records that began after the walk did are left out, as those before them may have been missed. */
static bool is_wanted(struct tc_chunks *chunks, const struct tc_found_chunk *chunk)
{
    switch (chunk->head.type) {
    case TC_CHUNK_RECORDS:
        return !may_be_reused(&chunks->header) ||
               chunk->head.sequence <= chunks->header.chunk_count;
    case TC_CHUNK_BLOBS:
        return true;
    case TC_CHUNK_SEGMENT:
        if (chunks->header.version == 1)
            return false;
        if (chunk->segment.checksum ==
            tc_checksum(&chunk->segment, offsetof(struct tc_segment_header, checksum)))
            return chunk->segment.number >= chunks->header.first_segment;
        tc_note_damage(chunks, chunk->offset);
        return false;
    default:
        return false;
    }
}

/* False if memory is short. */
static bool walk(struct tc_chunks *chunks)
{
    for (uint64_t at = chunks->header.header_size;
         at + tc_chunk_header_size(chunks) <= chunks->size;) {
        struct {
            struct tc_chunk head;
            struct tc_segment_header segment;
        } start = {0};

        if (tc_read_at(chunks->file, &start, sizeof start, at) < tc_chunk_header_size(chunks)) {
            tc_note_damage(chunks, at);
            break;
        }
        if (!is_sound(chunks, &start.head)) {
            if (start.head.magic != 0)
                tc_note_damage(chunks, at);
            at += TC_RECORDING_PAGE;
            continue;
        }
        if (chunks->header.version == 1) {
            start.head.sequence = at;
            start.head.packed = 0;
        }
        struct tc_found_chunk chunk = {at, start.head, start.segment, NULL};
        if (is_wanted(chunks, &chunk) && !TC_PUSH(chunks->found, chunk))
            return false;
        at += start.head.size;
    }
    return true;
}

/*
 * A record's type is stored last, but a copy may take its bytes in any order. So the first copy
 * tells how far the chunk is filled, and the second has all of that.
 */
static void copy_records(const struct tc_chunks *chunks, struct tc_found_chunk *chunk)
{
    size_t size = chunk->head.size, filled = sizeof chunk->head;

    tc_read_at(chunks->file, chunk->copy, size, chunk->offset);
    while (filled + chunk->head.record_size <= size && chunk->copy[filled] != 0)
        filled += chunk->head.record_size;
    read_in_turn();
    tc_read_at(chunks->file, chunk->copy, filled, chunk->offset);
    memset(chunk->copy + filled, 0, size - filled);
}

static void copy_chunks_of(struct tc_chunks *chunks, enum tc_chunk_type type)
{
    uint64_t copied = 0;

    read_in_turn();
    for (uint32_t i = 0; i < chunks->found.count; i++) {
        struct tc_found_chunk *chunk = &chunks->found.at[i];

        if (chunk->head.type != type || (copied += chunk->head.size) > MOST_COPIED ||
            !(chunk->copy = calloc(1, chunk->head.size)))
            continue;
        if (type == TC_CHUNK_RECORDS)
            copy_records(chunks, chunk);
        else
            tc_read_at(chunks->file, chunk->copy, chunk->head.size, chunk->offset);
    }
}

static void forget_chunks(struct tc_chunks *chunks)
{
    for (uint32_t i = 0; i < chunks->found.count; i++)
        free(chunks->found.at[i].copy);
    chunks->found.count = 0;
    chunks->damaged_at = 0;
}

static int by_order_of_reading(const void *left, const void *right, void *context)
{
    const struct tc_found_chunk *a = left, *b = right;
    bool is_segment = a->head.type == TC_CHUNK_SEGMENT;

    (void)context;
    if (is_segment != (b->head.type == TC_CHUNK_SEGMENT))
        return is_segment ? -1 : 1;
    return is_segment ? TC_ORDER(a->segment.number, b->segment.number)
                      : TC_ORDER(a->head.sequence, b->head.sequence);
}

bool tc_find_chunks(struct tc_chunks *chunks, const char *path, struct tc_error *error)
{
    struct tc_recording_header after;

    *chunks = (struct tc_chunks){0};
    chunks->file = tc_open_recording_file(path, &chunks->header, error);
    if (chunks->file < 0)
        return false;
    for (int walks = 1;; walks++) {
        /* Taken after the header was read, or a file that is growing would pass for a cut one. */
        off_t end = lseek(chunks->file, 0, SEEK_END);

        chunks->size = end > 0 ? (uint64_t)end : 0;
        read_in_turn();
        if (!walk(chunks))
            return tc_fail(error, "%s: not enough memory to read the recording", path);
        if (!may_be_reused(&chunks->header))
            break;
        /* Blobs second, so that they are there for all the records. */
        copy_chunks_of(chunks, TC_CHUNK_RECORDS);
        copy_chunks_of(chunks, TC_CHUNK_BLOBS);
        read_in_turn();
        if (tc_read_at(chunks->file, &after, sizeof after, 0) != sizeof after ||
            after.version != chunks->header.version ||
            after.header_size != chunks->header.header_size ||
            (after.reuses == chunks->header.reuses &&
             after.next_segment == chunks->header.next_segment &&
             (chunks->damaged_at == 0 || walks >= MOST_WALKS_FOR_DAMAGE)))
            break;
        if (walks == MOST_WALKS)
            return tc_fail(
                error,
                "%s: the recording changes faster than it can be read; use `tracecp snapshot`",
                path);
        forget_chunks(chunks);
        chunks->header = after;
    }
    tc_sort(chunks->found.at, chunks->found.count, sizeof *chunks->found.at, by_order_of_reading,
            NULL);
    return true;
}

void tc_chunks_free(struct tc_chunks *chunks)
{
    forget_chunks(chunks);
    free(chunks->found.at);
    if (chunks->file >= 0)
        close(chunks->file);
}

size_t tc_read_from_chunk(const struct tc_chunks *chunks, const struct tc_found_chunk *chunk,
                          uint64_t offset, void *buffer, size_t size)
{
    uint64_t end = TC_MIN(chunk->head.size, chunks->size - chunk->offset);

    if (offset >= end)
        return 0;
    size = (size_t)TC_MIN(size, end - offset);
    if (!chunk->copy)
        return tc_read_at(chunks->file, buffer, size, chunk->offset + offset);
    memcpy(buffer, chunk->copy + offset, size);
    return size;
}

uint32_t tc_read_raw_records(const struct tc_chunks *chunks, const struct tc_found_chunk *chunk,
                             uint32_t first, uint32_t count, union tc_record *records)
{
    uint64_t step = chunk->head.record_size, start = tc_chunk_header_size(chunks) + first * step;
    size_t got = 0;
    uint32_t filled = 0;

    if (step == sizeof *records)
        got = tc_read_from_chunk(chunks, chunk, start, records, count * step) / step;
    while (step != sizeof *records && got < count && (got == 0 || records[got - 1].type != 0) &&
           tc_read_from_chunk(chunks, chunk, start + got * step, &records[got], sizeof *records) ==
               sizeof *records)
        got++;
    while (filled < got && records[filled].type != 0)
        filled++;
    return filled;
}

bool tc_read_stored(const struct tc_chunks *chunks, const struct tc_found_chunk *segment,
                    struct tc_stored stored, struct tc_read_buffer *buffer)
{
    size_t needed = (size_t)stored.size + TC_LONGEST_PACKED_RECORD;

    if (stored.size > TC_MIN(segment->head.size, chunks->size - segment->offset))
        return false;
    if (needed > buffer->capacity) {
        free(buffer->bytes);
        buffer->bytes = malloc(needed);
        buffer->capacity = buffer->bytes ? needed : 0;
        buffer->out_of_memory |= !buffer->bytes;
    }
    if (!buffer->bytes)
        return false;
    memset(buffer->bytes + stored.size, 0, TC_LONGEST_PACKED_RECORD);
    return tc_read_from_chunk(chunks, segment, stored.offset, buffer->bytes, stored.size) ==
               stored.size &&
           tc_checksum(buffer->bytes, stored.size) == stored.checksum;
}

const uint8_t *tc_next_packed_blob(struct tc_packed_blobs *blobs, struct tc_blob *blob)
{
    if (blobs->at >= blobs->end)
        return NULL;
    blob->type = tc_take_varint(&blobs->at);
    blob->id = tc_take_varint(&blobs->at);
    blob->size = tc_take_varint(&blobs->at);
    if (blobs->at > blobs->end || blob->size > (size_t)(blobs->end - blobs->at))
        return NULL;
    blobs->at += blob->size;
    return blobs->at - blob->size;
}
