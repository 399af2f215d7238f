/* What the stages that explain lateness share. Each edits the job further, and replays it. */
#ifndef TRACECP_JOB_LATENESS_H
#define TRACECP_JOB_LATENESS_H

#include "analyzer/job/joining.h"

enum tc_side {
    TC_SIDE_HOST,
    TC_SIDE_KERNELS,
    TC_SIDE_COPIES,
    TC_SIDE_COUNT
};

/* Times are in the judged part of the run. */
struct tc_work {
    int64_t ns[TC_SIDE_COUNT];
    int64_t launches, upload_bytes;
};

struct tc_comparison {
    struct tc_joining *joining;
    uint32_t process_count; /* of those that are joined */
    struct tc_work *work;   /* by process */
    struct tc_work usual;   /* the lower median of each figure */
    int64_t *usual_ns;      /* likewise, by item */
};

/* What one process, or the path, has more of than the usual rank. */
struct tc_excess {
    int64_t ns[TC_SIDE_COUNT];
    enum tc_side side; /* with most */
    uint32_t item;     /* of that side, with most; TC_NONE if there is none */
    int64_t item_ns;
};

struct tc_comparison tc_compare_ranks(struct tc_joining *joining);
/* With `on_path_only`, as far as that lies on the job's path. */
struct tc_excess tc_excess_of(const struct tc_comparison *comparison, uint32_t process,
                              bool on_path_only);
struct tc_excess tc_excess_of_path(const struct tc_comparison *comparison);
/* Edits a process so that it does no more than the usual one. */
void tc_remove_excess(const struct tc_comparison *comparison, uint32_t process,
                      struct tc_job_edit edit);
/* Takes the path's excess out of a line that ranks run only now and then. False for others. */
bool tc_remove_occasional(const struct tc_comparison *comparison, struct tc_excess excess,
                          struct tc_job_edit edit);

/* By member, for a replay in which ranks keep pace: see struct tc_job_edit. */
float *tc_allow_what_is_by_design(const struct tc_joining *joining);
/* Likewise, where they only begin together. `latest` is the rank that gains most by it. */
float *tc_allow_all_but_late_starts(const struct tc_joining *joining, uint32_t *latest,
                                    int64_t *lag_ns);

/* Fills in the cause and the texts. `process` is TC_NONE unless one is always late. */
void tc_describe_lateness(const struct tc_comparison *comparison, uint32_t process,
                          struct tc_excess excess, struct tc_lateness *lateness);

#endif
