/*
 * The limits on one host site and on one cause of lateness. Their gains are those of a steady step
 * where there is one, since the set-up is all host time.
 */
#include "cli/check/check.h"
#include "tracecp/report_parts.h"

struct cost {
    int64_t gain_ns, whole_ns;
    bool is_of_step;
};

static struct cost cost_in(const struct tc_report *report, int64_t run_ns, int64_t step_ns)
{
    const struct tc_steps *steps = &report->steps;

    if (steps->have_own_verdict)
        return (struct cost){TC_MAX(step_ns, 0), steps->net_ns / tc_steady_count(steps), true};
    return (struct cost){TC_MAX(run_ns, 0), tc_report_net_ns(report), false};
}

/* A limit as a share, and the same as a time. */
struct gauge {
    struct tc_check *check;
    enum tc_limit_kind kinds[2];
    const char *subject;
};

static bool is_set(const struct gauge *gauge)
{
    return gauge->check->limits[gauge->kinds[0]].is_set ||
           gauge->check->limits[gauge->kinds[1]].is_set;
}

static void give_up(const struct gauge *gauge, const char *reason)
{
    for (size_t i = 0; i < TC_LENGTH(gauge->kinds); i++) {
        struct tc_limit *limit = &gauge->check->limits[gauge->kinds[i]];

        if (limit->is_set && limit->result != TC_FAIL)
            *limit = (struct tc_limit){
                true, limit->most, TC_UNDECIDED, -1,
                tc_pool_format(gauge->check->pool, "%s: %s", gauge->subject, reason)};
    }
}

static const char *describe(const struct gauge *gauge, enum tc_limit_kind kind, struct cost cost)
{
    const struct tc_limit *limit = &gauge->check->limits[kind];
    const char *unit = cost.is_of_step ? " a step" : "";

    if (cost.gain_ns == 0)
        return tc_pool_format(gauge->check->pool, "%s: none is worth fixing", gauge->subject);
    if (tc_limit_is_percent(kind))
        return tc_pool_format(gauge->check->pool, "%s: %s%% (%s%s); the limit is %s%%",
                              gauge->subject, tc_rounded_beside(limit->value, limit->most).text,
                              tc_duration(cost.gain_ns).text, unit, tc_decimal(limit->most).text);
    return tc_pool_format(gauge->check->pool, "%s: %s%s; the limit is %s", gauge->subject,
                          tc_duration(cost.gain_ns).text, unit,
                          tc_duration((int64_t)limit->most).text);
}

static double value_of(enum tc_limit_kind kind, struct cost cost)
{
    return tc_limit_is_percent(kind)
               ? 100.0 * (double)cost.gain_ns / (double)TC_MAX(cost.whole_ns, 1)
               : (double)cost.gain_ns;
}

static bool is_over(const struct gauge *gauge, struct cost cost)
{
    for (size_t i = 0; i < TC_LENGTH(gauge->kinds); i++) {
        const struct tc_limit *limit = &gauge->check->limits[gauge->kinds[i]];

        if (limit->is_set && value_of(gauge->kinds[i], cost) > limit->most)
            return true;
    }
    return false;
}

/* Keeps the worst so far, and says whether this one is over a limit. */
static bool weigh(const struct gauge *gauge, struct cost cost)
{
    for (size_t i = 0; i < TC_LENGTH(gauge->kinds); i++) {
        struct tc_limit *limit = &gauge->check->limits[gauge->kinds[i]];
        double value = value_of(gauge->kinds[i], cost);

        if (!limit->is_set || (limit->text && value <= limit->value))
            continue;
        limit->value = value;
        limit->result = value > limit->most ? TC_FAIL : TC_PASS;
        limit->text = describe(gauge, gauge->kinds[i], cost);
    }
    return is_over(gauge, cost);
}

static struct cost cost_of_site(const struct tc_job *job, const struct tc_merged_host_site *host)
{
    const struct tc_steps *steps = &host->report->steps;

    if (tc_job_has_gains(job))
        return cost_in(job->joined->report, host->job_gain.run_ns, host->job_gain.step_ns);
    return cost_in(host->report, host->site->gain_ns,
                   host->site->steps_gain_ns / TC_MAX(tc_steady_count(steps), 1));
}

/* A busy machine is no fault of the program. */
static bool counts(const struct tc_merged_host_site *host)
{
    return host->worth_fixing && host->site->activity != TC_ACTIVITY_PREEMPTED;
}

static bool has_gains(const struct tc_job *job)
{
    for (size_t i = 0; i < job->count; i++)
        if (job->reports[i]->host_sites.count > 0 && !tc_report_has_gains(job->reports[i]))
            return false;
    return true;
}

static bool has_nameless_cost(const struct gauge *gauge)
{
    const struct tc_job *job = &gauge->check->job;

    for (uint32_t i = 0; i < job->host_sites.count; i++)
        if (!job->host_sites.at[i].site->has_name &&
            is_over(gauge, cost_of_site(job, &job->host_sites.at[i])))
            return true;
    return job->host_sites.count == 0;
}

void tc_judge_host_sites(struct tc_check *check)
{
    const struct tc_job *job = &check->job;
    struct gauge gauge = {
        check, {TC_LIMIT_HOST_GAIN_PERCENT, TC_LIMIT_HOST_GAIN_NS}, "costliest host site"};

    if (!is_set(&gauge))
        return;
    const struct tc_site *sites = tc_host_sites_of(check->pool, job);
    weigh(&gauge, (struct cost){0});
    for (uint32_t i = 0; i < job->host_sites.count; i++)
        if (!tc_is_suppressed(sites[i].finding, &check->suppressions) && counts(sites[i].host) &&
            weigh(&gauge, cost_of_site(job, sites[i].host)))
            TC_APPEND(check->pool, check->costly_host_sites, sites[i]);
    if (has_nameless_cost(&gauge))
        give_up(&gauge, "nothing says what the host did; record with sampling on, or profile with "
                        "with_stack=True");
    else if (!has_gains(job))
        give_up(&gauge, "gains are unknown with no device activity, or with much of it lost");
}

void tc_judge_lateness(struct tc_check *check)
{
    const struct tc_joined *joined = check->job.joined;
    struct gauge gauge = {
        check, {TC_LIMIT_LATE_GAIN_PERCENT, TC_LIMIT_LATE_GAIN_NS}, "costliest lateness"};

    if (!tc_job_has_gains(&check->job)) {
        give_up(&gauge, "it takes all the ranks of a job, joined; see 'tracecp report'");
        return;
    }
    weigh(&gauge, (struct cost){0});
    for (const struct tc_lateness *late = joined->lateness.at;
         late < joined->lateness.at + joined->lateness.count; late++)
        if (tc_is_lasting(late) &&
            weigh(&gauge, cost_in(joined->report, late->gain.run_ns, late->gain.step_ns)))
            TC_APPEND(check->pool, check->costly_lateness, late);
}
