/* The reports of all the processes in some inputs, with their findings merged by site. */
#ifndef TRACECP_JOB_H
#define TRACECP_JOB_H

#include "tracecp/analysis.h"
#include "tracecp/input.h"
#include "tracecp/joined.h"

/* Processes run side by side, so their times have a spread and no sum. */
struct tc_spread {
    int64_t least, median, most;
};

struct tc_merged_finding {
    const struct tc_finding *finding; /* in the process whose gain is the median */
    const struct tc_report *report;   /* of that process */
    uint32_t process_count;
    int64_t count; /* in all of them */
    struct tc_spread blocked_ns, gain_ns, gain_low_ns, potential_ns;
    struct tc_spread fix_gain_ns;     /* together with the sites that it needs */
    struct tc_job_gain job_gain;      /* fixed on every rank */
    struct tc_job_gain job_fix_gain;  /* likewise, with the sites that it needs */
    bool worth_fixing, pays_in_steps; /* for the job if that has gains, and else in any of them */
};

struct tc_merged_host_site {
    const struct tc_host_site *site; /* in the process where it takes longest */
    const struct tc_report *report;
    uint32_t process_count;
    struct tc_spread total_ns, gain_ns;
    int64_t job_on_path_ns;
    struct tc_job_gain job_gain; /* if it took no time on any rank */
    const char *advice;          /* the job may gain where no process alone does */
    bool worth_fixing;
};

/* An entry of the one ranked list. */
struct tc_job_fix {
    enum tc_job_fix_kind {
        TC_FIX_WAIT,
        TC_FIX_HOST_SITE,
        TC_FIX_LATENESS
    } kind;
    uint32_t index; /* in the findings, the host sites or the joined job's lateness */
    struct tc_job_gain gain;
    bool sets_the_pace; /* as a host site does */
};

/* One process in memory, for those who need more than its report. */
struct tc_loaded {
    struct tc_trace *trace;
    struct tc_analysis *analysis;
};

bool tc_load(struct tc_loaded *loaded, const struct tc_input *input,
             const struct tc_options *options, struct tc_error *error);
/* Frees all but the report, which it returns. */
struct tc_report *tc_unload(struct tc_loaded *loaded);

struct tc_job {
    struct tc_catalog catalog;
    struct tc_inputs inputs;    /* the catalog's, once the job is analyzed */
    struct tc_report **reports; /* one for each input, by rank */
    struct tc_loaded *kept;     /* likewise; zero where only the report was kept */
    size_t count;
    struct tc_merged_finding *findings; /* most valuable first */
    size_t finding_count;
    /* The process that the others wait for, as its collectives are the shortest; or NULL. */
    const struct tc_report *straggler;
    int64_t peers_wait_ns; /* how much longer the median process is in collectives */

    struct tc_rank_summary **summaries; /* by process; NULL where it has no collectives */
    struct tc_joined *joined;           /* NULL if they could not be; then a notice says why */
    struct tc_hang *hang;               /* or NULL */
    TC_ARRAY(struct tc_merged_host_site) host_sites; /* most valuable first */
    TC_ARRAY(struct tc_job_fix) fixes;  /* what is worth it, best first; empty without job gains */
    TC_ARRAY(struct tc_notice) notices; /* of the job as a whole */
    struct tc_pool *pool;
};

/* Reports that were made earlier, by the path of their input. */
struct tc_known_report {
    char *path;
    struct tc_report *report;
};

struct tc_known_reports {
    struct tc_known_report *at;
    uint32_t count, capacity;
};

/* NULL if there is none. */
struct tc_known_report *tc_known_report(const struct tc_known_reports *known, const char *path);

struct tc_job_request {
    char *const *paths;
    size_t path_count;
    const struct tc_options *options;
    struct tc_known_reports *known; /* taken over instead of being made again; may be NULL */
    bool keeps_analyses; /* as far as memory allows; else each worker holds one at a time */
};

/*
 * Analyzes in parallel, so `options->accept` must be safe from several threads. Long work shows
 * progress. Free the job whether or not this succeeds.
 */
bool tc_job_analyze(struct tc_job *job, struct tc_job_request request, struct tc_error *error);
/* Likewise, for the same inputs and window as `earlier`, whose kept analyses it uses. */
bool tc_job_revise(struct tc_job *job, const struct tc_job *earlier,
                   const struct tc_options *options, struct tc_error *error);
void tc_job_free(struct tc_job *job);

/*
 * Adds an analysis, of a whole run or of its next part, to what the job keeps of that process.
 * `shift_ns` leads from its times to those of the process's report. A process that has no
 * collectives gets no summary, nor does one that `is_alone` unless it drives several devices.
 * False if memory is short.
 */
bool tc_summarize(struct tc_rank_summary **summary, const struct tc_analysis *analysis,
                  int64_t shift_ns, bool is_alone);
/* For one more owner, who frees it too. Both take NULL. */
struct tc_rank_summary *tc_rank_summary_share(struct tc_rank_summary *summary);
void tc_rank_summary_free(struct tc_rank_summary *summary);

/* Fills in the rest of a job from its reports and summaries; false if memory is short. */
bool tc_job_conclude(struct tc_job *job);
/* The one that holds up the job: the straggler, the one with most of its path, or else the longest
 * that has a verdict. */
size_t tc_job_leader(const struct tc_job *job);

/* With ranks missing, a job is joined but has none. */
static inline bool tc_job_has_gains(const struct tc_job *job)
{
    return job->joined && tc_report_has_gains(job->joined->report);
}

/* The share of a site's time that goes in a process. A wait goes whole if that is above 0. */
struct tc_site_savings {
    double (*share)(const char *site, size_t process, const void *context);
    const void *context;
};

struct tc_job_gain tc_job_gain_of(const struct tc_job *job, struct tc_site_savings savings);

static inline bool tc_job_has_own_report(const struct tc_job *job)
{
    return job->count > 1 || job->joined || job->hang;
}

/* Without that, each of these writes just the process's. */
void tc_job_write_json(const struct tc_job *job, FILE *out);
void tc_job_write_text(const struct tc_job *job, FILE *out, struct tc_text_style style);
void tc_job_write_summary(const struct tc_job *job, FILE *out, struct tc_text_style style);

#endif
