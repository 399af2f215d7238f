/* When each meeting's members came, who came last, and what that adds up to. */
#include <stdlib.h>
#include <string.h>

#include "analyzer/job/joining.h"
#include "common/sort.h"

static int64_t shortest_in(const struct tc_member *members, uint32_t count)
{
    int64_t shortest = INT64_MAX;

    for (uint32_t i = 0; i < count; i++)
        shortest = TC_MIN(shortest, members[i].end_ns - members[i].start_ns);
    return shortest;
}

/* False if it is no meeting: it has one member, or its members are not there together. */
static bool put_on_clock(const struct tc_joining *joining, struct tc_meeting *meeting,
                         int64_t *disproved)
{
    const struct tc_joined *joined = joining->joined;
    struct tc_member *members = &joined->members.at[meeting->first_member];
    int64_t first_end = INT64_MAX;
    /* Among some of the ranks, twins that send elsewhere in step would pass for peers. */
    uint32_t fewest = joining->traits[meeting->kind].hides_peers ? joined->ranks.count : 2;

    if (meeting->member_count < fewest ||
        joined->clocks[tc_process_of(joined, meeting->first_member)].count == 0)
        return false;
    meeting->arrival_ns = INT64_MIN;
    for (uint32_t i = 0; i < meeting->member_count; i++) {
        const struct tc_clock *clock = &joined->clocks[joined->ranks.at[members[i].rank].process];

        members[i].start_ns = tc_job_time(clock, members[i].start_ns);
        members[i].end_ns = tc_job_time(clock, members[i].end_ns);
        meeting->arrival_ns = TC_MAX(meeting->arrival_ns, members[i].start_ns);
        first_end = TC_MIN(first_end, members[i].end_ns);
    }
    meeting->transfer_ns = shortest_in(members, meeting->member_count);
    bool is_apart = tc_holds_all(joined->kinds.at[meeting->kind].operation,
                                 joining->traits[meeting->kind].is_pair) &&
                    meeting->arrival_ns - first_end > tc_end_spread_ns(meeting->transfer_ns);
    *disproved += is_apart ? meeting->member_count : 0;
    return !is_apart;
}

static int by_first_member(const void *a, const void *b, void *context)
{
    (void)context;
    return TC_ORDER(((const struct tc_meeting *)a)->first_member,
                    ((const struct tc_meeting *)b)->first_member);
}

/* A rank that ended before the last came was buffered. So would its like be, of up to that size. */
static void find_who_waits(const struct tc_joining *joining)
{
    const struct tc_joined *joined = joining->joined;
    struct tc_map *sides = tc_pool_map(joining->scratch);
    TC_ARRAY(int64_t) buffered_bytes = {0};

    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t i = 0; i < joined->members.count; i++) {
            struct tc_attendance *attendance = &joined->graph->attendances[i];
            const struct tc_meeting *meeting = &joined->meetings.at[attendance->meeting];
            const struct tc_member *member = &joined->members.at[i];
            bool is_pair = joining->traits[meeting->kind].is_pair;

            attendance->waits = tc_holds_all(joined->kinds.at[meeting->kind].operation, is_pair) ||
                                member->end_ns + TC_CLOCK_SLACK_NS >= meeting->arrival_ns;
            if (!is_pair)
                continue;
            uint32_t side =
                tc_pool_number(joining->scratch, sides, tc_pair(meeting->kind, member->rank));
            while (buffered_bytes.count <= side)
                TC_APPEND(joining->scratch, buffered_bytes, INT64_MIN);
            if (!attendance->waits)
                buffered_bytes.at[side] = TC_MAX(buffered_bytes.at[side], meeting->bytes);
            attendance->waits &=
                meeting->bytes == TC_UNKNOWN || meeting->bytes > buffered_bytes.at[side];
        }
    }
}

int64_t tc_time_meetings(struct tc_joining *joining)
{
    struct tc_joined *joined = joining->joined;
    struct tc_member *members = joined->members.at;
    struct tc_attendance *attendances = joining->graph->attendances;
    uint32_t kept = 0, count = 0;
    int64_t disproved = 0;

    for (uint32_t i = 0; i < joined->meetings.count; i++) {
        if (put_on_clock(joining, &joined->meetings.at[i], &disproved)) {
            joined->meetings.at[kept++] = joined->meetings.at[i];
            count += joined->meetings.at[i].member_count;
        }
    }
    joined->meetings.count = kept;
    tc_sort_by_time(joining->scratch, joined->meetings.at, kept, sizeof *joined->meetings.at,
                    by_first_member, NULL);
    joined->members.at = TC_NEW(joining->pool, struct tc_member, count);
    joining->graph->attendances = TC_NEW(joining->pool, struct tc_attendance, count);
    joined->members.capacity = count;
    joined->members.count = 0;
    for (uint32_t i = 0; i < kept; i++) {
        struct tc_meeting *meeting = &joined->meetings.at[i];
        uint32_t from = meeting->first_member;

        meeting->first_member = joined->members.count;
        for (uint32_t k = from; k < from + meeting->member_count; k++) {
            joining->graph->attendances[joined->members.count] = (struct tc_attendance){
                attendances[k].op, i,
                .early_ns = (float)(meeting->arrival_ns - members[k].start_ns)};
            joined->members.at[joined->members.count++] = members[k];
        }
    }
    tc_pool_release(joining->scratch, members);
    tc_pool_release(joining->scratch, attendances);
    find_who_waits(joining);
    return disproved;
}

/* A member that came with the others after waiting for them in gloo or MPI was early by that. */
void tc_find_last_members(struct tc_joining *joining)
{
    struct tc_joined *joined = joining->joined;
    struct tc_job_graph *graph = joining->graph;
    double *advances =
        TC_NEW(joining->scratch, double, graph->joint_count + joined->meetings.count);
    int64_t *early = TC_NEW(joining->scratch, int64_t, joined->members.count);

    graph->unedited = tc_advance_with(joined, tc_new_job_edit(graph, joining->scratch), advances,
                                      joining->scratch);
    for (uint32_t i = 0; i < joined->meetings.count; i++) {
        struct tc_meeting *meeting = &joined->meetings.at[i];

        meeting->last = meeting->first_member;
        for (uint32_t k = meeting->first_member; k < meeting->first_member + meeting->member_count;
             k++) {
            uint32_t start = graph->processes[tc_process_of(joined, k)].first_joint +
                             tc_op_of(joined, k)->start_joint;

            early[k] = (int64_t)(graph->attendances[k].early_ns + advances[start] -
                                 advances[graph->joint_count + i]);
            if (early[k] < early[meeting->last])
                meeting->last = k;
        }
    }
    joining->early_ns = early;
    tc_pool_release(joining->scratch, advances);
}

int64_t tc_usual_earliness(const struct tc_joining *joining, const struct tc_meeting *meeting,
                           int64_t *values)
{
    for (uint32_t i = 0; i < meeting->member_count; i++)
        values[i] = -joining->early_ns[meeting->first_member + i];
    return -tc_median(values, meeting->member_count);
}

static void count_lateness(struct tc_joining *joining, const struct tc_meeting *meeting,
                           int64_t *values)
{
    struct tc_joined *joined = joining->joined;
    uint32_t rank = joined->members.at[meeting->last].rank;
    uint32_t step = tc_job_step_at(joined, meeting->arrival_ns);
    /* A receiver that is there first is not kept waiting by lateness, but by the pipeline. */
    int64_t late =
        joining->traits[meeting->kind].is_pair ? 0 : tc_usual_earliness(joining, meeting, values);

    if (step != TC_NONE)
        joined->late_ns[(size_t)rank * joined->report->steps.duration_count + step] += late;
    if (tc_is_judged(joining, meeting)) {
        joined->ranks.at[rank].late_ns += late;
        joined->ranks.at[rank].last_count++;
    }
}

/* A kernel that serves several calls shares its time among them. */
static void count_member(struct tc_joining *joining, const struct tc_meeting *meeting,
                         uint32_t index)
{
    struct tc_joined *joined = joining->joined;
    const struct tc_job_graph *graph = joining->graph;
    const struct tc_member *member = &joined->members.at[index];
    struct tc_collective_totals *totals = &joined->kinds.at[meeting->kind];
    uint32_t op =
        graph->processes[tc_process_of(joined, index)].first_op + graph->attendances[index].op;
    uint32_t served = graph->first_tie[op + 1] - graph->first_tie[op],
             release = tc_release_of(joined, op);
    int64_t length = member->end_ns - member->start_ns;
    int64_t waited =
        release == TC_NONE
            ? 0
            : TC_MIN(joined->meetings.at[release].arrival_ns - member->start_ns, length) / served;
    int64_t transfer = length / served - waited,
            overlap = tc_op_of(joined, index)->overlap_ns / served;

    totals->transfer_ns += transfer;
    totals->imbalance_ns += waited;
    totals->overlap_ns += overlap;
    joined->transfer_ns += transfer;
    joined->imbalance_ns += waited;
    joined->overlap_ns += overlap;
    if (tc_is_judged(joining, meeting)) {
        joined->ranks.at[member->rank].transfer_ns += transfer;
        joined->ranks.at[member->rank].waited_ns += waited;
    }
}

static int by_index(const void *a, const void *b, void *context)
{
    (void)context;
    return TC_ORDER(*(const uint32_t *)a, *(const uint32_t *)b);
}

uint32_t *tc_ranks_at(const struct tc_joining *joining, const struct tc_meeting *meeting)
{
    uint32_t *ranks = TC_NEW(joining->pool, uint32_t, meeting->member_count);

    for (uint32_t i = 0; i < meeting->member_count; i++)
        ranks[i] = joining->joined->members.at[meeting->first_member + i].rank;
    tc_sort(ranks, meeting->member_count, sizeof *ranks, by_index, NULL);
    return ranks;
}

static void finish_totals(const struct tc_joining *joining, struct tc_collective_totals *totals,
                          const struct tc_meeting *fullest)
{
    uint32_t *ranks = tc_ranks_at(joining, fullest);

    totals->communicator = tc_name_some_ranks(joining, ranks, fullest->member_count);
    totals->rank_count = TC_MAX(totals->rank_count, fullest->member_count);
    if (joining->traits[fullest->kind].is_share && totals->bytes != TC_UNKNOWN)
        totals->bytes =
            TC_MIN(totals->bytes, TC_TIME_LIMIT / totals->rank_count) * totals->rank_count;
    totals->transfer_ns /= fullest->member_count;
    totals->imbalance_ns /= fullest->member_count;
    totals->overlap_ns /= fullest->member_count;
    tc_pool_release(joining->pool, ranks);
}

void tc_total_collectives(struct tc_joining *joining)
{
    struct tc_joined *joined = joining->joined;
    int64_t *values = TC_NEW(joining->scratch, int64_t, joined->ranks.count);

    joining->fullest = tc_pool_indexes(joining->scratch, joined->kinds.count);
    if (joined->step_starts_ns)
        joined->late_ns =
            TC_NEW(joining->pool, int64_t,
                   (size_t)joined->ranks.count * joined->report->steps.duration_count);
    for (uint32_t i = 0; i < joined->meetings.count; i++) {
        const struct tc_meeting *meeting = &joined->meetings.at[i];
        struct tc_collective_totals *totals = &joined->kinds.at[meeting->kind];
        uint32_t *fullest = &joining->fullest[meeting->kind];

        if (*fullest == TC_NONE ||
            meeting->member_count > joined->meetings.at[*fullest].member_count)
            *fullest = i;
        totals->count++;
        totals->bytes = meeting->bytes == TC_UNKNOWN || totals->bytes == TC_UNKNOWN
                            ? TC_UNKNOWN
                            : totals->bytes + TC_MIN(meeting->bytes, TC_TIME_LIMIT - totals->bytes);
        count_lateness(joining, meeting, values);
        for (uint32_t k = 0; k < meeting->member_count; k++)
            count_member(joining, meeting, meeting->first_member + k);
    }
    for (uint32_t i = 0; i < joined->kinds.count; i++)
        if (joining->fullest[i] != TC_NONE)
            finish_totals(joining, &joined->kinds.at[i], &joined->meetings.at[joining->fullest[i]]);
    joined->transfer_ns /= joined->ranks.count;
    joined->imbalance_ns /= joined->ranks.count;
    joined->overlap_ns /= joined->ranks.count;
}

static int longest_first(const void *left, const void *right, void *kinds)
{
    uint32_t i = *(const uint32_t *)left, k = *(const uint32_t *)right;
    const struct tc_collective_totals *a = (struct tc_collective_totals *)kinds + i;
    const struct tc_collective_totals *b = (struct tc_collective_totals *)kinds + k;
    int by_time = TC_ORDER(b->transfer_ns + b->imbalance_ns + (b->count > 0),
                           a->transfer_ns + a->imbalance_ns + (a->count > 0));

    return by_time ? by_time : TC_ORDER(i, k);
}

void tc_order_kinds(struct tc_joining *joining)
{
    struct tc_joined *joined = joining->joined;
    uint32_t count = joined->kinds.count;
    uint32_t *order = TC_NEW(joining->scratch, uint32_t, count),
             *places = TC_NEW(joining->scratch, uint32_t, count);
    struct tc_collective_totals *kinds =
        TC_NEW(joining->scratch, struct tc_collective_totals, count);

    memcpy(kinds, joined->kinds.at, count * sizeof *kinds);
    for (uint32_t i = 0; i < count; i++)
        order[i] = i;
    tc_sort(order, count, sizeof *order, longest_first, kinds);
    for (joined->kinds.count = 0;
         joined->kinds.count < count && kinds[order[joined->kinds.count]].count > 0;
         joined->kinds.count++) {
        places[order[joined->kinds.count]] = joined->kinds.count;
        joined->kinds.at[joined->kinds.count] = kinds[order[joined->kinds.count]];
    }
    for (uint32_t i = 0; i < joined->meetings.count; i++)
        joined->meetings.at[i].kind = places[joined->meetings.at[i].kind];
}

/* As NCCL's own benchmarks define the two. */
struct tc_bandwidth tc_bandwidth_of(const struct tc_collective_totals *totals)
{
    double others = (double)(totals->rank_count - 1) / totals->rank_count, factor = 1;

    if (totals->bytes == TC_UNKNOWN || totals->transfer_ns <= 0)
        return (struct tc_bandwidth){TC_UNKNOWN, TC_UNKNOWN};
    if (totals->operation == TC_COLLECTIVE_ALL_REDUCE)
        factor = 2 * others;
    else if (totals->operation == TC_COLLECTIVE_ALL_GATHER ||
             totals->operation == TC_COLLECTIVE_REDUCE_SCATTER ||
             totals->operation == TC_COLLECTIVE_ALL_TO_ALL)
        factor = others;
    double rate = TC_MIN((double)totals->bytes * 1e9 / (double)totals->transfer_ns,
                         (double)TC_TIME_LIMIT / 2);
    return (struct tc_bandwidth){(int64_t)rate, (int64_t)(rate * factor)};
}
