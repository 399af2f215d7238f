/* Texts, names of calls, modules and stacks. Segments restate them, and the first of an id counts.
 */
#include <stdlib.h>
#include <string.h>

#include "analyzer/recording/recording.h"

#define MAX_FRAMES 1024

static uint32_t text_of(struct tc_recording *recording, const struct tc_blob *blob,
                        const char *payload)
{
    return tc_trace_intern_bytes(recording->shared, payload, strnlen(payload, blob->size));
}

static void read_string(struct tc_recording *recording, const struct tc_blob *blob,
                        const char *payload)
{
    uint32_t text = text_of(recording, blob, payload);

    tc_got(recording->shared, text != TC_NONE && tc_map_put(&recording->texts, blob->id, text));
}

static void read_call_name(struct tc_recording *recording, const struct tc_blob *blob,
                           const char *payload)
{
    uint32_t name = text_of(recording, blob, payload);

    if (name == TC_NONE || blob->id > UINT16_MAX)
        return;
    struct tc_call_kind kind = {name, tc_role_of(tc_trace_text(recording->shared, name))};
    recording->roles.of[blob->id] = (uint8_t)kind.role;
    tc_got(recording->shared,
           TC_PUSH(recording->call_kinds, kind) &&
               tc_map_put(&recording->call_kind_ids, blob->id, recording->call_kinds.count - 1));
}

static void read_module(struct tc_recording *recording, const struct tc_blob *blob,
                        const char *payload)
{
    struct tc_module_blob module;

    if (blob->size < sizeof module)
        return;
    memcpy(&module, payload, sizeof module);
    module.build_id_size = TC_MIN(module.build_id_size, TC_BUILD_ID_SIZE);
    tc_got(recording->shared,
           TC_PUSH(recording->modules, module) &&
               tc_map_put(&recording->module_ids, blob->id, recording->modules.count - 1));
}

static void add_frame(struct tc_recording *recording, struct tc_recorded_frame frame)
{
    if (frame.kind == TC_RECORDED_NATIVE || frame.kind == TC_RECORDED_PYTHON)
        tc_got(recording->shared, TC_PUSH(recording->frames, frame));
}

static void add_stack(struct tc_recording *recording, uint32_t id, uint32_t first_frame)
{
    struct tc_raw_stack stack = {first_frame, recording->frames.count - first_frame, TC_NONE};

    tc_got(recording->shared,
           TC_PUSH(recording->stacks, stack) &&
               tc_map_put(&recording->stack_ids, id, recording->stacks.count - 1));
}

static void read_stack(struct tc_recording *recording, const struct tc_blob *blob,
                       const char *payload)
{
    uint32_t first_frame = recording->frames.count;
    struct tc_recorded_frame frame;

    for (size_t i = 0; i < TC_MIN(blob->size / sizeof frame, MAX_FRAMES); i++) {
        memcpy(&frame, payload + i * sizeof frame, sizeof frame);
        add_frame(recording, frame);
    }
    add_stack(recording, blob->id, first_frame);
}

/* One that was being moved when the process died is there twice. */
static void read_warning(struct tc_recording *recording, const struct tc_blob *blob,
                         const char *payload)
{
    struct tc_trace_notice warning = {.text = text_of(recording, blob, payload), .count = blob->id};

    for (uint32_t i = 0; i < recording->warnings.count; i++)
        if (recording->warnings.at[i].text == warning.text)
            return;
    tc_got(recording->shared, warning.text != TC_NONE && TC_PUSH(recording->warnings, warning));
}

void tc_tell_warnings(struct tc_recording *recording)
{
    struct tc_trace *trace = recording->shared;

    for (uint32_t i = 0; i < recording->warnings.count; i++) {
        struct tc_trace_notice warning = recording->warnings.at[i];
        enum tc_notice_code code = tc_notice_named(
            tc_trace_text(trace, tc_shared_text(recording, (uint32_t)warning.count)));

        /* Without a code that we know, it most likely explains whatever the recording lacks. */
        if (code == TC_NOTICE_COUNT)
            code = recording->chunks.header.flags & TC_RECORDING_DEVICE_COMPLETE
                       ? TC_NOTICE_CAPTURE_LIMIT
                       : TC_NOTICE_DEVICE_ACTIVITY_ENDED;
        tc_trace_notice(trace, code, 1, "%s", tc_trace_text(trace, warning.text));
    }
}

void tc_read_kernel_name(struct tc_recording *recording, uint32_t id)
{
    tc_kernel_name(&recording->demangler, tc_shared_text(recording, id));
}

static bool is_new(const struct tc_map *ids, const struct tc_blob *blob)
{
    return tc_map_get(ids, blob->id) == TC_NONE;
}

static void read_blob(struct tc_recording *recording, const struct tc_blob *blob,
                      const char *payload)
{
    if (blob->type == TC_BLOB_STRING && is_new(&recording->texts, blob))
        read_string(recording, blob, payload);
    else if (blob->type == TC_BLOB_CALL_NAME && is_new(&recording->call_kind_ids, blob))
        read_call_name(recording, blob, payload);
    else if (blob->type == TC_BLOB_MODULE && is_new(&recording->module_ids, blob))
        read_module(recording, blob, payload);
    else if (blob->type == TC_BLOB_STACK && is_new(&recording->stack_ids, blob))
        read_stack(recording, blob, payload);
    else if (blob->type == TC_BLOB_WARNING)
        read_warning(recording, blob, payload);
    else if (blob->type == TC_BLOB_KERNEL_NAME)
        tc_read_kernel_name(recording, blob->id);
}

void tc_read_blob_chunk(struct tc_recording *recording, const struct tc_found_chunk *chunk)
{
    struct tc_chunks *chunks = &recording->chunks;
    size_t size = (size_t)TC_MIN(chunk->head.size, chunks->size - chunk->offset);
    char *bytes = malloc(size);
    struct tc_blob blob;

    if (!tc_got(recording->shared, bytes))
        return;
    size = tc_read_from_chunk(chunks, chunk, 0, bytes, size);
    for (size_t at = tc_chunk_header_size(chunks); at + sizeof blob <= size;) {
        memcpy(&blob, bytes + at, sizeof blob);
        if (blob.type != 0 && at + sizeof blob + blob.size > chunk->head.size)
            tc_note_damage(chunks, chunk->offset + at);
        at += sizeof blob;
        if (blob.type == 0 || at + blob.size > size)
            break;
        read_blob(recording, &blob, bytes + at);
        at += ((size_t)blob.size + 7) & ~(size_t)7;
    }
    free(bytes);
}

void tc_read_packed_blobs(struct tc_recording *recording, struct tc_packed_blobs blobs,
                          const struct tc_recorded_frame *frames, uint32_t frame_count)
{
    struct tc_blob blob;

    for (const uint8_t *at; (at = tc_next_packed_blob(&blobs, &blob));) {
        uint32_t first_frame = recording->frames.count;

        if (blob.type != TC_BLOB_PACKED_STACK) {
            read_blob(recording, &blob, (const char *)at);
        } else if (is_new(&recording->stack_ids, &blob)) {
            for (uint32_t frame; at < blobs.at && (frame = tc_take_varint(&at)) < frame_count &&
                                 recording->frames.count - first_frame < MAX_FRAMES;)
                add_frame(recording, frames[frame]);
            add_stack(recording, blob.id, first_frame);
        }
    }
}
