#include "preload/recorder/recorder.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/array.h"
#include "preload/recorder/blobs.h"
#include "preload/recorder/thread.h"
#include "preload/system/hash.h"

enum {
    MOST_LASTING_TEXTS = 256,
    REMEMBERED_BLOBS = 1 << 16,
    PLACES_PER_BLOB = 4
};

/*
 * Blobs are remembered by their hash alone, in a table of fixed size, so that a program that makes
 * up names without end costs no memory. Both words hold bits of the hash: a torn entry is a miss.
 */
static struct remembered_blob {
    uint64_t hash, check_and_id;
} remembered[REMEMBERED_BLOBS];

/* Each has the high half of a hash, then the id. */
static uint64_t lasting_texts[MOST_LASTING_TEXTS];

bool tc_recorder_start(struct tc_error *error)
{
    return tc_file_create(TC_BLOB_CHUNK_SIZE, error);
}

static bool store(uint32_t type, uint32_t *id, const void *payload, size_t size)
{
    return size <= TC_MAX_BLOB_SIZE && tc_file_header() && tc_store_blob(type, id, payload, size);
}

bool tc_record_blob(uint32_t type, uint32_t id, const void *payload, size_t size)
{
    return store(type, &id, payload, size);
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
    uint32_t id = 0;
    if (!store(type, &id, payload, size))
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

uint32_t tc_record_lasting_text(const char *text)
{
    uint64_t check = text ? tc_hash_bytes(0, text, strlen(text)) >> 32 : 0;
    for (size_t i = 0; text && i < MOST_LASTING_TEXTS; i++) {
        uint32_t id = TC_LOAD(lasting_texts[i]) == 0 ? tc_record_text(text) : 0;
        if (id != 0)
            TC_COMPARE_AND_SWAP(lasting_texts[i], 0, check << 32 | id);
        if (TC_LOAD(lasting_texts[i]) >> 32 == check)
            return (uint32_t)TC_LOAD(lasting_texts[i]);
    }
    return tc_record_text(text);
}

void tc_review_remembered_blobs(bool (*is_in_use)(uint32_t id), void (*keep)(uint32_t id))
{
    for (size_t i = 0; i < MOST_LASTING_TEXTS; i++)
        keep((uint32_t)TC_LOAD(lasting_texts[i]));
    for (struct remembered_blob *place = remembered; place < remembered + REMEMBERED_BLOBS;
         place++) {
        uint64_t check_and_id = TC_LOAD(place->check_and_id);
        if (check_and_id == 0)
            continue;
        if (!is_in_use((uint32_t)check_and_id))
            TC_COMPARE_AND_SWAP(place->check_and_id, check_and_id, 0);
        keep((uint32_t)check_and_id);
    }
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
