/* Threads that wait for the device on a lock, which a host function releases, as in JAX. */
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include "tests/unit/model.h"

#include <cmocka.h>

#define PERIOD_NS (997 * US)
#define STEPS 40
#define WAKE_US 60

enum {
    MAIN = 100,
    HELPER,
    LAUNCHER,
    WAITING_LINE = 1,
    WORKING_LINE
};

enum style {
    READS,
    BLOCKS,
    AWAITS_A_QUEUE,
    AWAITS_A_LAUNCHER
};

static struct shape {
    enum style style;
    int64_t host_us, kernel_us;
    bool has_launcher; /* a thread that launches for the main one */
} shape;
static int64_t next_look_ns;

static void look_until_now(struct model *run, enum tc_activity activity, uint32_t line)
{
    struct tc_trace *trace = run->trace;
    struct tc_frame frame = {0,
                             tc_trace_intern(trace, "train"),
                             tc_trace_intern(trace, "/a.py"),
                             TC_NONE,
                             line,
                             TC_NONE,
                             TC_FRAME_PYTHON};

    if (shape.has_launcher && line == WAITING_LINE)
        frame.source = tc_trace_intern(trace, "y.block_until_ready()");
    for (; next_look_ns < run->now_ns; next_look_ns += PERIOD_NS)
        tc_trace_add_sample(
            trace,
            &(struct tc_sample){next_look_ns, next_look_ns, tc_trace_thread(trace, MAIN),
                                tc_trace_stack(trace, tc_trace_frame(trace, &frame), TC_NONE),
                                TC_NONE, 1, (uint8_t)activity});
}

static void call_back_after(struct model *run, uint32_t stream)
{
    model_record(run, 0, stream);
    model_stream_wait(run, BLOCKING, 0);
    model_call(run, "cuLaunchHostFunc", 0, 7)->stream = BLOCKING;
}

static void sleep_until_called_back(struct model *run)
{
    run->now_ns = model_end_ns(run) + WAKE_US * US;
}

static void download_on_helper(struct model *run)
{
    struct tc_call *copy = model_call(run, "cuMemcpyDtoHAsync", 0, 3);

    copy->stream = SECOND;
    run->busy_until_ns[SECOND] = copy->start_ns + 12 * US;
    tc_trace_add_op(run->trace, &(struct tc_op){copy->start_ns + 9 * US, copy->start_ns + 12 * US,
                                                4, tc_trace_intern(run->trace, "Memcpy DtoH"),
                                                SECOND, copy->correlation, TC_OP_MEMCPY,
                                                TC_DEVICE_TO_HOST, TC_MEMORY_PINNED, 0});
    call_back_after(run, SECOND);
}

static void block(struct model *run, int step)
{
    sleep_until_called_back(run);
    model_switch_thread(run, HELPER);
    if (shape.style == READS) {
        download_on_helper(run);
        sleep_until_called_back(run);
    } else if (shape.style == AWAITS_A_LAUNCHER) {
        model_launch(run, "backward", FIRST, 5);
        call_back_after(run, FIRST);
    } else if (shape.style == AWAITS_A_QUEUE) {
        model_work(run, step % 4 ? 6000 : 0);
    }
    model_switch_thread(run, MAIN);
    look_until_now(run, TC_ACTIVITY_LOCK, WAITING_LINE);
}

static void loop(struct model *run)
{
    run->trace->sample_period_ns = PERIOD_NS;
    next_look_ns = 0;
    for (int step = 0; step <= STEPS; step++) {
        model_switch_thread(run, shape.has_launcher ? LAUNCHER : MAIN);
        model_launch(run, "fusion", FIRST, shape.kernel_us);
        call_back_after(run, FIRST);
        if (step < STEPS && !(run->fixed_lines >> WAITING_LINE & 1))
            block(run, step);
        model_work(run, step < STEPS ? shape.host_us : 0);
        look_until_now(run, TC_ACTIVITY_COMPUTING, WORKING_LINE);
    }
}

static const struct tc_report *report_on(void **state, struct shape given)
{
    shape = given;
    loop(&model);
    return *state = model_report(&model, NULL);
}

static void check_gain(const struct tc_finding *finding)
{
    int64_t truth = model_true_gain(loop, 1 << WAITING_LINE);

    assert_in_range(finding->gain_ns, truth * 9 / 10, truth * 11 / 10);
    assert_in_range(finding->gain_low_ns, truth * 9 / 10, finding->gain_ns);
}

static void a_read_is_found_at_the_waiting_line(void **state)
{
    const struct tc_report *report = report_on(state, (struct shape){READS, 4000, 5000, false});
    const struct tc_finding *finding = finding_at(report, WAITING_LINE);
    uint32_t through_helper = 0;

    assert_int_equal(report->findings.count, 1);
    assert_int_equal(finding->kind, TC_SCALAR_READBACK);
    assert_int_equal(finding->count, STEPS);
    check_gain(finding);
    assert_int_equal(report->by_category[TC_CATEGORY_KERNEL], (STEPS + 1) * 5000 * US);
    for (uint32_t i = 0; i < report->legs.count; i++)
        through_helper += strcmp(report->legs.at[i].resource, "thread 101") == 0;
    assert_true(through_helper > 0);
}

static void a_block_with_no_copy_is_a_sync(void **state)
{
    const struct tc_report *report = report_on(state, (struct shape){BLOCKS, 4000, 5000, false});
    const struct tc_finding *finding = finding_at(report, WAITING_LINE);

    assert_int_equal(finding->kind, TC_EXPLICIT_SYNC);
    assert_int_equal(finding->count, STEPS);
    check_gain(finding);
}

static void reads_between_two_samples_are_counted(void **state)
{
    const struct tc_report *report = report_on(state, (struct shape){READS, 200, 200, false});

    /* Only those before the first sample that sees one are not. */
    assert_in_range(finding_at(report, WAITING_LINE)->count, STEPS - 8, STEPS);
}

static void waits_are_told_apart_by_the_launches_between_them(void **state)
{
    const struct tc_report *report = report_on(state, (struct shape){BLOCKS, 100, 5000, true});

    assert_int_equal(finding_at(report, WAITING_LINE)->count, STEPS);
    assert_in_range(finding_at(report, WAITING_LINE)->gain_ns, 1,
                    model_true_gain(loop, 1 << WAITING_LINE));
}

static void check_kernels_of_a_launcher(void **state, int64_t host_us)
{
    const struct tc_report *report = report_on(state, (struct shape){READS, host_us, 5000, true});

    assert_int_equal(finding_at(report, WAITING_LINE)->count, STEPS);
    /* The first and the last are not between two reads. */
    assert_in_range(report->by_category[TC_CATEGORY_KERNEL], (STEPS - 1) * 5000 * US,
                    (STEPS + 1) * 5000 * US);
    assert_in_range(finding_at(report, WAITING_LINE)->gain_ns, 1,
                    model_true_gain(loop, 1 << WAITING_LINE));
}

static void the_path_holds_kernels_launched_during_a_read(void **state)
{
    check_kernels_of_a_launcher(state, 100);
}

static void the_path_holds_kernels_launched_between_reads(void **state)
{
    check_kernels_of_a_launcher(state, 4000);
}

static void a_lock_that_mostly_outlasts_the_work_is_no_wait_for_it(void **state)
{
    assert_int_equal(
        report_on(state, (struct shape){AWAITS_A_QUEUE, 4000, 5000, false})->findings.count, 0);
}

static void a_wait_for_a_launching_thread_is_a_hand_off(void **state)
{
    assert_int_equal(
        report_on(state, (struct shape){AWAITS_A_LAUNCHER, 4000, 5000, false})->findings.count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        MODEL_TEST(a_read_is_found_at_the_waiting_line),
        MODEL_TEST(a_block_with_no_copy_is_a_sync),
        MODEL_TEST(reads_between_two_samples_are_counted),
        MODEL_TEST(waits_are_told_apart_by_the_launches_between_them),
        MODEL_TEST(the_path_holds_kernels_launched_during_a_read),
        MODEL_TEST(the_path_holds_kernels_launched_between_reads),
        MODEL_TEST(a_lock_that_mostly_outlasts_the_work_is_no_wait_for_it),
        MODEL_TEST(a_wait_for_a_launching_thread_is_a_hand_off),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
