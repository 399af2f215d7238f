/* What differs between two runs. */
#ifndef TRACECP_CLI_DIFF_H
#define TRACECP_CLI_DIFF_H

#include "cli/sites/sites.h"

/* How the steady steps of a run vary. All 0 if there are too few to tell. */
struct tc_noise {
    uint32_t count;
    double spread_ns;                      /* the standard deviation, regular patterns aside */
    double mean_error_ns, median_error_ns; /* standard errors */
};

/* The differences in a step that chance would give; negative if unknown. */
struct tc_margins {
    double mean_ns, median_ns;
};

struct tc_noise tc_noise_of(struct tc_pool *pool, const struct tc_steps *steps);
struct tc_margins tc_margins_of(const struct tc_noise *a, const struct tc_noise *b);

/* A job that is not joined is as slow as its slowest process. Unknown is TC_UNKNOWN. */
struct tc_side {
    char *path;
    struct tc_job job;
    struct tc_site *sites, *host_sites;
    int64_t run_ns; /* start-up and overhead aside */
    int64_t steps;  /* 0 if none were found */
    int64_t step_ns, mean_step_ns;
    int64_t step_floor_ns; /* if the host cost nothing */
    struct tc_noise noise;
    enum tc_bound bound;
    bool steps_stand_apart;
    int64_t waits; /* final and accepted ones aside */
    int64_t joint_gain_ns;
};

/* In the order of the output. */
enum tc_fate {
    TC_GONE,
    TC_FINAL_ONLY,
    TC_FEWER,
    TC_CHEAPER,
    TC_MORE,
    TC_COSTLIER,
    TC_NEW_SITE,
    TC_UNCHANGED
};

struct tc_change {
    const struct tc_site *before, *after; /* one may be NULL */
    enum tc_fate fate;
    const struct tc_change *moved_to; /* the site that now does this one's waiting */
};

typedef TC_ARRAY(struct tc_change) tc_changes;

/* One may be NULL. */
struct tc_late_change {
    const struct tc_lateness *before, *after;
};

enum tc_outcome {
    TC_SAME,
    TC_FASTER,
    TC_SLOWER
};

struct tc_diff {
    struct tc_pool *pool;
    struct tc_side before, after;
    tc_changes changes;
    tc_changes host_changes; /* of the sites that are worth fixing in either run */
    TC_ARRAY(struct tc_late_change) late_changes;
    /* The step counts differ, or set-up drowns the steps: AFTER is scaled to those of BEFORE. */
    bool by_step;
    bool is_comparable; /* both are complete, from the same kind of device */
    enum tc_outcome outcome;
    int64_t achieved_ns;
    int64_t noise_ns;     /* how much of that the spread of the steps could explain */
    bool is_within_noise; /* neither the total nor the median step differs by more than chance */
    bool is_mixed;        /* the total and the median step moved in opposite ways */
    int64_t predicted_ns, predicted_low_ns; /* from BEFORE, for what was taken out */
    bool predicts_waits, predicts_host_time, predicts_lateness;
    int64_t batched_ns; /* what batching saves besides: the operations around those waits */
    TC_ARRAY(const char *) warnings;
};

/* One change for each site, with no fate yet. */
tc_changes tc_match_sites(struct tc_pool *pool, const struct tc_site *before, size_t before_count,
                          const struct tc_site *after, size_t after_count);
/* From two analyzed jobs: all but the prediction, the warnings and is_comparable. */
void tc_diff_compare(struct tc_diff *diff);
/* Its last parts, once `by_step` is known. */
void tc_diff_compare_host_time(struct tc_diff *diff);
void tc_diff_compare_lateness(struct tc_diff *diff);
/* May analyze BEFORE again, with these options. */
bool tc_diff_predict(struct tc_diff *diff, const struct tc_options *options,
                     struct tc_error *error);
void tc_diff_warn(struct tc_diff *diff);

/* A smaller difference between single runs means little. */
int64_t tc_diff_notable_ns(const struct tc_diff *diff);
/* A figure of AFTER, had it made the steps of BEFORE. */
double tc_diff_scaled(const struct tc_diff *diff, double value);
/* False if one run names the host's time better than the other: its sites would all seem gone. */
bool tc_diff_sees_host_alike(const struct tc_diff *diff);
/* A site's calls in AFTER over those in BEFORE, for as many processes and steps. */
double tc_diff_call_ratio(const struct tc_diff *diff, const struct tc_change *change);

void tc_diff_write_text(const struct tc_diff *diff, FILE *out, bool colour);
void tc_diff_write_json(const struct tc_diff *diff, FILE *out);

static inline int64_t tc_step_spread_ns(const struct tc_side *side)
{
    return side->noise.count > 0 ? (int64_t)(side->noise.spread_ns + 0.5) : TC_UNKNOWN;
}

void tc_order_changes(tc_changes changes);

static inline const struct tc_site *tc_latest_site(const struct tc_change *change)
{
    return change->after ? change->after : change->before;
}

#endif
