/* The full text report. */
#include <inttypes.h>
#include <string.h>

#include "analyzer/report/text_sections.h"

#define MOST_PATH_ITEMS 12
#define MOST_OPERATIONS 12
#define FEWEST_STEPS_FOR_A_TAIL 20

static void print_what_ifs(struct tc_page page, const struct tc_report *report)
{
    if (report->what_ifs.count > 0)
        tc_heading(page, "What if");
    for (uint32_t i = 0; i < report->what_ifs.count; i++) {
        const struct tc_what_if *what_if = &report->what_ifs.at[i];

        if (what_if->window_ns == TC_UNKNOWN) {
            tc_paragraph(page, TC_PLAIN, "", "'%s': unknown, as %s.", what_if->pattern,
                         what_if->matches ? "there is no device activity" : "nothing matches");
            continue;
        }
        int64_t gain = report->window_ns - what_if->window_ns;
        tc_paragraph(page, TC_PLAIN, "",
                     "If '%s' (%s %s) took %s times as long, the run would take %s: %s (%s) %s.",
                     what_if->pattern, tc_count(what_if->matches).text,
                     tc_plural(what_if->matches, "match", "matches"),
                     tc_decimal(what_if->factor).text, tc_duration(what_if->window_ns).text,
                     tc_duration(gain < 0 ? -gain : gain).text,
                     tc_percent(gain < 0 ? -gain : gain, tc_report_net_ns(report)).text,
                     gain < 0 ? "more" : "less");
    }
}

static void print_steps(struct tc_page page, const struct tc_report *report)
{
    const struct tc_steps *steps = &report->steps;
    int64_t waits = 0;

    tc_heading(page, "Steps");
    if (steps->count == 0) {
        tc_line(page, TC_PLAIN, "No repeating step was found.");
        return;
    }
    for (uint32_t i = 0; i < report->findings.count; i++)
        waits += report->findings.at[i].step_count;
    tc_paragraph(page, TC_PLAIN, "  count     ", "%s, %s %s", tc_count(steps->count).text,
                 steps->inferred ? "inferred from the launches of" : "marked by",
                 tc_short_name(steps->marker, 60).text);
    if (steps->warmup_count > 0)
        tc_line(page, TC_PLAIN, "  warm-up   the first %s, %s in all",
                tc_count(steps->warmup_count).text, tc_duration(steps->warmup_ns).text);
    tc_line(page, TC_PLAIN, "  steady    %s (mean; median %s, from %s to %s)",
            tc_duration(steps->mean_step_ns).text, tc_duration(steps->step_ns).text,
            tc_duration(steps->shortest_ns).text, tc_duration(steps->longest_ns).text);
    if (tc_steady_count(steps) >= FEWEST_STEPS_FOR_A_TAIL)
        tc_line(page, TC_PLAIN, "  tail      90%% take at most %s, and 99%% at most %s",
                tc_duration(steps->p90_ns).text, tc_duration(steps->p99_ns).text);
    if (steps->floor_ns != TC_UNKNOWN)
        tc_line(page, TC_PLAIN, "  floor     %s if the host cost nothing%s",
                tc_duration(steps->mean_floor_ns).text,
                tc_main_verdict(report)->bound == TC_BOUND_LAUNCHES
                    ? ": what CUDA graphs could reach"
                    : "");
    if (waits > 0)
        tc_line(page, TC_PLAIN, "  waits     %s in all", tc_count(waits).text);
    for (uint32_t i = 0; i < steps->slowest_count; i++) {
        const struct tc_slow_step *step = &steps->slowest[i];

        tc_paragraph(page, TC_PLAIN, i ? "            " : "  slowest   ",
                     "step %s, %s: %s more than usual in %s", tc_count(step->index + 1).text,
                     tc_duration(step->duration_ns).text, tc_duration(step->excess_ns).text,
                     tc_short_name(step->cause, 70).text);
    }
}

static void print_categories(struct tc_page page, const struct tc_report *report)
{
    bool by_step = report->steps.count > 1;

    tc_heading(page, "Critical path by category");
    if (report->steps.have_own_verdict)
        tc_paragraph(page, TC_PLAIN, "", "The whole run: %s", report->verdict.text);
    tc_line(page, TC_FAINT, "%9s %6s %*s %s", "on path", "share", by_step ? 10 : 0,
            by_step ? "a step " : "", "category");
    for (int i = 0; i < TC_CATEGORY_COUNT; i++)
        if (report->by_category[i] > 0)
            tc_line(page, TC_PLAIN, "%9s %6s %*s%s%s", tc_duration(report->by_category[i]).text,
                    !tc_category_is_one_off(i)
                        ? tc_percent(report->by_category[i], tc_report_net_ns(report)).text
                        : "",
                    by_step ? 9 : 0, by_step ? tc_duration(report->steps.by_category[i]).text : "",
                    by_step ? "  " : " ", tc_category_label((enum tc_category)i));
}

static void print_top(struct tc_page page, const char *title, const struct tc_path_item *items,
                      uint32_t count)
{
    tc_heading(page, title);
    tc_line(page, TC_FAINT, "%9s %9s %7s  %-10s %s", "on path", "total", "count", "category",
            "name");
    for (uint32_t i = 0; i < TC_MIN(count, MOST_PATH_ITEMS); i++) {
        const struct tc_path_item *item = &items[i];
        const char *category =
            item->category == TC_CATEGORY_IDLE ? "idle" : tc_category_name(item->category);

        tc_line(page, TC_PLAIN, "%9s %9s %7s  %-10.*s %s", tc_duration(item->on_path_ns).text,
                tc_duration(item->total_ns).text, tc_count(item->count).text,
                item->category == TC_CATEGORY_COMMUNICATION ? 4 : (int)strcspn(category, "_"),
                category, tc_short_name(item->name, 40).text);
    }
}

static bool starts_look_alike(const struct tc_report *report)
{
    for (uint32_t i = 1; i < report->legs.count; i++)
        if (strcmp(tc_duration(report->legs.at[i - 1].start_ns).text,
                   tc_duration(report->legs.at[i].start_ns).text) == 0)
            return true;
    return false;
}

static struct tc_number to_the_microsecond(int64_t ns)
{
    struct tc_number time;
    int64_t us = ns / 1000;

    if (us < 1000000)
        snprintf(time.text, sizeof time.text, "%" PRId64 ".%03d ms", us / 1000, (int)(us % 1000));
    else
        snprintf(time.text, sizeof time.text, "%" PRId64 ".%06d s", us / 1000000,
                 (int)(us % 1000000));
    return time;
}

static void print_legs(struct tc_page page, const struct tc_report *report)
{
    char title[200] = "Critical path in order";
    struct tc_number (*start)(int64_t) =
        starts_look_alike(report) ? to_the_microsecond : tc_duration;

    if (report->legs.count < report->legs_total)
        snprintf(title, sizeof title,
                 "Critical path in order (%s of %s stretches on one thread or stream)",
                 tc_count(report->legs.count).text, tc_count(report->legs_total).text);
    tc_heading(page, title);
    tc_line(page, TC_FAINT, "%12s %9s %9s  %-17s %s", "start", "length", "waited", "on", "mostly");
    for (uint32_t i = 0; i < report->legs.count; i++) {
        const struct tc_segment *leg = &report->legs.at[i];
        int named = (int)TC_MIN(strcspn(leg->resource, "("), 17);

        tc_line(page, TC_PLAIN, "%12s %9s %9s  %-17.*s %s", start(leg->start_ns).text,
                tc_duration(leg->end_ns - leg->start_ns).text,
                leg->exposed_wait_ns ? tc_duration(leg->exposed_wait_ns).text : "", named,
                leg->resource, tc_short_name(leg->name, 28).text);
    }
}

static int64_t own_time(const struct tc_operation *operation)
{
    bool is_whole = operation->self_ns == TC_UNKNOWN || strcmp(operation->kind, "api") == 0;

    return is_whole ? operation->total_ns : operation->self_ns;
}

static void print_operations(struct tc_page page, const struct tc_report *report)
{
    const struct tc_operation *longest[MOST_OPERATIONS + 1];
    size_t count = 0;

    for (uint32_t i = 0; i < report->operations.count; i++) {
        const struct tc_operation *operation = &report->operations.at[i];
        size_t place = count;

        /* The driver's calls inside the runtime's would only repeat them. */
        if (strcmp(operation->kind, "inner_api") == 0)
            continue;

        for (; place > 0 && own_time(longest[place - 1]) < own_time(operation); place--)
            longest[place] = longest[place - 1];
        longest[place] = operation;
        count = TC_MIN(count + 1, MOST_OPERATIONS);
    }
    tc_heading(page, "Operations by their own time (summed over threads and streams)");
    tc_line(page, TC_FAINT, "%9s %9s %9s %7s  %s", "total", "self", "on path", "count", "name");
    for (size_t i = 0; i < count; i++)
        tc_line(page, TC_PLAIN, "%9s %9s %9s %7s  %s", tc_duration(longest[i]->total_ns).text,
                tc_duration(longest[i]->self_ns).text, tc_duration(longest[i]->on_path_ns).text,
                tc_count(longest[i]->count).text, tc_short_name(longest[i]->name, 41).text);
}

static void print_recording(struct tc_page page, const struct tc_report *report)
{
    tc_heading(page, "Recording");
    if (report->run.command)
        tc_paragraph(page, TC_PLAIN, "  command   ", "%s", report->run.command);
    tc_paragraph(
        page, TC_PLAIN, "  events    ",
        "CUDA calls %s, kernels %s, copies %s, memsets %s, threads %s, streams %s, dropped %s",
        tc_count(report->counts.api_calls).text, tc_count(report->counts.kernels).text,
        tc_count(report->counts.memcpys).text, tc_count(report->counts.memsets).text,
        tc_count(report->counts.threads).text, tc_count(report->counts.streams).text,
        tc_count(report->counts.dropped).text);
    if (report->overhead_ns > 0)
        tc_paragraph(page, TC_PLAIN, "  overhead  ",
                     "%s in the tracer's and CUPTI's slow paths, %s of it on the critical path; it "
                     "is in no gain",
                     tc_duration(report->overhead_ns).text,
                     tc_duration(report->by_category[TC_CATEGORY_OVERHEAD]).text);
    int64_t all_calls_ns;
    if (report->call_cost_ns > 0 &&
        !__builtin_mul_overflow(report->call_cost_ns, report->counts.api_calls, &all_calls_ns))
        tc_paragraph(page, TC_PLAIN, "  tracing   ",
                     "about %s a call, %s in all, which is inside the figures above; CUPTI's own "
                     "cost a call is not measured",
                     tc_duration(report->call_cost_ns).text, tc_duration(all_calls_ns).text);
    for (uint32_t i = 0; i < report->notices.count; i++)
        tc_paragraph(page, TC_YELLOW, "! ", "%s", report->notices.at[i].text);
}

void tc_report_write_text(const struct tc_report *report, FILE *out, struct tc_text_style style)
{
    struct tc_page page = {out, style.colour};

    tc_print_title(page, report);
    tc_print_verdict(page, report);
    tc_print_bar(page, report);
    tc_print_vital_notices(page, report);
    tc_print_findings(page, report);
    print_what_ifs(page, report);
    if (report->segments_total > 0) {
        tc_print_host_sites(page, report);
        tc_print_launch_sites(page, report);
        print_steps(page, report);
        tc_print_phases(page, report);
        print_categories(page, report);
        print_top(page, "Critical path by name", report->top.at, report->top.count);
        if (report->steps.have_own_verdict)
            print_top(page, "The same, for the path in the steady steps", report->steps.top.at,
                      report->steps.top.count);
        print_legs(page, report);
        print_operations(page, report);
    }
    print_recording(page, report);
}
