/* What bounds the run: the change that would give most back, by replay. */
#include "analyzer/findings/verdict.h"

#include <string.h>

#include "tracecp/places.h"

struct cause {
    enum tc_bound bound;
    int64_t gain_ns;
};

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

static const char *no_verdict(const struct tc_report *report, const struct tc_scope *scope)
{
    const struct tc_causes *causes = &scope->verdict->causes;

    if (causes->has_lost_much)
        return "too much of the GPU's work has lost its times";
    if (report->evidence != TC_EVIDENCE_HOST_ONLY)
        return tc_pool_format(report->pool,
                              "%s of the critical path is in calls that waited for work which is "
                              "not in the trace",
                              tc_percent(causes->unexplained_ns, scope->net_ns).text);
    return report->counts.api_calls ? "the trace has CUDA calls but no GPU events"
                                    : "the trace has no GPU events";
}

static int64_t in_scope(const struct tc_scope *scope, int64_t run_ns, int64_t steps_ns)
{
    return scope->is_of_steps ? steps_ns : run_ns;
}

/* Work and sleep are what the program asked for. Time lost to anything else can go entirely. */
static bool is_avoidable(const struct tc_host_site *site)
{
    return !tc_activity_may_be_work(site->activity) && site->activity != TC_ACTIVITY_SLEEPING;
}

static const char *culprit_of(const struct tc_report *report, const struct tc_host_site *site)
{
    if (tc_activity_may_be_work(site->activity) && site->place.line && site->place.function &&
        site->place.function[0] != '<' && !tc_is_place(&site->library))
        return tc_pool_format(report->pool, "in %s, at %s",
                              tc_short_name(site->place.function, 40).text,
                              tc_host_where(site, 36).text);
    const char *where = tc_pool_format(report->pool, "%s %s", site->place.line ? "at" : "in",
                                       tc_host_where(site, 50).text);

    if (site->activity == TC_ACTIVITY_UNKNOWN)
        return where;
    return tc_pool_format(report->pool, "%s %s", tc_activity_label(site->activity), where);
}

/* The host's own code, as against the cost of launching. Returns what removing a part would give.
 */
static int64_t find_culprit(const struct tc_report *report, const struct tc_scope *scope)
{
    struct tc_verdict *verdict = scope->verdict;
    const struct tc_host_site *longest = NULL;
    int64_t total = 0, most = 0;

    for (uint32_t i = 0; i < report->host_sites.count; i++) {
        const struct tc_host_site *site = &report->host_sites.at[i];
        int64_t time = in_scope(scope, site->on_path_ns, site->steps_on_path_ns);

        if (site->is_launching || site->is_idle || !site->has_name)
            continue;
        total += time;
        if (time > most) {
            most = time;
            longest = site;
        }
    }
    verdict->culprit = verdict->causes.gap_place;
    verdict->culprit_ns = TC_MAX(verdict->causes.long_gaps_ns, total);
    if (!longest || total * 2 < verdict->culprit_ns)
        return 0;
    verdict->culprit = culprit_of(report, longest);
    return is_avoidable(longest) ? in_scope(scope, longest->gain_ns, longest->steps_gain_ns) : 0;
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

static void decide(const struct tc_report *report, const struct tc_scope *scope)
{
    struct tc_verdict *verdict = scope->verdict;
    int64_t host_ns = scope->net_ns - device_time(scope);
    int64_t avoidable_ns = find_culprit(report, scope), gaps_ns = verdict->culprit_ns;

    verdict->host_gain_ns = verdict->causes.host_gain_ns;
    /* A host can wait for the device unseen. Near the floor, only the device has more to give. */
    int64_t beyond_host =
        scope->floor_ns == TC_UNKNOWN
            ? 0
            : scope->net_ns / TC_SPEED_UP_PART - TC_MAX(scope->net_ns - scope->floor_ns, 0);
    verdict->device_gain_ns = TC_MAX(verdict->causes.device_gain_ns, beyond_host);
    struct cause host = {gaps_ns * 2 > host_ns ? TC_BOUND_HOST_CODE : TC_BOUND_LAUNCHES,
                         verdict->host_gain_ns};
    const struct tc_stall *stall = report->stalls.at;
    int64_t stall_ns = stall ? in_scope(scope, stall->gain_ns, stall->steps_gain_ns) : 0;

    const struct tc_graph_region *region = &report->graph_region;

    if (avoidable_ns > host.gain_ns) {
        host.gain_ns = avoidable_ns;
        if (avoidable_ns > in_scope(scope, region->gain_ns, region->steps_gain_ns))
            host.bound = TC_BOUND_HOST_CODE;
    }
    verdict->is_stalled = stall && stall_ns > host.gain_ns;
    if (verdict->is_stalled) {
        host = (struct cause){TC_BOUND_HOST_CODE, gaps_ns = stall_ns};
        verdict->culprit = stall->place.line
                               ? tc_pool_format(report->pool, "in %s at %s", stall->api,
                                                tc_brief_place(&stall->place, 36).text)
                               : tc_pool_format(report->pool, "in %s", stall->api);
    }
    const struct cause causes[] = {
        {largest_on_device(scope), verdict->device_gain_ns},
        host,
        {TC_BOUND_SYNCS, (scope->joint_gain_ns + scope->joint_gain_low_ns) / 2},
        {TC_BOUND_COPIES, verdict->causes.copies_gain_ns},
    };
    choose_causes(verdict, causes, TC_LENGTH(causes));
    if (verdict->bound == TC_BOUND_LAUNCHES &&
        reaches(verdict->causes.unexplained_ns, scope->net_ns, TC_UNEXPLAINED_PERCENT))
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
    bool is_uncertain =
        reaches(scope->joint_gain_ns - scope->joint_gain_low_ns, scope->net_ns, TC_NOTABLE_PERCENT);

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
        return tc_pool_format(pool, "communication: %s are %s of the critical path",
                              tc_waits_for_signals(scope)
                                  ? "waits for signals from outside the trace"
                                  : "collectives",
                              share.text);
    case TC_BOUND_HOST_CODE:
        if (verdict->is_stalled)
            return tc_pool_format(pool, "host code: without the stalls %s %s is up to %s shorter",
                                  verdict->culprit, scope->subject, share.text);
        return tc_pool_format(pool, "host code: %sit is %s of the critical path, most of all %s",
                              reaches(scope->by_category[TC_CATEGORY_HOST] - verdict->evidence_ns,
                                      scope->net_ns, TC_NOTABLE_PERCENT)
                                  ? "apart from launching, "
                                  : "",
                              share.text, verdict->culprit);
    case TC_BOUND_SYNCS:
        return tc_pool_format(pool, "syncs: %s", without_waits(report, scope));
    default:
        if (reaches(verdict->culprit_ns, scope->net_ns, TC_NOTABLE_PERCENT))
            return tc_pool_format(
                pool,
                "the host's launches: issuing the work is %s of the critical path, and other host "
                "code %s",
                tc_percent(verdict->evidence_ns - verdict->culprit_ns, scope->net_ns).text,
                tc_percent(verdict->culprit_ns, scope->net_ns).text);
        return tc_pool_format(
            pool, "the host's launches: issuing the work is %s of the critical path", share.text);
    }
}

static const char *second_cause(const struct tc_report *report, const struct tc_scope *scope)
{
    const struct tc_verdict *verdict = scope->verdict;

    if (verdict->bound != TC_BOUND_SYNCS &&
        (verdict->also == TC_BOUND_SYNCS ||
         reaches(scope->joint_gain_ns, scope->net_ns, TC_NOTABLE_PERCENT)))
        return tc_pool_format(report->pool, "; yet %s", without_waits(report, scope));
    if (verdict->also == TC_BOUND_UNKNOWN && verdict->bound == TC_BOUND_SYNCS &&
        verdict->culprit_ns > scope->joint_gain_ns * 2)
        return tc_pool_format(
            report->pool, "; yet %s of the critical path is host code, most of all %s",
            tc_percent(verdict->culprit_ns, scope->net_ns).text, verdict->culprit);
    if (verdict->also == TC_BOUND_UNKNOWN)
        return "";
    if (verdict->also == TC_BOUND_HOST_CODE)
        return tc_pool_format(report->pool, "; and nearly as much by host code, most of all %s",
                              verdict->culprit);
    return tc_pool_format(report->pool, "; and nearly as much by %s",
                          tc_bound_label(verdict->also));
}

/* A replay takes the loader's workers to keep up with any change, so its gains cannot decide. */
static const char *blame_loader(const struct tc_report *report, const struct tc_scope *scope)
{
    const struct tc_host_site *site = report->host_sites.at;
    struct tc_verdict *verdict = scope->verdict;

    verdict->bound = TC_BOUND_HOST_CODE;
    verdict->also = TC_BOUND_UNKNOWN;
    verdict->is_stalled = false;
    verdict->culprit = culprit_of(report, site);
    verdict->evidence_ns = verdict->culprit_ns = site->steps_on_path_ns;
    return tc_pool_format(report->pool,
                          "host code: %s is %s of the critical path" TC_UNTIL_WORKERS_KEEP_UP,
                          verdict->culprit, tc_percent(verdict->evidence_ns, scope->net_ns).text);
}

static void judge(const struct tc_report *report, const struct tc_scope *scope)
{
    struct tc_verdict *verdict = scope->verdict;

    verdict->evidence_ns = verdict->host_gain_ns = verdict->device_gain_ns = TC_UNKNOWN;
    if (tc_report_has_gains(report))
        decide(report, scope);
    if (verdict->bound == TC_BOUND_UNKNOWN)
        verdict->reason = no_verdict(report, scope);
    else if (scope->is_of_steps && report->host_sites.count > 0 &&
             report->host_sites.at[0].sets_the_pace)
        verdict->reason = blame_loader(report, scope);
    else
        verdict->reason = tc_pool_format(report->pool, "%s%s", cause_text(report, scope),
                                         second_cause(report, scope));
    verdict->text = tc_pool_format(
        report->pool, "%s %s.",
        verdict->bound != TC_BOUND_UNKNOWN ? "Bound by" : "No verdict:", verdict->reason);
    verdict->next_step = tc_next_step(report, scope);
}

static void judge_steady_steps(struct tc_report *report)
{
    struct tc_steps *steps = &report->steps;
    int64_t count = tc_steady_count(steps), gain = TC_MAX(steps->joint_step_gain_ns, 0) * count;
    struct tc_scope scope = {
        .subject = "a step",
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
    judge(report, &scope);
}

void tc_give_verdict(struct tc_report *report)
{
    struct tc_scope scope = {
        .subject = "the run",
        .net_ns = tc_report_net_ns(report),
        .joint_gain_ns = report->joint_gain_ns,
        .joint_gain_low_ns = report->joint_gain_low_ns,
        .floor_ns = report->floor_ns,
        .top = report->top.at,
        .top_count = report->top.count,
        .verdict = &report->verdict,
    };

    memcpy(scope.by_category, report->by_category, sizeof scope.by_category);
    judge(report, &scope);
    if (report->steps.have_own_verdict)
        judge_steady_steps(report);
}
