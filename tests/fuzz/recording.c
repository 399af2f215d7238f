#include <stdlib.h>
#include <string.h>

#include "common/checksum.h"
#include "tests/fuzz/harness.h"
#include "tracecp/recording_reader.h"
#include "tracecp/recording_segments.h"

static bool mend(const uint8_t *chunk, size_t size, struct tc_stored *stored)
{
    if (stored->offset > size || stored->size > size - stored->offset)
        return false;
    stored->checksum = tc_checksum(chunk + stored->offset, stored->size);
    return true;
}

static void mend_segment(uint8_t *chunk, size_t size)
{
    struct tc_segment_header *segment = (void *)(chunk + sizeof(struct tc_chunk));
    struct tc_stored index = segment->index;
    struct tc_record_block block;
    size_t count = mend(chunk, size, &index) ? index.size / sizeof block : 0;

    for (size_t i = 0; i < count && i < segment->block_count; i++) {
        memcpy(&block, chunk + index.offset + i * sizeof block, sizeof block);
        mend(chunk, size, &block.packed);
        memcpy(chunk + index.offset + i * sizeof block, &block, sizeof block);
    }
    mend(chunk, size, &segment->range_names);
    mend(chunk, size, &segment->index);
    segment->checksum = tc_checksum(segment, offsetof(struct tc_segment_header, checksum));
}

/* Else no change would get past the checksums. An input of odd size keeps its wrong ones. */
static const char *mended_file(const uint8_t *data, size_t size)
{
    uint8_t *copy = malloc(size + 1);

    memcpy(copy, data, size);
    for (size_t at = 0; size % 2 == 0 && at + TC_SEGMENT_BODY <= size; at += TC_RECORDING_PAGE) {
        const struct tc_chunk *chunk = (const void *)(copy + at);

        if (chunk->magic == TC_CHUNK_MAGIC && chunk->type == TC_CHUNK_SEGMENT)
            mend_segment(copy + at, size - at);
    }
    const char *path = fuzz_file(copy, size);
    free(copy);
    return path;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = mended_file(data, size);
    struct tc_error error = {""};
    struct tc_recording *recording = tc_recording_open(path, &error);

    if (!recording) {
        fuzz_check_refusal(&error, path);
        return 0;
    }
    uint64_t events = tc_recording_outline(recording).events;
    int64_t from_ns = tc_recording_time_after(recording, events / 3);
    int64_t to_ns = tc_recording_time_after(recording, events / 2);

    fuzz_use(tc_recording_read_part(recording, INT64_MIN, INT64_MAX, &error), &error, path);
    fuzz_use(tc_recording_read_part(recording, from_ns, to_ns, &error), &error, path);
    tc_recording_close(recording);
    return 0;
}
