/* Launches by line, the region for a CUDA graph, and the phases of a step. */
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include "tests/unit/sampled.h"
#include "tracecp/report_parts.h"

#include <cmocka.h>

#define STEPS 200
#define FORWARD "/app.py:11:main " TORCH "nn/modules/module.py:5:_call_impl "
#define BACKWARD "/app.py:13:main " TORCH "_tensor.py:6:backward"

static void launches_with_no_stack_go_by_their_place_in_the_step(void **state)
{
    for (int i = 0; i < STEPS; i++) {
        bool is_seen = i % 50 == 25;

        launch_at(&model, is_seen ? "/app.py:1:main" : NULL, "add", 10);
        launch_at(&model, is_seen ? "/app.py:2:main" : NULL, "gemm", 500);
        for (int k = 0; k < 3; k++)
            launch_at(&model, is_seen ? "/app.py:3:main" : NULL, "add", 20);
        model_stream_sync(&model, 20, FIRST);
    }
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_int_equal(report->launch_sites.at[0].place.line, 2);
    assert_string_equal(report->launch_sites.at[0].kernels[0].name, "gemm");
    assert_int_equal(launch_site_at(report, 2)->device_on_path_ns, STEPS * (500 * US));
    assert_int_equal(launch_site_at(report, 2)->host_ns, STEPS * (7 * US));
    assert_near(launch_site_at(report, 1)->launches, STEPS, 1);
    assert_near(launch_site_at(report, 3)->launches, 3 * STEPS, 1);
    assert_non_null(strstr(report->steps.verdict.next_step, "from /app.py:2"));
}

static void launch_many(struct model *run, const char *frames, const char *kernel, int count)
{
    for (int i = 0; i < count; i++) {
        spend(run, frames, TC_ACTIVITY_COMPUTING, 30);
        launch_at(run, frames, kernel, 2);
    }
}

/* The backward pass runs on a thread that has no frame of the user's. */
static void train(struct model *run, bool reads_back)
{
    sampled_start(run);
    for (int i = 0; i < STEPS; i++) {
        launch_at(run, FORWARD "/model.py:3:forward", "embed", 2);
        launch_many(run, FORWARD "/model.py:4:forward", "linear", 19);
        if (reads_back) {
            model_stream_sync(run, 20, FIRST);
            run->trace->calls.at[run->trace->calls.count - 1].stack =
                stack_named(run, "/app.py:12:main");
        }
        int64_t asked = run->now_ns;
        model_switch_thread(run, 101);
        launch_many(run, TORCH "autograd/function.py:1:apply", "gradient", 30);
        was_at(run, 100, BACKWARD, TC_ACTIVITY_LOCK, asked);
        model_switch_thread(run, 100);
        launch_many(run, "/app.py:14:main " TORCH "optim/sgd.py:8:step", "update", 10);
    }
}

static void a_step_is_split_into_its_phases(void **state)
{
    train(&model, false);
    struct tc_report *report = *state = model_report(&model, NULL);
    int64_t steps = tc_steady_count(&report->steps);

    assert_int_equal(launch_site_at(report, 13)->launches, STEPS * 30);
    assert_near(report->phases[TC_PHASE_FORWARD].launches, steps * 20, 1);
    assert_near(report->phases[TC_PHASE_BACKWARD].launches, steps * 30, 1);
    assert_near(report->phases[TC_PHASE_OPTIMIZER].launches, steps * 10, 1);
    assert_near(report->phases[TC_PHASE_BACKWARD].host_on_path_ns / steps, 30 * (37 * US), 40 * US);
    assert_int_equal(report->steps.verdict.bound, TC_BOUND_LAUNCHES);
}

static void the_region_is_the_lines_that_launch_and_is_the_first_fix(void **state)
{
    train(&model, false);
    struct tc_report *report = *state = model_report(&model, NULL);
    const struct tc_graph_region *region = &report->graph_region;
    struct tc_ranking ranking = tc_rank_changes(report);

    assert_string_equal(tc_region_name(region).text, "/app.py:11-14");
    assert_int_equal(region->wait_sites.count, 0);
    assert_near(region->gain_ns, report->window_ns - report->floor_ns, report->window_ns / 50);
    assert_int_equal(ranking.count, 1);
    assert_int_equal(ranking.at[0].kind, TC_RANKED_REGION);
}

static void a_wait_inside_the_region_is_named(void **state)
{
    sampled_start(&model);
    for (int i = 0; i < STEPS; i++) {
        launch_at(&model, "/app.py:10:main", "embed", 2);
        launch_many(&model, "/app.py:11:main", "a", 10);
        model_stream_sync(&model, 20, FIRST);
        model.trace->calls.at[model.trace->calls.count - 1].stack =
            stack_named(&model, "/app.py:12:main");
        launch_many(&model, "/app.py:13:main", "b", 10);
    }
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_int_equal(report->graph_region.wait_sites.count, 1);
    assert_non_null(strstr(report->graph_region.advice, "the wait at /app.py:12"));
}

static void the_region_shrinks_to_most_launches_if_that_avoids_the_waits(void **state)
{
    train(&model, true);
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_string_equal(tc_region_name(&report->graph_region).text, "/app.py:13");
    assert_int_equal(report->graph_region.wait_sites.count, 0);
}

static void loading_and_evaluating_do_not_widen_the_region(void **state)
{
    sampled_start(&model);
    for (int i = 1; i <= STEPS; i++) {
        spend(&model, "/app.py:9:main " TORCH "utils/data/dataloader.py:7:__next__",
              TC_ACTIVITY_LOCK, 300);
        launch_at(&model, "/app.py:9:main", "normalize", 2);
        launch_at(&model, "/app.py:10:main", "embed", 2);
        launch_many(&model, "/app.py:11:main", "a", 10);
        launch_many(&model, "/app.py:12:main", "b", 10);
        if (i % 20 == 0)
            launch_many(&model, "/app.py:18:main", "c", 40);
    }
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_string_equal(tc_region_name(&report->graph_region).text, "/app.py:10-12");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        MODEL_TEST(launches_with_no_stack_go_by_their_place_in_the_step),
        MODEL_TEST(a_step_is_split_into_its_phases),
        MODEL_TEST(the_region_is_the_lines_that_launch_and_is_the_first_fix),
        MODEL_TEST(a_wait_inside_the_region_is_named),
        MODEL_TEST(loading_and_evaluating_do_not_widen_the_region),
        MODEL_TEST(the_region_shrinks_to_most_launches_if_that_avoids_the_waits),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
