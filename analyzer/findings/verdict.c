/*
 * What bounds the run: the change that would give most back, by replay. Waits and copies can go
 * entirely. The host's and the GPU's work cannot, so each is made shorter by the same share.
 */
#include <string.h>

#include "analyzer/findings/findings.h"
#include "analyzer/findings/stopwatch.h"
#include "common/format.h"

struct speed_up {
    struct tc_stopwatch watch;
    bool of_host, of_device, without_copies;
};

struct savings {
    struct tc_saving host, device, copies;
};

struct cause {
    enum tc_bound bound;
    int64_t gain_ns;
};

static int64_t delay_when_faster(uint32_t node, const struct tc_edge *edge, void *context)
{
    const struct speed_up *speed_up = context;
    const struct tc_graph *graph = speed_up->watch.graph;
    enum tc_edge_kind kind = tc_edge_kind(edge);
    int64_t delay = tc_edge_delay(edge);

    if (speed_up->without_copies)
        return kind == TC_EDGE_STAGING ||
                       (kind == TC_EDGE_RUN &&
                        graph->trace->ops.at[tc_node_subject(graph, node)].kind == TC_OP_MEMCPY)
                   ? 0
                   : delay;
    bool is_devices = tc_edge_is_devices(kind) || kind == TC_EDGE_STAGING;
    if (delay <= 0 || !(is_devices ? speed_up->of_device : speed_up->of_host))
        return delay;
    uint32_t call = is_devices || delay < TC_SLOW_CALL_NS ? TC_NONE : tc_node_call(graph, node);
    int64_t end = call == TC_NONE ? 0 : tc_node_time(graph, node);
    int64_t once = call == TC_NONE
                       ? 0
                       : tc_stretches_cover(&graph->one_offs, graph->trace->calls.at[call].thread,
                                            end - delay, end);
    return delay - (delay - once) / TC_SPEED_UP_PART;
}

static struct tc_saving saving_with(const struct tc_graph *graph, const struct tc_report *report,
                                    struct speed_up speed_up)
{
    return tc_time_replay(&speed_up.watch, graph, report, delay_when_faster);
}

static struct savings try_speed_ups(const struct tc_graph *graph, const struct tc_report *report)
{
    struct savings savings = {saving_with(graph, report, (struct speed_up){.of_host = true}),
                              .device =
                                  saving_with(graph, report, (struct speed_up){.of_device = true})};

    if (report->by_category[TC_CATEGORY_MEMCPY] > tc_worthwhile_ns(report) ||
        report->steps.by_category[TC_CATEGORY_MEMCPY] >
            report->steps.mean_step_ns / TC_WORTHWHILE_PART)
        savings.copies = saving_with(graph, report, (struct speed_up){.without_copies = true});
    return savings;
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

static int64_t gpu_time(const struct tc_scope *scope)
{
    return device_time(scope) - scope->by_category[TC_CATEGORY_COMMUNICATION] -
           scope->by_category[TC_CATEGORY_MEMCPY];
}

static enum tc_bound largest_on_device(const struct tc_scope *scope)
{
    int64_t copies = scope->by_category[TC_CATEGORY_MEMCPY],
            communication = scope->by_category[TC_CATEGORY_COMMUNICATION];

    if (gpu_time(scope) >= TC_MAX(copies, communication))
        return TC_BOUND_GPU;
    return copies >= communication ? TC_BOUND_COPIES : TC_BOUND_COMMUNICATION;
}

/* Slow calls on the path that can only have waited for device work of which there is no record. */
static int64_t unexplained_waits(const struct tc_graph *graph, const struct tc_scope *scope)
{
    int64_t total = 0;

    for (uint32_t i = 1; i < graph->path.count; i++) {
        int64_t from = TC_MAX(graph->path.at[i - 1].time_ns, scope->within.start_ns);
        int64_t to = TC_MIN(graph->path.at[i].time_ns, scope->within.end_ns);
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

static int64_t in_scope(const struct tc_scope *scope, struct tc_saving saving)
{
    return scope->is_of_steps ? saving.steps_ns : saving.run_ns;
}

static void choose_causes(struct tc_verdict *verdict, const struct cause *causes, size_t count)
{
    const struct cause *first = causes, *second = NULL;

    for (size_t i = 1; i < count; i++)
        if (causes[i].gain_ns > first->gain_ns)
            first = &causes[i];
    for (size_t i = 0; i < count; i++)
        if (causes[i].bound != first->bound && (!second || causes[i].gain_ns > second->gain_ns))
            second = &causes[i];
    verdict->bound = first->bound;
    if (second && reaches(second->gain_ns, first->gain_ns, TC_CLOSE_PERCENT))
        verdict->also = second->bound;
}

static void decide(const struct tc_graph *graph, const struct tc_report *report,
                   const struct tc_scope *scope, const struct savings *savings)
{
    struct tc_verdict *verdict = scope->verdict;
    int64_t host_ns = scope->net_ns - device_time(scope);
    int64_t gaps_ns = tc_find_long_gaps(graph, report, scope->within, &verdict->culprit);

    verdict->host_gain_ns = in_scope(scope, savings->host);
    /* A host can wait for the device unseen. Near the floor, only the device has more to give. */
    int64_t beyond_host =
        scope->floor_ns == TC_UNKNOWN
            ? 0
            : scope->net_ns / TC_SPEED_UP_PART - TC_MAX(scope->net_ns - scope->floor_ns, 0);
    verdict->device_gain_ns = TC_MAX(in_scope(scope, savings->device), beyond_host);
    struct cause host = {gaps_ns * 2 > host_ns ? TC_BOUND_HOST_CODE : TC_BOUND_LAUNCHES,
                         verdict->host_gain_ns};
    const struct tc_stall *stall = report->stalls.at;
    int64_t stall_ns =
        stall ? in_scope(scope, (struct tc_saving){stall->gain_ns, stall->steps_gain_ns}) : 0;

    verdict->is_stalled = stall && stall_ns > host.gain_ns;
    if (verdict->is_stalled) {
        host = (struct cause){TC_BOUND_HOST_CODE, gaps_ns = stall_ns};
        verdict->culprit = tc_pool_format(report->pool, "in %s", stall->api);
    }
    const struct cause causes[] = {
        {largest_on_device(scope), verdict->device_gain_ns},
        host,
        {TC_BOUND_SYNCS, (scope->joint_gain_ns + scope->joint_gain_low_ns) / 2},
        {TC_BOUND_COPIES, in_scope(scope, savings->copies)},
    };
    choose_causes(verdict, causes, TC_LENGTH(causes));
    if (verdict->bound == TC_BOUND_LAUNCHES &&
        reaches(unexplained_waits(graph, scope), scope->net_ns, TC_UNEXPLAINED_PERCENT))
        verdict->bound = verdict->also = TC_BOUND_UNKNOWN;

    const int64_t evidence[] = {[TC_BOUND_UNKNOWN] = TC_UNKNOWN,
                                [TC_BOUND_GPU] = gpu_time(scope),
                                [TC_BOUND_COPIES] = scope->by_category[TC_CATEGORY_MEMCPY],
                                [TC_BOUND_COMMUNICATION] =
                                    scope->by_category[TC_CATEGORY_COMMUNICATION],
                                [TC_BOUND_HOST_CODE] = gaps_ns,
                                [TC_BOUND_SYNCS] = scope->joint_gain_ns,
                                [TC_BOUND_LAUNCHES] = host_ns};
    verdict->evidence_ns = evidence[verdict->bound];
    verdict->culprit_ns = gaps_ns;
}

static const char *without_waits(const struct tc_report *report, const struct tc_scope *scope)
{
    bool is_uncertain = reaches(scope->joint_gain_ns - scope->joint_gain_low_ns, scope->net_ns,
                                TC_NOTABLE_SYNCS_PERCENT);

    return tc_pool_format(
        report->pool, "without the host's waits %s is %s to %s shorter", scope->subject,
        is_uncertain ? tc_percent(scope->joint_gain_low_ns, scope->net_ns).text : "up",
        tc_percent(scope->joint_gain_ns, scope->net_ns).text);
}

static const char *cause_text(const struct tc_report *report, const struct tc_scope *scope)
{
    const struct tc_verdict *verdict = scope->verdict;
    struct tc_number share = tc_percent(verdict->evidence_ns, scope->net_ns);
    struct tc_pool *pool = report->pool;
    int64_t gaps = scope->by_category[TC_CATEGORY_DEVICE_GAP];

    if (tc_bound_is_devices(verdict->bound) && device_time(scope) * 2 < scope->net_ns &&
        scope->floor_ns > device_time(scope) * 2)
        return tc_pool_format(
            pool, "%s: with a host that cost nothing, %s of the time would remain",
            tc_bound_label(verdict->bound),
            tc_percent(TC_MIN(scope->floor_ns, scope->net_ns), scope->net_ns).text);
    switch (verdict->bound) {
    case TC_BOUND_GPU:
        if (gaps > verdict->evidence_ns / 4)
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
        if (verdict->is_stalled)
            return tc_pool_format(pool, "host code: without the stalls %s %s is up to %s shorter",
                                  verdict->culprit, scope->subject, share.text);
        return tc_pool_format(
            pool,
            "host code: long gaps between CUDA calls are %s of the critical path, most of "
            "all %s",
            share.text, verdict->culprit);
    case TC_BOUND_SYNCS:
        return tc_pool_format(pool, "syncs: %s", without_waits(report, scope));
    default:
        return tc_pool_format(
            pool, "the host's launches: issuing the work is %s of the critical path", share.text);
    }
}

static const char *second_cause(const struct tc_report *report, const struct tc_scope *scope)
{
    const struct tc_verdict *verdict = scope->verdict;

    if (verdict->bound != TC_BOUND_SYNCS &&
        (verdict->also == TC_BOUND_SYNCS ||
         reaches(scope->joint_gain_ns, scope->net_ns, TC_NOTABLE_SYNCS_PERCENT)))
        return tc_pool_format(report->pool, "; yet %s", without_waits(report, scope));
    if (verdict->also == TC_BOUND_UNKNOWN && verdict->bound == TC_BOUND_SYNCS &&
        verdict->culprit_ns > scope->joint_gain_ns * 2)
        return tc_pool_format(
            report->pool, "; yet %s of the critical path is host code, most of all %s",
            tc_percent(verdict->culprit_ns, scope->net_ns).text, verdict->culprit);
    if (verdict->also == TC_BOUND_UNKNOWN)
        return "";
    if (verdict->also == TC_BOUND_HOST_CODE)
        return tc_pool_format(report->pool, "; and nearly as much by host code %s",
                              verdict->culprit);
    return tc_pool_format(report->pool, "; and nearly as much by %s",
                          tc_bound_label(verdict->also));
}

static void judge(const struct tc_graph *graph, const struct tc_report *report,
                  const struct tc_scope *scope, const struct savings *savings)
{
    struct tc_verdict *verdict = scope->verdict;

    verdict->evidence_ns = verdict->host_gain_ns = verdict->device_gain_ns = TC_UNKNOWN;
    if (tc_can_predict(graph->prepared))
        decide(graph, report, scope, savings);
    bool is_bound = verdict->bound != TC_BOUND_UNKNOWN;
    verdict->reason = is_bound ? tc_pool_format(report->pool, "%s%s", cause_text(report, scope),
                                                second_cause(report, scope))
                               : no_verdict(graph, report, scope);
    verdict->text = tc_pool_format(report->pool, "%s %s.",
                                   is_bound ? "Bound by" : "No verdict:", verdict->reason);
    verdict->next_step = tc_next_step(graph, report, scope);
}

static void judge_steady_steps(const struct tc_graph *graph, struct tc_report *report,
                               const struct savings *savings)
{
    struct tc_steps *steps = &report->steps;
    int64_t count = tc_steady_count(steps), gain = TC_MAX(steps->joint_step_gain_ns, 0) * count;
    struct tc_scope scope = {
        .subject = "a step",
        .within = {steps->steady_from_ns, steps->steady_to_ns},
        .net_ns = steps->net_ns,
        .joint_gain_ns = gain,
        .joint_gain_low_ns = TC_MAX(gain - (report->joint_gain_ns - report->joint_gain_low_ns), 0),
        .floor_ns = steps->mean_floor_ns == TC_UNKNOWN ? TC_UNKNOWN : steps->mean_floor_ns * count,
        .is_of_steps = true,
        .top = steps->top.at,
        .top_count = steps->top.count,
        .verdict = &steps->verdict,
    };

    for (int i = 0; i < TC_CATEGORY_COUNT; i++)
        scope.by_category[i] = steps->by_category[i] * count;
    judge(graph, report, &scope, savings);
}

void tc_give_verdict(const struct tc_graph *graph, struct tc_report *report)
{
    struct savings savings =
        tc_can_predict(graph->prepared) ? try_speed_ups(graph, report) : (struct savings){0};
    struct tc_scope scope = {
        .subject = "the run",
        .within = {0, report->window_ns},
        .net_ns = tc_report_net_ns(report),
        .joint_gain_ns = report->joint_gain_ns,
        .joint_gain_low_ns = report->joint_gain_low_ns,
        .floor_ns = report->floor_ns,
        .top = report->top.at,
        .top_count = report->top.count,
        .verdict = &report->verdict,
    };

    memcpy(scope.by_category, report->by_category, sizeof scope.by_category);
    judge(graph, report, &scope, &savings);
    if (report->steps.have_own_verdict)
        judge_steady_steps(graph, report, &savings);
}
