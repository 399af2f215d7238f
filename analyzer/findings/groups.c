/*
 * Finds the sites that pay only together. One site masks another if, while it stays, fixing the
 * other gives back less than half of that one's potential: it takes over the wait.
 */
#include "analyzer/findings/findings.h"
#include "common/sort.h"

#define FEWEST_CANDIDATES 6
#define MOST_CANDIDATES 48

static bool all_but_two(const struct tc_scenario *scenario, uint32_t site, const void *context)
{
    (void)context;
    return site != scenario->a && site != scenario->b;
}

static int most_potential_first(const void *left, const void *right, void *findings)
{
    const struct tc_finding *a = (struct tc_finding *)findings + *(const uint32_t *)left;
    const struct tc_finding *b = (struct tc_finding *)findings + *(const uint32_t *)right;

    return a->potential_ns != b->potential_ns ? TC_ORDER(b->potential_ns, a->potential_ns)
                                              : tc_compare_text(a->site, b->site);
}

static bool is_masked(const struct tc_finding *finding)
{
    return finding->gain_ns < finding->potential_ns / 2;
}

static void unite(uint32_t *leaders, const uint32_t *candidates, size_t count, uint32_t a,
                  uint32_t b)
{
    uint32_t kept = leaders[a], replaced = leaders[b];

    for (size_t i = 0; i < count; i++)
        if (leaders[candidates[i]] == replaced)
            leaders[candidates[i]] = kept;
}

static size_t choose_candidates(const struct tc_site_map *sites, const struct tc_report *report,
                                uint32_t *candidates)
{
    size_t count = 0, most = FEWEST_CANDIDATES;

    while (most < MOST_CANDIDATES && most * (most + 1) / 2 <= tc_affordable_replays(sites))
        most++;
    for (uint32_t i = 0; i < report->findings.count; i++)
        if (report->findings.at[i].potential_ns >=
            tc_worthwhile_for(report, &report->findings.at[i]) / 2)
            candidates[count++] = i;
    tc_sort(candidates, count, sizeof *candidates, most_potential_first, report->findings.at);
    return TC_MIN(count, most);
}

uint32_t *tc_group_findings(const struct tc_site_map *sites, const struct tc_report *report,
                            struct tc_pool *scratch)
{
    const struct tc_finding *findings = report->findings.at;
    uint32_t *leaders = TC_NEW(scratch, uint32_t, report->findings.count);
    uint32_t *candidates = TC_NEW(scratch, uint32_t, report->findings.count);
    size_t count = choose_candidates(sites, report, candidates);
    int64_t *windows = TC_NEW(scratch, int64_t, count * count);
    TC_ARRAY(struct tc_scenario) pairs = {0};

    for (uint32_t i = 0; i < report->findings.count; i++)
        leaders[i] = i;
    for (size_t i = 0; i < count; i++)
        for (size_t k = i + 1; k < count; k++)
            if (is_masked(&findings[candidates[i]]) || is_masked(&findings[candidates[k]]))
                TC_APPEND(scratch, pairs,
                          (struct tc_scenario){all_but_two, candidates[i], candidates[k], false,
                                               &windows[i * count + k]});
    tc_replay_scenarios(sites, pairs.at, pairs.count, NULL, scratch);

    for (uint32_t i = 0; i < pairs.count; i++) {
        const struct tc_finding *a = &findings[pairs.at[i].a], *b = &findings[pairs.at[i].b];
        int64_t both = *pairs.at[i].window_ns - (report->window_ns - report->joint_gain_ns);
        int64_t shared = a->potential_ns + b->potential_ns - both;

        if ((is_masked(a) && shared > a->potential_ns / 2) ||
            (is_masked(b) && shared > b->potential_ns / 2))
            unite(leaders, candidates, count, pairs.at[i].a, pairs.at[i].b);
    }
    return leaders;
}
