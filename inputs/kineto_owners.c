#include "inputs/kineto_owners.h"

#include <stdlib.h>

#include "common/interner.h"
#include "common/map.h"
#include "common/sort.h"
#include "inputs/builder.h"

/* A call whose id no other process used outweighs any number of guesses. */
#define SURE_VOTE 1e9

struct call {
    int64_t start_ns;
    uint32_t process;
    uint32_t earlier; /* the one before it with the same correlation id */
};

struct work {
    int64_t start_ns;
    uint32_t correlation;
    uint32_t lane;      /* its pid and device */
    uint32_t neighbour; /* the pid of the host event before it in the file */
    uint32_t process;
};

struct vote {
    uint32_t lane, process;
    double weight;
};

struct tc_owners {
    struct tc_interner pids;
    struct tc_map processes; /* by pid, of those that make calls */
    struct tc_map latest_calls, lanes;
    TC_ARRAY(struct call) calls;
    TC_ARRAY(struct work) works;
    uint32_t neighbour, caller, caller_changes;
    uint32_t chosen, works_seen;
    bool out_of_memory;
};

struct tc_owners *tc_owners_new(void)
{
    struct tc_owners *owners = calloc(1, sizeof *owners);

    if (owners)
        owners->neighbour = owners->caller = owners->chosen = TC_NONE;
    return owners;
}

void tc_owners_free(struct tc_owners *owners)
{
    if (!owners)
        return;
    tc_interner_free(&owners->pids);
    tc_map_free(&owners->processes);
    tc_map_free(&owners->latest_calls);
    tc_map_free(&owners->lanes);
    free(owners->calls.at);
    free(owners->works.at);
    free(owners);
}

static uint32_t number_in(struct tc_owners *owners, struct tc_map *map, uint64_t key)
{
    if (tc_map_get(map, key) == TC_NONE)
        owners->out_of_memory |= !tc_map_put(map, key, map->count);
    return tc_map_get(map, key);
}

static void survey(struct tc_owners *owners, const struct tc_kineto_event *event,
                   enum tc_event_side side, uint32_t pid)
{
    int64_t start_ns = tc_event_number(event, TC_FIELD_START);
    uint32_t correlation = tc_correlation_of(tc_event_number(event, TC_FIELD_CORRELATION));

    if (side == TC_SIDE_DEVICE) {
        uint64_t lane = tc_pair(pid, tc_id_of(tc_event_number(event, TC_FIELD_DEVICE)));
        struct work work = {start_ns, correlation, number_in(owners, &owners->lanes, lane),
                            owners->neighbour, TC_NONE};

        owners->out_of_memory |= !TC_PUSH(owners->works, work);
    } else if (side == TC_SIDE_CALL && tc_names_process(event->texts[TC_FIELD_PID])) {
        struct call call = {start_ns, number_in(owners, &owners->processes, pid),
                            tc_map_get(&owners->latest_calls, correlation)};

        owners->caller_changes += call.process != owners->caller;
        owners->caller = call.process;
        if (correlation)
            owners->out_of_memory |=
                !TC_PUSH(owners->calls, call) ||
                !tc_map_put(&owners->latest_calls, correlation, owners->calls.count - 1);
    }
}

/* What names no process that makes calls goes to the first. */
static uint32_t process_of(const struct tc_owners *owners, uint32_t pid)
{
    uint32_t process = tc_map_get(&owners->processes, pid);

    return process == TC_NONE ? 0 : process;
}

bool tc_owners_admit(struct tc_owners *owners, const struct tc_kineto_event *event,
                     enum tc_event_side side)
{
    struct tc_text text = event->texts[TC_FIELD_PID];
    uint32_t pid = tc_intern(&owners->pids, text.at, text.length);

    owners->out_of_memory |= pid == TC_NONE;
    if ((side == TC_SIDE_CALL || side == TC_SIDE_HOST) && tc_names_process(text))
        owners->neighbour = pid;
    if (owners->chosen == TC_NONE) {
        survey(owners, event, side, pid);
        return false;
    }
    if (side == TC_SIDE_DEVICE)
        return owners->works_seen < owners->works.count &&
               owners->works.at[owners->works_seen++].process == owners->chosen;
    return process_of(owners, owners->neighbour) == owners->chosen;
}

/* Of the calls with the work's id: the last that began in time. */
static const struct call *likely_call(const struct tc_owners *owners, const struct work *work)
{
    const struct call *best = NULL;

    for (uint32_t i = tc_map_get(&owners->latest_calls, work->correlation); i != TC_NONE;
         i = owners->calls.at[i].earlier) {
        const struct call *call = &owners->calls.at[i];

        if (!best || (best->start_ns > work->start_ns
                          ? call->start_ns <= best->start_ns
                          : call->start_ns <= work->start_ns && call->start_ns >= best->start_ns))
            best = call;
    }
    return best;
}

/* Work can be that of any call with its id that began in time; the fewer, the surer. */
static void cast_votes(const struct tc_owners *owners, const struct work *work, struct vote *lane)
{
    const struct call *likely = likely_call(owners, work);
    uint32_t first = tc_map_get(&owners->latest_calls, work->correlation);

    if (!likely)
        return;
    lane[likely->process].weight += owners->calls.at[first].earlier == TC_NONE ? SURE_VOTE : 1;
    for (uint32_t i = first; i != TC_NONE; i = owners->calls.at[i].earlier)
        if (owners->calls.at[i].start_ns <= work->start_ns)
            lane[owners->calls.at[i].process].weight += 10;
}

static int heaviest_first(const void *left, const void *right, void *context)
{
    const struct vote *a = left, *b = right;

    (void)context;
    if (a->weight != b->weight)
        return a->weight > b->weight ? -1 : 1;
    return TC_ORDER(tc_pair(a->lane, a->process), tc_pair(b->lane, b->process));
}

/* Gives each process one lane, and then the lanes that are left to their likeliest. */
static bool elect(const struct tc_owners *owners, struct tc_map *lane_owners)
{
    uint32_t processes = owners->processes.count;
    size_t count = (size_t)owners->lanes.count * processes;
    struct vote *votes = calloc(count + 1, sizeof *votes);
    bool *is_served = calloc(processes + 1, sizeof *is_served), ok = votes && is_served;

    for (size_t i = 0; ok && i < count; i++)
        votes[i] = (struct vote){(uint32_t)(i / processes), (uint32_t)(i % processes), 0};
    for (uint32_t i = 0; ok && i < owners->works.count; i++)
        cast_votes(owners, &owners->works.at[i],
                   votes + (size_t)owners->works.at[i].lane * processes);
    if (ok)
        tc_sort(votes, count, sizeof *votes, heaviest_first, NULL);
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; ok && i < count && votes[i].weight > 0; i++) {
            if (tc_map_get(lane_owners, votes[i].lane) != TC_NONE ||
                (round == 0 && is_served[votes[i].process]))
                continue;
            ok = tc_map_put(lane_owners, votes[i].lane, votes[i].process);
            is_served[votes[i].process] = true;
        }
    }
    free(votes);
    free(is_served);
    return ok;
}

bool tc_owners_choose(struct tc_owners *owners, uint32_t process)
{
    bool has_own_lanes = owners->lanes.count >= owners->processes.count;
    /* One file was put after the other, each with its host's events first. */
    bool is_in_blocks =
        owners->caller_changes == owners->processes.count && owners->works.count &&
        owners->works.at[0].neighbour != TC_NONE &&
        owners->works.at[0].neighbour != owners->works.at[owners->works.count - 1].neighbour;
    struct tc_map lane_owners = {0};
    bool ok =
        !owners->out_of_memory && (is_in_blocks || !has_own_lanes || elect(owners, &lane_owners));

    for (uint32_t i = 0; ok && i < owners->works.count; i++) {
        struct work *work = &owners->works.at[i];
        uint32_t neighbour = process_of(owners, work->neighbour);

        work->process = is_in_blocks ? neighbour : tc_map_get(&lane_owners, work->lane);
        if (work->process == TC_NONE) {
            const struct call *call = likely_call(owners, work);

            work->process = call ? call->process : neighbour;
        }
    }
    tc_map_free(&lane_owners);
    owners->chosen = process;
    owners->neighbour = TC_NONE;
    return ok;
}
