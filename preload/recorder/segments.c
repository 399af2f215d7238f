#include "preload/recorder/segments.h"

#include <string.h>

#include "common/array.h"
#include "common/checksum.h"
#include "preload/recorder/file.h"
#include "preload/system/settings.h"
#include "preload/system/system.h"

#define MOST_LEFT_FOR_CHUNKS (UINT64_C(128) << 20)

/* The exit waits for them. */
#define MOST_MOVES 64

struct kept_segment {
    uint64_t offset;
    uint32_t size;
    struct tc_segment_header header;
};

static struct tc_bytes kept; /* oldest first */
static uint64_t kept_size;

static void begin_at(int64_t time_ns)
{
    struct tc_recording_header *header = tc_file_header();
    if (time_ns > header->kept_from_ns)
        TC_STORE(header->kept_from_ns, time_ns);
}

/* In this order, so that whenever the process dies, no reader misses the segment. */
static void disown(const struct tc_segment_header *segment)
{
    struct tc_recording_header *header = tc_file_header();
    begin_at(segment->cut_ns);
    header->before_kept = segment->omissions;
    TC_STORE(header->first_segment, segment->number + 1);
}

static bool drop_oldest(void)
{
    struct kept_segment *oldest = TC_ITEMS(kept, struct kept_segment);
    if (kept.size == 0 || !tc_settings()->drops_oldest)
        return false;
    struct tc_space space = tc_file_map(oldest->offset, oldest->size);
    if (!space.chunk)
        return false;
    disown(&oldest->header);
    tc_file_empty(space.chunk);
    tc_file_give_back(space);
    kept_size -= oldest->size;
    tc_bytes_remove(&kept, oldest, sizeof *oldest);
    return true;
}

void tc_drop_before(int64_t time_ns)
{
    begin_at(time_ns);
    while (TC_ITEM_COUNT(kept, struct kept_segment) > 1 &&
           TC_ITEMS(kept, struct kept_segment)->header.cut_ns <= time_ns && drop_oldest()) {
    }
}

void tc_drop_oldest_beyond(uint64_t size)
{
    if (TC_ITEM_COUNT(kept, struct kept_segment) > 1 && kept_size > size)
        drop_oldest();
}

static struct tc_space find_room(uint32_t size)
{
    uint64_t limit = tc_file_limit();
    while (kept_size + size > limit - TC_MIN(limit / 2, MOST_LEFT_FOR_CHUNKS) && drop_oldest()) {
    }
    struct tc_space space;
    while (!(space = tc_file_take(size, TC_FOR_SEGMENT)).chunk && drop_oldest()) {
    }
    return space;
}

bool tc_add_segment(struct tc_segment_header segment, const struct tc_bytes *body)
{
    struct tc_recording_header *header = tc_file_header();
    bool may_drop = tc_settings()->drops_oldest;
    uint64_t size = (TC_SEGMENT_BODY + body->size + TC_RECORDING_PAGE - 1) / TC_RECORDING_PAGE *
                    TC_RECORDING_PAGE;
    if (size > UINT32_MAX || !tc_bytes_reserve(&kept, sizeof(struct kept_segment)))
        return false;
    segment.number = header->next_segment;
    segment.checksum = tc_checksum(&segment, offsetof(struct tc_segment_header, checksum));
    struct tc_space space = find_room((uint32_t)size);
    if (space.chunk) {
        memcpy(space.chunk + 1, &segment, sizeof segment);
        memcpy((char *)space.chunk + TC_SEGMENT_BODY, body->at, body->size);
        TC_STORE(space.chunk->type, TC_CHUNK_SEGMENT);
        tc_file_unmap(space);
    } else if (may_drop && kept.size == 0) {
        disown(&segment);
    } else {
        return false;
    }
    TC_STORE(header->next_segment, segment.number + 1);
    if (space.chunk) {
        tc_bytes_append(&kept, &(struct kept_segment){space.offset, (uint32_t)size, segment},
                        sizeof(struct kept_segment));
        kept_size += size;
    }
    return true;
}

/* For a moment it is there twice, and a reader takes either. */
static bool move_down(struct kept_segment *segment)
{
    struct tc_space from = tc_file_map(segment->offset, segment->size);
    struct tc_space to =
        from.chunk ? tc_file_take(segment->size, TC_FOR_MOVING) : (struct tc_space){0};
    if (!to.chunk) {
        if (from.chunk)
            tc_file_unmap(from);
        return false;
    }
    memcpy(to.chunk + 1, from.chunk + 1, segment->size - sizeof *to.chunk);
    TC_STORE(to.chunk->type, TC_CHUNK_SEGMENT);
    tc_file_unmap(to);
    segment->offset = to.offset;
    tc_file_empty(from.chunk);
    tc_file_give_back(from);
    return true;
}

static struct kept_segment *segment_ending_at(uint64_t offset)
{
    for (size_t i = TC_ITEM_COUNT(kept, struct kept_segment); i-- > 0;) {
        struct kept_segment *segment = &TC_ITEMS(kept, struct kept_segment)[i];
        if (segment->offset + segment->size == offset)
            return segment;
    }
    return NULL;
}

void tc_close_gaps(void)
{
    for (int moves = 0; moves < MOST_MOVES; moves++) {
        struct kept_segment *last = segment_ending_at(tc_file_trim());
        if (!last || !move_down(last))
            return;
    }
}
