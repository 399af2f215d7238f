#include <string.h>

#include "common/interner.h"
#include "tracecp/job.h"
#include "tracecp/report_parts.h"

static void write_spread(struct tc_json *json, const char *key, struct tc_spread spread)
{
    tc_json_open_object(json, key);
    tc_json_integer(json, "min", spread.least);
    tc_json_integer(json, "median", spread.median);
    tc_json_integer(json, "max", spread.most);
    tc_json_close_object(json);
}

/* A site's number in `sites` is its index in the job's findings. */
static void write_partners(struct tc_json *json, struct tc_interner *sites,
                           const struct tc_merged_finding *merged)
{
    const struct tc_fix *fix = &merged->report->fixes.at[merged->finding->fix];

    if (!sites) {
        tc_json_raw(json, "fix_with", "null");
        return;
    }
    tc_json_open_array(json, "fix_with");
    for (uint32_t i = 0; merged->finding->needs_group && i < fix->count; i++) {
        const struct tc_finding *partner = &merged->report->findings.at[fix->first + i];
        if (partner != merged->finding)
            tc_json_integer(json, NULL, tc_intern(sites, partner->site, strlen(partner->site)));
    }
    tc_json_close_array(json);
}

static void write_finding(struct tc_json *json, struct tc_interner *sites,
                          const struct tc_merged_finding *merged)
{
    tc_json_open_object(json, NULL);
    tc_json_site_fields(json, merged->finding);
    tc_json_integer(json, "process_count", merged->process_count);
    tc_json_integer(json, "count", merged->count);
    tc_json_integer(json, "blocked_ns", merged->blocked_ns.median);
    tc_json_integer(json, "gain_ns", merged->gain_ns.median);
    tc_json_integer(json, "gain_low_ns", merged->gain_low_ns.median);
    tc_json_integer(json, "potential_ns", merged->potential_ns.median);
    write_partners(json, sites, merged);
    tc_json_bool(json, "worth_fixing", merged->worth_fixing);
    tc_json_open_object(json, "spread");
    write_spread(json, "blocked_ns", merged->blocked_ns);
    write_spread(json, "gain_ns", merged->gain_ns);
    write_spread(json, "potential_ns", merged->potential_ns);
    write_spread(json, "fix_gain_ns", merged->fix_gain_ns);
    tc_json_close_object(json);
    tc_json_close_object(json);
}

static void write_findings(struct tc_json *json, const struct tc_job *job)
{
    struct tc_interner sites = {0};
    bool has_memory = true;

    for (size_t i = 0; has_memory && i < job->finding_count; i++) {
        const char *site = job->findings[i].finding->site;
        has_memory = tc_intern(&sites, site, strlen(site)) != TC_NONE;
    }
    tc_json_open_array(json, "findings");
    for (size_t i = 0; i < job->finding_count; i++)
        write_finding(json, has_memory ? &sites : NULL, &job->findings[i]);
    tc_json_close_array(json);
    tc_interner_free(&sites);
}

static void write_straggler(struct tc_json *json, const struct tc_job *job)
{
    size_t index = 0;

    if (!job->straggler) {
        tc_json_raw(json, "straggler", "null");
        return;
    }
    while (job->reports[index] != job->straggler)
        index++;
    tc_json_open_object(json, "straggler");
    tc_json_integer(json, "process", (int64_t)index);
    tc_json_integer(json, "rank", job->straggler->run.rank);
    tc_json_integer(json, "peers_wait_ns", job->peers_wait_ns);
    tc_json_close_object(json);
}

void tc_job_write_json(const struct tc_job *job, FILE *out)
{
    struct tc_json json = {.out = out, .indent_depth = 5};

    if (job->count == 1) {
        tc_report_write_json(job->reports[0], out);
        return;
    }
    tc_json_open_object(&json, NULL);
    tc_json_string(&json, "schema", "tracecp.job/1");
    write_straggler(&json, job);
    write_findings(&json, job);
    tc_json_open_array(&json, "processes");
    for (size_t i = 0; i < job->count; i++) {
        tc_json_open_object(&json, NULL);
        tc_json_report_fields(&json, job->reports[i]);
        tc_json_close_object(&json);
    }
    tc_json_close_array(&json);
    tc_json_close_object(&json);
}
