/*
 * All that a job needs of one process. It grows with the collectives, waits and steps, not with
 * the events, so a thousand of them fit where their graphs would not. Times are the report's.
 */
#ifndef TRACECP_RANK_SUMMARY_H
#define TRACECP_RANK_SUMMARY_H

#include "common/pool.h"
#include "tracecp/job.h"

/* A collective's kernel. */
struct tc_rank_op {
    int64_t start_ns, end_ns;
    int64_t overlap_ns; /* while other kernels ran */
    uint32_t start_joint, end_joint;
    uint32_t approach; /* the stretch that leads to its start */
    uint32_t item, stream, resource;
    uint32_t device;
    uint32_t lane; /* the same for kernels that were submitted to one stream */
};

enum tc_way {
    TC_WAY_ALL,
    TC_WAY_SEND,
    TC_WAY_RECEIVE
};

/* What a kernel was asked to do. Unknown is as in a tc_collective. */
struct tc_rank_call {
    int64_t time_ns, bytes;
    uint64_t communicator, sequence;
    uint32_t op; /* TC_NONE if no kernel is known to have ended */
    int32_t peer, rank, rank_count;
    uint8_t kind;  /* enum tc_collective_kind */
    uint8_t way;   /* enum tc_way */
    bool is_share; /* the bytes are one rank's, of the whole buffer */
};

/*
 * The skeleton is the graph with only its joints left. A replay asks how much earlier each joint
 * is reached: the least, over its terms, of the base's advance, the slack, and what the edits save
 * on the way. Joint 0 is the start, and a base comes before its joint.
 */
struct tc_joint {
    uint32_t first_term;
    uint32_t op; /* whose end it is, if any */
};

struct tc_term {
    uint32_t base;
    uint32_t wait; /* the edit that takes this term away, if any */
    uint32_t first_saving;
    float slack_ns;
};

struct tc_edit_saving {
    uint32_t edit;
    float ns;
};

/* Every summary has these edits. Those of sites follow. */
enum tc_edit {
    TC_EDIT_PEERS,  /* no time in gloo or MPI; the other edits' savings come on top of this one's */
    TC_EDIT_HOST,   /* by TC_SPEED_UP_PART */
    TC_EDIT_DEVICE, /* likewise, collectives and copies aside */
    TC_EDIT_COPIES, /* they take no time */
    TC_EDIT_FLOOR,
    TC_EDIT_FIRST_SITE
};

/* Something that takes time: a kernel, a call, a range or a line. */
struct tc_rank_item {
    const char *name;
    const char *site; /* of a host site; else NULL */
    enum tc_category category;
    int64_t ns, count;              /* in `judged_ns`, on the path or not */
    uint32_t step_count, last_step; /* of a host site: in how many steps it occurs */
};

struct tc_piece {
    int64_t ns;
    uint32_t item;
} __attribute__((packed));

/* Part of the path back from a collective or from the end. Together they make a forest. */
struct tc_rank_stretch {
    int64_t start_ns, end_ns;
    uint32_t before;      /* the stretch; else the operation; else it begins at the start */
    uint32_t op_before;   /* whose end it follows */
    uint32_t first_piece; /* the longest first */
    uint32_t resource;    /* of that piece */
    const char *edge;
};

/* When all that was submitted before a step is done. */
struct tc_rank_mark {
    int64_t time_ns;
    uint32_t joint;
    uint32_t last_before; /* the last joint that is wholly of earlier steps */
};

struct tc_rank_summary {
    struct tc_pool pool;
    uint32_t other_owners;
    TC_ARRAY(struct tc_rank_op) ops;
    TC_ARRAY(struct tc_rank_call) calls; /* those of one thread in their order */
    int64_t origin_ns;                   /* of its times, on the input's clock */
    int64_t rank_count;                  /* of the job, as far as the process knows */

    TC_ARRAY(struct tc_joint) joints;
    TC_ARRAY(struct tc_term) terms;
    TC_ARRAY(struct tc_edit_saving) savings;
    struct tc_interner *sites; /* numbers the edits from TC_EDIT_FIRST_SITE */
    TC_ARRAY(struct tc_rank_mark) marks;
    uint32_t end_joint, end_stretch;
    TC_ARRAY(uint32_t) cut_joints; /* by resource: where it had got to when the last part ended */

    TC_ARRAY(struct tc_rank_stretch) stretches;
    TC_ARRAY(struct tc_piece) pieces;
    TC_ARRAY(struct tc_rank_item) items;
    struct tc_interner *item_keys, *resources;
    int64_t judged_ns; /* the steady steps, or else from the first collective to the last */
    int64_t upload_bytes;

    /* Where it was when the recording ended. */
    struct tc_place last_place;
    const char *last_doing;
};

/* The range of an element's children in the next array, which `first` indexes. */
#define TC_END_OF(parents, index, first, children) \
    ((index) + 1 < (parents).count ? (parents).at[(index) + 1].first : (children).count)

#endif
