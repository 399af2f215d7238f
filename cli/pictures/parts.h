/*
 * A process as pictures draw it: whole if it is short, and else one part at a time, on its own
 * clock or on the job's.
 */
#ifndef TRACECP_CLI_PICTURES_PARTS_H
#define TRACECP_CLI_PICTURES_PARTS_H

#include "common/format.h"
#include "common/pool.h"
#include "tracecp/job.h"
#include "tracecp/path_stacks.h"

struct tc_shown_part {
    const struct tc_job *job;
    size_t process;
    const struct tc_trace *trace;
    const struct tc_analysis *analysis;
    int64_t origin_ns;       /* of the analysis's times, in those of the process */
    struct tc_interval own;  /* in the analysis's times; the rest is its neighbours' */
    const bool *named_sites; /* by index in its report, which has not judged them yet */
    bool is_whole, is_last;
    bool is_of_job; /* times are the job's, and so is the path */
};

struct tc_part_reader {
    void (*read)(const struct tc_shown_part *part, void *context);
    void *context;
    struct tc_pool *pool; /* `read` may fail by it */
};

/* `options` are those that made the job. */
bool tc_read_parts(const struct tc_job *job, size_t process, const struct tc_options *options,
                   struct tc_part_reader reader, struct tc_error *error);

static inline bool tc_is_in_joined_job(const struct tc_job *job, size_t process)
{
    return job->joined && job->joined->clocks[process].count > 0;
}

/* Of a joined job. */
int64_t tc_time_on_jobs_path(const struct tc_job *job, size_t process);

/* From a time in the part's analysis. */
int64_t tc_shown_time(const struct tc_shown_part *part, int64_t time_ns);

static inline bool tc_is_named(const struct tc_shown_part *part, const struct tc_host_site *site)
{
    return site && part->named_sites[site - tc_analysis_report(part->analysis)->host_sites.at];
}

/* Whether an event that starts then is this part's to show. */
static inline bool tc_part_owns(const struct tc_shown_part *part, int64_t start_ns)
{
    return start_ns >= part->own.start_ns && (start_ns < part->own.end_ns || part->is_last);
}

/* Cuts a stretch to the part's own. False if nothing is left, and it is another part's. */
bool tc_part_clips(const struct tc_shown_part *part, struct tc_interval *stretch);

typedef void tc_piece_visitor(const struct tc_path_piece *piece, void *context);

/* The path's pieces that lie in this part, in order and in shown times. */
void tc_visit_shown_path(const struct tc_shown_part *part, tc_piece_visitor *visit, void *context);

/* The name of a piece that stands for all that a rank did between two collectives. */
#define TC_UNREAD_LEG "work between collectives"

/* The job's path on a process that is not read: one piece for each leg, with no thread or stream.
 */
void tc_visit_legs_in_outline(const struct tc_job *job, size_t process, tc_piece_visitor *visit,
                              void *context);

/* "rank 3", "pid 145" or "process 2". */
struct tc_number tc_process_name(const struct tc_job *job, size_t process);

#endif
