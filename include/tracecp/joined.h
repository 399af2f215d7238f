/*
 * The answer for a job whose ranks were joined through their collectives. Times are nanoseconds on
 * the job's clock, from the earliest start. A process is an index in the job's reports.
 */
#ifndef TRACECP_JOINED_H
#define TRACECP_JOINED_H

#include "tracecp/analysis.h"
#include "tracecp/collectives.h"

#define TC_MOST_CLOCK_KNOTS 16

/* What to add to a process's times. It is linear between the knots and beyond them. */
struct tc_clock {
    uint32_t count; /* 0: the process was not joined */
    struct tc_knot {
        int64_t time_ns, offset_ns;
    } knots[TC_MOST_CLOCK_KNOTS];
};

/* From a time in the process's own report or analysis. */
int64_t tc_job_time(const struct tc_clock *clock, int64_t time_ns);

/* By replay of the whole job. Each may be TC_UNKNOWN. */
struct tc_job_gain {
    int64_t run_ns, step_ns; /* the second in a mean steady step */
};

#define TC_NO_JOB_GAIN ((struct tc_job_gain){TC_UNKNOWN, TC_UNKNOWN})

/* A process that takes part, or one device of a process that drives several. */
struct tc_rank {
    int64_t number;   /* its own, or else its place among the ranks */
    const char *name; /* "rank 3", or "pid 145" where it has no number */
    uint32_t process, device;
    int64_t on_path_ns;
    /* These are of the steady steps, or of all the run if it has none. */
    int64_t transfer_ns;
    int64_t waited_ns;  /* in collectives, for the last member */
    int64_t late_ns;    /* by which it came last, after the median of the others */
    int64_t last_count; /* collectives at which it did */
};

/* One rank's side of a meeting. A kernel that serves a group of calls is in several. */
struct tc_member {
    int64_t start_ns, end_ns;
    uint32_t rank;   /* index in the ranks */
    uint32_t stream; /* in that process's trace */
};

/* One collective on all its members, or a send with its receive. */
struct tc_meeting {
    int64_t arrival_ns;  /* the last member's start */
    int64_t transfer_ns; /* from then until it ends */
    int64_t bytes;       /* as the call gives them */
    uint32_t first_member, member_count;
    uint32_t last; /* index in the members */
    uint32_t kind; /* index in the kinds */
};

/* The collectives of one operation on one communicator. Times are sums, on a mean member. */
struct tc_collective_totals {
    const char *communicator; /* "ranks 0-7" */
    enum tc_collective_kind operation;
    uint32_t rank_count;
    int64_t count;
    int64_t bytes; /* of the whole buffers */
    int64_t transfer_ns, imbalance_ns;
    int64_t overlap_ns; /* of those two, while other kernels ran on the device */
    int64_t on_path_ns;
};

/* In bytes a second: the size over the transfer's time, and what that makes each link carry. */
struct tc_bandwidth {
    int64_t algorithm, bus;
};

struct tc_bandwidth tc_bandwidth_of(const struct tc_collective_totals *totals);

/* The path, for as long as it stays on one rank. */
struct tc_leg {
    int64_t start_ns, end_ns;
    uint32_t rank;
    uint32_t meeting; /* whose transfer ends the leg; TC_NONE for the last */
    /* In the process's own times. The path leaves for the meeting at `departure_ns`. */
    int64_t own_start_ns, departure_ns;
    uint32_t stream; /* of the kernel that starts then; TC_NONE for the last leg */
};

/* A stretch of the path, named for its longest part. */
struct tc_job_segment {
    struct tc_segment segment;
    uint32_t rank;
};

enum tc_lateness_kind {
    TC_LATE_ALWAYS,    /* one rank */
    TC_LATE_MOVING,    /* now one, now another */
    TC_LATE_SLOW_LINK, /* one communicator's transfers take longer than its like's */
    TC_LATE_START      /* a rank's recording begins when the others already wait: nothing to fix */
};

enum tc_lateness_cause {
    TC_CAUSE_UNKNOWN,
    TC_CAUSE_HOST_CODE,
    TC_CAUSE_GC,
    TC_CAUSE_MORE_WORK,
    TC_CAUSE_SLOWER_KERNELS,
    TC_CAUSE_COPIES,
    TC_CAUSE_LINK,
    TC_CAUSE_SLOWER_HOST
};

const char *tc_lateness_kind_name(enum tc_lateness_kind kind);
const char *tc_lateness_cause_name(enum tc_lateness_cause cause);

struct tc_lateness {
    enum tc_lateness_kind kind;
    enum tc_lateness_cause cause;
    uint32_t rank;                   /* of TC_LATE_ALWAYS and TC_LATE_START; else TC_NONE */
    TC_ARRAY(uint32_t) ranks;        /* all that it is about */
    int64_t last_count, count;       /* collectives at which they came last, of so many */
    const char *name;                /* of the kernel, range or call that took longer, if any */
    const struct tc_host_site *site; /* or the line that did */
    int64_t excess_ns;           /* than on other ranks, in a steady step or else in all the run */
    struct tc_job_gain gain;     /* if it kept pace */
    const char *title;           /* "rank 3 is late in 40 of 42 collectives" */
    const char *reason, *advice; /* sentences */
};

struct tc_joined {
    /*
     * The job as if it were one process: its window, verdict, steps, floor, the path by category
     * and by name, the joint gain and the what-ifs. Its pool holds all of this.
     */
    struct tc_report *report;
    struct tc_clock *clocks; /* by process */
    TC_ARRAY(struct tc_rank) ranks;
    TC_ARRAY(struct tc_meeting) meetings; /* by arrival */
    TC_ARRAY(struct tc_member) members;
    TC_ARRAY(struct tc_collective_totals) kinds; /* the longest first */
    int64_t unmatched;
    int64_t transfer_ns, imbalance_ns, overlap_ns; /* in matched collectives, on a mean rank */

    TC_ARRAY(struct tc_leg) legs;             /* all; before the first is start-up */
    TC_ARRAY(struct tc_job_segment) segments; /* the first ones */
    int64_t *step_starts_ns;                  /* report->steps.duration_count + 1 */
    int64_t *late_ns; /* [rank * duration_count + step], as a rank's; NULL without steps */
    TC_ARRAY(struct tc_lateness) lateness; /* what is worth mending, most valuable first */

    struct tc_job_graph *graph;
};

/* A collective that some ranks have entered, and that never ended. */
struct tc_hang {
    const char *operation, *communicator;
    int64_t sequence, waited_ns;
    struct tc_hung_rank {
        int64_t number;
        uint32_t process; /* TC_NONE if it has no recording */
        bool has_arrived;
        const char *where; /* "in load_batch (train.py:88)", or what it called instead */
        struct tc_place place;
    } * ranks;
    uint32_t rank_count;
    const char *text;
};

#endif
