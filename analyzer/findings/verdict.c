/* One sentence on what bounds the run.  */
#include <string.h>

#include "analyzer/findings/findings.h"
#include "common/format.h"
#include "common/sort.h"
#include "tracecp/location.h"
#include "tracecp/places.h"

/* Long gaps in one span, or with no span before one stack. */
struct culprit {
    int64_t ns;
    uint32_t span_name, next_call;
};

/* The innermost span that holds most of a gap, and is more than a built-in such as acquire. */
static uint32_t span_of_gap(const struct tc_graph *graph, uint32_t thread, int64_t from, int64_t to)
{
    int64_t middle = from + (to - from) / 2;
    const struct tc_stretch *inner = tc_stretch_after(&graph->prepared->innermost, thread, middle);

    for (uint32_t at = inner && inner->start_ns <= middle ? inner->tag : TC_NONE; at != TC_NONE;
         at = graph->prepared->span_parents[at]) {
        const struct tc_span *span = &graph->trace->spans.at[at];
        if (TC_MIN(span->end_ns, to) - TC_MAX(span->start_ns, from) > (to - from) / 2 &&
            tc_span_is_programs(span->kind) && tc_trace_text(graph->trace, span->name)[0] != '<')
            return span->name;
    }
    return TC_NONE;
}

static const char *describe(const struct tc_graph *graph, const struct tc_report *report,
                            const struct culprit *culprit)
{
    struct tc_pool *pool = report->pool;

    if (culprit->span_name != TC_NONE)
        return tc_pool_format(
            pool, "in %s", tc_short_name(tc_trace_text(graph->trace, culprit->span_name), 70).text);
    if (culprit->next_call == TC_NONE)
        return "after the last CUDA call";

    const struct tc_call *call = &graph->trace->calls.at[culprit->next_call];
    uint32_t op = graph->prepared->links[culprit->next_call].op;
    struct tc_place place =
        tc_place_of(graph, report, tc_locate(graph->trace, call->stack).user_frame);
    if (place.line)
        return tc_pool_format(pool, "before %s", tc_place_name(&place, 60).text);
    if (op != TC_NONE && call->role == TC_ROLE_LAUNCH)
        return tc_pool_format(
            pool, "before the launch of %s",
            tc_short_name(tc_trace_text(graph->trace, graph->trace->ops.at[op].name), 50).text);
    return tc_pool_format(pool, "before %s", tc_trace_text(graph->trace, call->name));
}

/* Returns the time in long gaps, and the culprit with most of it. */
static int64_t find_long_gaps(const struct tc_graph *graph, struct tc_pool *scratch,
                              const struct tc_scope *scope, int64_t longer_than,
                              struct culprit *worst)
{
    struct tc_map *numbers = tc_pool_map(scratch);
    TC_ARRAY(struct culprit) culprits = {0};
    int64_t total = 0;

    TC_RESERVE(scratch, culprits);
    for (uint32_t i = 1; i < graph->path.count; i++) {
        int64_t from = TC_MAX(graph->path.at[i - 1].time_ns, scope->from_ns);
        int64_t to = TC_MIN(graph->path.at[i].time_ns, scope->to_ns);
        uint32_t node = graph->path.at[i].node;

        if (to - from <= longer_than || (tc_node_kind(graph, node) != TC_NODE_CALL_START &&
                                         tc_node_kind(graph, node) != TC_NODE_MARK))
            continue;
        uint32_t call = tc_node_call(graph, node);
        const struct tc_call *next = call == TC_NONE ? NULL : &graph->trace->calls.at[call];
        uint32_t thread = next ? next->thread : graph->last_thread;
        int64_t length = to - from - tc_stretches_cover(&graph->one_offs, thread, from, to);
        uint32_t name = span_of_gap(graph, thread, from, to);
        uint64_t key =
            name != TC_NONE || !next ? tc_pair(TC_NONE, name) : tc_pair(next->name, next->stack);
        uint32_t number = tc_pool_number(scratch, numbers, key);

        if (number == culprits.count)
            TC_APPEND(scratch, culprits, (struct culprit){0, name, call});
        total += length;
        culprits.at[number].ns += length;
        if (culprits.at[number].ns > worst->ns)
            *worst = culprits.at[number];
    }
    return total;
}

static bool reaches(int64_t part, int64_t whole, int percent)
{
    return part > 0 && part >= whole / 100 * percent;
}

static int64_t device_time(const struct tc_scope *scope)
{
    int64_t total = 0;

    for (int i = 0; i < TC_CATEGORY_COUNT; i++)
        total += tc_category_is_devices(i) ? scope->by_category[i] : 0;
    return total;
}

static void blame_the_device(const struct tc_scope *scope)
{
    int64_t communication = scope->by_category[TC_CATEGORY_COMMUNICATION];
    int64_t copies = scope->by_category[TC_CATEGORY_MEMCPY];
    int64_t gpu = device_time(scope) - communication - copies;
    int64_t most = TC_MAX(gpu, TC_MAX(copies, communication));

    scope->verdict->evidence_ns = most;
    scope->verdict->bound = most == gpu      ? TC_BOUND_GPU
                            : most == copies ? TC_BOUND_COPIES
                                             : TC_BOUND_COMMUNICATION;
}

static bool blame_host_code(const struct tc_graph *graph, const struct tc_report *report,
                            struct tc_pool *scratch, const struct tc_scope *scope,
                            int64_t long_gap_ns)
{
    struct culprit culprit = {0};
    int64_t total = find_long_gaps(graph, scratch, scope, long_gap_ns, &culprit);

    if (!reaches(total, scope->net_ns, TC_HOST_CODE_PERCENT))
        return false;
    scope->verdict->bound = TC_BOUND_HOST_CODE;
    scope->verdict->evidence_ns = total;
    scope->verdict->culprit = describe(graph, report, &culprit);
    return true;
}

/* Slow calls on the path that can only have waited for device work of which there is no record. */
static int64_t unexplained_waits(const struct tc_graph *graph, const struct tc_scope *scope)
{
    int64_t total = 0;

    for (uint32_t i = 1; i < graph->path.count; i++) {
        int64_t from = TC_MAX(graph->path.at[i - 1].time_ns, scope->from_ns);
        int64_t to = TC_MIN(graph->path.at[i].time_ns, scope->to_ns);
        uint32_t node = graph->path.at[i].node;

        if (to - from <= TC_SLOW_CALL_NS ||
            tc_edge_kind(tc_edges_begin(graph, node)) != TC_EDGE_CALL)
            continue;
        const struct tc_call *call = &graph->trace->calls.at[tc_node_subject(graph, node)];
        if (tc_role_has(call->role, TC_SYNCS) || call->flags & TC_CALL_UNFINISHED ||
            !tc_device_covers(graph->trace, call->end_ns))
            total += to - from - tc_stretches_cover(&graph->one_offs, call->thread, from, to);
    }
    return total;
}

static const char *no_verdict(const struct tc_graph *graph, const struct tc_report *report,
                              const struct tc_scope *scope)
{

    if (graph->prepared->has_lost_much)
        return "too much of the GPU's work has lost its times";
    if (tc_has_device_evidence(graph->prepared))
        return tc_pool_format(
            report->pool,
            "%s of the critical path is in calls that waited for work which is not "
            "in the trace",
            tc_percent(unexplained_waits(graph, scope), scope->net_ns).text);
    return report->counts.api_calls ? "the trace has CUDA calls but no GPU events"
                                    : "the trace has no GPU events";
}

static void decide(const struct tc_graph *graph, const struct tc_report *report,
                   struct tc_pool *scratch, const struct tc_scope *scope)
{
    int64_t net = scope->net_ns;
    bool launches_are_few =
        scope->by_category[TC_CATEGORY_HOST] > graph->trace->ops.count * TC_SLOWEST_LAUNCH_NS;

    if (reaches(device_time(scope), net, TC_DEVICE_PERCENT)) {
        blame_the_device(scope);
    } else if (blame_host_code(graph, report, scratch, scope, TC_LONG_GAP_NS)) {
        return;
    } else if (reaches(scope->joint_gain_ns, net, TC_SYNCS_PERCENT)) {
        scope->verdict->bound = TC_BOUND_SYNCS;
        scope->verdict->evidence_ns = scope->joint_gain_ns;
    } else if (!reaches(unexplained_waits(graph, scope), net, TC_UNEXPLAINED_PERCENT) &&
               !(launches_are_few &&
                 blame_host_code(graph, report, scratch, scope, TC_SLOWEST_LAUNCH_NS / 2))) {
        scope->verdict->bound = TC_BOUND_LAUNCHES;
        scope->verdict->evidence_ns = net - device_time(scope);
    }
}

static const char *cause(const struct tc_report *report, const struct tc_scope *scope)
{
    struct tc_number share = tc_percent(scope->verdict->evidence_ns, scope->net_ns);
    struct tc_pool *pool = report->pool;
    int64_t gaps = scope->by_category[TC_CATEGORY_DEVICE_GAP];

    switch (scope->verdict->bound) {
    case TC_BOUND_GPU:
        if (gaps > scope->verdict->evidence_ns / 4)
            return tc_pool_format(
                pool,
                "the GPU: it is %s of the critical path, %s in gaps between queued operations",
                share.text, tc_percent(gaps, scope->net_ns).text);
        return tc_pool_format(pool, "the GPU: its work is %s of the critical path", share.text);
    case TC_BOUND_COPIES:
        return tc_pool_format(pool, "copies: they are %s of the critical path", share.text);
    case TC_BOUND_COMMUNICATION:
        return tc_pool_format(pool, "communication: collectives are %s of the critical path",
                              share.text);
    case TC_BOUND_HOST_CODE:
        return tc_pool_format(
            pool,
            "host code: long gaps between CUDA calls are %s of the critical path, most of "
            "all %s",
            share.text, scope->verdict->culprit);
    case TC_BOUND_SYNCS:
        return tc_pool_format(pool, "syncs: without the host's waits %s is up to %s shorter",
                              scope->subject, share.text);
    default:
        return tc_pool_format(
            pool, "the host's launches: issuing the work is %s of the critical path", share.text);
    }
}

/* Where the device's share is split, the largest part alone would not show why it is the bound. */
static const char *rest_of_device(const struct tc_report *report, const struct tc_scope *scope)
{
    int64_t net = scope->net_ns;

    if (!tc_bound_is_devices(scope->verdict->bound) ||
        reaches(scope->verdict->evidence_ns, net, TC_DEVICE_PERCENT))
        return "";
    return tc_pool_format(report->pool, ", and all device work %s",
                          tc_percent(device_time(scope), net).text);
}

static const char *gain_beside(const struct tc_report *report, const struct tc_scope *scope)
{
    int64_t net = scope->net_ns;

    if (scope->verdict->bound == TC_BOUND_SYNCS ||
        !reaches(scope->joint_gain_ns, net, TC_SYNCS_PERCENT / 2))
        return "";
    return tc_pool_format(report->pool, "; yet without the host's waits %s is up to %s shorter",
                          scope->subject, tc_percent(scope->joint_gain_ns, net).text);
}

static void judge(const struct tc_graph *graph, const struct tc_report *report,
                  struct tc_pool *scratch, const struct tc_scope *scope)
{
    struct tc_verdict *verdict = scope->verdict;

    verdict->evidence_ns = TC_UNKNOWN;
    if (tc_can_predict(graph->prepared))
        decide(graph, report, scratch, scope);
    bool is_bound = verdict->bound != TC_BOUND_UNKNOWN;
    verdict->reason =
        is_bound ? tc_pool_format(report->pool, "%s%s%s", cause(report, scope),
                                  rest_of_device(report, scope), gain_beside(report, scope))
                 : no_verdict(graph, report, scope);
    verdict->text = tc_pool_format(report->pool, "%s %s.",
                                   is_bound ? "Bound by" : "No verdict:", verdict->reason);
    verdict->next_step = tc_next_step(graph, report, scope);
}

static void judge_steady_steps(const struct tc_graph *graph, struct tc_report *report,
                               struct tc_pool *scratch)
{
    struct tc_steps *steps = &report->steps;
    struct tc_scope scope = {
        .subject = "a step",
        .from_ns = steps->steady_from_ns,
        .to_ns = steps->steady_to_ns,
        .net_ns = steps->net_ns,
        .joint_gain_ns = TC_MAX(steps->joint_step_gain_ns, 0) * tc_steady_count(steps),
        .top = steps->top.at,
        .top_count = steps->top.count,
        .verdict = &steps->verdict,
    };

    for (int i = 0; i < TC_CATEGORY_COUNT; i++)
        scope.by_category[i] = steps->by_category[i] * tc_steady_count(steps);
    judge(graph, report, scratch, &scope);
}

void tc_give_verdict(const struct tc_graph *graph, struct tc_report *report,
                     struct tc_pool *scratch)
{
    struct tc_scope scope = {
        .subject = "the run",
        .to_ns = report->window_ns,
        .net_ns = tc_report_net_ns(report),
        .joint_gain_ns = report->joint_gain_ns,
        .top = report->top.at,
        .top_count = report->top.count,
        .verdict = &report->verdict,
    };

    memcpy(scope.by_category, report->by_category, sizeof scope.by_category);
    judge(graph, report, scratch, &scope);
    if (report->steps.have_own_verdict)
        judge_steady_steps(graph, report, scratch);
}
