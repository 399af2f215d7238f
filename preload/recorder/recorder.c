#include "preload/recorder/recorder.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/array.h"
#include "preload/recorder/file.h"
#include "preload/recorder/thread.h"
#include "preload/system/hash.h"

enum {
    BLOB_CHUNK_SIZE = 32 << 10,
    REMEMBERED_BLOBS = 1 << 16,
    PLACES_PER_BLOB = 4
};

static struct tc_lock blob_lock = TC_LOCK_INITIALIZER;
static struct tc_chunk *blob_chunk;
static size_t blob_chunk_used;
static uint64_t blob_chunk_count;

/*
 * Blobs are remembered by their hash alone, in a table of fixed size, so that a program that makes
 * up names without end costs no memory. Both words hold bits of the hash: a torn entry is a miss.
 */
static struct remembered_blob {
    uint64_t hash, check_and_id;
} remembered[REMEMBERED_BLOBS];
static uint32_t last_id;

static size_t round_up(size_t size, size_t unit)
{
    return (size + unit - 1) / unit * unit;
}

static bool has_room(size_t size)
{
    return blob_chunk && blob_chunk_used + size <= blob_chunk->size;
}

/* Called with blob_lock held, which it releases while the file grows. */
static bool add_blob_chunk(size_t size)
{
    size_t needed = round_up(sizeof(struct tc_chunk) + size, TC_RECORDING_PAGE);
    uint64_t chunks_before = blob_chunk_count;
    tc_unlock(&blob_lock);
    struct tc_chunk *chunk =
        tc_file_add_chunk(TC_CHUNK_BLOBS, (uint32_t)TC_MAX(needed, BLOB_CHUNK_SIZE), 0);
    tc_lock(&blob_lock);
    /* Another thread was quicker. Blobs are in the order of writing, so this chunk stays empty. */
    if (blob_chunk_count != chunks_before) {
        tc_file_release_chunk(chunk);
        return true;
    }
    if (!chunk)
        return false;
    tc_file_release_chunk(blob_chunk);
    blob_chunk = chunk;
    blob_chunk_used = sizeof *chunk;
    blob_chunk_count++;
    return true;
}

static struct tc_blob *make_room(size_t size)
{
    while (!has_room(size)) {
        if (!add_blob_chunk(size))
            return NULL;
    }
    blob_chunk_used += size;
    return (struct tc_blob *)((char *)blob_chunk + blob_chunk_used - size);
}

bool tc_recorder_start(struct tc_error *error)
{
    blob_chunk_used = sizeof *blob_chunk;
    return tc_file_create(BLOB_CHUNK_SIZE, &blob_chunk, error);
}

bool tc_record_blob(uint32_t type, uint32_t id, const void *payload, size_t size)
{
    if (size > TC_MAX_BLOB_SIZE || !tc_file_header())
        return false;
    tc_lock(&blob_lock);
    struct tc_blob *blob = make_room(sizeof *blob + round_up(size, 8));
    if (blob) {
        blob->id = id;
        blob->size = (uint32_t)size;
        if (size)
            memcpy(blob + 1, payload, size);
        TC_STORE(blob->type, type);
    }
    tc_unlock(&blob_lock);
    return blob != NULL;
}

static struct remembered_blob *places_for(uint64_t hash)
{
    return &remembered[hash % (REMEMBERED_BLOBS / PLACES_PER_BLOB) * PLACES_PER_BLOB];
}

uint32_t tc_recall_blob(uint64_t hash)
{
    struct remembered_blob *places = places_for(hash);
    for (struct remembered_blob *place = places; place < places + PLACES_PER_BLOB; place++) {
        uint64_t check_and_id = TC_LOAD(place->check_and_id);
        if (TC_LOAD(place->hash) == hash && check_and_id >> 32 == hash >> 32)
            return (uint32_t)check_and_id;
    }
    return 0;
}

uint32_t tc_intern_blob(uint32_t type, uint64_t hash, const void *payload, size_t size)
{
    uint32_t id = TC_ADD(last_id, 1);
    if (!tc_record_blob(type, id, payload, size))
        return 0;
    struct remembered_blob *places = places_for(hash), *vacant = &places[id % PLACES_PER_BLOB];
    for (struct remembered_blob *place = places; place < places + PLACES_PER_BLOB; place++) {
        if (TC_LOAD(place->check_and_id) == 0)
            vacant = place;
    }
    TC_STORE(vacant->hash, hash);
    TC_STORE(vacant->check_and_id, hash >> 32 << 32 | id);
    return id;
}

uint32_t tc_record_string(const char *text, size_t length)
{
    length = TC_MIN(length, TC_MAX_BLOB_SIZE);
    uint64_t hash = tc_hash_bytes(0, text, length);
    uint32_t id = tc_recall_blob(hash);
    return id ? id : tc_intern_blob(TC_BLOB_STRING, hash, text, length);
}

uint32_t tc_record_text(const char *text)
{
    return text ? tc_record_string(text, strlen(text)) : 0;
}

void tc_record_notice(enum tc_notice_code code, const char *format, ...)
{
    char sentence[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);
    tc_record_blob(TC_BLOB_WARNING, tc_record_text(tc_notice_name(code)), sentence,
                   strlen(sentence));
}

void tc_record_overhead(const char *name, int64_t start_ns)
{
    tc_record_span(TC_RECORDED_OVERHEAD, name, start_ns, tc_now());
}
