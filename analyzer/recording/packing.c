/*
 * A program repeats itself, so a record is packed as a reference to an earlier one of its shape,
 * and the difference of its times from that one's. All arithmetic wraps, so nothing is ever lost.
 */
#include <string.h>

#include "common/array.h"
#include "tracecp/recording_segments.h"

/* A record's first byte. Above these are the sizes of its two times, in three bits each. */
enum {
    HAS_SHAPE = 1 << 0,   /* else it is the one that followed the previous shape the last time */
    HAS_ID_STEP = 1 << 1, /* else it is the shape's last */
    GAP_SHIFT = 2,
    LENGTH_SHIFT = 5,
    WORDS = sizeof(union tc_record) / sizeof(uint32_t)
};

/* The offsets of the fields that are not part of the shape; 0 for none. */
static const struct layout {
    uint8_t start, end, id;
} layouts[256] = {
#define AT(member) offsetof(union tc_record, member)
    [TC_RECORD_CALL] = {AT(call.start_ns), AT(call.end_ns), AT(call.correlation)},
    [TC_RECORD_OP] = {AT(op.start_ns), AT(op.end_ns), AT(op.correlation)},
    [TC_RECORD_SPAN] = {AT(span.start_ns), AT(span.end_ns), 0},
    [TC_RECORD_RANGE_PUSH] = {AT(range.time_ns), 0, 0},
    [TC_RECORD_RANGE_POP] = {AT(range.time_ns), 0, 0},
    [TC_RECORD_RANGE_START] = {AT(range.time_ns), 0, AT(range.id)},
    [TC_RECORD_RANGE_END] = {AT(range.time_ns), 0, AT(range.id)},
    [TC_RECORD_COLLECTIVE] = {AT(collective.time_ns), 0, 0},
    [TC_RECORD_SAMPLE] = {AT(sample.start_ns), AT(sample.end_ns), 0},
};

static const uint8_t sizes[8] = {0, 1, 2, 3, 4, 5, 6, 8};

/* What both sides know of the records so far. */
struct history {
    struct tc_shapes *shapes;
    struct tc_shape *previous;
    uint64_t time;
    uint32_t id;
    const struct tc_shape *newest[256]; /* of each type */
    struct tc_shape blank;
};

static void begin(struct history *history, struct tc_shapes *shapes)
{
    *history = (struct history){shapes, &history->blank, .blank.successor = TC_NONE};
    shapes->count = 0;
}

/* A new shape starts as the newest of its type. */
static struct tc_shape *add_shape(struct history *history, uint8_t type)
{
    struct tc_shape *shape = &history->shapes->at[history->shapes->count++];

    *shape = history->newest[type] ? *history->newest[type] : (struct tc_shape){.record.call = {0}};
    shape->successor = TC_NONE;
    history->newest[type] = shape;
    return shape;
}

static inline uint64_t get_64(const void *start, size_t offset)
{
    uint64_t value;

    memcpy(&value, (const char *)start + offset, sizeof value);
    return value;
}

static inline uint32_t get_32(const void *start, size_t offset)
{
    uint32_t value;

    memcpy(&value, (const char *)start + offset, sizeof value);
    return value;
}

static inline void set_64(void *start, size_t offset, uint64_t value)
{
    memcpy((char *)start + offset, &value, sizeof value);
}

static inline void set_32(void *start, size_t offset, uint32_t value)
{
    memcpy((char *)start + offset, &value, sizeof value);
}

/* A copy's second id lies near its first, or is 0. This map keeps 0, and undoes itself. */
static inline uint32_t mirror_second_id(uint32_t second, uint32_t first)
{
    uint32_t pivot = first + (UINT32_C(1) << 31);

    return second == 0 || second == pivot ? second : pivot - second;
}

/* ---- Packing ---- */

static inline union tc_record shape_of(const union tc_record *record, struct layout layout)
{
    union tc_record shape = *record;

    if (shape.type == TC_RECORD_OP)
        shape.op.runtime_correlation =
            mirror_second_id(shape.op.runtime_correlation, shape.op.correlation);
    if (layout.start)
        set_64(&shape, layout.start, 0);
    if (layout.end)
        set_64(&shape, layout.end, 0);
    if (layout.id)
        set_32(&shape, layout.id, get_32(record, layout.id) != 0);
    return shape;
}

static inline bool is_same(const union tc_record *a, const union tc_record *b)
{
    uint64_t difference = 0;

    for (size_t at = 0; at < sizeof *a; at += sizeof difference)
        difference |= get_64(a, at) ^ get_64(b, at);
    return difference == 0;
}

/* Gives the count of shapes if this one is new, and takes note of it. */
static uint32_t number_shape(struct tc_shapes *shapes, const union tc_record *shape)
{
    uint64_t hash = 0;

    for (size_t at = 0; at < sizeof *shape; at += sizeof hash)
        hash = (hash ^ hash >> 32 ^ get_64(shape, at)) * UINT64_C(0x9e3779b97f4a7c15);
    for (hash >>= 48;; hash++) {
        uint16_t *slot = &shapes->by_hash[hash % TC_LENGTH(shapes->by_hash)];

        if (*slot == 0)
            *slot = (uint16_t)(shapes->count + 1);
        if (*slot > shapes->count || is_same(&shapes->at[*slot - 1].record, shape))
            return *slot - 1U;
    }
}

static uint8_t *put_shape(struct history *history, const union tc_record *record, uint8_t *at)
{
    struct tc_shape *shape = add_shape(history, record->type);
    uint8_t *head = at;
    unsigned changed = 0;

    at += 3;
    for (size_t word = 0; word < WORDS; word++) {
        uint32_t bits = get_32(record, 4 * word) ^ get_32(&shape->record, 4 * word);

        if (bits != 0) {
            changed |= 1U << word;
            at = tc_put_varint(at, bits);
        }
    }
    head[0] = record->type;
    head[1] = (uint8_t)changed;
    head[2] = (uint8_t)(changed >> 8);
    shape->record = *record;
    return at;
}

/* Writes how a value differs from the last, and gives the code of its size. */
static inline unsigned put_change(uint8_t **at, uint64_t *last, uint64_t value)
{
    uint64_t change = value - *last, folded = change << 1 ^ -(change >> 63);
    unsigned code = folded ? (unsigned)(71 - __builtin_clzll(folded)) / 8 : 0;

    code = TC_MIN(code, 7U);
    set_64(*at, 0, folded);
    *at += sizes[code];
    *last = value;
    return code;
}

static inline uint8_t *put_record(struct history *history, const union tc_record *record,
                                  uint8_t *at)
{
    struct layout layout = layouts[record->type];
    union tc_record bare = shape_of(record, layout);
    uint32_t number = history->previous->successor;
    uint8_t *first = at++;
    unsigned tag = 0;

    if (number == TC_NONE || !is_same(&history->shapes->at[number].record, &bare)) {
        tag |= HAS_SHAPE;
        number = history->previous->successor = number_shape(history->shapes, &bare);
        at = tc_put_varint(at, number);
        if (number == history->shapes->count)
            at = put_shape(history, &bare, at);
    }
    struct tc_shape *shape = history->previous = &history->shapes->at[number];
    uint32_t id = layout.id ? get_32(record, layout.id) : 0;
    if (id != 0 && id - history->id != shape->id_step) {
        tag |= HAS_ID_STEP;
        shape->id_step = id - history->id;
        at = tc_put_varint(at, shape->id_step << 1 ^ -(shape->id_step >> 31));
    }
    history->id = id ? id : history->id;
    if (layout.start) {
        tag |= put_change(&at, &shape->gap, get_64(record, layout.start) - history->time)
               << GAP_SHIFT;
        history->time += shape->gap;
    }
    if (layout.end) {
        tag |= put_change(&at, &shape->length, get_64(record, layout.end) - history->time)
               << LENGTH_SHIFT;
        history->time += shape->length;
    }
    *first = (uint8_t)tag;
    return at;
}

size_t tc_pack_records(const union tc_record *records, uint32_t count, uint8_t *packed,
                       struct tc_shapes *shapes)
{
    struct history history;
    uint8_t *at = packed;

    begin(&history, shapes);
    memset(shapes->by_hash, 0, sizeof shapes->by_hash);
    for (uint32_t i = 0; i < count; i++)
        at = put_record(&history, &records[i], at);
    return (size_t)(at - packed);
}

/* ---- Unpacking ---- */

static const uint8_t *take_shape(struct history *history, const uint8_t *at)
{
    struct tc_shape *shape = add_shape(history, at[0]);
    unsigned changed = at[1] | (unsigned)at[2] << 8;

    at += 3;
    for (size_t word = 0; word < WORDS; word++)
        if (changed >> word & 1)
            set_32(&shape->record, 4 * word,
                   get_32(&shape->record, 4 * word) ^ tc_take_varint(&at));
    return at;
}

static inline uint64_t take_change(const uint8_t **at, uint64_t *last, unsigned code)
{
    static const uint64_t masks[8] = {0,          0xff,         0xffff,         0xffffff,
                                      0xffffffff, 0xffffffffff, 0xffffffffffff, UINT64_MAX};
    uint64_t folded = get_64(*at, 0) & masks[code];

    *at += sizes[code];
    return *last += folded >> 1 ^ -(folded & 1);
}

static inline __attribute__((always_inline)) const uint8_t *
take_record(union tc_record *restrict record, struct tc_shape *restrict shape, struct layout layout,
            unsigned tag, const uint8_t *at, uint64_t *time, uint32_t *id)
{
    *record = shape->record;
    if (layout.id && get_32(&shape->record, layout.id))
        set_32(record, layout.id, *id += shape->id_step);
    if (layout.start)
        set_64(record, layout.start, *time += take_change(&at, &shape->gap, tag >> GAP_SHIFT & 7));
    if (layout.end)
        set_64(record, layout.end, *time += take_change(&at, &shape->length, tag >> LENGTH_SHIFT));
    return at;
}

bool tc_unpack_records(const uint8_t *packed, size_t size, union tc_record *records, uint32_t count,
                       struct tc_shapes *shapes)
{
    const uint8_t *at = packed, *end = packed + size;
    struct history history;
    /* Apart from the history, so that they stay in registers. */
    struct tc_shape *shape = &history.blank;
    uint64_t time = 0;
    uint32_t id = 0;
    uint16_t *number = shapes->of_records;

    begin(&history, shapes);
    for (union tc_record *record = records; record < records + count; record++) {
        if (at >= end)
            return false;
        unsigned tag = *at++;
        if (tag & HAS_SHAPE && (shape->successor = tc_take_varint(&at)) == shapes->count)
            at = take_shape(&history, at);
        if (shape->successor >= shapes->count)
            return false;
        *number++ = (uint16_t)shape->successor;
        shape = &shapes->at[shape->successor];
        if (tag & HAS_ID_STEP) {
            uint32_t folded = tc_take_varint(&at);

            shape->id_step = folded >> 1 ^ -(folded & 1);
        }
        /* With a constant layout, the most common records need no tests. */
        if (shape->record.type == TC_RECORD_CALL)
            at = take_record(record, shape, layouts[TC_RECORD_CALL], tag, at, &time, &id);
        else if (shape->record.type == TC_RECORD_OP)
            at = take_record(record, shape, layouts[TC_RECORD_OP], tag, at, &time, &id);
        else
            at = take_record(record, shape, layouts[shape->record.type], tag, at, &time, &id);
        if (shape->record.type == TC_RECORD_OP && shape->record.op.runtime_correlation)
            record->op.runtime_correlation =
                mirror_second_id(record->op.runtime_correlation, record->op.correlation);
    }
    return at == end;
}
