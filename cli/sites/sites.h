/* A job's findings as call sites, with what is needed to recognize them in another run. */
#ifndef TRACECP_CLI_SITES_SITES_H
#define TRACECP_CLI_SITES_SITES_H

#include "common/json_writer.h"
#include "common/pool.h"
#include "tracecp/job.h"

/* Of a wait, or of host time. */
struct tc_site {
    const struct tc_merged_finding *merged; /* or else */
    const struct tc_merged_host_site *host;
    /* For host time, a stand-in with what tells the site from others. Its call is the activity. */
    const struct tc_finding *finding;
    int64_t waits;      /* in all processes, final ones aside */
    int64_t step_waits; /* those of them that lie in a step */
    int64_t blocked_ns; /* the mean over all processes */
    int64_t most_count; /* in any one process */
};

/* One for each of the job's findings, in their order. */
struct tc_site *tc_sites_of(struct tc_pool *pool, const struct tc_job *job);
/* Likewise for its host sites. */
struct tc_site *tc_host_sites_of(struct tc_pool *pool, const struct tc_job *job);

/* "up to 30.0 ms (60%) a step, up to 600 ms in all". The job must be joined. */
struct tc_name tc_job_gain_text(const struct tc_job *job, struct tc_job_gain gain);
/* Likewise: the job's gain, or else that of the process where it takes longest. Empty if unknown.
 */
struct tc_name tc_host_site_gain_text(const struct tc_job *job, const struct tc_site *site);

/* The job's, or else the most that any process made; 0 if none were found. */
int64_t tc_job_steps(const struct tc_job *job);
/* The weakest in the job. */
const struct tc_report *tc_job_weakest_evidence(const struct tc_job *job);
bool tc_job_is_complete(const struct tc_job *job);

/* The fields of a finding or a host site in a report, and its figures, into an open object. */
void tc_json_site(struct tc_json *json, const struct tc_site *site);

void tc_json_lateness(struct tc_json *json, const struct tc_job *job,
                      const struct tc_lateness *lateness);

const char *tc_base_name(const char *path); /* NULL stays NULL */
/* The file's own name, or the module's where no file is known. */
const char *tc_home_of(const struct tc_place *place);
/* Orders the sites of one function. */
int64_t tc_position_of(const struct tc_place *place);

/* A rank that only began late says nothing of the program. */
static inline bool tc_is_lasting(const struct tc_lateness *lateness)
{
    return lateness->kind != TC_LATE_START;
}

static inline const char *tc_operation_of(const struct tc_finding *finding)
{
    return finding->operation ? finding->operation : finding->api;
}

#endif
