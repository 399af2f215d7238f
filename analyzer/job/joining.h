/* The stages that join a job's summaries, in order, and what they share. */
#ifndef TRACECP_JOB_JOINING_H
#define TRACECP_JOB_JOINING_H

#include "analyzer/job/thresholds.h"
#include "analyzer/rank/summary.h"

/* What a member is in its process. */
struct tc_attendance {
    uint32_t op, meeting;
    float early_ns; /* before the last member */
    bool waits;     /* else it ends whether or not the others have come */
};

struct tc_job_process {
    const struct tc_rank_summary *summary; /* NULL unless it is joined */
    uint32_t first_rank, rank_count;
    uint32_t last_settled; /* of its own joints: no fix moves those up to this */
    int64_t end_ns;        /* on the job's clock */
    uint32_t first_joint, first_op, first_edit; /* its own are numbered on from these */
};

/* The processes' skeletons, tied together by the meetings. */
struct tc_job_graph {
    struct tc_job_process *processes;
    uint32_t process_count, joint_count, op_count, edit_count;
    struct tc_attendance *attendances; /* by member */
    uint32_t *first_tie;               /* by operation, and one more */
    uint32_t *ties;                    /* the members that each operation is */

    /* Joints, and meetings numbered on from them, each after all that it depends on. */
    struct tc_turn {
        uint32_t process, node;
    } * order;
    uint32_t turn_count;

    struct tc_interner *sites;
    uint32_t *sites_of_edits; /* TC_NONE for those that every summary has */
    uint32_t pacer;           /* the process whose steps are the job's */
    uint32_t steady_joints[2];
    struct tc_advance {
        double run_ns, steps_ns;
    } unedited; /* from leaving out the waits in gloo and MPI, which every replay does */
};

/* The same thing in all processes. */
struct tc_job_item {
    const struct tc_rank_item *model;
    int64_t on_path_ns, judged_on_path_ns;
    int64_t explained_ns;         /* of the second, by a rank that is always late */
    int64_t total_ns, step_count; /* of all processes, in the judged part */
    bool is_measured;             /* off the path too */
};

struct tc_kind_traits {
    bool is_pair; /* its meetings are of a send and a receive */
    bool is_by_order;
    bool is_share;    /* as of a call */
    bool hides_peers; /* a nameless kernel that may send to one rank, or to all */
};

struct tc_joining {
    struct tc_job *job;
    struct tc_joined *joined;
    struct tc_job_graph *graph;
    struct tc_pool *pool, *scratch;

    bool has_pairs;
    bool may_be_pipeline;          /* so that ranks can wait for each other by design */
    struct tc_kind_traits *traits; /* by kind */
    uint32_t *fullest;             /* by kind: its meeting with most members */
    int64_t *early_ns;             /* by member: before the last, counting time in gloo and MPI */
    struct tc_interval judged;     /* the steady steps, or else all */

    TC_ARRAY(struct tc_job_item) items;
    uint32_t **items_of;  /* by process, then by its own item */
    int64_t **on_path_of; /* likewise, in `judged` */
};

/* Fills in the meetings and their members, in each process's own times. Pairs wait for clocks. */
void tc_match_collectives(struct tc_joining *joining);
/* Gives a clock to the largest set of processes that meet, and the job its window. */
void tc_set_clocks(struct tc_joining *joining);
/* Puts the meetings on that clock, and drops those that it disproves. Returns how many. */
int64_t tc_time_meetings(struct tc_joining *joining);
void tc_choose_steps(struct tc_joining *joining);
void tc_tie_skeletons(struct tc_joining *joining);
void tc_find_last_members(struct tc_joining *joining);
void tc_walk_job_path(struct tc_joining *joining);
void tc_total_collectives(struct tc_joining *joining);
void tc_explain_lateness(struct tc_joining *joining);
/* Gains are left unknown unless the job `is_whole`. */
void tc_value_sites(struct tc_joining *joining, bool is_whole);
void tc_judge_job(struct tc_joining *joining);
void tc_order_kinds(struct tc_joining *joining);

/* The stages of tc_job_conclude(). */
void tc_merge_sites(struct tc_job *job, struct tc_pool *scratch);
void tc_rank_split_members(const struct tc_job *job, struct tc_pool *scratch);
void tc_find_hang(struct tc_job *job, struct tc_pool *scratch);
void tc_join_ranks(struct tc_job *job, struct tc_pool *scratch);
void tc_order_sites(struct tc_job *job);
void tc_rank_job_fixes(struct tc_job *job, struct tc_pool *scratch);
void tc_find_straggler(struct tc_job *job, struct tc_pool *scratch);

/* The meeting whose last member lets an operation end; TC_NONE if it waits for none. */
uint32_t tc_release_of(const struct tc_joined *joined, uint32_t op);
/* Of its median member. `values` is room for one of each rank. */
int64_t tc_usual_earliness(const struct tc_joining *joining, const struct tc_meeting *meeting,
                           int64_t *values);
/* In order, and in the job's pool. */
uint32_t *tc_ranks_at(const struct tc_joining *joining, const struct tc_meeting *meeting);
/* Whether it is worth fixing, and no late rank's entry in the list says all that its own would. */
bool tc_has_own_entry(const struct tc_joined *joined, const struct tc_merged_host_site *merged);

/* A replay of the whole job. */
struct tc_job_edit {
    float *shares;          /* by edit of each process: how much of its saving is made */
    const float *transfers; /* by kind: the share of its transfers that goes; may be NULL */
    /* By member: it is never later than its peers by more than this. May be NULL. */
    const float *allowed_ns;
    bool starts_together; /* no time passes before any process's recording */
};

/* With only what every replay leaves out. */
struct tc_job_edit tc_new_job_edit(const struct tc_job_graph *graph, struct tc_pool *pool);
void tc_edit_everywhere(const struct tc_job_graph *graph, struct tc_job_edit edit,
                        enum tc_edit which);
void tc_fix_everywhere(const struct tc_job_graph *graph, struct tc_job_edit edit,
                       const char *const *sites, size_t count, struct tc_pool *scratch);
/* `advances` is NULL, or room for each joint's and meeting's. */
struct tc_advance tc_advance_with(const struct tc_joined *joined, struct tc_job_edit edit,
                                  double *advances, struct tc_pool *scratch);
struct tc_job_gain tc_replay_job(const struct tc_joined *joined, struct tc_job_edit edit,
                                 struct tc_pool *scratch);

/* Of the steady steps if there are any, so that fixes in the set-up rank below. */
int64_t tc_gain_that_counts(const struct tc_joined *joined, struct tc_job_gain gain);
bool tc_pays_in_steps(const struct tc_joined *joined, struct tc_job_gain gain);
bool tc_is_worth_it(const struct tc_joined *joined, struct tc_job_gain gain);

/* Whether it is a thing to fix, and one in which ranks differ. */
static inline bool tc_is_imbalance(const struct tc_lateness *lateness)
{
    return lateness->kind == TC_LATE_ALWAYS || lateness->kind == TC_LATE_MOVING;
}

/* "ranks 0-3, 8". The numbers are in order. */
const char *tc_name_ranks(struct tc_pool *pool, const int64_t *numbers, size_t count);
const char *tc_name_some_ranks(const struct tc_joining *joining, const uint32_t *ranks,
                               size_t count);
/* The step in which a time lies; TC_NONE outside them. */
uint32_t tc_job_step_at(const struct tc_joined *joined, int64_t time_ns);

void tc_job_notice(struct tc_job *job, enum tc_notice_code code, int64_t count, const char *text);

static inline uint32_t tc_process_of(const struct tc_joined *joined, uint32_t member)
{
    return joined->ranks.at[joined->members.at[member].rank].process;
}

static inline const struct tc_rank_op *tc_op_of(const struct tc_joined *joined, uint32_t member)
{
    const struct tc_job_graph *graph = joined->graph;

    return &graph->processes[tc_process_of(joined, member)]
                .summary->ops.at[graph->attendances[member].op];
}

/* A communicator, or one direction between two of its ranks. All zero where calls have no names. */
struct tc_channel {
    uint64_t communicator;
    int32_t from, to;
};

static inline struct tc_channel tc_channel_of(const struct tc_rank_call *call)
{
    if (call->way == TC_WAY_ALL)
        return (struct tc_channel){call->communicator, 0, 0};
    return call->way == TC_WAY_SEND
               ? (struct tc_channel){call->communicator, call->rank, call->peer}
               : (struct tc_channel){call->communicator, call->peer, call->rank};
}

/* Whether their names and sizes allow them to be one collective. */
bool tc_calls_agree(const struct tc_rank_call *a, const struct tc_rank_call *b);

/* How far apart the ends of one collective may be. */
static inline int64_t tc_end_spread_ns(int64_t transfer_ns)
{
    return TC_END_SPREAD_NS + transfer_ns / TC_END_SPREAD_PART;
}

/* Whether no member can end before all have begun. */
static inline bool tc_holds_all(enum tc_collective_kind kind, bool is_pair)
{
    return !is_pair && kind != TC_COLLECTIVE_BROADCAST && kind != TC_COLLECTIVE_REDUCE;
}

static inline bool tc_is_judged(const struct tc_joining *joining, const struct tc_meeting *meeting)
{
    return meeting->arrival_ns >= joining->judged.start_ns &&
           meeting->arrival_ns < joining->judged.end_ns;
}

#endif
