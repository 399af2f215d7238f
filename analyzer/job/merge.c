/* Merges the findings of several processes by site, and finds the one that the others wait for. */
#include <stdlib.h>

#include "analyzer/model/thresholds.h"
#include "common/sort.h"
#include "tracecp/job.h"

struct member {
    const struct tc_finding *finding;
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

static int by_site_then_gain(const void *left, const void *right, void *context)
{
    const struct member *a = left, *b = right;
    int by_site = tc_compare_text(a->finding->site, b->finding->site);

    (void)context;
    if (by_site != 0)
        return by_site;
    return fix_gain(a) != fix_gain(b) ? TC_ORDER(fix_gain(a), fix_gain(b))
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
    };

    for (size_t i = 0; i < count; i++) {
        const struct tc_fix *fix = &members[i].report->fixes.at[members[i].finding->fix];

        merged.count += members[i].finding->count;
        merged.worth_fixing |= fix->worth_fixing;
        merged.pays_in_steps |= fix->pays_in_steps;
    }
    return merged;
}

static int most_valuable_first(const void *left, const void *right, void *context)
{
    const struct tc_merged_finding *a = left, *b = right;

    (void)context;
    if (a->worth_fixing != b->worth_fixing)
        return a->worth_fixing ? -1 : 1;
    if (a->pays_in_steps != b->pays_in_steps)
        return a->pays_in_steps ? -1 : 1;
    if (a->fix_gain_ns.median != b->fix_gain_ns.median)
        return TC_ORDER(b->fix_gain_ns.median, a->fix_gain_ns.median);
    if (a->blocked_ns.median != b->blocked_ns.median)
        return TC_ORDER(b->blocked_ns.median, a->blocked_ns.median);
    return tc_compare_text(a->finding->site, b->finding->site);
}

/* A collective ends on all ranks at once, so it is shortest on the one that arrives last. */
static void find_straggler(struct tc_job *job, int64_t *values)
{
    const struct tc_report *shortest = NULL;
    size_t count = 0;

    for (size_t i = 0; i < job->count; i++) {
        const struct tc_report *report = job->reports[i];
        /* Only processes that ran together can wait for each other. */
        if (report->communication_ns <= 0 || job->catalog.facts[i].age > 0)
            continue;
        values[count++] = report->communication_ns;
        if (!shortest || report->communication_ns < shortest->communication_ns)
            shortest = report;
    }
    job->peers_wait_ns = TC_UNKNOWN;
    if (!shortest || count < 2)
        return;
    tc_sort(values, count, sizeof *values, least_first, NULL);
    job->peers_wait_ns = values[count / 2] - shortest->communication_ns;
    if (job->peers_wait_ns > shortest->window_ns / TC_STRAGGLER_PART)
        job->straggler = shortest;
}

bool tc_job_merge(struct tc_job *job)
{
    size_t count = 0;

    for (size_t i = 0; i < job->count; i++)
        count += job->reports[i]->findings.count;
    struct member *members = calloc(count + 1, sizeof *members);
    int64_t *values = calloc(job->count + 1, sizeof *values);
    job->findings = calloc(count + 1, sizeof *job->findings);
    bool has_memory = members && values && job->findings;

    if (has_memory) {
        struct member *next = members;
        for (size_t i = 0; i < job->count; i++)
            for (uint32_t k = 0; k < job->reports[i]->findings.count; k++)
                *next++ = (struct member){&job->reports[i]->findings.at[k], job->reports[i], i};
        tc_sort(members, count, sizeof *members, by_site_then_gain, NULL);
        for (size_t first = 0, end = 0; first < count; first = end) {
            while (end < count &&
                   tc_compare_text(members[first].finding->site, members[end].finding->site) == 0)
                end++;
            job->findings[job->finding_count++] = merge(members + first, end - first, values);
        }
        tc_sort(job->findings, job->finding_count, sizeof *job->findings, most_valuable_first,
                NULL);
        find_straggler(job, values);
    }
    free(members);
    free(values);
    return has_memory;
}
