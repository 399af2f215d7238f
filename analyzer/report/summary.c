/* The one screen that a run ends with. */
#include <inttypes.h>

#include "analyzer/model/thresholds.h"
#include "common/array.h"
#include "tracecp/report_parts.h"

#define MOST_SITES 3

/* Returns how many sites it showed. */
static uint32_t print_fix(struct tc_page page, const struct tc_report *report, uint32_t index,
                          const char *lead, uint32_t room)
{
    const struct tc_fix *fix = &report->fixes.at[index];
    const struct tc_finding *findings = &report->findings.at[fix->first];
    uint32_t shown = TC_MIN(fix->count, room);

    for (uint32_t i = 0; i < shown; i++)
        tc_print_site(page, i == 0 ? lead : " + ", &findings[i], findings[i].count);
    if (fix->gain_ns == TC_UNKNOWN)
        tc_paragraph(page, TC_PLAIN, "   ", "Blocked for %s.",
                     tc_duration(findings->blocked_ns).text);
    else if (fix->count == 1 && fix->pays_in_steps)
        tc_paragraph(page, TC_GREEN, "   ", "Gives back %s.", tc_fix_gain_text(report, fix).text);
    else if (fix->count == 1)
        tc_paragraph(page, TC_GREEN, "   ", "Without this wait the run is shorter by %s.",
                     tc_fix_gain_text(report, fix).text);
    else
        tc_paragraph(page, TC_GREEN, "   ", "Fixed together, %s%" PRIu32 " sites give back %s.",
                     shown == fix->count ? "these " : "", fix->count,
                     tc_fix_gain_text(report, fix).text);
    if (fix->gain_ns != TC_UNKNOWN || findings->unfinished)
        tc_paragraph(page, TC_PLAIN, "   ", "%s", findings->remedy);
    return shown;
}

/* Waits are the cheapest to fix, so the best has a line even if others give more. */
static bool mention_best_wait(struct tc_page page, const struct tc_report *report,
                              const struct tc_ranking *ranking)
{
    for (const struct tc_ranked *item = ranking->at; item < ranking->at + ranking->count; item++) {
        if (item->kind != TC_RANKED_FIX)
            continue;
        const struct tc_fix *fix = &report->fixes.at[item->index];
        const struct tc_finding *finding = &report->findings.at[fix->first];

        /* Outside the steps it is as a rule the loading of a model. */
        if (item->value_ns <= 0 &&
            fix->gain_ns < tc_report_net_ns(report) / 100 * TC_NOTABLE_PERCENT)
            continue;
        tc_paragraph(page, TC_PLAIN, "", "Of the waits, %s at %s%s gives back most: %s.",
                     tc_what(finding).text, tc_where(finding, 36).text,
                     fix->count > 1 ? ", with others," : "", tc_fix_gain_text(report, fix).text);
        return true;
    }
    return false;
}

static void print_fixes(struct tc_page page, const struct tc_report *report)
{
    struct tc_ranking ranking = tc_rank_changes(report);
    uint32_t most = MOST_SITES - report->steps.have_own_verdict; /* to stay on one screen */
    uint32_t shown = 0, waits = 0;
    char lead[16];

    for (uint32_t i = 0; i < ranking.count && shown < most; i++, shown++) {
        uint32_t index = ranking.at[i].index;

        snprintf(lead, sizeof lead, "%" PRIu32 ". ", i + 1);
        switch (ranking.at[i].kind) {
        case TC_RANKED_FIX:
            shown += print_fix(page, report, index, lead, most - shown) - 1;
            waits++;
            break;
        case TC_RANKED_STALL:
            tc_print_stall(page, lead, report, &report->stalls.at[index]);
            break;
        case TC_RANKED_HOST_SITE:
            tc_print_host_fix(page, lead, report, &report->host_sites.at[index]);
            break;
        case TC_RANKED_REGION:
            tc_print_region(page, lead, report);
        }
    }
    if (waits == 0)
        waits = mention_best_wait(page, report, &ranking);
    if (shown == 0 || (waits == 0 && tc_bound_is_devices(tc_main_verdict(report)->bound)))
        tc_paragraph(page, TC_PLAIN, "", "%s %s", tc_nothing_to_fix(report).text,
                     tc_main_verdict(report)->next_step);
    if (waits == 0)
        return;
    if (report->source == TC_SOURCE_TRACECP && report->findings.at[0].place.line == 0)
        tc_line(page, TC_YELLOW,
                "For files and lines, build with -g, which keeps the optimizations.");
    if (tc_report_has_gains(report))
        tc_line(page, TC_FAINT,
                "Gains assume that the program can go on without waiting for the value.");
}

void tc_report_write_summary(const struct tc_report *report, FILE *out, struct tc_text_style style)
{
    struct tc_page page = {out, style.colour};

    tc_print_title(page, report);
    tc_print_verdict(page, report);
    tc_print_bar(page, report);
    tc_end_line(page);
    print_fixes(page, report);
    tc_print_vital_notices(page, report);
    if (style.full_report)
        tc_line(page, TC_PLAIN, "Full report: %s", style.full_report);
}
