/* What each site costs alone, and once the others are gone. */
#include "analyzer/findings/findings.h"
#include "common/sort.h"

#define FEWEST_SITES_REPLAYED 40
/* Edges times replays: at worst, about a quarter of a second. */
#define WORK_BUDGET ((size_t)480000000)
#define PART_OF_BUDGET 8       /* that one part of a long run gets */
#define SITE_WORK ((size_t)16) /* setting a site up for a replay, in edges */

int64_t tc_worthwhile_ns(const struct tc_report *report)
{
    return TC_MAX(tc_report_net_ns(report) / TC_WORTHWHILE_PART, TC_SHORTEST_WORTHWHILE_NS);
}

size_t tc_affordable_replays(const struct tc_site_map *sites)
{
    size_t budget = WORK_BUDGET / (sites->graph->prepared->is_part ? PART_OF_BUDGET : 1);

    return budget / (sites->graph->edges.count + SITE_WORK * sites->count);
}

static bool only(const struct tc_scenario *scenario, uint32_t site, const void *context)
{
    (void)context;
    return site == scenario->a;
}

static bool all_but(const struct tc_scenario *scenario, uint32_t site, const void *context)
{
    (void)context;
    return site != scenario->a;
}

static bool in_set(const struct tc_scenario *scenario, uint32_t site, const void *members)
{
    return ((const bool *)members)[scenario->a + site];
}

/* For each set that is asked for, a row with a column for each site. */
static const bool *find_members(const struct tc_tally *tally)
{
    const struct tc_questions *questions = tally->questions;
    const struct tc_report *report = tally->report;
    bool *members =
        TC_NEW(tally->pool, bool, (size_t)questions->sets.count * report->findings.count);
    struct tc_interner *sites = tc_pool_interner(tally->pool);

    for (uint32_t i = 0; i < report->findings.count; i++)
        tc_number_text(tally->pool, sites, report->findings.at[i].site);
    for (size_t set = 0; set < questions->sets.count; set++) {
        for (uint32_t i = 0; i < questions->sets.at[set].sites.count; i++) {
            uint32_t site = tc_number_text(tally->pool, sites, questions->sets.at[set].sites.at[i]);
            if (site < report->findings.count)
                members[set * report->findings.count + site] = true;
        }
    }
    return members;
}

static int most_blocked_first(const void *left, const void *right, void *findings)
{
    const struct tc_finding *a = (struct tc_finding *)findings + *(const uint32_t *)left;
    const struct tc_finding *b = (struct tc_finding *)findings + *(const uint32_t *)right;

    return a->blocked_ns != b->blocked_ns ? TC_ORDER(b->blocked_ns, a->blocked_ns)
                                          : tc_compare_text(a->site, b->site);
}

struct replays {
    struct tc_pool *pool;
    TC_ARRAY(struct tc_scenario) list;
    bool has_low_end, has_limit;
};

/* For now each result is a window. */
static void ask_for(struct replays *replays, struct tc_scenario best, int64_t *low,
                    int64_t *most_low)
{
    struct tc_scenario worst = {best.is_fixed, best.a, .is_at_worst = true, low};

    *low = *most_low = TC_UNKNOWN;
    TC_APPEND(replays->pool, replays->list, best);
    if (replays->has_low_end)
        TC_APPEND(replays->pool, replays->list, worst);
    worst.window_ns = most_low;
    worst.has_endless_lead = true;
    if (replays->has_limit)
        TC_APPEND(replays->pool, replays->list, worst);
}

static void windows_to_gains(int64_t *gain, int64_t *low, int64_t *most_low, int64_t window)
{
    *most_low = *most_low == TC_UNKNOWN ? TC_TIME_LIMIT : window - *most_low;
    *low = window - (*low == TC_UNKNOWN ? *gain : *low);
    *gain = window - *gain;
}

void tc_estimate_gains(struct tc_tally *tally)
{
    const struct tc_site_map *sites = tally->sites;
    const struct tc_graph *graph = sites->graph;
    struct tc_report *report = tally->report;
    struct tc_finding *findings = report->findings.at;
    struct replays replays = {tally->pool,
                              .has_low_end = graph->waits_on_outside || graph->may_lack_capacity,
                              graph->waits_on_outside && graph->prepared->is_part};
    uint32_t sets = tally->questions ? tally->questions->sets.count : 0;
    size_t count =
        TC_MAX(tc_affordable_replays(sites) / (replays.has_low_end ? 3 : 2), FEWEST_SITES_REPLAYED);
    uint32_t *order = TC_NEW(tally->pool, uint32_t, sites->count);

    count = TC_MIN(count, sites->count);
    for (uint32_t i = 0; i < sites->count; i++)
        order[i] = i;
    tc_sort(order, sites->count, sizeof *order, most_blocked_first, findings);
    for (uint32_t i = 0; i < sets; i++)
        TC_APPEND(tally->pool, tally->set_gains, (struct tc_set_gain){0});

    ask_for(&replays,
            (struct tc_scenario){all_but, TC_NONE, .window_ns = &report->joint_gain_ns,
                                 &tally->joint_steps_gain_ns},
            &report->joint_gain_low_ns, &tally->joint_most_low_ns);
    ask_for(&replays, (struct tc_scenario){only, TC_NONE, .window_ns = &tally->no_gain.ns},
            &tally->no_gain.low_ns, &tally->no_gain.most_low_ns);
    for (size_t i = 0; i < count; i++) {
        struct tc_finding *finding = &findings[order[i]];
        struct tc_site_tally *site = &tally->of_sites.at[order[i]];

        ask_for(&replays,
                (struct tc_scenario){only, order[i], .window_ns = &finding->gain_ns,
                                     &site->steps_gain_ns},
                &finding->gain_low_ns, &site->most_low_ns);
        TC_APPEND(tally->pool, replays.list,
                  (struct tc_scenario){all_but, order[i], .window_ns = &finding->potential_ns});
    }
    for (uint32_t i = 0; i < sets; i++) {
        struct tc_set_gain *gain = &tally->set_gains.at[i];

        ask_for(
            &replays,
            (struct tc_scenario){in_set, i * sites->count, .window_ns = &gain->ns, &gain->steps_ns},
            &gain->low_ns, &gain->most_low_ns);
    }
    tc_replay_scenarios(sites, replays.list.at, replays.list.count,
                        sets ? find_members(tally) : NULL, tally->pool);

    for (size_t i = 0; i < count; i++) {
        struct tc_finding *finding = &findings[order[i]];

        finding->potential_ns -= report->joint_gain_ns;
        windows_to_gains(&finding->gain_ns, &finding->gain_low_ns,
                         &tally->of_sites.at[order[i]].most_low_ns, report->window_ns);
    }
    for (uint32_t i = 0; i <= sets; i++) {
        struct tc_set_gain *gain = i < sets ? &tally->set_gains.at[i] : &tally->no_gain;

        windows_to_gains(&gain->ns, &gain->low_ns, &gain->most_low_ns, report->window_ns);
    }
    windows_to_gains(&report->joint_gain_ns, &report->joint_gain_low_ns, &tally->joint_most_low_ns,
                     report->window_ns);
}

void tc_tell_of_unreplayed(struct tc_tally *tally)
{
    struct tc_report *report = tally->report;
    int64_t unreplayed = 0;

    for (uint32_t i = 0; tc_report_has_gains(report) && i < report->findings.count; i++)
        unreplayed += report->findings.at[i].gain_ns == TC_UNKNOWN;
    tc_report_tally(report, TC_NOTICE_SITES_NOT_REPLAYED, unreplayed,
                    "Sites that blocked least and were not replayed, so their gains are unknown");
}
