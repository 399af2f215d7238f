/* What BEFORE promised for what was in fact taken out. Gains do not add up. */
#include <stdlib.h>
#include <string.h>

#include "cli/diff/diff.h"

struct gain {
    int64_t high_ns, low_ns;
};

/* The sites whose fate is `last` or better. */
struct removal {
    const struct tc_diff *diff;
    enum tc_fate last;
};

static bool is_removed(const struct removal *removal, const struct tc_change *change)
{
    return change->fate <= removal->last && change->before->waits > 0;
}

typedef TC_ARRAY(const char *) site_names;

static int by_name(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* Sorted. */
static site_names removed_sites(const struct removal *removal)
{
    const struct tc_diff *diff = removal->diff;
    site_names names = {0};

    for (uint32_t i = 0; i < diff->changes.count; i++)
        if (is_removed(removal, &diff->changes.at[i]))
            TC_APPEND(diff->pool, names, diff->changes.at[i].before->finding->site);
    if (names.count > 0)
        qsort(names.at, names.count, sizeof *names.at, by_name);
    return names;
}

static bool is_among(const site_names *names, const char *site)
{
    return names->count > 0 && bsearch(&site, names->at, names->count, sizeof *names->at, by_name);
}

static bool stays(const struct tc_finding *finding, void *removed)
{
    return !is_among(removed, finding->site);
}

/* The host's changes start with those that save time. */
static uint32_t count_host_savings(const struct tc_diff *diff)
{
    uint32_t count = 0;

    while (count < diff->host_changes.count && diff->host_changes.at[count].fate <= TC_CHEAPER)
        count++;
    return count;
}

/* In one process, or where the other run has no such process, in the one where it is longest. */
static int64_t time_at(const struct tc_job *job, const struct tc_site *site, size_t process)
{
    if (process >= job->count)
        return site->host->total_ns.most;
    for (uint32_t i = 0; i < job->reports[process]->host_sites.count; i++)
        if (strcmp(job->reports[process]->host_sites.at[i].site, site->finding->site) == 0)
            return job->reports[process]->host_sites.at[i].total_ns;
    return 0;
}

static double share_left(const struct tc_diff *diff, const struct tc_change *change, size_t process)
{
    if (!change->after)
        return 0;
    double was = (double)time_at(&diff->before.job, change->before, process);
    double is = tc_diff_scaled(diff, (double)time_at(&diff->after.job, change->after, process));

    return is < was ? is / was : 1;
}

struct savings {
    const struct tc_diff *diff;
    site_names waits;
};

static double share_saved(const char *site, size_t process, const void *context)
{
    const struct savings *savings = context;
    const struct tc_diff *diff = savings->diff;

    for (uint32_t i = 0, count = count_host_savings(diff); i < count; i++)
        if (strcmp(diff->host_changes.at[i].before->finding->site, site) == 0)
            return 1 - share_left(diff, &diff->host_changes.at[i], process);
    return is_among(&savings->waits, site);
}

/* Over the run of BEFORE. Where the set-up is left out of the comparison, so is its gain. */
static int64_t compared_gain(const struct tc_diff *diff, int64_t run_ns, int64_t step_ns)
{
    return diff->by_step && diff->before.steps_stand_apart && step_ns != TC_UNKNOWN
               ? step_ns * diff->before.steps
               : run_ns;
}

static bool replay_job(const struct removal *removal, struct gain *gain, struct tc_error *error)
{
    const struct tc_diff *diff = removal->diff;
    struct savings savings = {diff, removed_sites(removal)};
    struct tc_job_gain replayed =
        tc_job_gain_of(&diff->before.job, (struct tc_site_savings){share_saved, &savings});

    gain->high_ns = gain->low_ns = compared_gain(diff, replayed.run_ns, replayed.step_ns);
    return replayed.run_ns != TC_UNKNOWN || tc_fail(error, "not enough memory");
}

/* The host's edits add as much to the low end as to the high one. */
static struct gain own_gain(const struct tc_diff *diff, const struct tc_report *report,
                            bool is_edited)
{
    struct gain waits = {TC_MAX(report->joint_gain_ns, 0), TC_MAX(report->joint_gain_low_ns, 0)};
    const struct tc_steps *steps = &report->steps;

    if (!is_edited)
        return waits;
    int64_t high_ns = compared_gain(diff, report->edited_gain_ns,
                                    steps->have_own_verdict
                                        ? report->edited_steps_gain_ns / tc_steady_count(steps)
                                        : TC_UNKNOWN);
    return (struct gain){high_ns, TC_MAX(high_ns - (waits.high_ns - waits.low_ns), 0)};
}

/* Processes that are not joined end with the one that is slowest in the replay. */
static struct gain joint_gain(const struct tc_diff *diff, const struct tc_job *job, bool is_edited)
{
    struct gain gain = {INT64_MAX, INT64_MAX};

    for (size_t i = 0; i < job->count; i++) {
        struct gain own = own_gain(diff, job->reports[i], is_edited);
        int64_t slack = diff->before.run_ns - tc_report_net_ns(job->reports[i]);

        gain.high_ns = TC_MIN(gain.high_ns, slack + own.high_ns);
        gain.low_ns = TC_MIN(gain.low_ns, slack + own.low_ns);
    }
    return gain;
}

/* False if the report in hand has no replay of just these sites. */
static bool look_up(const struct removal *removal, struct gain *gain)
{
    const struct tc_side *before = &removal->diff->before;
    const struct tc_finding *last = NULL;
    size_t removed = 0, waiting = 0;

    for (uint32_t i = 0; i < removal->diff->changes.count; i++) {
        const struct tc_change *change = &removal->diff->changes.at[i];

        if (is_removed(removal, change)) {
            last = change->before->finding;
            if (last->accepted)
                return false;
            removed++;
        }
        waiting +=
            change->before && change->before->waits > 0 && !change->before->finding->accepted;
    }
    if (!last)
        *gain = (struct gain){0, 0};
    else if (removed == waiting)
        *gain = joint_gain(removal->diff, &before->job, false);
    else if (removed == 1 && before->job.count == 1 && last->gain_ns != TC_UNKNOWN)
        *gain = (struct gain){last->gain_ns, last->gain_low_ns};
    else
        return false;
    return true;
}

static bool replay(struct removal removal, struct tc_options options, struct gain *gain,
                   struct tc_error *error)
{
    const struct tc_diff *diff = removal.diff;
    uint32_t edit_count = count_host_savings(diff);
    struct tc_job job;

    if (tc_job_has_gains(&diff->before.job))
        return replay_job(&removal, gain, error);
    if (edit_count == 0 && look_up(&removal, gain))
        return true;
    site_names removed = removed_sites(&removal);
    struct tc_host_edit *edits = TC_NEW(diff->pool, struct tc_host_edit, edit_count);

    for (uint32_t i = 0; i < edit_count; i++)
        edits[i] = (struct tc_host_edit){diff->host_changes.at[i].before->finding->site,
                                         share_left(diff, &diff->host_changes.at[i], SIZE_MAX)};
    options.accept = stays;
    options.context = &removed;
    options.host_edits = edits;
    options.host_edit_count = edit_count;
    bool analyzed = tc_job_revise(&job, &diff->before.job, &options, error);
    if (analyzed)
        *gain = joint_gain(diff, &job, edit_count > 0);
    tc_job_free(&job);
    return analyzed;
}

/* The share of their calls that the thinned sites lost, weighted by how long each blocked. */
static double share_thinned(const struct tc_diff *diff)
{
    double lost = 0, all = 0;

    for (uint32_t i = 0; i < diff->changes.count; i++) {
        const struct tc_change *change = &diff->changes.at[i];
        if (change->fate == TC_FEWER) {
            all += (double)change->before->blocked_ns;
            lost += (double)change->before->blocked_ns * (1 - tc_diff_call_ratio(diff, change));
        }
    }
    return all > 0 ? lost / all : 0;
}

static int64_t batched_time(const struct tc_diff *diff)
{
    int64_t total = 0;

    for (uint32_t i = 0; i < diff->changes.count && diff->changes.at[i].fate <= TC_FINAL_ONLY;
         i++) {
        const struct tc_finding *finding = diff->changes.at[i].before->finding;
        if (finding->idle_count * 2 > finding->count)
            total += TC_MAX(finding->enclosing_ns, 0);
    }
    return total;
}

static int64_t between(int64_t from, int64_t to, double share)
{
    return from + (int64_t)((double)(to - from) * share + 0.5);
}

/* A slow device or link has no site to replay, and a late rank's line may be only part of it. */
static void predict_from_lateness(struct tc_diff *diff)
{
    for (uint32_t i = 0; i < diff->late_changes.count; i++) {
        const struct tc_lateness *gone = diff->late_changes.at[i].before;

        if (diff->late_changes.at[i].after)
            continue;
        int64_t gain_ns = compared_gain(diff, gone->gain.run_ns, gone->gain.step_ns);
        if (gain_ns > diff->predicted_ns + tc_diff_notable_ns(diff)) {
            diff->predicted_ns = diff->predicted_low_ns = gain_ns;
            diff->predicts_lateness = true;
        }
    }
}

static bool predict_from_sites(struct tc_diff *diff, const struct tc_options *options,
                               struct tc_error *error)
{
    double share = share_thinned(diff);
    struct gain gone, with_thinned = {0, 0};

    if (!replay((struct removal){diff, TC_FINAL_ONLY}, *options, &gone, error) ||
        (share > 0 && !replay((struct removal){diff, TC_FEWER}, *options, &with_thinned, error)))
        return false;
    diff->predicted_ns = between(gone.high_ns, with_thinned.high_ns, share);
    diff->predicted_low_ns = between(gone.low_ns, with_thinned.low_ns, share);
    diff->batched_ns = batched_time(diff);
    return true;
}

bool tc_diff_predict(struct tc_diff *diff, const struct tc_options *options, struct tc_error *error)
{
    diff->predicted_ns = diff->predicted_low_ns = TC_UNKNOWN;
    if (diff->before.joint_gain_ns == TC_UNKNOWN)
        return true;
    for (uint32_t i = 0; i < diff->changes.count; i++)
        diff->predicts_waits |= is_removed(&(struct removal){diff, TC_FEWER}, &diff->changes.at[i]);
    diff->predicts_host_time = count_host_savings(diff) > 0;
    if ((diff->predicts_waits || diff->predicts_host_time) &&
        !predict_from_sites(diff, options, error))
        return false;
    predict_from_lateness(diff);
    return true;
}
