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

static size_t choose_candidates(const struct tc_tally *tally, uint32_t *candidates)
{
    const struct tc_report *report = tally->report;
    size_t count = 0, most = FEWEST_CANDIDATES;

    while (most < MOST_CANDIDATES &&
           (!tally->sites || most * (most + 1) / 2 <= tc_affordable_replays(tally->sites)))
        most++;
    for (uint32_t i = 0; i < report->findings.count; i++)
        if (report->findings.at[i].potential_ns >=
            tc_worthwhile_for(report, &report->findings.at[i]) / 2)
            candidates[count++] = i;
    tc_sort(candidates, count, sizeof *candidates, most_potential_first, report->findings.at);
    return TC_MIN(count, most);
}

struct pair {
    uint32_t a, b;
};
typedef TC_ARRAY(struct pair) pairs;

static pairs suspects_among(const struct tc_tally *tally, const uint32_t *candidates, size_t count)
{
    const struct tc_finding *findings = tally->report->findings.at;
    pairs suspects = {0};

    for (size_t i = 0; i < count; i++)
        for (size_t k = i + 1; k < count; k++)
            if (is_masked(&findings[candidates[i]]) || is_masked(&findings[candidates[k]]))
                TC_APPEND(tally->pool, suspects, (struct pair){candidates[i], candidates[k]});
    return suspects;
}

static void keep_by_replay(const struct tc_tally *tally, pairs *suspects)
{
    const struct tc_report *report = tally->report;
    struct tc_scenario *replays = TC_NEW(tally->pool, struct tc_scenario, suspects->count);
    int64_t *windows = TC_NEW(tally->pool, int64_t, suspects->count);
    uint32_t kept = 0;

    for (uint32_t i = 0; i < suspects->count; i++)
        replays[i] = (struct tc_scenario){all_but_two, suspects->at[i].a, suspects->at[i].b,
                                          .window_ns = &windows[i]};
    tc_replay_scenarios(tally->sites, replays, suspects->count, NULL, tally->pool);
    for (uint32_t i = 0; i < suspects->count; i++) {
        const struct tc_finding *a = &report->findings.at[suspects->at[i].a],
                                *b = &report->findings.at[suspects->at[i].b];
        int64_t both = windows[i] - (report->window_ns - report->joint_gain_ns);
        int64_t shared = a->potential_ns + b->potential_ns - both;

        if ((is_masked(a) && shared > a->potential_ns / 2) ||
            (is_masked(b) && shared > b->potential_ns / 2))
            suspects->at[kept++] = suspects->at[i];
    }
    suspects->count = kept;
}

static const char *key_of(const struct tc_tally *tally, struct pair pair)
{
    const char *a = tally->report->findings.at[pair.a].site,
               *b = tally->report->findings.at[pair.b].site;

    return tc_pool_format(tally->pool, "%s\n%s", strcmp(a, b) < 0 ? a : b,
                          strcmp(a, b) < 0 ? b : a);
}

static bool has_text(const struct tc_interner *texts, const char *text)
{
    return tc_interned(texts, text, strlen(text)) != TC_NONE;
}

void tc_find_unexamined(const struct tc_tally *sum)
{
    struct tc_questions *questions = sum->questions;
    uint32_t *candidates = TC_NEW(sum->pool, uint32_t, sum->report->findings.count);
    size_t count = choose_candidates(sum, candidates);

    for (size_t i = 0; count > 1 && i < count; i++) {
        const struct tc_finding *finding = &sum->report->findings.at[candidates[i]];

        if (is_masked(finding) && !has_text(questions->examined, finding->site)) {
            tc_number_text(questions->pool, questions->examined, finding->site);
            TC_APPEND(questions->pool, questions->to_examine, finding->worst_start_ns);
        }
    }
}

static void keep_by_looks(const struct tc_tally *sum, pairs *suspects)
{
    uint32_t kept = 0;

    for (uint32_t i = 0; i < suspects->count; i++)
        if (has_text(sum->questions->masks, key_of(sum, suspects->at[i])))
            suspects->at[kept++] = suspects->at[i];
    suspects->count = kept;
}

void tc_examine_masks(const struct tc_tally *part)
{
    struct tc_questions *questions = part->questions;
    uint32_t *candidates = TC_NEW(part->pool, uint32_t, part->report->findings.count);
    size_t count = choose_candidates(part, candidates);
    pairs masks = suspects_among(part, candidates, count);

    keep_by_replay(part, &masks);
    for (size_t i = 0; i < count; i++)
        if (is_masked(&part->report->findings.at[candidates[i]]))
            tc_number_text(questions->pool, questions->examined,
                           part->report->findings.at[candidates[i]].site);
    for (uint32_t i = 0; i < masks.count; i++)
        tc_number_text(questions->pool, questions->masks, key_of(part, masks.at[i]));
}

uint32_t *tc_group_findings(const struct tc_tally *tally)
{
    uint32_t *leaders = TC_NEW(tally->pool, uint32_t, tally->report->findings.count);
    uint32_t *candidates = TC_NEW(tally->pool, uint32_t, tally->report->findings.count);
    size_t count = choose_candidates(tally, candidates);
    pairs masks = suspects_among(tally, candidates, count);

    if (tally->sites)
        keep_by_replay(tally, &masks);
    else
        keep_by_looks(tally, &masks);
    for (uint32_t i = 0; i < tally->report->findings.count; i++)
        leaders[i] = i;
    for (uint32_t i = 0; i < masks.count; i++)
        unite(leaders, candidates, count, masks.at[i].a, masks.at[i].b);
    return leaders;
}
