/*
 * Segments: the packed form of a recording's records, and what its writer and its reader share to
 * make and use them. Nothing here allocates. docs/recording-format.md describes the packing.
 */
#ifndef TRACECP_RECORDING_SEGMENTS_H
#define TRACECP_RECORDING_SEGMENTS_H

#include <stdbool.h>
#include <stddef.h>

#include "tracecp/recording_stacks.h"

/* ---- In the file ---- */

/* Some bytes of a segment. The offset is from its chunk's start, and the checksum zlib's CRC-32. */
struct tc_stored {
    uint32_t offset, size, checksum;
};

/*
 * Follows its chunk's header. The index is, in this order: the blocks, the standing and the loose
 * records, the frames, and then to its end the blobs that all these refer to.
 */
struct tc_segment_header {
    uint64_t number;
    int64_t cut_ns;                /* calls and ranges that began later are in later segments */
    struct tc_omissions omissions; /* at that time */
    uint32_t block_count, standing_count, loose_count, frame_count;
    struct tc_stored index;
    struct tc_stored range_names; /* blobs too; apart, since a program may make up no end of them */
    uint32_t reserved;
    uint32_t checksum; /* of the fields before it */
};

#define TC_SEGMENT_BODY (sizeof(struct tc_chunk) + sizeof(struct tc_segment_header))

/* Empty if the first is beyond the last. */
struct tc_hull {
    int64_t first, last;
};

#define TC_EMPTY             \
    {                        \
        INT64_MAX, INT64_MIN \
    }
#define TC_EMPTY_HULL ((struct tc_hull)TC_EMPTY)

enum {
    TC_BLOCK_RECORDS = 8192 /* at most */
};

/* Records that followed each other in one chunk, and what a reader needs to choose among blocks. */
struct tc_record_block {
    uint64_t sequence; /* the chunk's */
    uint32_t first_record, count;
    uint32_t thread;
    struct tc_stored packed;
    uint32_t events, ops;      /* how many are outermost calls, operations and so on */
    uint32_t unfinished_calls; /* likewise */
    uint32_t reserved;
    uint32_t first_call_id, last_call_id; /* correlation ids, which may wrap in between; or 0 */
    uint32_t first_op_id, last_op_id;
    struct tc_hull host; /* the times of its calls, ranges and collectives */
    struct tc_hull device, spans, samples;
};

/*
 * A record that matters beyond its block is *loose*: the name of a thread or a device, or one end
 * of a range or of a stream's life whose other end is elsewhere. The *standing* records are those
 * still in force as a segment begins.
 */
struct tc_held_record {
    uint32_t thread, reserved;
    union tc_record record;
};

_Static_assert(sizeof(struct tc_segment_header) == 88, "a segment's layout is fixed");
_Static_assert(sizeof(struct tc_record_block) == 128, "a block's layout is fixed");
_Static_assert(sizeof(struct tc_held_record) == 56, "a held record's layout is fixed");

/* ---- summary.c ---- */

static inline void tc_widen(struct tc_hull *hull, struct tc_hull by)
{
    hull->first = by.first < hull->first ? by.first : hull->first;
    hull->last = by.last > hull->last ? by.last : hull->last;
}

enum tc_effect {
    TC_NO_EFFECT,
    TC_OPENS,
    TC_CLOSES,
    TC_STATES
};

/* An enum tc_role for each id of a call's name. */
struct tc_call_roles {
    uint8_t of[UINT16_MAX + 1];
};

enum tc_effect tc_effect_of(const union tc_record *record, const struct tc_call_roles *roles);

/* Of two records of one thread, or of any two unless they are a push and a pop. */
bool tc_closes(const union tc_record *closer, const union tc_record *opener);

/* The records of one block that are still open, by their places in it. Starts with a count of 0. */
struct tc_openers {
    uint32_t count;
    uint16_t at[TC_BLOCK_RECORDS];
};

/* Takes out the latest that this closes. NULL if there is none. */
const union tc_record *tc_take_opener(struct tc_openers *openers, const union tc_record *records,
                                      const union tc_record *closer);

/*
 * Fills in the block's counts, ids and times from its `count` records, and gives the number of the
 * loose ones, which it copies in their order.
 */
uint32_t tc_summarize_block(struct tc_record_block *block, const union tc_record *records,
                            const struct tc_call_roles *roles, struct tc_held_record *loose);

/* ---- packing.c ---- */

enum {
    TC_LONGEST_VARINT = 5,
    TC_LONGEST_PACKED_RECORD = 96 /* so much may be written or read beyond the packed bytes, too */
};

/* A record without its times and its id, and what came with it the last time. */
struct tc_shape {
    union tc_record record;
    uint64_t gap, length;
    uint32_t id_step, successor;
};

/* Room to work in. After packing, it has the block's distinct shapes. */
struct tc_shapes {
    uint32_t count;
    uint16_t by_hash[2 * TC_BLOCK_RECORDS];
    uint16_t of_records[TC_BLOCK_RECORDS]; /* after unpacking */
    struct tc_shape at[TC_BLOCK_RECORDS];
};

/* Gives the size. Any 48 bytes are a record here, so types that are not known come back whole. */
size_t tc_pack_records(const union tc_record *records, uint32_t count, uint8_t *packed,
                       struct tc_shapes *shapes);
/* False if these bytes are not exactly so many records. */
bool tc_unpack_records(const uint8_t *packed, size_t size, union tc_record *records, uint32_t count,
                       struct tc_shapes *shapes);

static inline uint8_t *tc_put_varint(uint8_t *at, uint32_t value)
{
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    return at;
}

/* Reads at most TC_LONGEST_VARINT bytes. */
static inline uint32_t tc_take_varint(const uint8_t **at)
{
    uint32_t value = 0;

    for (unsigned shift = 0; shift < 7 * TC_LONGEST_VARINT; shift += 7) {
        uint8_t byte = *(*at)++;

        value |= (uint32_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            break;
    }
    return value;
}

#endif
