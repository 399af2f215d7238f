/* What must hold for every job, on seeded random ones, sound and spoilt. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "common/pool.h"
#include "tests/unit/sampled.h"
#include "tracecp/job.h"
#include "tracecp/parts.h"

#include <cmocka.h>

#define SEEDS 300
#define MOST_RANKS 5

static uint64_t random_state;
static struct model ranks[MOST_RANKS];

static uint32_t random_below(uint32_t limit)
{
    random_state = random_state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)(random_state >> 33) % limit;
}

/* With `labels` 1 it has a communicator, with 2 a sequence too, and with 3 it goes round a ring. */
static void meet(uint32_t count, uint32_t labels, uint64_t sequence)
{
    int64_t last_ns = 0;

    for (uint32_t i = 0; i < count; i++) {
        model_launch(&ranks[i], labels == 3 ? "ncclKernel_SendRecv" : "ncclKernel_AllReduce", FIRST,
                     1);
        last_ns = TC_MAX(last_ns, ranks[i].busy_until_ns[FIRST]);
    }
    for (uint32_t i = 0; i < count; i++) {
        struct tc_trace *trace = ranks[i].trace;
        struct tc_op *op = &trace->ops.at[trace->ops.count - 1];

        op->end_ns = ranks[i].busy_until_ns[FIRST] = last_ns + 50 * US;
        for (uint32_t side = 0; side < (labels + 1) / 2; side++) {
            const char *name = labels < 3 ? "allreduce" : side ? "recv" : "send";
            int32_t peer = labels < 3 ? -1 : (int32_t)((i + (side ? count - 1 : 1)) % count);

            assert_true(
                TC_PUSH(trace->collectives,
                        (struct tc_collective){0, 7, 4096, TC_NONE, peer, (int32_t)i,
                                               (int32_t)count, labels == 2 ? sequence : 0,
                                               op->correlation, tc_trace_intern(trace, name) + 1}));
        }
    }
}

static uint32_t run_job(uint32_t count)
{
    uint32_t steps = 4 + random_below(20), labels = random_below(4), meetings = 0;
    uint32_t layers = 1 + random_below(3), late = random_below(2 * count);

    for (uint32_t i = 0; i < count; i++) {
        model_start(&ranks[i]);
        ranks[i].trace->run.rank = i;
    }
    for (uint32_t step = 0; step < steps; step++) {
        for (uint32_t layer = 0; layer < layers; layer++) {
            for (uint32_t i = 0; i < count; i++) {
                model_work(&ranks[i], random_below(200) + (i == late ? 2000 : 0));
                model_launch(&ranks[i], layer ? "gemm" : "embed", FIRST, 300 + random_below(400));
            }
            meet(count, labels, ++meetings);
        }
        for (uint32_t i = 0; i < count; i++)
            model_item(&ranks[i], 1 + step % 2, FIRST);
    }
    return labels == 3 ? meetings * count : meetings;
}

static void spoil(struct tc_trace *trace)
{
    struct tc_op *op = &trace->ops.at[random_below(trace->ops.count)];
    struct tc_collective none,
        *told = trace->collectives.count
                    ? &trace->collectives.at[random_below(trace->collectives.count)]
                    : &none;

    switch (random_below(9)) {
    case 0:
        *op = trace->ops.at[--trace->ops.count];
        break;
    case 1:
        op->end_ns += random_below(3000) * US;
        break;
    case 2:
        op->end_ns = op->start_ns;
        break;
    case 3:
        op->stream = random_below(trace->streams.count);
        break;
    case 4:
        told->sequence = random_below(8);
        break;
    case 5:
        told->peer = (int32_t)random_below(4) - 1;
        break;
    case 6:
        trace->run.rank = random_below(4);
        break;
    case 7:
        trace->streams.at[op->stream].device = random_below(2);
        break;
    default:
        trace->complete = false;
        trace->ops.count -= random_below(trace->ops.count / 4 + 1);
        model_call(&(struct model){trace, .now_ns = trace->calls.at[trace->calls.count - 1].end_ns},
                   "cudaDeviceSynchronize", 3, 5000000);
    }
}

static bool summarize(const struct tc_part_view *part, void *summary)
{
    return tc_summarize(summary, part->analysis, part->origin_ns, false);
}

static void check_gain(const struct tc_report *report, struct tc_job_gain gain)
{
    if (gain.run_ns != TC_UNKNOWN)
        assert_in_range(gain.run_ns, 0, report->window_ns - report->floor_ns + US);
}

static void check_joined(const struct tc_job *job)
{
    const struct tc_joined *joined = job->joined;
    const struct tc_report *report = joined->report;
    int64_t by_category = 0, by_rank = 0, time = 0;

    for (int i = 0; i < TC_CATEGORY_COUNT; i++)
        by_category += report->by_category[i];
    for (uint32_t i = 0; i < joined->ranks.count; i++)
        by_rank += joined->ranks.at[i].on_path_ns;
    for (uint32_t i = 0; i < joined->segments.count; i++) {
        assert_int_equal(joined->segments.at[i].segment.start_ns, time);
        time = joined->segments.at[i].segment.end_ns;
    }
    assert_int_equal(by_category, report->window_ns);
    assert_int_equal(by_rank, report->window_ns);
    assert_int_equal(time, report->window_ns);
    for (size_t i = 0; i < job->finding_count; i++)
        check_gain(report, job->findings[i].job_gain);
    for (uint32_t i = 0; i < job->host_sites.count; i++)
        check_gain(report, job->host_sites.at[i].job_gain);
}

/* Returns how many collectives were matched. */
static uint32_t check_job(uint32_t count, uint64_t part_events,
                          void (*check_answer)(const struct tc_job *job))
{
    struct tc_report *reports[MOST_RANKS];
    struct tc_rank_summary *summaries[MOST_RANKS] = {0};
    struct tc_input_facts facts[MOST_RANKS] = {0};
    struct tc_job job = {
        .catalog.facts = facts, .reports = reports, .count = count, .summaries = summaries};
    FILE *sink = fopen("/dev/null", "w");
    struct tc_error error;

    for (uint32_t i = 0; i < count; i++) {
        struct tc_options options = {.visit_part = summarize,
                                     .part_events = part_events,
                                     .threads = 1,
                                     .context = (void *)&summaries[i]};

        reports[i] = tc_report_on(tc_events_of_trace(ranks[i].trace, &error), &options, &error);
        assert_non_null(reports[i]);
    }
    assert_true(tc_job_conclude(&job));
    if (job.joined)
        check_joined(&job);
    else
        assert_int_not_equal(job.notices.count, 0);
    if (check_answer)
        check_answer(&job);
    tc_job_write_json(&job, sink);
    tc_job_write_text(&job, sink, (struct tc_text_style){0});
    tc_job_write_summary(&job, sink, (struct tc_text_style){0});
    uint32_t matched = job.joined && tc_job_has_gains(&job) ? job.joined->meetings.count : 0;

    for (uint32_t i = 0; i < count; i++) {
        tc_report_free(reports[i]);
        tc_rank_summary_free(summaries[i]);
    }
    tc_pool_clear(job.pool);
    free(job.pool);
    fclose(sink);
    return matched;
}

static void all_collectives_of_a_sound_job_are_matched(void **state)
{
    (void)state;
    for (uint32_t seed = 0; seed < SEEDS / 3; seed++) {
        random_state = seed;
        uint32_t count = 2 + random_below(MOST_RANKS - 1), meetings = run_job(count);

        assert_int_equal(check_job(count, seed % 4 ? 0 : 64, NULL), meetings);
    }
}

static void a_spoilt_job_is_joined_soundly_or_says_why_not(void **state)
{
    uint32_t joined = 0;

    (void)state;
    for (uint32_t seed = 0; seed < SEEDS; seed++) {
        random_state = seed;
        uint32_t count = 2 + random_below(MOST_RANKS - 1);

        run_job(count);
        for (uint32_t faults = 1 + random_below(6); faults > 0; faults--)
            spoil(ranks[random_below(count)].trace);
        joined += check_job(count, seed % 4 ? 0 : 64, NULL) > 0;
    }
    assert_in_range(joined, SEEDS / 4, SEEDS - 1);
}

static void stay_at(struct model *run, const char *frames, enum tc_activity activity, int64_t us)
{
    int64_t from_ns = run->now_ns;

    model_work(run, us);
    was_at(run, run->trace->run.pid, frames, activity, from_ns);
}

/* Two ranks whose hosts take all the time: after a long set-up, they load and sleep in each step.
 */
static void run_starved_job(void)
{
    for (uint32_t i = 0; i < 2; i++) {
        model_start(&ranks[i]);
        sampled_start(&ranks[i]);
        ranks[i].trace->run.rank = i;
        model_launch(&ranks[i], "init", FIRST, 2);
        model_work(&ranks[i], 3000000);
    }
    for (uint32_t step = 1; step <= 100; step++) {
        for (uint32_t i = 0; i < 2; i++) {
            stay_at(&ranks[i],
                    "/app.py:5:main " TORCH "utils/data/dataloader.py:7:_get_data "
                    "/usr/lib/python3.12/threading.py:3:wait",
                    TC_ACTIVITY_LOCK, 3000);
            launch_at(&ranks[i], "/app.py:9:main", "embed", 2);
            stay_at(&ranks[i], "/app.py:2:main", TC_ACTIVITY_SLEEPING, 9000);
            for (int k = 0; k < 12; k++)
                model_launch(&ranks[i], "gemm", FIRST, 2);
        }
        meet(2, 2, step);
    }
}

static void check_low_floor(const struct tc_job *job)
{
    assert_in_range(job->joined->report->steps.mean_floor_ns, 0, 500 * US);
}

static void a_long_set_up_does_not_raise_the_floor_of_the_steps(void **state)
{
    (void)state;
    run_starved_job();
    check_job(2, 0, check_low_floor);
}

static void check_loader_is_first(const struct tc_job *job)
{
    assert_int_equal(job->fixes.at[0].kind, TC_FIX_HOST_SITE);
    assert_int_equal(job->host_sites.at[job->fixes.at[0].index].site->place.line, 5);
    assert_non_null(
        strstr(job->joined->report->steps.verdict.text, "the loader's workers keep up"));
}

static void starved_loaders_come_before_a_larger_site(void **state)
{
    (void)state;
    run_starved_job();
    check_job(2, 0, check_loader_is_first);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_collectives_of_a_sound_job_are_matched),
        cmocka_unit_test(a_spoilt_job_is_joined_soundly_or_says_why_not),
        cmocka_unit_test(a_long_set_up_does_not_raise_the_floor_of_the_steps),
        cmocka_unit_test(starved_loaders_come_before_a_larger_site),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
