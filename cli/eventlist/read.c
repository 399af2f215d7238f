#include <inttypes.h>
#include <stdlib.h>

#include "cli/eventlist/event_list.h"
#include "common/array.h"
#include "inputs/json_stream.h"

enum field {
    FIELD_ID,
    FIELD_RESOURCE,
    FIELD_START,
    FIELD_END,
    FIELD_PREDECESSORS,
    FIELD_OTHER
};

static const char *const field_names[] = {"event_id", "resource", "start_ms", "end_ms",
                                          "predecessors"};

struct reader {
    struct tc_json_stream stream;
    struct tc_event_list *list;
    bool at_events_key, has_events, is_trace;
    int event_depth; /* of an event's braces; 0 outside the events */
    struct tc_listed_event event;
    uint64_t event_offset;
    enum field field;
    unsigned fields_seen;
};

static bool refuse(const struct reader *reader, const char *field, const char *fault)
{
    const struct tc_event_list *list = reader->list;
    bool named = reader->event.id != TC_NONE;

    return tc_fail(reader->stream.error,
                   "%s: event %" PRIu32 "%s%.200s%s at byte %" PRIu64 ": %s %s", list->path,
                   list->events.count + 1, named ? " ('" : "",
                   named ? tc_listed_name(list, reader->event.id) : "", named ? "')" : "",
                   reader->event_offset, field, fault);
}

static bool refuse_field(const struct reader *reader, const char *fault)
{
    return refuse(reader, field_names[reader->field], fault);
}

static bool out_of_memory(const struct reader *reader)
{
    return tc_fail(reader->stream.error, "%s: out of memory", reader->list->path);
}

/* A whole number will do as a name, however it is spelled. */
static bool read_name(struct reader *reader, const struct tc_token *token, uint32_t *name)
{
    struct tc_text text = token->text;
    char digits[24];
    tc_wide number;

    if (token->kind == TC_TOKEN_NUMBER &&
        tc_decimal_parse(text.at, text.length, 0, &number) == TC_DECIMAL_EXACT &&
        number == (int64_t)number) {
        snprintf(digits, sizeof digits, "%" PRId64, (int64_t)number);
        text = tc_text_of(digits);
    } else if (token->kind != TC_TOKEN_STRING) {
        return refuse_field(reader, reader->field == FIELD_PREDECESSORS ? "must be an array of ids"
                                                                        : "must be a string");
    }
    if (!text.length && reader->field != FIELD_PREDECESSORS)
        return refuse_field(reader, "is empty");
    if (memchr(text.at, '\0', text.length))
        return refuse_field(reader, "holds a NUL character");
    *name = tc_intern(&reader->list->names, text.at, text.length);
    return *name != TC_NONE || out_of_memory(reader);
}

static bool read_time(struct reader *reader, const struct tc_token *token, tc_wide *time)
{
    switch (tc_decimal_parse(token->text.at, token->text.length, TC_MS_PLACES, time)) {
    case TC_DECIMAL_ROUNDED:
        reader->list->rounded_times++;
        return true;
    case TC_DECIMAL_EXACT:
        return true;
    case TC_DECIMAL_TOO_LARGE:
        return refuse_field(reader, "is beyond the limit of 1e15 ms");
    default:
        return refuse_field(reader, "must be a number");
    }
}

static bool take_key(struct reader *reader, struct tc_text key)
{
    reader->field = FIELD_ID;
    while (reader->field < FIELD_OTHER && !tc_text_is(key, field_names[reader->field]))
        reader->field++;
    if (reader->field != FIELD_OTHER && reader->fields_seen & 1U << reader->field)
        return refuse_field(reader, "is given twice");
    reader->fields_seen |= 1U << reader->field;
    return true;
}

static bool take_value(struct reader *reader, const struct tc_token *token)
{
    switch (reader->field) {
    case FIELD_ID:
        return read_name(reader, token, &reader->event.id);
    case FIELD_RESOURCE:
        return read_name(reader, token, &reader->event.resource);
    case FIELD_START:
        return read_time(reader, token, &reader->event.start);
    case FIELD_END:
        return read_time(reader, token, &reader->event.end);
    case FIELD_PREDECESSORS:
        return token->kind == TC_TOKEN_ARRAY || token->kind == TC_TOKEN_END ||
               token->kind == TC_TOKEN_NULL || refuse_field(reader, "must be an array of ids");
    default:
        return true;
    }
}

static bool take_predecessor(struct reader *reader, const struct tc_token *token)
{
    uint32_t name = TC_NONE;

    if (!read_name(reader, token, &name))
        return false;
    reader->event.predecessor_count++;
    return TC_PUSH(reader->list->predecessors, name) || out_of_memory(reader);
}

static bool end_event(struct reader *reader)
{
    char fault[160];

    for (int field = FIELD_ID; field < FIELD_PREDECESSORS; field++)
        if (!(reader->fields_seen & 1U << field))
            return refuse(reader, field_names[field], "is missing");
    if (reader->event.end < reader->event.start) {
        snprintf(fault, sizeof fault, "%s is before start_ms %s",
                 tc_ms_text(reader->event.end).text, tc_ms_text(reader->event.start).text);
        return refuse(reader, "end_ms", fault);
    }
    return TC_PUSH(reader->list->events, reader->event) || out_of_memory(reader);
}

static bool start_event(struct reader *reader, const struct tc_token *token)
{
    reader->event = (struct tc_listed_event){
        .id = TC_NONE, .first_predecessor = reader->list->predecessors.count, .binding = TC_NONE};
    reader->event_offset = token->end - 1;
    reader->fields_seen = 0;
    return token->kind == TC_TOKEN_OBJECT || refuse(reader, "it", "must be an object");
}

static bool take_events_token(struct reader *reader, const struct tc_token *token)
{
    switch (token->depth - reader->event_depth) {
    case -1:
        reader->event_depth = 0;
        return true;
    case 0:
        return token->kind == TC_TOKEN_END ? end_event(reader) : start_event(reader, token);
    case 1:
        return token->kind == TC_TOKEN_KEY ? take_key(reader, token->text)
                                           : take_value(reader, token);
    default:
        return reader->field != FIELD_PREDECESSORS || take_predecessor(reader, token);
    }
}

static bool take_token(void *context, const struct tc_token *token)
{
    struct reader *reader = context;

    if (reader->event_depth)
        return take_events_token(reader, token);
    if (token->kind == TC_TOKEN_KEY && token->depth == 1) {
        reader->at_events_key = tc_text_is(token->text, "events");
        reader->is_trace |= tc_text_is(token->text, "traceEvents");
    } else if (token->kind == TC_TOKEN_ARRAY &&
               (token->depth == 0 || (token->depth == 1 && reader->at_events_key))) {
        if (reader->has_events)
            return tc_fail(reader->stream.error, "%s: \"events\" is given twice, at byte %" PRIu64,
                           reader->list->path, token->end - 1);
        reader->has_events = true;
        reader->event_depth = token->depth + 1;
    }
    return true;
}

bool tc_event_list_read(struct tc_event_list *list, const char *path, struct tc_error *error)
{
    struct reader reader = {
        .stream = {.path = path, .error = error, .take = take_token, .context = &reader},
        .list = list,
    };

    *list = (struct tc_event_list){.path = path};
    if (!tc_json_stream_read_file(&reader.stream))
        return false;
    if (reader.has_events)
        return true;
    if (reader.is_trace)
        return tc_fail(error, "%s: a profiler trace, not an event list; use 'tracecp report'",
                       path);
    return tc_fail(error, "%s: not an event list: give an array, or {\"events\": [...]}", path);
}

void tc_event_list_free(struct tc_event_list *list)
{
    tc_interner_free(&list->names);
    free(list->events.at);
    free(list->predecessors.at);
    free(list->edges.at);
    free(list->critical_path.at);
    *list = (struct tc_event_list){0};
}
