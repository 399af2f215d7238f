/* What each site gives the job when it is fixed on every rank, and the one list of them all. */
#include <string.h>

#include "analyzer/findings/host_findings.h"
#include "analyzer/job/joining.h"
#include "common/sort.h"

#define FEWEST_SITES_REPLAYED 16
/* Joints times replays, for each kind of site: about a second. */
#define WORK_BUDGET 50000000
/* A site that gives so much more than its rank's lateness is worth fixing on the others too. */
#define BEYOND_LATENESS_PERCENT 125

static struct tc_job_gain gain_of(const struct tc_joined *joined, const char *const *sites,
                                  size_t count, struct tc_pool *scratch)
{
    struct tc_job_edit edit = tc_new_job_edit(joined->graph, scratch);

    tc_fix_everywhere(joined->graph, edit, sites, count, scratch);
    struct tc_job_gain gain = tc_replay_job(joined, edit, scratch);
    tc_pool_release(scratch, edit.shares);
    return gain;
}

static struct tc_job_gain gain_with(const struct tc_joined *joined, struct tc_site_savings savings,
                                    struct tc_pool *scratch)
{
    const struct tc_job_graph *graph = joined->graph;
    struct tc_job_edit edit = tc_new_job_edit(graph, scratch);

    for (uint32_t i = 0; i < graph->process_count; i++) {
        const struct tc_job_process *process = &graph->processes[i];

        for (uint32_t k = 0; process->summary && k < process->summary->sites->items.count; k++)
            edit.shares[process->first_edit + TC_EDIT_FIRST_SITE + k] = (float)savings.share(
                process->summary->sites->items.at[k].bytes, i, savings.context);
    }
    return tc_replay_job(joined, edit, scratch);
}

static struct tc_job_gain gain_while_memory_lasts(const struct tc_joined *joined,
                                                  struct tc_site_savings savings,
                                                  struct tc_pool *pool)
{
    jmp_buf on_failure;

    if (setjmp(on_failure) != 0)
        return TC_NO_JOB_GAIN;
    pool->on_failure = &on_failure;
    return gain_with(joined, savings, pool);
}

struct tc_job_gain tc_job_gain_of(const struct tc_job *job, struct tc_site_savings savings)
{
    struct tc_pool pool = {0};
    struct tc_job_gain gain = tc_job_has_gains(job)
                                  ? gain_while_memory_lasts(job->joined, savings, &pool)
                                  : TC_NO_JOB_GAIN;

    tc_pool_clear(&pool);
    return gain;
}

static void value_finding(const struct tc_joining *joining, struct tc_merged_finding *merged)
{
    const struct tc_fix *fix = &merged->report->fixes.at[merged->finding->fix];
    const char **sites = TC_NEW(joining->scratch, const char *, fix->count);

    for (uint32_t i = 0; i < fix->count; i++)
        sites[i] = merged->report->findings.at[fix->first + i].site;
    merged->job_fix_gain = merged->job_gain =
        gain_of(joining->joined, &merged->finding->site, 1, joining->scratch);
    if (fix->count > 1)
        merged->job_fix_gain = gain_of(joining->joined, sites, fix->count, joining->scratch);
    merged->worth_fixing = tc_is_worth_it(joining->joined, merged->job_fix_gain);
    merged->pays_in_steps = tc_pays_in_steps(joining->joined, merged->job_fix_gain);
}

static void value_findings(const struct tc_joining *joining, size_t affordable)
{
    const struct tc_job *job = joining->job;
    struct tc_report *report = joining->joined->report;
    const char **sites = TC_NEW(joining->scratch, const char *, job->finding_count);

    for (size_t i = 0; i < job->finding_count; i++) {
        sites[i] = job->findings[i].finding->accepted ? "" : job->findings[i].finding->site;
        if (i < affordable && !job->findings[i].finding->accepted)
            value_finding(joining, &job->findings[i]);
        else
            job->findings[i].worth_fixing = job->findings[i].pays_in_steps = false;
    }
    struct tc_job_gain joint =
        gain_of(joining->joined, sites, job->finding_count, joining->scratch);
    report->joint_gain_ns = report->joint_gain_low_ns = joint.run_ns;
    report->steps.joint_step_gain_ns = joint.step_ns;
}

static void find_sites_on_path(const struct tc_joining *joining)
{
    const struct tc_job *job = joining->job;
    struct tc_interner *sites = tc_pool_interner(joining->scratch);

    for (uint32_t i = 0; i < job->host_sites.count; i++) {
        const char *site = job->host_sites.at[i].site->site;

        tc_pool_intern(joining->scratch, sites, site, strlen(site));
        job->host_sites.at[i].job_on_path_ns = 0;
    }
    for (uint32_t i = 0; i < joining->items.count; i++) {
        const char *site = joining->items.at[i].model->site;
        uint32_t index =
            site ? tc_pool_intern(joining->scratch, sites, site, strlen(site)) : TC_NONE;

        if (index < job->host_sites.count)
            job->host_sites.at[index].job_on_path_ns += joining->items.at[i].on_path_ns;
    }
}

static int most_on_path_first(const void *left, const void *right, void *context)
{
    const struct tc_merged_host_site *a = left, *b = right;

    (void)context;
    if (a->job_on_path_ns != b->job_on_path_ns)
        return TC_ORDER(b->job_on_path_ns, a->job_on_path_ns);
    return a->total_ns.most != b->total_ns.most ? TC_ORDER(b->total_ns.most, a->total_ns.most)
                                                : tc_compare_text(a->site->site, b->site->site);
}

static bool has_edit(const struct tc_job_graph *graph, const char *site)
{
    for (uint32_t i = 0; i < graph->sites->items.count; i++)
        if (strcmp(graph->sites->items.at[i].bytes, site) == 0)
            return true;
    return false;
}

static void value_host_sites(const struct tc_joining *joining, size_t affordable)
{
    struct tc_job *job = joining->job;

    tc_sort(job->host_sites.at, job->host_sites.count, sizeof *job->host_sites.at,
            most_on_path_first, NULL);
    for (uint32_t i = 0; i < job->host_sites.count; i++) {
        struct tc_merged_host_site *merged = &job->host_sites.at[i];
        const struct tc_host_site *site = merged->site;

        merged->worth_fixing = false;
        if (i >= affordable || !has_edit(joining->graph, site->site))
            continue;
        merged->job_gain = gain_of(joining->joined, &site->site, 1, joining->scratch);
        struct tc_host_site in_job = *site;

        in_job.gain_ns = merged->job_gain.run_ns;
        merged->advice = tc_advise_host_site(merged->report, &in_job);
        merged->worth_fixing =
            site->has_name && (joining->joined->report->steps.have_own_verdict
                                   ? tc_pays_in_steps(joining->joined, merged->job_gain)
                                   : tc_is_worth_it(joining->joined, merged->job_gain) &&
                                         !tc_activity_is_set_up(site->activity));
    }
}

void tc_value_sites(struct tc_joining *joining, bool is_whole)
{
    struct tc_joined *joined = joining->joined;
    size_t affordable = TC_MAX(WORK_BUDGET / joining->graph->turn_count, FEWEST_SITES_REPLAYED);

    find_sites_on_path(joining);
    for (uint32_t i = 0; !is_whole && i < joined->lateness.count; i++)
        joined->lateness.at[i].gain = TC_NO_JOB_GAIN;
    if (!is_whole)
        return;
    value_findings(joining, affordable);
    value_host_sites(joining, affordable);
}

bool tc_has_own_entry(const struct tc_joined *joined, const struct tc_merged_host_site *merged)
{
    for (uint32_t i = 0; i < joined->lateness.count; i++) {
        const struct tc_lateness *lateness = &joined->lateness.at[i];

        if (lateness->site && strcmp(lateness->site->site, merged->site->site) == 0 &&
            tc_gain_that_counts(joined, merged->job_gain) / BEYOND_LATENESS_PERCENT <=
                tc_gain_that_counts(joined, lateness->gain) / 100)
            return false;
    }
    return merged->worth_fixing;
}

/* A late rank comes before a site that gives the same. */
static int most_valuable_first(const void *left, const void *right, void *joined)
{
    const struct tc_job_fix *a = left, *b = right;
    int by_gain =
        TC_ORDER(tc_gain_that_counts(joined, b->gain), tc_gain_that_counts(joined, a->gain));

    if (a->sets_the_pace != b->sets_the_pace)
        return b->sets_the_pace - a->sets_the_pace;
    by_gain = by_gain ? by_gain : TC_ORDER(b->gain.run_ns, a->gain.run_ns);
    return by_gain              ? by_gain
           : a->kind != b->kind ? TC_ORDER(b->kind, a->kind)
                                : TC_ORDER(a->index, b->index);
}

/* Sites that pay together are one entry. */
static void list_waits(struct tc_job *job, struct tc_pool *scratch)
{
    struct tc_interner *listed = tc_pool_interner(scratch);

    for (uint32_t i = 0; i < job->finding_count && job->findings[i].worth_fixing; i++) {
        const struct tc_merged_finding *merged = &job->findings[i];
        const struct tc_fix *fix = &merged->report->fixes.at[merged->finding->fix];
        uint32_t known = listed->items.count;

        if (tc_pool_intern(scratch, listed, merged->finding->site, strlen(merged->finding->site)) <
            known)
            continue;
        for (uint32_t k = fix->first; k < fix->first + fix->count; k++)
            tc_pool_intern(scratch, listed, merged->report->findings.at[k].site,
                           strlen(merged->report->findings.at[k].site));
        TC_APPEND(job->pool, job->fixes,
                  (struct tc_job_fix){TC_FIX_WAIT, i, merged->job_fix_gain, false});
    }
}

void tc_rank_job_fixes(struct tc_job *job, struct tc_pool *scratch)
{
    if (!tc_job_has_gains(job))
        return;
    list_waits(job, scratch);
    for (uint32_t i = 0; i < job->host_sites.count; i++) {
        const struct tc_merged_host_site *merged = &job->host_sites.at[i];

        if (tc_has_own_entry(job->joined, merged))
            TC_APPEND(job->pool, job->fixes,
                      (struct tc_job_fix){TC_FIX_HOST_SITE, i, merged->job_gain,
                                          merged->site->sets_the_pace});
    }
    for (uint32_t i = 0; i < job->joined->lateness.count; i++) {
        const struct tc_lateness *late = &job->joined->lateness.at[i];

        if (late->kind != TC_LATE_START)
            TC_APPEND(job->pool, job->fixes,
                      (struct tc_job_fix){TC_FIX_LATENESS, i, late->gain,
                                          late->kind == TC_LATE_ALWAYS && late->site &&
                                              late->site->sets_the_pace});
    }
    tc_sort(job->fixes.at, job->fixes.count, sizeof *job->fixes.at, most_valuable_first,
            job->joined);
}
