/* Takes the parts of a stretch of time through a pass, on several threads. */
#include <pthread.h>
#include <stdio.h>

#include "analyzer/parts/plan.h"
#include "common/format.h"
#include "common/progress.h"

#define MOST_THREADS 64

enum turn {
    HANDING_OVER,
    COLLECTING,
    TURN_COUNT
};

struct run {
    const struct tc_plan *plan;
    struct tc_pass pass;
    struct tc_interval time;
    uint64_t first, events, part_count;
    struct tc_countdown countdown;

    pthread_mutex_t lock;
    pthread_cond_t has_changed;
    uint64_t next_part, turns[TURN_COUNT];
    bool has_failed;
};

static int64_t within(struct tc_interval limits, int64_t time)
{
    return TC_MAX(TC_MIN(time, limits.end_ns), limits.start_ns);
}

struct tc_interval tc_time_between(const struct tc_plan *plan, uint64_t first, uint64_t end)
{
    return (struct tc_interval){
        first <= plan->first ? -TC_TIME_LIMIT
                             : within(plan->window, tc_time_after(plan->events, first)),
        end >= plan->end ? TC_TIME_LIMIT : within(plan->window, tc_time_after(plan->events, end))};
}

static uint64_t events_until(const struct tc_plan *plan, int64_t time)
{
    return time >= plan->window.end_ns ? plan->end
                                       : tc_events_before(plan->events, within(plan->window, time));
}

static int64_t cut_before(const struct run *run, uint64_t part)
{
    if (part == 0 || part == run->part_count)
        return part == 0 ? run->time.start_ns : run->time.end_ns;
    uint64_t events =
        run->first + (uint64_t)((double)run->events * (double)part / (double)run->part_count);
    struct tc_interval inside = {run->plan->window.start_ns + 1, run->plan->window.end_ns};

    return within(run->time, within(inside, tc_time_after(run->plan->events, events)));
}

/* Gives the part its margins, and returns the time to read: beyond the window's end, a later
 * submission shows that a wait is not final. */
static struct tc_interval add_margins(const struct tc_plan *plan, struct tc_part *part,
                                      uint64_t after)
{
    uint64_t first = events_until(plan, part->own.start_ns),
             end = events_until(plan, part->own.end_ns);
    struct tc_interval read = {
        TC_MIN(tc_time_after(plan->events, first - TC_MIN(first, TC_MARGIN_BEFORE)),
               part->own.start_ns - 1),
        TC_MAX(tc_time_after(plan->events, end + after), within(plan->window, part->own.end_ns))};

    part->reach.start_ns = read.start_ns > plan->window.start_ns ? read.start_ns : -TC_TIME_LIMIT;
    part->reach.end_ns = read.end_ns < plan->window.end_ns ? read.end_ns : TC_TIME_LIMIT;
    read.start_ns = TC_MAX(read.start_ns, plan->window.start_ns);
    return read;
}

/* TC_TIME_LIMIT if there is none. */
static int64_t next_call(const struct tc_trace *trace, int64_t from_ns, int64_t before_ns)
{
    int64_t next_ns = before_ns;

    for (uint32_t i = 0; i < trace->calls.count; i++) {
        const struct tc_call *call = &trace->calls.at[i];

        if (call->start_ns >= from_ns && call->start_ns < next_ns &&
            !(call->flags & TC_CALL_NESTED) && tc_duty_of_role(call->role) >= TC_DUTY_FEEDS)
            next_ns = call->start_ns;
    }
    return next_ns < before_ns ? next_ns : TC_TIME_LIMIT;
}

/*
 * Moves each cut on to the next call that gives the device work, since a gap between calls can only
 * be replayed whole. A part that is left with nothing has no trace.
 */
static bool read_part(const struct run *run, struct tc_part *part, struct tc_work *work,
                      struct tc_error *error)
{
    const struct tc_plan *plan = run->plan;
    struct tc_interval cuts = part->own;
    int64_t end_ns = TC_MIN(run->time.end_ns, plan->window.end_ns);

    for (uint64_t after = TC_MARGIN_AFTER; cuts.start_ns < cuts.end_ns; after *= 4) {
        part->own = cuts;
        struct tc_interval time = add_margins(plan, part, after);

        work->trace = tc_read_events(plan->events, time, error);
        if (!work->trace)
            return false;
        if (cuts.start_ns != run->time.start_ns)
            part->own.start_ns = next_call(work->trace, cuts.start_ns, TC_MIN(cuts.end_ns, end_ns));
        if (cuts.end_ns != run->time.end_ns)
            part->own.end_ns = TC_MIN(
                next_call(work->trace, cuts.end_ns, TC_MIN(time.end_ns, end_ns)), run->time.end_ns);
        bool is_empty = part->own.start_ns == TC_TIME_LIMIT;
        bool has_margin =
            part->own.end_ns == run->time.end_ns
                ? time.end_ns >= end_ns || cuts.end_ns == run->time.end_ns
                : part->reach.end_ns == TC_TIME_LIMIT ||
                      events_until(plan, time.end_ns) - events_until(plan, part->own.end_ns) >=
                          TC_MARGIN_AFTER / 2;
        if (!is_empty && has_margin)
            return true;
        tc_trace_free(work->trace);
        work->trace = NULL;
        if (is_empty)
            break;
    }
    return true;
}

static void fail(struct run *run, const struct tc_error *error)
{
    pthread_mutex_lock(&run->lock);
    if (!run->has_failed)
        *run->plan->error = *error;
    run->has_failed = true;
    pthread_cond_broadcast(&run->has_changed);
    pthread_mutex_unlock(&run->lock);
}

static void show_progress(struct run *run, uint64_t parts_done)
{
    const struct tc_options *options = run->plan->options;
    char text[160];

    if (!options->progress || !run->pass.doing ||
        !tc_count_down(&run->countdown, parts_done, run->part_count))
        return;
    snprintf(text, sizeof text, "%s %s events: %s", run->pass.doing,
             tc_count((int64_t)run->events).text, run->countdown.text);
    options->progress(text, options->context);
}

/* An empty part, whose `work` is NULL, only passes the turn on. False if the pass has failed. */
static bool take_turn(struct run *run, enum turn turn, uint64_t part, struct tc_work *work)
{
    void (*stage)(struct tc_work *, void *) =
        turn == HANDING_OVER ? run->pass.hand_over : run->pass.collect;

    if (!stage)
        return true;
    pthread_mutex_lock(&run->lock);
    while (run->turns[turn] != part && !run->has_failed)
        pthread_cond_wait(&run->has_changed, &run->lock);
    bool has_failed = run->has_failed;
    pthread_mutex_unlock(&run->lock);
    if (has_failed)
        return false;

    if (work)
        stage(work, run->pass.context);
    if (turn == COLLECTING)
        show_progress(run, part + 1);
    pthread_mutex_lock(&run->lock);
    run->turns[turn]++;
    pthread_cond_broadcast(&run->has_changed);
    pthread_mutex_unlock(&run->lock);
    return true;
}

static bool do_part(struct run *run, uint64_t index, struct tc_work *work, struct tc_error *error)
{
    const struct tc_plan *plan = run->plan;
    struct tc_part part = plan->told;
    jmp_buf on_failure;

    part.own = (struct tc_interval){cut_before(run, index), cut_before(run, index + 1)};
    if (!read_part(run, &part, work, error))
        return false;
    if (!work->trace)
        return take_turn(run, HANDING_OVER, index, NULL) && take_turn(run, COLLECTING, index, NULL);
    work->pool.on_failure = &on_failure;
    if (setjmp(on_failure) != 0)
        return tc_fail(error, TC_NO_MEMORY);
    work->prepared = tc_prepare(work->trace, plan->options, &part, &work->pool, error);
    if (!work->prepared || !take_turn(run, HANDING_OVER, index, work))
        return false;
    if (run->pass.work)
        run->pass.work(work, run->pass.context);
    return take_turn(run, COLLECTING, index, work);
}

static void *take_parts(void *context)
{
    struct run *run = context;

    for (;;) {
        struct tc_work work = {.plan = run->plan};
        struct tc_error error = {{0}};

        pthread_mutex_lock(&run->lock);
        uint64_t index = run->has_failed ? run->part_count : run->next_part++;
        pthread_mutex_unlock(&run->lock);
        if (index >= run->part_count)
            return NULL;
        if (!do_part(run, index, &work, &error))
            fail(run, &error);
        tc_pool_clear(&work.pool);
        tc_trace_free(work.trace);
    }
}

bool tc_run_pass(const struct tc_plan *plan, struct tc_interval time, struct tc_pass pass)
{
    struct run run = {plan,
                      pass,
                      time,
                      events_until(plan, time.start_ns),
                      .lock = PTHREAD_MUTEX_INITIALIZER,
                      .has_changed = PTHREAD_COND_INITIALIZER};
    pthread_t helpers[MOST_THREADS];
    size_t started = 0;

    run.events = events_until(plan, time.end_ns) - run.first;
    run.part_count =
        pass.is_one_part ? 1 : TC_MAX((run.events + plan->part_events - 1) / plan->part_events, 1);
    run.countdown = tc_countdown_start();
    while (started + 1 < TC_MIN(TC_MIN(plan->threads, MOST_THREADS), run.part_count) &&
           pthread_create(&helpers[started], NULL, take_parts, &run) == 0)
        started++;
    take_parts(&run);
    while (started > 0)
        pthread_join(helpers[--started], NULL);
    return !run.has_failed;
}

const struct tc_graph *tc_build_part(struct tc_work *work)
{
    const struct tc_plan *plan = work->plan;

    return tc_build_graph(
        work->prepared,
        tc_mark_steps_as(&plan->steps, work->prepared, plan->options->step, &work->pool),
        plan->options->idle, &work->pool);
}
