/* One clock for all processes, from the ends of their collectives. */
#include <stdlib.h>

#include "analyzer/job/joining.h"
#include "common/sort.h"

#define FEWEST_ENDS_PER_KNOT 4

struct placing {
    struct tc_joining *joining;
    uint32_t *first_visit, *visits; /* the members of each process */
    int64_t *ends_ns;               /* by meeting, on the clock of the processes placed so far */
    bool *is_queued;                /* by process, twice: as a member of all, and of a pair */
    TC_ARRAY(uint32_t) queues[2];
    TC_ARRAY(struct tc_knot) samples;
    TC_ARRAY(uint32_t) placed;
};

int64_t tc_job_time(const struct tc_clock *clock, int64_t time_ns)
{
    const struct tc_knot *knot = clock->knots;

    if (clock->count < 2)
        return time_ns + knot->offset_ns;
    while (knot + 2 < clock->knots + clock->count && knot[1].time_ns < time_ns)
        knot++;
    double drift =
        (double)(knot[1].offset_ns - knot->offset_ns) / (double)(knot[1].time_ns - knot->time_ns);
    return time_ns + knot->offset_ns + (int64_t)(drift * (double)(time_ns - knot->time_ns));
}

static bool is_loose(const struct tc_joining *joining, uint32_t meeting)
{
    uint32_t kind = joining->joined->meetings.at[meeting].kind;

    return !tc_holds_all(joining->joined->kinds.at[kind].operation, joining->traits[kind].is_pair);
}

static void index_visits(struct placing *placing, struct tc_pool *pool)
{
    const struct tc_joined *joined = placing->joining->joined;
    uint32_t processes = joined->graph->process_count;
    uint32_t *next = TC_NEW(pool, uint32_t, processes + 2);

    placing->visits = TC_NEW(pool, uint32_t, joined->members.count);
    for (uint32_t i = 0; i < joined->meetings.count; i++)
        for (uint32_t k = 0; k < joined->meetings.at[i].member_count; k++)
            joined->graph->attendances[joined->meetings.at[i].first_member + k].meeting = i;
    for (uint32_t i = 0; i < joined->members.count; i++)
        next[tc_process_of(joined, i) + 2]++;
    for (uint32_t i = 0; i < processes; i++)
        next[i + 2] += next[i + 1];
    for (uint32_t i = 0; i < joined->members.count; i++)
        placing->visits[next[tc_process_of(joined, i) + 1]++] = i;
    placing->first_visit = next;
}

static struct tc_knot middle_of(const struct tc_knot *samples, uint32_t count, int64_t *values)
{
    for (uint32_t i = 0; i < count; i++)
        values[i] = samples[i].offset_ns;
    return (struct tc_knot){samples[(count - 1) / 2].time_ns, tc_median(values, count)};
}

static int by_offset(const void *a, const void *b, void *context)
{
    (void)context;
    return TC_ORDER(((const struct tc_knot *)a)->offset_ns, ((const struct tc_knot *)b)->offset_ns);
}

/* Knots that are too close for a drift to show between them would only follow the noise. */
static struct tc_clock fit_clock(struct tc_knot *samples, uint32_t count, struct tc_pool *pool)
{
    int64_t *values = TC_NEW(pool, int64_t, count);
    struct tc_clock clock = {0};

    tc_sort_by_time(pool, samples, count, sizeof *samples, by_offset, NULL);
    int64_t room = (samples[count - 1].time_ns - samples[0].time_ns) / TC_CLOSEST_KNOTS_NS;
    uint32_t blocks = (uint32_t)TC_MAX(
        TC_MIN(TC_MIN(room, count / FEWEST_ENDS_PER_KNOT), TC_MOST_CLOCK_KNOTS), 1);

    for (uint32_t i = 0; i < blocks; i++) {
        uint32_t first = (uint32_t)((uint64_t)count * i / blocks);
        struct tc_knot knot = middle_of(
            samples + first, (uint32_t)((uint64_t)count * (i + 1) / blocks) - first, values);
        const struct tc_knot *last = &clock.knots[TC_MAX(clock.count, 1) - 1];
        int64_t most = (knot.time_ns - last->time_ns) / TC_FASTEST_DRIFT_PART;

        if (clock.count > 0 && knot.time_ns - last->time_ns < TC_CLOSEST_KNOTS_NS / 2)
            continue;
        if (clock.count > 0)
            knot.offset_ns =
                TC_MAX(TC_MIN(knot.offset_ns, last->offset_ns + most), last->offset_ns - most);
        clock.knots[clock.count++] = knot;
    }
    tc_pool_release(pool, values);
    return clock;
}

/* How sure it is that a meeting's members end together. */
enum bond {
    LOOSE,
    AFTER_A_WAIT,
    FIRM
};

/* A buffered send takes as long as its receive, however much earlier. One that waits takes longer.
 */
static enum bond bond_of(const struct tc_joining *joining, uint32_t index)
{
    const struct tc_meeting *meeting = &joining->joined->meetings.at[index];
    const struct tc_member *pair = &joining->joined->members.at[meeting->first_member];

    if (!is_loose(joining, index))
        return FIRM;
    if (meeting->member_count != 2)
        return LOOSE;
    int64_t one = pair[0].end_ns - pair[0].start_ns, other = pair[1].end_ns - pair[1].start_ns;
    return llabs(one - other) > tc_end_spread_ns(TC_MIN(one, other)) ? AFTER_A_WAIT : LOOSE;
}

static void collect_samples(struct placing *placing, const uint32_t *first, const uint32_t *end,
                            enum bond bond, struct tc_pool *pool)
{
    const struct tc_joined *joined = placing->joining->joined;

    placing->samples.count = 0;
    for (const uint32_t *member = first; member < end; member++) {
        uint32_t meeting = joined->graph->attendances[*member].meeting;
        int64_t own = joined->members.at[*member].end_ns;

        if (placing->ends_ns[meeting] != TC_UNKNOWN && bond_of(placing->joining, meeting) == bond)
            TC_APPEND(pool, placing->samples,
                      (struct tc_knot){own, placing->ends_ns[meeting] - own});
    }
}

static void place(struct placing *placing, uint32_t process, bool by_loose_ends,
                  struct tc_pool *pool)
{
    const struct tc_joining *joining = placing->joining;
    const struct tc_joined *joined = joining->joined;
    const uint32_t *first = placing->visits + placing->first_visit[process];
    const uint32_t *end = placing->visits + placing->first_visit[process + 1];
    struct tc_clock *clock = &joined->clocks[process];

    collect_samples(placing, first, end, by_loose_ends ? AFTER_A_WAIT : FIRM, pool);
    if (by_loose_ends && placing->samples.count == 0)
        collect_samples(placing, first, end, LOOSE, pool);
    *clock = placing->samples.count ? fit_clock(placing->samples.at, placing->samples.count, pool)
                                    : (struct tc_clock){.count = 1};
    TC_APPEND(pool, placing->placed, process);
    for (const uint32_t *member = first; member < end; member++) {
        uint32_t index = joined->graph->attendances[*member].meeting;
        const struct tc_meeting *meeting = &joined->meetings.at[index];
        bool loose = is_loose(joining, index);

        if (placing->ends_ns[index] != TC_UNKNOWN)
            continue;
        placing->ends_ns[index] = tc_job_time(clock, joined->members.at[*member].end_ns);
        for (uint32_t i = 0; i < meeting->member_count; i++) {
            uint32_t other = tc_process_of(joined, meeting->first_member + i);

            if (!placing->is_queued[2 * other + loose])
                TC_APPEND(pool, placing->queues[loose], other);
            placing->is_queued[2 * other + loose] = true;
        }
    }
}

/* Sends and broadcasts need not end together, so they count only where nothing else leads on. */
static void place_all_that_meet(struct placing *placing, uint32_t first, struct tc_pool *pool)
{
    uint32_t next[2] = {0, 0};

    placing->queues[0].count = placing->queues[1].count = 0;
    place(placing, first, false, pool);
    while (next[0] < placing->queues[0].count || next[1] < placing->queues[1].count) {
        bool loose = next[0] == placing->queues[0].count;
        uint32_t process = placing->queues[loose].at[next[loose]++];

        if (placing->joining->joined->clocks[process].count == 0)
            place(placing, process, loose, pool);
    }
}

static void start_at_zero(struct tc_joining *joining)
{
    struct tc_clock *clocks = joining->joined->clocks;
    int64_t earliest = INT64_MAX, latest = INT64_MIN;

    for (size_t i = 0; i < joining->job->count; i++) {
        if (clocks[i].count == 0)
            continue;
        earliest = TC_MIN(earliest, tc_job_time(&clocks[i], 0));
        latest = TC_MAX(latest, tc_job_time(&clocks[i], joining->job->reports[i]->window_ns));
    }
    for (size_t i = 0; i < joining->job->count; i++)
        for (uint32_t k = 0; k < clocks[i].count; k++)
            clocks[i].knots[k].offset_ns -= earliest;
    joining->joined->report->window_ns = latest - earliest;
}

void tc_set_clocks(struct tc_joining *joining)
{
    struct tc_joined *joined = joining->joined;
    struct tc_pool *pool = tc_pool_within(joining->scratch);
    uint32_t count = joining->graph->process_count, best = 0, best_end = 0;
    struct placing placing = {joining, .ends_ns = TC_NEW(pool, int64_t, joined->meetings.count),
                              .is_queued = TC_NEW(pool, bool, 2 * count)};

    joined->clocks = TC_NEW(joining->pool, struct tc_clock, count);
    index_visits(&placing, pool);
    for (uint32_t i = 0; i < joined->meetings.count; i++)
        placing.ends_ns[i] = TC_UNKNOWN;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t first = placing.placed.count;

        if (!joining->graph->processes[i].summary || joined->clocks[i].count > 0)
            continue;
        place_all_that_meet(&placing, i, pool);
        if (placing.placed.count - first > best_end - best) {
            best = first;
            best_end = placing.placed.count;
        }
    }
    for (uint32_t i = 0; i < placing.placed.count; i++)
        if (i < best || i >= best_end)
            joined->clocks[placing.placed.at[i]] = (struct tc_clock){0};
    start_at_zero(joining);
    tc_pool_release(joining->scratch, pool);
}
