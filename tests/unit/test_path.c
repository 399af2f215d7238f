/* The path, self times and steps of small programs whose answers can be worked out by hand. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "tests/unit/model.h"

#include <cmocka.h>

static void assert_path(const struct tc_report *report, const char *const *names)
{
    uint32_t count = 0;

    for (; names[count]; count++)
        assert_string_equal(report->segments.at[count].name, names[count]);
    assert_int_equal(report->segments_total, count);
}

static const struct tc_segment *segment_named(const struct tc_report *report, const char *name)
{
    for (uint32_t i = 0; i < report->segments.count; i++)
        if (strcmp(report->segments.at[i].name, name) == 0)
            return &report->segments.at[i];
    fail_msg("%s is not on the path", name);
    abort();
}

static void self_time_leaves_out_direct_children_only(void **state)
{
    model_span(&model, TC_SPAN_RANGE, "grandchild", 4, 6);
    model_span(&model, TC_SPAN_RANGE, "parent", 0, 10);
    model_span(&model, TC_SPAN_RANGE, "child", 2, 8);
    model_span(&model, TC_SPAN_ASYNC_RANGE, "async", 1, 9);
    model_switch_thread(&model, 101);
    model_span(&model, TC_SPAN_RANGE, "elsewhere", 3, 5);
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_int_equal(operation_named(report, "parent")->self_ns, 4 * US);
    assert_int_equal(operation_named(report, "child")->self_ns, 4 * US);
    assert_int_equal(operation_named(report, "grandchild")->self_ns, 2 * US);
    assert_int_equal(operation_named(report, "parent")->total_ns, 10 * US);
    assert_true(operation_named(report, "async")->self_ns == TC_UNKNOWN);
}

static void path_is_on_the_device_while_the_host_waits(void **state)
{
    model_launch(&model, "first", FIRST, 100);
    model_launch(&model, "second", FIRST, 50);
    model_stream_sync(&model, 1, FIRST);
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_path(report, (const char *[]){"launch latency", "first", "gap between operations",
                                         "second", "sync latency", NULL});
    assert_int_equal(report->window_ns, 166200);
    assert_int_equal(report->segments.at[1].exposed_wait_ns, 8200);
    assert_int_equal(report->segments.at[3].exposed_wait_ns, 1000);
    assert_string_equal(report->segments.at[1].edge, "launch");
    assert_string_equal(report->segments.at[3].edge, "stream_order");
    assert_true(operation_named(report, "first")->self_ns == TC_UNKNOWN);
    assert_int_equal(report->verdict.bound, TC_BOUND_GPU);
}

static void a_long_hidden_kernel_is_off_the_path(void **state)
{
    model_launch(&model, "long", FIRST, 900);
    for (int i = 0; i < 10; i++)
        model_launch(&model, "short", SECOND, 100);
    model_device_sync(&model, 1);
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_int_equal(operation_named(report, "long")->on_path_ns, 0);
    assert_int_equal(operation_named(report, "short")->on_path_ns, 1000 * US);
}

static void event_wait_crosses_streams(void **state)
{
    model_launch(&model, "producer", FIRST, 500);
    model_record(&model, 0, FIRST);
    model_launch(&model, "unrelated", FIRST, 100);
    model_stream_wait(&model, SECOND, 0);
    model_launch(&model, "consumer", SECOND, 300);
    model_device_sync(&model, 1);
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_path(report, (const char *[]){"launch latency", "producer", "gap between operations",
                                         "consumer", "sync latency", NULL});
    assert_string_equal(segment_named(report, "consumer")->edge, "event_wait");
}

static void event_wait_is_inferred_where_the_trace_is_silent(void **state)
{
    model_launch(&model, "producer", FIRST, 500);
    model_record(&model, 0, FIRST);
    model_stream_wait(&model, SECOND, 0);
    model.trace->calls.at[2].event = model.trace->calls.at[2].stream = TC_NONE;
    model_launch(&model, "consumer", SECOND, 300);
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_string_equal(segment_named(report, "consumer")->edge, "inferred_event_wait");
    assert_int_equal(operation_named(report, "producer")->on_path_ns, 500 * US);
    assert_true(has_warning(report, "inferred"));
}

static void default_stream_orders_blocking_streams(void **state)
{
    model_launch(&model, "before", BLOCKING, 200);
    model_launch(&model, "default", LEGACY, 200);
    model_launch(&model, "after", BLOCKING, 200);
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_int_equal(report->by_category[TC_CATEGORY_KERNEL], 600 * US);
    assert_string_equal(segment_named(report, "default")->edge, "default_stream");
    assert_string_equal(segment_named(report, "after")->edge, "default_stream");
}

static void full_queue_puts_the_path_on_the_device(void **state)
{
    for (int i = 0; i < 3000; i++)
        model_launch(&model, "kernel", FIRST, 50);
    model_work(&model, 100000);
    model_call(&model, "cudaEventRecord", 0, 2);
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_int_equal(operation_named(report, "kernel")->on_path_ns,
                     (int64_t)(3000 - MODEL_QUEUE_DEPTH) * 50 * US);
    assert_int_equal(report->by_category[TC_CATEGORY_SYNC_LATENCY], 7 * US);
}

static void a_window_that_ends_early_keeps_the_queue_full(void **state)
{
    for (int i = 0; i < 3000; i++)
        model_launch(&model, "kernel", FIRST, 50);
    struct tc_report *report = *state =
        model_report(&model, &(struct tc_options){.from_ns = 20000 * US, .to_ns = 90000 * US});

    assert_int_equal(report->window_ns, 70000 * US);
    assert_in_range(report->by_category[TC_CATEGORY_API], 0, 100 * US);
}

static void a_new_thread_follows_one_that_is_in_a_call(void **state)
{
    model_work(&model, 10);
    model_launch(&model, "first", FIRST, 1000);
    model_stream_sync(&model, 1, FIRST);
    model_launch(&model, "second", FIRST, 1000);
    int64_t created = model.now_ns + 100 * US;
    model_stream_sync(&model, 1, FIRST);
    model_switch_thread(&model, 101);
    model.now_ns = created;
    model_launch(&model, "worker", SECOND, 5000);
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_int_equal(operation_named(report, "first")->on_path_ns, 1000 * US);
    assert_int_equal(report->by_category[TC_CATEGORY_HOST], 100 * US);
}

static void graph_launch_owns_many_kernels(void **state)
{
    struct tc_call *launch = model_call(&model, "cudaGraphLaunch", 0, 10);
    static const struct {
        const char *name;
        int64_t start, end;
        uint32_t stream;
    } nodes[] = {{"root", 12, 100, FIRST}, {"branch", 150, 400, SECOND}, {"twig", 101, 120, FIRST}};

    launch->stream = FIRST;
    for (size_t i = 0; i < 3; i++)
        tc_trace_add_op(model.trace, &(struct tc_op){nodes[i].start * US, nodes[i].end * US, 0,
                                                     tc_trace_intern(model.trace, nodes[i].name),
                                                     nodes[i].stream, .correlation = 1});
    model_call(&model, "cudaStreamSynchronize", 1, 397)->stream = FIRST;
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_int_equal(report->counts.kernels, 3);
    assert_int_equal(operation_named(report, "branch")->on_path_ns, 250 * US);
    assert_int_equal(segment_named(report, "untraced graph time")->category,
                     TC_CATEGORY_DEVICE_GAP);
    assert_int_equal(report->by_category[TC_CATEGORY_SYNC_LATENCY], 7 * US);
}

static void start_up_and_overhead_are_not_the_users(void **state)
{
    model_free(&model, 1);
    model.now_ns = model.trace->calls.at[0].end_ns = 2000000 * US;
    model_span(&model, TC_SPAN_OVERHEAD, "buffer request", 2000100, 2000400);
    model_work(&model, 1000);
    model_launch(&model, "kernel", LEGACY, 10);
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_int_equal(report->by_category[TC_CATEGORY_STARTUP], 2000000 * US);
    assert_int_equal(report->by_category[TC_CATEGORY_OVERHEAD], 300 * US);
    assert_int_equal(report->by_category[TC_CATEGORY_HOST], 700 * US);
    assert_int_equal(report->findings.count, 0);
}

static void a_call_inside_a_call_is_one_call(void **state)
{
    model_launch(&model, "kernel", FIRST, 100);
    struct tc_call *outer = &model.trace->calls.at[0], inner = *outer;
    outer->correlation = 0;
    outer->stream = TC_NONE;
    inner.start_ns += US;
    inner.end_ns -= US;
    inner.name = tc_trace_intern(model.trace, "cuLaunchKernel");
    tc_trace_add_call(model.trace, &inner);
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_int_equal(report->counts.api_calls, 1);
    assert_int_equal(operation_named(report, "cudaLaunchKernel")->self_ns, 2 * US);
    assert_path(report, (const char *[]){"launch latency", "kernel", NULL});
}

static void run_steps(bool with_ranges)
{
    for (int i = 0; i < 10; i++) {
        int64_t from = model.now_ns / US;
        model_launch(&model, "forward", FIRST, i == 0 ? 2000 : 100);
        model_work(&model, 300);
        model_launch(&model, "backward", FIRST, 200);
        model_item(&model, 1, FIRST);
        model.now_ns = (model.now_ns / US + 1) * US;
        if (with_ranges)
            model_span(&model, TC_SPAN_RANGE, (char[]){'s', 't', 'e', 'p', ' ', (char)('0' + i), 0},
                       from, model.now_ns / US);
    }
}

static void steps_come_from_ranges(void **state)
{
    run_steps(true);
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_int_equal(report->steps.count, 10);
    assert_string_equal(report->steps.marker, "step *");
    assert_int_equal(report->steps.warmup_count, 1);
    assert_int_equal(report->steps.step_ns, 527 * US);
    assert_in_range(report->steps.floor_ns, 303 * US, 306 * US);
}

static void steps_come_from_kernels_without_ranges(void **state)
{
    run_steps(false);
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_int_equal(report->steps.count, 10);
    assert_true(report->steps.inferred);
    assert_int_equal(report->steps.step_ns, 527 * US);
}

static void irregular_work_has_no_steps(void **state)
{
    for (int i = 1; i < 10; i++) {
        model_launch(&model, "outer", FIRST, 10);
        for (int k = 0; k < i * i; k++)
            model_launch(&model, (k * k + i) % 7 < 3 ? "inner" : "other", FIRST, 10);
    }
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_int_equal(report->steps.count, 0);
}

static void what_if_scales_kernels_and_host_spans(void **state)
{
    struct tc_what_if what_ifs[] = {{"gem", .factor = 0.5},
                                    {"load*data", .factor = 0},
                                    {"hidden", .factor = 0.5},
                                    {"absent", .factor = 2}};

    model_span(&model, TC_SPAN_RANGE, "load the data", 0, 400);
    model_work(&model, 400);
    model_launch(&model, "gemm", FIRST, 1000);
    model_launch(&model, "hidden", SECOND, 100);
    model_device_sync(&model, 1);
    struct tc_report *report = *state =
        model_report(&model, &(struct tc_options){.what_ifs = what_ifs, .what_if_count = 4});

    assert_int_equal(report->window_ns - report->what_ifs.at[0].window_ns, 500 * US);
    assert_int_equal(report->window_ns - report->what_ifs.at[1].window_ns, 400 * US);
    assert_int_equal(report->window_ns - report->what_ifs.at[2].window_ns, 0);
    assert_true(report->what_ifs.at[3].window_ns == TC_UNKNOWN);
    assert_true(has_warning(report, "'absent'"));
}

static void verdict_names_the_host_code(void **state)
{
    model_launch(&model, "kernel", FIRST, 10);
    model_span(&model, TC_SPAN_RANGE, "decode", 100, 20000);
    model_span(&model, TC_SPAN_FUNCTION, "<built-in method read>", 200, 19000);
    model_work(&model, 20000);
    model_launch(&model, "kernel", FIRST, 10);
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_int_equal(report->verdict.bound, TC_BOUND_HOST_CODE);
    assert_string_equal(report->verdict.culprit, "in decode");
}

static void a_hang_is_not_blamed_on_launches(void **state)
{
    model_launch(&model, "kernel", FIRST, 100);
    model_stream_sync(&model, 1, FIRST);
    model_call(&model, "cudaDeviceSynchronize", 2, 3000000)->flags = TC_CALL_UNFINISHED;
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_int_equal(report->verdict.bound, TC_BOUND_UNKNOWN);
    assert_non_null(strstr(report->verdict.text, "not in the trace"));
}

static void a_graph_built_in_every_step_is_no_start_up(void **state)
{
    for (int i = 0; i < 50; i++) {
        model_call(&model, "cudaGraphInstantiate", 0, 400);
        model_launch(&model, "kernel", FIRST, 10);
    }
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_int_equal(report->by_category[TC_CATEGORY_STARTUP], 3 * (400 * US));
    assert_string_equal(report->stalls.at[0].api, "cudaGraphInstantiate");
    assert_non_null(strstr(report->verdict.text, "cudaGraphInstantiate"));
}

static void the_floor_of_steps_on_three_streams_is_their_share(void **state)
{
    for (uint32_t i = 0; i < 30; i++) {
        model_launch(&model, "kernel", FIRST + i % 3, 1000);
        model_device_sync(&model, 1);
    }
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_in_range(report->steps.floor_ns, 300 * US, 360 * US);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        MODEL_TEST(self_time_leaves_out_direct_children_only),
        MODEL_TEST(path_is_on_the_device_while_the_host_waits),
        MODEL_TEST(a_long_hidden_kernel_is_off_the_path),
        MODEL_TEST(event_wait_crosses_streams),
        MODEL_TEST(event_wait_is_inferred_where_the_trace_is_silent),
        MODEL_TEST(default_stream_orders_blocking_streams),
        MODEL_TEST(full_queue_puts_the_path_on_the_device),
        MODEL_TEST(a_window_that_ends_early_keeps_the_queue_full),
        MODEL_TEST(a_new_thread_follows_one_that_is_in_a_call),
        MODEL_TEST(graph_launch_owns_many_kernels),
        MODEL_TEST(start_up_and_overhead_are_not_the_users),
        MODEL_TEST(a_call_inside_a_call_is_one_call),
        MODEL_TEST(steps_come_from_ranges),
        MODEL_TEST(steps_come_from_kernels_without_ranges),
        MODEL_TEST(irregular_work_has_no_steps),
        MODEL_TEST(what_if_scales_kernels_and_host_spans),
        MODEL_TEST(verdict_names_the_host_code),
        MODEL_TEST(a_hang_is_not_blamed_on_launches),
        MODEL_TEST(a_graph_built_in_every_step_is_no_start_up),
        MODEL_TEST(the_floor_of_steps_on_three_streams_is_their_share),
    };

    return cmocka_run_group_tests_name("path", tests, NULL, NULL);
}
