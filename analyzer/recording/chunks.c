#include "analyzer/recording/chunks.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "analyzer/symbols/files.h"

#define READ_AHEAD ((size_t)128 * 1024)
#define BUFFER_SIZE ((size_t)2 * 1024 * 1024) /* twice the largest blob that is ever written */
#define HUGE_PAGE ((size_t)2 * 1024 * 1024)
#define MOST_RESERVED (UINT32_C(1) << 28)

struct scan {
    struct tc_reader *reader;
    int file;
    uint64_t size, damaged_at;
    char *buffer;
    uint64_t buffer_at;
    size_t buffered;
};

static void note_damage(struct scan *scan, uint64_t at)
{
    if (scan->damaged_at == 0 || at < scan->damaged_at)
        scan->damaged_at = at;
}

static const char *refill(struct scan *scan, uint64_t at, size_t size, uint64_t end)
{
    size_t wanted = (size_t)TC_MIN(end - at, TC_MAX(size, READ_AHEAD));

    scan->buffer_at = at;
    scan->buffered = tc_read_at(scan->file, scan->buffer, wanted, at);
    if (scan->buffered < wanted)
        note_damage(scan, at + scan->buffered);
    return scan->buffered >= size ? scan->buffer : NULL;
}

/* The bytes at an offset, valid until the next call; NULL if they pass `end` or cannot be read. */
static inline const char *view(struct scan *scan, uint64_t at, size_t size, uint64_t end)
{
    if (at + size > end)
        return NULL;
    if (at >= scan->buffer_at && at + size <= scan->buffer_at + scan->buffered)
        return scan->buffer + (at - scan->buffer_at);
    return refill(scan, at, size, end);
}

static void read_blobs(struct scan *scan, uint64_t at, uint64_t chunk_end)
{
    uint64_t end = TC_MIN(chunk_end, scan->size);
    struct tc_blob blob;

    for (const char *bytes; (bytes = view(scan, at, sizeof blob, end));) {
        memcpy(&blob, bytes, sizeof blob);
        if (blob.type == 0)
            return;
        if (at + sizeof blob + blob.size > chunk_end) {
            note_damage(scan, at);
            return;
        }
        at += sizeof blob;
        if (blob.size <= BUFFER_SIZE && (bytes = view(scan, at, blob.size, end)))
            tc_read_blob(scan->reader, &blob, bytes);
        at += ((uint64_t)blob.size + 7) & ~UINT64_C(7);
    }
}

static void read_records(struct scan *scan, const struct tc_chunk *chunk, uint64_t at, uint64_t end)
{
    union tc_record record;

    scan->reader->thread_id = chunk->thread;
    scan->reader->thread = TC_NONE;
    for (const char *bytes; (bytes = view(scan, at, sizeof record, end)) && bytes[0] != 0;
         at += chunk->record_size) {
        memcpy(&record, bytes, sizeof record);
        tc_read_record(scan->reader, &record);
    }
}

static bool is_sound(const struct tc_chunk *chunk)
{
    return chunk->magic == TC_CHUNK_MAGIC && chunk->size > 0 &&
           chunk->size % TC_RECORDING_PAGE == 0 &&
           (chunk->type != TC_CHUNK_RECORDS || chunk->record_size >= sizeof(union tc_record));
}

static void read_chunks_of(struct scan *scan, enum tc_chunk_type type)
{
    struct tc_chunk chunk;
    uint64_t at = scan->reader->header.header_size;

    while (at + sizeof chunk <= scan->size && !scan->reader->trace->out_of_memory) {
        if (tc_read_at(scan->file, &chunk, sizeof chunk, at) != sizeof chunk) {
            note_damage(scan, at);
            return;
        }
        if (!is_sound(&chunk)) {
            if (chunk.magic != 0)
                note_damage(scan, at);
            at += TC_RECORDING_PAGE;
            continue;
        }
        if (chunk.type == type && type == TC_CHUNK_BLOBS)
            read_blobs(scan, at + sizeof chunk, at + chunk.size);
        else if (chunk.type == type)
            read_records(scan, &chunk, at + sizeof chunk, TC_MIN(at + chunk.size, scan->size));
        at += chunk.size;
    }
}

/*
 * Faulting in small pages takes as long as all the parsing. Room that stays unused is only address
 * space, and without it the array grows as any other does.
 */
static void *reserve_huge_pages(uint32_t *capacity, uint64_t file_size, size_t item_size)
{
    uint32_t count = (uint32_t)TC_MIN(file_size / sizeof(union tc_record), MOST_RESERVED);
    size_t size = count * item_size;
    char *items = size >= 4 * HUGE_PAGE ? malloc(size) : NULL;

    if (!items)
        return NULL;
    size_t skipped = -(uintptr_t)items % HUGE_PAGE;
    (void)madvise(items + skipped, (size - skipped) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    *capacity = count;
    return items;
}

static void *trim(void *items, uint32_t count, uint32_t *capacity, size_t item_size)
{
    void *trimmed = count + 1 < *capacity ? realloc(items, (count + 1) * item_size) : NULL;

    if (!trimmed)
        return items;
    *capacity = count + 1;
    return trimmed;
}

uint64_t tc_read_chunks(struct tc_reader *reader, int file, uint64_t size)
{
    struct tc_trace *trace = reader->trace;
    struct scan scan = {reader, file, size, .buffer = malloc(TC_MIN(size + 1, BUFFER_SIZE))};

    trace->calls.at = reserve_huge_pages(&trace->calls.capacity, size, sizeof(struct tc_call));
    trace->ops.at = reserve_huge_pages(&trace->ops.capacity, size, sizeof(struct tc_op));
    if (tc_reader_got(reader, scan.buffer)) {
        read_chunks_of(&scan, TC_CHUNK_BLOBS);
        read_chunks_of(&scan, TC_CHUNK_RECORDS);
    }
    trace->calls.at =
        trim(trace->calls.at, trace->calls.count, &trace->calls.capacity, sizeof(struct tc_call));
    trace->ops.at =
        trim(trace->ops.at, trace->ops.count, &trace->ops.capacity, sizeof(struct tc_op));
    free(scan.buffer);
    return scan.damaged_at;
}
