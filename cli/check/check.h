/* Judges a job against limits. */
#ifndef TRACECP_CLI_CHECK_H
#define TRACECP_CLI_CHECK_H

#include "cli/sites/sites.h"
#include "cli/suppress.h"

enum tc_limit_kind {
    TC_LIMIT_SYNCS_PER_STEP,
    TC_LIMIT_SYNCS,
    TC_LIMIT_GAIN_PERCENT,
    TC_LIMIT_GAIN_NS,
    TC_LIMIT_HOST_GAIN_PERCENT,
    TC_LIMIT_HOST_GAIN_NS,
    TC_LIMIT_LATE_GAIN_PERCENT,
    TC_LIMIT_LATE_GAIN_NS,
    TC_LIMIT_WORTH_FIXING, /* the default */
    TC_LIMIT_KINDS
};

static inline bool tc_limit_is_percent(enum tc_limit_kind kind)
{
    return kind == TC_LIMIT_GAIN_PERCENT || kind == TC_LIMIT_HOST_GAIN_PERCENT ||
           kind == TC_LIMIT_LATE_GAIN_PERCENT;
}

static inline bool tc_limit_is_on_waits(enum tc_limit_kind kind)
{
    return kind <= TC_LIMIT_GAIN_NS || kind == TC_LIMIT_WORTH_FIXING;
}

/* The worst of several is the largest. */
enum tc_result {
    TC_PASS,
    TC_UNDECIDED,
    TC_FAIL
};

/* A joined job's gains are its own. Else each process is judged, and the worst stands for all. */
struct tc_limit {
    bool is_set;
    double most;
    enum tc_result result;
    double value; /* negative if unknown */
    const char *text;
};

/* How many calls the baseline accepts at a site. */
struct tc_allowance {
    const char *site;
    int64_t calls;
    bool is_exceeded;
};

struct tc_check {
    struct tc_pool *pool;
    char **paths;
    size_t path_count;
    struct tc_options options;
    struct tc_entries suppressions, baseline;
    struct tc_limit limits[TC_LIMIT_KINDS];
    bool allows_incomplete;
    const char *root; /* of the repository: absolute, with no slash at its end */

    struct tc_job job;
    struct tc_site *sites;
    /* What is over the limits on host sites and on lateness. */
    TC_ARRAY(struct tc_site) costly_host_sites;
    TC_ARRAY(const struct tc_lateness *) costly_lateness;
    TC_ARRAY(struct tc_allowance) allowances; /* sorted by site */
    bool baseline_accepts_any;
    enum tc_result result;
    const char *doubt; /* why the recording cannot pass; NULL if it can */
    TC_ARRAY(const char *) warnings;
};

/* Finds the sites that the baseline accepts, in a job that was analyzed without it. */
void tc_baseline_match(struct tc_check *check);
/* NULL if the site is not in the baseline. */
const struct tc_allowance *tc_allowance_of(const struct tc_check *check,
                                           const struct tc_finding *finding);
/* For tc_options.accept, with the check as its context. */
bool tc_check_accepts(const struct tc_finding *finding, void *check);
/* Gives the number of entries. */
size_t tc_baseline_write(const struct tc_check *check, FILE *out);

/* Sets the doubt or the warnings that an incomplete or host-only recording calls for. */
void tc_check_evidence(struct tc_check *check);
void tc_check_judge(struct tc_check *check);
/* Its parts for the limits that are not on waits. Each judges those of its two that are set. */
void tc_judge_host_sites(struct tc_check *check);
void tc_judge_lateness(struct tc_check *check);
/* Two decimals, or more where those would make it look like the limit. */
struct tc_number tc_rounded_beside(double value, double limit);
/* Whether the site counts towards a limit that failed. */
bool tc_is_to_blame(const struct tc_check *check, const struct tc_site *site);
/* Those are shown, and so is any other site that is worth fixing. */
bool tc_is_shown(const struct tc_check *check, const struct tc_site *site);
/* What the site costs, and how it stands to the baseline. */
const char *tc_check_describe(const struct tc_check *check, const struct tc_site *site);

void tc_check_write_text(const struct tc_check *check, FILE *out, bool colour);
void tc_check_write_json(const struct tc_check *check, FILE *out);
void tc_check_write_sarif(const struct tc_check *check, FILE *out);

#endif
