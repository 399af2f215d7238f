/* A run gets the same answer however it is cut. TRACECP_TEST_SEEDS sets how many are tried. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/unit/model.h"
#include "tracecp/parts.h"

#include <cmocka.h>

#define TOLD_BYTES 128
#define SEEDS 6
#define EVENTS 100000
#define ACCURATE_FROM 30000
#define TOLERANCE_PART 200

typedef void program(void);

static uint64_t seed, dice;

static uint32_t random_from(uint64_t *state, uint32_t limit)
{
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)(*state >> 33) % limit;
}

static uint32_t events(void)
{
    return model.trace->calls.count + model.trace->ops.count + model.trace->spans.count;
}

static void wait_at(uint32_t line, uint32_t stream, uint32_t event)
{
    if (line % 6 == 0)
        model_item(&model, line, stream);
    else if (line % 6 == 1)
        model_download(&model, line, stream, 4096);
    else if (line % 6 == 2)
        model_stream_sync(&model, line, stream);
    else if (line % 6 == 3)
        model_event_sync(&model, line, event);
    else if (line % 6 == 4)
        model_device_sync(&model, line);
    else
        model_free(&model, line);
}

/* The same actions each time, whose lengths vary a little. Either side may be the slower. */
static void random_step(uint64_t shape, uint32_t first_line)
{
    uint32_t streams = 1 + random_from(&shape, MODEL_STREAMS), waits = random_from(&shape, 4);
    uint32_t on_device = 10U << random_from(&shape, 6), on_host = 10U << random_from(&shape, 6);
    uint32_t actions = 20U << random_from(&shape, 6);
    char kernel[16];

    for (uint32_t i = 0; i < actions; i++) {
        uint32_t stream = random_from(&shape, streams), event = random_from(&shape, MODEL_EVENTS);
        uint32_t choice = random_from(&shape, 20),
                 share = random_from(&shape, 100) + random_from(&dice, 20);

        snprintf(kernel, sizeof kernel, choice == 0 ? "ncclKernel%u" : "kernel%u",
                 first_line * 1000 + i);
        if (random_from(&shape, actions) < waits)
            wait_at(first_line + random_from(&shape, 6), stream, event);
        else if (choice < 11)
            model_launch(&model, kernel, stream, 1 + on_device * share / 60);
        else if (choice < 16)
            model_work(&model, on_host * share / 60);
        else if (choice < 18)
            model_record(&model, event, stream);
        else
            model_stream_wait(&model, stream, event);
    }
}

static void set_up(void)
{
    model_call(&model, "cudaMalloc", 25, 90000);
    model_call(&model, "cuModuleLoadData", 26, 30000);
    model_launch(&model, "initialize", LEGACY, 500);
    model_download(&model, 27, LEGACY, 1 << 20);
}

static void loop_until(uint32_t count, uint32_t first_line, bool has_ranges)
{
    char name[32];

    for (uint32_t step = 0; events() < count; step++) {
        int64_t start_us = (model.now_ns + US - 1) / US;

        model.now_ns = start_us * US;
        random_step(seed, first_line);
        if (random_from(&dice, 50) == 0)
            model_work(&model, 5000 + random_from(&dice, 20000));
        model_work(&model, 2);
        snprintf(name, sizeof name, "step %u", step);
        if (has_ranges)
            model_span(&model, TC_SPAN_RANGE, name, start_us, model.now_ns / US);
    }
}

static void random_loop(void)
{
    set_up();
    loop_until(EVENTS, 1, seed % 2);
    model_device_sync(&model, 30);
}

static struct tc_report *report_on(program *run, struct tc_options options, uint64_t part_events)
{
    struct tc_error error;

    model_start(&model);
    dice = seed;
    run();
    options.part_events = part_events;
    options.threads = 3;
    struct tc_report *report =
        tc_report_on(tc_events_of_trace(model.trace, &error), &options, &error);
    if (!report)
        fail_msg("%s", error.message);
    return report;
}

static const struct tc_notice *notice_of(const struct tc_report *report, enum tc_notice_code code)
{
    for (uint32_t i = 0; i < report->notices.count; i++)
        if (report->notices.at[i].code == code)
            return &report->notices.at[i];
    return NULL;
}

static const struct tc_finding *same_site(const struct tc_report *report,
                                          const struct tc_finding *finding)
{
    for (uint32_t i = 0; i < report->findings.count; i++)
        if (strcmp(report->findings.at[i].site, finding->site) == 0)
            return &report->findings.at[i];
    return NULL;
}

#define EQUAL(field) assert_int_equal(whole->field, cut->field)

static void assert_same_operations(const struct tc_report *all, const struct tc_report *parts)
{
    assert_int_equal(all->operations.count, parts->operations.count);
    for (uint32_t i = 0; i < all->operations.count; i++) {
        const struct tc_operation *whole = &all->operations.at[i],
                                  *cut = operation_named(parts, whole->name);

        EQUAL(count);
        EQUAL(total_ns);
        EQUAL(self_ns);
    }
}

static void assert_same_waits(const struct tc_report *all, const struct tc_report *parts)
{
    for (uint32_t i = 0; i < all->findings.count + parts->findings.count; i++) {
        bool is_wholes = i < all->findings.count;
        const struct tc_finding *whole =
            is_wholes ? &all->findings.at[i] : &parts->findings.at[i - all->findings.count];
        const struct tc_finding *cut = same_site(is_wholes ? parts : all, whole);

        /* Whether a free is worth listing goes by its gain. */
        if (!cut) {
            assert_int_equal(whole->kind, TC_IMPLICIT_SYNC);
            continue;
        }
        EQUAL(count);
        EQUAL(final_count);
        EQUAL(step_count);
        EQUAL(blocked_ns);
        EQUAL(worst_start_ns);
    }
}

static void assert_same_counts(const struct tc_report *whole, const struct tc_report *cut)
{
    int64_t path_ns = 0;

    assert_null(notice_of(whole, TC_NOTICE_ANALYZED_IN_PARTS));
    assert_non_null(notice_of(cut, TC_NOTICE_ANALYZED_IN_PARTS));
    assert_memory_equal(&whole->counts, &cut->counts, sizeof whole->counts);
    EQUAL(window_ns);
    EQUAL(complete);
    EQUAL(device_busy_ns);
    EQUAL(busiest_stream_ns);
    EQUAL(communication_ns);
    EQUAL(steps.count);
    EQUAL(steps.warmup_count);
    EQUAL(steps.step_ns);
    EQUAL(steps.p99_ns);
    EQUAL(steps.slowest_count);
    EQUAL(steps.slowest[0].index);
    for (int i = 0; i < TC_CATEGORY_COUNT; i++)
        path_ns += cut->by_category[i];
    assert_int_equal(path_ns, cut->window_ns);
    assert_same_operations(whole, cut);
    assert_same_waits(whole, cut);
    assert_int_equal(whole->notices.count + 1, cut->notices.count);
    for (uint32_t i = 0; i < whole->notices.count; i++)
        assert_string_equal(whole->notices.at[i].text,
                            notice_of(cut, whole->notices.at[i].code)->text);
}

static void assert_near(const char *what, int64_t whole, int64_t cut, int64_t window_ns)
{
    if (whole == TC_UNKNOWN || cut == TC_UNKNOWN ? whole != cut
                                                 : llabs(whole - cut) > window_ns / TOLERANCE_PART)
        fail_msg("seed %d: %s is %.2f%% of the run, but in parts %.2f%%", (int)seed, what,
                 100 * (double)whole / (double)window_ns, 100 * (double)cut / (double)window_ns);
}

#define NEAR(field) assert_near(#field, whole->field, cut->field, window_ns)

static void assert_same_gains(const struct tc_report *all, const struct tc_report *parts)
{
    int64_t window_ns = all->window_ns;

    for (uint32_t i = 0; i < all->findings.count; i++) {
        const struct tc_finding *whole = &all->findings.at[i], *cut = same_site(parts, whole);

        if (!cut)
            continue;
        NEAR(gain_ns);
        NEAR(gain_low_ns);
        NEAR(potential_ns);
        assert_near("its fix's gain", all->fixes.at[whole->fix].gain_ns,
                    parts->fixes.at[cut->fix].gain_ns, window_ns);
    }
}

static void assert_same_answer(const struct tc_report *whole, const struct tc_report *cut)
{
    int64_t window_ns = whole->window_ns, steps = TC_MAX(tc_steady_count(&whole->steps), 1);

    for (int i = 0; i < TC_CATEGORY_COUNT; i++)
        assert_near(tc_category_name(i), whole->by_category[i], cut->by_category[i], window_ns);
    NEAR(floor_ns);
    NEAR(joint_gain_ns);
    NEAR(joint_gain_low_ns);
    NEAR(verdict.host_gain_ns);
    NEAR(verdict.device_gain_ns);
    assert_true(whole->verdict.bound == cut->verdict.bound ||
                whole->verdict.also == cut->verdict.bound);
    EQUAL(steps.have_own_verdict);
    assert_same_gains(whole, cut);
    EQUAL(stalls.count);
    for (uint32_t i = 0; i < whole->stalls.count; i++)
        NEAR(stalls.at[i].gain_ns);
    for (uint32_t i = 0; i < whole->what_ifs.count; i++) {
        EQUAL(what_ifs.at[i].matches);
        NEAR(what_ifs.at[i].window_ns);
    }
    window_ns /= steps;
    NEAR(steps.mean_step_ns);
    NEAR(steps.mean_floor_ns);
    NEAR(steps.joint_step_gain_ns);
}

/* Returns the report of the parts. */
static struct tc_report *check(program *run, struct tc_options options, uint64_t part_events)
{
    struct tc_report *whole = report_on(run, options, UINT32_MAX);
    struct tc_report *cut = report_on(run, options, part_events);

    assert_same_counts(whole, cut);
    if (part_events >= ACCURATE_FROM)
        assert_same_answer(whole, cut);
    tc_report_free(whole);
    return cut;
}

static void random_loops_get_the_wholes_answer(void **state)
{
    const struct tc_what_if what_ifs[] = {{"kernel100", .factor = 0.5}, {"nothing", .factor = 2}};
    const char *wanted = getenv("TRACECP_TEST_SEEDS");

    (void)state;
    for (seed = 0; seed < (wanted ? strtoull(wanted, NULL, 10) : SEEDS); seed++) {
        uint64_t sizes = seed;

        tc_report_free(check(random_loop,
                             (struct tc_options){.what_ifs = what_ifs, TC_LENGTH(what_ifs)},
                             seed % 3 == 2 ? 5000 + random_from(&sizes, 25000)
                                           : ACCURATE_FROM + random_from(&sizes, 20000)));
    }
}

static void short_loop(void)
{
    set_up();
    loop_until(300, 1, true);
    model_device_sync(&model, 30);
}

static void parts_of_any_size_give_the_same_counts(void **state)
{
    (void)state;
    for (seed = 0; seed < 12; seed++)
        tc_report_free(check(short_loop, (struct tc_options){0}, 1 + seed * seed));
}

static void plain_steps(uint32_t count)
{
    while (events() < count) {
        model_work(&model, 300);
        model_launch(&model, "forward", FIRST, 200);
        model_launch(&model, "backward", FIRST, 200);
        model_item(&model, 1, FIRST);
    }
}

/* The first look is at a quarter and at three quarters of the run. */
static void masking_waits_in_the_middle(void)
{
    plain_steps(48000);
    while (events() < 52000) {
        model_work(&model, 3000);
        model_launch(&model, "forward", FIRST, 3000);
        model_stream_sync(&model, 2, FIRST);
        model_device_sync(&model, 3);
    }
    plain_steps(EVENTS);
}

static void sites_that_the_first_look_misses_are_grouped(void **state)
{
    const struct tc_report *report = *state =
        check(masking_waits_in_the_middle, (struct tc_options){0}, ACCURATE_FROM);

    assert_int_equal(finding_at(report, 2)->fix, finding_at(report, 3)->fix);
    assert_true(report->fixes.at[finding_at(report, 2)->fix].gain_ns > report->window_ns / 10);
}

/* The queue is full, so each launch is slow, as one that loads its kernel is. */
static void rare_kernel_in_a_full_queue(void)
{
    for (int i = 0; events() < EVENTS; i++) {
        model_launch(&model, i % 15000 == 0 ? "rare" : "common", FIRST, 500);
        if (i == 40000)
            model_call(&model, "cudaMalloc", 4, 900000);
    }
}

static void a_kernel_is_new_only_once(void **state)
{
    const struct tc_report *report = *state =
        check(rare_kernel_in_a_full_queue, (struct tc_options){0}, ACCURATE_FROM);

    assert_int_equal(report->stalls.count, 1);
    assert_string_equal(report->stalls.at[0].api, "cudaMalloc");
}

static void long_phase_without_calls(void)
{
    plain_steps(20000);
    for (int64_t us = model.now_ns / US + 1; events() < 90000; us += 100) {
        model_span(&model, TC_SPAN_OPERATOR, "aten::add", us, us + 90);
        model.now_ns = (us + 100) * US;
    }
    plain_steps(110000);
}

static void a_gap_longer_than_a_part_is_replayed_whole(void **state)
{
    const struct tc_report *report = *state =
        check(long_phase_without_calls, (struct tc_options){0}, ACCURATE_FROM);

    assert_string_equal(report->steps.slowest[0].cause, "aten::add");
}

static void loses_its_kernels_for_a_while(void)
{
    plain_steps(60000);
    uint32_t kept = model.trace->ops.count;
    plain_steps(60000 + (uint32_t)seed);
    model.trace->ops.count = kept;
    plain_steps(EVENTS);
}

static void lost_work_is_weighed_against_the_whole_run(void **state)
{
    seed = 1000;
    struct tc_report *little =
        check(loses_its_kernels_for_a_while, (struct tc_options){0}, ACCURATE_FROM);
    assert_non_null(notice_of(little, TC_NOTICE_SOME_WORK_LOST));
    assert_true(tc_report_has_gains(little));
    tc_report_free(little);
    seed = 5000;
    *state = check(loses_its_kernels_for_a_while, (struct tc_options){0}, ACCURATE_FROM);
    assert_false(tc_report_has_gains(*state));
}

static void options_choose_the_same_window(void **state)
{
    const struct tc_options windows[] = {
        {.from_ns = 1000000 * US, .to_ns = 7000000 * US},
        {.last_ns = 4000000 * US, .step = "kernel1001"},
        {.range = "step 1*"},
    };

    (void)state;
    seed = 1;
    for (size_t i = 0; i < TC_LENGTH(windows); i++)
        tc_report_free(check(random_loop, windows[i], ACCURATE_FROM));
}

static bool follow(const struct tc_part_view *part, void *reached_ns)
{
    int64_t *reached = reached_ns;

    *reached =
        *reached == part->origin_ns + part->own.start_ns ? part->origin_ns + part->own.end_ns : -1;
    return *reached >= 0;
}

static void parts_are_visited_once_and_in_order(void **state)
{
    int64_t reached_ns = 0;
    const struct tc_report *report = *state =
        report_on(masking_waits_in_the_middle,
                  (struct tc_options){.visit_part = follow, .context = &reached_ns}, 20000);

    assert_int_equal(reached_ns, report->window_ns);
}

static void a_failure_in_one_part_ends_all(void **state)
{
    int64_t out_of_step = 1;
    struct tc_options options = {.visit_part = follow, 5000, 3, &out_of_step};
    struct tc_error error;

    (void)state;
    model_start(&model);
    plain_steps(40000);
    assert_null(tc_report_on(tc_events_of_trace(model.trace, &error), &options, &error));
    assert_non_null(strstr(error.message, "not enough memory"));
}

static bool dawdle(const struct tc_part_view *part, void *told)
{
    (void)told;
    if (part->origin_ns + part->own.start_ns == 0)
        sleep(2);
    return true;
}

static void note_first(const char *text, void *told)
{
    if (!*(char *)told)
        snprintf(told, TOLD_BYTES, "%s", text);
}

static void plain_run(void)
{
    plain_steps(8000);
}

static void long_work_tells_the_time_left(void **state)
{
    char told[TOLD_BYTES] = "";

    *state = report_on(plain_run,
                       (struct tc_options){.progress = note_first, dawdle, .context = told}, 2100);
    assert_non_null(strstr(told, " events: 25%, about "));
    assert_non_null(strstr(told, " left"));
}

#define TEST(test) cmocka_unit_test_teardown(test, model_tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(random_loops_get_the_wholes_answer),
        TEST(parts_of_any_size_give_the_same_counts),
        TEST(sites_that_the_first_look_misses_are_grouped),
        TEST(a_kernel_is_new_only_once),
        TEST(a_gap_longer_than_a_part_is_replayed_whole),
        TEST(lost_work_is_weighed_against_the_whole_run),
        TEST(options_choose_the_same_window),
        TEST(parts_are_visited_once_and_in_order),
        TEST(long_work_tells_the_time_left),
        TEST(a_failure_in_one_part_ends_all),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
