/*
 * The fast lane: a run of whole events, read by simdjson. It takes only what the stream reader
 * would take, with the same result, and leaves all else to that reader, errors included.
 * A build without simdjson lacks these functions, and is only slower.
 */
#ifndef TRACECP_INPUTS_KINETO_BATCH_H
#define TRACECP_INPUTS_KINETO_BATCH_H

#include "inputs/kineto_event.h"

/* The room needed after the text. */
#define TC_BATCH_PADDING 128

struct tc_batch;

/* NULL if memory is short. */
__attribute__((weak)) struct tc_batch *tc_batch_new(void);
__attribute__((weak)) void tc_batch_free(struct tc_batch *batch);

/*
 * Reads text of the form `, {...}, {...}`, which it leaves as it was. NULL if it is anything else.
 * The events point into the text and the batch, until the next call.
 */
__attribute__((weak)) const struct tc_kineto_event *
tc_batch_parse(struct tc_batch *batch, char *text, size_t length, size_t *count);

#endif
