/* trace -> graph -> path -> replays -> report. */
#ifndef TRACECP_ANALYSIS_H
#define TRACECP_ANALYSIS_H

#include "common/error.h"
#include "tracecp/report.h"

struct tc_host_edit {
    const char *site; /* of a host site */
    double factor;    /* on its time */
};

struct tc_interval {
    int64_t start_ns, end_ns;
};

struct tc_analysis;

/* A part of a run, while its graph is there. A short run is one part. */
struct tc_part_view {
    const struct tc_trace *trace;
    const struct tc_analysis
        *analysis;          /* a long run's has an unfinished report, but its findings */
    int64_t origin_ns;      /* of its times, in the window of the run */
    struct tc_interval own; /* the rest is margin, which other parts answer for */
};

/* All zero asks for the whole trace. */
struct tc_options {
    const char *range;      /* only the spans that this pattern names */
    int64_t from_ns, to_ns; /* from the trace's start; a to_ns of 0 is its end */
    int64_t last_ns;        /* only so much, up to that end */
    const char *step;       /* what begins one: a range, a kernel or FILE:LINE */
    const char *idle;       /* where a server waits for requests: a function or FILE:LINE */
    const struct tc_what_if *what_ifs;
    uint32_t what_if_count;
    const struct tc_host_edit *host_edits; /* for the report's edited gains */
    uint32_t host_edit_count;
    /* Sees a finding's kind, names and places, before any gain is known. */
    bool (*accept)(const struct tc_finding *finding, void *context);
    void (*progress)(const char *stage, void *context);
    /* For tc_report_on(). The parts are visited in order, one at a time; false is out of memory. */
    bool (*visit_part)(const struct tc_part_view *part, void *context);
    uint64_t part_events; /* 0 for the usual size */
    uint32_t threads;     /* 0 for one on each core */
    void *context;
};

/*
 * Leaves the trace repaired, cut to the window, sorted by start, and with times from the window's
 * start. Nothing changes it after that, and it must outlive the analysis. NULL on error.
 */
struct tc_analysis *tc_analyze(struct tc_trace *trace, const struct tc_options *options,
                               struct tc_error *error);
struct tc_report *tc_analysis_report(const struct tc_analysis *analysis);
/* Another report on the same window, with other findings accepted or other what-ifs. */
struct tc_report *tc_report_anew(const struct tc_analysis *analysis,
                                 const struct tc_options *options, struct tc_error *error);
/* Frees the analysis, and hands its report to the caller. */
struct tc_report *tc_analysis_finish(struct tc_analysis *analysis);

/* The rest is for timelines. Indexes are those of the analyzed trace; TC_NONE is none. */

const char *tc_thread_label(const struct tc_analysis *analysis, uint32_t thread);
const char *tc_stream_label(const struct tc_analysis *analysis, uint32_t stream);
enum tc_category tc_op_category(const struct tc_analysis *analysis, uint32_t op);
uint32_t tc_call_of_op(const struct tc_analysis *analysis, uint32_t op);
uint32_t tc_finding_of_call(const struct tc_analysis *analysis, uint32_t call);
uint32_t tc_parent_of_span(const struct tc_analysis *analysis, uint32_t span);
uint32_t tc_parent_of_call(const struct tc_analysis *analysis, uint32_t call); /* a span */

/* Every segment of the path, in order. */
void tc_visit_path(const struct tc_analysis *analysis,
                   void (*visit)(const struct tc_segment *segment, void *context), void *context);

/* Every call that the device held up, with the operation whose end released it. */
void tc_visit_waits(const struct tc_analysis *analysis,
                    void (*visit)(uint32_t op, uint32_t call, void *context), void *context);

/*
 * Replays with the findings for which `fixed` is true not waiting (NULL fixes none), and returns
 * the new window, or TC_UNKNOWN if memory is short. `calls` and `ops` may be NULL; otherwise they
 * get the new times of each. Calls that are not in the graph keep theirs.
 */
int64_t tc_replay(const struct tc_analysis *analysis, const bool *fixed, struct tc_interval *calls,
                  struct tc_interval *ops);

#endif
