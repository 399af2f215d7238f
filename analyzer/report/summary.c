/* The one screen that a run ends with. */
#include <inttypes.h>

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

static void print_fixes(struct tc_page page, const struct tc_report *report)
{
    bool has_gains = tc_report_has_gains(report);
    uint32_t shown = 0, next_fix = 0, next_stall = 0;
    uint32_t most = MOST_SITES - report->steps.have_own_verdict; /* to stay on one screen */
    char lead[16];

    for (uint32_t place = 1; shown < most; place++) {
        while (next_fix < report->fixes.count && has_gains &&
               !report->fixes.at[next_fix].worth_fixing)
            next_fix++;
        bool has_fix = next_fix < report->fixes.count;
        const struct tc_stall *stall =
            next_stall < report->stalls.count ? &report->stalls.at[next_stall] : NULL;

        snprintf(lead, sizeof lead, "%" PRIu32 ". ", place);
        if (stall && stall->worth_fixing &&
            (!has_fix || stall->gain_ns > report->fixes.at[next_fix].gain_ns)) {
            tc_print_stall(page, lead, report, stall);
            next_stall++;
            shown++;
        } else if (has_fix) {
            shown += print_fix(page, report, next_fix++, lead, most - shown);
        } else {
            break;
        }
    }
    if (shown > 0 && shown == next_stall)
        return;
    if (shown == 0) {
        tc_paragraph(page, TC_PLAIN, "", "%s %s", tc_nothing_to_fix(report).text,
                     tc_main_verdict(report)->next_step);
        return;
    }
    if (report->source == TC_SOURCE_TRACECP && report->findings.at[0].place.line == 0)
        tc_line(page, TC_YELLOW,
                "For files and lines, build with -g, which keeps the optimizations.");
    if (has_gains)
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
