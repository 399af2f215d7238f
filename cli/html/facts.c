#include "cli/html/facts.h"

#include <string.h>

#include "tracecp/report_parts.h"

#define MOST_BARS 300
#define MOST_OPERATIONS 3000

static void write_name(struct tc_json *json, const char *key, const char *name, size_t width)
{
    tc_json_string(json, key, name ? tc_short_name(name, width).text : NULL);
}

static void write_operation(struct tc_json *json, const struct tc_operation *operation)
{
    const char *name = operation->name ? operation->name : "unnamed";

    tc_json_open_object(json, NULL);
    write_name(json, "name", name, 110);
    if (strcmp(name, tc_short_name(name, 110).text) != 0)
        tc_json_string(json, "full", tc_cut(name, sizeof(struct tc_name)).text);
    tc_json_string(json, "kind", operation->kind);
    tc_json_integer(json, "count", operation->count);
    tc_json_integer(json, "total_ns", operation->total_ns);
    tc_json_integer(json, "self_ns", operation->self_ns);
    tc_json_integer(json, "on_path_ns", operation->on_path_ns);
    tc_json_close_object(json);
}

/* They come by time on the path. Past half the cap, only the long ones, so that all sorts work. */
static void write_operations(struct tc_json *json, const struct tc_report *report)
{
    uint32_t count = report->operations.count, written = 0;
    int64_t least_total = 0;

    for (uint32_t kept = count; kept > MOST_OPERATIONS;) {
        least_total += least_total / 4 + 1;
        kept = MOST_OPERATIONS / 2;
        for (uint32_t i = MOST_OPERATIONS / 2; i < count; i++)
            kept += report->operations.at[i].total_ns >= least_total;
    }
    tc_json_open_array(json, "operations");
    for (uint32_t i = 0; i < count; i++) {
        if (i < MOST_OPERATIONS / 2 || report->operations.at[i].total_ns >= least_total) {
            write_operation(json, &report->operations.at[i]);
            written++;
        }
    }
    tc_json_close_array(json);
    tc_json_integer(json, "operations_left_out", count - written);
}

void tc_write_sites_and_operations(struct tc_json *json, const struct tc_report *report)
{
    uint32_t findings = TC_MIN(report->findings.count, TC_MOST_SHOWN_FINDINGS);
    struct tc_report first_sites = *report;

    tc_json_findings(json, report, findings);
    tc_json_integer(json, "findings_left_out", report->findings.count - findings);
    first_sites.host_sites.count = TC_MIN(report->host_sites.count, TC_MOST_SHOWN_SITES);
    first_sites.launch_sites.count = TC_MIN(report->launch_sites.count, TC_MOST_SHOWN_SITES);
    tc_json_host_sites(json, &first_sites);
    tc_json_launch_sites(json, &first_sites);
    tc_json_integer(json, "launch_sites_left_out",
                    report->launch_sites.count - first_sites.launch_sites.count);
    tc_json_graph_region(json, report);
    tc_json_phases(json, report);
    tc_json_ranking(json, report);
    write_operations(json, report);
}

/* The reason mostly starts by naming the bound, which the headline has done. */
static void write_verdict(struct tc_json *json, const struct tc_verdict *verdict)
{
    const char *bound = tc_bound_label(verdict->bound), *reason = verdict->reason;

    if (bound && strncmp(reason, bound, strlen(bound)) == 0 && reason[strlen(bound)] == ':')
        reason += strlen(bound) + strlen(": ");
    tc_json_open_object(json, "verdict");
    tc_json_string(json, "bound_by", bound);
    tc_json_string(json, "reason", reason);
    tc_json_string(json, "text", verdict->text);
    tc_json_close_object(json);
}

static void write_categories(struct tc_json *json, const int64_t *times)
{
    tc_json_open_array(json, "by_category");
    for (int i = 0; i < TC_CATEGORY_COUNT; i++)
        tc_json_integer(json, NULL, times[i]);
    tc_json_close_array(json);
}

/* Of many steps, each bar is the slowest of its neighbours. */
static void write_step_chart(struct tc_json *json, const struct tc_steps *steps)
{
    uint32_t each = (steps->listed_count + MOST_BARS - 1) / MOST_BARS;

    tc_json_open_object(json, "step_chart");
    tc_json_integer(json, "steps_in_bar", each);
    tc_json_integer(json, "left_out", steps->duration_count - steps->listed_count);
    tc_json_integer(json, "warmup_count", steps->warmup_count);
    tc_json_open_array(json, "bars");
    for (uint32_t first = 0; first < steps->listed_count; first += each) {
        int64_t longest = 0;
        for (uint32_t i = first; i < TC_MIN(first + each, steps->listed_count); i++)
            longest = TC_MAX(longest, steps->durations_ns[i]);
        tc_json_integer(json, NULL, longest);
    }
    tc_json_close_array(json);
    tc_json_slowest_steps(json, steps);
    tc_json_close_object(json);
}

static void write_steady_steps(struct tc_json *json, const struct tc_steps *steps)
{
    if (!steps->have_own_verdict) {
        tc_json_raw(json, "steady", "null");
        return;
    }
    tc_json_open_object(json, "steady");
    write_verdict(json, &steps->verdict);
    tc_json_integer(json, "count", tc_steady_count(steps));
    tc_json_integer(json, "from_ns", steps->steady_from_ns);
    tc_json_integer(json, "to_ns", steps->steady_to_ns);
    tc_json_integer(json, "mean_ns", steps->mean_step_ns);
    tc_json_integer(json, "busy_ns",
                    steps->device_busy_ns == TC_UNKNOWN
                        ? TC_UNKNOWN
                        : steps->device_busy_ns / tc_steady_count(steps));
    tc_json_integer(json, "joint_gain_ns", steps->joint_step_gain_ns);
    write_categories(json, steps->by_category);
    tc_json_close_object(json);
}

void tc_write_overview(struct tc_json *json, const struct tc_report *report)
{
    bool has_steps = report->steps.count > 0;

    tc_json_string(json, "label", report->run.label);
    tc_json_string(json, "command", report->run.command);
    tc_json_integer(json, "pid", report->run.pid);
    tc_json_integer(json, "rank", report->run.rank);
    tc_json_string(json, "source", tc_source_name(report->source));
    tc_json_string(json, "evidence", tc_evidence_name(report->evidence));
    tc_json_string(json, "device", tc_evidence_label(report));
    tc_json_bool(json, "complete", report->complete);
    write_verdict(json, &report->verdict);
    tc_json_string(json, "next_step", tc_main_verdict(report)->next_step);
    tc_json_string(json, "bound", tc_bound_name(tc_main_verdict(report)->bound));
    tc_json_integer(json, "window_ns", report->window_ns);
    tc_json_integer(json, "net_ns", tc_report_net_ns(report));
    tc_json_integer(json, "floor_ns", report->floor_ns);
    tc_json_integer(json, "communication_ns", report->communication_ns);
    tc_json_integer(json, "joint_gain_ns", report->joint_gain_ns);
    tc_json_integer(json, "joint_gain_low_ns", report->joint_gain_low_ns);
    tc_json_integer(json, "device_until_ns", report->device_until_ns);
    tc_json_integer(json, "steps", report->steps.count);
    tc_json_integer(json, "step_ns", has_steps ? report->steps.mean_step_ns : TC_UNKNOWN);
    tc_json_integer(json, "step_floor_ns", has_steps ? report->steps.mean_floor_ns : TC_UNKNOWN);
    write_categories(json, report->by_category);
    write_steady_steps(json, &report->steps);
    write_step_chart(json, &report->steps);
    tc_json_stalls(json, report);
    tc_json_integer(json, "device_busy_ns", report->device_busy_ns);
    tc_json_what_ifs(json, "what_ifs", report);
    tc_json_open_array(json, "vital_notices");
    for (uint32_t i = 0; i < report->notices.count; i++)
        if (tc_notice_affects_answer(report->notices.at[i].code))
            tc_json_string(json, NULL, report->notices.at[i].text);
    tc_json_close_array(json);
    tc_json_open_array(json, "warnings");
    for (uint32_t i = 0; i < report->notices.count; i++)
        tc_json_string(json, NULL, report->notices.at[i].text);
    tc_json_close_array(json);
}
