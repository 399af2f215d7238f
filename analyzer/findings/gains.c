/* What each site costs alone, and once the others are gone. */
#include "analyzer/findings/findings.h"
#include "common/sort.h"

#define FEWEST_SITES_REPLAYED 32
/* Edges times replays: at worst, about a quarter of a second. */
#define WORK_BUDGET 480000000
#define SITE_WORK ((size_t)16) /* setting a site up for a replay, in edges */

int64_t tc_worthwhile_ns(const struct tc_report *report)
{
    return TC_MAX(tc_report_net_ns(report) / TC_WORTHWHILE_PART, TC_SHORTEST_WORTHWHILE_NS);
}

size_t tc_affordable_replays(const struct tc_site_map *sites)
{
    return WORK_BUDGET / (sites->graph->edges.count + SITE_WORK * sites->count);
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

static int most_blocked_first(const void *left, const void *right, void *findings)
{
    const struct tc_finding *a = (struct tc_finding *)findings + *(const uint32_t *)left;
    const struct tc_finding *b = (struct tc_finding *)findings + *(const uint32_t *)right;

    return a->blocked_ns != b->blocked_ns ? TC_ORDER(b->blocked_ns, a->blocked_ns)
                                          : tc_compare_text(a->site, b->site);
}

static void window_to_gain(int64_t *gain, int64_t *gain_low, int64_t window)
{
    *gain_low = window - (*gain_low == TC_UNKNOWN ? *gain : *gain_low);
    *gain = window - *gain;
}

void tc_estimate_gains(const struct tc_site_map *sites, struct tc_report *report,
                       struct tc_pool *scratch)
{
    struct tc_finding *findings = report->findings.at;
    bool has_low_end = sites->graph->waits_on_outside || sites->graph->may_lack_capacity;
    size_t count =
        TC_MAX(tc_affordable_replays(sites) / (has_low_end ? 3 : 2), FEWEST_SITES_REPLAYED);
    uint32_t *order = TC_NEW(scratch, uint32_t, report->findings.count);
    TC_ARRAY(struct tc_scenario) replays = {0};

    count = TC_MIN(count, report->findings.count);
    for (uint32_t i = 0; i < report->findings.count; i++)
        order[i] = i;
    tc_sort(order, report->findings.count, sizeof *order, most_blocked_first, findings);

#define REPLAY(is_fixed, site, is_at_worst, result) \
    TC_APPEND(scratch, replays, (struct tc_scenario){is_fixed, site, 0, is_at_worst, result})
    REPLAY(all_but, TC_NONE, false, &report->joint_gain_ns);
    if (has_low_end)
        REPLAY(all_but, TC_NONE, true, &report->joint_gain_low_ns);
    for (size_t i = 0; i < count; i++) {
        REPLAY(only, order[i], false, &findings[order[i]].gain_ns);
        REPLAY(all_but, order[i], false, &findings[order[i]].potential_ns);
        if (has_low_end)
            REPLAY(only, order[i], true, &findings[order[i]].gain_low_ns);
    }
    tc_replay_scenarios(sites, replays.at, replays.count, NULL, scratch);

    for (size_t i = 0; i < count; i++) {
        struct tc_finding *finding = &findings[order[i]];
        finding->potential_ns -= report->joint_gain_ns;
        window_to_gain(&finding->gain_ns, &finding->gain_low_ns, report->window_ns);
    }
    window_to_gain(&report->joint_gain_ns, &report->joint_gain_low_ns, report->window_ns);
    tc_report_tally(report, TC_NOTICE_SITES_NOT_REPLAYED, (int64_t)(report->findings.count - count),
                    "Sites that blocked least and were not replayed, so their gains are unknown");
}
