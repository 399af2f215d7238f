/* How late each member of each meeting may still be, in replays that make ranks keep pace. */
#include <math.h>

#include "analyzer/job/lateness.h"
#include "common/sort.h"

/* A rank at the same point of every step. */
struct habit {
    uint32_t rank, kind, turn;
    uint32_t member;
    int64_t late_ns;
};

static int compare_points(const struct habit *a, const struct habit *b)
{
    if (a->rank != b->rank)
        return TC_ORDER(a->rank, b->rank);
    return a->kind != b->kind ? TC_ORDER(a->kind, b->kind) : TC_ORDER(a->turn, b->turn);
}

static int by_point_then_lateness(const void *left, const void *right, void *context)
{
    const struct habit *a = left, *b = right;

    (void)context;
    return compare_points(a, b) ? compare_points(a, b) : TC_ORDER(a->late_ns, b->late_ns);
}

static bool shows_pace(const struct tc_joining *joining, const struct tc_meeting *meeting)
{
    return tc_is_judged(joining, meeting) &&
           tc_holds_all(joining->joined->kinds.at[meeting->kind].operation,
                        joining->traits[meeting->kind].is_pair);
}

static float *allow_all(const struct tc_joining *joining)
{
    float *allowed = TC_NEW(joining->scratch, float, joining->joined->members.count);

    for (uint32_t i = 0; i < joining->joined->members.count; i++)
        allowed[i] = INFINITY;
    return allowed;
}

/* A pipeline's first stage is last to every all-reduce: allow each what it is always late by. */
static void allow_habits(const struct tc_joining *joining, float *allowed)
{
    const struct tc_joined *joined = joining->joined;
    struct tc_pool *pool = tc_pool_within(joining->scratch);
    int64_t *values = TC_NEW(pool, int64_t, joined->ranks.count);
    struct {
        uint32_t step, turn;
    } *places = TC_NEW(pool, typeof(*places), joined->kinds.count);
    TC_ARRAY(struct habit) habits = {0};

    for (uint32_t i = 0; i < joined->meetings.count; i++) {
        const struct tc_meeting *meeting = &joined->meetings.at[i];
        uint32_t step = tc_job_step_at(joined, meeting->arrival_ns), kind = meeting->kind;

        if (!shows_pace(joining, meeting))
            continue;
        int64_t usual = tc_usual_earliness(joining, meeting, values);

        places[kind].turn =
            step != TC_NONE && step == places[kind].step ? places[kind].turn + 1 : 1;
        places[kind].step = step;
        for (uint32_t k = meeting->first_member; k < meeting->first_member + meeting->member_count;
             k++)
            TC_APPEND(pool, habits,
                      (struct habit){joined->members.at[k].rank, kind, places[kind].turn, k,
                                     TC_MAX(usual - joining->early_ns[k], 0)});
    }
    tc_sort(habits.at, habits.count, sizeof *habits.at, by_point_then_lateness, NULL);
    for (uint32_t first = 0, end = 0; first < habits.count; first = end) {
        while (end < habits.count && compare_points(&habits.at[first], &habits.at[end]) == 0)
            end++;
        int64_t always =
            habits.at[first + (uint64_t)(end - first) * (100 - TC_ALWAYS_PERCENT) / 100].late_ns;

        for (uint32_t i = first; i < end; i++)
            allowed[habits.at[i].member] = (float)always;
    }
    tc_pool_release(joining->scratch, pool);
}

float *tc_allow_what_is_by_design(const struct tc_joining *joining)
{
    const struct tc_joined *joined = joining->joined;
    float *allowed = allow_all(joining);

    for (uint32_t i = 0; i < joined->members.count; i++)
        if (shows_pace(joining, &joined->meetings.at[joining->graph->attendances[i].meeting]))
            allowed[i] = 0;
    if (joining->may_be_pipeline)
        allow_habits(joining, allowed);
    return allowed;
}

static int64_t start_of(const struct tc_joined *joined, uint32_t rank)
{
    return tc_job_time(&joined->clocks[joined->ranks.at[rank].process], 0);
}

float *tc_allow_all_but_late_starts(const struct tc_joining *joining, uint32_t *latest,
                                    int64_t *lag_ns)
{
    const struct tc_joined *joined = joining->joined;
    float *allowed = allow_all(joining);
    int64_t *values = TC_NEW(joining->scratch, int64_t, joined->ranks.count), most = 0;
    bool *has_met = TC_NEW(joining->scratch, bool, joined->ranks.count);

    for (uint32_t i = 0; i < joined->ranks.count; i++)
        values[i] = start_of(joined, i);
    int64_t usual_start = tc_median(values, joined->ranks.count);

    *latest = TC_NONE;
    for (uint32_t i = 0; i < joined->meetings.count; i++) {
        const struct tc_meeting *meeting = &joined->meetings.at[i];
        int64_t usual = tc_usual_earliness(joining, meeting, values);

        for (uint32_t k = meeting->first_member;
             shows_pace(joining, meeting) && k < meeting->first_member + meeting->member_count;
             k++) {
            uint32_t rank = joined->members.at[k].rank;
            int64_t late = usual - joining->early_ns[k], lag = start_of(joined, rank) - usual_start;

            if (!has_met[rank] && lag > 0)
                allowed[k] = (float)TC_MAX(late - lag, 0);
            if (!has_met[rank] && TC_MIN(late, lag) > most) {
                most = TC_MIN(late, lag);
                *latest = rank;
                *lag_ns = lag;
            }
            has_met[rank] = true;
        }
    }
    return allowed;
}
