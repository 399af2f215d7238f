/* Writes a recording of version 1 by hand. Each chunk is one page. */
#ifndef TRACECP_TESTS_RECORDING_BUILDER_H
#define TRACECP_TESTS_RECORDING_BUILDER_H

#include "tracecp/recording_reader.h"
#include "tracecp/recording_stacks.h"

struct recording {
    union {
        struct tc_recording_header header;
        char bytes[8 * TC_RECORDING_PAGE];
    };
    size_t size, next;
    uint16_t record_size; /* of the chunks still to come */
};

/* The ids of the call names and the texts that every such recording starts with. */
enum {
    LAUNCH = 1,
    MEMCPY,
    DEVICE_SYNC,
    STREAM_SYNC,
    STREAM_CREATE,
    EVENT_CREATE,
    EVENT_RECORD,
    EVENT_QUERY,
    HOST_FUNCTION
};

enum {
    TEXT_KERNEL = 1,
    TEXT_OUTER,
    TEXT_INNER,
    TEXT_FILE
};

/* One that ended in order. Blobs can be added until the first thread begins. */
void recording_begin(struct recording *recording);
void recording_add_blob(struct recording *recording, uint32_t type, uint32_t id,
                        const void *payload, size_t size);
void recording_begin_thread(struct recording *recording, uint32_t thread);
void recording_add(struct recording *recording, union tc_record record);

/* Reads its first bytes through a file. */
struct tc_trace *recording_read(const struct recording *recording, size_t size,
                                struct tc_error *error);

#endif
