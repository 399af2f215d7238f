/*
 * A model of one process on a GPU, in exact time, that writes the trace of what it is told to do.
 * It shares nothing with the analyzer, so running a program with and without a wait gives the
 * true gain. Arguments are microseconds.
 */
#ifndef TRACECP_TESTS_MODEL_H
#define TRACECP_TESTS_MODEL_H

#include "tracecp/analysis.h"

#define US INT64_C(1000)
#define MODEL_STREAMS 4
#define MODEL_EVENTS 4
#define MODEL_QUEUE_DEPTH 1022

/* Stream 0 is the legacy default stream, 1 and 2 are non-blocking, and 3 is blocking. */
enum {
    LEGACY,
    FIRST,
    SECOND,
    BLOCKING
};

struct model {
    struct tc_trace *trace;
    uint32_t thread, correlation;
    int64_t now_ns;
    int64_t busy_until_ns[MODEL_STREAMS], event_ns[MODEL_EVENTS];
    int64_t ends_ns[MODEL_STREAMS][MODEL_QUEUE_DEPTH];
    uint32_t submitted[MODEL_STREAMS];
    uint32_t fixed_lines; /* a bit for each line whose calls do not wait */
};

/* A test listed with MODEL_TEST finds `model` started, and leaves its report in `*state`. */
extern struct model model;
int model_set_up(void **state);
int model_tear_down(void **state);
#define MODEL_TEST(test) cmocka_unit_test_setup_teardown(test, model_set_up, model_tear_down)

void model_start(struct model *run);
void model_switch_thread(struct model *run, int64_t id);
void model_work(struct model *run, int64_t us);
void model_launch(struct model *run, const char *kernel, uint32_t stream, int64_t us);
void model_record(struct model *run, uint32_t event, uint32_t stream);
void model_stream_wait(struct model *run, uint32_t stream, uint32_t event);
/* These take the source line that makes the call, from 1 to 31. */
void model_stream_sync(struct model *run, uint32_t line, uint32_t stream);
void model_event_sync(struct model *run, uint32_t line, uint32_t event);
void model_device_sync(struct model *run, uint32_t line);
void model_free(struct model *run, uint32_t line);
void model_item(struct model *run, uint32_t line, uint32_t stream);
void model_download(struct model *run, uint32_t line, uint32_t stream, uint64_t bytes);
void model_pageable_upload(struct model *run, uint32_t line, uint32_t stream, int64_t staging_us);

/* Adds a call that takes `us` from now, and returns it for the test to change. */
struct tc_call *model_call(struct model *run, const char *name, uint32_t line, int64_t us);
void model_span(struct model *run, enum tc_span_kind kind, const char *name, int64_t from_us,
                int64_t to_us);
int64_t model_end_ns(const struct model *run);
/* How much sooner a program ends when the calls on these lines do not wait. */
int64_t model_true_gain(void (*program)(struct model *), uint32_t fixed_lines);

/* Analyzes the trace, checks what holds for every report, and frees the trace. */
struct tc_report *model_report(struct model *run, const struct tc_options *options);
const struct tc_finding *finding_at(const struct tc_report *report, uint32_t line);
const struct tc_operation *operation_named(const struct tc_report *report, const char *name);
bool has_warning(const struct tc_report *report, const char *part);

#endif
