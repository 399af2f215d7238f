/* Measures each process against the limits. What cannot be measured does not pass. */
#include <inttypes.h>

#include "cli/check/check.h"
#include "tracecp/report_parts.h"

#define UNKNOWN (-1.0)

static int64_t count_syncs(const struct tc_report *report, bool in_steps)
{
    int64_t syncs = 0;

    for (uint32_t i = 0; i < report->findings.count; i++) {
        const struct tc_finding *finding = &report->findings.at[i];
        if (!finding->accepted)
            syncs += in_steps ? finding->step_count : finding->count - finding->final_count;
    }
    return syncs;
}

static bool is_jobs(const struct tc_job *job, const struct tc_report *report)
{
    return job->joined && report == job->joined->report;
}

static int64_t count_worth_fixing(const struct tc_job *job, const struct tc_report *report)
{
    int64_t fixes = 0;

    for (uint32_t i = 0; is_jobs(job, report) && i < job->fixes.count; i++)
        fixes += job->fixes.at[i].kind == TC_FIX_WAIT;
    for (uint32_t i = 0; i < report->fixes.count; i++)
        fixes += report->fixes.at[i].worth_fixing;
    return fixes;
}

static double measure(const struct tc_check *check, enum tc_limit_kind kind,
                      const struct tc_report *report)
{
    int64_t gain =
        report->findings.count > 0 || is_jobs(&check->job, report) ? report->joint_gain_ns : 0;

    if (kind == TC_LIMIT_SYNCS)
        return (double)count_syncs(report, false);
    if (kind == TC_LIMIT_SYNCS_PER_STEP && report->steps.count > 0)
        return (double)count_syncs(report, true) / report->steps.count;
    if (kind == TC_LIMIT_SYNCS_PER_STEP) /* A job may have helpers that do not step or wait. */
        return tc_job_steps(&check->job) > 0 && count_syncs(report, false) == 0 ? 0 : UNKNOWN;
    if (report->evidence == TC_EVIDENCE_HOST_ONLY || gain == TC_UNKNOWN)
        return UNKNOWN;
    if (kind == TC_LIMIT_GAIN_PERCENT)
        return 100.0 * (double)gain / (double)TC_MAX(tc_report_net_ns(report), 1);
    return (double)(kind == TC_LIMIT_GAIN_NS ? gain : count_worth_fixing(&check->job, report));
}

struct tc_number tc_rounded_beside(double value, double limit)
{
    double hundredths = (double)(int64_t)(TC_MIN(value, 1e12) * 100 + 0.5) / 100;

    return tc_decimal((hundredths > limit) == (value > limit) ? hundredths : value);
}

static const char *describe_value(struct tc_pool *pool, enum tc_limit_kind kind,
                                  const struct tc_limit *limit, const struct tc_report *report)
{
    int64_t whole = (int64_t)limit->value;

    switch (kind) {
    case TC_LIMIT_SYNCS_PER_STEP:
        return tc_pool_format(
            pool, "syncs per step: %s over %s %s; the limit is %s",
            tc_rounded_beside(limit->value, limit->most).text, tc_count(report->steps.count).text,
            tc_plural(report->steps.count, "step", "steps"), tc_decimal(limit->most).text);
    case TC_LIMIT_SYNCS:
        return tc_pool_format(pool, "syncs: %s; the limit is %s", tc_count(whole).text,
                              tc_count((int64_t)limit->most).text);
    case TC_LIMIT_GAIN_PERCENT:
        return tc_pool_format(pool, "gain left: %s%% (%s); the limit is %s%%",
                              tc_rounded_beside(limit->value, limit->most).text,
                              tc_duration(TC_MAX(report->joint_gain_ns, 0)).text,
                              tc_decimal(limit->most).text);
    case TC_LIMIT_GAIN_NS:
        return tc_pool_format(pool, "gain left: %s; the limit is %s", tc_duration(whole).text,
                              tc_duration((int64_t)limit->most).text);
    default:
        return tc_pool_format(pool, "fixes worth making: %s; with no limit given, any one fails",
                              tc_count(whole).text);
    }
}

static const char *describe_unknown(enum tc_limit_kind kind)
{
    if (kind == TC_LIMIT_SYNCS_PER_STEP)
        return "syncs per step: no steps were found; put each step in an NVTX range, or use "
               "--max-syncs";
    return "gains are unknown with no device activity, or with much of it lost; only the number of "
           "syncs can be limited";
}

static const char *name_process(const struct tc_check *check, size_t index)
{
    const struct tc_report *report = check->job.reports[index];

    if (report->run.rank != TC_UNKNOWN)
        return tc_pool_format(check->pool, "rank %" PRId64, report->run.rank);
    if (report->run.pid != TC_UNKNOWN)
        return tc_pool_format(check->pool, "pid %" PRId64, report->run.pid);
    return tc_base_name(check->job.inputs.at[index].path);
}

static void judge_limit(const struct tc_check *check, enum tc_limit_kind kind,
                        struct tc_limit *limit)
{
    const struct tc_job *job = &check->job;
    bool is_of_job = kind >= TC_LIMIT_GAIN_PERCENT && tc_job_has_gains(job);
    const struct tc_report *worst = NULL;
    size_t worst_index = 0;

    for (size_t i = 0; i < job->count; i++) {
        const struct tc_report *report =
            is_of_job && job->joined->clocks[i].count > 0 ? job->joined->report : job->reports[i];
        double value = measure(check, kind, report);
        enum tc_result result = value < 0 ? TC_UNDECIDED : value > limit->most ? TC_FAIL : TC_PASS;

        if (!worst || result > limit->result || (result == limit->result && value > limit->value)) {
            limit->result = result;
            limit->value = value;
            worst = report;
            worst_index = i;
        }
    }
    limit->text = limit->result == TC_UNDECIDED || !worst
                      ? describe_unknown(kind)
                      : describe_value(check->pool, kind, limit, worst);
    if (is_jobs(job, worst))
        limit->text = tc_pool_format(check->pool, "%s (the job of %" PRIu32 " ranks)", limit->text,
                                     job->joined->ranks.count);
    else if (job->count > 1)
        limit->text = tc_pool_format(check->pool, "%s (%s, the worst of %zu processes)",
                                     limit->text, name_process(check, worst_index), job->count);
}

static void warn_of_early_end(struct tc_check *check, size_t index)
{
    if (!check->job.reports[index]->complete)
        TC_APPEND(check->pool, check->warnings,
                  tc_pool_format(check->pool,
                                 "%s has no end, so this goes by what the program did until then",
                                 check->job.inputs.at[index].path));
}

/* What is wrong with a report that may hide waits or their cost; NULL if nothing is. */
static const char *flaw_of(const struct tc_report *report)
{
    if (!report->has_all_work)
        return "is incomplete";
    if (report->evidence == TC_EVIDENCE_HOST_ONLY)
        return "has no device activity";
    for (uint32_t i = 0; i < report->notices.count; i++) {
        if (report->notices.at[i].code == TC_NOTICE_STEP_UNMATCHED)
            return "has nothing that --step names";
        if (report->notices.at[i].code == TC_NOTICE_UNREAD_INPUTS)
            return "lies beside an input that could not be read";
        if (report->notices.at[i].code == TC_NOTICE_SOME_WORK_LOST)
            return "has lost some of the device's work";
        if (report->notices.at[i].code == TC_NOTICE_UNKNOWN_CALLS_MAY_WAIT)
            return "has unknown calls that may block";
    }
    return NULL;
}

void tc_check_evidence(struct tc_check *check)
{
    for (size_t i = 0; i < check->job.count; i++) {
        const char *flaw = flaw_of(check->job.reports[i]);

        if (!flaw) {
            warn_of_early_end(check, i);
            continue;
        }
        const char *warning = tc_pool_format(check->pool, "%s %s, so waits may be missing",
                                             check->job.inputs.at[i].path, flaw);
        TC_APPEND(check->pool, check->warnings, warning);
        if (!check->doubt && !check->allows_incomplete)
            check->doubt = tc_pool_format(
                check->pool, "%s; --allow-incomplete goes by what was recorded", warning);
    }
}

void tc_check_judge(struct tc_check *check)
{
    tc_judge_host_sites(check);
    tc_judge_lateness(check);
    for (enum tc_limit_kind kind = 0; kind < TC_LIMIT_KINDS; kind++) {
        struct tc_limit *limit = &check->limits[kind];

        if (!limit->is_set)
            continue;
        if (tc_limit_is_on_waits(kind))
            judge_limit(check, kind, limit);
        check->result = TC_MAX(check->result, limit->result);
        /* This goes before a doubt about the recording, since no option lifts it. */
        if (limit->result == TC_UNDECIDED)
            check->doubt = tc_pool_format(check->pool, "%s: %s", check->paths[0], limit->text);
    }
    if (check->doubt)
        check->result = TC_MAX(check->result, TC_UNDECIDED);
}

bool tc_is_to_blame(const struct tc_check *check, const struct tc_site *site)
{
    const struct tc_merged_finding *merged = site->merged;
    bool costs = merged->fix_gain_ns.most > 0 || merged->potential_ns.most > 0;
    const bool counts[TC_LIMIT_KINDS] = {[TC_LIMIT_SYNCS_PER_STEP] = site->step_waits > 0,
                                         [TC_LIMIT_SYNCS] = true,
                                         [TC_LIMIT_GAIN_PERCENT] = costs,
                                         [TC_LIMIT_GAIN_NS] = costs,
                                         [TC_LIMIT_WORTH_FIXING] = merged->worth_fixing};

    for (int kind = 0; site->waits > 0 && !site->finding->accepted && kind < TC_LIMIT_KINDS; kind++)
        if (counts[kind] && check->limits[kind].result == TC_FAIL)
            return true;
    return false;
}

bool tc_is_shown(const struct tc_check *check, const struct tc_site *site)
{
    return site->merged->worth_fixing || tc_is_to_blame(check, site);
}

static const char *describe_standing(const struct tc_check *check, const struct tc_site *site)
{
    const struct tc_allowance *allowance = tc_allowance_of(check, site->finding);

    if (allowance && allowance->is_exceeded)
        return tc_pool_format(check->pool, " The baseline accepts it for %s calls, not %s.",
                              tc_count(allowance->calls).text, tc_count(site->most_count).text);
    return check->baseline.list.count > 0 ? " It is not in the baseline." : "";
}

const char *tc_check_describe(const struct tc_check *check, const struct tc_site *site)
{
    const struct tc_report *report = site->merged->report;
    const struct tc_fix *fix = &report->fixes.at[site->finding->fix];
    struct tc_spread gains = site->merged->fix_gain_ns;
    char spread[100] = "";
    const char *subject =
        fix->count > 1
            ? tc_pool_format(check->pool, "Fixing its group of %" PRIu32 " sites", fix->count)
            : "Fixing it";

    if (site->merged->job_fix_gain.run_ns != TC_UNKNOWN)
        return tc_pool_format(check->pool, "%s on every rank gives the job %s.%s", subject,
                              tc_job_gain_text(&check->job, site->merged->job_fix_gain).text,
                              describe_standing(check, site));
    if (gains.most != TC_UNKNOWN && gains.least != gains.most)
        snprintf(spread, sizeof spread, " in the median process, and up to %s in one",
                 tc_duration(gains.most).text);
    if (fix->gain_ns == TC_UNKNOWN)
        return tc_pool_format(check->pool, "It blocked for %s.%s",
                              tc_duration(site->finding->blocked_ns).text,
                              describe_standing(check, site));
    return tc_pool_format(check->pool, "%s gives back %s%s.%s", subject,
                          tc_fix_gain_text(report, fix).text, spread,
                          describe_standing(check, site));
}
