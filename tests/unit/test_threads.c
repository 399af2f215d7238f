/* Gains where several host threads depend on each other in ways that no CUDA call shows. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include "tests/unit/model.h"

#include <cmocka.h>

#define STEPS 20
#define MAIN 100
#define HELPER 101

static void assert_near(int64_t predicted, int64_t saved, const struct tc_report *report)
{
    assert_true(saved > report->window_ns / 20);
    assert_in_range(llabs(predicted - saved), 0, report->window_ns / 20);
}

/* In each step `aside` runs on another thread, while the main one is in its sync. */
static void loop_with(struct model *run, void (*aside)(struct model *, int step))
{
    for (int i = 0; i < STEPS; i++) {
        model_switch_thread(run, MAIN);
        model_launch(run, "kernel", FIRST, 1000);
        int64_t launched = run->now_ns;
        model_stream_sync(run, 1, FIRST);
        int64_t returned = run->now_ns;
        model_switch_thread(run, HELPER);
        run->now_ns = launched + 100 * US;
        aside(run, i);
        run->now_ns = returned + 1000 * US;
    }
}

static void pin(struct model *run, int step)
{
    model_call(run, step % 9 ? "cudaEventQuery" : "cudaHostAlloc", 0, 5);
}

static void pinning(struct model *run)
{
    loop_with(run, pin);
}

static void a_thread_that_allocates_and_queries_holds_nothing_up(void **state)
{
    pinning(&model);
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_near(finding_at(report, 1)->gain_ns, model_true_gain(pinning, 1 << 1), report);
    assert_int_equal(finding_at(report, 1)->gain_low_ns, finding_at(report, 1)->gain_ns);
}

static void prefetch(struct model *run, int step)
{
    (void)step;
    model_download(run, 2, SECOND, 4096);
}

static void prefetching(struct model *run)
{
    loop_with(run, prefetch);
}

static void a_thread_that_only_copies_makes_the_gain_a_range(void **state)
{
    prefetching(&model);
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_near(finding_at(report, 1)->gain_ns, model_true_gain(prefetching, 1 << 1), report);
    assert_in_range(finding_at(report, 1)->gain_low_ns, 0, 1000 * US);
    assert_true(has_warning(report, "keep pace"));
}

/* The producer is the slower one: the main thread sleeps until each of its copies is done. */
static void starved(struct model *run)
{
    for (int i = 0; i < STEPS; i++) {
        model_switch_thread(run, MAIN);
        model_launch(run, "kernel", FIRST, 1000);
        int64_t launched = run->now_ns;
        model_stream_sync(run, 1, FIRST);
        model_switch_thread(run, HELPER);
        run->now_ns = launched + 100 * US;
        model_record(run, 0, SECOND);
        model_work(run, 3000);
        model_download(run, 2, SECOND, 4096);
        model_work(run, 20);
    }
}

static void a_consumer_gains_nothing_while_its_producer_is_slower(void **state)
{
    starved(&model);
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_int_equal(finding_at(report, 1)->gain_ns, 0);
}

static void fork_and_join(struct model *run, bool main_calls)
{
    for (int i = 0; i < STEPS; i++) {
        model_switch_thread(run, MAIN);
        if (main_calls)
            model_launch(run, "reset", LEGACY, 5);
        int64_t forked = run->now_ns, joined = 0;
        for (uint32_t worker = 0; worker < 2; worker++) {
            model_switch_thread(run, 1000 + 2 * i + (int)worker);
            run->now_ns = forked + (20 + 3 * worker) * US;
            model_launch(run, "part", FIRST + worker, worker ? 2400 : 3000);
            model_stream_sync(run, 1 + worker, FIRST + worker);
            joined = run->now_ns > joined ? run->now_ns : joined;
        }
        run->now_ns = joined + 2000 * US;
    }
    model_switch_thread(run, 999);
    model_launch(run, "last", LEGACY, 5);
}

static void silent_main(struct model *run)
{
    fork_and_join(run, false);
}

static void calling_main(struct model *run)
{
    fork_and_join(run, true);
}

static void work_after_a_join_follows_the_slowest_worker(void **state)
{
    void (*const programs[])(struct model *) = {silent_main, calling_main};

    for (size_t i = 0; i < 2; i++) {
        if (i > 0)
            model_start(&model);
        programs[i](&model);
        tc_report_free(*state);
        struct tc_report *report = *state = model_report(&model, NULL);

        assert_near(finding_at(report, 1)->gain_ns, model_true_gain(programs[i], 1 << 1), report);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        MODEL_TEST(a_thread_that_allocates_and_queries_holds_nothing_up),
        MODEL_TEST(a_thread_that_only_copies_makes_the_gain_a_range),
        MODEL_TEST(a_consumer_gains_nothing_while_its_producer_is_slower),
        MODEL_TEST(work_after_a_join_follows_the_slowest_worker),
    };

    return cmocka_run_group_tests_name("threads", tests, NULL, NULL);
}
