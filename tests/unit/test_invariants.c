/* What must hold for every trace, on seeded random programs. model_report() checks the rest. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "tests/unit/model.h"

#include <cmocka.h>

#define SEEDS 200
#define SITES 6

static uint64_t random_state;

static uint32_t random_below(uint32_t limit)
{
    random_state = random_state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)(random_state >> 33) % limit;
}

static void wait_at(uint32_t line, uint32_t stream, uint32_t event)
{
    if (line == 1)
        model_item(&model, line, stream);
    else if (line == 2)
        model_download(&model, line, stream, 4096);
    else if (line == 3)
        model_stream_sync(&model, line, stream);
    else if (line == 4)
        model_event_sync(&model, line, event);
    else if (line == 5)
        model_device_sync(&model, line);
    else
        model_free(&model, line);
}

static void run_program(uint64_t seed, uint32_t fixed_lines)
{
    static const char *const kernels[] = {"a", "b", "c", "ncclKernel"};

    model_start(&model);
    model.fixed_lines = fixed_lines;
    random_state = seed;
    model_launch(&model, "first", LEGACY, 10);
    for (uint32_t actions = 20 + random_below(200); actions > 0; actions--) {
        uint32_t stream = random_below(MODEL_STREAMS), event = random_below(MODEL_EVENTS);
        uint32_t choice = random_below(20), length = 1 + random_below(600);

        if (choice < 8)
            model_launch(&model, kernels[choice % 4], stream, length);
        else if (choice < 13)
            model_work(&model, length);
        else if (choice < 15)
            model_record(&model, event, stream);
        else if (choice < 17)
            model_stream_wait(&model, stream, event);
        else
            wait_at(1 + length % SITES, stream, event);
    }
    model_launch(&model, "last", LEGACY, 10);
    model_device_sync(&model, 30);
}

static int64_t window_with(uint64_t seed, uint32_t fixed_lines)
{
    run_program(seed, fixed_lines);
    tc_trace_free(model.trace);
    return model_end_ns(&model);
}

static void gains_match_the_model(void **state)
{
    int64_t checked = 0;

    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        run_program(seed, 0);
        struct tc_report *report = model_report(&model, NULL);
        int64_t window = report->window_ns, tolerance = window / 200;

        assert_int_equal(window, window_with(seed, 0));
        for (uint32_t i = 0; i < report->findings.count; i++) {
            const struct tc_finding *finding = &report->findings.at[i];
            if (finding->place.line > SITES)
                continue;
            int64_t saving = window - window_with(seed, 1U << finding->place.line);
            assert_in_range(llabs(finding->gain_ns - saving), 0, tolerance);
            checked += saving > tolerance;
        }
        assert_in_range(
            llabs(window - window_with(seed, (2U << SITES) - 2) - report->joint_gain_ns), 0,
            tolerance);
        tc_report_free(report);
    }
    assert_true(checked > SEEDS);
}

#define SHUFFLE(array)                                    \
    for (uint32_t i = (array).count; i > 1; i--) {        \
        uint32_t other = random_below(i);                 \
        __typeof__(*(array).at) held = (array).at[other]; \
        (array).at[other] = (array).at[i - 1];            \
        (array).at[i - 1] = held;                         \
    }

/* Rounds to `grain`, which makes ties. */
#define MOVE(array, grain, by)                                                      \
    for (uint32_t i = 0; i < (array).count; i++) {                                  \
        (array).at[i].start_ns = (array).at[i].start_ns / (grain) * (grain) + (by); \
        (array).at[i].end_ns = (array).at[i].end_ns / (grain) * (grain) + (by);     \
    }

static char *written_report(void)
{
    struct tc_report *report = model_report(&model, NULL);
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    tc_report_write_json(report, out);
    tc_report_write_text(report, out, (struct tc_text_style){0});
    tc_report_write_summary(report, out, (struct tc_text_style){0});
    fclose(out);
    tc_report_free(report);
    return text;
}

static void spread_over_threads(void)
{
    model_switch_thread(&model, 101);
    model_switch_thread(&model, 99);
    for (uint32_t i = 0; i < model.trace->calls.count; i++)
        model.trace->calls.at[i].thread = i / 7 % 3;
}

static void shifting_and_shuffling_change_nothing(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        int64_t grain = seed % 2 ? 1 : 10 * US;
        char *texts[2];

        for (int changed = 0; changed < 2; changed++) {
            int64_t by = changed ? INT64_C(1700000000123456789) : 0;

            run_program(seed, 0);
            if (seed % 3 == 0)
                spread_over_threads();
            MOVE(model.trace->calls, grain, by)
            MOVE(model.trace->ops, grain, by)
            if (changed) {
                SHUFFLE(model.trace->calls)
                SHUFFLE(model.trace->ops)
            }
            texts[changed] = written_report();
        }
        assert_string_equal(texts[0], texts[1]);
        free(texts[0]);
        free(texts[1]);
    }
}

static void spoil(int64_t *start, int64_t *end, uint32_t *correlation)
{
    int64_t by = ((int64_t)random_below(2000) - 1000) * US;

    switch (random_below(60)) {
    case 0:
        *start += by;
        break;
    case 1:
        *start += by;
        *end += by;
        break;
    case 2:
        *start = *end = TC_NO_TIME;
        break;
    case 3:
        *end = INT64_MAX;
        break;
    case 4:
        *correlation = random_below(50);
        break;
    default:
        break;
    }
}

static void invariants_survive_dirt(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < (uint64_t)5 * SEEDS; seed++) {
        run_program(seed, 0);
        struct tc_trace *trace = model.trace;
        int64_t kernels = 0;

        if (seed % 2)
            spread_over_threads();
        for (uint32_t i = 0; i < trace->calls.count; i++)
            spoil(&trace->calls.at[i].start_ns, &trace->calls.at[i].end_ns,
                  &trace->calls.at[i].correlation);
        for (uint32_t i = 0; i < trace->ops.count; i++) {
            spoil(&trace->ops.at[i].start_ns, &trace->ops.at[i].end_ns,
                  &trace->ops.at[i].correlation);
            kernels += trace->ops.at[i].kind == TC_OP_KERNEL;
        }
        for (int i = 0; i < 20; i++) {
            int64_t from = random_below(10000);
            model_span(&model, random_below(TC_SPAN_STARTUP + 1), "span", from,
                       from + random_below(3000));
        }
        struct tc_report *report = model_report(&model, NULL);
        assert_int_equal(report->counts.kernels, kernels);
        tc_report_free(report);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gains_match_the_model),
        cmocka_unit_test(shifting_and_shuffling_change_nothing),
        cmocka_unit_test(invariants_survive_dirt),
    };

    return cmocka_run_group_tests_name("invariants", tests, NULL, NULL);
}
