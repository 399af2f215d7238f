/* Host sites, launch sites and phases in report.json. */
#include "tracecp/report_parts.h"

/* Further sites have only the user's frames, which keeps the file small. */
#define MOST_WHOLE_STACKS 20

static void write_optional_place(struct tc_json *json, const char *key,
                                 const struct tc_place *place)
{
    if (!tc_is_place(place)) {
        tc_json_raw(json, key, "null");
        return;
    }
    tc_json_open_object(json, key);
    tc_json_place_fields(json, place);
    tc_json_close_object(json);
}

static void write_stack(struct tc_json *json, const struct tc_place *stack, uint32_t depth,
                        bool is_whole)
{
    tc_json_open_array(json, "stack");
    for (uint32_t i = 0; i < depth; i++)
        if (is_whole || stack[i].is_users)
            write_optional_place(json, NULL, &stack[i]);
    tc_json_close_array(json);
}

static int64_t in_a_step(const struct tc_report *report, int64_t steps_ns)
{
    uint32_t steps = tc_steady_count(&report->steps);

    return steps == 0 || steps_ns == TC_UNKNOWN ? TC_UNKNOWN : steps_ns / steps;
}

static void write_site_fields(struct tc_json *json, const struct tc_host_site *site,
                              bool has_whole_stack)
{
    tc_json_place_fields(json, &site->place);
    write_optional_place(json, "library", &site->library);
    tc_json_string(json, "activity", tc_activity_name(site->activity));
    write_optional_place(json, "holder", &site->holder);
    tc_json_string(json, "operation", site->operation);
    tc_json_string(json, "range", site->range);
    tc_json_bool(json, "idle", site->is_idle);
    tc_json_bool(json, "launching", site->is_launching);
    tc_json_string(json, "site", site->site);
    write_stack(json, site->stack, site->stack_depth, has_whole_stack);
    tc_json_string(json, "advice", site->advice);
    if (json->is_for_display) {
        tc_json_string(json, "where", tc_host_where(site, 60).text);
        tc_json_string(json, "what", tc_host_what(site));
    }
}

void tc_json_host_site_fields(struct tc_json *json, const struct tc_host_site *site)
{
    write_site_fields(json, site, true);
}

void tc_json_host_sites(struct tc_json *json, const struct tc_report *report)
{
    tc_json_open_array(json, "host_sites");
    for (uint32_t i = 0; i < report->host_sites.count; i++) {
        const struct tc_host_site *site = &report->host_sites.at[i];

        tc_json_open_object(json, NULL);
        write_site_fields(json, site, i < MOST_WHOLE_STACKS);
        tc_json_integer(json, "samples", site->samples);
        tc_json_integer(json, "total_ns", site->total_ns);
        tc_json_integer(json, "on_path_ns", site->on_path_ns);
        tc_json_integer(json, "step_on_path_ns", in_a_step(report, site->steps_on_path_ns));
        tc_json_integer(json, "gain_ns", site->gain_ns);
        tc_json_integer(json, "step_gain_ns",
                        report->steps.have_own_verdict ? in_a_step(report, site->steps_gain_ns)
                                                       : TC_UNKNOWN);
        tc_json_bool(json, "worth_fixing", site->worth_fixing);
        tc_json_close_object(json);
    }
    tc_json_close_array(json);
}

static void write_kernels(struct tc_json *json, const struct tc_launch_site *site)
{
    tc_json_open_array(json, "kernels");
    for (uint32_t i = 0; i < site->kernel_count; i++) {
        const char *name = site->kernels[i].name;

        tc_json_open_object(json, NULL);
        tc_json_string(json, "name", json->is_for_display ? tc_short_name(name, 60).text : name);
        tc_json_integer(json, "device_ns", site->kernels[i].ns);
        tc_json_close_object(json);
    }
    tc_json_close_array(json);
}

void tc_json_launch_sites(struct tc_json *json, const struct tc_report *report)
{
    tc_json_open_array(json, "launch_sites");
    for (uint32_t i = 0; i < report->launch_sites.count; i++) {
        const struct tc_launch_site *site = &report->launch_sites.at[i];

        tc_json_open_object(json, NULL);
        tc_json_place_fields(json, &site->place);
        write_optional_place(json, "library", &site->library);
        tc_json_string(json, "operation", site->operation);
        tc_json_string(json, "site", site->site);
        write_stack(json, site->stack, site->stack_depth, i < MOST_WHOLE_STACKS);
        tc_json_integer(json, "launches", site->launches);
        tc_json_integer(json, "host_ns", site->host_ns);
        tc_json_integer(json, "device_ns", site->device_ns);
        tc_json_integer(json, "device_on_path_ns", site->device_on_path_ns);
        tc_json_integer(json, "step_on_path_ns", in_a_step(report, site->steps_on_path_ns));
        write_kernels(json, site);
        if (json->is_for_display)
            tc_json_string(json, "where", tc_launch_where(site, 90).text);
        tc_json_close_object(json);
    }
    tc_json_close_array(json);
}

void tc_json_graph_region(struct tc_json *json, const struct tc_report *report)
{
    const struct tc_graph_region *region = &report->graph_region;

    if (region->launches == 0) {
        tc_json_raw(json, "graph_region", "null");
        return;
    }
    tc_json_open_object(json, "graph_region");
    tc_json_place_fields(json, &region->place);
    tc_json_integer(json, "last_line", region->last_line ? region->last_line : region->place.line);
    write_optional_place(json, "called_from", &region->caller);
    tc_json_integer(json, "step_launches", in_a_step(report, region->launches));
    tc_json_integer(json, "gain_ns", region->gain_ns);
    tc_json_integer(json, "step_gain_ns", in_a_step(report, region->steps_gain_ns));
    tc_json_open_array(json, "waits");
    for (uint32_t i = 0; i < region->wait_sites.count; i++)
        tc_json_string(json, NULL, region->wait_sites.at[i]);
    tc_json_close_array(json);
    tc_json_bool(json, "worth_fixing", region->worth_fixing);
    tc_json_string(json, "advice", region->advice);
    if (json->is_for_display)
        tc_json_string(json, "where", tc_region_name(region).text);
    tc_json_close_object(json);
}

void tc_json_phases(struct tc_json *json, const struct tc_report *report)
{
    if (!tc_has_phases(report)) {
        tc_json_raw(json, "phases", "null");
        return;
    }
    tc_json_open_object(json, "phases");
    for (int i = 0; i < TC_PHASE_COUNT; i++) {
        const struct tc_phase_time *phase = &report->phases[i];

        tc_json_open_object(json, tc_phase_name((enum tc_phase)i));
        tc_json_integer(json, "host_on_path_ns", in_a_step(report, phase->host_on_path_ns));
        tc_json_integer(json, "device_on_path_ns", in_a_step(report, phase->device_on_path_ns));
        tc_json_integer(json, "device_ns", in_a_step(report, phase->device_ns));
        tc_json_integer(json, "launches",
                        in_a_step(report, phase->launches + tc_steady_count(&report->steps) / 2));
        tc_json_close_object(json);
    }
    tc_json_close_object(json);
}

void tc_json_ranking(struct tc_json *json, const struct tc_report *report)
{
    static const char *const lists[] = {[TC_RANKED_FIX] = "fixes",
                                        [TC_RANKED_STALL] = "stalls",
                                        [TC_RANKED_HOST_SITE] = "host_sites",
                                        [TC_RANKED_REGION] = "graph_region"};
    struct tc_ranking ranking = tc_rank_changes(report);

    tc_json_open_array(json, "ranking");
    for (uint32_t i = 0; i < ranking.count; i++) {
        tc_json_open_object(json, NULL);
        tc_json_string(json, "in", lists[ranking.at[i].kind]);
        tc_json_integer(json, "index", ranking.at[i].index);
        tc_json_close_object(json);
    }
    tc_json_close_array(json);
}
