/* Orders host sites and launch sites, and decides which are worth the user's time. */
#include "analyzer/findings/host_findings.h"
#include "common/sort.h"
#include "tracecp/places.h"

static bool pays(const struct tc_report *report, int64_t gain_ns, int64_t steps_gain_ns)
{
    if (!report->steps.have_own_verdict)
        return gain_ns >= tc_worthwhile_ns(report);
    return steps_gain_ns >=
           TC_MAX(report->steps.net_ns / TC_WORTHWHILE_PART, TC_SHORTEST_WORTHWHILE_NS);
}

/* The range that marks the steps holds everything, and so names nothing. */
static bool has_name(const struct tc_report *report, const struct tc_host_site *site)
{
    return tc_is_place(&site->place) || site->operation ||
           !tc_activity_may_be_work(site->activity) ||
           (site->range && tc_compare_text(site->range, report->steps.marker) != 0);
}

/* The time of other ranks is the job's to explain. */
static bool is_worth_fixing(const struct tc_report *report, const struct tc_host_site *site)
{
    bool is_seen_enough = (report->source != TC_SOURCE_TRACECP && site->samples == 0) ||
                          site->samples >= TC_FEWEST_SAMPLES;

    return site->has_name && is_seen_enough && site->activity != TC_ACTIVITY_PEERS &&
           pays(report, site->gain_ns, site->steps_gain_ns);
}

/* A loop that keeps catching up with the workers, and not just as epochs begin, runs at their rate.
 */
static bool sets_the_pace(const struct tc_report *report, const struct tc_host_site *site)
{
    return report->steps.have_own_verdict && site->worth_fixing && tc_is_blocked_on_workers(site) &&
           site->steps_on_path_ns >= report->steps.net_ns / 100 * TC_NOTABLE_PERCENT &&
           site->steps_long_gaps >= TC_FEWEST_STEPS &&
           site->steps_long_gaps * TC_MOST_LOADER_WORKERS >= tc_steady_count(&report->steps);
}

static int most_valuable_first(const void *left, const void *right, void *context)
{
    const struct tc_report *report = context;
    const struct tc_host_site *a = left, *b = right;

    if (a->sets_the_pace != b->sets_the_pace)
        return b->sets_the_pace - a->sets_the_pace;
    if (a->worth_fixing != b->worth_fixing)
        return b->worth_fixing - a->worth_fixing;
    if (report->steps.have_own_verdict && a->steps_gain_ns != b->steps_gain_ns)
        return TC_ORDER(b->steps_gain_ns, a->steps_gain_ns);
    if (a->gain_ns != b->gain_ns)
        return TC_ORDER(b->gain_ns, a->gain_ns);
    if (a->on_path_ns != b->on_path_ns)
        return TC_ORDER(b->on_path_ns, a->on_path_ns);
    return a->total_ns != b->total_ns ? TC_ORDER(b->total_ns, a->total_ns)
                                      : tc_compare_text(a->site, b->site);
}

static int costliest_first(const void *left, const void *right, void *context)
{
    const struct tc_launch_site *a = left, *b = right;
    bool host_counts = *(const bool *)context;
    int64_t a_ns = a->device_on_path_ns + (host_counts ? a->host_ns : 0);
    int64_t b_ns = b->device_on_path_ns + (host_counts ? b->host_ns : 0);

    if (a_ns != b_ns)
        return TC_ORDER(b_ns, a_ns);
    return a->launches != b->launches ? TC_ORDER(b->launches, a->launches)
                                      : tc_compare_text(a->site, b->site);
}

static bool host_holds_the_path(const struct tc_report *report)
{
    const int64_t *times =
        report->steps.have_own_verdict ? report->steps.by_category : report->by_category;
    int64_t balance = 0;

    for (int i = 0; i < TC_CATEGORY_COUNT; i++)
        if (!tc_category_is_one_off(i))
            balance += tc_category_is_devices(i) ? -times[i] : times[i];
    return balance > 0;
}

void tc_judge_host(struct tc_report *report)
{
    struct tc_graph_region *region = &report->graph_region;
    bool host_counts = host_holds_the_path(report);
    uint32_t kept = 0;

    for (uint32_t i = 0; i < report->host_sites.count; i++)
        if (report->host_sites.at[i].total_ns > 0)
            report->host_sites.at[kept++] = report->host_sites.at[i];
    report->host_sites.count = kept;
    for (uint32_t i = 0; i < report->host_sites.count; i++) {
        struct tc_host_site *site = &report->host_sites.at[i];

        if (site->gain_ns != TC_UNKNOWN) {
            site->gain_ns = TC_MAX(TC_MIN(site->gain_ns, site->on_path_ns), 0);
            site->steps_gain_ns = TC_MAX(TC_MIN(site->steps_gain_ns, site->steps_on_path_ns), 0);
        }
        site->has_name = has_name(report, site);
        site->worth_fixing = is_worth_fixing(report, site);
        site->sets_the_pace = sets_the_pace(report, site);
    }
    tc_sort(report->host_sites.at, report->host_sites.count, sizeof *report->host_sites.at,
            most_valuable_first, report);
    report->host_sites.count = TC_MIN(report->host_sites.count, TC_MOST_SITES);
    for (uint32_t i = 0; i < report->host_sites.count; i++)
        report->host_sites.at[i].advice = tc_advise_host_site(report, &report->host_sites.at[i]);

    tc_sort(report->launch_sites.at, report->launch_sites.count, sizeof *report->launch_sites.at,
            costliest_first, &host_counts);
    report->launch_sites.count = TC_MIN(report->launch_sites.count, TC_MOST_SITES);
    if (!report->steps.have_own_verdict ||
        region->launches < (int64_t)tc_steady_count(&report->steps) * TC_FEWEST_TO_BATCH)
        *region = (struct tc_graph_region){0};
    if (region->launches > 0) {
        region->worth_fixing = pays(report, region->gain_ns, region->steps_gain_ns);
        region->advice = tc_advise_graph_region(report);
    }
}
