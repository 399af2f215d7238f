/* The reasons for which two runs may not be comparable. */
#include <string.h>

#include "cli/diff/diff.h"
#include "common/sort.h"
#include "tracecp/report_parts.h"

#define NOTABLE_WORK_RATIO 1.25

#define WARN(diff, ...) \
    TC_APPEND((diff)->pool, (diff)->warnings, tc_pool_format((diff)->pool, __VA_ARGS__))

static void warn_of_side(struct tc_diff *diff, const struct tc_side *side, const char *name)
{
    if (!tc_job_is_complete(&side->job))
        WARN(diff, "%s is incomplete: its time is too short, and findings may be missing.", name);
    if (tc_job_weakest_evidence(&side->job)->evidence == TC_EVIDENCE_HOST_ONLY)
        WARN(diff, "%s has no device activity: it gives no gains, and findings may be missing.",
             name);
}

static void warn_of_origin(struct tc_diff *diff)
{
    const struct tc_report *before = tc_job_weakest_evidence(&diff->before.job);
    const struct tc_report *after = tc_job_weakest_evidence(&diff->after.job);
    bool is_same_device = strcmp(tc_evidence_label(before), tc_evidence_label(after)) == 0;

    diff->is_comparable = is_same_device && tc_job_is_complete(&diff->before.job) &&
                          tc_job_is_complete(&diff->after.job);
    if (!is_same_device)
        WARN(diff, "The evidence differs (%s, then %s), so the times do not compare.",
             tc_evidence_label(before), tc_evidence_label(after));
    if (before->source != after->source)
        WARN(diff,
             "The runs come from different tools (%s, then %s), which differ in overhead and in "
             "how they name sites.",
             tc_source_name(before->source), tc_source_name(after->source));
    if (diff->before.job.count != diff->after.job.count)
        WARN(diff, "The number of processes differs (%zu, then %zu).", diff->before.job.count,
             diff->after.job.count);
    else if (tc_job_has_gains(&diff->before.job) != tc_job_has_gains(&diff->after.job))
        WARN(diff,
             "Only the ranks of %s are joined; the other's figures are its slowest process's.",
             tc_job_has_gains(&diff->before.job) ? "BEFORE" : "AFTER");
}

static const struct tc_steps *steps_of(const struct tc_job *job)
{
    size_t i = 0;

    while (i + 1 < job->count && job->reports[i]->steps.count == 0)
        i++;
    return &job->reports[i]->steps;
}

static void warn_of_steps(struct tc_diff *diff)
{
    const struct tc_steps *before = steps_of(&diff->before.job),
                          *after = steps_of(&diff->after.job);

    if ((diff->before.steps > 0) != (diff->after.steps > 0))
        WARN(diff, "Only %s has steps, so whole runs are compared: they must do the same work.",
             diff->before.steps > 0 ? "BEFORE" : "AFTER");
    if (!diff->by_step || diff->before.steps == diff->after.steps)
        return;
    WARN(diff, "The number of steps differs (%s, then %s), so the runs are compared by the step.",
         tc_count(diff->before.steps).text, tc_count(diff->after.steps).text);
    if (tc_compare_text(before->marker, after->marker) != 0)
        WARN(diff, "The steps are marked by %s, then by %s, and may not be the same work.",
             tc_short_name(before->marker, 40).text, tc_short_name(after->marker, 40).text);
}

static double kernel_rate(const struct tc_diff *diff, const struct tc_side *side)
{
    double kernels = 0;

    for (size_t i = 0; i < side->job.count; i++)
        kernels += (double)TC_MAX(side->job.reports[i]->counts.kernels, 0);
    return kernels / (double)side->job.count / (diff->by_step ? (double)side->steps : 1);
}

static void warn_of_work(struct tc_diff *diff)
{
    double before = kernel_rate(diff, &diff->before), after = kernel_rate(diff, &diff->after);

    if (before > 0 && after > 0 &&
        TC_MAX(before, after) > TC_MIN(before, after) * NOTABLE_WORK_RATIO + 1)
        WARN(diff, "The work differs (%s kernels%s, then %s): not only the waits have changed.",
             tc_count((int64_t)(before + 0.5)).text, diff->by_step ? " a step" : "",
             tc_count((int64_t)(after + 0.5)).text);
}

static bool has_costly_host_site(const struct tc_side *side)
{
    return side->job.host_sites.count > 0 && side->job.host_sites.at[0].worth_fixing;
}

static void warn_of_host_time(struct tc_diff *diff)
{
    if (!tc_diff_sees_host_alike(diff) &&
        (has_costly_host_site(&diff->before) || has_costly_host_site(&diff->after)))
        WARN(diff, "Only one run has stacks for the host's time, so host sites are not compared.");
}

void tc_diff_warn(struct tc_diff *diff)
{
    warn_of_side(diff, &diff->before, "BEFORE");
    warn_of_side(diff, &diff->after, "AFTER");
    warn_of_origin(diff);
    warn_of_steps(diff);
    warn_of_work(diff);
    warn_of_host_time(diff);
}
