#include <string.h>

#include "analyzer/recording/reader.h"

#define MAX_FRAMES 1024

static uint32_t text_of(struct tc_reader *reader, const struct tc_blob *blob, const char *payload)
{
    return tc_trace_intern_bytes(reader->trace, payload, strnlen(payload, blob->size));
}

static void read_string(struct tc_reader *reader, const struct tc_blob *blob, const char *payload)
{
    uint32_t text = text_of(reader, blob, payload);

    tc_reader_got(reader, text != TC_NONE && tc_map_put(&reader->texts, blob->id, text));
}

static void read_call_name(struct tc_reader *reader, const struct tc_blob *blob,
                           const char *payload)
{
    uint32_t name = text_of(reader, blob, payload);

    if (name == TC_NONE)
        return;
    struct tc_call_kind kind = {name, tc_role_of(tc_trace_text(reader->trace, name))};
    tc_reader_got(reader,
                  TC_PUSH(reader->call_kinds, kind) &&
                      tc_map_put(&reader->call_kind_ids, blob->id, reader->call_kinds.count - 1));
}

static void read_module(struct tc_reader *reader, const struct tc_blob *blob, const char *payload)
{
    struct tc_module_blob module;

    if (blob->size < sizeof module)
        return;
    memcpy(&module, payload, sizeof module);
    module.build_id_size = TC_MIN(module.build_id_size, TC_BUILD_ID_SIZE);
    tc_reader_got(reader, TC_PUSH(reader->modules, module) &&
                              tc_map_put(&reader->module_ids, blob->id, reader->modules.count - 1));
}

static void read_stack(struct tc_reader *reader, const struct tc_blob *blob, const char *payload)
{
    struct tc_raw_stack stack = {.first_frame = reader->frames.count, .stack = TC_NONE};
    struct tc_recorded_frame frame;

    for (size_t i = 0; i < TC_MIN(blob->size / sizeof frame, MAX_FRAMES); i++) {
        memcpy(&frame, payload + i * sizeof frame, sizeof frame);
        if (frame.kind == TC_RECORDED_NATIVE || frame.kind == TC_RECORDED_PYTHON)
            tc_reader_got(reader, TC_PUSH(reader->frames, frame));
    }
    stack.frame_count = reader->frames.count - stack.first_frame;
    tc_reader_got(reader, TC_PUSH(reader->stacks, stack) &&
                              tc_map_put(&reader->stack_ids, blob->id, reader->stacks.count - 1));
}

static void read_notice(struct tc_reader *reader, const struct tc_blob *blob, const char *payload)
{
    enum tc_notice_code code =
        tc_notice_named(tc_trace_text(reader->trace, tc_reader_text(reader, blob->id)));

    /* Without a code that we know, it most likely explains whatever the recording lacks. */
    if (code == TC_NOTICE_COUNT)
        code = reader->header.flags & TC_RECORDING_DEVICE_COMPLETE
                   ? TC_NOTICE_CAPTURE_LIMIT
                   : TC_NOTICE_DEVICE_ACTIVITY_ENDED;
    tc_trace_notice(reader->trace, code, 1, "%.*s", (int)blob->size, payload);
}

void tc_read_blob(struct tc_reader *reader, const struct tc_blob *blob, const char *payload)
{
    switch (blob->type) {
    case TC_BLOB_STRING:
        read_string(reader, blob, payload);
        break;
    case TC_BLOB_CALL_NAME:
        read_call_name(reader, blob, payload);
        break;
    case TC_BLOB_WARNING:
        read_notice(reader, blob, payload);
        break;
    case TC_BLOB_MODULE:
        read_module(reader, blob, payload);
        break;
    case TC_BLOB_STACK:
        read_stack(reader, blob, payload);
        break;
    default:
        break;
    }
}
