/* The verdict with the figures that go with it, and stalls, as text. */
#include <string.h>

#include "tracecp/report_parts.h"

/* A median that is this far from the mean shows that a few steps make the mean. */
#define UNEVEN_PART 5

static struct tc_name busy_text(int64_t busy_ns, int64_t of_ns)
{
    struct tc_name text = {""};

    if (busy_ns != TC_UNKNOWN && of_ns > 0)
        snprintf(text.text, sizeof text.text, " The GPU is busy %s of the time.",
                 tc_percent(TC_MIN(busy_ns, of_ns), of_ns).text);
    return text;
}

static void print_set_up(struct tc_page page, const struct tc_report *report)
{
    const struct tc_steps *steps = &report->steps;
    int64_t after = report->window_ns - steps->steady_to_ns;
    char rest[90] = "", whole[60] = "";

    if (after > report->window_ns / 20)
        snprintf(rest, sizeof rest, ", and what follows the steps %s", tc_duration(after).text);
    if (report->verdict.bound != steps->verdict.bound && report->verdict.bound != TC_BOUND_UNKNOWN)
        snprintf(whole, sizeof whole, " (in all, bound by %s)",
                 tc_bound_label(report->verdict.bound));
    if (steps->steady_from_ns > report->window_ns / 100 || after > report->window_ns / 5)
        tc_paragraph(page, TC_PLAIN, "", "Set-up and warm-up take %s%s%s.",
                     tc_duration(steps->steady_from_ns).text, rest, whole);
}

static void print_steady_verdict(struct tc_page page, const struct tc_report *report)
{
    const struct tc_steps *steps = &report->steps;
    int64_t unevenness = steps->mean_step_ns - steps->step_ns;
    char floor[80] = "", slowest[400] = "";

    if (steps->mean_floor_ns != TC_UNKNOWN)
        snprintf(floor, sizeof floor, "; if the host cost nothing, %s",
                 tc_duration(steps->mean_floor_ns).text);
    if (steps->slowest_count > 0 && report->by_category[TC_CATEGORY_IDLE] > 0)
        snprintf(slowest, sizeof slowest,
                 " 99%% take at most %s; the slowest, %s, loses most to %s.",
                 tc_duration(steps->p99_ns).text, tc_duration(steps->slowest[0].duration_ns).text,
                 tc_short_name(steps->slowest[0].cause, 70).text);
    else if (steps->slowest_count > 0 && unevenness > steps->mean_step_ns / UNEVEN_PART)
        snprintf(slowest, sizeof slowest, " The median is %s; the slowest, %s, loses most to %s.",
                 tc_duration(steps->step_ns).text, tc_duration(steps->slowest[0].duration_ns).text,
                 tc_short_name(steps->slowest[0].cause, 70).text);
    tc_paragraph(page, TC_PLAIN, "", "%s A step takes %s (mean of %s)%s.%s%s", steps->verdict.text,
                 tc_duration(steps->mean_step_ns).text, tc_count(tc_steady_count(steps)).text,
                 floor, busy_text(steps->device_busy_ns, steps->net_ns).text, slowest);
    print_set_up(page, report);
}

static void print_idle_time(struct tc_page page, const struct tc_report *report)
{
    int64_t idle = report->by_category[TC_CATEGORY_IDLE];
    const struct tc_host_site *most = NULL;

    for (uint32_t i = 0; i < report->host_sites.count; i++) {
        const struct tc_host_site *site = &report->host_sites.at[i];

        if (site->is_idle && (!most || site->total_ns > most->total_ns))
            most = site;
    }
    if (most && idle > report->window_ns / 100)
        tc_paragraph(page, TC_PLAIN, "",
                     "Idle for %s (%s), %s at %s: figures are of the busy time.",
                     tc_duration(idle).text, tc_percent(idle, report->window_ns).text,
                     tc_activity_label(most->activity), tc_host_where(most, 36).text);
}

void tc_print_verdict(struct tc_page page, const struct tc_report *report)
{
    int64_t net = tc_report_net_ns(report), one_off = report->by_category[TC_CATEGORY_STARTUP] +
                                                      report->by_category[TC_CATEGORY_OVERHEAD];
    char floor[100] = "", aside[100] = "";

    print_idle_time(page, report);
    if (report->steps.have_own_verdict) {
        print_steady_verdict(page, report);
        return;
    }
    if (report->floor_ns != TC_UNKNOWN && report->floor_ns <= net)
        snprintf(floor, sizeof floor, " If the host cost nothing it would take %s.",
                 tc_duration(report->floor_ns).text);
    if (one_off > report->window_ns / 100)
        snprintf(aside, sizeof aside, " Shares leave out %s of start-up and overhead.",
                 tc_duration(one_off).text);
    tc_paragraph(
        page, TC_PLAIN, "", "%s%s%s%s", report->verdict.text, floor,
        busy_text(report->verdict.bound == TC_BOUND_UNKNOWN ? TC_UNKNOWN : report->device_busy_ns,
                  net)
            .text,
        aside);
}

void tc_print_stall(struct tc_page page, const char *lead, const struct tc_report *report,
                    const struct tc_stall *stall)
{
    bool has_place = tc_is_place(&stall->place);

    tc_paragraph(page, TC_BOLD, lead, "%s%s%s %s, %s%s",
                 has_place ? tc_brief_place(&stall->place, 36).text : "", has_place ? ": " : "",
                 stall->kernel ? "first launch of" : "slow",
                 tc_short_name(stall->kernel ? stall->kernel : stall->api, 40).text,
                 stall->count == 1 ? "" : tc_count(stall->count).text,
                 stall->count == 1 ? "once" : " times");
    tc_print_source(page, (int)strlen(lead), TC_CYAN, stall->place.source);
    tc_paragraph(page, TC_GREEN, "   ", "Without this stall the run is shorter by %s.",
                 tc_gain_text(stall->gain_ns, TC_UNKNOWN, tc_report_net_ns(report)).text);
    tc_paragraph(page, TC_PLAIN, "   ", "%s", stall->remedy);
}
