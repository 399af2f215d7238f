/* The one list in which waits, stalls, host sites and launches compete, by their gain. */
#include "tracecp/report_parts.h"

static int64_t value_of(const struct tc_report *report, int64_t gain_ns, int64_t steps_gain_ns)
{
    return report->steps.have_own_verdict ? steps_gain_ns : gain_ns;
}

static void insert(struct tc_ranking *ranking, struct tc_ranked item)
{
    uint32_t place = TC_MIN(ranking->count, TC_MOST_RANKED - 1);

    if (ranking->count == TC_MOST_RANKED && ranking->at[place].value_ns >= item.value_ns)
        return;
    for (; place > 0 && ranking->at[place - 1].value_ns < item.value_ns; place--)
        ranking->at[place] = ranking->at[place - 1];
    ranking->at[place] = item;
    ranking->count = TC_MIN(ranking->count + 1, TC_MOST_RANKED);
}

struct tc_ranking tc_rank_changes(const struct tc_report *report)
{
    const struct tc_graph_region *region = &report->graph_region;
    struct tc_ranking ranking = {.count = 0};
    int64_t limit = INT64_MAX;

    /* Fixes are in order already, by more than their gain. */
    for (uint32_t i = 0; i < report->fixes.count; i++) {
        const struct tc_fix *fix = &report->fixes.at[i];
        int64_t in_steps =
            fix->pays_in_steps ? fix->step_gain_ns * tc_steady_count(&report->steps) : 0;

        if (!fix->worth_fixing && tc_report_has_gains(report))
            continue;
        limit = TC_MIN(limit, value_of(report, fix->gain_ns, in_steps));
        insert(&ranking, (struct tc_ranked){TC_RANKED_FIX, i, limit});
    }
    for (uint32_t i = 0; i < report->stalls.count && report->stalls.at[i].worth_fixing; i++)
        insert(&ranking, (struct tc_ranked){TC_RANKED_STALL, i,
                                            value_of(report, report->stalls.at[i].gain_ns,
                                                     report->stalls.at[i].steps_gain_ns)});
    if (region->worth_fixing)
        insert(&ranking, (struct tc_ranked){TC_RANKED_REGION, 0, region->steps_gain_ns});
    for (uint32_t i = 0; i < report->host_sites.count; i++) {
        const struct tc_host_site *site = &report->host_sites.at[i];
        int64_t value = value_of(report, site->gain_ns, site->steps_gain_ns);
        bool is_in_region =
            site->is_launching && region->worth_fixing && value <= region->steps_gain_ns;

        /* Set-up is what every run has, and no news. Nor is an import that one step makes. */
        if (report->steps.have_own_verdict
                ? site->activity == TC_ACTIVITY_IMPORTING && site->steps_long_gaps == 1
                : tc_activity_is_set_up(site->activity))
            value = 0;
        if (site->worth_fixing && !is_in_region)
            insert(&ranking, (struct tc_ranked){TC_RANKED_HOST_SITE, i,
                                                site->sets_the_pace ? INT64_MAX : value});
    }
    return ranking;
}

struct tc_name tc_host_gain_text(const struct tc_report *report, int64_t gain_ns,
                                 int64_t steps_gain_ns)
{
    bool is_steady = report->steps.have_own_verdict && steps_gain_ns > 0;
    int64_t step_gain = is_steady ? steps_gain_ns / tc_steady_count(&report->steps) : 0;

    return tc_fix_gain_text(
        report, &(struct tc_fix){
                    .gain_ns = gain_ns, gain_ns, step_gain, step_gain, .pays_in_steps = is_steady});
}
