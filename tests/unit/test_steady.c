/* A short run of a long program: the steps get their own answers, whatever the set-up takes. */
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include "tests/unit/model.h"

#include <cmocka.h>

#define STEPS 40

static void train(struct model *run, bool with_ranges)
{
    model_pageable_upload(run, 2, FIRST, 60000);
    model_work(run, 2000000);
    for (int i = 0; i < STEPS; i++) {
        int64_t began = run->now_ns / US;
        model_launch(run, "forward", FIRST, 2000);
        model_launch(run, "backward", FIRST, 3000);
        model_item(run, 1, FIRST);
        model_work(run, 500);
        if (with_ranges)
            model_span(run, TC_SPAN_RANGE, "iteration", began, run->now_ns / US);
    }
}

static void train_plainly(struct model *run)
{
    train(run, false);
}

static void the_steps_have_their_own_verdict_and_fixes(void **state)
{
    train_plainly(&model);
    struct tc_report *report = *state = model_report(&model, NULL);
    const struct tc_fix *first = &report->fixes.at[0], *second = &report->fixes.at[1];

    assert_int_equal(report->steps.count, STEPS);
    assert_int_equal(report->verdict.bound, TC_BOUND_HOST_CODE);
    assert_int_equal(report->steps.verdict.bound, TC_BOUND_GPU);
    assert_non_null(strstr(report->steps.verdict.next_step, "backward (54% of the path)"));
    assert_int_equal(report->findings.at[0].place.line, 1);
    assert_true(first->worth_fixing && first->gain_ns < second->gain_ns);
    assert_true(second->step_gain_ns == TC_UNKNOWN);

    int64_t saved = model_true_gain(train_plainly, 1 << 1) / STEPS;
    assert_in_range(first->step_gain_ns, saved * 19 / 20, saved * 21 / 20);
}

static void a_range_that_holds_the_calls_is_the_step(void **state)
{
    train(&model, true);
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_string_equal(report->steps.marker, "iteration");
    assert_true(report->steps.have_own_verdict);
}

static void a_burst_of_small_kernels_is_not_the_work(void **state)
{
    for (int i = 0; i < STEPS; i++)
        model_launch(&model, "fill", FIRST, 10);
    model_launch(&model, "solve", FIRST, 500000);
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_int_equal(report->steps.count, 0);
}

static void the_tracer_is_never_the_host_code_to_blame(void **state)
{
    model_launch(&model, "kernel", FIRST, 10);
    model_span(&model, TC_SPAN_OVERHEAD, "tracecp: starting", 1000, 20000);
    model_work(&model, 26000);
    model_launch(&model, "kernel", FIRST, 10);
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_string_equal(report->verdict.culprit, "before the launch of kernel");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        MODEL_TEST(the_steps_have_their_own_verdict_and_fixes),
        MODEL_TEST(a_range_that_holds_the_calls_is_the_step),
        MODEL_TEST(a_burst_of_small_kernels_is_not_the_work),
        MODEL_TEST(the_tracer_is_never_the_host_code_to_blame),
    };

    return cmocka_run_group_tests_name("steady", tests, NULL, NULL);
}
