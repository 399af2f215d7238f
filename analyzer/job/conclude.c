/* Runs the stages that make one answer of the processes' reports. */
#include <inttypes.h>
#include <stdlib.h>

#include "analyzer/job/joining.h"

void tc_job_notice(struct tc_job *job, enum tc_notice_code code, int64_t count, const char *text)
{
    if (count > 0)
        TC_APPEND(job->pool, job->notices, (struct tc_notice){code, count, text});
}

/* What is true of the inputs as a whole goes into every report, and so into every output. */
static void add_notices(struct tc_report *report, const struct tc_catalog *catalog)
{
    const char *first_missed = NULL;
    int64_t missed = 0;

    for (uint32_t i = 0; i < catalog->notes.count; i++)
        if (catalog->notes.at[i].is_missed && missed++ == 0)
            first_missed = catalog->notes.at[i].text;
    if (missed)
        tc_report_notice(report, TC_NOTICE_UNREAD_INPUTS, missed,
                         tc_pool_format(report->pool,
                                        "%" PRId64 " %s could not be read, so processes may be "
                                        "missing%s %s",
                                        missed, missed == 1 ? "input" : "inputs",
                                        missed == 1 ? ":" : ". The first:", first_missed));
    if (catalog->run_count > 1)
        tc_report_notice(report, TC_NOTICE_SEVERAL_RUNS, catalog->run_count,
                         tc_pool_format(report->pool,
                                        "These are %" PRIu32 " runs or profiling cycles, made one "
                                        "after another. Add --latest for only the newest.",
                                        catalog->run_count));
}

static bool try_to_add_notices(struct tc_report *report, const struct tc_catalog *catalog)
{
    jmp_buf on_failure, *before = report->pool->on_failure;

    if (setjmp(on_failure) != 0) {
        report->pool->on_failure = before;
        return false;
    }
    report->pool->on_failure = &on_failure;
    add_notices(report, catalog);
    report->pool->on_failure = before;
    return true;
}

static bool try_to_conclude(struct tc_job *job, struct tc_pool *scratch)
{
    jmp_buf on_failure;

    if (setjmp(on_failure) != 0)
        return false;
    job->pool->on_failure = scratch->on_failure = &on_failure;
    tc_merge_sites(job, scratch);
    tc_rank_split_members(job, scratch);
    tc_find_hang(job, scratch);
    tc_join_ranks(job, scratch);
    tc_order_sites(job);
    tc_rank_job_fixes(job, scratch);
    tc_find_straggler(job, scratch);
    return true;
}

bool tc_job_conclude(struct tc_job *job)
{
    struct tc_pool scratch = {0};

    for (size_t i = 0; i < job->count; i++)
        if (!try_to_add_notices(job->reports[i], &job->catalog))
            return false;
    job->pool = calloc(1, sizeof *job->pool);
    bool has_memory = job->pool && try_to_conclude(job, &scratch);

    tc_pool_clear(&scratch);
    return has_memory;
}
