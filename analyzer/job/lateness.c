/*
 * Why ranks wait for each other. Slow links are mended first, then ranks that always do more than
 * the others, and then whoever is still late. Each gain is what that adds to the ones before.
 */
#include <math.h>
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

/* Whether the path is on these ranks for so long in most steady steps. */
static bool is_in_most_steps(const struct tc_joining *joining, const bool *ranks, int64_t least_ns)
{
    const struct tc_joined *joined = joining->joined;
    const struct tc_steps *steps = &joined->report->steps;
    const struct tc_leg *leg = joined->legs.at, *end = leg + joined->legs.count;
    int64_t count = 0;

    for (uint32_t i = steps->warmup_count; i < steps->duration_count; i++) {
        int64_t from = joined->step_starts_ns[i], to = joined->step_starts_ns[i + 1], ns = 0;

        while (leg < end && leg->end_ns <= from)
            leg++;
        for (const struct tc_leg *at = leg; at < end && at->start_ns < to; at++)
            ns += ranks[at->rank] ? TC_MIN(at->end_ns, to) - TC_MAX(at->start_ns, from) : 0;
        count += ns >= least_ns / tc_steady_count(steps);
    }
    return count * 100 >= (int64_t)tc_steady_count(steps) * TC_ALWAYS_PERCENT;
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
    struct tc_job_edit edit = mending->edit;
    struct tc_excess own = tc_excess_of(&mending->comparison, process, false);
    bool *ranks = TC_NEW(joining->scratch, bool, joining->joined->ranks.count);

    edit.shares = memcpy(TC_NEW(joining->scratch, float, graph->edit_count), edit.shares,
                         graph->edit_count * sizeof(float));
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
    if (!is_in_most_steps(joining, ranks, on_path.ns[on_path.side] / 2) ||
        !try_edit(mending, edit, &lateness))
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

static int by_side_then_lateness(const void *left, const void *right, void *context)
{
    const struct tc_joining *joining = context;
    const struct tc_joined *joined = joining->joined;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int by_rank = TC_ORDER(joined->members.at[a].rank, joined->members.at[b].rank);

    return by_rank ? by_rank
                   : TC_ORDER(joined->meetings.at[joining->graph->attendances[a].meeting].kind,
                              joined->meetings.at[joining->graph->attendances[b].meeting].kind);
}

/* A pipeline's first stage is last to every all-reduce by design: allow each its usual lateness. */
static void allow_usual_lateness(const struct tc_joining *joining, float *allowed,
                                 const int64_t *late_ns)
{
    uint32_t count = joining->joined->members.count;
    uint32_t *order = TC_NEW(joining->scratch, uint32_t, count);
    int64_t *values = TC_NEW(joining->scratch, int64_t, count);

    for (uint32_t i = 0; i < count; i++)
        order[i] = i;
    tc_sort(order, count, sizeof *order, by_side_then_lateness, (void *)joining);
    for (uint32_t first = 0, end = 0; first < count; first = end) {
        for (;
             end < count && by_side_then_lateness(&order[first], &order[end], (void *)joining) == 0;
             end++)
            values[end - first] = late_ns[order[end]];
        int64_t usual = tc_median(values, end - first);

        for (uint32_t i = first; i < end; i++)
            allowed[order[i]] += (float)usual;
    }
}

static float *allowances(const struct tc_joining *joining)
{
    const struct tc_joined *joined = joining->joined;
    float *allowed = TC_NEW(joining->scratch, float, joined->members.count);
    int64_t *late = TC_NEW(joining->scratch, int64_t, joined->members.count);
    int64_t *values = TC_NEW(joining->scratch, int64_t, joined->ranks.count);
    bool has_pipeline = false;

    for (uint32_t i = 0; i < joined->meetings.count; i++) {
        const struct tc_meeting *meeting = &joined->meetings.at[i];
        bool counts = tc_holds_all(joined->kinds.at[meeting->kind].operation,
                                   joining->traits[meeting->kind].is_pair);
        int64_t usual = tc_usual_earliness(joining, meeting, values);

        has_pipeline |= joining->traits[meeting->kind].is_pair;
        for (uint32_t k = meeting->first_member; k < meeting->first_member + meeting->member_count;
             k++) {
            allowed[k] = counts ? 0 : INFINITY;
            late[k] = TC_MAX(usual - joining->early_ns[k], 0);
        }
    }
    if (has_pipeline)
        allow_usual_lateness(joining, allowed, late);
    tc_pool_release(joining->scratch, late);
    return allowed;
}

/* What is left may be one rank's too, for a reason that comparing the ranks did not show. */
static void mend_the_rest(struct mending *mending)
{
    struct tc_joining *joining = mending->joining;
    const struct tc_joined *joined = joining->joined;
    struct tc_lateness lateness = {TC_LATE_MOVING, .rank = TC_NONE};
    struct tc_job_edit edit = mending->edit;
    bool *ranks = TC_NEW(joining->scratch, bool, joined->ranks.count);
    int64_t *late = TC_NEW(joining->scratch, int64_t, joined->ranks.count), all = 0;
    uint32_t latest = 0;

    edit.allowed_ns = allowances(joining);
    if (!try_edit(mending, edit, &lateness))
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
        ranks[i] = is_one ? i == latest : joined->ranks.at[i].late_ns > 0;
    ranks[latest] = true;
    count_arrivals(joining, ranks, &lateness);
    if (is_one &&
        (joined->report->steps.have_own_verdict
             ? is_in_most_steps(joining, ranks, tc_gain_that_counts(joined, lateness.gain) / 2)
             : lateness.last_count * 2 > lateness.count)) {
        lateness.kind = TC_LATE_ALWAYS;
        lateness.rank = latest;
    }
    tc_describe_lateness(&mending->comparison, TC_NONE, tc_excess_of_path(&mending->comparison),
                         &lateness);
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

    mend_links(&mending);
    joining->link_gain = mending.gain;
    /* A process's time is not told apart by device, and a single step shows nothing that is steady.
     */
    for (uint32_t i = 0; i < joining->graph->process_count; i++)
        mending.is_tried[i] =
            joining->graph->processes[i].rank_count > 1 || !joined->report->steps.have_own_verdict;
    for (uint32_t i = 0, process;
         i < MOST_ATTEMPTS && (process = most_laden(&mending, &excess)) != TC_NONE; i++)
        mend_laden_ranks(&mending, process, excess);
    mend_the_rest(&mending);
    joining->imbalance_gain = beyond(mending.gain, joining->link_gain);
    tc_sort(joined->lateness.at, joined->lateness.count, sizeof *joined->lateness.at,
            most_valuable_first, joined);
}
