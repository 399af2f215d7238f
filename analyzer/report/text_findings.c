/* The findings in the full text report. */
#include <inttypes.h>

#include "analyzer/report/text_sections.h"
#include "common/array.h"

#define MOST_FIXES_IN_DETAIL 10
#define MOST_SITES_OF_A_FIX 6
#define MOST_ROWS 20
#define MOST_CALLERS 3
#define PLACE_WIDTH 65

static bool same_place(const struct tc_place *a, const struct tc_place *b)
{
    return a->offset == b->offset && a->line == b->line &&
           a->definition_line == b->definition_line &&
           tc_compare_text(a->function, b->function) == 0 && tc_compare_text(a->file, b->file) == 0;
}

static void print_place(struct tc_page page, const char *lead, const struct tc_place *place,
                        size_t width)
{
    if (place->line && place->function)
        tc_paragraph(page, TC_PLAIN, lead, "%s in %s", tc_place_name(place, width).text,
                     tc_short_name(place->function, 50).text);
    else
        tc_paragraph(page, TC_PLAIN, lead, "%s", tc_place_name(place, width).text);
}

static void print_places(struct tc_page page, const struct tc_finding *finding)
{
    uint32_t at = 0, shown = 0;

    if (!tc_is_place(&finding->place))
        return;
    if (finding->place.line)
        print_place(page, "   at          ", &finding->place, sizeof(struct tc_name));
    while (at < finding->stack_depth && !same_place(&finding->stack[at], &finding->place))
        at++;
    for (at++; at < finding->stack_depth && shown < MOST_CALLERS; at++) {
        const struct tc_place *caller = &finding->stack[at];
        if (caller->is_users)
            print_place(page, shown++ ? "               " : "   called from ", caller, PLACE_WIDTH);
    }
    if (finding->range)
        tc_paragraph(page, TC_PLAIN, "   in range    ", "%s", tc_cut(finding->range, 120).text);
}

static bool is_new_advice(const struct tc_report *report, const struct tc_finding *finding)
{
    for (const struct tc_finding *other =
             &report->findings.at[report->fixes.at[finding->fix].first];
         other < finding; other++)
        if (other->remedy == finding->remedy)
            return false;
    return true;
}

static void print_finding(struct tc_page page, const struct tc_report *report, const char *lead,
                          const struct tc_finding *finding)
{
    tc_print_site(page, lead, finding, finding->count);
    print_places(page, finding);
    if (finding->gain_ns == TC_UNKNOWN)
        tc_paragraph(page, TC_PLAIN, "   blocked     ", "%s in %s",
                     tc_duration(finding->blocked_ns).text, finding->api);
    else
        tc_paragraph(page, TC_PLAIN, "   blocked     ",
                     "%s; gain alone %s; with all others fixed %s",
                     tc_duration(finding->blocked_ns).text, tc_duration(finding->gain_ns).text,
                     tc_duration(finding->potential_ns).text);
    for (uint32_t i = 0; i < finding->waited_for_count; i++)
        tc_line(page, TC_PLAIN, "   %-11s %s (%s)", i ? "" : "waited for",
                tc_short_name(finding->waited_for[i].name, 54).text,
                tc_duration(finding->waited_for[i].ns).text);
    if (is_new_advice(report, finding))
        tc_paragraph(page, TC_PLAIN, "   advice      ", "%s %s", finding->remedy,
                     finding->experiment);
}

static void print_fix(struct tc_page page, const struct tc_report *report, uint32_t index,
                      const char *lead)
{
    const struct tc_fix *fix = &report->fixes.at[index];
    struct tc_name gain = tc_fix_gain_text(report, fix);
    if (fix->count > 1)
        tc_paragraph(page, TC_GREEN, lead,
                     "Fixed together, %" PRIu32 " sites give back %s:", fix->count, gain.text);
    else if (fix->gain_ns != TC_UNKNOWN)
        tc_paragraph(page, TC_GREEN, lead, "Gives back %s:", gain.text);
    for (uint32_t i = 0; i < TC_MIN(fix->count, MOST_SITES_OF_A_FIX); i++)
        print_finding(page, report,
                      fix->gain_ns == TC_UNKNOWN ? lead
                      : fix->count > 1           ? " + "
                                                 : "   ",
                      &report->findings.at[fix->first + i]);
    if (fix->count > MOST_SITES_OF_A_FIX)
        tc_line(page, TC_PLAIN, " + %" PRIu32 " more, in the JSON report",
                fix->count - MOST_SITES_OF_A_FIX);
}

static bool deserves_detail(const struct tc_report *report, uint32_t index)
{
    const struct tc_fix *fix = &report->fixes.at[index];

    return report->findings.at[fix->first].unfinished ||
           (index < MOST_FIXES_IN_DETAIL && (fix->worth_fixing || !tc_report_has_gains(report)));
}

static void print_rest(struct tc_page page, const struct tc_report *report)
{
    uint32_t rows = 0;

    for (uint32_t i = 0; i < report->findings.count; i++) {
        const struct tc_finding *finding = &report->findings.at[i];

        if (deserves_detail(report, finding->fix) || rows++ >= MOST_ROWS)
            continue;
        if (rows == 1) {
            tc_heading(page, "Waits that give back little alone");
            tc_line(page, TC_FAINT, "%9s %9s %9s %7s  %s", "gain", "potential", "blocked", "count",
                    "site");
        }
        tc_line(page, TC_PLAIN, "%9s %9s %9s %7s  %s", tc_duration(finding->gain_ns).text,
                tc_duration(finding->potential_ns).text, tc_duration(finding->blocked_ns).text,
                tc_count(finding->count).text, tc_where(finding, 41).text);
        tc_paragraph(page, TC_FAINT, "                                       ", "%s%s",
                     tc_what(finding).text,
                     finding->accepted                        ? ", accepted"
                     : finding->final_count == finding->count ? ", final"
                                                              : "");
    }
    if (rows > MOST_ROWS)
        tc_line(page, TC_PLAIN, "and %" PRIu32 " more, in the JSON report", rows - MOST_ROWS);
}

static void print_introduction(struct tc_page page, const struct tc_report *report)
{
    const char *next = tc_main_verdict(report)->next_step;

    if (report->findings.count > 0 && report->joint_gain_ns == TC_UNKNOWN)
        tc_paragraph(page, TC_PLAIN, "",
                     "With no device activity no gains are claimed. The waits are in order of "
                     "blocked time.");
    else if (report->findings.count == 0 || !report->fixes.at[0].worth_fixing)
        tc_paragraph(page, TC_PLAIN, "", "%s %s", tc_nothing_to_fix(report).text, next);
    else
        tc_paragraph(
            page, TC_PLAIN, "", "With every wait gone the run is shorter by %s%s. %s %s",

            tc_gain_text(report->joint_gain_ns, report->joint_gain_low_ns, tc_report_net_ns(report))
                .text,
            report->joint_gain_ns - report->joint_gain_low_ns > tc_report_net_ns(report) / 200
                ? report->may_lack_capacity ? ", the less if kernels overlap no more, and peers "
                                              "and data loaders get no faster"
                                            : ", the less if peers and data loaders get no faster"
                : "",
            "Gains assume that the program can go on without waiting for the value.", next);
}

static void print_stack_hint(struct tc_page page, const struct tc_report *report)
{
    if (report->findings.count > 0 && report->source != TC_SOURCE_TRACECP &&
        report->findings.at[0].place.line == 0)
        tc_paragraph(page, TC_FAINT, "",
                     "This trace has no source lines for these calls. To get them, run the program "
                     "under 'tracecp run'.");
}

static void print_ranked(struct tc_page page, const struct tc_report *report, struct tc_ranked item,
                         uint32_t place)
{
    char lead[16];

    snprintf(lead, sizeof lead, "%" PRIu32 ". ", place);
    tc_end_line(page);
    if (item.kind == TC_RANKED_FIX)
        print_fix(page, report, item.index, lead);
    else if (item.kind == TC_RANKED_STALL)
        tc_print_stall(page, lead, report, &report->stalls.at[item.index]);
    else if (item.kind == TC_RANKED_HOST_SITE)
        tc_print_host_fix(page, lead, report, &report->host_sites.at[item.index]);
    else
        tc_print_region(page, lead, report);
}

void tc_print_findings(struct tc_page page, const struct tc_report *report)
{
    struct tc_ranking ranking = tc_rank_changes(report);
    uint32_t place = 0, next_fix = 0;

    tc_heading(page, "What to fix");
    print_introduction(page, report);
    print_stack_hint(page, report);
    for (uint32_t i = 0; i < ranking.count; i++) {
        if (ranking.at[i].kind == TC_RANKED_FIX && !deserves_detail(report, ranking.at[i].index))
            continue;
        print_ranked(page, report, ranking.at[i], ++place);
        next_fix = ranking.at[i].kind == TC_RANKED_FIX ? ranking.at[i].index + 1 : next_fix;
    }
    for (uint32_t i = next_fix; i < report->fixes.count; i++)
        if (deserves_detail(report, i))
            print_ranked(page, report, (struct tc_ranked){TC_RANKED_FIX, i, 0}, ++place);
    print_rest(page, report);
}
