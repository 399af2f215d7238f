/*
 * The lines worth capturing in a CUDA graph. From the outermost frame it follows the line that has
 * all of the launches; then, while there are waits inside, the line that has most of them.
 */
#include "analyzer/findings/host_findings.h"
#include "analyzer/findings/stopwatch.h"

#define DEEPEST 64

/* A stack's frames that the user can read, outermost first. */
struct route {
    uint32_t frames[DEEPEST], depth;
};

struct source {
    struct route route;
    int64_t launches;
    uint32_t finding; /* of its waits, or TC_NONE */
    uint64_t steps;   /* a bit for each of the first steps in which it launches */
};

struct region {
    struct route callers;
    uint32_t first, last; /* frames of one function, below the callers */
    int64_t launches;
};

struct capture {
    struct tc_stopwatch watch;
    const struct tc_host_time *host;
    bool *doings, *stacks; /* those that the graph replaces */
};

typedef TC_ARRAY(struct source) source_list;

static struct route route_of(const struct tc_host_time *host, uint32_t stack)
{
    const struct tc_trace *trace = host->graph->trace;
    const struct tc_stack_facts *facts = tc_stack_facts(host->frames, stack);
    uint32_t inward[DEEPEST], depth = 0;
    bool is_reached = false; /* frames inside the shown ones are the launch's own */
    struct route route = {.depth = 0};

    for (; stack != TC_NONE; stack = trace->stacks.at[stack].caller) {
        uint32_t frame = trace->stacks.at[stack].frame;
        enum tc_owner owner = host->frames->of_frames[frame].owner;

        is_reached |= frame == facts->library || frame == facts->user;
        if (is_reached && trace->frames.at[frame].line &&
            (owner == TC_OWNER_USER || owner == TC_OWNER_PACKAGE))
            inward[depth++ % DEEPEST] = tc_line_of(host->frames, frame);
    }
    for (; route.depth < TC_MIN(depth, DEEPEST); route.depth++)
        route.frames[route.depth] = inward[(depth - 1 - route.depth) % DEEPEST];
    return route;
}

static bool goes_below(const struct route *route, const struct route *callers)
{
    for (uint32_t i = 0; i < callers->depth; i++)
        if (i >= route->depth || route->frames[i] != callers->frames[i])
            return false;
    return route->depth > callers->depth;
}

static bool is_same_function(const struct tc_frame *a, const struct tc_frame *b)
{
    return a->file == b->file && a->function == b->function;
}

static bool is_inside(const struct tc_trace *trace, const struct route *route,
                      const struct region *region)
{
    if (!goes_below(route, &region->callers))
        return false;
    const struct tc_frame *frame = &trace->frames.at[route->frames[region->callers.depth]];

    return is_same_function(frame, &trace->frames.at[region->first]) &&
           frame->line >= trace->frames.at[region->first].line &&
           frame->line <= trace->frames.at[region->last].line;
}

static source_list find_sources(const struct tc_host_work *work, const struct tc_site_map *sites)
{
    const struct tc_graph *graph = work->host->graph;
    uint32_t *numbers = tc_pool_indexes(work->scratch, graph->trace->stacks.count);
    source_list sources = {0};
    uint32_t mark = 0;
    uint64_t step = 1;

    TC_RESERVE(work->scratch, sources);
    for (uint32_t i = 0; i < graph->trace->calls.count; i++) {
        const struct tc_call *call = &graph->trace->calls.at[i];
        uint32_t stack = work->host->launch_stacks[i];
        bool launches = call->role == TC_ROLE_LAUNCH && tc_call_submits(call);

        if (stack == TC_NONE || (!launches && sites->of_call[i] == TC_NONE) ||
            !tc_call_is_steady(work, i))
            continue;
        for (; mark < graph->marks.times.count && graph->marks.times.at[mark] <= call->start_ns;
             mark++)
            step <<= sources.count > 0;
        if (numbers[stack] == TC_NONE) {
            numbers[stack] = sources.count;
            TC_APPEND(work->scratch, sources,
                      (struct source){route_of(work->host, stack), 0, TC_NONE, 0});
        }
        struct source *source = &sources.at[numbers[stack]];
        if (launches) {
            source->launches++;
            source->steps |= step;
        } else {
            source->finding = sites->of_call[i];
        }
    }
    return sources;
}

/* By line, of those that the callers run: whether it waits for data, as a prefetching loader does.
 */
static bool *lines_that_load(const struct tc_host_work *work, const struct route *callers)
{
    const struct tc_host_time *host = work->host;
    bool *loads = TC_NEW(work->scratch, bool, host->graph->trace->frames.count);

    for (uint32_t i = 0; i < host->doings.count; i++) {
        if (host->doings.at[i].activity != TC_ACTIVITY_DATA_LOADER)
            continue;
        struct route route = route_of(host, host->doings.at[i].stack);

        if (goes_below(&route, callers))
            loads[route.frames[callers->depth]] = true;
    }
    return loads;
}

/*
 * Makes the region all the launching lines of the function that has the busiest, and returns that.
 * A line that loads data, or runs only now and then as an evaluation does, cannot be in the graph.
 */
static uint32_t span_lines(const struct tc_host_work *work, source_list sources,
                           struct region *region, int64_t *busiest_launches)
{
    const struct tc_trace *trace = work->host->graph->trace;
    int64_t *launches = TC_NEW(work->scratch, int64_t, trace->frames.count);
    uint64_t *steps = TC_NEW(work->scratch, uint64_t, trace->frames.count);
    bool *loads = lines_that_load(work, &region->callers);
    uint32_t busiest = TC_NONE;

    for (uint32_t i = 0; i < sources.count; i++) {
        if (sources.at[i].launches == 0 || !goes_below(&sources.at[i].route, &region->callers))
            continue;
        uint32_t line = sources.at[i].route.frames[region->callers.depth];
        launches[line] += sources.at[i].launches;
        steps[line] |= sources.at[i].steps;
        if (busiest == TC_NONE || launches[line] > launches[busiest])
            busiest = line;
    }
    region->first = region->last = busiest;
    region->launches = 0;
    for (uint32_t line = 0; busiest != TC_NONE && line < trace->frames.count; line++) {
        const struct tc_frame *frames = trace->frames.at;

        if (launches[line] == 0 || !is_same_function(&frames[line], &frames[busiest]) ||
            (loads[line] && line != busiest) ||
            __builtin_popcountll(steps[line]) * 2 < __builtin_popcountll(steps[busiest]))
            continue;
        region->launches += launches[line];
        region->first = frames[line].line < frames[region->first].line ? line : region->first;
        region->last = frames[line].line > frames[region->last].line ? line : region->last;
    }
    *busiest_launches = busiest == TC_NONE ? 0 : launches[busiest];
    tc_pool_release(work->scratch, launches);
    tc_pool_release(work->scratch, steps);
    tc_pool_release(work->scratch, loads);
    return busiest;
}

static bool has_waits(const struct tc_trace *trace, source_list sources,
                      const struct region *region)
{
    for (uint32_t i = 0; i < sources.count; i++)
        if (sources.at[i].finding != TC_NONE && is_inside(trace, &sources.at[i].route, region))
            return true;
    return false;
}

static struct region choose_region(const struct tc_host_work *work, source_list sources)
{
    const struct tc_trace *trace = work->host->graph->trace;
    struct region best = {.launches = 0}, next = best;
    int64_t all = 0, most;

    for (uint32_t i = 0; i < sources.count; i++)
        all += sources.at[i].launches;
    for (uint32_t line; next.callers.depth < DEEPEST &&
                        (line = span_lines(work, sources, &next, &most)) != TC_NONE;) {
        if (next.launches * 100 < all * TC_REGION_MOST_PERCENT)
            break;
        bool is_whole = most * 100 >= all * TC_REGION_WHOLE_PERCENT;

        best = next;
        if (!is_whole &&
            (most * 100 < all * TC_REGION_MOST_PERCENT || !has_waits(trace, sources, &best)))
            break;
        best.first = best.last = line;
        best.launches = most;
        if (!is_whole && !has_waits(trace, sources, &best))
            break;
        next.callers.frames[next.callers.depth++] = line;
    }
    return best;
}

static int64_t delay_when_captured(uint32_t node, const struct tc_edge *edge, void *context)
{
    const struct capture *capture = context;
    const struct tc_graph *graph = capture->host->graph;

    if (tc_edge_kind(edge) != TC_EDGE_CALL)
        return tc_delay_without(capture->host, capture->doings, node, edge);
    uint32_t call = tc_node_subject(graph, node), stack = capture->host->launch_stacks[call];
    bool is_captured = stack != TC_NONE && capture->stacks[stack] &&
                       graph->trace->calls.at[call].role == TC_ROLE_LAUNCH;

    return tc_edge_delay(edge) - (is_captured ? tc_own_time(graph, node) : 0);
}

/* Work between the launches that is the user's own still has to be done. */
static struct tc_saving replay_captured(const struct tc_host_work *work,
                                        const struct region *region)
{
    const struct tc_host_time *host = work->host;
    const struct tc_trace *trace = host->graph->trace;
    struct capture capture = {.host = host,
                              TC_NEW(work->scratch, bool, host->doings.count),
                              TC_NEW(work->scratch, bool, trace->stacks.count)};
    bool *is_known = TC_NEW(work->scratch, bool, trace->stacks.count);

    for (uint32_t i = 0; i < trace->calls.count; i++) {
        uint32_t stack = host->launch_stacks[i];

        if (stack != TC_NONE && !is_known[stack]) {
            struct route route = route_of(host, stack);

            is_known[stack] = true;
            capture.stacks[stack] = is_inside(trace, &route, region);
        }
    }
    for (uint32_t i = 0; i < host->doings.count; i++) {
        const struct tc_doing *doing = &host->doings.at[i];
        uint32_t user = tc_stack_facts(host->frames, doing->stack)->user;
        struct route route = route_of(host, doing->stack);

        capture.doings[i] = tc_activity_may_be_work(doing->activity) &&
                            is_inside(trace, &route, region) &&
                            host->launches_at[route.frames[region->callers.depth]] &&
                            (user == TC_NONE || host->launches_at[tc_line_of(host->frames, user)]);
    }
    return tc_time_replay(&capture.watch, host->graph, work->report, delay_when_captured);
}

static void list_waits(const struct tc_host_work *work, source_list sources,
                       const struct region *region)
{
    struct tc_report *report = work->report;
    bool *is_in_region = TC_NEW(work->scratch, bool, report->findings.count);

    for (uint32_t i = 0; i < sources.count; i++)
        if (sources.at[i].finding != TC_NONE &&
            is_inside(work->host->graph->trace, &sources.at[i].route, region))
            is_in_region[sources.at[i].finding] = true;
    for (uint32_t i = 0; i < report->findings.count; i++)
        if (is_in_region[i])
            TC_APPEND(report->pool, report->graph_region.wait_sites, report->findings.at[i].site);
}

void tc_find_graph_region(const struct tc_host_work *work, const struct tc_site_map *sites)
{
    const struct tc_trace *trace = work->host->graph->trace;
    struct tc_report *report = work->report;

    /* A graph pays by being replayed, so only a loop has a region. */
    if (!tc_has_steps(&work->host->graph->marks.frame) ||
        !tc_can_predict(work->host->graph->prepared))
        return;
    source_list sources = find_sources(work, sites);
    struct region region = choose_region(work, sources);

    if (region.launches < (int64_t)work->host->graph->marks.times.count * TC_FEWEST_TO_BATCH / 2)
        return;
    struct tc_saving saving = replay_captured(work, &region);
    uint32_t caller = TC_NONE;

    for (uint32_t i = 0; i < region.callers.depth; i++)
        if (work->host->frames->of_frames[region.callers.frames[i]].owner == TC_OWNER_USER)
            caller = region.callers.frames[i];
    report->graph_region = (struct tc_graph_region){
        .site = tc_line_key(trace, region.first, report->pool),
        .place = tc_kept_place(work, region.first),
        .caller = tc_kept_place(work, caller),
        .last_line = region.last == region.first ? 0 : trace->frames.at[region.last].line,
        .launches = region.launches,
        .gain_ns = saving.run_ns,
        .steps_gain_ns = saving.steps_ns,
    };
    list_waits(work, sources, &region);
}
