/* Host time by line, against the model run again without each line. */
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include "tests/unit/sampled.h"
#include "tracecp/report_parts.h"

#include <cmocka.h>

#define STEPS 400
#define COMPUTING TC_ACTIVITY_COMPUTING

/* Line 1 is hidden behind the kernel. Lines 2 and 3 are not, and each is shorter than a look. */
static void loop_without(struct model *run, uint32_t skipped)
{
    sampled_start(run);
    for (int i = 0; i < STEPS; i++) {
        launch_at(run, "/app.py:9:main", "step", 3000);
        spend(run, "/app.py:1:main", COMPUTING, skipped == 1 ? 0 : 2500);
        model_item(run, 20, FIRST);
        spend(run, "/app.py:2:main", COMPUTING, skipped == 2 ? 0 : 600);
        spend(run, "/app.py:3:main", TC_ACTIVITY_IO, skipped == 3 ? 0 : 250);
    }
    launch_at(run, "/app.py:9:main", "step", 3000);
}

static int64_t true_gain(uint32_t line)
{
    int64_t ends[2];

    for (uint32_t i = 0; i < 2; i++) {
        static struct model run;

        model_start(&run);
        loop_without(&run, i ? line : 0);
        ends[i] = model_end_ns(&run);
        tc_trace_free(run.trace);
    }
    return ends[0] - ends[1];
}

static void each_line_gains_what_removing_it_does(void **state)
{
    loop_without(&model, 0);
    struct tc_report *report = *state = model_report(&model, NULL);
    const struct tc_host_site *hidden = host_site_at(report, 1, COMPUTING);
    int64_t percent = report->window_ns / 100;

    assert_int_equal(hidden->total_ns, STEPS * (2500 * US));
    assert_int_equal(hidden->on_path_ns, 0);
    assert_int_equal(hidden->gain_ns, true_gain(1));
    assert_false(hidden->worth_fixing);
    assert_near(host_site_at(report, 2, COMPUTING)->gain_ns, true_gain(2), 2 * percent);
    assert_near(host_site_at(report, 3, TC_ACTIVITY_IO)->gain_ns, true_gain(3), 2 * percent);
    assert_int_equal(report->host_sites.at[0].place.line, 2);
}

static void a_gain_stops_where_the_gpu_takes_over(void **state)
{
    sampled_start(&model);
    for (int i = 0; i < STEPS; i++) {
        spend(&model, "/app.py:2:main", COMPUTING, 5000);
        launch_at(&model, "/app.py:9:main", "step", 4000);
    }
    struct tc_report *report = *state = model_report(&model, NULL);
    const struct tc_host_site *site = host_site_at(report, 2, COMPUTING);

    assert_int_equal(site->on_path_ns, (STEPS - 1) * (5000 * US));
    assert_near(site->gain_ns, (STEPS - 1) * (1006 * US), 10 * US);
}

static void a_rare_long_pause_does_not_take_the_short_gaps_around_it(void **state)
{
    sampled_start(&model);
    for (int i = 1; i < 20000; i++) {
        launch_at(&model, "/app.py:9:main", "tiny", 1);
        spend(&model, "/app.py:9:main", COMPUTING, 20);
        if (i % 100 == 0)
            spend(&model, "/app.py:4:main", TC_ACTIVITY_IO, 4000);
    }
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_near(host_site_at(report, 4, TC_ACTIVITY_IO)->total_ns, 199 * (4000 * US), 5000 * US);
    assert_true(host_site_at(report, 9, COMPUTING)->is_launching);
}

static void the_stack_tells_a_loader_from_a_lock_and_it_comes_first(void **state)
{
    sampled_start(&model);
    launch_at(&model, "/app.py:8:main", "init", 10);
    spend(&model, "/app.py:2:main " TORCH "_dynamo/convert_frame.py:9:compile", COMPUTING, 3000000);
    for (int i = 0; i < 50; i++) {
        spend(&model, "/app.py:5:main " TORCH "utils/data/dataloader.py:70:_get_data",
              TC_ACTIVITY_LOCK, 4000);
        launch_at(&model, "/app.py:9:main", "step", 6000);
        model_item(&model, 20, FIRST);
    }
    struct tc_report *report = *state = model_report(&model, NULL);
    struct tc_ranking ranking = tc_rank_changes(report);

    assert_ptr_equal(host_site_at(report, 5, TC_ACTIVITY_DATA_LOADER), report->host_sites.at);
    assert_non_null(strstr(report->host_sites.at[0].advice, "num_workers"));
    assert_false(host_site_at(report, 2, TC_ACTIVITY_COMPILING)->worth_fixing);
    assert_int_equal(ranking.count, 2);
    assert_true(ranking.at[0].value_ns >= ranking.at[1].value_ns);
    assert_non_null(strstr(report->steps.verdict.text, "waiting for data at /app.py:5"));
}

#define BACKWARD TORCH "autograd/graph.py:9:_engine_run_backward"

static const struct tc_report *report_on_locks_at(const char *backward, void **state)
{
    sampled_start(&model);
    for (int i = 0; i < 60; i++) {
        launch_at(&model, backward, "step", 100);
        spend(&model, backward, TC_ACTIVITY_LOCK, 500);
    }
    launch_at(&model, backward, "step", 100);
    return *state = model_report(&model, NULL);
}

static void waiting_for_autograd_is_the_cost_of_the_backward_pass(void **state)
{
    const struct tc_report *report = report_on_locks_at("/app.py:6:main " BACKWARD, state);

    assert_int_equal(report->host_sites.count, 1);
    assert_true(host_site_at(report, 6, COMPUTING)->is_launching);
}

static void so_it_is_where_a_package_calls_backward(void **state)
{
    const struct tc_report *report = report_on_locks_at(
        "/app.py:6:main /venv/site-packages/trainer/loop.py:3:backward " BACKWARD, state);

    assert_int_equal(report->host_sites.count, 1);
    assert_true(host_site_at(report, 6, COMPUTING)->is_launching);
}

static void a_lock_in_a_hook_of_the_backward_pass_is_a_lock(void **state)
{
    const struct tc_report *report = report_on_locks_at(
        "/app.py:6:main " BACKWARD " /venv/site-packages/logger/hooks.py:3:record", state);

    assert_true(host_site_at(report, 6, TC_ACTIVITY_LOCK)->worth_fixing);
}

static void a_sample_with_a_wild_time_changes_nothing_else(void **state)
{
    static const int64_t wild[][2] = {
        {TC_NO_TIME, 0}, {INT64_MAX, INT64_MAX}, {0, TC_NO_TIME}, {INT64_MIN + 1, INT64_MIN + 1}};

    sampled_start(&model);
    for (size_t i = 0; i < 30; i++) {
        launch_at(&model, "/app.py:5:main", "step", 100);
        spend(&model, "/app.py:6:main", TC_ACTIVITY_SLEEPING, 5000);
        if (i < TC_LENGTH(wild)) {
            struct tc_sample *last = &model.trace->samples.at[model.trace->samples.count - 1];

            last->start_ns = wild[i][0];
            last->end_ns = wild[i][1];
        }
    }
    launch_at(&model, "/app.py:5:main", "step", 100);
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_in_range(host_site_at(report, 6, TC_ACTIVITY_SLEEPING)->total_ns, 26 * 5000000,
                    31 * 5000000);
}

static void one_long_stretch_at_a_launching_line_is_no_launching(void **state)
{
    sampled_start(&model);
    launch_at(&model, "/app.py:6:main", "first", 100);
    int64_t from = model.now_ns;
    model_work(&model, 500000);
    was_at(&model, model.trace->threads.at[model.thread].id, "/app.py:6:main", COMPUTING, from);
    launch_at(&model, "/app.py:6:main", "second", 100);
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_false(host_site_at(report, 6, COMPUTING)->is_launching);
}

static void garbage_collection_is_one_site_wherever_it_strikes(void **state)
{
    sampled_start(&model);
    for (int i = 0; i < 60; i++) {
        launch_at(&model, "/app.py:9:main", "step", 100);
        spend(&model, i % 3 ? "/app.py:2:main" : "/app.py:3:main", TC_ACTIVITY_GC, 5000);
    }
    launch_at(&model, "/app.py:9:main", "step", 100);
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_int_equal(report->host_sites.count, 1);
    assert_int_equal(host_site_at(report, 2, TC_ACTIVITY_GC)->total_ns, 60 * (5000 * US));
}

#define TRAINER "/app.py:7:main /venv/site-packages/hub/trainer.py:"

static void inside_a_packages_loop_each_line_that_launches_nothing_is_a_site(void **state)
{
    sampled_start(&model);
    for (int i = 0; i < 60; i++) {
        launch_at(&model, TRAINER "30:train", "step", 100);
        spend(&model, TRAINER "40:train /venv/site-packages/hub/log.py:1:format", COMPUTING, 3000);
        spend(&model, TRAINER "40:train /venv/site-packages/hub/log.py:2:write", COMPUTING, 3000);
        launch_at(&model, TRAINER "45:train", "other", 100);
        spend(&model, TRAINER "50:train", COMPUTING, 2000);
    }
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_int_equal(report->host_sites.at[0].library.line, 40);
    assert_int_equal(report->host_sites.at[0].total_ns, 60 * (6000 * US));
    assert_int_equal(report->host_sites.at[1].library.line, 50);
    assert_int_equal(report->host_sites.at[1].place.line, 7);
}

static struct tc_report *report_on_a_package_that_waits(const char *where)
{
    sampled_start(&model);
    for (int i = 0; i < 60; i++) {
        launch_at(&model, TRAINER "30:train", "step", 100);
        spend(&model, where, TC_ACTIVITY_LOCK, 3000);
    }
    return model_report(&model, NULL);
}

static void a_wait_inside_a_packages_loop_is_shown_at_the_packages_line(void **state)
{
    struct tc_report *report = *state = report_on_a_package_that_waits(TRAINER "40:train");
    char text[1 << 14] = "";
    FILE *out = fmemopen(text, sizeof text - 1, "w");

    tc_report_write_text(report, out, (struct tc_text_style){0});
    fclose(out);
    assert_non_null(strstr(text, "via hub/trainer.py:40 in train"));
    assert_non_null(strstr(text, "hub/trainer.py:40: waiting for a lock"));
    assert_non_null(strstr(report->host_sites.at[0].advice, "--idle trainer.py:40."));
}

static void waiting_for_a_tokenizers_thread_pool_is_computing(void **state)
{
    struct tc_report *report = *state = report_on_a_package_that_waits(
        TRAINER "40:train /venv/site-packages/tokenizers/latch.rs:9:_RNvNt10rayon_core5latch");

    assert_int_equal(report->host_sites.at[0].activity, COMPUTING);
    assert_int_equal(report->host_sites.at[0].library.line, 40);
}

static void a_line_that_stalls_in_many_layers_is_one_stall(void **state)
{
    sampled_start(&model);
    for (int i = 0; i < 60; i++) {
        char frames[100];

        launch_at(&model, TRAINER "30:train", "step", 100);
        model_item(&model, 20, FIRST);
        spend(&model, TRAINER "30:train", COMPUTING, 1000);
        snprintf(frames, sizeof frames, TRAINER "%d:layer", 100 + i);
        if (i >= 20 && i < 50)
            model_call(&model, "cudaMalloc", 0, 520)->stack = stack_named(&model, frames);
    }
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_int_equal(report->stalls.count, 1);
    assert_int_equal(report->stalls.at[0].count, 30);
    assert_int_equal(report->stalls.at[0].gain_ns, 30 * (500 * US));
    assert_true(report->stalls.at[0].worth_fixing);
}

static const char *summary_with_waits_of(int64_t set_up_us, int64_t kernel_us, void **state)
{
    static char text[1 << 12];
    FILE *out = fmemopen(text, sizeof text - 1, "w");

    sampled_start(&model);
    model_launch(&model, "load", FIRST, set_up_us);
    model_item(&model, 20, FIRST);
    model_work(&model, 50000);
    for (int i = 0; i < 60; i++) {
        launch_at(&model, "/app.py:9:main", "step", kernel_us);
        model_item(&model, 21, FIRST);
        spend(&model, "/app.py:1:main", TC_ACTIVITY_IO, 3000);
        spend(&model, "/app.py:2:main", TC_ACTIVITY_SLEEPING, 2000);
    }
    struct tc_report *report = *state = model_report(&model, NULL);

    tc_report_write_summary(report, out, (struct tc_text_style){0});
    fclose(out);
    assert_true(report->fixes.at[0].worth_fixing);
    assert_non_null(strstr(text, "2. /app.py:2: sleeping"));
    return text;
}

static void a_small_wait_has_a_line_below_the_larger_fixes(void **state)
{
    assert_non_null(
        strstr(summary_with_waits_of(20000, 500, state), "Of the waits, scalar read-back"));
}

static void a_small_wait_in_the_set_up_has_none(void **state)
{
    assert_null(strstr(summary_with_waits_of(20000, 1, state), "read-back"));
}

static void a_large_one_there_has(void **state)
{
    assert_non_null(
        strstr(summary_with_waits_of(50000, 1, state), "Of the waits, scalar read-back"));
}

static void an_import_in_one_step_comes_after_what_every_step_does(void **state)
{
    sampled_start(&model);
    for (int i = 0; i < 100; i++) {
        launch_at(&model, "/app.py:9:main", "step", 100);
        spend(&model, "/app.py:2:main", TC_ACTIVITY_SLEEPING, 2000);
        if (i == 50)
            spend(&model, "/app.py:3:main", TC_ACTIVITY_IMPORTING, 300000);
    }
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_true(host_site_at(report, 3, TC_ACTIVITY_IMPORTING)->worth_fixing);
    assert_int_equal(report->host_sites.at[tc_rank_changes(report).at[0].index].place.line, 2);
}

/* The sleep takes more of the path than the loader, which is waited for once in so many steps. */
static struct tc_report *report_on_a_loader(int steps_a_wait)
{
    sampled_start(&model);
    for (int i = 1; i <= 200; i++) {
        if (i % steps_a_wait == 0)
            spend(&model,
                  "/app.py:5:main " TORCH "utils/data/dataloader.py:7:_get_data "
                  "/usr/lib/python3.12/threading.py:3:wait",
                  TC_ACTIVITY_LOCK, 2000 * (int64_t)steps_a_wait);
        launch_at(&model, "/app.py:9:main", "step", 100);
        spend(&model, "/app.py:2:main", TC_ACTIVITY_SLEEPING, 6000);
    }
    return model_report(&model, NULL);
}

static void workers_that_set_the_pace_come_before_a_larger_site(void **state)
{
    struct tc_report *report = *state = report_on_a_loader(8);

    assert_int_equal(report->host_sites.at[tc_rank_changes(report).at[0].index].place.line, 5);
    assert_non_null(strstr(report->steps.verdict.text, "until the loader's workers keep up"));
}

static void a_wait_as_each_epoch_begins_sets_no_pace(void **state)
{
    struct tc_report *report = *state = report_on_a_loader(40);

    assert_int_equal(report->host_sites.at[tc_rank_changes(report).at[0].index].place.line, 2);
    assert_non_null(strstr(report->steps.verdict.text, "sleeping at /app.py:2"));
}

static void a_what_if_takes_a_function_or_a_line(void **state)
{
    const struct tc_what_if what_ifs[] = {{"load", .factor = 0.5},
                                          {"app.py:2", .factor = 0},
                                          {"app.py:9", .factor = 0},
                                          {"pp.py:2", .factor = 0}};

    sampled_start(&model);
    for (int i = 0; i < 10; i++) {
        launch_at(&model, "/app.py:9:main", "step", 1000);
        model_item(&model, 20, FIRST);
        spend(&model, "/app.py:8:main /app.py:2:Data.load", COMPUTING, 8000);
    }
    launch_at(&model, NULL, "last", 10);
    struct tc_report *report = *state =
        model_report(&model, &(struct tc_options){.what_ifs = what_ifs, .what_if_count = 4});

    assert_int_equal(report->window_ns - report->what_ifs.at[0].window_ns, 40000 * US);
    assert_int_equal(report->window_ns - report->what_ifs.at[1].window_ns, 80000 * US);
    assert_near(report->window_ns - report->what_ifs.at[2].window_ns, 10000 * US, 100 * US);
    assert_int_equal(report->what_ifs.at[3].matches, 0);
}

static void serve(struct model *run, const char *waits_at, enum tc_activity how,
                  const char *launches_at)
{
    sampled_start(run);
    for (int request = 0; request < 8; request++) {
        for (int token = 0; token < 30; token++) {
            launch_at(run, launches_at, "decode", request == 5 && token == 7 ? 9000 : 2000);
            model_item(run, 20, FIRST);
        }
        spend(run, waits_at, how, request < 7 ? 300000 : 0);
    }
}

static void a_server_is_judged_by_its_busy_time(void **state)
{
    serve(&model, "/app.py:3:main", TC_ACTIVITY_LOCK, "/app.py:9:main");
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_int_equal(report->by_category[TC_CATEGORY_IDLE], 7 * (300000 * US));
    assert_in_range(report->joint_gain_ns, 0, 8 * 30 * (20 * US));
    assert_int_equal(report->verdict.bound, TC_BOUND_GPU);
    assert_int_equal(report->steps.verdict.bound, TC_BOUND_GPU);
    assert_near(report->steps.mean_step_ns, 2050 * US, 50 * US);
    assert_int_equal(report->steps.slowest_count, 1);
    assert_int_equal(report->steps.slowest[0].index, 5 * 30 + 7);
    assert_string_equal(report->steps.slowest[0].cause, "decode");
    assert_true(host_site_at(report, 3, TC_ACTIVITY_LOCK)->is_idle);
    assert_false(host_site_at(report, 3, TC_ACTIVITY_LOCK)->worth_fixing);
}

static void a_thread_for_each_request_is_idle_only_between_them(void **state)
{
    const int64_t listener = 1;

    sampled_start(&model);
    int64_t from = model.now_ns;
    for (int request = 0; request < 8; request++) {
        model_switch_thread(&model, 100 + request);
        for (int token = 0; token < 5; token++) {
            launch_at(&model, "/app.py:9:handle", "decode", 100);
            model_work(&model, 2000); /* between two looks */
            model_item(&model, 20, FIRST);
        }
        model_work(&model, request < 7 ? 300000 : 0);
    }
    was_at(&model, listener, "/app.py:3:main /usr/lib/python3.11/socketserver.py:233:serve_forever",
           TC_ACTIVITY_RECEIVING, from);
    struct tc_report *report = *state = model_report(&model, NULL);
    const struct tc_host_site *site = host_site_at(report, 3, TC_ACTIVITY_RECEIVING);

    assert_int_equal(report->by_category[TC_CATEGORY_IDLE], 7 * (300000 * US));
    assert_true(site->is_idle);
    assert_int_equal(site->total_ns, 7 * (300000 * US));
}

static struct tc_report *one_step_a_request(const char *idle)
{
    sampled_start(&model);
    for (int request = 0; request < 30; request++) {
        spend(&model, "/app.py:3:main", TC_ACTIVITY_LOCK, request ? 50000 : 0);
        launch_at(&model, "/app.py:9:main", "classify", 2000);
        model_item(&model, 20, FIRST);
    }
    return model_report(&model, &(struct tc_options){.idle = idle});
}

static void a_wait_that_may_be_for_requests_says_how_to_tell(void **state)
{
    struct tc_report *report = *state = one_step_a_request("app.py:4");

    assert_int_equal(report->by_category[TC_CATEGORY_IDLE], 0);
    assert_int_equal(report->notices.at[0].code, TC_NOTICE_IDLE_UNMATCHED);
    assert_non_null(strstr(report->host_sites.at[0].advice, "--idle app.py:3."));
}

static void the_user_can_name_the_wait_for_requests(void **state)
{
    struct tc_report *report = *state = one_step_a_request("app.py:3");

    assert_int_equal(report->by_category[TC_CATEGORY_IDLE], 29 * (50000 * US));
    assert_int_equal(report->steps.verdict.bound, TC_BOUND_GPU);
}

static void a_request_between_two_looks_is_not_blamed_on_the_idle_line(void **state)
{
    sampled_start(&model);
    for (int request = 0; request < 30; request++) {
        model_work(&model, request ? 50000 : 0);
        for (int i = 0; i < 8; i++) {
            launch_at(&model, "/app.py:9:main", i ? "layer" : "embed", 1);
            model_work(&model, 60);
        }
    }
    was_at(&model, model.trace->threads.at[model.thread].id, "/app.py:3:main",
           TC_ACTIVITY_RECEIVING, 0);
    struct tc_report *report = *state =
        model_report(&model, &(struct tc_options){.idle = "app.py:3"});

    assert_true(host_site_at(report, 3, TC_ACTIVITY_RECEIVING)->is_idle);
    for (uint32_t i = 0; i < report->host_sites.count; i++)
        assert_true(report->host_sites.at[i].is_idle || report->host_sites.at[i].place.line != 3);
}

static void writing_a_file_is_not_idle(void **state)
{
    serve(&model, "/app.py:3:main", TC_ACTIVITY_IO, "/app.py:9:main");
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_int_equal(report->by_category[TC_CATEGORY_IDLE], 0);
    assert_int_equal(report->steps.verdict.bound, TC_BOUND_HOST_CODE);
}

static void training_is_never_idle(void **state)
{
    serve(&model, "/app.py:3:main", TC_ACTIVITY_LOCK,
          "/app.py:9:main " TORCH "optim/adam.py:1:step");
    struct tc_report *report = *state = model_report(&model, NULL);

    assert_int_equal(report->by_category[TC_CATEGORY_IDLE], 0);
    assert_true(host_site_at(report, 3, TC_ACTIVITY_LOCK)->worth_fixing);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        MODEL_TEST(each_line_gains_what_removing_it_does),
        MODEL_TEST(a_gain_stops_where_the_gpu_takes_over),
        MODEL_TEST(a_rare_long_pause_does_not_take_the_short_gaps_around_it),
        MODEL_TEST(the_stack_tells_a_loader_from_a_lock_and_it_comes_first),
        MODEL_TEST(garbage_collection_is_one_site_wherever_it_strikes),
        MODEL_TEST(waiting_for_autograd_is_the_cost_of_the_backward_pass),
        MODEL_TEST(so_it_is_where_a_package_calls_backward),
        MODEL_TEST(a_lock_in_a_hook_of_the_backward_pass_is_a_lock),
        MODEL_TEST(a_sample_with_a_wild_time_changes_nothing_else),
        MODEL_TEST(inside_a_packages_loop_each_line_that_launches_nothing_is_a_site),
        MODEL_TEST(a_wait_inside_a_packages_loop_is_shown_at_the_packages_line),
        MODEL_TEST(waiting_for_a_tokenizers_thread_pool_is_computing),
        MODEL_TEST(a_line_that_stalls_in_many_layers_is_one_stall),
        MODEL_TEST(a_small_wait_has_a_line_below_the_larger_fixes),
        MODEL_TEST(a_small_wait_in_the_set_up_has_none),
        MODEL_TEST(a_large_one_there_has),
        MODEL_TEST(an_import_in_one_step_comes_after_what_every_step_does),
        MODEL_TEST(workers_that_set_the_pace_come_before_a_larger_site),
        MODEL_TEST(a_wait_as_each_epoch_begins_sets_no_pace),
        MODEL_TEST(a_what_if_takes_a_function_or_a_line),
        MODEL_TEST(a_server_is_judged_by_its_busy_time),
        MODEL_TEST(a_thread_for_each_request_is_idle_only_between_them),
        MODEL_TEST(a_wait_that_may_be_for_requests_says_how_to_tell),
        MODEL_TEST(the_user_can_name_the_wait_for_requests),
        MODEL_TEST(a_request_between_two_looks_is_not_blamed_on_the_idle_line),
        MODEL_TEST(one_long_stretch_at_a_launching_line_is_no_launching),
        MODEL_TEST(writing_a_file_is_not_idle),
        MODEL_TEST(training_is_never_idle),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
