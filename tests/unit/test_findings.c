/* Kinds, sites, gains and ranks of findings, against the true gains of a model. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "tests/unit/model.h"

#include <cmocka.h>

#define STEPS 20

static void loop(struct model *run, void (*wait)(struct model *))
{
    for (int i = 0; i < STEPS; i++) {
        model_launch(run, "kernel", FIRST, 1000);
        wait(run);
        model_work(run, 800);
    }
    model_launch(run, "last", FIRST, 5000);
    model_device_sync(run, 30);
}

#define LOOP_WITH(name, ...)                   \
    static void name##_wait(struct model *run) \
    {                                          \
        __VA_ARGS__;                           \
    }                                          \
    static void name(struct model *run)        \
    {                                          \
        loop(run, name##_wait);                \
    }

LOOP_WITH(item, model_item(run, 1, FIRST))
LOOP_WITH(flag, model_download(run, 1, FIRST, 16))
LOOP_WITH(download, model_download(run, 1, FIRST, 17))
LOOP_WITH(upload, model_pageable_upload(run, 1, FIRST, 100))
LOOP_WITH(device_sync, model_device_sync(run, 1))
LOOP_WITH(event_sync, model_record(run, 0, FIRST), model_event_sync(run, 1, 0))
LOOP_WITH(free_buffer, model_free(run, 1))
LOOP_WITH(two_items, model_item(run, 1, FIRST), model_item(run, 2, FIRST))

static void each_kind_gains_what_its_fix_saves(void **state)
{
    static const struct {
        void (*program)(struct model *);
        enum tc_finding_kind kind;
    } cases[] = {{item, TC_SCALAR_READBACK},      {flag, TC_SCALAR_READBACK},
                 {download, TC_BLOCKING_COPY},    {upload, TC_PAGEABLE_COPY},
                 {device_sync, TC_EXPLICIT_SYNC}, {event_sync, TC_EXPLICIT_SYNC},
                 {free_buffer, TC_IMPLICIT_SYNC}};

    (void)state;
    tc_trace_free(model.trace);
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        model_start(&model);
        cases[i].program(&model);
        struct tc_report *report = model_report(&model, NULL);
        const struct tc_finding *finding = report->findings.at;

        assert_int_equal(report->findings.count, 2);
        assert_int_equal(finding->place.line, 1);
        assert_int_equal(finding->kind, cases[i].kind);
        assert_int_equal(finding->count, STEPS);
        assert_string_equal(finding->waited_for[0].name, "kernel");
        assert_int_equal(finding->gain_ns, model_true_gain(cases[i].program, 1 << 1));
        assert_true(report->fixes.at[0].worth_fixing);
        tc_report_free(report);
    }
}

static void a_final_wait_blocks_long_and_gains_nothing(void **state)
{
    model_launch(&model, "kernel", FIRST, 100000);
    model_device_sync(&model, 1);
    model_work(&model, 50000);
    model_free(&model, 2);
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_int_equal(report->findings.count, 1);
    assert_true(report->findings.at[0].blocked_ns > 99000 * US);
    assert_int_equal(report->findings.at[0].gain_ns, 0);
    assert_int_equal(report->findings.at[0].final_count, 1);
    assert_false(report->fixes.at[0].worth_fixing);
}

static void two_waits_in_a_row_pay_only_together(void **state)
{
    two_items(&model);
    struct tc_report *report = *state = model_report(&model, NULL);
    int64_t together = model_true_gain(two_items, 1 << 1 | 1 << 2);

    assert_int_equal(report->fixes.at[0].count, 2);
    assert_int_equal(report->fixes.at[0].gain_ns, together);
    assert_int_equal(report->joint_gain_ns, together);
    for (uint32_t line = 1; line <= 2; line++) {
        const struct tc_finding *finding = &report->findings.at[line - 1];
        assert_int_equal(finding->place.line, line);
        assert_true(finding->needs_group);
        assert_int_equal(finding->gain_ns, model_true_gain(two_items, 1U << line));
        assert_int_equal(finding->potential_ns,
                         together - model_true_gain(two_items, 1U << (3 - line)));
    }
}

static bool accept_line_two(const struct tc_finding *finding, void *context)
{
    (void)context;
    return finding->place.line == 2;
}

static void an_accepted_wait_stays_in_every_replay(void **state)
{
    two_items(&model);
    struct tc_report *report = *state =
        model_report(&model, &(struct tc_options){.accept = accept_line_two});

    assert_true(finding_at(report, 2)->accepted);
    assert_int_equal(report->joint_gain_ns, model_true_gain(two_items, 1 << 1));
}

static void deep_loop(struct model *run)
{
    model_launch(run, "long", FIRST, 50000);
    model_item(run, 1, FIRST);
    for (int i = 0; i < 3000; i++)
        model_launch(run, "short", FIRST, 20);
    model_work(run, 200000);
    model_launch(run, "last", FIRST, 10);
}

static void the_queue_limits_a_gain(void **state)
{
    deep_loop(&model);
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_int_equal(finding_at(report, 1)->gain_ns, model_true_gain(deep_loop, 1 << 1));
    assert_true(finding_at(report, 1)->gain_ns < 100 * US);
}

static void taking_turns(struct model *run)
{
    for (int i = 0; i < STEPS; i++) {
        model_switch_thread(run, 100);
        model_launch(run, "forward", FIRST, 1000);
        model_item(run, 1, FIRST);
        model_work(run, 50);
        model_switch_thread(run, 101);
        for (int k = 0; k < 10; k++) {
            model_launch(run, "backward", FIRST, 10);
            model_work(run, 100);
        }
    }
    model_device_sync(run, 30);
}

static void a_gain_carries_over_a_hand_off(void **state)
{
    taking_turns(&model);
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_int_equal(finding_at(report, 1)->gain_ns, model_true_gain(taking_turns, 1 << 1));
    assert_true(has_warning(report, "Hand-offs"));
}

static void overlapping_threads_are_independent(void **state)
{
    item(&model);
    int64_t alone = model.now_ns;
    model.trace->calls.count--;
    model_switch_thread(&model, 101);
    for (model.now_ns = 500 * US; model.now_ns < alone + 10000 * US; model_work(&model, 300))
        model_launch(&model, "other", SECOND, 10);
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_int_equal(finding_at(report, 1)->gain_ns, 0);
}

static void a_collective_makes_the_gain_a_range(void **state)
{
    for (int i = 0; i < STEPS; i++) {
        model_launch(&model, "ncclDevKernel_AllReduce", FIRST, 1000);
        model_item(&model, 1, FIRST);
        model_work(&model, 500);
    }
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_int_equal(report->by_category[TC_CATEGORY_COMMUNICATION], STEPS * (1000 * US));
    assert_int_equal(report->verdict.bound, TC_BOUND_COMMUNICATION);
    assert_true(report->joint_gain_ns > (STEPS - 1) * (500 * US));
    assert_int_equal(report->joint_gain_low_ns, 0);
}

static void a_loop_of_queries_is_one_wait(void **state)
{
    for (int i = 0; i < STEPS; i++) {
        model_launch(&model, "kernel", FIRST, 1000);
        model_record(&model, 0, FIRST);
        for (bool ready = false; !ready; model_work(&model, 40)) {
            struct tc_call *query = model_call(&model, "cudaEventQuery", 1, 1);
            ready = query->start_ns >= model.event_ns[0];
            query->event = 0;
            query->flags = ready ? TC_CALL_READY : TC_CALL_NOT_READY;
        }
        model_work(&model, 500);
    }
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_int_equal(finding_at(report, 1)->kind, TC_POLLING);
    assert_int_equal(finding_at(report, 1)->count, STEPS);
    assert_int_equal(report->by_category[TC_CATEGORY_KERNEL], STEPS * (1000 * US));
    assert_true(finding_at(report, 1)->gain_ns > (STEPS - 1) * (500 * US));
}

static void copies_from_an_idle_device_should_be_batched(void **state)
{
    for (int i = 0; i < STEPS; i++) {
        int64_t from = model.now_ns / US;
        model_work(&model, 5);
        model_item(&model, 1, FIRST);
        model_span(&model, TC_SPAN_OPERATOR, "aten::item", from, from + 30);
        model_span(&model, TC_SPAN_OPERATOR, "aten::_local_scalar_dense", from + 1, from + 29);
        model.now_ns = (from + 40) * US;
    }
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_string_equal(finding_at(report, 1)->operation, "aten::item");
    assert_int_equal(finding_at(report, 1)->enclosing_ns, STEPS * (30 * US));
    assert_non_null(strstr(finding_at(report, 1)->remedy, "batch"));
}

static void a_range_leaves_out_the_waits_of_the_set_up(void **state)
{
    model_download(&model, 2, FIRST, 1000);
    int64_t from = model.now_ns / US + 1;
    model_work(&model, 10);
    item(&model);
    model_span(&model, TC_SPAN_RANGE, "train[0]", from, from + 9000);
    struct tc_report *report = *state =
        model_report(&model, &(struct tc_options){.range = "train[0]"});

    assert_int_equal(report->window_ns, 9000 * US);
    assert_int_equal(report->findings.count, 1);
    assert_int_equal(finding_at(report, 1)->count, 5);
    assert_int_equal(finding_at(report, 1)->final_count, 0);
}

static void no_gain_is_claimed_without_the_device(void **state)
{
    device_sync(&model);
    model.trace->ops.count = 0;
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_int_equal(report->evidence, TC_EVIDENCE_HOST_ONLY);
    assert_int_equal(finding_at(report, 1)->count, STEPS);
    assert_true(finding_at(report, 1)->gain_ns == TC_UNKNOWN);
    assert_true(report->joint_gain_ns == TC_UNKNOWN);
}

static void no_gain_is_claimed_beyond_the_device_records(void **state)
{
    device_sync(&model);
    model.trace->ops.count = 5;
    model.trace->device_until_ns = model.trace->ops.at[4].end_ns + 100 * US;
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_int_equal(finding_at(report, 1)->count, STEPS);
    assert_in_range(finding_at(report, 1)->gain_ns, 4 * (800 * US), 5 * (820 * US));
    assert_true(report->device_until_ns != TC_UNKNOWN);
}

static void launches_that_wait_are_a_finding(void **state)
{
    for (int i = 0; i < STEPS; i++) {
        model_launch(&model, "kernel", FIRST, 1000);
        model.now_ns = model.trace->calls.at[i].end_ns = model.busy_until_ns[FIRST] + 7 * US;
        model_work(&model, 500);
    }
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_int_equal(report->findings.at[0].kind, TC_IMPLICIT_SYNC);
    assert_non_null(strstr(report->findings.at[0].remedy, "CUDA_LAUNCH_BLOCKING"));
    assert_true(report->fixes.at[0].worth_fixing);
}

static void a_free_that_returns_early_is_no_finding(void **state)
{
    model.fixed_lines = 1 << 1;
    free_buffer(&model);
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_int_equal(report->findings.count, 1);
    assert_int_equal(report->findings.at[0].place.line, 30);
}

static void a_slow_free_in_a_loop_is_no_start_up(void **state)
{
    for (int i = 0; i < STEPS; i++) {
        model_launch(&model, "kernel", FIRST, 1000);
        model_free(&model, 1);
        model_work(&model, i == 5 ? 50000 : 0);
        model.trace->calls.at[model.trace->calls.count - 1].end_ns = model.now_ns;
    }
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_int_equal(finding_at(report, 1)->count, STEPS);
    assert_int_equal(report->by_category[TC_CATEGORY_STARTUP], 0);
}

static void sync_after_every_kernel(struct model *run)
{
    for (uint32_t line = 1; line < 30; line++) {
        model_launch(run, "kernel", FIRST, 1000);
        model_device_sync(run, line);
        model_work(run, 400);
    }
    model_launch(run, "last", FIRST, 5000);
    model_device_sync(run, 30);
}

static void many_small_waits_are_one_fix(void **state)
{
    sync_after_every_kernel(&model);
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_true(report->fixes.at[0].worth_fixing);
    assert_int_equal(report->fixes.at[0].count, 29);
    assert_int_equal(report->fixes.at[0].gain_ns,
                     model_true_gain(sync_after_every_kernel, (1U << 30) - 2));
    assert_false(report->fixes.at[finding_at(report, 30)->fix].worth_fixing);
}

static void sync_of_the_earlier_stream(struct model *run)
{
    for (int i = 0; i < STEPS; i++) {
        model_launch(run, "awaited", FIRST, 1000);
        model_launch(run, "other", SECOND, i % 2 ? 10 : 1500);
        model_stream_sync(run, 1, FIRST);
        model_work(run, 800);
    }
    model_launch(run, "last", FIRST, 5000);
}

static void a_sync_with_no_stream_waits_for_what_ends_as_it_returns(void **state)
{
    sync_of_the_earlier_stream(&model);
    for (uint32_t i = 0; i < model.trace->calls.count; i++)
        model.trace->calls.at[i].stream = TC_NONE;
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_int_equal(operation_named(report, "awaited")->on_path_ns, STEPS * (1000 * US));
    assert_int_equal(finding_at(report, 1)->gain_ns,
                     model_true_gain(sync_of_the_earlier_stream, 1 << 1));
    assert_true(has_warning(report, "ended as they returned: 20"));
}

static void a_final_wait_before_long_host_work_could_move(void **state)
{
    model_launch(&model, "kernel", FIRST, 20000);
    model_download(&model, 1, FIRST, 4);
    model_work(&model, 30000);
    model_free(&model, 2);
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_int_equal(finding_at(report, 1)->gain_ns, 0);
    assert_non_null(strstr(finding_at(report, 1)->remedy, "30.0 ms of host time"));
}

static void the_search_for_an_operator_is_bounded(void **state)
{
    model_span(&model, TC_SPAN_OPERATOR, "aten::far_out", 0, 9000);
    for (int i = 1; i <= 100; i++)
        model_span(&model, TC_SPAN_RANGE, "never popped", i, 9000);
    model_work(&model, 200);
    model_item(&model, 1, FIRST);
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_null(finding_at(report, 1)->operation);
}

static void sync_each_step(struct model *run)
{
    for (int i = 0; i < 100; i++) {
        model_launch(run, "first", FIRST, 1000);
        model_launch(run, "second", FIRST, 1000);
        model_device_sync(run, 1);
        model_work(run, 100);
    }
    model_launch(run, "last", FIRST, 5000);
}

static bool suspects_a_hang(void **state, int64_t last_wait_us)
{
    sync_each_step(&model);
    model_device_sync(&model, 1);
    model_call(&model, "cudaDeviceSynchronize", 1, last_wait_us)->flags = TC_CALL_UNFINISHED;
    const struct tc_report *report = *state = model_report(&model, NULL);

    assert_true(report->findings.at[0].unfinished);
    return strstr(report->findings.at[0].remedy, "hung");
}

static void a_kill_leaves_a_wait_its_advice(void **state)
{
    assert_false(suspects_a_hang(state, 10));
}

static void a_hang_is_named_at_a_wait_that_often_returned(void **state)
{
    assert_true(suspects_a_hang(state, 3000000));
}

static void a_wait_beside_lost_work_gains_nothing(void **state)
{
    sync_each_step(&model);
    model.trace->ops.at[21].start_ns = model.trace->ops.at[21].end_ns = TC_NO_TIME;
    /* Nothing waits for this one, so it is only unfinished. */
    model.trace->ops.at[200].start_ns = model.trace->ops.at[200].end_ns = TC_NO_TIME;
    const struct tc_report *report = *state = model_report(&model, NULL);
    int64_t true_gain = model_true_gain(sync_each_step, 1 << 1);

    assert_true(report->complete);
    assert_true(has_warning(report, "The work of 1 of 201 launches"));
    assert_in_range(report->joint_gain_ns, true_gain / 100 * 95, true_gain);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        MODEL_TEST(each_kind_gains_what_its_fix_saves),
        MODEL_TEST(a_final_wait_blocks_long_and_gains_nothing),
        MODEL_TEST(two_waits_in_a_row_pay_only_together),
        MODEL_TEST(an_accepted_wait_stays_in_every_replay),
        MODEL_TEST(the_queue_limits_a_gain),
        MODEL_TEST(a_gain_carries_over_a_hand_off),
        MODEL_TEST(overlapping_threads_are_independent),
        MODEL_TEST(a_collective_makes_the_gain_a_range),
        MODEL_TEST(a_loop_of_queries_is_one_wait),
        MODEL_TEST(copies_from_an_idle_device_should_be_batched),
        MODEL_TEST(a_range_leaves_out_the_waits_of_the_set_up),
        MODEL_TEST(no_gain_is_claimed_without_the_device),
        MODEL_TEST(no_gain_is_claimed_beyond_the_device_records),
        MODEL_TEST(a_wait_beside_lost_work_gains_nothing),
        MODEL_TEST(a_kill_leaves_a_wait_its_advice),
        MODEL_TEST(a_hang_is_named_at_a_wait_that_often_returned),
        MODEL_TEST(launches_that_wait_are_a_finding),
        MODEL_TEST(a_free_that_returns_early_is_no_finding),
        MODEL_TEST(a_slow_free_in_a_loop_is_no_start_up),
        MODEL_TEST(many_small_waits_are_one_fix),
        MODEL_TEST(a_sync_with_no_stream_waits_for_what_ends_as_it_returns),
        MODEL_TEST(a_final_wait_before_long_host_work_could_move),
        MODEL_TEST(the_search_for_an_operator_is_bounded),
    };

    return cmocka_run_group_tests_name("findings", tests, NULL, NULL);
}
