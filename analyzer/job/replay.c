/*
 * A replay of the job finds how much earlier each joint is reached. A meeting is as much earlier as
 * the member that is now last allows, so with no edit nothing moves, whatever the clocks' errors.
 */
#include <string.h>

#include "analyzer/job/joining.h"
#include "common/sort.h"

#define UNBOUND 1e29

struct replay {
    const struct tc_joined *joined;
    const struct tc_job_graph *graph;
    struct tc_job_edit edit;
    double *advances;
    /* By process: the time that it was spared to keep pace. Its joints are kept without that. */
    double *credits;
    int64_t *values;
};

static double savings_on(const struct tc_rank_summary *summary, uint32_t term, const float *shares)
{
    uint32_t end = TC_END_OF(summary->terms, term, first_saving, summary->savings);
    double sum = 0;

    for (uint32_t i = summary->terms.at[term].first_saving; i < end; i++)
        sum += (double)shares[summary->savings.at[i].edit] * summary->savings.at[i].ns;
    return sum;
}

static double advance_by_meetings(const struct replay *replay, uint32_t op, uint32_t release)
{
    const struct tc_job_graph *graph = replay->graph;
    const struct tc_meeting *meetings = replay->joined->meetings.at;
    double least = UNBOUND;

    for (uint32_t i = graph->first_tie[op]; i < graph->first_tie[op + 1]; i++) {
        const struct tc_attendance *tie = &graph->attendances[graph->ties[i]];
        double advance = replay->advances[graph->joint_count + tie->meeting] +
                         (double)(meetings[release].arrival_ns - meetings[tie->meeting].arrival_ns);

        if (tie->waits)
            least = TC_MIN(least, advance);
    }
    if (replay->edit.transfers)
        least +=
            replay->edit.transfers[meetings[release].kind] * (double)meetings[release].transfer_ns;
    return least;
}

static double advance_of_joint(const struct replay *replay, struct tc_turn turn)
{
    const struct tc_job_process *process = &replay->graph->processes[turn.process];
    const struct tc_rank_summary *summary = process->summary;
    const float *shares = replay->edit.shares + process->first_edit;
    uint32_t index = turn.node - process->first_joint, op = summary->joints.at[index].op;
    uint32_t end = TC_END_OF(summary->joints, index, first_term, summary->terms);
    uint32_t release =
        op == TC_NONE ? TC_NONE : tc_release_of(replay->joined, process->first_op + op);
    double least = UNBOUND;

    if (replay->edit.starts_together && index == 0)
        return (double)tc_job_time(&replay->joined->clocks[turn.process], 0);
    if (!replay->edit.starts_together && index <= process->last_settled)
        return 0;
    if (release != TC_NONE)
        return advance_by_meetings(replay, process->first_op + op, release) -
               replay->credits[turn.process];
    for (uint32_t i = summary->joints.at[index].first_term; i < end; i++) {
        const struct tc_term *term = &summary->terms.at[i];

        if (term->wait != TC_NONE && shares[term->wait] > 0)
            continue;
        double advance = replay->advances[process->first_joint + term->base] + term->slack_ns +
                         savings_on(summary, i, shares);
        least = TC_MIN(least, advance);
    }
    return least;
}

/* Before the measured arrival of the meeting. */
static double earliness(const struct replay *replay, uint32_t member)
{
    uint32_t process = tc_process_of(replay->joined, member);
    uint32_t start = replay->graph->processes[process].first_joint +
                     tc_op_of(replay->joined, member)->start_joint;

    return replay->advances[start] + replay->credits[process] +
           replay->graph->attendances[member].early_ns;
}

static double pace_of(const struct replay *replay, const struct tc_meeting *meeting)
{
    for (uint32_t i = 0; i < meeting->member_count; i++)
        replay->values[i] =
            -(int64_t)TC_MIN(earliness(replay, meeting->first_member + i), (double)TC_TIME_LIMIT);
    return -(double)tc_median(replay->values, meeting->member_count);
}

static double advance_of_meeting(const struct replay *replay, const struct tc_meeting *meeting)
{
    const float *allowed = replay->edit.allowed_ns;
    double pace = allowed ? pace_of(replay, meeting) : 0, least = UNBOUND;

    for (uint32_t i = meeting->first_member; i < meeting->first_member + meeting->member_count;
         i++) {
        double early = earliness(replay, i);

        if (allowed && early < pace - allowed[i]) {
            /* Ranks that share a process share its past, which therefore stays. */
            if (replay->graph->processes[tc_process_of(replay->joined, i)].rank_count == 1)
                replay->credits[tc_process_of(replay->joined, i)] += pace - allowed[i] - early;
            early = pace - allowed[i];
        }
        least = TC_MIN(least, early);
    }
    return least;
}

struct tc_advance tc_advance_with(const struct tc_joined *joined, struct tc_job_edit edit,
                                  double *advances, struct tc_pool *scratch)
{
    const struct tc_job_graph *graph = joined->graph;
    struct tc_pool *pool = tc_pool_within(scratch);
    struct replay replay = {joined,
                            graph,
                            edit,
                            advances ? advances : TC_NEW(pool, double, graph->turn_count),
                            TC_NEW(pool, double, graph->process_count),
                            TC_NEW(pool, int64_t, joined->ranks.count)};
    struct tc_advance result = {UNBOUND, 0};
    uint32_t pacers_first = graph->processes[graph->pacer].first_joint;

    for (uint32_t i = 0; i < graph->turn_count; i++) {
        struct tc_turn turn = graph->order[i];

        if (turn.process == TC_NONE) {
            replay.advances[turn.node] =
                advance_of_meeting(&replay, &joined->meetings.at[turn.node - graph->joint_count]);
            continue;
        }
        replay.advances[turn.node] = advance_of_joint(&replay, turn);
        for (int side = 0; side < 2; side++)
            if (turn.node == pacers_first + graph->steady_joints[side])
                result.steps_ns +=
                    (side ? 1 : -1) * (replay.advances[turn.node] + replay.credits[turn.process]);
    }
    for (uint32_t i = 0; i < graph->process_count; i++) {
        const struct tc_job_process *process = &graph->processes[i];

        if (process->summary)
            result.run_ns = TC_MIN(
                result.run_ns, replay.advances[process->first_joint + process->summary->end_joint] +
                                   replay.credits[i] +
                                   (double)(joined->report->window_ns - process->end_ns));
    }
    tc_pool_release(scratch, pool);
    return result;
}

struct tc_job_gain tc_replay_job(const struct tc_joined *joined, struct tc_job_edit edit,
                                 struct tc_pool *scratch)
{
    const struct tc_report *report = joined->report;
    struct tc_advance advance = tc_advance_with(joined, edit, NULL, scratch);
    double run = TC_MAX(
        TC_MIN(advance.run_ns - joined->graph->unedited.run_ns, (double)report->window_ns), 0);
    double steps = TC_MAX(TC_MIN(advance.steps_ns - joined->graph->unedited.steps_ns, run), 0);

    return (struct tc_job_gain){(int64_t)run, report->steps.have_own_verdict
                                                  ? (int64_t)steps / tc_steady_count(&report->steps)
                                                  : TC_UNKNOWN};
}

void tc_edit_everywhere(const struct tc_job_graph *graph, struct tc_job_edit edit,
                        enum tc_edit which)
{
    for (uint32_t i = 0; i < graph->process_count; i++)
        if (graph->processes[i].summary)
            edit.shares[graph->processes[i].first_edit + which] = 1;
}

struct tc_job_edit tc_new_job_edit(const struct tc_job_graph *graph, struct tc_pool *pool)
{
    struct tc_job_edit edit = {.shares = TC_NEW(pool, float, graph->edit_count)};

    tc_edit_everywhere(graph, edit, TC_EDIT_PEERS);
    return edit;
}

void tc_fix_everywhere(const struct tc_job_graph *graph, struct tc_job_edit edit,
                       const char *const *sites, size_t count, struct tc_pool *scratch)
{
    struct tc_pool *pool = tc_pool_within(scratch);
    struct tc_interner *wanted = tc_pool_interner(pool);
    bool *is_fixed = TC_NEW(pool, bool, graph->sites->items.count);

    for (size_t i = 0; i < count; i++)
        tc_pool_intern(pool, wanted, sites[i], strlen(sites[i]));
    uint32_t distinct = wanted->items.count;
    for (uint32_t i = 0; i < graph->sites->items.count; i++)
        is_fixed[i] = tc_pool_intern(pool, wanted, graph->sites->items.at[i].bytes,
                                     graph->sites->items.at[i].length) < distinct;
    for (uint32_t i = 0; i < graph->edit_count; i++)
        if (graph->sites_of_edits[i] != TC_NONE && is_fixed[graph->sites_of_edits[i]])
            edit.shares[i] = 1;
    tc_pool_release(scratch, pool);
}

int64_t tc_gain_that_counts(const struct tc_joined *joined, struct tc_job_gain gain)
{
    const struct tc_steps *steps = &joined->report->steps;

    return steps->have_own_verdict && gain.step_ns != TC_UNKNOWN
               ? gain.step_ns * tc_steady_count(steps)
               : gain.run_ns;
}

bool tc_pays_in_steps(const struct tc_joined *joined, struct tc_job_gain gain)
{
    const struct tc_steps *steps = &joined->report->steps;

    return steps->have_own_verdict &&
           tc_gain_that_counts(joined, gain) >=
               TC_MAX(steps->net_ns / TC_WORTHWHILE_PART, TC_SHORTEST_WORTHWHILE_NS);
}

bool tc_is_worth_it(const struct tc_joined *joined, struct tc_job_gain gain)
{
    return tc_pays_in_steps(joined, gain) ||
           gain.run_ns >= TC_MAX(tc_report_net_ns(joined->report) / TC_WORTHWHILE_PART,
                                 TC_SHORTEST_WORTHWHILE_NS);
}
