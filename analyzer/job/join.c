/* Joins the processes of the newest run, and says what stands in the way. */
#include <inttypes.h>

#include "analyzer/job/joining.h"
#include "common/format.h"
#include "common/sort.h"

#define MOST_RANKS (1 << 20)

static int by_device(const void *a, const void *b, void *context)
{
    (void)context;
    return TC_ORDER(((const struct tc_rank *)a)->device, ((const struct tc_rank *)b)->device);
}

static void add_ranks_of(struct tc_joining *joining, uint32_t index)
{
    struct tc_joined *joined = joining->joined;
    struct tc_job_process *process = &joining->graph->processes[index];
    const struct tc_report *report = joining->job->reports[index];

    process->first_rank = joined->ranks.count;
    for (uint32_t i = 0; i < process->summary->ops.count; i++) {
        uint32_t device = process->summary->ops.at[i].device, rank = process->first_rank;

        while (rank < joined->ranks.count && joined->ranks.at[rank].device != device)
            rank++;
        if (rank == joined->ranks.count)
            TC_APPEND(joining->pool, joined->ranks, (struct tc_rank){.process = index, device});
    }
    process->rank_count = joined->ranks.count - process->first_rank;
    tc_sort(joined->ranks.at + process->first_rank, process->rank_count, sizeof *joined->ranks.at,
            by_device, NULL);
    for (uint32_t i = process->first_rank; i < joined->ranks.count; i++) {
        struct tc_rank *rank = &joined->ranks.at[i];
        bool has_number = process->rank_count == 1 && report->run.rank != TC_UNKNOWN;

        rank->number = has_number ? report->run.rank : i;
        if (process->rank_count > 1 && rank->device != i)
            rank->name = tc_pool_format(joining->pool, "rank %" PRId64 " (GPU %" PRId32 ")",
                                        rank->number, (int32_t)rank->device);
        else if (process->rank_count == 1 && !has_number && report->run.pid != TC_UNKNOWN)
            rank->name = tc_pool_format(joining->pool, "pid %" PRId64, report->run.pid);
        else
            rank->name = tc_pool_format(joining->pool, "rank %" PRId64, rank->number);
    }
}

static void gather_ranks(struct tc_joining *joining)
{
    const struct tc_job *job = joining->job;
    struct tc_job_graph *graph = joining->graph;

    graph->process_count = (uint32_t)job->count;
    graph->processes = TC_NEW(joining->pool, struct tc_job_process, job->count);
    for (uint32_t i = 0; i < job->count; i++) {
        if (job->summaries[i] && job->summaries[i]->ops.count > 0 &&
            job->catalog.facts[i].age == 0) {
            graph->processes[i].summary = job->summaries[i];
            add_ranks_of(joining, i);
        }
    }
}

/* Returns the names of the ranks that got no clock, or NULL. The others are numbered anew. */
static const char *leave_out_strangers(struct tc_joining *joining)
{
    struct tc_joined *joined = joining->joined;
    uint32_t *places = TC_NEW(joining->scratch, uint32_t, joined->ranks.count), kept = 0;
    TC_ARRAY(uint32_t) strangers = {0};

    for (uint32_t i = 0; i < joined->ranks.count; i++)
        if (joined->clocks[joined->ranks.at[i].process].count == 0)
            TC_APPEND(joining->scratch, strangers, i);
    const char *names =
        strangers.count ? tc_name_some_ranks(joining, strangers.at, strangers.count) : NULL;
    for (uint32_t i = 0; i < joined->ranks.count; i++) {
        uint32_t index = joined->ranks.at[i].process;
        struct tc_job_process *process = &joining->graph->processes[index];

        if (joined->clocks[index].count == 0) {
            process->summary = NULL;
            continue;
        }
        process->first_rank = TC_MIN(process->first_rank, kept);
        process->end_ns =
            tc_job_time(&joined->clocks[index], joining->job->reports[index]->window_ns);
        joined->ranks.at[places[i] = kept++] = joined->ranks.at[i];
    }
    joined->ranks.count = kept;
    for (uint32_t i = 0; i < joined->members.count; i++)
        joined->members.at[i].rank = places[joined->members.at[i].rank];
    return names;
}

static int64_t expected_ranks(const struct tc_joining *joining)
{
    const struct tc_joined *joined = joining->joined;
    int64_t count = 0;

    for (uint32_t i = 0; i < joining->graph->process_count; i++)
        if (joining->graph->processes[i].summary)
            count = TC_MAX(count, joining->graph->processes[i].summary->rank_count);
    for (uint32_t i = 0; i < joined->kinds.count; i++)
        count = TC_MAX(count, joined->kinds.at[i].rank_count);
    for (uint32_t i = 0; i < joined->ranks.count; i++)
        if (joining->job->reports[joined->ranks.at[i].process]->run.rank != TC_UNKNOWN)
            count = TC_MAX(count, TC_MIN(joined->ranks.at[i].number, MOST_RANKS) + 1);
    return TC_MIN(count, MOST_RANKS);
}

static bool tell_of_missing_ranks(const struct tc_joining *joining)
{
    const struct tc_joined *joined = joining->joined;
    int64_t expected = expected_ranks(joining);
    bool *is_there = TC_NEW(joining->scratch, bool, (size_t)expected);
    TC_ARRAY(int64_t) missing = {0};

    if (joined->ranks.count >= expected)
        return false;
    for (uint32_t i = 0; i < joined->ranks.count; i++)
        if (joined->ranks.at[i].number < expected)
            is_there[joined->ranks.at[i].number] = true;
    for (int64_t i = 0; i < expected; i++)
        if (!is_there[i])
            TC_APPEND(joining->scratch, missing, i);
    tc_job_notice(
        joining->job, TC_NOTICE_RANKS_MISSING, missing.count,
        tc_pool_format(joining->pool,
                       "The job has %" PRId64 " ranks, and there are no collectives of %s. "
                       "Waiting for a missing rank looks like a slow transfer, so gains are "
                       "each rank's own, and not the job's.",
                       expected, tc_name_ranks(joining->scratch, missing.at, missing.count)));
    return true;
}

/* Counts them, and tells whether too many lie where all ranks were recording. */
static bool tell_of_unmatched(struct tc_joining *joining)
{
    struct tc_joined *joined = joining->joined;
    const struct tc_job_graph *graph = joining->graph;
    struct tc_interval shared = {0, INT64_MAX};
    int64_t inside = 0, unmatched_inside = 0;
    TC_ARRAY(uint32_t) ranks = {0};

    for (uint32_t i = 0; i < graph->process_count; i++)
        if (graph->processes[i].summary)
            shared =
                (struct tc_interval){TC_MAX(shared.start_ns, tc_job_time(&joined->clocks[i], 0)),
                                     TC_MIN(shared.end_ns, graph->processes[i].end_ns)};
    for (uint32_t i = 0; i < graph->process_count; i++) {
        const struct tc_job_process *process = &graph->processes[i];
        int64_t before = unmatched_inside;

        for (uint32_t k = 0; process->summary && k < process->summary->ops.count; k++) {
            int64_t end = tc_job_time(&joined->clocks[i], process->summary->ops.at[k].end_ns);
            bool is_alone = graph->first_tie[process->first_op + k] ==
                            graph->first_tie[process->first_op + k + 1];
            bool is_inside = end >= shared.start_ns && end <= shared.end_ns;

            joined->unmatched += is_alone;
            inside += is_inside;
            unmatched_inside += is_alone && is_inside;
        }
        if (unmatched_inside > before)
            TC_APPEND(joining->scratch, ranks, process->first_rank);
    }
    if (unmatched_inside * 100 <= inside * TC_MOST_UNMATCHED_PERCENT) {
        tc_job_notice(joining->job, TC_NOTICE_COLLECTIVES_UNMATCHED, joined->unmatched,
                      tc_pool_format(joining->pool,
                                     "Collectives with no like on another rank, which keep their "
                                     "length in every replay: %s.",
                                     tc_count(joined->unmatched).text));
        return false;
    }
    tc_job_notice(
        joining->job, TC_NOTICE_RANKS_NOT_JOINED, unmatched_inside,
        tc_pool_format(joining->pool,
                       "The ranks were not joined: %s of their collectives (on %s) match "
                       "none on another rank by name, size and time. Gains are each rank's own.",
                       tc_percent(unmatched_inside, inside).text,
                       tc_name_some_ranks(joining, ranks.at, ranks.count)));
    return true;
}

static bool tell_of_lost_work(const struct tc_joining *joining)
{
    const struct tc_joined *joined = joining->joined;
    TC_ARRAY(uint32_t) ranks = {0};

    for (uint32_t i = 0; i < joined->ranks.count; i++)
        if (!tc_report_has_gains(joining->job->reports[joined->ranks.at[i].process]))
            TC_APPEND(joining->scratch, ranks, i);
    if (ranks.count > 0)
        tc_job_notice(
            joining->job, TC_NOTICE_RANKS_MISSING, ranks.count,
            tc_pool_format(
                joining->pool,
                "Too much is lost from %s for a replay of the job: gains are each rank's own.",
                tc_name_some_ranks(joining, ranks.at, ranks.count)));
    return ranks.count > 0;
}

static void tell_of_order(const struct tc_joining *joining)
{
    int64_t count = 0;

    for (uint32_t i = 0; i < joining->joined->meetings.count; i++)
        count += joining->traits[joining->joined->meetings.at[i].kind].is_by_order;
    tc_job_notice(
        joining->job, TC_NOTICE_COLLECTIVES_MATCHED_BY_ORDER, count,
        tc_pool_format(joining->pool,
                       "Collectives that carry no sequence number, matched by their order and "
                       "checked by name, size and time: %s.",
                       tc_count(count).text));
}

static void describe_job(struct tc_joining *joining)
{
    const struct tc_job *job = joining->job;
    struct tc_report *report = joining->joined->report;
    const struct tc_report *first = job->reports[joining->joined->ranks.at[0].process];

    *report = (struct tc_report){.evidence = first->evidence,
                                 .source = first->source,
                                 .complete = true,
                                 .has_all_work = true,
                                 .run = first->run,
                                 .window_ns = report->window_ns,
                                 .device_until_ns = TC_UNKNOWN,
                                 .floor_ns = TC_UNKNOWN,
                                 .device_busy_ns = TC_UNKNOWN,
                                 .busiest_stream_ns = TC_UNKNOWN,
                                 .call_cost_ns = first->call_cost_ns,
                                 .joint_gain_ns = TC_UNKNOWN,
                                 .joint_gain_low_ns = TC_UNKNOWN,
                                 .pool = joining->pool};
    report->run.rank = report->run.pid = TC_UNKNOWN;
    for (uint32_t i = 0; i < job->count; i++) {
        if (!joining->graph->processes[i].summary)
            continue;
        report->evidence = TC_MAX(report->evidence, job->reports[i]->evidence);
        report->complete &= job->reports[i]->complete;
        report->has_all_work &= job->reports[i]->has_all_work;
    }
}

/* False if the ranks cannot be joined, which it has said. */
static bool meet(struct tc_joining *joining, bool *is_whole)
{
    struct tc_joined *joined = joining->joined;

    tc_match_collectives(joining);
    tc_set_clocks(joining);
    if (joining->has_pairs) {
        tc_match_collectives(joining);
        tc_set_clocks(joining);
    }
    int64_t members = joined->members.count, disproved = tc_time_meetings(joining);

    if (joined->meetings.count == 0 || disproved * 100 > members * TC_MOST_MISFITS_PERCENT) {
        tc_job_notice(joining->job, TC_NOTICE_RANKS_NOT_JOINED, 1,
                      disproved
                          ? "The ranks were not joined: collectives that should be one do not "
                            "end together on any clock. Gains are each rank's own."
                          : "The ranks were not joined: their collectives do not match by "
                            "name, size and time. Gains are each rank's own.");
        return false;
    }
    const char *strangers = leave_out_strangers(joining);
    describe_job(joining);
    tc_choose_steps(joining);
    tc_tie_skeletons(joining);
    if (tell_of_unmatched(joining))
        return false;
    tell_of_order(joining);
    if (strangers)
        tc_job_notice(
            joining->job, TC_NOTICE_RANKS_MISSING, 1,
            tc_pool_format(joining->pool,
                           "The collectives of %s match none of the others', so "
                           "the job's path leaves them out, and gains are each rank's own.",
                           strangers));
    *is_whole = !strangers && !tell_of_missing_ranks(joining) && !tell_of_lost_work(joining);
    return true;
}

void tc_join_ranks(struct tc_job *job, struct tc_pool *scratch)
{
    struct tc_joined *joined = TC_NEW(job->pool, struct tc_joined, 1);
    struct tc_joining joining = {job, joined, TC_NEW(job->pool, struct tc_job_graph, 1), job->pool,
                                 .scratch = scratch};
    bool is_whole;

    joined->graph = joining.graph;
    joined->report = TC_NEW(job->pool, struct tc_report, 1);
    gather_ranks(&joining);
    if (joined->ranks.count < 2) {
        tc_job_notice(job, TC_NOTICE_RANKS_NOT_JOINED, job->count > 1,
                      joined->ranks.count ? "Only one process has collectives, so there is nothing "
                                            "to join it to: gains are its own."
                                          : "No collectives ran on the devices, so the processes "
                                            "were not joined: gains are each one's own.");
        return;
    }
    if (!meet(&joining, &is_whole))
        return;
    tc_find_last_members(&joining);
    tc_walk_job_path(&joining);
    tc_total_collectives(&joining);
    joined->report->communication_ns = joined->transfer_ns + joined->imbalance_ns;
    tc_explain_lateness(&joining);
    tc_value_sites(&joining, is_whole);
    tc_judge_job(&joining);
    tc_order_kinds(&joining);
    job->joined = joined;
}
