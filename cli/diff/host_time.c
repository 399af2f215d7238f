/* Says what became of each host site. Its time is judged, since its gain depends on the rest. */
#include "cli/diff/diff.h"
#include "tracecp/places.h"

/* Sampled times differ between runs, and so does the machine's speed. */
#define NOTABLE_TIME_RATIO 1.25

enum sight {
    SEES_NOTHING,
    SEES_NAMES,
    SEES_LINES
};

static enum sight sight_of(const struct tc_job *job)
{
    for (uint32_t i = 0; i < job->host_sites.count; i++)
        if (tc_is_place(&job->host_sites.at[i].site->place))
            return SEES_LINES;
    return job->host_sites.count > 0 ? SEES_NAMES : SEES_NOTHING;
}

bool tc_diff_sees_host_alike(const struct tc_diff *diff)
{
    return sight_of(&diff->before.job) == sight_of(&diff->after.job);
}

static bool is_notably_more(const struct tc_diff *diff, double more_ns, double less_ns)
{
    return more_ns > less_ns * NOTABLE_TIME_RATIO &&
           more_ns - less_ns > (double)tc_diff_notable_ns(diff);
}

/* A total has the set-up in it, such as a line's first call, so the steps must agree. */
static bool differs_in_steps(const struct tc_diff *diff, const struct tc_site *longer,
                             const struct tc_site *shorter)
{
    const struct tc_merged_host_site *both[] = {longer->host, shorter->host};
    double on_path_ns[2];

    for (size_t i = 0; i < TC_LENGTH(both); i++) {
        if (!both[i]->report->steps.have_own_verdict)
            return true;
        on_path_ns[i] = (double)both[i]->site->steps_on_path_ns * (double)diff->before.steps /
                        tc_steady_count(&both[i]->report->steps);
    }
    return is_notably_more(diff, on_path_ns[0], on_path_ns[1]);
}

static enum tc_fate fate_of(const struct tc_diff *diff, const struct tc_change *change)
{
    if (!change->after)
        return TC_GONE;
    if (!change->before)
        return TC_NEW_SITE;
    double was = (double)change->before->host->total_ns.most;
    double is = tc_diff_scaled(diff, (double)change->after->host->total_ns.most);

    if (is_notably_more(diff, was, is) && differs_in_steps(diff, change->before, change->after))
        return TC_CHEAPER;
    return is_notably_more(diff, is, was) && differs_in_steps(diff, change->after, change->before)
               ? TC_COSTLIER
               : TC_UNCHANGED;
}

static bool is_worth_fixing(const struct tc_site *site)
{
    return site && site->host->worth_fixing;
}

void tc_diff_compare_host_time(struct tc_diff *diff)
{
    if (!tc_diff_sees_host_alike(diff))
        return;
    tc_changes all =
        tc_match_sites(diff->pool, diff->before.host_sites, diff->before.job.host_sites.count,
                       diff->after.host_sites, diff->after.job.host_sites.count);

    for (struct tc_change *change = all.at; change < all.at + all.count; change++) {
        change->fate = fate_of(diff, change);
        if (is_worth_fixing(change->before) || is_worth_fixing(change->after))
            TC_APPEND(diff->pool, diff->host_changes, *change);
    }
    tc_order_changes(diff->host_changes);
}
