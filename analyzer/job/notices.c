/* What is true of a job's inputs as a whole goes into every report, and so every output. */
#include <inttypes.h>

#include "common/pool.h"
#include "tracecp/job.h"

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

bool tc_job_add_notices(struct tc_job *job)
{
    for (size_t i = 0; i < job->count; i++)
        if (!try_to_add_notices(job->reports[i], &job->catalog))
            return false;
    return true;
}
