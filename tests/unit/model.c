#include "tests/unit/model.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define LAUNCH_CALL_US 7
#define LAUNCH_LATENCY_NS 8200
#define GAP_NS 1000
#define WAKE_NS 7000

struct model model;

int model_set_up(void **state)
{
    *state = NULL;
    model_start(&model);
    return 0;
}

int model_tear_down(void **state)
{
    tc_report_free(*state);
    return 0;
}

static int64_t later(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

void model_start(struct model *run)
{
    static const uint8_t kinds[] = {TC_STREAM_LEGACY, TC_STREAM_NON_BLOCKING,
                                    TC_STREAM_NON_BLOCKING, TC_STREAM_BLOCKING};

    *run = (struct model){.trace = tc_trace_new(TC_SOURCE_TRACECP)};
    assert_non_null(run->trace);
    model_switch_thread(run, 100);
    for (uint32_t i = 0; i < MODEL_STREAMS; i++) {
        tc_trace_add_stream(run->trace, &(struct tc_stream){7 + i, 0, 1, kinds[i]});
        run->busy_until_ns[i] = -WAKE_NS;
    }
}

void model_switch_thread(struct model *run, int64_t id)
{
    run->thread = tc_trace_thread(run->trace, id);
}

void model_work(struct model *run, int64_t us)
{
    run->now_ns += us * US;
}

struct tc_call *model_call(struct model *run, const char *name, uint32_t line, int64_t us)
{
    struct tc_trace *trace = run->trace;
    struct tc_frame frame = {line,
                             tc_trace_intern(trace, "main"),
                             tc_trace_intern(trace, "/src/app.cu"),
                             tc_trace_intern(trace, "/src/app"),
                             line,
                             TC_NONE,
                             0};
    struct tc_call call = {run->now_ns,
                           run->now_ns + us * US,
                           tc_trace_intern(trace, name),
                           run->thread,
                           ++run->correlation,
                           TC_NONE,
                           TC_NONE,
                           line ? tc_trace_stack(trace, tc_trace_frame(trace, &frame), TC_NONE)
                                : TC_NONE,
                           .role = (uint8_t)tc_role_of(name)};
    uint32_t index = tc_trace_add_call(trace, &call);

    run->now_ns = call.end_ns;
    return &trace->calls.at[index];
}

void model_span(struct model *run, enum tc_span_kind kind, const char *name, int64_t from_us,
                int64_t to_us)
{
    tc_trace_add_span(run->trace,
                      &(struct tc_span){from_us * US, to_us * US, tc_trace_intern(run->trace, name),
                                        run->thread, (uint8_t)kind});
}

static int64_t stream_done(const struct model *run, uint32_t stream)
{
    uint32_t partner = stream == LEGACY ? BLOCKING : stream == BLOCKING ? LEGACY : stream;

    return later(run->busy_until_ns[stream], run->busy_until_ns[partner]);
}

static int64_t device_done(const struct model *run)
{
    return later(stream_done(run, LEGACY),
                 later(stream_done(run, FIRST), stream_done(run, SECOND)));
}

static void hold(struct model *run, struct tc_call *call, uint32_t line, int64_t until_ns)
{
    if (!(run->fixed_lines >> line & 1))
        run->now_ns = call->end_ns = later(call->end_ns, until_ns);
}

static int64_t submit(struct model *run, struct tc_call *call, uint32_t stream, struct tc_op op,
                      const char *name, int64_t us)
{
    int64_t *place = &run->ends_ns[stream][run->submitted[stream] % MODEL_QUEUE_DEPTH];

    op.start_ns = later(call->start_ns + LAUNCH_LATENCY_NS, stream_done(run, stream) + GAP_NS);
    op.end_ns = op.start_ns + us * US;
    op.name = tc_trace_intern(run->trace, name);
    op.stream = call->stream = stream;
    op.correlation = call->correlation;
    tc_trace_add_op(run->trace, &op);
    if (run->submitted[stream]++ >= MODEL_QUEUE_DEPTH)
        hold(run, call, 0, *place + WAKE_NS);
    return *place = run->busy_until_ns[stream] = op.end_ns;
}

void model_launch(struct model *run, const char *kernel, uint32_t stream, int64_t us)
{
    submit(run, model_call(run, "cudaLaunchKernel", 0, LAUNCH_CALL_US), stream,
           (struct tc_op){.kind = TC_OP_KERNEL, .fill = TC_FILL_PART}, kernel, us);
}

void model_record(struct model *run, uint32_t event, uint32_t stream)
{
    struct tc_call *call = model_call(run, "cudaEventRecord", 0, 2);

    call->event = event;
    call->stream = stream;
    run->event_ns[event] = stream_done(run, stream);
}

void model_stream_wait(struct model *run, uint32_t stream, uint32_t event)
{
    struct tc_call *call = model_call(run, "cudaStreamWaitEvent", 0, 1);

    call->event = event;
    call->stream = stream;
    run->busy_until_ns[stream] = later(run->busy_until_ns[stream], run->event_ns[event]);
}

void model_stream_sync(struct model *run, uint32_t line, uint32_t stream)
{
    struct tc_call *call = model_call(run, "cudaStreamSynchronize", line, 1);

    call->stream = stream;
    hold(run, call, line, stream_done(run, stream) + WAKE_NS);
}

void model_event_sync(struct model *run, uint32_t line, uint32_t event)
{
    struct tc_call *call = model_call(run, "cudaEventSynchronize", line, 1);

    call->event = event;
    hold(run, call, line, run->event_ns[event] + WAKE_NS);
}

static void wait_for_device(struct model *run, const char *name, uint32_t line)
{
    struct tc_call *call = model_call(run, name, line, 4);

    call->stream = LEGACY;
    hold(run, call, line, device_done(run) + WAKE_NS);
}

void model_device_sync(struct model *run, uint32_t line)
{
    wait_for_device(run, "cudaDeviceSynchronize", line);
}

void model_free(struct model *run, uint32_t line)
{
    wait_for_device(run, "cudaFree", line);
}

static struct tc_op copy_of(uint64_t bytes, enum tc_direction direction, enum tc_memory memory)
{
    return (struct tc_op){.bytes = bytes,
                          .kind = TC_OP_MEMCPY,
                          .direction = (uint8_t)direction,
                          .memory = (uint8_t)memory};
}

void model_item(struct model *run, uint32_t line, uint32_t stream)
{
    submit(run, model_call(run, "cudaMemcpyAsync", line, 3), stream,
           copy_of(4, TC_DEVICE_TO_HOST, TC_MEMORY_PINNED), "Memcpy DtoH", 3);
    model_stream_sync(run, line, stream);
}

void model_download(struct model *run, uint32_t line, uint32_t stream, uint64_t bytes)
{
    struct tc_call *call = model_call(run, "cudaMemcpy", line, 3);

    hold(run, call, line,
         submit(run, call, stream, copy_of(bytes, TC_DEVICE_TO_HOST, TC_MEMORY_PAGEABLE),
                "Memcpy DtoH", 3) +
             WAKE_NS);
}

void model_pageable_upload(struct model *run, uint32_t line, uint32_t stream, int64_t staging_us)
{
    struct tc_call *call = model_call(run, "cudaMemcpyAsync", line, 3);

    hold(run, call, line, later(call->start_ns, stream_done(run, stream)) + staging_us * US);
    submit(run, call, stream, copy_of(32 << 20, TC_HOST_TO_DEVICE, TC_MEMORY_PAGEABLE),
           "Memcpy HtoD", staging_us);
}

int64_t model_end_ns(const struct model *run)
{
    return later(run->now_ns, device_done(run));
}

int64_t model_true_gain(void (*program)(struct model *), uint32_t fixed_lines)
{
    static struct model runs[2];

    for (int i = 0; i < 2; i++) {
        model_start(&runs[i]);
        runs[i].fixed_lines = i ? fixed_lines : 0;
        program(&runs[i]);
        tc_trace_free(runs[i].trace);
    }
    return model_end_ns(&runs[0]) - model_end_ns(&runs[1]);
}

static void check_tiling(const struct tc_segment *segment, void *reached)
{
    assert_int_equal(segment->start_ns, *(int64_t *)reached);
    assert_true(segment->end_ns > segment->start_ns);
    assert_non_null(segment->name);
    assert_non_null(segment->edge);
    *(int64_t *)reached = segment->end_ns;
}

static void check_gains(const struct tc_analysis *analysis, const struct tc_report *report)
{
    bool *fixed = calloc(report->findings.count + 1, sizeof *fixed);

    for (uint32_t i = 0; i < report->findings.count; i++) {
        const struct tc_finding *finding = &report->findings.at[i];
        assert_in_range(finding->gain_ns, 0, report->joint_gain_ns);
        assert_in_range(finding->gain_low_ns, 0, finding->gain_ns);
        assert_in_range(finding->potential_ns, 0, report->joint_gain_ns);
        fixed[i] = true;
        assert_int_equal(tc_replay(analysis, fixed, NULL, NULL),
                         report->window_ns - finding->gain_ns);
        fixed[i] = false;
    }
    assert_in_range(report->joint_gain_ns, 0, report->window_ns - report->busiest_stream_ns);
    free(fixed);
}

struct tc_report *model_report(struct model *run, const struct tc_options *options)
{
    struct tc_error error;
    struct tc_analysis *analysis =
        tc_analyze(run->trace, options ? options : &(struct tc_options){0}, &error);
    int64_t reached = 0, sum = 0;

    assert_non_null(analysis);
    const struct tc_report *report = tc_analysis_report(analysis);
    tc_visit_path(analysis, check_tiling, &reached);
    assert_int_equal(reached, report->window_ns);
    for (int i = 0; i < TC_CATEGORY_COUNT; i++)
        sum += report->by_category[i];
    assert_int_equal(sum, report->window_ns);
    assert_int_equal(tc_replay(analysis, NULL, NULL, NULL), report->window_ns);
    if (tc_report_has_gains(report))
        check_gains(analysis, report);

    else
        assert_true(report->evidence == TC_EVIDENCE_HOST_ONLY || !report->complete);

    struct tc_report *kept = tc_analysis_finish(analysis);
    tc_trace_free(run->trace);
    return kept;
}

const struct tc_finding *finding_at(const struct tc_report *report, uint32_t line)
{
    for (uint32_t i = 0; i < report->findings.count; i++)
        if (report->findings.at[i].place.line == line)
            return &report->findings.at[i];
    fail_msg("no finding at line %u", line);
    abort();
}

const struct tc_operation *operation_named(const struct tc_report *report, const char *name)
{
    for (uint32_t i = 0; i < report->operations.count; i++)
        if (strcmp(report->operations.at[i].name, name) == 0)
            return &report->operations.at[i];
    fail_msg("no operation named %s", name);
    abort();
}

bool has_warning(const struct tc_report *report, const char *part)
{
    for (uint32_t i = 0; i < report->notices.count; i++)
        if (strstr(report->notices.at[i].text, part))
            return true;
    return false;
}
