/* The one process that the others wait for, and the one whose report stands for the job. */
#include "analyzer/job/joining.h"
#include "common/sort.h"

static int64_t time_with_peers(const struct tc_report *report)
{
    int64_t ns = TC_MAX(report->communication_ns, 0);

    for (uint32_t i = 0; i < report->host_sites.count; i++)
        if (report->host_sites.at[i].activity == TC_ACTIVITY_PEERS)
            ns += report->host_sites.at[i].on_path_ns; /* several threads wait at once */
    return ns;
}

static const struct tc_report *late_rank(const struct tc_job *job)
{
    for (uint32_t i = 0; i < job->joined->lateness.count; i++)
        if (job->joined->lateness.at[i].rank != TC_NONE)
            return job->reports[job->joined->ranks.at[job->joined->lateness.at[i].rank].process];
    return NULL;
}

/* Where ranks are not joined, totals must do: collectives are shortest on the one that comes last.
 */
void tc_find_straggler(struct tc_job *job, struct tc_pool *scratch)
{
    int64_t *negated = TC_NEW(scratch, int64_t, job->count);
    const struct tc_report *shortest = NULL;
    size_t count = 0;

    for (size_t i = 0; i < job->count; i++) {
        int64_t ns = time_with_peers(job->reports[i]);

        /* Only processes that ran together can wait for each other. */
        if (ns == 0 || job->catalog.facts[i].age > 0)
            continue;
        negated[count++] = -ns;
        if (!shortest || ns < time_with_peers(shortest))
            shortest = job->reports[i];
    }
    job->peers_wait_ns = TC_UNKNOWN;
    if (!shortest || count < 2)
        return;
    const struct tc_report *late = job->joined ? late_rank(job) : shortest;

    job->peers_wait_ns =
        TC_MAX(-tc_median(negated, count) - time_with_peers(late ? late : shortest), 0);
    if (job->joined || job->peers_wait_ns > shortest->window_ns / TC_STRAGGLER_PART)
        job->straggler = late;
}

static size_t most_on_path(const struct tc_joined *joined)
{
    const struct tc_rank *most = joined->ranks.at;

    for (uint32_t i = 0; i < joined->ranks.count; i++)
        if (joined->ranks.at[i].on_path_ns > most->on_path_ns)
            most = &joined->ranks.at[i];
    return most->process;
}

size_t tc_job_leader(const struct tc_job *job)
{
    size_t leader = 0;

    for (uint32_t i = 0; job->hang && i < job->hang->rank_count; i++)
        if (!job->hang->ranks[i].has_arrived)
            return job->hang->ranks[i].process;
    for (size_t i = 0; i < job->count; i++) {
        const struct tc_report *report = job->reports[i], *longest = job->reports[leader];
        int by_verdict = (report->verdict.bound != TC_BOUND_UNKNOWN) -
                         (longest->verdict.bound != TC_BOUND_UNKNOWN);
        if (report == job->straggler)
            return i;
        if (by_verdict > 0 || (by_verdict == 0 && report->window_ns > longest->window_ns))
            leader = i;
    }
    return job->joined ? most_on_path(job->joined) : leader;
}
