/*
 * Appending to the recording, from any thread. None of this calls malloc. Blobs take a lock, though
 * never while the file grows, so they are for what is seen for the first time. Once the file can
 * grow no more, everything here fails quietly.
 */
#ifndef TRACECP_PRELOAD_RECORDER_RECORDER_H
#define TRACECP_PRELOAD_RECORDER_RECORDER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/error.h"
#include "preload/system/system.h"
#include "tracecp/notices.h"
#include "tracecp/recording.h"

#define TC_MAX_BLOB_SIZE (1U << 20)

/* Creates the recording, with room for its first blobs. */
bool tc_recorder_start(struct tc_error *error);

bool tc_record_blob(uint32_t type, uint32_t id, const void *payload, size_t size);

/*
 * What is recorded once and then named by its id, such as a stack, is known by a hash. Ids are
 * forgotten when many new ones have been made, so use one within a second or ask again; only what
 * a module names is kept for good. Both give 0 for none, and the first takes no lock.
 */
uint32_t tc_recall_blob(uint64_t hash);
uint32_t tc_intern_blob(uint32_t type, uint64_t hash, const void *payload, size_t size);

/* The id of a TC_BLOB_STRING, 0 on failure. A text that was seen lately costs no lock. */
uint32_t tc_record_string(const char *text, size_t length);
uint32_t tc_record_text(const char *text); /* 0 for NULL */
/* For the few texts that must always have the same id. */
uint32_t tc_record_lasting_text(const char *text);

/* Forgets the ids that are not in use. A thread may just have been given any, so all are kept. */
void tc_review_remembered_blobs(bool (*is_in_use)(uint32_t id), void (*keep)(uint32_t id));

/*
 * While a call's thread may still fill in its record, the packer reads its type, name, flags, stack
 * and end. So both sides use atomics for those.
 */
static inline void tc_flag_call(struct tc_call_record *record, unsigned flags)
{
    TC_STORE(record->flags, (uint8_t)(record->flags | flags));
}

/* A whole sentence, for the report's notices. */
void tc_record_notice(enum tc_notice_code code, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Marks the time from start_ns until now, on this thread, as the tracer's own. */
void tc_record_overhead(const char *name, int64_t start_ns);

#endif
