/* Waits that something outside the trace may end, and waits for whole contexts. */
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include "tests/unit/model.h"

#include <cmocka.h>

#define STEPS 10
#define SIGNAL 1
#define NOTICE "does not show what ended them"

static struct tc_call *order(struct model *run, const char *name, uint32_t stream, uint32_t event)
{
    struct tc_call *call = model_call(run, name, 0, 1);

    call->stream = stream;
    call->event = event;
    return call;
}

static void await_signal(struct model *run, uint32_t stream, int64_t in_us)
{
    order(run, "cuStreamWaitValue32", stream, SIGNAL);
    run->busy_until_ns[stream] = TC_MAX(run->busy_until_ns[stream], run->now_ns) + in_us * US;
}

static void assert_outside(const struct tc_report *report, int64_t us)
{
    assert_in_range(report->by_category[TC_CATEGORY_COMMUNICATION], us * US, (us + 100) * US);
    assert_int_equal(has_warning(report, NOTICE), us > 0);
}

static void a_late_kernel_waited_for_the_signal(void **state)
{
    model_launch(&model, "before", FIRST, 1000);
    await_signal(&model, FIRST, 50000);
    model_launch(&model, "after", FIRST, 1000);
    model_stream_sync(&model, 1, FIRST);
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_outside(report, 50000);
    assert_int_equal(operation_named(report, "before")->on_path_ns, 1000 * US);
    assert_int_equal(report->verdict.bound, TC_BOUND_COMMUNICATION);
    assert_true(report->floor_ns >= 52000 * US);
}

static void it_holds_up_other_streams_through_events(void **state)
{
    await_signal(&model, FIRST, 50000);
    model_record(&model, 0, FIRST);
    model_stream_wait(&model, SECOND, 0);
    model_launch(&model, "after", SECOND, 1000);
    model_device_sync(&model, 1);
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_outside(report, 50000);
    assert_false(has_warning(report, "before the trace"));
}

static void steps_that_wait(struct model *run)
{
    for (int i = 0; i < STEPS; i++) {
        model_launch(run, "work", FIRST, 1000);
        await_signal(run, FIRST, 5000);
        model_stream_sync(run, 1, FIRST);
        model_work(run, 2000);
    }
    model_launch(run, "last", FIRST, 1000);
    model_device_sync(run, 2);
}

static void removing_a_sync_does_not_remove_the_wait_behind_it(void **state)
{
    int64_t truth = model_true_gain(steps_that_wait, 1 << 1);

    steps_that_wait(&model);
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_outside(report, STEPS * INT64_C(5000));
    assert_in_range(finding_at(report, 1)->gain_ns, truth - 200 * US, truth + 200 * US);
    /* The signals may come no sooner than they did. */
    assert_in_range(finding_at(report, 1)->gain_low_ns, 0, 2100 * US);
}

static void a_recorded_write_is_the_source(void **state)
{
    model_launch(&model, "produce", FIRST, 50000);
    order(&model, "cuStreamWriteValue32", FIRST, SIGNAL);
    order(&model, "cuStreamWaitValue32", SECOND, SIGNAL);
    model.busy_until_ns[SECOND] = model.busy_until_ns[FIRST];
    model_launch(&model, "consume", SECOND, 1000);
    model_stream_sync(&model, 1, SECOND);
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_outside(report, 0);
    assert_int_equal(operation_named(report, "produce")->on_path_ns, 50000 * US);
}

static void a_signal_is_not_blamed_for_what_comes_long_after_it(void **state)
{
    await_signal(&model, FIRST, 0);
    model_launch(&model, "work", FIRST, 1000);
    model_device_sync(&model, 1);
    model_call(&model, "cudaDeviceSynchronize", 2, 50000)->stream = LEGACY;
    assert_outside(*state = model_report(&model, NULL), 0);
}

static void a_shared_event_may_be_recorded_elsewhere(void **state)
{
    model_launch(&model, "work", FIRST, 1000);
    struct tc_call *sync = model_call(&model, "cudaEventSynchronize", 1, 50000);

    sync->event = 0;
    sync->flags |= TC_CALL_SHARED_EVENT;
    order(&model, "cudaStreamWaitEvent", FIRST, 0)->flags |= TC_CALL_SHARED_EVENT;
    model.busy_until_ns[FIRST] = model.now_ns + 20000 * US;
    model_launch(&model, "work", FIRST, 1000);
    model_stream_sync(&model, 2, FIRST);
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_outside(report, 70000);
    assert_false(has_warning(report, "no recorded work"));
}

static void an_event_of_a_context_replaces_its_last_record(void **state)
{
    model_launch(&model, "aside", LEGACY, 10000);
    model_record(&model, 0, LEGACY);
    model_launch(&model, "green", FIRST, 50000);
    order(&model, "cuGreenCtxRecordEvent", TC_NONE, 0);
    model.event_ns[0] = model.busy_until_ns[FIRST];
    model_stream_wait(&model, SECOND, 0);
    model_launch(&model, "after", SECOND, 1000);
    model_stream_sync(&model, 1, SECOND);
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_int_equal(operation_named(report, "green")->on_path_ns, 50000 * US);
    assert_true(has_warning(report, "inferred from the times"));
}

static void a_device_sync_waits_for_green_contexts(void **state)
{
    model.trace->streams.at[FIRST].context = 2;
    model_launch(&model, "primary", LEGACY, 1000);
    model_launch(&model, "green", FIRST, 50000);
    model_device_sync(&model, 1);
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_int_equal(operation_named(report, "green")->on_path_ns, 50000 * US);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        MODEL_TEST(a_late_kernel_waited_for_the_signal),
        MODEL_TEST(it_holds_up_other_streams_through_events),
        MODEL_TEST(removing_a_sync_does_not_remove_the_wait_behind_it),
        MODEL_TEST(a_recorded_write_is_the_source),
        MODEL_TEST(a_signal_is_not_blamed_for_what_comes_long_after_it),
        MODEL_TEST(a_shared_event_may_be_recorded_elsewhere),
        MODEL_TEST(an_event_of_a_context_replaces_its_last_record),
        MODEL_TEST(a_device_sync_waits_for_green_contexts),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
