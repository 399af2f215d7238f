/* What bounds the job: as for a process, the change that would give most back, by replay. */
#include "analyzer/job/joining.h"
#include "common/format.h"
#include "tracecp/report_parts.h"

struct gains {
    struct tc_job_gain host, device, copies, syncs, host_site;
    struct tc_job_gain link, imbalance, mendable; /* the last is of the imbalance */
};

struct scope {
    const char *subject;
    bool is_of_steps;
    int64_t net_ns, scale; /* the second turns `by_category` into the scope's time */
    const int64_t *by_category;
    struct tc_verdict *verdict;
};

struct cause {
    enum tc_bound bound;
    int64_t gain_ns;
};

static struct tc_job_gain gain_with(const struct tc_joining *joining, enum tc_edit which)
{
    const struct tc_joined *joined = joining->joined;
    struct tc_job_edit edit = tc_new_job_edit(joining->graph, joining->scratch);
    float *transfers = TC_NEW(joining->scratch, float, joined->kinds.count);

    for (uint32_t i = 0; which == TC_EDIT_DEVICE && i < joined->kinds.count; i++)
        transfers[i] = 1.0F / TC_SPEED_UP_PART;
    edit.transfers = transfers;
    edit.starts_together = which == TC_EDIT_FLOOR;
    tc_edit_everywhere(joining->graph, edit, which);
    return tc_replay_job(joined, edit, joining->scratch);
}

static int64_t in_scope(const struct scope *scope, struct tc_job_gain gain)
{
    return TC_MAX(scope->is_of_steps ? gain.step_ns : gain.run_ns, 0) * scope->scale;
}

static int64_t on_path(const struct scope *scope, enum tc_category category)
{
    return scope->by_category[category] * scope->scale;
}

static int64_t evidence_for(const struct scope *scope, struct cause cause)
{
    int64_t gpu = on_path(scope, TC_CATEGORY_KERNEL) + on_path(scope, TC_CATEGORY_MEMSET) +
                  on_path(scope, TC_CATEGORY_DEVICE_GAP);

    switch (cause.bound) {
    case TC_BOUND_GPU:
        return gpu;
    case TC_BOUND_COPIES:
        return on_path(scope, TC_CATEGORY_MEMCPY);
    case TC_BOUND_COMMUNICATION:
        return on_path(scope, TC_CATEGORY_COMMUNICATION);
    case TC_BOUND_HOST_CODE:
    case TC_BOUND_LAUNCHES:
        return scope->net_ns - gpu - on_path(scope, TC_CATEGORY_MEMCPY) -
               on_path(scope, TC_CATEGORY_COMMUNICATION);
    default:
        return cause.gain_ns;
    }
}

static const char *cause_text(const struct tc_joining *joining, const struct scope *scope)
{
    const struct tc_joined *joined = joining->joined;
    enum tc_bound bound = scope->verdict->bound;
    struct tc_number share = tc_percent(scope->verdict->evidence_ns, scope->net_ns);

    if (bound == TC_BOUND_SYNCS)
        return tc_pool_format(joining->pool,
                              "syncs: without the hosts' waits %s is up to %s shorter",
                              scope->subject, share.text);
    if (bound != TC_BOUND_IMBALANCE)
        return tc_pool_format(joining->pool, "%s: %s %s of the job's critical path",
                              tc_bound_label(bound),
                              bound == TC_BOUND_COMMUNICATION ? "the transfers themselves are"
                              : bound == TC_BOUND_GPU         ? "its work is"
                              : bound == TC_BOUND_COPIES      ? "they are"
                                                              : "the hosts' time is",
                              share.text);
    const struct tc_lateness *first = joined->lateness.at;
    while (!tc_is_imbalance(first))
        first++;
    return tc_pool_format(
        joining->pool, "imbalance: %s, and if all kept pace %s would be up to %s shorter",
        first->kind == TC_LATE_MOVING && first->ranks.count > 1
            ? "now one rank is late, now another"
            : tc_pool_format(joining->scratch, "the others wait for %s",
                             tc_name_some_ranks(joining, first->ranks.at, first->ranks.count)),
        scope->subject, share.text);
}

static const struct tc_verdict *leaders_verdict(const struct tc_joining *joining)
{
    const struct tc_joined *joined = joining->joined;
    const struct tc_rank *most = joined->ranks.at;

    for (uint32_t i = 0; i < joined->ranks.count; i++)
        if (joined->ranks.at[i].on_path_ns > most->on_path_ns)
            most = &joined->ranks.at[i];
    return tc_main_verdict(joining->job->reports[most->process]);
}

/* Which kind of host time it is shows on the rank that has most of the path. */
static enum tc_bound hosts_bound(const struct tc_joining *joining, const struct scope *scope)
{
    const struct tc_verdict *own = leaders_verdict(joining);

    if (own->bound == TC_BOUND_HOST_CODE || own->bound == TC_BOUND_LAUNCHES)
        return own->bound;
    return own->culprit_ns * 2 > evidence_for(scope, (struct cause){TC_BOUND_LAUNCHES, 0})
               ? TC_BOUND_HOST_CODE
               : TC_BOUND_LAUNCHES;
}

static bool loaders_set_the_pace(const struct tc_joining *joining)
{
    for (uint32_t i = 0; i < joining->job->host_sites.count; i++) {
        const struct tc_merged_host_site *merged = &joining->job->host_sites.at[i];

        if (merged->site->sets_the_pace && tc_has_own_entry(joining->joined, merged))
            return true;
    }
    return false;
}

static void judge(const struct tc_joining *joining, const struct scope *scope,
                  const struct gains *gains)
{
    struct tc_verdict *verdict = scope->verdict;
    bool is_gpus = evidence_for(scope, (struct cause){TC_BOUND_GPU, 0}) >=
                   on_path(scope, TC_CATEGORY_COMMUNICATION);
    const struct cause causes[] = {
        {is_gpus ? TC_BOUND_GPU : TC_BOUND_COMMUNICATION, in_scope(scope, gains->device)},
        {TC_BOUND_COMMUNICATION, in_scope(scope, gains->link)},
        {TC_BOUND_IMBALANCE, in_scope(scope, gains->mendable)},
        {hosts_bound(joining, scope), in_scope(scope, gains->host)},
        {TC_BOUND_HOST_CODE, in_scope(scope, gains->host_site)},
        {TC_BOUND_SYNCS, in_scope(scope, gains->syncs)},
        {TC_BOUND_COPIES, in_scope(scope, gains->copies)},
    };
    struct cause first = causes[0], second = {TC_BOUND_UNKNOWN, 0};

    for (size_t i = 1; i < TC_LENGTH(causes); i++)
        first = causes[i].gain_ns > first.gain_ns ? causes[i] : first;
    for (size_t i = 0; i < TC_LENGTH(causes); i++)
        second = causes[i].bound != first.bound && causes[i].gain_ns > second.gain_ns ? causes[i]
                                                                                      : second;
    bool is_starved = scope->is_of_steps && loaders_set_the_pace(joining);

    if (is_starved) {
        first.bound = TC_BOUND_HOST_CODE;
        second.bound = TC_BOUND_UNKNOWN;
    }
    struct cause evidence = first;

    if (first.bound == TC_BOUND_IMBALANCE)
        evidence.gain_ns = in_scope(scope, gains->imbalance);
    *verdict = (struct tc_verdict){
        .bound = first.bound,
        second.gain_ns >= first.gain_ns / 100 * TC_CLOSE_PERCENT ? second.bound : TC_BOUND_UNKNOWN,
        in_scope(scope, gains->host),
        in_scope(scope, gains->device),
        TC_MIN(evidence_for(scope, evidence), scope->net_ns),
        .next_step = leaders_verdict(joining)->bound == first.bound
                         ? leaders_verdict(joining)->next_step
                         : ""};
    verdict->reason = tc_pool_format(joining->pool, "%s%s%s%s", cause_text(joining, scope),
                                     is_starved ? TC_UNTIL_WORKERS_KEEP_UP : "",
                                     verdict->also ? "; and nearly as much by " : "",
                                     verdict->also ? tc_bound_label(verdict->also) : "");
    verdict->text = tc_pool_format(joining->pool, "Bound by %s.", verdict->reason);
}

static struct tc_job_gain best_host_site(const struct tc_joining *joining)
{
    struct tc_job_gain best = {0, 0};

    for (uint32_t i = 0; i < joining->job->host_sites.count; i++) {
        const struct tc_merged_host_site *merged = &joining->job->host_sites.at[i];

        if (!merged->site->is_launching && tc_has_own_entry(joining->joined, merged) &&
            tc_gain_that_counts(joining->joined, merged->job_gain) >
                tc_gain_that_counts(joining->joined, best))
            best = merged->job_gain;
    }
    /* Unlike a wait, code that does something rarely goes altogether. */
    return (struct tc_job_gain){best.run_ns / 2, TC_MAX(best.step_ns, 0) / 2};
}

static void add_gain(struct tc_job_gain *sum, struct tc_job_gain gain, int64_t part)
{
    sum->run_ns += gain.run_ns / part;
    sum->step_ns += TC_MAX(gain.step_ns, 0) / part;
}

/* Every host varies a little, and that too can only be lessened. */
static void add_lateness(const struct tc_joined *joined, struct gains *gains)
{
    for (uint32_t i = 0; i < joined->lateness.count; i++) {
        const struct tc_lateness *late = &joined->lateness.at[i];
        bool is_jitter = late->kind == TC_LATE_MOVING &&
                         (late->cause == TC_CAUSE_UNKNOWN || late->cause == TC_CAUSE_SLOWER_HOST);

        if (late->kind == TC_LATE_SLOW_LINK)
            add_gain(&gains->link, late->gain, 1);
        if (!tc_is_imbalance(late))
            continue;
        add_gain(&gains->imbalance, late->gain, 1);
        add_gain(&gains->mendable, late->gain, is_jitter ? TC_SPEED_UP_PART : 1);
    }
}

static void find_floors(const struct tc_joining *joining)
{
    struct tc_report *report = joining->joined->report;
    struct tc_steps *steps = &report->steps;
    struct tc_job_gain gain = gain_with(joining, TC_EDIT_FLOOR);

    report->floor_ns = report->window_ns - TC_MAX(gain.run_ns, report->joint_gain_ns);
    if (!steps->have_own_verdict)
        return;
    /* The floor's replay leaves out the tracer's overhead too, which a mean step is without. */
    int64_t gross = (steps->steady_to_ns - steps->steady_from_ns) / tc_steady_count(steps);

    steps->mean_floor_ns =
        TC_MAX(TC_MIN(gross - gain.step_ns, steps->mean_step_ns - steps->joint_step_gain_ns), 0);
    steps->floor_ns = TC_MIN(steps->mean_floor_ns, steps->step_ns);
}

void tc_judge_job(struct tc_joining *joining)
{
    struct tc_report *report = joining->joined->report;
    struct tc_steps *steps = &report->steps;

    if (!tc_report_has_gains(report)) {
        report->verdict = steps->verdict =
            (struct tc_verdict){.host_gain_ns = TC_UNKNOWN,
                                TC_UNKNOWN,
                                TC_UNKNOWN,
                                .reason = "the job cannot be replayed without all its ranks",
                                "No verdict: the job cannot be replayed without all its ranks.",
                                ""};
        return;
    }
    struct gains gains = {gain_with(joining, TC_EDIT_HOST),
                          gain_with(joining, TC_EDIT_DEVICE),
                          gain_with(joining, TC_EDIT_COPIES),
                          {report->joint_gain_ns, steps->joint_step_gain_ns},
                          .host_site = best_host_site(joining)};

    add_lateness(joining->joined, &gains);
    find_floors(joining);
    judge(joining,
          &(struct scope){"the job", false, tc_report_net_ns(report), 1, report->by_category,
                          &report->verdict},
          &gains);
    if (steps->have_own_verdict)
        judge(joining,
              &(struct scope){"a step", true, steps->net_ns, tc_steady_count(steps),
                              steps->by_category, &steps->verdict},
              &gains);
}
