#include "cli/sites/sites.h"

#include <string.h>

#include "tracecp/report_parts.h"

#define VISIBLE_PART 100

struct tc_site *tc_sites_of(struct tc_pool *pool, const struct tc_job *job)
{
    struct tc_site *sites = TC_NEW(pool, struct tc_site, job->finding_count);
    struct tc_interner *keys = tc_pool_interner(pool);

    for (size_t i = 0; i < job->finding_count; i++) {
        sites[i] =
            (struct tc_site){.merged = &job->findings[i], .finding = job->findings[i].finding};
        tc_pool_intern(pool, keys, sites[i].finding->site, strlen(sites[i].finding->site));
    }
    for (size_t i = 0; i < job->count; i++) {
        for (uint32_t k = 0; k < job->reports[i]->findings.count; k++) {
            const struct tc_finding *finding = &job->reports[i]->findings.at[k];
            struct tc_site *site =
                &sites[tc_pool_intern(pool, keys, finding->site, strlen(finding->site))];

            site->waits += finding->count - finding->final_count;
            site->step_waits += finding->step_count;
            site->blocked_ns += finding->blocked_ns / (int64_t)job->count;
            site->most_count = TC_MAX(site->most_count, finding->count);
        }
    }
    return sites;
}

/* The collector and the scheduler strike any line, and a line's operator varies between runs. */
static struct tc_finding stand_in_for(const struct tc_host_site *site)
{
    struct tc_finding finding = {
        .kind = TC_FINDING_KIND_COUNT, .site = site->site, .api = tc_activity_name(site->activity)};

    if (site->activity == TC_ACTIVITY_GIL) {
        finding.place = site->holder;
    } else if (site->activity != TC_ACTIVITY_GC && site->activity != TC_ACTIVITY_PREEMPTED) {
        finding.place = site->place;
        finding.range =
            tc_is_place(&site->place) || !site->operation ? site->range : site->operation;
        if (site->has_anchor)
            finding.library = site->library;
    }
    return finding;
}

struct tc_site *tc_host_sites_of(struct tc_pool *pool, const struct tc_job *job)
{
    struct tc_site *sites = TC_NEW(pool, struct tc_site, job->host_sites.count);
    struct tc_finding *findings = TC_NEW(pool, struct tc_finding, job->host_sites.count);

    for (uint32_t i = 0; i < job->host_sites.count; i++) {
        findings[i] = stand_in_for(job->host_sites.at[i].site);
        sites[i] = (struct tc_site){.host = &job->host_sites.at[i], .finding = &findings[i]};
    }
    return sites;
}

struct tc_name tc_job_gain_text(const struct tc_job *job, struct tc_job_gain gain)
{
    const struct tc_report *report = job->joined->report;
    int64_t in_steps = gain.step_ns > 0 ? gain.step_ns * tc_steady_count(&report->steps) : 0;

    return tc_host_gain_text(report, gain.run_ns,
                             in_steps > report->steps.net_ns / VISIBLE_PART ? in_steps : 0);
}

struct tc_name tc_host_site_gain_text(const struct tc_job *job, const struct tc_site *site)
{
    const struct tc_merged_host_site *host = site->host;

    if ((tc_job_has_gains(job) ? host->job_gain.run_ns : host->site->gain_ns) == TC_UNKNOWN)
        return (struct tc_name){""};
    return tc_job_has_gains(job)
               ? tc_job_gain_text(job, host->job_gain)
               : tc_host_gain_text(host->report, host->site->gain_ns, host->site->steps_gain_ns);
}

int64_t tc_job_steps(const struct tc_job *job)
{
    int64_t most = 0;

    if (tc_job_has_gains(job))
        return job->joined->report->steps.count;
    for (size_t i = 0; i < job->count; i++)
        most = TC_MAX(most, job->reports[i]->steps.count);
    return most;
}

const struct tc_report *tc_job_weakest_evidence(const struct tc_job *job)
{
    const struct tc_report *weakest = job->reports[0];

    for (size_t i = 1; i < job->count; i++)
        if (job->reports[i]->evidence > weakest->evidence)
            weakest = job->reports[i];
    return weakest;
}

bool tc_job_is_complete(const struct tc_job *job)
{
    for (size_t i = 0; i < job->count; i++)
        if (!job->reports[i]->complete)
            return false;
    return true;
}

static void write_job_gain(struct tc_json *json, struct tc_job_gain gain)
{
    tc_json_integer(json, "job_gain_ns", gain.run_ns);
    tc_json_integer(json, "job_step_gain_ns", gain.step_ns);
}

static void write_host_site(struct tc_json *json, const struct tc_merged_host_site *host)
{
    tc_json_host_site_fields(json, host->site);
    tc_json_integer(json, "process_count", host->process_count);
    tc_json_integer(json, "total_ns", host->site->total_ns);
    tc_json_integer(json, "gain_ns", host->site->gain_ns);
    write_job_gain(json, host->job_gain);
    tc_json_bool(json, "worth_fixing", host->worth_fixing);
}

void tc_json_lateness(struct tc_json *json, const struct tc_job *job,
                      const struct tc_lateness *lateness)
{
    tc_json_string(json, "kind", tc_lateness_kind_name(lateness->kind));
    tc_json_open_array(json, "ranks");
    for (uint32_t i = 0; i < lateness->ranks.count; i++)
        tc_json_integer(json, NULL, job->joined->ranks.at[lateness->ranks.at[i]].number);
    tc_json_close_array(json);
    tc_json_string(json, "cause", tc_lateness_cause_name(lateness->cause));
    tc_json_string(json, "title", lateness->title);
    tc_json_string(json, "reason", lateness->reason);
    write_job_gain(json, lateness->gain);
}

void tc_json_site(struct tc_json *json, const struct tc_site *site)
{
    const struct tc_merged_finding *merged = site->merged;

    if (site->host) {
        write_host_site(json, site->host);
        return;
    }
    tc_json_site_fields(json, site->finding);
    tc_json_integer(json, "process_count", merged->process_count);
    tc_json_integer(json, "count", merged->count);
    tc_json_integer(json, "final_count", merged->count - site->waits);
    tc_json_integer(json, "blocked_ns", merged->blocked_ns.median);
    tc_json_integer(json, "gain_ns", merged->gain_ns.median);
    tc_json_integer(json, "gain_low_ns", merged->gain_low_ns.median);
    tc_json_integer(json, "potential_ns", merged->potential_ns.median);
    write_job_gain(json, merged->job_gain);
    if (merged->fix_gain_ns.median == TC_UNKNOWN)
        tc_json_raw(json, "worth_fixing", "null");
    else
        tc_json_bool(json, "worth_fixing", merged->worth_fixing);
    tc_json_bool(json, "accepted", site->finding->accepted);
}

const char *tc_base_name(const char *path)
{
    const char *slash = path ? strrchr(path, '/') : NULL;

    return slash ? slash + 1 : path;
}

const char *tc_home_of(const struct tc_place *place)
{
    return tc_base_name(place->file ? place->file : place->module);
}

int64_t tc_position_of(const struct tc_place *place)
{
    return place->line              ? place->line
           : place->definition_line ? place->definition_line
                                    : (int64_t)(place->offset & UINT32_MAX);
}
