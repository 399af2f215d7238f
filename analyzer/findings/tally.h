/*
 * Measuring needs the graph, and what it finds adds up over the parts of a long run. Judging needs
 * only those sums, so a run gets its answer from the same code however it was cut.
 */
#ifndef TRACECP_FINDINGS_TALLY_H
#define TRACECP_FINDINGS_TALLY_H

#include "analyzer/graph/replay.h"

struct tc_step_end {
    int64_t done_ns, floor_ns; /* the second is from where the part's own time starts */
    bool is_steady;            /* the step that starts here */
    int64_t idle_ns;           /* until here, likewise */
};

struct tc_step_tally {
    TC_ARRAY(struct tc_step_end) ends; /* of one part, until they are added */
    int64_t floor_span_ns;             /* how far the floor's replay gets in it */

    int64_t idle_ns;

    struct tc_step_end last;
    bool has_any;
    int64_t steady_floor_ns;
    TC_ARRAY(int64_t) durations;
    TC_ARRAY(int64_t) steady_lengths, steady_floors; /* all, or of a long run a fair sample */

    int64_t by_category[TC_CATEGORY_COUNT]; /* the path of all the steady steps */
    int64_t work_inside_ns, work_after_ns;  /* of the device: in them, and after them */
};

struct tc_item_tally {
    struct tc_path_item shown;
    uint32_t row;
    int64_t steady_ns;                   /* on the path, in the steady steps */
    int64_t slow_ns[TC_MOST_SLOW_STEPS]; /* and in each of the slowest */
};

struct tc_slow_tally {
    struct tc_interval time;
    int64_t gaps_ns;       /* in long gaps between calls */
    const char *gap_place; /* where most of that is */
};

/* Beside each finding. */
struct tc_site_tally {
    int64_t most_low_ns; /* of a part: the most that the low end can have come to*/
    int64_t steps_gain_ns;
    int64_t unreplayed_ns; /* of its blocked time, in parts that did not replay it */
};

struct tc_awaited_tally {
    uint32_t site;
    struct tc_awaited work;
};

typedef TC_ARRAY(struct tc_awaited_tally) tc_shares;

struct tc_stall_tally {
    const char *key;
    struct tc_stall stall;
};

struct tc_stream_tally {
    const char *label;
    int64_t busy_ns;
    bool has_work;
};

struct tc_set_gain {
    int64_t ns, low_ns, steps_ns, most_low_ns;
};

struct tc_site_set {
    TC_ARRAY(const char *) sites;
};

/*
 * Which sites are fixed together depends on the sums, and a long run's graphs are gone by then. So
 * judging asks here for what it lacks, and the parts are measured again. A first look at a few
 * parts asks in advance.
 */
struct tc_questions {
    struct tc_pool *pool;
    TC_ARRAY(struct tc_site_set) sets;
    struct tc_interner *masks;    /* pairs of sites that pay only together */
    struct tc_interner *examined; /* sites whose masks have been looked for */
    TC_ARRAY(int64_t) to_examine; /* times, in the report, near which to look for more */
};

struct tc_tally {
    struct tc_report *report;
    struct tc_pool *pool;
    struct tc_site_map *sites;      /* NULL in a sum of parts */
    struct tc_questions *questions; /* NULL unless the run is in parts */
    int64_t origin_ns, own_ns;
    uint32_t part_count;

    bool lacks_only_its_end;
    uint32_t input_notices;
    TC_ARRAY(struct tc_notice) unfinished;
    struct tc_guesses guesses;
    struct tc_loss loss;
    int64_t graph_launch_ns; /* on the path, of graphs that are traced by node */
    TC_ARRAY(int64_t) threads;
    TC_ARRAY(struct tc_stream_tally) streams;

    struct tc_step_tally steps;
    TC_ARRAY(struct tc_operation) rows;
    TC_ARRAY(struct tc_item_tally) items;
    struct tc_slow_tally slow[TC_MOST_SLOW_STEPS];
    const char *first_resource, *last_resource; /* of the path */

    TC_ARRAY(struct tc_site_tally) of_sites;
    tc_shares awaited;
    tc_shares launched; /* by launch site and kernel */
    int64_t joint_steps_gain_ns, joint_most_low_ns;
    struct tc_set_gain no_gain;             /* of a site that is not in the part */
    TC_ARRAY(struct tc_set_gain) set_gains; /* by question */
    TC_ARRAY(struct tc_stall_tally) stalls;

    /* In a sum: the place of each thing in its list, by its key. */
    struct tc_tally_keys {
        struct tc_interner *notices, *threads, *streams, *rows, *items, *sites, *awaited, *launched,
            *stalls;
    } keys;
    TC_ARRAY(struct tc_notice) worded; /* each notice as the part with most of it has it */
};

/* In `pool`, with an empty report in `report_pool`. A part's tally borrows its trace's texts. */
struct tc_tally *tc_tally_new(struct tc_pool *pool, struct tc_pool *report_pool,
                              struct tc_questions *questions);

void tc_measure(const struct tc_graph *graph, const struct tc_options *options,
                struct tc_tally *tally);
/* Notes in the questions which of a measured part's sites pay only together. */
void tc_examine_masks(const struct tc_tally *part);
/* Parts come in order. */
void tc_add_tally(struct tc_tally *sum, const struct tc_tally *part);
/* After the last part. This finds the slowest steps, whose paths can then be added. */
void tc_finish_sum(struct tc_tally *sum);
/* Asks for a look at each masked site that none has met, where it blocked longest. */
void tc_find_unexamined(const struct tc_tally *sum);
void tc_add_slow_paths(struct tc_tally *sum, const struct tc_graph *graph, struct tc_pool *scratch);
/* Completes the report, which is good only if that added no question. */
void tc_judge(struct tc_tally *tally, const struct tc_options *options);

#endif
