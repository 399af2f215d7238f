/*
 * Why ranks wait for each other. Late starts and slow links are mended first, then ranks that
 * always do more than the others, then whoever is still late. Each gain is what that adds to those
 * before.
 */
#include <string.h>

#include "analyzer/job/lateness.h"
#include "common/format.h"
#include "common/sort.h"

#define MOST_ATTEMPTS 3

struct mending {
    struct tc_joining *joining;
    struct tc_comparison comparison;
    struct tc_job_edit edit;
    struct tc_job_gain gain; /* of the edit so far */
    bool *is_tried;          /* by process */
};

static struct tc_job_gain beyond(struct tc_job_gain gain, struct tc_job_gain before)
{
    return (struct tc_job_gain){
        TC_MAX(gain.run_ns - before.run_ns, 0),
        gain.step_ns == TC_UNKNOWN ? TC_UNKNOWN : TC_MAX(gain.step_ns - before.step_ns, 0)};
}

/* Keeps the edit if it pays. */
static bool try_edit(struct mending *mending, struct tc_job_edit edit, struct tc_lateness *lateness)
{
    const struct tc_joined *joined = mending->joining->joined;
    struct tc_job_gain gain = tc_replay_job(joined, edit, mending->joining->scratch);

    lateness->gain = beyond(gain, mending->gain);
    if (joined->report->steps.have_own_verdict ? !tc_pays_in_steps(joined, lateness->gain)
                                               : !tc_is_worth_it(joined, lateness->gain))
        return false;
    mending->edit = edit;
    mending->gain = gain;
    return true;
}

struct link {
    uint32_t kind, rank_count;
    enum tc_collective_kind operation;
    int64_t bytes, transfer_ns; /* of a mean meeting */
};

static int compare_links(const struct link *a, const struct link *b)
{
    if (a->operation != b->operation)
        return TC_ORDER(a->operation, b->operation);
    return a->rank_count != b->rank_count ? TC_ORDER(a->rank_count, b->rank_count)
                                          : TC_ORDER(a->bytes, b->bytes);
}

static int like_links_fastest_first(const void *left, const void *right, void *context)
{
    const struct link *a = left, *b = right;

    (void)context;
    if (compare_links(a, b))
        return compare_links(a, b);
    return a->transfer_ns != b->transfer_ns ? TC_ORDER(a->transfer_ns, b->transfer_ns)
                                            : TC_ORDER(a->kind, b->kind);
}

static void add_slow_link(struct mending *mending, const float *shares, const struct link *slowest,
                          int64_t usual_ns, uint32_t count)
{
    struct tc_joining *joining = mending->joining;
    const struct tc_collective_totals *totals = &joining->joined->kinds.at[slowest->kind];
    const struct tc_meeting *meeting =
        &joining->joined->meetings.at[joining->fullest[slowest->kind]];
    struct tc_lateness lateness = {TC_LATE_SLOW_LINK, TC_CAUSE_LINK, TC_NONE,
                                   .name = tc_collective_kind_name(totals->operation),
                                   .excess_ns = TC_UNKNOWN};
    struct tc_job_edit edit = mending->edit;

    edit.transfers = shares;
    if (!try_edit(mending, edit, &lateness))
        return;
    lateness.ranks.at = tc_ranks_at(joining, meeting);
    lateness.ranks.count = lateness.ranks.capacity = meeting->member_count;
    lateness.title = tc_pool_format(joining->pool, "the link between %s is slow%s",
                                    totals->communicator, count > 1 ? ", and not only that" : "");
    lateness.reason = tc_pool_format(
        joining->pool,
        "Once all have arrived, their %s takes %s; between other ranks, the same takes %s.",
        lateness.name, tc_duration(slowest->transfer_ns).text, tc_duration(usual_ns).text);
    lateness.advice =
        "Compare their route with the others' (NCCL_DEBUG=INFO, nvidia-smi topo -m). If it leaves "
        "the node, place these ranks together; if it should be the same, check the hardware.";
    TC_APPEND(joining->pool, joining->joined->lateness, lateness);
}

static void mend_links(struct mending *mending)
{
    const struct tc_joining *joining = mending->joining;
    const struct tc_joined *joined = joining->joined;
    struct link *links = TC_NEW(joining->scratch, struct link, joined->kinds.count);
    int64_t *counts = TC_NEW(joining->scratch, int64_t, joined->kinds.count);
    float *shares = TC_NEW(joining->scratch, float, joined->kinds.count);
    const struct link *slowest = NULL;
    uint32_t count = 0, slow_count = 0;
    int64_t its_usual = 0;

    for (uint32_t i = 0; i < joined->meetings.count; i++) {
        const struct tc_meeting *meeting = &joined->meetings.at[i];

        if (!tc_is_judged(joining, meeting))
            continue;
        counts[meeting->kind]++;
        links[meeting->kind].transfer_ns += meeting->transfer_ns;
    }
    for (uint32_t i = 0; i < joined->kinds.count; i++) {
        const struct tc_collective_totals *totals = &joined->kinds.at[i];

        if (counts[i] >= TC_FEWEST_STEPS && totals->bytes != TC_UNKNOWN)
            links[count++] =
                (struct link){i, totals->rank_count, totals->operation,
                              totals->bytes / totals->count, links[i].transfer_ns / counts[i]};
    }
    tc_sort(links, count, sizeof *links, like_links_fastest_first, NULL);
    for (uint32_t first = 0, end = 0; first < count; first = end) {
        while (end < count && compare_links(&links[first], &links[end]) == 0)
            end++;
        int64_t usual = links[(first + end - 1) / 2].transfer_ns;

        for (const struct link *link = links + first; link < links + end; link++) {
            if (link->transfer_ns / TC_SLOW_LINK_PERCENT <= usual / 100)
                continue;
            shares[link->kind] = 1 - (float)usual / (float)link->transfer_ns;
            slow_count++;
            if (!slowest || joined->kinds.at[link->kind].on_path_ns >
                                joined->kinds.at[slowest->kind].on_path_ns) {
                slowest = link;
                its_usual = usual;
            }
        }
    }
    if (slowest)
        add_slow_link(mending, shares, slowest, its_usual, slow_count);
}

/* Whether most steady steps have half their mean, or more. `values` is by step. */
static bool is_in_most_steps(const struct tc_steps *steps, const int64_t *values)
{
    int64_t sum = 0, count = 0;

    for (uint32_t i = steps->warmup_count; i < steps->duration_count; i++)
        sum += values[i];
    for (uint32_t i = steps->warmup_count; i < steps->duration_count; i++)
        count += values[i] >= sum / 2 / tc_steady_count(steps);
    return sum > 0 && count * 100 >= (int64_t)tc_steady_count(steps) * TC_ALWAYS_PERCENT;
}

static bool shortens_most_steps(const struct mending *mending, struct tc_job_edit edit)
{
    const struct tc_joining *joining = mending->joining;
    const struct tc_job_process *pacer = &joining->graph->processes[joining->graph->pacer];
    const struct tc_steps *steps = &joining->joined->report->steps;
    struct tc_pool *pool = tc_pool_within(joining->scratch);
    double *advances = TC_NEW(pool, double, joining->graph->turn_count);
    int64_t *gains = TC_NEW(pool, int64_t, steps->duration_count);

    for (int sign = -1; sign <= 1; sign += 2) {
        const double *own = advances + pacer->first_joint;
        const struct tc_rank_mark *marks = pacer->summary->marks.at;

        tc_advance_with(joining->joined, sign < 0 ? mending->edit : edit, advances, pool);
        for (uint32_t i = 0; i < steps->duration_count; i++)
            gains[i] += sign * (int64_t)(own[marks[i + 1].joint] - own[marks[i].joint]);
    }
    bool is_steady = is_in_most_steps(steps, gains);
    tc_pool_release(joining->scratch, pool);
    return is_steady;
}

static struct tc_job_edit copy_of(const struct tc_joining *joining, struct tc_job_edit edit)
{
    uint32_t count = joining->graph->edit_count;

    edit.shares =
        memcpy(TC_NEW(joining->scratch, float, count), edit.shares, count * sizeof(float));
    return edit;
}

static void count_arrivals(const struct tc_joining *joining, const bool *ranks,
                           struct tc_lateness *lateness)
{
    const struct tc_joined *joined = joining->joined;

    for (uint32_t i = 0; i < joined->ranks.count; i++)
        if (ranks[i])
            TC_APPEND(joining->pool, lateness->ranks, i);
    for (uint32_t i = 0; i < joined->meetings.count; i++) {
        const struct tc_meeting *meeting = &joined->meetings.at[i];
        bool takes_part = false;

        for (uint32_t k = 0;
             tc_is_judged(joining, meeting) && !takes_part && k < meeting->member_count; k++)
            takes_part = ranks[joined->members.at[meeting->first_member + k].rank];
        lateness->count += takes_part;
        lateness->last_count += takes_part && ranks[joined->members.at[meeting->last].rank];
    }
}

static uint32_t most_laden(const struct mending *mending, struct tc_excess *most)
{
    const struct tc_job_graph *graph = mending->joining->graph;
    uint32_t found = TC_NONE;

    *most = (struct tc_excess){0};
    for (uint32_t i = 0; i < graph->process_count; i++) {
        if (!graph->processes[i].summary || mending->is_tried[i])
            continue;
        struct tc_excess excess = tc_excess_of(&mending->comparison, i, true);

        if (excess.ns[excess.side] > most->ns[most->side]) {
            *most = excess;
            found = i;
        }
    }
    return found;
}

/* Ranks that are slow in one way hide each other, so they are mended together. */
static void mend_laden_ranks(struct mending *mending, uint32_t process, struct tc_excess on_path)
{
    struct tc_joining *joining = mending->joining;
    const struct tc_job_graph *graph = joining->graph;
    struct tc_lateness lateness = {TC_LATE_ALWAYS, .rank = graph->processes[process].first_rank};
    struct tc_job_edit edit = copy_of(joining, mending->edit);
    struct tc_excess own = tc_excess_of(&mending->comparison, process, false);
    bool *ranks = TC_NEW(joining->scratch, bool, joining->joined->ranks.count);

    for (uint32_t i = 0; i < graph->process_count; i++) {
        if (!graph->processes[i].summary || mending->is_tried[i])
            continue;
        struct tc_excess other = tc_excess_of(&mending->comparison, i, false);

        if (other.side == own.side && other.ns[own.side] * 2 >= own.ns[own.side] &&
            (own.side != TC_SIDE_HOST || other.item == own.item)) {
            ranks[graph->processes[i].first_rank] = mending->is_tried[i] = true;
            tc_remove_excess(&mending->comparison, i, edit);
        }
    }
    if (!shortens_most_steps(mending, edit) || !try_edit(mending, edit, &lateness))
        return;
    count_arrivals(joining, ranks, &lateness);
    on_path = own.side == on_path.side && (own.side != TC_SIDE_HOST || own.item == on_path.item)
                  ? own
                  : on_path;
    tc_describe_lateness(&mending->comparison, process, on_path, &lateness);
    if (on_path.item != TC_NONE)
        joining->items.at[on_path.item].explained_ns += on_path.item_ns;
    TC_APPEND(joining->pool, joining->joined->lateness, lateness);
}

static void mend_late_starts(struct mending *mending)
{
    struct tc_joining *joining = mending->joining;
    struct tc_lateness lateness = {TC_LATE_START, TC_CAUSE_UNKNOWN, .excess_ns = TC_UNKNOWN};
    struct tc_job_edit edit = mending->edit;
    bool *ranks = TC_NEW(joining->scratch, bool, joining->joined->ranks.count);
    int64_t lag_ns = 0;

    edit.allowed_ns = tc_allow_all_but_late_starts(joining, &lateness.rank, &lag_ns);
    if (lateness.rank == TC_NONE || !try_edit(mending, edit, &lateness))
        return;
    ranks[lateness.rank] = true;
    count_arrivals(joining, ranks, &lateness);
    lateness.title = tc_pool_format(
        joining->pool, "%s starts %s after most, and is last to %s of %s collectives",
        joining->joined->ranks.at[lateness.rank].name, tc_duration(lag_ns).text,
        tc_count(lateness.last_count).text, tc_count(lateness.count).text);
    lateness.reason = "What held it up came before its recording.";
    lateness.advice = "Record more steps, to see whether it lasts.";
    TC_APPEND(joining->pool, joining->joined->lateness, lateness);
}

/* Collectives do not show all that a line costs: not in a pipeline, nor after the last of them. */
static bool keep_pace(struct mending *mending, struct tc_excess excess,
                      struct tc_lateness *lateness)
{
    struct tc_joining *joining = mending->joining;
    struct tc_job_edit paced = mending->edit, spared = copy_of(joining, mending->edit);
    const struct tc_joined *joined = joining->joined;

    paced.allowed_ns = tc_allow_what_is_by_design(joining);
    bool is_line_better = tc_remove_occasional(&mending->comparison, excess, spared) &&
                          tc_replay_job(joined, spared, joining->scratch).run_ns >
                              tc_replay_job(joined, paced, joining->scratch).run_ns;
    return try_edit(mending, is_line_better ? spared : paced, lateness);
}

/* What is left may be one rank's too, for a reason that comparing the ranks did not show. */
static void mend_the_rest(struct mending *mending)
{
    struct tc_joining *joining = mending->joining;
    const struct tc_joined *joined = joining->joined;
    struct tc_lateness lateness = {TC_LATE_MOVING, .rank = TC_NONE};
    const struct tc_steps *steps = &joined->report->steps;
    struct tc_excess excess = tc_excess_of_path(&mending->comparison);
    bool *ranks = TC_NEW(joining->scratch, bool, joined->ranks.count);
    int64_t *late = TC_NEW(joining->scratch, int64_t, joined->ranks.count), all = 0;
    uint32_t latest = 0;

    if (!keep_pace(mending, excess, &lateness))
        return;
    for (uint32_t i = 0; i < joined->ranks.count; i++)
        late[i] = joined->ranks.at[i].late_ns;
    for (uint32_t i = 0; i < joined->lateness.count; i++)
        for (uint32_t k = 0; k < joined->lateness.at[i].ranks.count; k++)
            late[joined->lateness.at[i].ranks.at[k]] = 0;
    for (uint32_t i = 0; i < joined->ranks.count; i++) {
        all += late[i];
        latest = late[i] > late[latest] ? i : latest;
    }
    bool is_one = late[latest] > 0 && late[latest] / TC_ALWAYS_PERCENT >= all / 100;
    for (uint32_t i = 0; i < joined->ranks.count; i++)
        ranks[i] = is_one ? i == latest : (all > 0 ? late[i] : joined->ranks.at[i].on_path_ns) > 0;
    ranks[latest] = true;
    count_arrivals(joining, ranks, &lateness);
    if (is_one &&
        (steps->have_own_verdict
             ? is_in_most_steps(steps, joined->late_ns + (size_t)latest * steps->duration_count)
             : lateness.last_count * 2 > lateness.count)) {
        lateness.kind = TC_LATE_ALWAYS;
        lateness.rank = latest;
    }
    uint32_t process = joined->ranks.at[latest].process;
    bool is_own =
        lateness.kind == TC_LATE_ALWAYS && joining->graph->processes[process].rank_count == 1;

    tc_describe_lateness(&mending->comparison, is_own ? process : TC_NONE, excess, &lateness);
    TC_APPEND(joining->pool, joining->joined->lateness, lateness);
}

static int most_valuable_first(const void *left, const void *right, void *joined)
{
    const struct tc_lateness *a = left, *b = right;
    int by_gain =
        TC_ORDER(tc_gain_that_counts(joined, b->gain), tc_gain_that_counts(joined, a->gain));

    return by_gain ? by_gain : TC_ORDER(a->ranks.at[0], b->ranks.at[0]);
}

void tc_explain_lateness(struct tc_joining *joining)
{
    struct tc_joined *joined = joining->joined;
    struct mending mending = {
        joining, tc_compare_ranks(joining), tc_new_job_edit(joining->graph, joining->scratch),
        .is_tried = TC_NEW(joining->scratch, bool, joining->graph->process_count)};
    struct tc_excess excess;

    for (uint32_t i = 0; i < joined->kinds.count; i++)
        joining->may_be_pipeline |= joining->traits[i].is_pair ||
                                    (joining->traits[i].hides_peers && joined->ranks.count == 2);
    if (!joined->report->steps.have_own_verdict)
        mend_late_starts(&mending);
    mend_links(&mending);
    /* A process's time is not told apart by device, and one step shows nothing that is steady. */
    for (uint32_t i = 0; i < joining->graph->process_count; i++)
        mending.is_tried[i] =
            joining->graph->processes[i].rank_count > 1 || !joined->report->steps.have_own_verdict;
    for (uint32_t i = 0, process;
         i < MOST_ATTEMPTS && (process = most_laden(&mending, &excess)) != TC_NONE; i++)
        mend_laden_ranks(&mending, process, excess);
    mend_the_rest(&mending);
    tc_sort(joined->lateness.at, joined->lateness.count, sizeof *joined->lateness.at,
            most_valuable_first, joined);
}
