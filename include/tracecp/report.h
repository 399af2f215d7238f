/*
 * The answer for one process. It is small and owns its text, so it outlives the trace.
 * Times are nanoseconds from the window's start. Unknown is NULL or TC_UNKNOWN, never 0.
 */
#ifndef TRACECP_REPORT_H
#define TRACECP_REPORT_H

#include <stdio.h>

#include "common/page.h"
#include "tracecp/trace.h"

#define TC_UNKNOWN INT64_MIN

/* From strongest to weakest. */
enum tc_evidence {
    TC_EVIDENCE_GPU,
    TC_EVIDENCE_SIMULATED,
    TC_EVIDENCE_UNKNOWN_DEVICE, /* work ran, but the recording does not say on what */
    TC_EVIDENCE_HOST_ONLY
};

enum tc_category {
    TC_CATEGORY_HOST,
    TC_CATEGORY_API,
    TC_CATEGORY_LAUNCH_LATENCY,
    TC_CATEGORY_KERNEL,
    TC_CATEGORY_COMMUNICATION,
    TC_CATEGORY_MEMCPY,
    TC_CATEGORY_MEMSET,
    TC_CATEGORY_DEVICE_GAP,
    TC_CATEGORY_SYNC_LATENCY,
    TC_CATEGORY_STARTUP,
    TC_CATEGORY_OVERHEAD,
    TC_CATEGORY_IDLE, /* a server waits for requests. In the JSON it is part of "host" */
    TC_CATEGORY_COUNT
};

/* Left out of every share. */
static inline bool tc_category_is_one_off(int category)
{
    return category == TC_CATEGORY_STARTUP || category == TC_CATEGORY_OVERHEAD ||
           category == TC_CATEGORY_IDLE;
}

static inline bool tc_category_is_devices(int category)
{
    return category == TC_CATEGORY_KERNEL || category == TC_CATEGORY_COMMUNICATION ||
           category == TC_CATEGORY_MEMCPY || category == TC_CATEGORY_MEMSET ||
           category == TC_CATEGORY_DEVICE_GAP;
}

enum tc_finding_kind {
    TC_SCALAR_READBACK,
    TC_BLOCKING_COPY,
    TC_PAGEABLE_COPY,
    TC_EXPLICIT_SYNC,
    TC_IMPLICIT_SYNC,
    TC_POLLING,
    TC_FINDING_KIND_COUNT
};

static inline bool tc_finding_is_copy(enum tc_finding_kind kind)
{
    return kind == TC_SCALAR_READBACK || kind == TC_BLOCKING_COPY || kind == TC_PAGEABLE_COPY;
}

enum tc_bound {
    TC_BOUND_UNKNOWN,
    TC_BOUND_GPU,
    TC_BOUND_COPIES,
    TC_BOUND_COMMUNICATION,
    TC_BOUND_HOST_CODE,
    TC_BOUND_SYNCS,
    TC_BOUND_LAUNCHES,
    TC_BOUND_IMBALANCE /* only of a job */
};

static inline bool tc_bound_is_devices(enum tc_bound bound)
{
    return bound == TC_BOUND_GPU || bound == TC_BOUND_COPIES || bound == TC_BOUND_COMMUNICATION;
}

/* The names that report.json uses. */
const char *tc_source_name(enum tc_source source);
const char *tc_evidence_name(enum tc_evidence evidence);
const char *tc_category_name(enum tc_category category);
const char *tc_finding_kind_name(enum tc_finding_kind kind);
const char *tc_direction_name(enum tc_direction direction);
const char *tc_bound_name(enum tc_bound bound);
/* What follows "bound by". */
const char *tc_bound_label(enum tc_bound bound);

/* A stretch of the critical path, on a thread or on a stream; the other is TC_NONE. */
struct tc_segment {
    int64_t start_ns, end_ns, exposed_wait_ns;
    const char *resource, *name;
    const char *edge; /* why it could not start earlier */
    uint32_t thread, stream;
    enum tc_category category;
};

struct tc_path_item {
    const char *name;
    enum tc_category category;
    int64_t on_path_ns, total_ns, count;
};

struct tc_operation {
    const char *name;
    const char *type; /* host, device or async */
    const char *kind; /* api, range, operator, function, kernel, memcpy and so on */
    int64_t count, total_ns, self_ns, on_path_ns;
};

struct tc_place {
    const char *function, *file, *module, *source;
    uint64_t offset;
    uint32_t line;            /* of the call; 0 if unknown */
    uint32_t definition_line; /* of the function, where the trace has only that */
    bool is_users;            /* not a library's, the runtime's or the system's */
};

struct tc_awaited {
    const char *name;
    int64_t ns;
};

struct tc_finding {
    enum tc_finding_kind kind;
    enum tc_direction direction;
    const char *site; /* equal for the same site in every process and run of one build */
    const char *api, *operation, *range;
    struct tc_place place;   /* the user's own line */
    struct tc_place library; /* the line in a package, if that is another one */
    struct tc_place *stack;  /* innermost first */
    uint32_t stack_depth;
    /* In `stack`, unless the user wrote the call: the code that did, and what the user called. */
    const struct tc_place *author, *entry;
    struct tc_awaited waited_for[3];
    uint32_t waited_for_count;

    int64_t count;
    int64_t idle_count;  /* calls that found no earlier work pending */
    int64_t final_count; /* calls after which no more work was submitted */
    int64_t step_count;  /* calls inside the steps, final ones aside */
    int64_t blocked_ns, gain_ns, gain_low_ns, potential_ns;
    int64_t enclosing_ns; /* the total of the operations that made the calls */
    int64_t worst_start_ns, worst_end_ns;

    uint32_t fix;     /* index in the report's fixes */
    bool needs_group; /* it pays only when the others of its fix go too */
    bool in_pytorch, in_python, pageable, pinned;
    enum tc_role role;               /* of the call */
    bool unfinished;                 /* one of its calls never returned */
    bool accepted;                   /* by the options: it stays in every replay */
    const char *remedy, *experiment; /* the advice: what to do, and how to confirm the gain */
};

/* One site, or a group that pays only together: findings[first] and the next count - 1. */
struct tc_fix {
    uint32_t first, count;
    int64_t gain_ns, gain_low_ns;
    int64_t step_gain_ns, step_gain_low_ns; /* in a mean steady step, if those have a verdict */
    bool worth_fixing;
    bool pays_in_steps; /* such a fix ranks above any in the set-up */
};

/* A call that is no wait for a result, but holds the host up as start-up does. */
struct tc_stall {
    const char *api, *remedy;
    const char *kernel; /* that was launched for the first time; else NULL */
    struct tc_place place;
    int64_t count, blocked_ns, gain_ns;
    int64_t steps_gain_ns; /* in all the steady steps */
    bool worth_fixing;
};

/* Ends the verdict where a site sets the pace. */
#define TC_UNTIL_WORKERS_KEEP_UP ", and other fixes give little until the loader's workers keep up"

#define TC_MOST_SITES 500 /* host sites in a report, and likewise launch sites */

/* Host time at one line, with one cause. */
struct tc_host_site {
    const char *site; /* as a finding's */
    enum tc_activity activity;
    struct tc_place place, library; /* likewise */
    struct tc_place holder;         /* the line of the thread that held the GIL */
    struct tc_place *stack;         /* the one with most of its time on the path */
    uint32_t stack_depth;
    const char *operation, *range; /* the operator and the innermost range that it mostly is in */

    bool is_launching; /* it is the cost of issuing the line's launches */
    bool has_anchor;   /* the library's line tells it from other sites of the user's line */
    bool in_loader;
    bool is_idle; /* a server waits there for requests, which no change makes come sooner */

    /* These add up over parts of a run. `steps_` is in all the steady steps. */
    int64_t samples, total_ns, on_path_ns, steps_on_path_ns;
    int64_t steps_long_gaps; /* between calls on the path, with more of it than a launch takes */
    int64_t gain_ns, steps_gain_ns; /* by replay, if it took no time; else TC_UNKNOWN */

    bool has_name;      /* a line, an operator, a range or a cause */
    bool sets_the_pace; /* a loader's workers do: no other fix pays until they keep up */
    bool worth_fixing;
    const char *advice;
};

/* A line and operator that submit work. Launches with no stack go by others of their kind. */
struct tc_launch_site {
    const char *site;
    struct tc_place place, library;
    struct tc_place *stack;
    uint32_t stack_depth;
    const char *operation;
    struct tc_awaited kernels[3]; /* by time on the device */
    uint32_t kernel_count;

    /* These add up over parts of a run. */
    int64_t launches, host_ns, device_ns, device_on_path_ns, steps_on_path_ns;
};

/* The function or loop whose launches a CUDA graph could replace. */
struct tc_graph_region {
    const char *site;
    struct tc_place place, caller;     /* its first line, and the user's innermost outside it */
    uint32_t last_line;                /* if it is several lines of one function; else 0 */
    int64_t launches;                  /* in the steady steps; 0 if there is no such region */
    int64_t gain_ns, steps_gain_ns;    /* by replay, if its host time went */
    TC_ARRAY(const char *) wait_sites; /* findings inside it, which would break the capture */
    bool worth_fixing;
    const char *advice;
};

enum tc_phase {
    TC_PHASE_OTHER,
    TC_PHASE_DATA,
    TC_PHASE_FORWARD,
    TC_PHASE_BACKWARD,
    TC_PHASE_OPTIMIZER,
    TC_PHASE_COUNT
};

/* One part of PyTorch's steps, in all the steady ones. Work counts where it was launched. */
struct tc_phase_time {
    int64_t host_on_path_ns, device_on_path_ns, device_ns, launches;
};

const char *tc_activity_name(enum tc_activity activity);
const char *tc_phase_name(enum tc_phase phase);

/* What a verdict is judged from, beside the path and the gains. It adds up over parts of a run. */
struct tc_causes {
    int64_t host_gain_ns,
        device_gain_ns;     /* by replay, if that side's work were a quarter shorter */
    int64_t copies_gain_ns; /* if copies took no time */
    int64_t unexplained_ns; /* on the path, waiting for work that has no record */
    int64_t default_stream_turns;
    int64_t long_gaps_ns;  /* on the path, between calls */
    const char *gap_place; /* where most of that is: "in load_batch" */
    int64_t gap_place_ns;
    bool has_lost_much;
};

struct tc_verdict {
    struct tc_causes causes;
    enum tc_bound bound;
    enum tc_bound also; /* a cause that would give back nearly as much */
    int64_t host_gain_ns,
        device_gain_ns; /* by replay, if that side's work were a quarter shorter */
    int64_t
        evidence_ns; /* the time that shows it, out of tc_report_net_ns() or the steps' net_ns */
    const char *culprit; /* which host code */
    int64_t culprit_ns;  /* on the path, in all host code of its kind */
    bool is_stalled;     /* that code is the first stall */
    const char *reason;  /* what follows "Bound by" or "No verdict:" in the text */
    const char *text;
    const char *next_step; /* what to try beyond the findings; may be empty */
};

struct tc_slow_step {
    uint32_t index;
    int64_t start_ns, duration_ns, idle_ns; /* the duration leaves the idle time out */
    const char *cause; /* the part of its path that most exceeds the other steps' */
    int64_t excess_ns; /* of that part */
};

#define TC_MOST_SLOW_STEPS 3

/* A step lasts until the device has done what the host submitted in it. */
struct tc_steps {
    uint32_t count; /* 0: no repeating step was found */
    const char *marker;
    bool inferred; /* the marker is a kernel, not a range */
    int64_t *durations_ns;
    uint32_t listed_count;   /* of the first durations, which are there */
    uint32_t duration_count; /* an inferred last step has no end */
    uint32_t warmup_count;
    int64_t warmup_ns;
    int64_t step_ns, floor_ns;                       /* medians over the steady steps */
    int64_t shortest_ns, longest_ns, p90_ns, p99_ns; /* of those */
    int64_t mean_step_ns, mean_floor_ns; /* without start-up and overhead, like the gains */
    struct tc_slow_step slowest[TC_MOST_SLOW_STEPS];
    uint32_t slowest_count;
    int64_t steady_from_ns, steady_to_ns;
    int64_t by_category[TC_CATEGORY_COUNT]; /* the path of a mean steady step */

    /* The steady steps are the program's work, so they get answers of their own, as follows. */
    bool have_own_verdict;
    int64_t net_ns; /* their time, less start-up and overhead */
    int64_t device_busy_ns;
    int64_t joint_step_gain_ns;
    struct tc_verdict verdict;
    TC_ARRAY(struct tc_path_item) top; /* on_path_ns is in these steps; the rest is of the run */
};

static inline uint32_t tc_steady_count(const struct tc_steps *steps)
{
    return steps->duration_count - steps->warmup_count;
}

struct tc_what_if {
    const char *pattern;
    double factor;
    int64_t matches, window_ns;
};

struct tc_notice {
    enum tc_notice_code code;
    int64_t count;
    const char *text;
};

struct tc_counts {
    int64_t api_calls, kernels, memcpys, memsets, threads, streams, dropped;
};

struct tc_report {
    enum tc_evidence evidence;
    enum tc_source source;
    bool complete;
    /* It is complete, or lacks only an orderly end: every recorded call has its device work. */
    bool has_all_work;
    struct {
        const char *command, *label, *host;
        int64_t pid, rank, cuda_version, driver_version, cupti_version;
        TC_ARRAY(const char *) devices;
    } run;
    int64_t window_ns;
    int64_t device_until_ns; /* known only if device records end before the window does */
    struct tc_counts counts;

    struct tc_verdict verdict;
    int64_t floor_ns;       /* the window if the host cost nothing */
    int64_t device_busy_ns; /* some operation was running */
    int64_t busiest_stream_ns;
    int64_t communication_ns; /* all collectives, on the path or not */
    int64_t overhead_ns;      /* the tracer's and CUPTI's, on the path or not */
    int64_t call_cost_ns;     /* what recording one call added to it */
    struct tc_steps steps;

    int64_t by_category[TC_CATEGORY_COUNT];
    TC_ARRAY(struct tc_path_item) top;
    TC_ARRAY(struct tc_segment) segments; /* the first ones */
    int64_t segments_total;
    /* A sample of the path, with neighbours on one resource joined and named for their longest
     * part. */
    TC_ARRAY(struct tc_segment) legs;
    int64_t legs_total;

    TC_ARRAY(struct tc_finding) findings; /* in the order of their fixes */
    TC_ARRAY(struct tc_fix) fixes;        /* most valuable first */
    int64_t joint_gain_ns, joint_gain_low_ns;
    TC_ARRAY(struct tc_stall) stalls; /* most valuable first */
    bool may_lack_capacity;           /* a low end is low because kernels might not overlap */
    TC_ARRAY(struct tc_host_site) host_sites;     /* most valuable first */
    TC_ARRAY(struct tc_launch_site) launch_sites; /* by time on the path */
    /* By replay, with the options' host edits and no wait but the accepted; 0 without edits. */
    int64_t edited_gain_ns, edited_steps_gain_ns;
    struct tc_graph_region graph_region;
    struct tc_phase_time phases[TC_PHASE_COUNT];
    TC_ARRAY(struct tc_what_if) what_ifs;
    TC_ARRAY(struct tc_operation) operations; /* by time on the path, then total */
    TC_ARRAY(struct tc_notice) notices;

    struct tc_pool *pool;
};

void tc_report_free(struct tc_report *report);
/* As tc_trace_notice(), with text that lives as long as the report. */
void tc_report_notice(struct tc_report *report, enum tc_notice_code code, int64_t count,
                      const char *text);
void tc_report_tally(struct tc_report *report, enum tc_notice_code code, int64_t count,
                     const char *what);

static inline bool tc_report_has_gains(const struct tc_report *report)
{
    return report->joint_gain_ns != TC_UNKNOWN;
}

static inline bool tc_has_phases(const struct tc_report *report)
{
    int64_t launches = 0;

    for (int i = TC_PHASE_FORWARD; i < TC_PHASE_COUNT; i++)
        launches += report->phases[i].launches;
    return launches > 0 && tc_steady_count(&report->steps) > 0;
}

/* The window less its one-offs: what shares in the verdict and of gains refer to. */
int64_t tc_report_net_ns(const struct tc_report *report);

struct tc_text_style {
    bool colour;
    const char *full_report; /* where the summary says that the rest is; may be NULL */
};

void tc_report_write_json(const struct tc_report *report, FILE *out);
void tc_report_write_text(const struct tc_report *report, FILE *out, struct tc_text_style style);
void tc_report_write_summary(const struct tc_report *report, FILE *out, struct tc_text_style style);

#endif
