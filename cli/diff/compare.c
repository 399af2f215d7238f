/* Measures both runs, and says what became of each site. */
#include <stdlib.h>

#include "cli/diff/diff.h"
#include "common/sort.h"
#include "tracecp/report_parts.h"

#define NOTABLE_SHARE 50  /* one part in */
#define VISIBLE_SHARE 200 /* less prints as 0% */
#define NOTABLE_CALL_RATIO 1.1

static void add_process(struct tc_pool *pool, struct tc_side *side, const struct tc_report *report)
{
    const struct tc_steps *steps = &report->steps;
    int64_t steady_steps = (int64_t)steps->duration_count - steps->warmup_count;

    if (tc_report_net_ns(report) >= side->run_ns)
        side->bound = tc_main_verdict(report)->bound;
    side->steps_stand_apart |=
        steps->have_own_verdict && steps->net_ns < tc_report_net_ns(report) / 5 * 4;
    side->run_ns = TC_MAX(side->run_ns, tc_report_net_ns(report));
    side->joint_gain_ns = TC_MAX(side->joint_gain_ns, report->joint_gain_ns);
    if (steps->count > 0 && steady_steps > 0) {
        side->step_ns = TC_MAX(side->step_ns, steps->step_ns);
        side->step_floor_ns = TC_MAX(side->step_floor_ns, steps->floor_ns);
        int64_t mean_ns = (steps->steady_to_ns - steps->steady_from_ns) / steady_steps;
        if (mean_ns > side->mean_step_ns) {
            side->mean_step_ns = mean_ns;
            side->noise = tc_noise_of(pool, steps);
        }
    }
}

static void measure(struct tc_pool *pool, struct tc_side *side)
{
    side->sites = tc_sites_of(pool, &side->job);
    side->host_sites = tc_host_sites_of(pool, &side->job);
    side->step_ns = side->mean_step_ns = side->step_floor_ns = side->joint_gain_ns = TC_UNKNOWN;
    if (tc_job_has_gains(&side->job))
        add_process(pool, side, side->job.joined->report);
    else
        for (size_t i = 0; i < side->job.count; i++)
            add_process(pool, side, side->job.reports[i]);
    side->steps = side->step_ns == TC_UNKNOWN ? 0 : tc_job_steps(&side->job);
    for (size_t i = 0; i < side->job.finding_count; i++)
        side->waits += side->sites[i].finding->accepted ? 0 : side->sites[i].waits;
}

int64_t tc_diff_notable_ns(const struct tc_diff *diff)
{
    const struct tc_side *before = &diff->before;

    return diff->by_step ? before->mean_step_ns / NOTABLE_SHARE * before->steps
                         : before->run_ns / NOTABLE_SHARE;
}

double tc_diff_scaled(const struct tc_diff *diff, double value)
{
    return diff->by_step ? value * (double)diff->before.steps / (double)diff->after.steps : value;
}

double tc_diff_call_ratio(const struct tc_diff *diff, const struct tc_change *change)
{
    double before = (double)change->before->merged->count / (double)diff->before.job.count;
    double after = (double)change->after->merged->count / (double)diff->after.job.count;
    double by_run = after / before, by_step = tc_diff_scaled(diff, by_run);

    if (before >= (double)diff->before.steps - 1 || after >= (double)diff->after.steps - 1)
        return by_step;
    /* A rare site may belong to the set-up or to every Nth step: claim only what holds for both. */
    if (by_run > 1 && by_step > 1)
        return TC_MIN(by_run, by_step);
    return by_run < 1 && by_step < 1 ? TC_MAX(by_run, by_step) : 1;
}

static int64_t gain_of(const struct tc_side *side, const struct tc_merged_finding *merged)
{
    return tc_job_has_gains(&side->job) ? merged->job_gain.run_ns : merged->gain_ns.median;
}

static enum tc_fate fate_by_cost(const struct tc_diff *diff, const struct tc_change *change)
{
    const struct tc_merged_finding *before = change->before->merged, *after = change->after->merged;
    int64_t old_gain = gain_of(&diff->before, before), new_gain = gain_of(&diff->after, after);

    if (old_gain == TC_UNKNOWN || new_gain == TC_UNKNOWN)
        return TC_UNCHANGED;
    double was = (double)old_gain, is = tc_diff_scaled(diff, (double)new_gain);
    double notable = (double)tc_diff_notable_ns(diff);

    if (before->worth_fixing && is < was / 2 && was - is > notable)
        return TC_CHEAPER;
    return after->worth_fixing && was < is / 2 && is - was > notable ? TC_COSTLIER : TC_UNCHANGED;
}

static enum tc_fate fate_of(const struct tc_diff *diff, const struct tc_change *change)
{
    if (!change->after)
        return TC_GONE;
    if (!change->before)
        return TC_NEW_SITE;
    if (change->after->waits == 0)
        return change->before->waits > 0 ? TC_FINAL_ONLY : TC_UNCHANGED;
    double ratio = tc_diff_call_ratio(diff, change);
    if (ratio * NOTABLE_CALL_RATIO < 1)
        return TC_FEWER;
    return ratio > NOTABLE_CALL_RATIO ? TC_MORE : fate_by_cost(diff, change);
}

/* Within a fate, the order of the report that the site is most telling in. */
static int by_fate(const void *left, const void *right, void *context)
{
    const struct tc_change *a = left, *b = right;

    (void)context;
    if (a->fate != b->fate)
        return TC_ORDER(a->fate, b->fate);
    return a->fate <= TC_CHEAPER ? TC_ORDER(a->before, b->before) : TC_ORDER(a->after, b->after);
}

void tc_order_changes(tc_changes changes)
{
    tc_sort(changes.at, changes.count, sizeof *changes.at, by_fate, NULL);
}

static double blocked_growth(const struct tc_diff *diff, const struct tc_change *change)
{
    return (change->after ? tc_diff_scaled(diff, (double)change->after->blocked_ns) : 0) -
           (change->before ? (double)change->before->blocked_ns : 0);
}

/* A wait has moved if another site, not a final one, blocks longer by half of what this one lost.
 */
static void follow_moved_waits(struct tc_diff *diff)
{
    const struct tc_change *heir = NULL;

    for (uint32_t i = 0; i < diff->changes.count; i++) {
        const struct tc_change *change = &diff->changes.at[i];
        if (change->after && change->after->waits > 0 &&
            (!heir || blocked_growth(diff, change) > blocked_growth(diff, heir)))
            heir = change;
    }
    double unexplained = heir ? blocked_growth(diff, heir) : 0;
    for (uint32_t i = 0; heir && i < diff->changes.count; i++) {
        struct tc_change *change = &diff->changes.at[i];
        double lost = -blocked_growth(diff, change);

        if (change->fate <= TC_CHEAPER && change->before->waits > 0 &&
            lost > (double)tc_diff_notable_ns(diff) && unexplained >= lost / 2) {
            change->moved_to = heir;
            unexplained -= lost;
        }
    }
}

/* What the median step gained, if that is over one part in `share` and more than chance; or 0. */
static int64_t sure_median_gain(const struct tc_diff *diff, struct tc_margins margins, int share)
{
    int64_t gain = diff->before.step_ns - diff->after.step_ns;

    if (diff->before.steps == 0 || diff->after.steps == 0)
        return 0;
    return llabs(gain) > diff->before.step_ns / share && (double)llabs(gain) > margins.median_ns
               ? gain
               : 0;
}

/* One stalled step spoils the mean's margin, but not the median's. */
static void weigh_noise(struct tc_diff *diff, struct tc_margins margins)
{
    diff->noise_ns = TC_UNKNOWN;
    if (margins.mean_ns < 0)
        return;
    diff->noise_ns =
        (int64_t)TC_MIN(margins.mean_ns * (double)diff->before.steps, (double)TC_TIME_LIMIT);
    diff->is_within_noise = llabs(diff->achieved_ns) <= diff->noise_ns &&
                            sure_median_gain(diff, margins, NOTABLE_SHARE) == 0;
}

static void judge_outcome(struct tc_diff *diff)
{
    /* The mean, since the median would not see a wait in every tenth step. */
    double by_step = ((double)diff->before.mean_step_ns - (double)diff->after.mean_step_ns) *
                     (double)diff->before.steps;

    diff->achieved_ns = diff->by_step ? (int64_t)TC_MAX(by_step, -(double)TC_TIME_LIMIT)
                                      : diff->before.run_ns - diff->after.run_ns;
    struct tc_margins margins = tc_margins_of(&diff->before.noise, &diff->after.noise);
    weigh_noise(diff, margins);
    if (llabs(diff->achieved_ns) <= tc_diff_notable_ns(diff) || diff->is_within_noise)
        return;
    int64_t median_gain = sure_median_gain(diff, margins, VISIBLE_SHARE);
    if (diff->achieved_ns > 0) {
        diff->is_mixed = diff->achieved_ns <= diff->noise_ns && median_gain < 0;
        diff->outcome = diff->is_mixed ? TC_SAME : TC_FASTER;
    } else {
        diff->is_mixed = diff->after.steps > 0 && diff->after.step_ns < diff->before.step_ns;
        diff->outcome = median_gain > 0 ? TC_SAME : TC_SLOWER;
    }
}

static bool is_costly_set_up(const struct tc_site *site)
{
    return site->merged->worth_fixing && site->finding->step_count == 0;
}

/* A long set-up, and its noise, would hide what a change did to the steps, unless it changed too.
 */
static bool is_by_step(const struct tc_diff *diff)
{
    if (diff->before.steps == 0 || diff->after.steps == 0)
        return false;
    if (diff->before.steps != diff->after.steps)
        return true;
    for (uint32_t i = 0; i < diff->changes.count; i++) {
        const struct tc_change *change = &diff->changes.at[i];
        if ((!change->after && is_costly_set_up(change->before)) ||
            (!change->before && is_costly_set_up(change->after)))
            return false;
    }
    return diff->before.steps_stand_apart && diff->after.steps_stand_apart;
}

void tc_diff_compare(struct tc_diff *diff)
{
    measure(diff->pool, &diff->before);
    measure(diff->pool, &diff->after);
    diff->changes = tc_match_sites(diff->pool, diff->before.sites, diff->before.job.finding_count,
                                   diff->after.sites, diff->after.job.finding_count);
    diff->by_step = is_by_step(diff);
    for (uint32_t i = 0; i < diff->changes.count; i++)
        diff->changes.at[i].fate = fate_of(diff, &diff->changes.at[i]);
    tc_order_changes(diff->changes);
    follow_moved_waits(diff);
    tc_diff_compare_host_time(diff);
    tc_diff_compare_lateness(diff);
    judge_outcome(diff);
}
