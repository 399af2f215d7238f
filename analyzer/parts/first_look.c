/* Learns from a few parts what all of them must agree on. Times here are the input's. */
#include "analyzer/parts/plan.h"

/* To tell the warm-up from the steps that follow it. */
#define ENOUGH_MARKS (TC_MOST_WARM_UP_STEPS + 2)
#define SHORTEST_SCAN UINT64_C(8192)

struct look {
    struct tc_plan *plan;
    bool is_done; /* with the scan */

    struct tc_interval ranges;
    const char *example;

    struct tc_step_marks first; /* the marks, until there are enough */
    TC_ARRAY(int64_t) first_done;
    int64_t last_mark_ns, last_done_ns;
};

typedef void look_at(struct tc_work *work, void *look);

static struct look *begin_look(struct tc_work *work, void *context)
{
    struct look *look = context;
    struct tc_part *told = &look->plan->told;
    const struct tc_prepared *prepared = work->prepared;

    if (prepared->counts.streams > 0 && !told->has_device_evidence) {
        told->has_device_evidence = true;
        told->clock_offset_ns = prepared->clock_offset_ns;
    }
    look->plan->pool->on_failure = work->pool.on_failure;
    return look;
}

static bool look_between(struct look *look, uint64_t first, uint64_t end, look_at *stage)
{
    jmp_buf *on_failure = look->plan->pool->on_failure;
    bool ok = tc_run_pass(look->plan, tc_time_between(look->plan, first, end),
                          (struct tc_pass){.work = stage, .context = look, .is_one_part = true});

    look->plan->pool->on_failure = on_failure;
    return ok;
}

/* Looks at ever longer stretches from one end, until the stage is done. */
static bool scan(struct look *look, uint64_t first, bool is_backwards, look_at *stage)
{
    uint64_t end = look->plan->end, size = SHORTEST_SCAN;

    do {
        size = TC_MIN(size, end - first);
        if (!look_between(look, is_backwards ? end - size : first,
                          is_backwards ? end : first + size, stage))
            return false;
        end -= is_backwards ? size : 0;
        first += is_backwards ? 0 : size;
        size = TC_MIN(size * 4, look->plan->look_events);
    } while (!look->is_done && first < end);
    return true;
}

static void find_ranges(struct tc_work *work, void *context)
{
    struct look *look = begin_look(work, context);
    struct tc_interval hull = {INT64_MAX, INT64_MIN};
    const char *example = look->example;

    tc_include_ranges(work->trace, look->plan->options->range, &hull, &example);
    if (!look->example)
        look->example = tc_pool_text(look->plan->pool, example);
    look->is_done = hull.start_ns <= hull.end_ns;
    if (look->is_done) {
        look->ranges.start_ns =
            TC_MIN(look->ranges.start_ns, hull.start_ns + work->prepared->origin_ns);
        look->ranges.end_ns = TC_MAX(look->ranges.end_ns, hull.end_ns + work->prepared->origin_ns);
    }
}

/* Where an option moves an end of the window, the parts are told. Else their events decide. */
static void set_window(struct tc_plan *plan, struct tc_interval window)
{
    struct tc_interval span = plan->events->span;

    plan->window = window;
    plan->first = tc_events_before(plan->events, window.start_ns);
    plan->end = tc_events_before(plan->events, window.end_ns);
    plan->told.window.start_ns = window.start_ns > span.start_ns ? window.start_ns : -TC_TIME_LIMIT;
    plan->told.window.end_ns = window.end_ns < span.end_ns ? window.end_ns : TC_TIME_LIMIT;
}

static bool choose_window(struct look *look)
{
    struct tc_plan *plan = look->plan;
    struct tc_interval window = plan->events->span;

    if (!tc_narrow_window(&window, plan->options, plan->error))
        return false;
    set_window(plan, window);
    if (!plan->options->range)
        return true;
    look->ranges = (struct tc_interval){INT64_MAX, INT64_MIN};
    if (!scan(look, plan->first, false, find_ranges) ||
        (look->is_done && !scan(look, plan->first, true, find_ranges)) ||
        !tc_narrow_to_ranges(&window, look->ranges, plan->options->range, look->example,
                             plan->error))
        return false;
    set_window(plan, window);
    return true;
}

static void take_marker(struct tc_plan *plan, const struct tc_step_marks *marks)
{
    plan->steps.kind = marks->kind;
    plan->steps.marker = tc_pool_text(plan->pool, marks->marker);
}

/* The end of a stretch's last range ends no step, unless it is the run's last. */
static void take_first_marks(struct look *look, const struct tc_prepared *prepared,
                             const struct tc_step_marks *marks)
{
    struct tc_pool *pool = look->plan->pool;

    for (uint32_t i = 0; i + !tc_steps_are_inferred(marks) < marks->times.count; i++) {
        if (tc_owns(prepared, marks->times.at[i])) {
            TC_APPEND(pool, look->first.times, marks->times.at[i] + prepared->origin_ns);
            TC_APPEND(pool, look->first_done, marks->done_ns[i] + prepared->origin_ns);
        }
    }
    look->is_done = look->first.times.count >= ENOUGH_MARKS;
}

static void choose_marker(struct tc_work *work, void *context)
{
    struct look *look = begin_look(work, context);
    struct tc_step_marks marks =
        tc_find_steps(work->prepared, look->plan->options->step, &work->pool);

    take_marker(look->plan, &marks);
    take_first_marks(look, work->prepared, &marks);
}

static void choose_another_marker(struct tc_work *work, void *context)
{
    struct look *look = begin_look(work, context);
    struct tc_step_marks marks =
        tc_find_steps(work->prepared, look->plan->options->step, &work->pool);

    look->is_done = marks.kind != TC_MARKER_NONE;
    if (look->is_done)
        take_marker(look->plan, &marks);
}

static struct tc_step_marks mark(struct tc_work *work, struct tc_plan *plan)
{
    static const enum tc_marker_kind kinds[] = {TC_MARKER_RANGE, TC_MARKER_PATTERN};
    const char *pattern = plan->options->step;

    /* What the user names may come late, and seldom. */
    for (size_t i = 0; pattern && plan->steps.kind == TC_MARKER_NONE && i < TC_LENGTH(kinds); i++) {
        struct tc_step_marks tried = {.marker = pattern, kinds[i]};

        if (tc_mark_steps_as(&tried, work->prepared, pattern, &work->pool).times.count > 0)
            take_marker(plan, &tried);
    }
    return tc_mark_steps_as(&plan->steps, work->prepared, pattern, &work->pool);
}

static void find_first_marks(struct tc_work *work, void *context)
{
    struct look *look = begin_look(work, context);
    struct tc_step_marks marks = mark(work, look->plan);

    take_first_marks(look, work->prepared, &marks);
}

static void find_the_last(struct tc_work *work, void *context)
{
    struct look *look = begin_look(work, context);
    struct tc_plan *plan = look->plan;
    const struct tc_prepared *prepared = work->prepared;
    struct tc_step_marks marks = mark(work, plan);

    if (plan->told.last_submission_ns == TC_NO_TIME &&
        prepared->last_submission_ns > -TC_TIME_LIMIT / 2)
        plan->told.last_submission_ns = prepared->last_submission_ns + prepared->origin_ns;
    if (marks.times.count > 0 && look->last_mark_ns == TC_NO_TIME) {
        look->last_mark_ns = marks.times.at[marks.times.count - 1] + prepared->origin_ns;
        look->last_done_ns = marks.done_ns[marks.times.count - 1] + prepared->origin_ns;
    }
    look->is_done = plan->told.last_submission_ns != TC_NO_TIME &&
                    (look->last_mark_ns != TC_NO_TIME ||
                     (plan->steps.kind == TC_MARKER_NONE && !plan->options->step));
}

static bool look_at_the_end(struct look *look)
{
    look->last_mark_ns = TC_NO_TIME;
    return scan(look, look->plan->first, true, find_the_last);
}

static void frame_steps(struct look *look)
{
    struct tc_plan *plan = look->plan;
    struct tc_step_marks *first = &look->first;
    struct tc_step_frame *frame = &plan->steps.frame;

    if (first->times.count == 0 || look->last_mark_ns <= first->times.at[0]) {
        plan->steps = (struct tc_step_marks){0};
        return;
    }
    if (first->times.count < ENOUGH_MARKS &&
        look->last_mark_ns > first->times.at[first->times.count - 1]) {
        TC_APPEND(plan->pool, first->times, look->last_mark_ns);
        TC_APPEND(plan->pool, look->first_done, look->last_done_ns);
    }
    uint32_t last = first->times.count - 1;
    if (last > 0)
        plan->step_events = tc_events_before(plan->events, first->times.at[last]) -
                            tc_events_before(plan->events, first->times.at[last - 1]);
    first->done_ns = look->first_done.at;
    *frame = tc_frame_steps(first, plan->pool);
    frame->marks.end_ns = frame->settled.end_ns = frame->steady_marks.end_ns = look->last_mark_ns;
    frame->steady.end_ns = look->last_done_ns;
}

static bool find_steps(struct look *look)
{
    struct tc_plan *plan = look->plan;
    uint64_t events = plan->end - plan->first, size = TC_MIN(plan->look_events, events);
    uint64_t looked_to = plan->first + size, middle = plan->first + (events - size) / 2;

    if (!look_between(look, plan->first, looked_to, choose_marker) || !look_at_the_end(look))
        return false;
    /* A loop that ends early is the set-up's, if the middle has one of its own. */
    if (size < events && !plan->options->step &&
        (look->last_mark_ns == TC_NO_TIME || tc_events_before(plan->events, look->last_mark_ns) <
                                                 plan->first + events / TC_STEPS_PART)) {
        if (!look_between(look, middle, middle + size, choose_another_marker))
            return false;
        if (look->is_done) {
            look->first.times.count = look->first_done.count = 0;
            looked_to = plan->first;
            if (!look_at_the_end(look))
                return false;
        }
    }
    if (look->first.times.count == 0)
        looked_to = plan->first;
    if (look->last_mark_ns != TC_NO_TIME && look->first.times.count < ENOUGH_MARKS &&
        looked_to < plan->end && !scan(look, looked_to, false, find_first_marks))
        return false;
    frame_steps(look);
    return true;
}

bool tc_take_first_look(struct tc_plan *plan)
{
    struct look look = {.plan = plan};

    plan->told = (struct tc_part){.last_submission_ns = TC_NO_TIME,
                                  .clock_offset_ns = TC_NO_TIME,
                                  .mistimed_ids = plan->events->ordered.mistimed_ids};
    return choose_window(&look) && find_steps(&look);
}
