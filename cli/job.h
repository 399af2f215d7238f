/* The reports of all the processes in some inputs, with their findings merged by site. */
#ifndef TRACECP_CLI_JOB_H
#define TRACECP_CLI_JOB_H

#include "cli/input.h"
#include "tracecp/analysis.h"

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
    bool worth_fixing, pays_in_steps; /* in any of them */
};

struct tc_job {
    struct tc_inputs inputs;
    struct tc_report **reports; /* one for each input, by rank */
    size_t count;
    struct tc_merged_finding *findings; /* most valuable first */
    size_t finding_count;
    /* The process that the others wait for, as its collectives are the shortest; or NULL. */
    const struct tc_report *straggler;
    int64_t peers_wait_ns; /* how much longer the median process is in collectives */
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

/*
 * Analyzes in parallel, with one process in memory for each worker, so `options->accept` must be
 * safe from several threads. Long work shows progress. Free the job whether or not this succeeds.
 */
bool tc_job_analyze(struct tc_job *job, char *const *paths, size_t path_count,
                    const struct tc_options *options, struct tc_error *error);
/* The same, but takes over the reports that are known instead of making them again. */
bool tc_job_analyze_rest(struct tc_job *job, char *const *paths, size_t path_count,
                         const struct tc_options *options, struct tc_known_reports *known,
                         struct tc_error *error);
void tc_job_free(struct tc_job *job);

/* Loads and analyzes one process, for those who need more than its report. NULL on error. */
struct tc_analysis *tc_analyze_input(const struct tc_input *input, const struct tc_options *options,
                                     struct tc_trace **trace, struct tc_error *error);
/* Fills in the findings and the straggler from the reports; false if memory is short. */
bool tc_job_merge(struct tc_job *job);
/* The one that holds up the job: the straggler, or else the longest that has a verdict. */
size_t tc_job_leader(const struct tc_job *job);

/* With one process, each of these writes just its report. */
void tc_job_write_json(const struct tc_job *job, FILE *out);
void tc_job_write_text(const struct tc_job *job, FILE *out, struct tc_text_style style);
void tc_job_write_summary(const struct tc_job *job, FILE *out, struct tc_text_style style);

/*
 * Writes report.txt and report.json for each process under a folder and for all together, and
 * unless quiet the summary to stderr. Returns the exit status.
 */
int tc_report_job(const char *folder, struct tc_known_reports *known, bool quiet);

#endif
