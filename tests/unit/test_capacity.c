/* Kernels on different streams overlap in a replay only if the device has room. */
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include "tests/unit/model.h"

#include <cmocka.h>

#define STEPS 30

/* Each step has a stream of its own, so only the sync keeps the kernels apart. */
static struct tc_report *report_with(enum tc_fill fill)
{
    for (uint32_t i = 0; i < STEPS; i++) {
        model_work(&model, 250);
        model_launch(&model, "kernel", FIRST + i % 2, 1000);
        model.trace->ops.at[i].fill = (uint8_t)fill;
        model_device_sync(&model, 1);
    }
    return model_report(&model, NULL);
}

static void kernels_that_fill_the_device_stay_apart(void **state)
{
    struct tc_report *report = *state = report_with(TC_FILL_WHOLE);

    assert_in_range(report->joint_gain_ns, (STEPS - 1) * (250 * US), STEPS * (280 * US));
    assert_int_equal(report->joint_gain_low_ns, report->joint_gain_ns);
    assert_in_range(report->steps.mean_floor_ns, 1000 * US, 1002 * US);
}

static void small_kernels_overlap(void **state)
{
    struct tc_report *report = *state = report_with(TC_FILL_PART);

    assert_true(report->joint_gain_low_ns > STEPS * (700 * US));
}

static void kernels_of_unknown_size_give_a_range(void **state)
{
    struct tc_report *report = *state = report_with(TC_FILL_UNKNOWN);

    assert_in_range(report->joint_gain_low_ns, (STEPS - 1) * (250 * US), STEPS * (280 * US));
    assert_true(report->joint_gain_ns > STEPS * (700 * US));
}

static void a_grid_says_how_much_it_fills(void **state)
{
    (void)state;
    assert_int_equal(tc_fill_of(1056, 256, 132), TC_FILL_WHOLE);
    assert_int_equal(tc_fill_of(132, 256, 132), TC_FILL_UNKNOWN);
    assert_int_equal(tc_fill_of(8, 1024, 132), TC_FILL_PART);
    assert_int_equal(tc_fill_of(131072, 256, 0), TC_FILL_WHOLE);
    assert_int_equal(tc_fill_of(0, 0, 132), TC_FILL_UNKNOWN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        MODEL_TEST(kernels_that_fill_the_device_stay_apart),
        MODEL_TEST(small_kernels_overlap),
        MODEL_TEST(kernels_of_unknown_size_give_a_range),
        cmocka_unit_test(a_grid_says_how_much_it_fills),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
