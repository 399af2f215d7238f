#include "cli/sites/sites.h"

#include <string.h>

#include "tracecp/report_parts.h"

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

int64_t tc_job_steps(const struct tc_job *job)
{
    int64_t most = 0;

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

void tc_json_site(struct tc_json *json, const struct tc_site *site)
{
    const struct tc_merged_finding *merged = site->merged;

    tc_json_site_fields(json, site->finding);
    tc_json_integer(json, "process_count", merged->process_count);
    tc_json_integer(json, "count", merged->count);
    tc_json_integer(json, "final_count", merged->count - site->waits);
    tc_json_integer(json, "blocked_ns", merged->blocked_ns.median);
    tc_json_integer(json, "gain_ns", merged->gain_ns.median);
    tc_json_integer(json, "gain_low_ns", merged->gain_low_ns.median);
    tc_json_integer(json, "potential_ns", merged->potential_ns.median);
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
