/* When each step is done, and which steps are the warm-up. */
#include "analyzer/steps/steps.h"
#include "common/sort.h"

static uint32_t marks_until(const struct tc_step_marks *marks, uint32_t near, int64_t time)
{
    while (near < marks->times.count && marks->times.at[near] <= time)
        near++;
    return near;
}

void tc_time_marks(const struct tc_prepared *prepared, struct tc_step_marks *marks,
                   struct tc_pool *pool)
{
    const struct tc_trace *trace = prepared->trace;
    int64_t *done = marks->done_ns = TC_NEW(pool, int64_t, marks->times.count + 1);
    uint32_t *next_marks = TC_NEW(pool, uint32_t, trace->streams.count);

    for (uint32_t i = 0; marks->times.count > 0 && i < trace->ops.count; i++) {
        uint32_t place = prepared->op_places[i], *next = &next_marks[trace->ops.at[i].stream];

        if (tc_op_has_own_steps(prepared, marks, i))
            continue;
        *next = marks_until(marks, *next, place > 0 ? trace->calls.at[place - 1].start_ns : -1);
        done[*next] = TC_MAX(done[*next], trace->ops.at[i].end_ns);
    }
    tc_pool_release(pool, next_marks);
    for (uint32_t i = 0; i < marks->times.count; i++)
        done[i] = TC_MAX(TC_MAX(done[i], marks->times.at[i]), i > 0 ? done[i - 1] : 0);
}

static int64_t median_step(struct tc_pool *pool, const int64_t *done, uint32_t count)
{
    int64_t *lengths = TC_NEW(pool, int64_t, count);

    for (uint32_t i = 0; i < count; i++)
        lengths[i] = done[i + 1] - done[i];
    int64_t median = tc_median(lengths, count);
    tc_pool_release(pool, lengths);
    return median;
}

static uint32_t first_within(const int64_t *done, int64_t usual)
{
    uint32_t first = 0;

    while (done[first + 1] - done[first] > usual * TC_WARM_UP_PERCENT / 100)
        first++;
    return first;
}

static uint32_t count_warm_up(struct tc_pool *pool, const int64_t *done, uint32_t count)
{
    int64_t usual = median_step(pool, done, count), longest_later = usual;
    uint32_t slow = first_within(done, usual);

    /* So many slow steps are a phase of their own, as training is before a longer evaluation. */
    if (slow > TC_MOST_WARM_UP_STEPS)
        return first_within(done, median_step(pool, done, slow));
    /* An early pause with no like later, such as compiling, ends the warm-up wherever it is. */
    for (uint32_t i = count; i-- > slow;) {
        int64_t length = done[i + 1] - done[i];

        if (i < TC_MIN(TC_MOST_WARM_UP_STEPS, count / 4) && length / TC_PAUSE_RATIO > usual &&
            length / 4 > longest_later)
            return i + 1;
        longest_later = TC_MAX(longest_later, length);
    }
    return slow;
}

struct tc_step_frame tc_frame_steps(const struct tc_step_marks *marks, struct tc_pool *pool)
{
    const int64_t *times = marks->times.at, *done = marks->done_ns;

    if (marks->times.count < 2)
        return (struct tc_step_frame){0};
    uint32_t last = marks->times.count - 1, warm_up = count_warm_up(pool, done, last);
    return (struct tc_step_frame){
        .marks = {times[0], times[last]},
        .settled = {times[TC_MIN(TC_STEPS_OF_STARTUP, last)], times[last]},
        .steady_marks = {times[warm_up], times[last]},
        .steady = {done[warm_up], done[last]},
    };
}
