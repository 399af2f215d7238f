#include <stdlib.h>

#include "common/array.h"
#include "inputs/kineto_import.h"

enum section {
    SECTION_OTHER,
    SECTION_EVENTS,
    SECTION_DEVICES,
    SECTION_DISTRIBUTED,
    SECTION_LOG,
    SECTION_HOST,
    SECTION_BASE_TIME,
    SECTION_CUDA_VERSION,
    SECTION_DRIVER_VERSION,
    SECTION_CUPTI_VERSION
};

/* Keys in the sections around the events. */
enum key {
    KEY_OTHER,
    KEY_ID,
    KEY_NAME,
    KEY_MULTIPROCESSORS,
    KEY_RANK,
    KEY_RANK_COUNT
};

static enum section section_of(struct tc_text key)
{
    static const char *const names[] = {
        [SECTION_EVENTS] = "traceEvents",
        [SECTION_DEVICES] = "deviceProperties",
        [SECTION_DISTRIBUTED] = "distributedInfo",
        [SECTION_LOG] = "INFO",
        [SECTION_HOST] = "host_name",
        [SECTION_BASE_TIME] = "baseTimeNanoseconds",
        [SECTION_CUDA_VERSION] = "cuda_runtime_version",
        [SECTION_DRIVER_VERSION] = "cuda_driver_version",
        [SECTION_CUPTI_VERSION] = "cupti_version",
    };

    for (size_t i = SECTION_EVENTS; i < TC_LENGTH(names); i++)
        if (tc_text_is(key, names[i]))
            return (enum section)i;
    return SECTION_OTHER;
}

static enum key key_of(struct tc_text key)
{
    if (tc_text_is(key, "id"))
        return KEY_ID;
    if (tc_text_is(key, "name"))
        return KEY_NAME;
    if (tc_text_is(key, "numSms"))
        return KEY_MULTIPROCESSORS;
    if (tc_text_is(key, "world_size"))
        return KEY_RANK_COUNT;
    return tc_text_is(key, "rank") ? KEY_RANK : KEY_OTHER;
}

static bool has_value(const struct tc_token *token)
{
    return token->kind == TC_TOKEN_STRING || token->kind == TC_TOKEN_NUMBER;
}

static int64_t count_of(struct tc_text text)
{
    int64_t value = -1;

    tc_decimal_parse_int64(text.at, text.length, 0, &value);
    return TC_MAX(value, -1);
}

static void take_device_token(struct tc_kineto_document *document, const struct tc_token *token)
{
    struct tc_builder *builder = &document->kineto->builder;

    if (token->depth == 2 && token->kind == TC_TOKEN_OBJECT)
        document->device = (struct tc_listed_device){builder->devices.count, TC_NONE, 0};
    else if (token->depth == 2 && token->kind == TC_TOKEN_END)
        TC_BUILDER_PUSH(builder, builder->devices, document->device);
    else if (token->depth == 3 && has_value(token) && document->key == KEY_ID)
        document->device.ordinal = tc_id_of(count_of(token->text));
    else if (token->depth == 3 && has_value(token) && document->key == KEY_NAME)
        document->device.name = tc_builder_intern(builder, token->text);
    else if (token->depth == 3 && has_value(token) && document->key == KEY_MULTIPROCESSORS)
        document->device.multiprocessors = tc_count_of(count_of(token->text));
}

static void take_header_value(struct tc_kineto_document *document, const struct tc_token *token)
{
    struct tc_trace *trace = document->kineto->builder.trace;

    switch (document->section) {
    case SECTION_DISTRIBUTED:
        if (token->depth == 2 && document->key == KEY_RANK)
            trace->run.rank = count_of(token->text);
        if (token->depth == 2 && document->key == KEY_RANK_COUNT)
            trace->run.rank_count = count_of(token->text);
        break;
    case SECTION_LOG:
        if (trace->complete && tc_text_find(token->text, "CUPTI stopped early? = 1")) {
            trace->complete = false;
            tc_trace_notice(trace, TC_NOTICE_STOPPED_EARLY, 1,
                            "The profiler ran out of buffers and stopped recording early.");
        }
        break;
    case SECTION_HOST:
        trace->run.host = tc_builder_intern(&document->kineto->builder, token->text);
        break;
    case SECTION_BASE_TIME:
        document->kineto->base_ns = TC_MAX(count_of(token->text), 0);
        break;
    case SECTION_CUDA_VERSION:
        trace->run.cuda_version = count_of(token->text);
        break;
    case SECTION_DRIVER_VERSION:
        trace->run.driver_version = count_of(token->text);
        break;
    case SECTION_CUPTI_VERSION:
        trace->run.cupti_version = count_of(token->text);
        break;
    default:
        break;
    }
}

/* A token's text is gone before the event ends, so text fields are copied. */
static void set_field(struct tc_kineto_document *document, int field, struct tc_text value)
{
    if (field < TC_TEXT_FIELDS) {
        if (value.length >= document->copies[field].capacity) {
            char *larger = realloc(document->copies[field].bytes, value.length * 2 + 1);

            if (!larger) {
                document->kineto->builder.trace->out_of_memory = true;
                return;
            }
            document->copies[field].bytes = larger;
            document->copies[field].capacity = value.length * 2 + 1;
        }
        value.at = memcpy(document->copies[field].bytes, value.at, value.length);
    }
    tc_event_set(&document->event, field, value);
}

static void take_member_token(struct tc_kineto_document *document, const struct tc_token *token)
{
    int level = token->depth - document->event_depth;

    if (level == 3 && document->in_dimensions && has_value(token))
        set_field(document, document->key, token->text);
    if (level > (document->in_arguments ? 2 : 1))
        return;
    document->in_dimensions =
        level == 2 && token->kind == TC_TOKEN_ARRAY && tc_field_has_dimensions(document->key);
    if (token->kind == TC_TOKEN_KEY)
        document->key = level == 1 ? tc_event_field(token->text) : tc_argument_field(token->text);
    else if (has_value(token))
        set_field(document, document->key, token->text);
    else if (level == 1)
        document->in_arguments =
            token->kind == TC_TOKEN_OBJECT && document->key == TC_FIELD_ARGUMENTS;
}

static void take_element_token(struct tc_kineto_document *document, const struct tc_token *token)
{
    if (token->kind == TC_TOKEN_OBJECT) {
        tc_event_clear(&document->event);
    } else if (token->kind != TC_TOKEN_END) {
        document->kineto->builder.unusable++;
    } else if (document->in_event) {
        tc_kineto_add_event(document->kineto, &document->event);
        document->event_end = token->end;
    }
    document->in_event = token->kind == TC_TOKEN_OBJECT;
}

static bool take_events_token(struct tc_kineto_document *document, const struct tc_token *token)
{
    if (token->depth < document->event_depth)
        document->event_depth = 0;
    else if (token->depth == document->event_depth)
        take_element_token(document, token);
    else if (document->in_event)
        take_member_token(document, token);
    document->has_events |= document->kineto->event_count > 0;
    return !(document->stop_at_events && document->has_events);
}

static bool take_token(void *context, const struct tc_token *token)
{
    struct tc_kineto_document *document = context;

    if (document->event_depth)
        return take_events_token(document, token);
    /* The trace format also allows a bare array of events. */
    if (token->kind == TC_TOKEN_ARRAY &&
        (token->depth == 0 || (token->depth == 1 && document->section == SECTION_EVENTS))) {
        document->event_depth = token->depth + 1;
        document->has_events |= token->depth == 1;
    } else if (token->kind == TC_TOKEN_KEY && token->depth == 1) {
        document->section = (int)section_of(token->text);
    } else if (token->kind == TC_TOKEN_KEY) {
        document->key = (int)key_of(token->text);
    } else if (document->section == SECTION_DEVICES) {
        take_device_token(document, token);
    } else if (has_value(token)) {
        take_header_value(document, token);
    }
    return true;
}

void tc_kineto_document_start(struct tc_kineto_document *document, struct tc_kineto *kineto,
                              const char *path, struct tc_error *error)
{
    *document = (struct tc_kineto_document){
        .stream = {.path = path, .error = error, .take = take_token, .context = document},
        .kineto = kineto,
        .device = {.name = TC_NONE},
    };
}

void tc_kineto_document_free(struct tc_kineto_document *document)
{
    tc_json_stream_free(&document->stream);
    for (size_t i = 0; i < TC_LENGTH(document->copies); i++)
        free(document->copies[i].bytes);
}
