#include <string.h>

#include "analyzer/report/job_sections.h"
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

static void write_job_gain(struct tc_json *json, struct tc_job_gain gain)
{
    tc_json_integer(json, "job_gain_ns", gain.run_ns);
    tc_json_integer(json, "job_step_gain_ns", gain.step_ns);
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
    write_job_gain(json, merged->job_gain);
    tc_json_integer(json, "job_fix_gain_ns", merged->job_fix_gain.run_ns);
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

static void write_host_sites(struct tc_json *json, const struct tc_job *job)
{
    tc_json_open_array(json, "host_sites");
    for (uint32_t i = 0; i < job->host_sites.count; i++) {
        const struct tc_merged_host_site *merged = &job->host_sites.at[i];
        struct tc_host_site site = *merged->site;

        site.advice = merged->advice;
        tc_json_open_object(json, NULL);
        tc_json_host_site_fields(json, &site);
        tc_json_integer(json, "process_count", merged->process_count);
        tc_json_integer(json, "total_ns", merged->total_ns.median);
        tc_json_integer(json, "gain_ns", merged->gain_ns.median);
        tc_json_integer(json, "job_on_path_ns", merged->job_on_path_ns);
        write_job_gain(json, merged->job_gain);
        tc_json_bool(json, "worth_fixing", merged->worth_fixing);
        tc_json_open_object(json, "spread");
        write_spread(json, "total_ns", merged->total_ns);
        write_spread(json, "gain_ns", merged->gain_ns);
        tc_json_close_object(json);
        tc_json_close_object(json);
    }
    tc_json_close_array(json);
}

static void write_ranking(struct tc_json *json, const struct tc_job *job)
{
    static const char *const lists[] = {[TC_FIX_WAIT] = "findings",
                                        [TC_FIX_HOST_SITE] = "host_sites",
                                        [TC_FIX_LATENESS] = "lateness"};

    tc_json_open_array(json, "ranking");
    for (uint32_t i = 0; i < job->fixes.count; i++) {
        tc_json_open_object(json, NULL);
        tc_json_string(json, "in", lists[job->fixes.at[i].kind]);
        tc_json_integer(json, "index", job->fixes.at[i].index);
        write_job_gain(json, job->fixes.at[i].gain);
        tc_json_close_object(json);
    }
    tc_json_close_array(json);
}

static void write_hang(struct tc_json *json, const struct tc_hang *hang)
{
    if (!hang) {
        tc_json_raw(json, "hang", "null");
        return;
    }
    tc_json_open_object(json, "hang");
    tc_json_string(json, "operation", hang->operation);
    tc_json_string(json, "communicator", hang->communicator);
    tc_json_integer(json, "sequence", hang->sequence);
    tc_json_integer(json, "waited_ns", hang->waited_ns);
    tc_json_open_array(json, "arrived");
    for (uint32_t i = 0; i < hang->rank_count; i++)
        if (hang->ranks[i].has_arrived)
            tc_json_integer(json, NULL, hang->ranks[i].number);
    tc_json_close_array(json);
    tc_json_open_array(json, "missing");
    for (uint32_t i = 0; i < hang->rank_count; i++) {
        if (hang->ranks[i].has_arrived)
            continue;
        tc_json_open_object(json, NULL);
        tc_json_integer(json, "rank", hang->ranks[i].number);
        tc_json_integer(json, "process", hang->ranks[i].process);
        tc_json_string(json, "where", hang->ranks[i].where);
        tc_json_place_fields(json, &hang->ranks[i].place);
        tc_json_close_object(json);
    }
    tc_json_close_array(json);
    tc_json_string(json, "text", hang->text);
    tc_json_close_object(json);
}

static void write_notices(struct tc_json *json, const struct tc_job *job)
{
    tc_json_open_array(json, "notices");
    for (uint32_t i = 0; i < job->notices.count; i++) {
        const struct tc_notice *notice = &job->notices.at[i];

        tc_json_open_object(json, NULL);
        tc_json_string(json, "code", tc_notice_name(notice->code));
        tc_json_integer(json, "count", notice->count);
        tc_json_string(json, "text", notice->text);
        tc_json_bool(json, "affects_answer", tc_notice_affects_answer(notice->code));
        tc_json_close_object(json);
    }
    tc_json_close_array(json);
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

static void write_job_fields(struct tc_json *json, const struct tc_job *job)
{
    write_straggler(json, job);
    write_hang(json, job->hang);
    tc_json_joined(json, job);
    write_ranking(json, job);
    write_findings(json, job);
    write_host_sites(json, job);
    write_notices(json, job);
}

static void write_job(const struct tc_job *job, FILE *out)
{
    struct tc_json json = {.out = out, .indent_depth = job->count == 1 ? 3 : 5};

    tc_json_open_object(&json, NULL);
    if (job->count == 1) {
        /* It stays a process's report, even if its ranks are threads. */
        tc_json_report_fields(&json, job->reports[0]);
        if (tc_job_has_own_report(job)) {
            tc_json_open_object(&json, "as_job");
            write_job_fields(&json, job);
            tc_json_close_object(&json);
        }
        tc_json_close_object(&json);
        return;
    }
    tc_json_string(&json, "schema", "tracecp.job/1");
    write_job_fields(&json, job);
    tc_json_open_array(&json, "processes");
    for (size_t i = 0; i < job->count; i++) {
        tc_json_open_object(&json, NULL);
        tc_json_report_fields(&json, job->reports[i]);
        tc_json_close_object(&json);
    }
    tc_json_close_array(&json);
    tc_json_close_object(&json);
}

void tc_job_write_json(const struct tc_job *job, FILE *out)
{
    flockfile(out); /* or, as there have been threads, each small write takes the lock anew */
    write_job(job, out);
    funlockfile(out);
}
