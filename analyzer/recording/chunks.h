/* Finds a recording's chunks, as they were at one moment even if its process is changing them. */
#ifndef TRACECP_RECORDING_CHUNKS_H
#define TRACECP_RECORDING_CHUNKS_H

#include "common/array.h"
#include "common/error.h"
#include "tracecp/recording_segments.h"

struct tc_found_chunk {
    uint64_t offset;
    struct tc_chunk head;
    struct tc_segment_header segment; /* if it is one */
    char *copy;                       /* of all of it, if its process may yet reuse the space */
};

struct tc_chunks {
    int file;
    struct tc_recording_header header;
    uint64_t size;       /* of the file */
    uint64_t damaged_at; /* the first such offset; 0 for none */
    /* Segments by number, then the others in the order of writing. */
    TC_ARRAY(struct tc_found_chunk) found;
};

/* header.c. Gives the descriptor, or -1. */
int tc_open_recording_file(const char *path, struct tc_recording_header *header,
                           struct tc_error *error);

/* Whether it succeeds or not, tc_chunks_free() follows. */
bool tc_find_chunks(struct tc_chunks *chunks, const char *path, struct tc_error *error);
void tc_chunks_free(struct tc_chunks *chunks);
void tc_note_damage(struct tc_chunks *chunks, uint64_t offset);

static inline uint32_t tc_chunk_header_size(const struct tc_chunks *chunks)
{
    return chunks->header.version == 1 ? TC_CHUNK_SIZE_IN_VERSION_1 : sizeof(struct tc_chunk);
}

/* Gives how much was read, which is less at the chunk's or the file's end. */
size_t tc_read_from_chunk(const struct tc_chunks *chunks, const struct tc_found_chunk *chunk,
                          uint64_t offset, void *buffer, size_t size);

/* Reads so many records from the first on, and gives how many there were before the chunk's end. */
uint32_t tc_read_raw_records(const struct tc_chunks *chunks, const struct tc_found_chunk *chunk,
                             uint32_t first, uint32_t count, union tc_record *records);

/* A buffer that is used again and again. Starts zeroed; free(buffer.bytes) releases it. */
struct tc_read_buffer {
    uint8_t *bytes;
    size_t capacity;
    bool out_of_memory;
};

/* Reads a piece of a segment, and puts zeros after it. False if it is not what was written. */
bool tc_read_stored(const struct tc_chunks *chunks, const struct tc_found_chunk *segment,
                    struct tc_stored stored, struct tc_read_buffer *buffer);

/* The blobs in such a piece. */
struct tc_packed_blobs {
    const uint8_t *at, *end;
};

/* Gives the payload of the next, or NULL. */
const uint8_t *tc_next_packed_blob(struct tc_packed_blobs *blobs, struct tc_blob *blob);

#endif
