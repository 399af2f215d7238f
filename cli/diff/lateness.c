/* Pairs what made ranks late in one run with what does in the other. */
#include "cli/diff/diff.h"

static int64_t first_rank_of(const struct tc_joined *joined, const struct tc_lateness *lateness)
{
    return lateness->ranks.count > 0 ? joined->ranks.at[lateness->ranks.at[0]].number : TC_UNKNOWN;
}

/* Lateness that moves strikes other ranks in each run. */
static const struct tc_lateness *find_like(const struct tc_joined *home,
                                           const struct tc_lateness *lateness,
                                           const struct tc_joined *other)
{
    for (uint32_t i = 0; i < other->lateness.count; i++) {
        const struct tc_lateness *like = &other->lateness.at[i];

        if (like->kind == lateness->kind &&
            (like->kind == TC_LATE_MOVING ||
             first_rank_of(other, like) == first_rank_of(home, lateness)))
            return like;
    }
    return NULL;
}

void tc_diff_compare_lateness(struct tc_diff *diff)
{
    const struct tc_joined *before = diff->before.job.joined, *after = diff->after.job.joined;

    if (!tc_job_has_gains(&diff->before.job) || !tc_job_has_gains(&diff->after.job))
        return;
    for (uint32_t i = 0; i < before->lateness.count; i++)
        if (tc_is_lasting(&before->lateness.at[i]))
            TC_APPEND(diff->pool, diff->late_changes,
                      (struct tc_late_change){&before->lateness.at[i],
                                              find_like(before, &before->lateness.at[i], after)});
    for (uint32_t i = 0; i < after->lateness.count; i++)
        if (tc_is_lasting(&after->lateness.at[i]) &&
            !find_like(after, &after->lateness.at[i], before))
            TC_APPEND(diff->pool, diff->late_changes,
                      (struct tc_late_change){NULL, &after->lateness.at[i]});
}
