/* Merges the findings and the host sites of several processes by site. */
#include "analyzer/job/joining.h"
#include "common/sort.h"

struct member {
    const struct tc_finding *finding; /* or else */
    const struct tc_host_site *host_site;
    const char *site;
    int64_t weight_ns;
    const struct tc_report *report;
    size_t process;
};

static int64_t blocked(const struct member *member)
{
    return member->finding->blocked_ns;
}

static int64_t gain(const struct member *member)
{
    return member->finding->gain_ns;
}

static int64_t gain_low(const struct member *member)
{
    return member->finding->gain_low_ns;
}

static int64_t potential(const struct member *member)
{
    return member->finding->potential_ns;
}

static int64_t fix_gain(const struct member *member)
{
    return member->report->fixes.at[member->finding->fix].gain_ns;
}

static int64_t host_total(const struct member *member)
{
    return member->host_site->total_ns;
}

static int64_t host_gain(const struct member *member)
{
    return member->host_site->gain_ns;
}

static int by_site_then_weight(const void *left, const void *right, void *context)
{
    const struct member *a = left, *b = right;
    int by_site = tc_compare_text(a->site, b->site);

    (void)context;
    if (by_site != 0)
        return by_site;
    return a->weight_ns != b->weight_ns ? TC_ORDER(a->weight_ns, b->weight_ns)
                                        : TC_ORDER(a->process, b->process);
}

static int least_first(const void *a, const void *b, void *context)
{
    (void)context;
    return TC_ORDER(*(const int64_t *)a, *(const int64_t *)b);
}

static struct tc_spread spread_of(const struct member *members, size_t count,
                                  int64_t (*value)(const struct member *), int64_t *values)
{
    size_t known = 0;

    for (size_t i = 0; i < count; i++)
        if (value(&members[i]) != TC_UNKNOWN)
            values[known++] = value(&members[i]);
    if (known == 0)
        return (struct tc_spread){TC_UNKNOWN, TC_UNKNOWN, TC_UNKNOWN};
    tc_sort(values, known, sizeof *values, least_first, NULL);
    return (struct tc_spread){values[0], values[(known - 1) / 2], values[known - 1]};
}

static struct tc_merged_finding merge(const struct member *members, size_t count, int64_t *values)
{
    struct tc_merged_finding merged = {
        .finding = members[(count - 1) / 2].finding,
        .report = members[(count - 1) / 2].report,
        .process_count = (uint32_t)count,
        .blocked_ns = spread_of(members, count, blocked, values),
        .gain_ns = spread_of(members, count, gain, values),
        .gain_low_ns = spread_of(members, count, gain_low, values),
        .potential_ns = spread_of(members, count, potential, values),
        .fix_gain_ns = spread_of(members, count, fix_gain, values),
        .job_gain = TC_NO_JOB_GAIN,
        .job_fix_gain = TC_NO_JOB_GAIN,
    };

    for (size_t i = 0; i < count; i++) {
        const struct tc_fix *fix = &members[i].report->fixes.at[members[i].finding->fix];

        merged.count += members[i].finding->count;
        merged.worth_fixing |= fix->worth_fixing;
        merged.pays_in_steps |= fix->pays_in_steps;
    }
    return merged;
}

static struct tc_merged_host_site merge_host_site(const struct member *members, size_t count,
                                                  int64_t *values)
{
    struct tc_merged_host_site merged = {members[count - 1].host_site,
                                         members[count - 1].report,
                                         (uint32_t)count,
                                         spread_of(members, count, host_total, values),
                                         spread_of(members, count, host_gain, values),
                                         TC_UNKNOWN,
                                         TC_NO_JOB_GAIN,
                                         .advice = members[count - 1].host_site->advice};

    for (size_t i = 0; i < count; i++)
        merged.worth_fixing |= members[i].host_site->worth_fixing;
    return merged;
}

static int by_job_gain(const struct tc_job *job, struct tc_job_gain a, struct tc_job_gain b)
{
    if (!job->joined)
        return 0;
    int by_steps =
        TC_ORDER(tc_gain_that_counts(job->joined, b), tc_gain_that_counts(job->joined, a));
    return by_steps ? by_steps : TC_ORDER(b.run_ns, a.run_ns);
}

static int most_valuable_first(const void *left, const void *right, void *job)
{
    const struct tc_merged_finding *a = left, *b = right;

    if (a->worth_fixing != b->worth_fixing)
        return a->worth_fixing ? -1 : 1;
    if (a->pays_in_steps != b->pays_in_steps)
        return a->pays_in_steps ? -1 : 1;
    if (by_job_gain(job, a->job_fix_gain, b->job_fix_gain))
        return by_job_gain(job, a->job_fix_gain, b->job_fix_gain);
    if (a->fix_gain_ns.median != b->fix_gain_ns.median)
        return TC_ORDER(b->fix_gain_ns.median, a->fix_gain_ns.median);
    if (a->blocked_ns.median != b->blocked_ns.median)
        return TC_ORDER(b->blocked_ns.median, a->blocked_ns.median);
    return tc_compare_text(a->finding->site, b->finding->site);
}

static int most_valuable_host_site_first(const void *left, const void *right, void *job)
{
    const struct tc_merged_host_site *a = left, *b = right;

    if (a->worth_fixing != b->worth_fixing)
        return a->worth_fixing ? -1 : 1;
    if (by_job_gain(job, a->job_gain, b->job_gain))
        return by_job_gain(job, a->job_gain, b->job_gain);
    /* A single process has its own order. */
    if (((const struct tc_job *)job)->count == 1)
        return TC_ORDER(a->site, b->site);
    if (a->gain_ns.most != b->gain_ns.most)
        return TC_ORDER(b->gain_ns.most, a->gain_ns.most);
    return a->total_ns.most != b->total_ns.most ? TC_ORDER(b->total_ns.most, a->total_ns.most)
                                                : tc_compare_text(a->site->site, b->site->site);
}

void tc_order_sites(struct tc_job *job)
{
    tc_sort(job->findings, job->finding_count, sizeof *job->findings, most_valuable_first, job);
    tc_sort(job->host_sites.at, job->host_sites.count, sizeof *job->host_sites.at,
            most_valuable_host_site_first, job);
}

static size_t end_of_site(const struct member *members, size_t first, size_t count)
{
    size_t end = first;

    while (end < count && tc_compare_text(members[first].site, members[end].site) == 0)
        end++;
    return end;
}

void tc_merge_sites(struct tc_job *job, struct tc_pool *scratch)
{
    TC_ARRAY(struct member) waits = {0}, hosts = {0};

    for (size_t i = 0; i < job->count; i++) {
        const struct tc_report *report = job->reports[i];

        for (uint32_t k = 0; k < report->findings.count; k++) {
            const struct tc_finding *finding = &report->findings.at[k];

            TC_APPEND(scratch, waits,
                      (struct member){finding, NULL, finding->site,
                                      report->fixes.at[finding->fix].gain_ns, report, i});
        }
        for (uint32_t k = 0; k < report->host_sites.count; k++) {
            const struct tc_host_site *site = &report->host_sites.at[k];

            TC_APPEND(scratch, hosts,
                      (struct member){NULL, site, site->site, site->total_ns, report, i});
        }
    }
    int64_t *values = TC_NEW(scratch, int64_t, TC_MAX(waits.count, hosts.count));

    tc_sort(waits.at, waits.count, sizeof *waits.at, by_site_then_weight, NULL);
    tc_sort(hosts.at, hosts.count, sizeof *hosts.at, by_site_then_weight, NULL);
    job->findings = TC_NEW(job->pool, struct tc_merged_finding, waits.count);
    for (size_t first = 0, end; first < waits.count; first = end) {
        end = end_of_site(waits.at, first, waits.count);
        job->findings[job->finding_count++] = merge(waits.at + first, end - first, values);
    }
    for (size_t first = 0, end; first < hosts.count; first = end) {
        end = end_of_site(hosts.at, first, hosts.count);
        TC_APPEND(job->pool, job->host_sites,
                  merge_host_site(hosts.at + first, end - first, values));
    }
    tc_order_sites(job);
}
