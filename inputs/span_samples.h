/* Makes samples from a thread's nested functions, operators and ranges. */
#ifndef TRACECP_INPUTS_SPAN_SAMPLES_H
#define TRACECP_INPUTS_SPAN_SAMPLES_H

#include "inputs/builder.h"

/* What a thread is doing while one span is its innermost. */
struct tc_nest {
    uint32_t stack;
    uint8_t activity; /* enum tc_activity */
};

/* Gives the nest inside `span`, whose surroundings have the stack `caller`. */
typedef struct tc_nest tc_span_nester(void *context, const struct tc_span *span, uint32_t caller);

/* `caller` with the frame of an operator or a range on it. */
uint32_t tc_push_span_frame(struct tc_builder *builder, const struct tc_span *span,
                            uint32_t caller);

struct tc_extent {
    int64_t from_ns, to_ns;
};

/* Of the calls, operations and spans. */
struct tc_extent tc_extent_of(const struct tc_trace *trace);

/* Covers that extent with samples on each thread that has spans, by thread and then by time. */
void tc_sample_spans(struct tc_builder *builder, tc_span_nester *nester, void *context);

#endif
