/* Orders the fixes by gain, and the findings by their fixes. */
#include <string.h>

#include "analyzer/findings/findings.h"
#include "common/sort.h"

#define MOST_FIXES_TIMED_BY_STEP 8

struct candidate {
    uint32_t index, leader;
    struct tc_finding finding;
};

struct group {
    struct tc_fix fix;
    const struct tc_finding *most_blocked;
    int64_t steps_gain_ns; /* in all the steady steps */
};

static bool in_group(const struct tc_scenario *scenario, uint32_t site, const void *leaders)
{
    return ((const uint32_t *)leaders)[site] == scenario->a;
}

static int by_blocked_time(const struct tc_finding *a, const struct tc_finding *b)
{
    return a->blocked_ns != b->blocked_ns ? TC_ORDER(b->blocked_ns, a->blocked_ns)
                                          : tc_compare_text(a->site, b->site);
}

static int most_valuable_first(const void *left, const void *right, void *context)
{
    const struct candidate *a = left, *b = right;
    const struct group *of_a = (struct group *)context + a->leader,
                       *of_b = (struct group *)context + b->leader;

    if (of_a == of_b)
        return by_blocked_time(&a->finding, &b->finding);
    if (a->finding.accepted != b->finding.accepted)
        return a->finding.accepted ? 1 : -1;
    if (of_a->fix.pays_in_steps != of_b->fix.pays_in_steps)
        return of_a->fix.pays_in_steps ? -1 : 1;
    if (of_a->fix.gain_ns != of_b->fix.gain_ns)
        return TC_ORDER(of_b->fix.gain_ns, of_a->fix.gain_ns);
    return by_blocked_time(of_a->most_blocked, of_b->most_blocked);
}

/* By leader. */
static struct group *value_groups(const struct tc_tally *tally, const uint32_t *leaders)
{
    const struct tc_report *report = tally->report;
    struct group *groups = TC_NEW(tally->pool, struct group, report->findings.count);
    TC_ARRAY(struct tc_scenario) replays = {0};

    for (uint32_t i = 0; i < report->findings.count; i++) {
        const struct tc_finding *finding = &report->findings.at[i];
        struct group *group = &groups[leaders[i]];

        if (group->fix.count++ == 0 || by_blocked_time(finding, group->most_blocked) < 0)
            group->most_blocked = finding;
        group->fix.step_gain_ns = group->fix.step_gain_low_ns = TC_UNKNOWN;
        group->fix.gain_ns = finding->gain_ns;
        group->fix.gain_low_ns = finding->gain_low_ns;
        group->steps_gain_ns = tally->of_sites.at[i].steps_gain_ns;
    }
    for (uint32_t i = 0; i < report->findings.count; i++) {
        struct group *group = &groups[i];

        if (group->fix.count > 1 && tally->sites) {
            TC_APPEND(tally->pool, replays,
                      (struct tc_scenario){in_group, i, .window_ns = &group->fix.gain_ns,
                                           &group->steps_gain_ns});
            TC_APPEND(
                tally->pool, replays,
                (struct tc_scenario){in_group, i, .is_at_worst = true, &group->fix.gain_low_ns});
        } else if (group->fix.count > 1) {
            struct tc_set_gain gain = tc_gain_from_parts(tally, leaders, i);

            group->fix.gain_ns = gain.ns;
            group->fix.gain_low_ns = gain.low_ns;
            group->steps_gain_ns = gain.steps_ns;
        }
    }
    if (replays.count > 0)
        tc_replay_scenarios(tally->sites, replays.at, replays.count, leaders, tally->pool);
    for (uint32_t i = 0; i < replays.count; i++)
        *replays.at[i].window_ns = report->window_ns - *replays.at[i].window_ns;
    return groups;
}

/* A free that never met pending work, and would not even with the rest fixed, is just a free. */
static bool is_harmless(const struct tc_report *report, const struct tc_finding *finding,
                        const struct group *group)
{
    int64_t cost = finding->potential_ns == TC_UNKNOWN
                       ? finding->blocked_ns
                       : TC_MAX(finding->potential_ns, finding->gain_ns);

    return finding->kind == TC_IMPLICIT_SYNC && finding->idle_count == finding->count &&
           !finding->unfinished && group->fix.count == 1 &&
           cost < tc_worthwhile_for(report, finding) / 2;
}

static bool is_minor_wait(const struct tc_report *report, const struct tc_finding *finding,
                          const struct group *group)
{
    return group->fix.gain_ns < tc_worthwhile_for(report, group->most_blocked) &&
           tc_is_steady(report, group->most_blocked) == report->steps.have_own_verdict &&
           !finding->accepted && finding->final_count < finding->count &&
           !is_harmless(report, finding, group) &&
           (finding->gain_ns != 0 || finding->potential_ns != 0);
}

/* A sync after each of a hundred kernels: no site is worth fixing, but all of them are one fix. */
static struct group *gather_minor_waits(const struct tc_tally *tally, uint32_t *leaders,
                                        struct group *groups)
{
    const struct tc_report *report = tally->report;
    int64_t whole =
        report->steps.have_own_verdict ? report->steps.net_ns : tc_report_net_ns(report);
    int64_t enough = TC_MAX(whole / TC_MINOR_WAITS_PART, TC_SHORTEST_WORTHWHILE_NS);
    uint32_t count = report->findings.count, first = TC_NONE, members = 0;
    uint32_t *gathered = TC_NEW(tally->pool, uint32_t, count);

    for (uint32_t i = 0; i < count; i++) {
        bool joins = is_minor_wait(report, &report->findings.at[i], &groups[leaders[i]]);
        first = joins && first == TC_NONE ? leaders[i] : first;
        gathered[i] = joins ? first : leaders[i];
        members += joins;
    }
    if (members < 2 || report->joint_gain_ns < enough)
        return groups;
    struct group *revalued = value_groups(tally, gathered);
    if (revalued[first].fix.gain_ns < enough)
        return groups;
    memcpy(leaders, gathered, count * sizeof *leaders);
    return revalued;
}

static uint32_t best_not_timed(const struct tc_report *report, const struct group *groups)
{
    uint32_t best = TC_NONE;

    for (uint32_t i = 0; i < report->findings.count; i++) {
        const struct group *group = &groups[i];
        if (group->fix.count > 0 && group->fix.step_gain_ns == TC_UNKNOWN &&
            tc_is_steady(report, group->most_blocked) &&
            group->fix.gain_ns >= tc_worthwhile_for(report, group->most_blocked) &&
            (best == TC_NONE || group->fix.gain_ns > groups[best].fix.gain_ns))
            best = i;
    }
    return best;
}

static void time_by_step(const struct tc_tally *tally, struct group *groups)
{
    struct tc_report *report = tally->report;
    int64_t steps = tc_steady_count(&report->steps);

    if (!report->steps.have_own_verdict || report->joint_gain_ns == TC_UNKNOWN)
        return;
    report->steps.joint_step_gain_ns =
        TC_MIN(tc_steps_saving(report, tally->joint_steps_gain_ns), report->joint_gain_ns) / steps;
    for (int i = 0; i < MOST_FIXES_TIMED_BY_STEP; i++) {
        uint32_t leader = best_not_timed(report, groups);
        if (leader == TC_NONE)
            return;
        struct group *group = &groups[leader];
        struct tc_fix *fix = &group->fix;

        fix->step_gain_ns = TC_MIN(tc_steps_saving(report, group->steps_gain_ns) / steps,
                                   TC_MIN(fix->gain_ns / steps, report->steps.joint_step_gain_ns));
        /* The low end assumes the worst: that all the waiting for peers and loaders is in steps. */
        fix->step_gain_low_ns =
            TC_MAX(fix->step_gain_ns - (fix->gain_ns - fix->gain_low_ns) / steps, 0);
        group->fix.pays_in_steps =
            fix->step_gain_ns * steps >= tc_worthwhile_for(report, group->most_blocked);
    }
}

static void renumber_sites(struct tc_site_map *sites, const uint32_t *new_index, uint32_t count)
{
    sites->count = count;
    for (uint32_t i = 0; i < sites->graph->trace->calls.count; i++)
        if (sites->of_call[i] != TC_NONE)
            sites->of_call[i] = new_index[sites->of_call[i]];
}

void tc_rank_fixes(struct tc_tally *tally, uint32_t *leaders)
{
    struct tc_report *report = tally->report;
    uint32_t count = report->findings.count, last_leader = TC_NONE;
    struct group *groups = gather_minor_waits(tally, leaders, value_groups(tally, leaders));
    struct candidate *ranked = TC_NEW(tally->pool, struct candidate, count);
    uint32_t *new_index = tc_pool_indexes(tally->pool, count);

    time_by_step(tally, groups);
    for (uint32_t i = 0; i < count; i++)
        ranked[i] = (struct candidate){i, leaders[i], report->findings.at[i]};
    tc_sort(ranked, count, sizeof *ranked, most_valuable_first, groups);

    report->findings.count = 0;
    for (uint32_t i = 0; i < count; i++) {
        struct tc_finding *finding = &ranked[i].finding;
        struct tc_fix fix = groups[ranked[i].leader].fix;

        if (is_harmless(report, finding, &groups[ranked[i].leader]))
            continue;
        if (ranked[i].leader != last_leader) {
            fix.first = report->findings.count;
            fix.worth_fixing = fix.pays_in_steps || fix.gain_ns >= tc_worthwhile_ns(report);
            TC_APPEND(report->pool, report->fixes, fix);
        }
        last_leader = ranked[i].leader;
        finding->fix = report->fixes.count - 1;
        finding->needs_group = fix.count > 1 && finding->gain_ns != TC_UNKNOWN &&
                               finding->gain_ns < finding->potential_ns / 2;
        new_index[ranked[i].index] = report->findings.count;
        report->findings.at[report->findings.count++] = *finding;
    }
    if (tally->sites)
        renumber_sites(tally->sites, new_index, report->findings.count);
}
