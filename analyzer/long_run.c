/* Analyzes a long run in parts: a first look, a pass that measures and adds up, and the judging. */
#include <sched.h>
#include <stdlib.h>

#include "analyzer/analysis.h"
#include "analyzer/parts/plan.h"
#include "common/format.h"
#include "common/memory.h"

#define PART_EVENTS (UINT64_C(1) << 18)
#define BYTES_AN_EVENT 200
#define MOST_THREADS 32
/* The steps are inferred from this part of the run's start, within limits. */
#define LOOK_PART 16
#define SHORTEST_LOOK (2 * PART_EVENTS)
#define LONGEST_LOOK (8 * PART_EVENTS)
#define SHORTEST_SAMPLE UINT64_C(16384)
#define MOST_EXAMINED 8

struct long_run {
    struct tc_plan plan;
    struct tc_pool pool;
    struct tc_questions questions;
    bool has_visited;

    /* These start afresh with each pass. */
    struct tc_history history;
    struct tc_pool sum_pool, *report_pool;
    struct tc_tally *sum;
};

static uint64_t part_events(const struct tc_options *options)
{
    return options->part_events ? options->part_events : PART_EVENTS;
}

static uint32_t thread_count(const struct tc_options *options)
{
    cpu_set_t cores;

    if (options->threads > 0 || sched_getaffinity(0, sizeof cores, &cores) != 0)
        return TC_MAX(options->threads, 1);
    uint64_t fitting = tc_spare_memory() / 2 / BYTES_AN_EVENT / part_events(options);
    return (uint32_t)TC_MAX(TC_MIN(TC_MIN((uint64_t)CPU_COUNT(&cores), fitting), MOST_THREADS), 1);
}

/* It takes no more memory than the parts will. */
static uint64_t longest_look(uint32_t threads)
{
    return threads > 1 ? LONGEST_LOOK : SHORTEST_LOOK;
}

uint64_t tc_memory_for_parts(const struct tc_options *options)
{
    uint32_t threads = thread_count(options);

    return TC_MAX(threads * part_events(options), longest_look(threads)) * BYTES_AN_EVENT;
}

bool tc_is_long(const struct tc_events *events, const struct tc_options *options)
{
    uint64_t most = options->part_events ? options->part_events : SHORTEST_LOOK;
    struct tc_interval window = events->span;
    struct tc_error error;

    if (events->trace)
        return (uint64_t)events->trace->calls.count + events->trace->ops.count +
                   events->trace->spans.count >
               most;
    return tc_narrow_window(&window, options, &error) &&
           tc_events_before(events, window.end_ns) - tc_events_before(events, window.start_ns) >
               most;
}

/* Other threads have had these pools in between. */
static void answer_for_pools(struct long_run *run, jmp_buf *on_failure)
{
    run->pool.on_failure = run->sum_pool.on_failure = run->report_pool->on_failure = on_failure;
}

static bool run_pass(struct long_run *run, struct tc_interval time, struct tc_pass pass)
{
    jmp_buf *on_failure = run->pool.on_failure;

    pass.context = run;
    bool ok = tc_run_pass(&run->plan, time, pass);
    answer_for_pools(run, on_failure);
    return ok;
}

static void begin_sum(struct long_run *run)
{
    tc_pool_clear(&run->history.pool);
    run->history = (struct tc_history){0};
    tc_pool_clear(&run->sum_pool);
    tc_pool_clear(run->report_pool);
    run->sum = tc_tally_new(&run->sum_pool, run->report_pool, &run->questions);
}

static void hand_over(struct tc_work *work, void *run)
{
    tc_hand_over(&((struct long_run *)run)->history, work);
}

static void measure(struct tc_work *work, void *run)
{
    struct tc_tally *tally =
        tc_tally_new(&work->pool, &work->pool, &((struct long_run *)run)->questions);

    tc_measure(tc_build_part(work), work->plan->options, tally);
    work->result = tally;
}

static void visit(struct tc_work *work, const struct long_run *run)
{
    const struct tc_options *options = work->plan->options;
    const struct tc_prepared *prepared = work->prepared;
    const struct tc_tally *tally = work->result;
    struct tc_analysis analysis = {.graph = tally->sites->graph, tally->sites, tally->report};
    struct tc_part_view view = {
        work->trace,
        &analysis,
        prepared->origin_ns - run->sum->origin_ns,
        {TC_MAX(prepared->own.start_ns, 0), TC_MIN(prepared->own.end_ns, prepared->window_ns)}};

    if (options->visit_part && !run->has_visited && !options->visit_part(&view, options->context))
        tc_pool_fail(&work->pool);
}

static void add(struct tc_work *work, void *context)
{
    struct long_run *run = context;

    answer_for_pools(run, work->pool.on_failure);
    tc_add_tally(run->sum, work->result);
    visit(work, run);
}

static void examine(struct tc_work *work, void *run)
{
    answer_for_pools(run, work->pool.on_failure);
    tc_examine_masks(work->result);
}

static void examine_and_add(struct tc_work *work, void *run)
{
    examine(work, run);
    tc_add_tally(((struct long_run *)run)->sum, work->result);
}

static void build(struct tc_work *work, void *run)
{
    (void)run;
    work->prepared->follows_work = !work->prepared->has_the_start;
    work->result = (void *)tc_build_part(work);
}

static void add_slow_paths(struct tc_work *work, void *run)
{
    answer_for_pools(run, work->pool.on_failure);
    tc_add_slow_paths(((struct long_run *)run)->sum, work->result, &work->pool);
}

/* A couple of steps, as far as a part holds them. */
static bool look_near(struct long_run *run, uint64_t middle,
                      void (*collect)(struct tc_work *, void *))
{
    const struct tc_plan *plan = &run->plan;
    uint64_t half = TC_MIN(TC_MAX(plan->step_events, SHORTEST_SAMPLE / 2), PART_EVENTS / 2);

    return run_pass(run, tc_time_between(plan, middle - TC_MIN(middle, half), middle + half),
                    (struct tc_pass){.work = measure, collect, .is_one_part = true});
}

/* Judges a sample, so that the parts can answer its questions the first time round. */
static bool foresee_questions(struct long_run *run)
{
    const struct tc_plan *plan = &run->plan;
    uint64_t quarter = (plan->end - plan->first) / 4;

    begin_sum(run);
    if (!look_near(run, plan->first + quarter, examine_and_add) ||
        !look_near(run, plan->end - quarter, examine_and_add))
        return false;
    tc_finish_sum(run->sum);
    tc_judge(run->sum, plan->options);
    return true;
}

/* The whole may show what the first look did not. */
static bool revise_plan(struct long_run *run)
{
    struct tc_part *told = &run->plan.told;
    const struct tc_report *report = run->sum->report;

    if (!told->has_device_evidence && report->counts.streams > 0)
        return told->has_device_evidence = true;
    if (!told->has_lost_much && tc_is_much(&run->sum->loss, report->window_ns))
        return told->has_lost_much = true;
    return false;
}

static bool explain_slow_steps(struct long_run *run)
{
    const struct tc_tally *sum = run->sum;
    bool ok = true;

    for (uint32_t i = 0; ok && i < sum->report->steps.slowest_count; i++)
        ok = run_pass(run,
                      (struct tc_interval){sum->slow[i].time.start_ns + sum->origin_ns,
                                           sum->slow[i].time.end_ns + sum->origin_ns},
                      (struct tc_pass){.work = build, add_slow_paths});
    return ok;
}

static void judge(struct long_run *run)
{
    struct tc_report *report = run->sum->report;
    const struct tc_counts *untimed = &run->plan.events->ordered.untimed;

    report->counts.api_calls += untimed->api_calls;
    report->counts.kernels += untimed->kernels;
    report->counts.memcpys += untimed->memcpys;
    report->counts.memsets += untimed->memsets;
    tc_judge(run->sum, run->plan.options);
    tc_report_notice(
        report, TC_NOTICE_ANALYZED_IN_PARTS, run->sum->part_count,
        tc_pool_format(report->pool,
                       "Parts in which the run was analyzed: %s. Counts are exact; the "
                       "path and the gains can differ slightly from those of one piece.",
                       tc_count(run->sum->part_count).text));
}

static bool examine_new_sites(struct long_run *run)
{
    struct tc_questions *questions = &run->questions;
    bool ok = true;

    for (uint32_t i = 0; ok && i < TC_MIN(questions->to_examine.count, MOST_EXAMINED); i++)
        ok = look_near(
            run,
            tc_events_before(run->plan.events, questions->to_examine.at[i] + run->sum->origin_ns),
            examine);
    questions->to_examine.count = 0;
    return ok;
}

static bool measure_and_judge(struct long_run *run)
{
    static const struct tc_interval all = {-TC_TIME_LIMIT, TC_TIME_LIMIT};

    for (const char *doing = "analyzing";; doing = "replaying further fixes on") {
        begin_sum(run);
        if (!run_pass(run, all, (struct tc_pass){hand_over, measure, add, .doing = doing}))
            return false;
        run->has_visited = true;
        if (revise_plan(run))
            continue;
        tc_finish_sum(run->sum);
        tc_find_unexamined(run->sum);
        if (!examine_new_sites(run) || !explain_slow_steps(run))
            return false;
        uint32_t asked = run->questions.sets.count;
        judge(run);
        if (run->questions.sets.count == asked)
            return true;
    }
}

static bool analyze(struct long_run *run)
{
    struct tc_plan *plan = &run->plan;
    uint64_t events = tc_events_before(plan->events, plan->events->span.end_ns);
    jmp_buf on_failure;

    answer_for_pools(run, &on_failure);
    if (setjmp(on_failure) != 0)
        return tc_fail(plan->error, TC_NO_MEMORY);
    plan->look_events =
        TC_MIN(TC_MAX(events / LOOK_PART, SHORTEST_LOOK), longest_look(plan->threads));
    run->questions = (struct tc_questions){&run->pool, .masks = tc_pool_interner(&run->pool),
                                           .examined = tc_pool_interner(&run->pool)};
    return tc_take_first_look(plan) && foresee_questions(run) && measure_and_judge(run);
}

static struct tc_report *report_in_parts(struct tc_events *events, const struct tc_options *options,
                                         struct tc_error *error)
{
    struct long_run run = {
        {events, options, &run.pool, error, part_events(options), .threads = thread_count(options)},
        .report_pool = calloc(1, sizeof *run.report_pool)};
    struct tc_report *report = NULL;

    if (!run.report_pool) {
        tc_fail(error, TC_NO_MEMORY);
    } else if (tc_index_events(events, error) && analyze(&run)) {
        report = run.sum->report;
        run.report_pool->on_failure = NULL;
    } else {
        tc_pool_clear(run.report_pool);
        free(run.report_pool);
    }
    tc_pool_clear(&run.history.pool);
    tc_pool_clear(&run.sum_pool);
    tc_pool_clear(&run.pool);
    tc_events_free(events);
    return report;
}

struct tc_trace *tc_read_window(struct tc_events *events, const struct tc_options *options,
                                struct tc_error *error)
{
    struct tc_trace *trace = events->trace;
    struct tc_interval span = events->span, window = span;

    events->trace = NULL;
    if (!trace && !options->from_ns && !options->to_ns && !options->last_ns) {
        trace = tc_read_events(events, (struct tc_interval){-TC_TIME_LIMIT, TC_TIME_LIMIT}, error);
    } else if (!trace && tc_narrow_window(&window, options, error)) {
        /* A submission after the window shows that a wait in it is not final. */
        int64_t later_ns =
            tc_time_after(events, tc_events_before(events, window.end_ns) + TC_MARGIN_AFTER);

        trace = tc_read_events(
            events, (struct tc_interval){window.start_ns, TC_MAX(later_ns, window.end_ns)}, error);
        if (trace) {
            trace->from_ns = span.start_ns;
            trace->to_ns = span.end_ns;
        }
    }
    tc_events_free(events);
    return trace;
}

struct tc_report *tc_report_on(struct tc_events *events, const struct tc_options *options,
                               struct tc_error *error)
{
    if (tc_is_long(events, options))
        return report_in_parts(events, options, error);

    struct tc_trace *trace = tc_read_window(events, options, error);
    struct tc_analysis *analysis = trace ? tc_analyze(trace, options, error) : NULL;
    bool is_visited =
        analysis &&
        (!options->visit_part ||
         options->visit_part(
             &(struct tc_part_view){trace, analysis, 0, {0, analysis->report->window_ns}},
             options->context) ||
         tc_fail(error, TC_NO_MEMORY));
    struct tc_report *report = analysis ? tc_analysis_finish(analysis) : NULL;

    tc_trace_free(trace);
    if (is_visited)
        return report;
    tc_report_free(report);
    return NULL;
}
