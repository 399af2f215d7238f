/* The part that we use of one element of "traceEvents". Both JSON readers fill it by these rules.
 */
#ifndef TRACECP_INPUTS_KINETO_EVENT_H
#define TRACECP_INPUTS_KINETO_EVENT_H

#include <stdint.h>

#include "inputs/decimal.h"
#include "inputs/text.h"

#define TC_ABSENT INT64_MIN

enum tc_text_field {
    TC_FIELD_PHASE,
    TC_FIELD_CATEGORY,
    TC_FIELD_NAME,
    TC_FIELD_PID,
    TC_FIELD_TID,
    TC_FIELD_GIVEN_NAME, /* of a thread or process */
    TC_FIELD_CALL_STACK,
    TC_FIELD_COLLECTIVE,
    TC_FIELD_ELEMENT_TYPE,
    TC_FIELD_GROUP,
    TC_FIELD_GROUP_RANKS,
    TC_TEXT_FIELDS
};

/* Numbered on from the text fields. */
enum tc_number_field {
    TC_FIELD_START = TC_TEXT_FIELDS,
    TC_FIELD_DURATION,
    TC_FIELD_CORRELATION,
    TC_FIELD_DEVICE,
    TC_FIELD_CONTEXT,
    TC_FIELD_STREAM,
    TC_FIELD_ORIGINAL_STREAM, /* where PyTorch has moved a graph's operation to a display lane */
    TC_FIELD_BYTES,
    TC_FIELD_EVENT_STREAM,
    TC_FIELD_EVENT_RECORD,
    TC_FIELD_ELEMENTS_IN,
    TC_FIELD_ELEMENTS_OUT,
    TC_FIELD_GROUP_SIZE,
    TC_FIELD_SEQUENCE,
    TC_FIELD_PEER,
    TC_FIELD_COPY_KIND, /* a HIP call's hipMemcpyKind */
    TC_FIELD_GRID,      /* these two are the products of their dimensions */
    TC_FIELD_BLOCK,
    TC_FIELDS,
    TC_FIELD_ARGUMENTS,
    TC_FIELD_UNUSED
};

struct tc_kineto_event {
    struct tc_text texts[TC_TEXT_FIELDS];
    int64_t numbers[TC_FIELDS - TC_FIELD_START]; /* times in nanoseconds */
};

static inline int64_t tc_event_number(const struct tc_kineto_event *event,
                                      enum tc_number_field field)
{
    return event->numbers[field - TC_FIELD_START];
}

static inline void tc_event_clear(struct tc_kineto_event *event)
{
    for (int i = 0; i < TC_TEXT_FIELDS; i++)
        event->texts[i] = tc_text_of("");
    for (int i = 0; i < TC_FIELDS - TC_FIELD_START; i++)
        event->numbers[i] = TC_ABSENT;
}

static inline bool tc_field_has_dimensions(int field)
{
    return field == TC_FIELD_GRID || field == TC_FIELD_BLOCK;
}

static inline void tc_event_add_dimension(int64_t *product, struct tc_text value)
{
    int64_t size = 0;

    if (value.length == 1 && value.at[0] == '1')
        size = 1;
    else
        tc_decimal_parse_int64(value.at, value.length, 0, &size);
    if (__builtin_mul_overflow(*product == TC_ABSENT ? 1 : *product, size > 0 ? size : 0, product))
        *product = INT64_MAX;
}

/* A value is taken alike from a string and from a number. */
static inline void tc_event_set(struct tc_kineto_event *event, int field, struct tc_text value)
{
    if (field < TC_TEXT_FIELDS)
        event->texts[field] = value;
    else if (tc_field_has_dimensions(field))
        tc_event_add_dimension(&event->numbers[field - TC_FIELD_START], value);
    else if (field < TC_FIELDS)
        tc_decimal_parse_int64(value.at, value.length, field <= TC_FIELD_DURATION ? 3 : 0,
                               &event->numbers[field - TC_FIELD_START]);
}

#define TC_FIELD_IF(word, field) \
    if (tc_text_is(key, word))   \
    return field

static inline int tc_event_field(struct tc_text key)
{
    TC_FIELD_IF("ph", TC_FIELD_PHASE);
    TC_FIELD_IF("ts", TC_FIELD_START);
    TC_FIELD_IF("cat", TC_FIELD_CATEGORY);
    TC_FIELD_IF("pid", TC_FIELD_PID);
    TC_FIELD_IF("tid", TC_FIELD_TID);
    TC_FIELD_IF("dur", TC_FIELD_DURATION);
    TC_FIELD_IF("name", TC_FIELD_NAME);
    TC_FIELD_IF("args", TC_FIELD_ARGUMENTS);
    return TC_FIELD_UNUSED;
}

static inline int tc_argument_field(struct tc_text key)
{
    TC_FIELD_IF("correlation", TC_FIELD_CORRELATION);
    TC_FIELD_IF("device", TC_FIELD_DEVICE);
    TC_FIELD_IF("context", TC_FIELD_CONTEXT);
    TC_FIELD_IF("stream", TC_FIELD_STREAM);
    TC_FIELD_IF("original_stream", TC_FIELD_ORIGINAL_STREAM);
    TC_FIELD_IF("bytes", TC_FIELD_BYTES);
    TC_FIELD_IF("name", TC_FIELD_GIVEN_NAME);
    TC_FIELD_IF("kind", TC_FIELD_COPY_KIND);
    TC_FIELD_IF("grid", TC_FIELD_GRID);
    TC_FIELD_IF("block", TC_FIELD_BLOCK);
    TC_FIELD_IF("Call stack", TC_FIELD_CALL_STACK);
    TC_FIELD_IF("Collective name", TC_FIELD_COLLECTIVE);
    TC_FIELD_IF("dtype", TC_FIELD_ELEMENT_TYPE);
    TC_FIELD_IF("In msg nelems", TC_FIELD_ELEMENTS_IN);
    TC_FIELD_IF("Out msg nelems", TC_FIELD_ELEMENTS_OUT);
    TC_FIELD_IF("Process Group Name", TC_FIELD_GROUP);
    TC_FIELD_IF("Process Group Ranks", TC_FIELD_GROUP_RANKS);
    TC_FIELD_IF("Group size", TC_FIELD_GROUP_SIZE);
    TC_FIELD_IF("Seq", TC_FIELD_SEQUENCE);
    TC_FIELD_IF("Src Rank", TC_FIELD_PEER);
    TC_FIELD_IF("Dst Rank", TC_FIELD_PEER);
    TC_FIELD_IF("wait_on_stream", TC_FIELD_EVENT_STREAM);
    TC_FIELD_IF("wait_on_cuda_event_record_corr_id", TC_FIELD_EVENT_RECORD);
    return TC_FIELD_UNUSED;
}

#endif
