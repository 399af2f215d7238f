/* What BEFORE promised for the waits that were in fact taken out. Gains do not add up. */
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

static bool stays(const struct tc_finding *finding, void *context)
{
    const site_names *removed = context;

    return !bsearch(&finding->site, removed->at, removed->count, sizeof *removed->at, by_name);
}

/* The job ends with the process that is slowest in the replay. */
static struct gain joint_gain(const struct tc_job *job, int64_t run_ns)
{
    struct gain gain = {run_ns, run_ns};

    for (size_t i = 0; i < job->count; i++) {
        const struct tc_report *report = job->reports[i];
        int64_t slack = run_ns - tc_report_net_ns(report);

        gain.high_ns = TC_MIN(gain.high_ns, slack + TC_MAX(report->joint_gain_ns, 0));
        gain.low_ns = TC_MIN(gain.low_ns, slack + TC_MAX(report->joint_gain_low_ns, 0));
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
        *gain = joint_gain(&before->job, before->run_ns);
    else if (removed == 1 && before->job.count == 1 && last->gain_ns != TC_UNKNOWN)
        *gain = (struct gain){last->gain_ns, last->gain_low_ns};
    else
        return false;
    return true;
}

static bool replay(struct removal removal, struct tc_options options, struct gain *gain,
                   struct tc_error *error)
{
    const struct tc_side *before = &removal.diff->before;
    struct tc_job job;

    if (look_up(&removal, gain))
        return true;
    site_names removed = removed_sites(&removal);
    options.accept = stays;
    options.context = &removed;
    bool analyzed = tc_job_revise(&job, &before->job, &options, error);
    if (analyzed)
        *gain = joint_gain(&job, before->run_ns);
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

bool tc_diff_predict(struct tc_diff *diff, const struct tc_options *options, struct tc_error *error)
{
    double share = share_thinned(diff);
    struct gain gone, with_thinned = {0, 0};
    bool has_removal = false;

    diff->predicted_ns = diff->predicted_low_ns = TC_UNKNOWN;
    for (uint32_t i = 0; i < diff->changes.count; i++)
        has_removal |= is_removed(&(struct removal){diff, TC_FEWER}, &diff->changes.at[i]);
    if (!has_removal || diff->before.joint_gain_ns == TC_UNKNOWN)
        return true;
    if (!replay((struct removal){diff, TC_FINAL_ONLY}, *options, &gone, error) ||
        (share > 0 && !replay((struct removal){diff, TC_FEWER}, *options, &with_thinned, error)))
        return false;
    diff->predicted_ns = between(gone.high_ns, with_thinned.high_ns, share);
    diff->predicted_low_ns = between(gone.low_ns, with_thinned.low_ns, share);
    diff->batched_ns = batched_time(diff);
    return true;
}
