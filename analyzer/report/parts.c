#include "tracecp/report_parts.h"

#include <inttypes.h>
#include <string.h>

#include "analyzer/location/array_libraries.h"
#include "analyzer/location/text.h"
#include "common/array.h"
#include "common/sort.h"

#define BAR_WIDTH (TC_PAGE_WIDTH - 2)

static const struct {
    const char *label;
    char mark;
    enum tc_ink ink;
} categories[TC_CATEGORY_COUNT] = {
    [TC_CATEGORY_HOST] = {"host code", 'h', TC_YELLOW},
    [TC_CATEGORY_API] = {"CUDA calls", 'a', TC_RED},
    [TC_CATEGORY_LAUNCH_LATENCY] = {"launch latency", 'l', TC_MAGENTA},
    [TC_CATEGORY_KERNEL] = {"kernels", '#', TC_GREEN},
    [TC_CATEGORY_COMMUNICATION] = {"communication", '%', TC_BLUE},
    [TC_CATEGORY_MEMCPY] = {"copies", '=', TC_CYAN},
    [TC_CATEGORY_MEMSET] = {"memsets", '+', TC_CYAN},
    [TC_CATEGORY_DEVICE_GAP] = {"device gaps", '.', TC_FAINT},
    [TC_CATEGORY_SYNC_LATENCY] = {"sync latency", 's', TC_MAGENTA},
    [TC_CATEGORY_STARTUP] = {"start-up", ' ', TC_FAINT},
    [TC_CATEGORY_OVERHEAD] = {"tracer overhead", ' ', TC_FAINT},
    [TC_CATEGORY_IDLE] = {"idle", ' ', TC_FAINT},
};

const char *tc_category_label(enum tc_category category)
{
    return categories[category].label;
}

const char *tc_evidence_label(const struct tc_report *report)
{
    if (report->evidence == TC_EVIDENCE_HOST_ONLY)
        return "host only";
    if (report->evidence == TC_EVIDENCE_SIMULATED)
        return "simulated GPU";
    if (report->evidence == TC_EVIDENCE_UNKNOWN_DEVICE)
        return "unknown device";
    return report->run.devices.count ? report->run.devices.at[0] : "GPU";
}

struct tc_name tc_gain_text(int64_t gain_ns, int64_t low_ns, int64_t of_ns)
{
    struct tc_name text = {"unknown"};

    if (gain_ns == TC_UNKNOWN)
        return text;
    if (low_ns == TC_UNKNOWN || gain_ns - low_ns <= of_ns / 200)
        snprintf(text.text, sizeof text.text, "%s%s (%s)", gain_ns > 0 ? "up to " : "",
                 tc_duration(gain_ns).text, tc_percent(gain_ns, of_ns).text);
    else
        snprintf(text.text, sizeof text.text, "%s to %s (%s to %s)", tc_duration(low_ns).text,
                 tc_duration(gain_ns).text, tc_percent(low_ns, of_ns).text,
                 tc_percent(gain_ns, of_ns).text);
    return text;
}

struct tc_name tc_fix_gain_text(const struct tc_report *report, const struct tc_fix *fix)
{
    struct tc_name text;

    if (!fix->pays_in_steps)
        return tc_gain_text(fix->gain_ns, fix->gain_low_ns, tc_report_net_ns(report));
    int64_t step = report->steps.net_ns / tc_steady_count(&report->steps);
    snprintf(text.text, sizeof text.text, "%.100s a step, up to %s in all",
             tc_gain_text(fix->step_gain_ns, fix->step_gain_low_ns, step).text,
             tc_duration(fix->gain_ns).text);
    return text;
}

const struct tc_verdict *tc_main_verdict(const struct tc_report *report)
{
    return report->steps.have_own_verdict ? &report->steps.verdict : &report->verdict;
}

static uint32_t accepted_count(const struct tc_report *report)
{
    uint32_t count = 0;

    for (uint32_t i = 0; i < report->findings.count; i++)
        count += report->findings.at[i].accepted;
    return count;
}

struct tc_name tc_nothing_to_fix(const struct tc_report *report)
{
    struct tc_name text;
    int64_t net = tc_report_net_ns(report);
    uint32_t accepted = accepted_count(report);
    char aside[64] = "", together[128] = "";

    if (report->findings.count == 0 && report->evidence == TC_EVIDENCE_HOST_ONLY)
        return (struct tc_name){"No waits were recorded."};
    /* A launch into a full queue blocks too, but is no finding. */
    if (report->findings.count == 0)
        return (struct tc_name){"The host never waits for a result from the GPU."};
    if (accepted > 0)
        snprintf(aside, sizeof aside, ", apart from %" PRIu32 " accepted %s", accepted,
                 tc_plural(accepted, "finding", "findings"));
    if (report->joint_gain_ns > net / 100)
        snprintf(together, sizeof together, ": all together give back %.90s",
                 tc_gain_text(report->joint_gain_ns, report->joint_gain_low_ns, net).text);
    snprintf(text.text, sizeof text.text, "No wait is worth fixing%.45s%.115s.", aside, together);
    return text;
}

void tc_print_title(struct tc_page page, const struct tc_report *report)
{
    static const char *const sources[] = {"recording", "PyTorch profiler trace",
                                          "Nsight Systems export"};
    const char *name = report->run.label ? report->run.label : report->run.command;
    char rank[40] = "";

    /* The program's folder says least. */
    for (const char *at = name; !report->run.label && at && *at && *at != ' '; at++)
        name = *at == '/' ? at + 1 : name;
    if (report->run.rank != TC_UNKNOWN)
        snprintf(rank, sizeof rank, ", rank %" PRId64, report->run.rank);
    tc_paragraph(page, TC_BOLD, "", "tracecp: %s%s, %s (%s)%s",
                 tc_short_name(name ? name : sources[report->source], 36).text, rank,
                 tc_duration(report->window_ns).text,
                 tc_short_name(tc_evidence_label(report), 30).text,
                 report->complete ? "" : " INCOMPLETE");
}

static void order_categories(const int64_t *times, enum tc_category order[TC_CATEGORY_COUNT])
{
    for (int i = 0; i < TC_CATEGORY_COUNT; i++) {
        int place = i;
        for (; place > 0 && times[order[place - 1]] < times[i]; place--)
            order[place] = order[place - 1];
        order[place] = (enum tc_category)i;
    }
}

void tc_print_bar(struct tc_page page, const struct tc_report *report)
{
    enum tc_category order[TC_CATEGORY_COUNT];
    const int64_t *all =
        report->steps.have_own_verdict ? report->steps.by_category : report->by_category;
    int64_t times[TC_CATEGORY_COUNT];
    int64_t net = 0, so_far = 0;
    size_t drawn = 0, column = 0;

    for (int i = 0; i < TC_CATEGORY_COUNT; i++)
        net += times[i] = tc_category_is_one_off(i) ? 0 : all[i];
    if (net <= 0)
        return;
    order_categories(times, order);
    tc_put(page, TC_PLAIN, "[");
    for (int i = 0; i < TC_CATEGORY_COUNT; i++) {
        char marks[BAR_WIDTH + 1] = "";
        so_far += times[order[i]];
        size_t end = (size_t)((so_far * BAR_WIDTH + net / 2) / net);
        memset(marks, categories[order[i]].mark, end - drawn);
        if (end > drawn)
            tc_put(page, categories[order[i]].ink, "%s", marks);
        drawn = end;
    }
    tc_line(page, TC_PLAIN, "]");
    for (int i = 0; i < TC_CATEGORY_COUNT && times[order[i]] >= TC_MAX(net / 100, 1); i++) {
        struct tc_number share = tc_percent(times[order[i]], net);
        size_t length = strlen(categories[order[i]].label) + strlen(share.text) + 5;

        if (column + length > TC_PAGE_WIDTH) {
            tc_end_line(page);
            column = 0;
        }
        tc_put(page, categories[order[i]].ink, "%s%c", column ? "  " : " ",
               categories[order[i]].mark);
        tc_put(page, TC_PLAIN, " %s %s", categories[order[i]].label, share.text);
        column += length;
    }
    tc_end_line(page);
}

void tc_print_source(struct tc_page page, int indent, enum tc_ink ink, const char *source)
{
    if (source)
        tc_line(page, ink, "%*s| %s", indent, "",
                tc_cut(source + strspn(source, " \t"), (size_t)(TC_PAGE_WIDTH - indent - 2)).text);
}

/* The library's Python line that waits, or else the package's machine code that does. */
static void print_library(struct tc_page page, int indent, const struct tc_finding *finding)
{
    bool is_python = finding->author && !finding->author->module;
    const struct tc_place *shown = is_python ? finding->author : &finding->library;
    struct tc_place place = *shown;

    /* Cython's lines are those of generated files, which nobody has. An array library's say
     * less than its operation's name. */
    if (!tc_is_place(shown) || tc_starts_with(place.function, "__pyx_") ||
        tc_is_of_array_library(&(struct tc_frame_view){.file = place.file, .is_python = true}) ||
        (place.line == finding->place.line &&
         tc_compare_text(place.file, finding->place.file) == 0 &&
         tc_compare_text(place.function, finding->place.function) == 0))
        return;
    /* A <genexpr> or <lambda> is known by the function around it. */
    if (is_python && tc_starts_with(place.function, "<") &&
        shown + 1 < finding->stack + finding->stack_depth &&
        tc_compare_text(shown[1].file, place.file) == 0)
        place.function = shown[1].function;
    place.file = tc_import_path(place.file);
    if (place.line && place.function) {
        struct tc_name function = tc_short_name(place.function, 32);

        tc_line(page, TC_PLAIN, "%*svia %s in %s", indent, "",
                tc_place_name(&place, 68 - strlen(function.text)).text, function.text);
    } else {
        tc_line(page, TC_PLAIN, "%*svia %s", indent, "", tc_place_name(&place, 72).text);
    }
    tc_print_source(page, indent, TC_FAINT, place.source);
}

void tc_print_site(struct tc_page page, const char *lead, const struct tc_finding *finding,
                   int64_t count)
{
    char times[60] = "once";

    if (count != 1)
        snprintf(times, sizeof times, "%s times", tc_count(count).text);
    if (tc_is_place(&finding->place) || finding->range)
        tc_paragraph(page, TC_BOLD, lead, "%s: %s, %s",
                     tc_where(finding, finding->place.line ? 36 : 60).text, tc_what(finding).text,
                     times);
    else
        tc_paragraph(page, TC_BOLD, lead, "%s, %s", tc_what(finding).text, times);
    tc_print_source(page, (int)strlen(lead), TC_CYAN, finding->place.source);
    print_library(page, (int)strlen(lead), finding);
}

void tc_print_vital_notices(struct tc_page page, const struct tc_report *report)
{
    bool is_shown[TC_NOTICE_COUNT] = {false};

    for (uint32_t i = 0; i < report->notices.count; i++) {
        const struct tc_notice *notice = &report->notices.at[i];

        if (tc_notice_affects_answer(notice->code) && !is_shown[notice->code])
            tc_paragraph(page, TC_YELLOW, "! ", "%s", notice->text);
        is_shown[notice->code] = true;
    }
}
