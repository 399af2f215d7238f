/* Host sites, launch sites and phases, as text. */
#include <inttypes.h>
#include <string.h>

#include "analyzer/location/text.h"
#include "analyzer/report/text_sections.h"

#define MOST_ROWS 12

static void print_inner(struct tc_page page, int indent, const char *how,
                        const struct tc_place *inner)
{
    struct tc_place place = *inner;

    if (!tc_is_place(inner))
        return;
    place.file = tc_import_path(place.file);
    if (place.line && place.function) {
        struct tc_name function = tc_short_name(place.function, 28);

        tc_line(page, TC_PLAIN, "%*s%s %s in %s", indent, "", how,
                tc_place_name(&place, 71 - strlen(how) - strlen(function.text)).text,
                function.text);
    } else {
        tc_line(page, TC_PLAIN, "%*s%s %s", indent, "", how, tc_place_name(&place, 66).text);
    }
}

void tc_print_host_site(struct tc_page page, const char *lead, const struct tc_host_site *site)
{
    int indent = (int)strlen(lead);
    bool has_function = site->place.line && site->place.function && site->place.function[0] != '<';

    tc_paragraph(page, TC_BOLD, lead, "%s: %s%s%s",
                 tc_host_where(site, site->place.line ? 36 : 56).text, tc_host_what(site),
                 has_function ? ", in " : "",
                 has_function ? tc_short_name(site->place.function, 30).text : "");
    tc_print_source(page, indent, TC_CYAN, site->place.source);
    if (site->activity == TC_ACTIVITY_GIL)
        print_inner(page, indent, "held at", &site->holder);
    else if (site->has_anchor || tc_activity_may_be_work(site->activity) ||
             site->activity == TC_ACTIVITY_IO)
        print_inner(page, indent, "via", &site->library);
}

struct tc_name tc_region_name(const struct tc_graph_region *region)
{
    struct tc_name name = tc_brief_place(&region->place, 40);
    size_t length = strlen(name.text);

    if (region->last_line)
        snprintf(name.text + length, sizeof name.text - length, "-%" PRIu32, region->last_line);
    return name;
}

void tc_print_region(struct tc_page page, const char *lead, const struct tc_report *report)
{
    const struct tc_graph_region *region = &report->graph_region;

    tc_paragraph(page, TC_BOLD, lead, "%s: %s launches a step", tc_region_name(region).text,
                 tc_count(region->launches / tc_steady_count(&report->steps)).text);
    if (!region->last_line)
        tc_print_source(page, (int)strlen(lead), TC_CYAN, region->place.source);
    if (!region->place.is_users && tc_is_place(&region->caller))
        tc_line(page, TC_PLAIN, "%*scalled from %s", (int)strlen(lead), "",
                tc_brief_place(&region->caller, 60).text);
    tc_paragraph(page, TC_GREEN, "   ", "As a CUDA graph, gives back %s.",
                 tc_host_gain_text(report, region->gain_ns, region->steps_gain_ns).text);
    tc_paragraph(page, TC_PLAIN, "   ", "%s", region->advice);
}

void tc_print_host_fix(struct tc_page page, const char *lead, const struct tc_report *report,
                       const struct tc_host_site *site)
{
    tc_print_host_site(page, lead, site);
    tc_paragraph(page, TC_GREEN, "   ", "Gives back %s.",
                 tc_host_gain_text(report, site->gain_ns, site->steps_gain_ns).text);
    tc_paragraph(page, TC_PLAIN, "   ", "%s", site->advice);
}

void tc_print_host_sites(struct tc_page page, const struct tc_report *report)
{
    bool by_step = report->steps.have_own_verdict;

    if (report->host_sites.count == 0)
        return;
    tc_heading(page, by_step ? "Host time by line (the first two for a steady step)"
                             : "Host time by line");
    tc_line(page, TC_FAINT, "%9s %9s %9s  %s", "gain", "on path", "total", "line and cause");
    for (uint32_t i = 0; i < TC_MIN(report->host_sites.count, MOST_ROWS); i++) {
        const struct tc_host_site *site = &report->host_sites.at[i];
        int64_t steps = by_step ? tc_steady_count(&report->steps) : 1;
        int64_t gain = by_step ? site->steps_gain_ns : site->gain_ns;
        const char *what = tc_host_what(site);
        struct tc_host_site shown = *site;

        shown.place = *tc_telling_place(site);
        tc_line(page, TC_PLAIN, "%9s %9s %9s  %s: %s",
                tc_duration(gain == TC_UNKNOWN ? gain : gain / steps).text,
                tc_duration((by_step ? site->steps_on_path_ns : site->on_path_ns) / steps).text,
                tc_duration(site->total_ns).text,
                tc_cut(tc_host_where(&shown, 47 - strlen(what)).text, 47 - strlen(what)).text,
                what);
    }
    if (report->host_sites.count > MOST_ROWS)
        tc_line(page, TC_PLAIN, "and %" PRIu32 " more, in the JSON report",
                report->host_sites.count - MOST_ROWS);
}

void tc_print_launch_sites(struct tc_page page, const struct tc_report *report)
{
    if (report->launch_sites.count == 0)
        return;
    tc_heading(page, "Launches by line");
    tc_line(page, TC_FAINT, "%8s %8s %8s %8s  %s", "launches", "host", "device", "on path", "line");
    for (uint32_t i = 0; i < TC_MIN(report->launch_sites.count, MOST_ROWS); i++) {
        const struct tc_launch_site *site = &report->launch_sites.at[i];

        tc_line(page, TC_PLAIN, "%8s %8s %8s %8s  %s", tc_count(site->launches).text,
                tc_duration(site->host_ns).text, tc_duration(site->device_ns).text,
                tc_duration(site->device_on_path_ns).text,
                tc_cut(tc_launch_where(site, 43).text, 43).text);
    }
    if (report->launch_sites.count > MOST_ROWS)
        tc_line(page, TC_PLAIN, "and %" PRIu32 " more, in the JSON report",
                report->launch_sites.count - MOST_ROWS);
}

void tc_print_phases(struct tc_page page, const struct tc_report *report)
{
    int64_t steps = tc_steady_count(&report->steps);

    if (!tc_has_phases(report))
        return;
    tc_heading(page, "A steady step by phase");
    tc_line(page, TC_FAINT, "%12s %14s %13s %8s  %s", "host on path", "device on path",
            "device in all", "launches", "phase");
    for (int i = 1; i <= TC_PHASE_COUNT; i++) {
        const struct tc_phase_time *phase = &report->phases[i % TC_PHASE_COUNT];

        tc_line(page, TC_PLAIN, "%12s %14s %13s %8s  %s",
                tc_duration(phase->host_on_path_ns / steps).text,
                tc_duration(phase->device_on_path_ns / steps).text,
                tc_duration(phase->device_ns / steps).text,
                tc_count((phase->launches + steps / 2) / steps).text,
                tc_phase_name((enum tc_phase)(i % TC_PHASE_COUNT)));
    }
}
