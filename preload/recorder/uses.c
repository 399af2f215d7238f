#include "preload/recorder/uses.h"

#include <string.h>

#include "preload/system/hash.h"
#include "preload/system/system.h"
#include "tracecp/recording_segments.h"

struct found {
    uint32_t type, id;
    const struct tc_blob *blob; /* NULL for a kernel's name */
};

void tc_forget_uses(struct tc_uses *uses)
{
    tc_table_clear(&uses->keys);
    uses->found.size = 0;
    uses->out_of_memory = false;
}

void tc_use(struct tc_uses *uses, uint32_t type, uint32_t id) // NOLINT(misc-no-recursion)
{
    if ((id == 0 && type != TC_BLOB_CALL_NAME) || tc_table_get(&uses->keys, tc_blob_key(type, id)))
        return;
    uses->out_of_memory |= !tc_table_put(&uses->keys, tc_blob_key(type, id), 1);
    struct found found = {type, id, tc_find_blob(type, id)};
    if (type == TC_BLOB_KERNEL_NAME)
        tc_use(uses, TC_BLOB_STRING, id);
    else if (found.blob)
        tc_use_contents_of(uses, found.blob);
    else
        return;
    uses->out_of_memory |= !tc_bytes_append(&uses->found, &found, sizeof found);
}

void tc_use_contents_of(struct tc_uses *uses, // NOLINT(misc-no-recursion)
                        const struct tc_blob *blob)
{
    const struct tc_recorded_frame *frames = (const void *)(blob + 1);
    if (blob->type == TC_BLOB_WARNING)
        tc_use(uses, TC_BLOB_STRING, blob->id);
    if (blob->type == TC_BLOB_MODULE)
        tc_use(uses, TC_BLOB_STRING, ((const struct tc_module_blob *)(blob + 1))->path);
    for (size_t i = 0; blob->type == TC_BLOB_STACK && i < blob->size / sizeof *frames; i++) {
        if (frames[i].kind == TC_RECORDED_NATIVE) {
            tc_use(uses, TC_BLOB_MODULE, frames[i].module);
        } else {
            tc_use(uses, TC_BLOB_STRING, frames[i].python.file);
            tc_use(uses, TC_BLOB_STRING, frames[i].python.function);
        }
    }
}

void tc_use_header(struct tc_uses *uses)
{
    const struct tc_recording_header *header = tc_file_header();
    tc_use(uses, TC_BLOB_STRING, header->command);
    tc_use(uses, TC_BLOB_STRING, header->label);
    tc_use(uses, TC_BLOB_STRING, header->host);
}

static void use_any_word(struct tc_uses *uses, const union tc_record *record)
{
    uint32_t words[sizeof *record / sizeof(uint32_t)];
    memcpy(words, record, sizeof words);
    for (size_t i = 1; i < sizeof words / sizeof *words; i++) {
        tc_use(uses, TC_BLOB_STRING, words[i]);
        tc_use(uses, TC_BLOB_STACK, words[i]);
    }
}

void tc_use_record(struct tc_uses *uses, struct tc_uses *range_names, const union tc_record *record)
{
    switch (TC_LOAD(record->type)) {
    case TC_RECORD_CALL:
        tc_use(uses, TC_BLOB_CALL_NAME, TC_LOAD(record->call.call));
        tc_use(uses, TC_BLOB_STACK, TC_LOAD(record->call.stack));
        break;
    case TC_RECORD_OP:
        tc_use(uses, TC_BLOB_KERNEL_NAME, record->op.name);
        break;
    case TC_RECORD_SPAN:
        tc_use(uses, TC_BLOB_STRING, record->span.name);
        break;
    case TC_RECORD_RANGE_PUSH:
    case TC_RECORD_RANGE_POP:
    case TC_RECORD_RANGE_START:
    case TC_RECORD_RANGE_END:
        tc_use(range_names, TC_BLOB_STRING, record->range.name);
        tc_use(uses, TC_BLOB_STRING, record->range.domain);
        break;
    case TC_RECORD_SAMPLE:
        tc_use(uses, TC_BLOB_STACK, record->sample.stack);
        tc_use(uses, TC_BLOB_STACK, record->sample.holder_stack);
        break;
    case TC_RECORD_THREAD:
        tc_use(uses, TC_BLOB_STRING, record->thread.name);
        break;
    case TC_RECORD_DEVICE:
        tc_use(uses, TC_BLOB_STRING, record->device.name);
        break;
    case TC_RECORD_STREAM:
    case TC_RECORD_CONTEXT:
    case TC_RECORD_COLLECTIVE:
        break;
    default:
        use_any_word(uses, record);
        break;
    }
}

static bool put_blob(struct tc_bytes *blobs, uint32_t type, uint32_t id, const void *payload,
                     size_t size)
{
    uint8_t head[3 * TC_LONGEST_VARINT];
    uint8_t *end = tc_put_varint(tc_put_varint(tc_put_varint(head, type), id), (uint32_t)size);
    return tc_bytes_append(blobs, head, (size_t)(end - head)) &&
           tc_bytes_append(blobs, payload, size);
}

/* Gives one more than its index, or 0 if memory is short. */
static uint64_t number_frame(struct tc_table *numbers, struct tc_bytes *frames,
                             const struct tc_recorded_frame *frame)
{
    uint64_t key = tc_hash_bytes(0, frame, sizeof *frame) >> 1 | UINT64_C(1) << 62, number;
    for (; (number = tc_table_get(numbers, key)) != 0; key++) {
        if (memcmp(frames->at + (number - 1) * sizeof *frame, frame, sizeof *frame) == 0)
            return number;
    }
    number = TC_ITEM_COUNT(*frames, struct tc_recorded_frame) + 1;
    return tc_bytes_append(frames, frame, sizeof *frame) && tc_table_put(numbers, key, number)
               ? number
               : 0;
}

static bool put_stack(struct tc_bytes *blobs, const struct tc_blob *blob, struct tc_table *numbers,
                      struct tc_bytes *frames)
{
    static struct tc_bytes payload;
    const struct tc_recorded_frame *frame = (const void *)(blob + 1);
    size_t count = blob->size / sizeof *frame;
    uint8_t *at = tc_bytes_reserve(&payload, count * TC_LONGEST_VARINT);
    for (size_t i = 0; at && i < count; i++) {
        uint64_t number = number_frame(numbers, frames, &frame[i]);
        at = number ? tc_put_varint(at, (uint32_t)number - 1) : NULL;
    }
    return at &&
           put_blob(blobs, TC_BLOB_PACKED_STACK, blob->id, payload.at, (size_t)(at - payload.at));
}

bool tc_pack_uses(const struct tc_uses *uses, struct tc_bytes *blobs, struct tc_bytes *frames)
{
    static struct tc_table numbers;
    bool is_whole = !uses->out_of_memory;
    tc_table_clear(&numbers);
    for (size_t i = 0; is_whole && i < TC_ITEM_COUNT(uses->found, struct found); i++) {
        struct found found = TC_ITEMS(uses->found, struct found)[i];
        if (!found.blob)
            is_whole = put_blob(blobs, found.type, found.id, NULL, 0);
        else if (found.type == TC_BLOB_STACK)
            is_whole = put_stack(blobs, found.blob, &numbers, frames);
        else
            is_whole = put_blob(blobs, found.type, found.id, found.blob + 1, found.blob->size);
    }
    return is_whole;
}
