/* Copies a recording as it is at one moment, while its process goes on writing and dropping. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "analyzer/recording/chunks.h"
#include "analyzer/symbols/files.h"
#include "tracecp/recording_reader.h"

enum {
    BUFFER_SIZE = 1 << 20,
    MOST_TRIES = 5
};

struct copy {
    struct tc_chunks from;
    struct tc_recording_header header;
    int file;
    char *buffer;
};

enum outcome {
    COPIED,
    OVERTAKEN, /* the process, as it ended, moved a segment */
    FAILED
};

static bool write_at(int file, const void *bytes, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t written =
            pwrite(file, (const char *)bytes + done, size - done, (off_t)(offset + done));

        if (written <= 0)
            return false;
        done += (size_t)written;
    }
    return true;
}

static bool append(struct copy *copy, const struct tc_found_chunk *chunk)
{
    uint64_t start = copy->header.file_size;

    for (size_t at = 0, got;
         (got = tc_read_from_chunk(&copy->from, chunk, at, copy->buffer, BUFFER_SIZE)) > 0;
         at += got) {
        if (at == 0)
            memcpy(copy->buffer, &chunk->head, sizeof chunk->head);
        if (!write_at(copy->file, copy->buffer, got, start + at))
            return false;
    }
    copy->header.file_size += chunk->head.size;
    return true;
}

/* Its type changes before the rest of it does. */
static bool is_still_there(const struct copy *copy, const struct tc_found_chunk *chunk)
{
    struct {
        struct tc_chunk head;
        struct tc_segment_header segment;
    } now = {0};

    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    tc_read_at(copy->from.file, &now, sizeof now, chunk->offset);
    return now.head.magic == TC_CHUNK_MAGIC && now.head.type == TC_CHUNK_SEGMENT &&
           now.segment.number == chunk->segment.number;
}

/* If the process has dropped it meanwhile, the copy begins after it too. */
static bool follow_drop(struct copy *copy, const struct tc_segment_header *segment)
{
    struct tc_recording_header now = {0};

    tc_read_at(copy->from.file, &now, sizeof now, 0);
    copy->header.first_segment = segment->number + 1;
    copy->header.kept_from_ns = TC_MAX(copy->header.kept_from_ns, segment->cut_ns);
    copy->header.before_kept = segment->omissions;
    copy->header.file_size = copy->header.header_size;
    return now.first_segment > segment->number;
}

/* Oldest first, which keeps ahead of the dropping. */
static enum outcome copy_chunks(struct copy *copy)
{
    for (uint32_t i = 0; i < copy->from.found.count; i++) {
        const struct tc_found_chunk *chunk = &copy->from.found.at[i];

        if (!append(copy, chunk))
            return FAILED;
        if (chunk->head.type == TC_CHUNK_SEGMENT && !is_still_there(copy, chunk) &&
            !follow_drop(copy, &chunk->segment))
            return OVERTAKEN;
    }
    return write_at(copy->file, &copy->header, sizeof copy->header, 0) &&
                   ftruncate(copy->file, (off_t)copy->header.file_size) == 0
               ? COPIED
               : FAILED;
}

static struct tc_recording_header header_of_copy(struct tc_recording_header header, int64_t end_ns)
{
    header.header_size = TC_RECORDING_PAGE;
    header.file_size = TC_RECORDING_PAGE;
    if (end_ns != 0 && !(header.flags & TC_RECORDING_ENDED)) {
        header.flags |= TC_RECORDING_SNAPSHOT;
        header.to_ns = header.to_ns != 0 ? header.to_ns : end_ns;
    }
    return header;
}

bool tc_recording_copy(const char *path, int64_t end_ns, int file, struct tc_error *error)
{
    struct copy copy = {.file = file, .buffer = malloc(BUFFER_SIZE)};
    enum outcome outcome = OVERTAKEN;

    if (!copy.buffer)
        return tc_fail(error, "%s: not enough memory to copy the recording", path);
    for (int tries = 0; outcome == OVERTAKEN && tries < MOST_TRIES; tries++) {
        outcome = FAILED;
        if (tc_find_chunks(&copy.from, path, error)) {
            copy.header = header_of_copy(copy.from.header, end_ns);
            outcome = copy_chunks(&copy);
            if (outcome != COPIED)
                tc_fail(error, "cannot copy %s: %s", path,
                        outcome == FAILED ? strerror(errno) : "it keeps changing");
        }
        tc_chunks_free(&copy.from);
    }
    free(copy.buffer);
    return outcome == COPIED;
}
