/* Finds which calls on different ranks are one collective: by sequence, or else by order. */
#include <string.h>

#include "analyzer/job/series.h"
#include "common/sort.h"

/* A rank's nameless collectives are tried against so many of the communicators seen last. */
#define MOST_GROUPS_TRIED 64

/* Series that belong together. */
struct group {
    const struct tc_series *model;
    uint32_t *meetings; /* by the model's call; NULL if they go by sequence */
    uint32_t number;
};

struct seat {
    uint32_t meeting, rank, op;
};

struct matcher {
    struct tc_joining *joining;
    struct tc_pool *scratch;
    TC_ARRAY(struct tc_series) series;
    TC_ARRAY(struct group) groups; /* of the channel in hand */
    uint32_t group_count;
    struct tc_map *attended;                           /* by group and rank */
    struct tc_map *kinds;                              /* by group and operation */
    TC_ARRAY(const struct tc_rank_call *) first_calls; /* by meeting */
    TC_ARRAY(struct seat) seats;
    TC_ARRAY(struct tc_kind_traits) traits;
};

static uint32_t rank_on(const struct tc_joined *joined, uint32_t process, uint32_t device)
{
    uint32_t rank = joined->graph->processes[process].first_rank;

    while (joined->ranks.at[rank].device != device)
        rank++;
    return rank;
}

/* Only differences matter, so it may wrap: that keeps sums of such times from overflowing. */
static int64_t origin_of(const struct tc_joining *joining, uint32_t process)
{
    int64_t epoch = joining->job->catalog.facts[process].origin_ns;
    uint64_t own = (uint64_t)joining->graph->processes[process].summary->origin_ns;

    return (int64_t)((own + (epoch == TC_NO_TIME ? 0 : (uint64_t)epoch)) % (TC_TIME_LIMIT / 16));
}

static void collect_series(struct matcher *matcher, uint32_t process, struct tc_interner *channels)
{
    struct tc_joining *joining = matcher->joining;
    const struct tc_rank_summary *summary = joining->graph->processes[process].summary;
    const struct tc_clock *clocks = joining->joined->clocks;
    struct tc_pool *pool = tc_pool_within(matcher->scratch);
    struct tc_interner *sides = tc_pool_interner(pool);
    uint32_t first = matcher->series.count;

    for (uint32_t i = 0; i < summary->calls.count; i++) {
        const struct tc_rank_call *call = &summary->calls.at[i];

        joining->has_pairs |= call->way != TC_WAY_ALL;
        if (call->op == TC_NONE || (call->way != TC_WAY_ALL && !clocks))
            continue;
        const struct tc_rank_op *op = &summary->ops.at[call->op];
        struct {
            struct tc_channel channel;
            uint32_t device, lane;
        } side = {tc_channel_of(call), op->device, call->communicator ? 0 : op->lane};
        uint32_t index = first + tc_pool_intern(pool, sides, &side, sizeof side);

        if (index == matcher->series.count)
            TC_APPEND(matcher->scratch, matcher->series,
                      (struct tc_series){
                          summary, .origin_ns = origin_of(joining, process),
                          .clock = clocks && clocks[process].count ? &clocks[process] : NULL,
                          .rank = rank_on(joining->joined, process, op->device),
                          .channel = tc_pool_intern(matcher->scratch, channels, &side.channel,
                                                    sizeof side.channel)});
        TC_APPEND(matcher->scratch, matcher->series.at[index].calls, i);
    }
    tc_pool_release(matcher->scratch, pool);
}

static uint32_t new_meeting(struct matcher *matcher, const struct group *group,
                            const struct tc_rank_call *call)
{
    struct tc_joining *joining = matcher->joining;
    struct tc_joined *joined = joining->joined;
    uint32_t kind =
        tc_pool_number(matcher->scratch, matcher->kinds, tc_pair(group->number, call->kind));

    if (kind == joined->kinds.count) {
        TC_APPEND(
            joining->pool, joined->kinds,
            (struct tc_collective_totals){
                .operation = call->kind,
                .rank_count = call->way != TC_WAY_ALL ? 2 : (uint32_t)TC_MAX(call->rank_count, 0)});
        TC_APPEND(joining->scratch, matcher->traits,
                  (struct tc_kind_traits){.is_pair = call->way != TC_WAY_ALL,
                                          .is_by_order = group->meetings != NULL,
                                          .is_share = call->is_share,
                                          .hides_peers = !call->communicator &&
                                                         call->kind == TC_COLLECTIVE_SEND_RECV});
    }
    TC_APPEND(
        joining->pool, joined->meetings,
        (struct tc_meeting){.bytes = call->bytes < 0 ? TC_UNKNOWN : call->bytes, .kind = kind});
    TC_APPEND(matcher->scratch, matcher->first_calls, call);
    return joined->meetings.count - 1;
}

static void seat(struct matcher *matcher, uint32_t meeting, const struct tc_series *series,
                 uint32_t index)
{
    matcher->joining->joined->meetings.at[meeting].member_count++;
    TC_APPEND(matcher->scratch, matcher->seats,
              (struct seat){meeting, series->rank, tc_call_in(series, index)->op});
}

static void match_by_sequence(struct matcher *matcher, const struct tc_series *series,
                              uint32_t count)
{
    struct group group = {.number = matcher->group_count++};
    struct tc_pool *pool = tc_pool_within(matcher->scratch);
    struct tc_map *meetings = tc_pool_map(pool);

    for (const struct tc_series *end = series + count; series < end; series++) {
        for (uint32_t i = 0; i < series->calls.count; i++) {
            const struct tc_rank_call *call = tc_call_in(series, i);
            uint32_t meeting = tc_map_get(meetings, call->sequence);

            if (meeting == TC_NONE)
                tc_pool_put(pool, meetings, call->sequence,
                            meeting = new_meeting(matcher, &group, call));
            if (tc_calls_agree(call, matcher->first_calls.at[meeting]))
                seat(matcher, meeting, series, i);
        }
    }
    tc_pool_release(matcher->scratch, pool);
}

static void join_group(struct matcher *matcher, struct group *group, const struct tc_series *series,
                       const uint32_t *likes)
{
    for (uint32_t i = 0; i < series->calls.count; i++) {
        if (likes[i] == TC_NONE)
            continue;
        uint32_t *meeting = &group->meetings[likes[i]];

        if (*meeting == TC_NONE)
            seat(matcher,
                 *meeting = new_meeting(matcher, group, tc_call_in(group->model, likes[i])),
                 group->model, likes[i]);
        seat(matcher, *meeting, series, i);
    }
}

/* The group that a series lines up with, which it then attends; else it founds one, and NULL. */
static struct group *find_group(struct matcher *matcher, const struct tc_series *series,
                                enum tc_kinship kinship, uint32_t *likes)
{
    uint32_t count = matcher->groups.count;

    for (uint32_t i = count; i > 0 && count - i < MOST_GROUPS_TRIED; i--) {
        struct group *group = &matcher->groups.at[i - 1];
        uint64_t seat = tc_pair(group->number, series->rank);

        if (tc_map_get(matcher->attended, seat) == TC_NONE &&
            tc_line_up(group->model, series, kinship, likes)) {
            tc_pool_put(matcher->scratch, matcher->attended, seat, 0);
            return group;
        }
    }
    tc_pool_put(matcher->scratch, matcher->attended, tc_pair(matcher->group_count, series->rank),
                0);
    TC_APPEND(matcher->scratch, matcher->groups,
              (struct group){series, tc_pool_indexes(matcher->scratch, series->calls.count),
                             matcher->group_count++});
    return NULL;
}

static uint32_t root_of(uint32_t *parents, uint32_t rank)
{
    while (parents[rank] != TC_NONE) {
        uint32_t parent = parents[rank];

        if (parents[parent] != TC_NONE)
            parents[rank] = parents[parent];
        rank = parent;
    }
    return rank;
}

/*
 * Nameless communicators that do the same work keep the same rhythm, and only the time of day tells
 * them apart. It can be trusted if the collectives that end together by it link all the ranks.
 */
static bool hosts_clocks_agree(struct matcher *matcher, const struct tc_series *series,
                               uint32_t count, uint32_t *likes)
{
    uint32_t apart = matcher->joining->joined->ranks.count;
    uint32_t *parents = tc_pool_indexes(matcher->scratch, apart);

    for (uint32_t i = 0; i < count && apart > 1; i++) {
        const struct group *group = find_group(matcher, &series[i], TC_SHARE_A_CLOCK, likes);
        uint32_t own = root_of(parents, series[i].rank);

        if (group && root_of(parents, group->model->rank) != own) {
            parents[own] = root_of(parents, group->model->rank);
            apart--;
        }
    }
    return apart == 1;
}

/* The longest series comes first. */
static void match_by_order(struct matcher *matcher, const struct tc_series *series, uint32_t count)
{
    uint32_t *likes = TC_NEW(matcher->scratch, uint32_t, series->calls.count);
    enum tc_kinship kinship = TC_SHARE_A_CHANNEL;

    matcher->groups.count = 0;
    if (tc_call_in(series, 0)->communicator == 0)
        kinship =
            hosts_clocks_agree(matcher, series, count, likes) ? TC_SHARE_A_CLOCK : TC_MAY_MEET;
    matcher->groups.count = 0;
    for (uint32_t i = 0; i < count; i++) {
        struct group *group = find_group(matcher, &series[i], kinship, likes);

        if (group)
            join_group(matcher, group, &series[i], likes);
    }
    tc_pool_release(matcher->scratch, likes);
}

static int by_channel_then_longest(const void *left, const void *right, void *context)
{
    const struct tc_series *a = left, *b = right;

    (void)context;
    if (a->channel != b->channel)
        return TC_ORDER(a->channel, b->channel);
    if (a->calls.count != b->calls.count)
        return TC_ORDER(b->calls.count, a->calls.count);
    return a->rank != b->rank ? TC_ORDER(a->rank, b->rank)
                              : TC_ORDER(a->calls.at[0], b->calls.at[0]);
}

static bool has_sequences(const struct tc_series *series)
{
    for (uint32_t i = 0; i < series->calls.count; i++)
        if (tc_call_in(series, i)->sequence == 0)
            return false;
    return true;
}

static void add_members(const struct matcher *matcher)
{
    struct tc_joining *joining = matcher->joining;
    struct tc_joined *joined = joining->joined;
    uint32_t count = 0;

    for (uint32_t i = 0; i < joined->meetings.count; i++) {
        joined->meetings.at[i].first_member = count;
        count += joined->meetings.at[i].member_count;
        joined->meetings.at[i].member_count = 0;
    }
    joined->members.at = TC_NEW(joining->scratch, struct tc_member, count);
    joined->members.count = joined->members.capacity = count;
    joining->graph->attendances = TC_NEW(joining->scratch, struct tc_attendance, count);
    for (uint32_t i = 0; i < count; i++) {
        const struct seat *seat = &matcher->seats.at[i];
        struct tc_meeting *meeting = &joined->meetings.at[seat->meeting];
        uint32_t member = meeting->first_member + meeting->member_count++;

        joining->graph->attendances[member] = (struct tc_attendance){.op = seat->op};
        joined->members.at[member].rank = seat->rank;
        const struct tc_rank_op *op = tc_op_of(joined, member);
        joined->members.at[member] =
            (struct tc_member){op->start_ns, op->end_ns, seat->rank, op->stream};
    }
}

void tc_match_collectives(struct tc_joining *joining)
{
    struct tc_pool *pool = tc_pool_within(joining->scratch);
    struct matcher matcher = {joining, pool, .attended = tc_pool_map(pool),
                              .kinds = tc_pool_map(pool)};
    struct tc_interner *channels = tc_pool_interner(pool);

    joining->joined->meetings.count = joining->joined->kinds.count = 0;
    for (uint32_t i = 0; i < joining->graph->process_count; i++)
        if (joining->graph->processes[i].summary)
            collect_series(&matcher, i, channels);
    struct tc_series *all = matcher.series.at;
    tc_sort(all, matcher.series.count, sizeof *all, by_channel_then_longest, NULL);
    for (uint32_t first = 0, end = 0; first < matcher.series.count; first = end) {
        bool is_numbered = true;

        for (; end < matcher.series.count && all[end].channel == all[first].channel; end++)
            is_numbered = is_numbered && has_sequences(&all[end]);
        if (is_numbered)
            match_by_sequence(&matcher, all + first, end - first);
        else
            match_by_order(&matcher, all + first, end - first);
    }
    add_members(&matcher);
    joining->traits = matcher.traits.at;
    tc_pool_release(joining->scratch, pool);
}
