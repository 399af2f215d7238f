/* report.json. Its fields are a promise: add to them, but never change or remove one. */
#include "common/array.h"
#include "tracecp/report_parts.h"

#define MOST_STEP_DURATIONS 10000

static void write_line(struct tc_json *json, const char *key, uint32_t line)
{
    tc_json_integer(json, key, line ? (int64_t)line : TC_UNKNOWN);
}

void tc_json_place_fields(struct tc_json *json, const struct tc_place *place)
{
    if (json->is_for_display && tc_is_place(place)) {
        tc_json_string(json, "name", tc_place_name(place, 150).text);
        tc_json_string(json, "caller",
                       place->function ? tc_short_name(place->function, 100).text : NULL);
        tc_json_bool(json, "own", place->is_users);
    }
    tc_json_string(json, "file", place->file);
    write_line(json, "line", place->line);
    tc_json_string(json, "function", place->function);
    write_line(json, "definition_line", place->definition_line);
    tc_json_string(json, "module", place->module);
    tc_json_integer(json, "offset",
                    place->module ? (int64_t)(place->offset & INT64_MAX) : TC_UNKNOWN);
    tc_json_string(json, "source", place->source);
}

static void write_place(struct tc_json *json, const char *key, const struct tc_place *place)
{
    tc_json_open_object(json, key);
    tc_json_place_fields(json, place);
    tc_json_close_object(json);
}

void tc_json_site_fields(struct tc_json *json, const struct tc_finding *finding)
{
    char advice[2048];

    tc_json_string(json, "kind", tc_finding_kind_name(finding->kind));
    tc_json_string(json, "direction", tc_direction_name(finding->direction));
    tc_json_string(json, "api", finding->api);
    tc_json_string(json, "operation", finding->operation);
    tc_json_place_fields(json, &finding->place);
    if (tc_is_place(&finding->library))
        write_place(json, "library", &finding->library);
    else
        tc_json_raw(json, "library", "null");
    tc_json_string(json, "range", finding->range);
    tc_json_string(json, "site", finding->site);
    tc_json_open_array(json, "stack");
    for (uint32_t i = 0; i < finding->stack_depth; i++)
        write_place(json, NULL, &finding->stack[i]);
    tc_json_close_array(json);
    tc_json_open_array(json, "waited_for");
    for (uint32_t i = 0; i < finding->waited_for_count; i++) {
        tc_json_open_object(json, NULL);
        const char *name = finding->waited_for[i].name;
        tc_json_string(json, "name", json->is_for_display ? tc_short_name(name, 60).text : name);
        tc_json_integer(json, "waited_ns", finding->waited_for[i].ns);
        tc_json_close_object(json);
    }
    tc_json_close_array(json);
    snprintf(advice, sizeof advice, "%s %s", finding->remedy, finding->experiment);
    tc_json_string(json, "advice", advice);
    if (json->is_for_display) {
        tc_json_string(json, "where", tc_where(finding, 60).text);
        tc_json_string(json, "what", tc_what(finding).text);
        tc_json_string(json, "remedy", finding->remedy);
        tc_json_string(json, "experiment", finding->experiment);
    }
}

static void write_worth(struct tc_json *json, const struct tc_fix *fix)
{
    if (fix->gain_ns == TC_UNKNOWN)
        tc_json_raw(json, "worth_fixing", "null");
    else
        tc_json_bool(json, "worth_fixing", fix->worth_fixing);
}

static void write_members(struct tc_json *json, const char *key, const struct tc_fix *fix,
                          uint32_t except)
{
    tc_json_open_array(json, key);
    for (uint32_t i = fix->first; i < fix->first + fix->count; i++)
        if (i != except)
            tc_json_integer(json, NULL, i);
    tc_json_close_array(json);
}

static void write_finding(struct tc_json *json, const struct tc_report *report, uint32_t index)
{
    const struct tc_finding *finding = &report->findings.at[index];
    const struct tc_fix *fix = &report->fixes.at[finding->fix];
    bool knows_device = report->evidence != TC_EVIDENCE_HOST_ONLY;

    tc_json_open_object(json, NULL);
    tc_json_site_fields(json, finding);
    tc_json_integer(json, "count", finding->count);
    tc_json_integer(json, "idle_count", knows_device ? finding->idle_count : TC_UNKNOWN);
    tc_json_integer(json, "final_count", finding->final_count);
    tc_json_integer(json, "step_count", report->steps.count ? finding->step_count : TC_UNKNOWN);
    tc_json_integer(json, "blocked_ns", finding->blocked_ns);
    tc_json_integer(json, "gain_ns", finding->gain_ns);
    tc_json_integer(json, "gain_low_ns", finding->gain_low_ns);
    tc_json_integer(json, "potential_ns", finding->potential_ns);
    tc_json_integer(json, "enclosing_ns", finding->enclosing_ns);
    tc_json_integer(json, "worst_start_ns", finding->worst_start_ns);
    tc_json_integer(json, "worst_end_ns", finding->worst_end_ns);
    write_members(json, "fix_with", finding->needs_group ? fix : &(struct tc_fix){0}, index);
    write_worth(json, fix);
    tc_json_bool(json, "unfinished", finding->unfinished);
    tc_json_bool(json, "accepted", finding->accepted);
    tc_json_close_object(json);
}

void tc_json_findings(struct tc_json *json, const struct tc_report *report, uint32_t most)
{
    tc_json_open_array(json, "findings");
    for (uint32_t i = 0; i < TC_MIN(report->findings.count, most); i++)
        write_finding(json, report, i);
    tc_json_close_array(json);
    tc_json_open_array(json, "fixes");
    for (uint32_t i = 0; i < report->fixes.count && report->fixes.at[i].first < most; i++) {
        const struct tc_fix *fix = &report->fixes.at[i];
        tc_json_open_object(json, NULL);
        write_members(json, "findings", fix, TC_NONE);
        tc_json_integer(json, "gain_ns", fix->gain_ns);
        tc_json_integer(json, "gain_low_ns", fix->gain_low_ns);
        tc_json_integer(json, "step_gain_ns", fix->step_gain_ns);
        tc_json_integer(json, "step_gain_low_ns", fix->step_gain_low_ns);
        write_worth(json, fix);
        tc_json_close_object(json);
    }
    tc_json_close_array(json);
}

static void write_texts(struct tc_json *json, const char *key, const char *const *texts,
                        uint32_t count)
{
    tc_json_open_array(json, key);
    for (uint32_t i = 0; i < count; i++)
        tc_json_string(json, NULL, texts[i]);
    tc_json_close_array(json);
}

static void write_run(struct tc_json *json, const struct tc_report *report)
{
    tc_json_open_object(json, "run");
    tc_json_string(json, "command", report->run.command);
    tc_json_string(json, "label", report->run.label);
    tc_json_integer(json, "pid", report->run.pid);
    tc_json_integer(json, "rank", report->run.rank);
    tc_json_string(json, "host", report->run.host);
    write_texts(json, "devices", report->run.devices.at, report->run.devices.count);
    tc_json_integer(json, "cuda_version", report->run.cuda_version);
    tc_json_integer(json, "driver_version", report->run.driver_version);
    tc_json_integer(json, "cupti_version", report->run.cupti_version);
    tc_json_close_object(json);
}

static void write_counts(struct tc_json *json, const struct tc_report *report)
{
    tc_json_open_object(json, "counts");
    tc_json_integer(json, "api_calls", report->counts.api_calls);
    tc_json_integer(json, "kernels", report->counts.kernels);
    tc_json_integer(json, "memcpys", report->counts.memcpys);
    tc_json_integer(json, "memsets", report->counts.memsets);
    tc_json_integer(json, "threads", report->counts.threads);
    tc_json_integer(json, "streams", report->counts.streams);
    tc_json_integer(json, "dropped", report->counts.dropped);
    tc_json_close_object(json);
}

void tc_json_verdict(struct tc_json *json, const struct tc_verdict *verdict, int64_t net_ns)
{
    enum tc_bound bound = verdict->bound;
    double share = (double)verdict->evidence_ns / (double)TC_MAX(net_ns, 1);

    tc_json_open_object(json, "verdict");
    tc_json_string(json, "bound", tc_bound_name(bound));
    tc_json_string(json, "side",
                   bound == TC_BOUND_UNKNOWN    ? NULL
                   : tc_bound_is_devices(bound) ? "device"
                                                : "host");
    tc_json_raw(json, "share", bound == TC_BOUND_UNKNOWN ? "null" : tc_decimal(share).text);
    tc_json_string(json, "also", tc_bound_name(verdict->also));
    tc_json_integer(json, "host_gain_ns", verdict->host_gain_ns);
    tc_json_integer(json, "device_gain_ns", verdict->device_gain_ns);
    tc_json_string(json, "text", verdict->text);
    tc_json_string(json, "next_step", *verdict->next_step ? verdict->next_step : NULL);
    tc_json_close_object(json);
}

static void write_categories(struct tc_json *json, const int64_t *times)
{
    tc_json_open_object(json, "by_category");
    for (int i = 0; i < TC_CATEGORY_IDLE; i++)
        tc_json_integer(json, tc_category_name((enum tc_category)i),
                        times[i] + (i == TC_CATEGORY_HOST ? times[TC_CATEGORY_IDLE] : 0));
    tc_json_close_object(json);
}

void tc_json_stalls(struct tc_json *json, const struct tc_report *report)
{
    tc_json_open_array(json, "stalls");
    for (uint32_t i = 0; i < report->stalls.count; i++) {
        const struct tc_stall *stall = &report->stalls.at[i];

        tc_json_open_object(json, NULL);
        tc_json_string(json, "api", stall->api);
        tc_json_string(json, "kernel", stall->kernel);
        tc_json_place_fields(json, &stall->place);
        tc_json_integer(json, "count", stall->count);
        tc_json_integer(json, "blocked_ns", stall->blocked_ns);
        tc_json_integer(json, "gain_ns", stall->gain_ns);
        tc_json_bool(json, "worth_fixing", stall->worth_fixing);
        tc_json_string(json, "advice", stall->remedy);
        tc_json_close_object(json);
    }
    tc_json_close_array(json);
}

void tc_json_slowest_steps(struct tc_json *json, const struct tc_steps *steps)
{
    tc_json_open_array(json, "slowest");
    for (uint32_t i = 0; i < steps->slowest_count; i++) {
        const struct tc_slow_step *step = &steps->slowest[i];

        tc_json_open_object(json, NULL);
        tc_json_integer(json, "index", step->index);
        tc_json_integer(json, "duration_ns", step->duration_ns);
        tc_json_string(json, "cause",
                       json->is_for_display ? tc_short_name(step->cause, 90).text : step->cause);
        tc_json_integer(json, "excess_ns", step->excess_ns);
        tc_json_close_object(json);
    }
    tc_json_close_array(json);
}

void tc_json_steps(struct tc_json *json, const struct tc_steps *steps)
{
    if (steps->count == 0) {
        tc_json_raw(json, "steps", "null");
        return;
    }
    tc_json_open_object(json, "steps");
    tc_json_integer(json, "count", steps->count);
    tc_json_string(json, "marker", steps->marker);
    tc_json_bool(json, "inferred", steps->inferred);
    tc_json_integer(json, "warmup_count", steps->warmup_count);
    tc_json_integer(json, "warmup_ns", steps->warmup_ns);
    tc_json_integer(json, "steady_from_ns", steps->steady_from_ns);
    tc_json_integer(json, "steady_to_ns", steps->steady_to_ns);
    tc_json_integer(json, "step_ns", steps->step_ns);
    tc_json_integer(json, "floor_ns", steps->floor_ns);
    tc_json_integer(json, "p90_ns", steps->p90_ns);
    tc_json_integer(json, "p99_ns", steps->p99_ns);
    tc_json_integer(json, "mean_step_ns", steps->mean_step_ns);
    tc_json_integer(json, "mean_floor_ns", steps->mean_floor_ns);
    tc_json_slowest_steps(json, steps);
    write_categories(json, steps->by_category);
    if (steps->have_own_verdict)
        tc_json_verdict(json, &steps->verdict, steps->net_ns);
    else
        tc_json_raw(json, "verdict", "null");
    tc_json_integer(json, "joint_step_gain_ns", steps->joint_step_gain_ns);
    tc_json_open_array(json, "durations_ns");
    for (uint32_t i = 0; i < TC_MIN(steps->listed_count, MOST_STEP_DURATIONS); i++)
        tc_json_integer(json, NULL, steps->durations_ns[i]);
    tc_json_close_array(json);
    tc_json_close_object(json);
}

void tc_json_path_totals(struct tc_json *json, const struct tc_report *report)
{
    tc_json_integer(json, "total_ns", report->window_ns);
    write_categories(json, report->by_category);
    tc_json_open_array(json, "top");
    for (uint32_t i = 0; i < report->top.count; i++) {
        const struct tc_path_item *item = &report->top.at[i];
        tc_json_open_object(json, NULL);
        tc_json_string(json, "name", item->name);
        tc_json_string(json, "category", tc_category_name(item->category));
        tc_json_integer(json, "on_path_ns", item->on_path_ns);
        tc_json_integer(json, "total_ns", item->total_ns);
        tc_json_integer(json, "count", item->count);
        tc_json_close_object(json);
    }
    tc_json_close_array(json);
}

static void write_path(struct tc_json *json, const struct tc_report *report)
{
    tc_json_open_object(json, "critical_path");
    tc_json_path_totals(json, report);
    tc_json_open_array(json, "segments");
    for (uint32_t i = 0; i < report->segments.count; i++) {
        const struct tc_segment *segment = &report->segments.at[i];
        tc_json_open_object(json, NULL);
        tc_json_integer(json, "start_ns", segment->start_ns);
        tc_json_integer(json, "end_ns", segment->end_ns);
        tc_json_string(json, "resource", segment->resource);
        tc_json_string(json, "name", segment->name);
        tc_json_string(json, "category", tc_category_name(segment->category));
        tc_json_string(json, "edge", segment->edge);
        tc_json_integer(json, "exposed_wait_ns", segment->exposed_wait_ns);
        tc_json_close_object(json);
    }
    tc_json_close_array(json);
    tc_json_integer(json, "segments_total", report->segments_total);
    tc_json_close_object(json);
}

void tc_json_what_ifs(struct tc_json *json, const char *key, const struct tc_report *report)
{
    tc_json_open_array(json, key);
    for (uint32_t i = 0; i < report->what_ifs.count; i++) {
        const struct tc_what_if *what_if = &report->what_ifs.at[i];
        tc_json_open_object(json, NULL);
        tc_json_string(json, "pattern", what_if->pattern);
        tc_json_raw(json, "factor", tc_decimal(what_if->factor).text);
        tc_json_integer(json, "matches", what_if->matches);
        tc_json_integer(json, "window_ns", what_if->window_ns);
        tc_json_close_object(json);
    }
    tc_json_close_array(json);
}

static void write_operations(struct tc_json *json, const struct tc_report *report)
{
    tc_json_open_array(json, "operations");
    for (uint32_t i = 0; i < report->operations.count; i++) {
        const struct tc_operation *operation = &report->operations.at[i];
        tc_json_open_object(json, NULL);
        tc_json_string(json, "name", operation->name);
        tc_json_string(json, "type", operation->type);
        tc_json_string(json, "kind", operation->kind);
        tc_json_integer(json, "count", operation->count);
        tc_json_integer(json, "total_ns", operation->total_ns);
        tc_json_integer(json, "self_ns", operation->self_ns);
        tc_json_integer(json, "on_path_ns", operation->on_path_ns);
        tc_json_close_object(json);
    }
    tc_json_close_array(json);
}

static void write_notices(struct tc_json *json, const struct tc_report *report)
{
    tc_json_open_array(json, "warnings");
    for (uint32_t i = 0; i < report->notices.count; i++)
        tc_json_string(json, NULL, report->notices.at[i].text);
    tc_json_close_array(json);
    tc_json_open_array(json, "notices");
    for (uint32_t i = 0; i < report->notices.count; i++) {
        const struct tc_notice *notice = &report->notices.at[i];
        tc_json_open_object(json, NULL);
        tc_json_string(json, "code", tc_notice_name(notice->code));
        tc_json_integer(json, "count", notice->count);
        tc_json_string(json, "text", notice->text);
        tc_json_bool(json, "affects_answer", tc_notice_affects_answer(notice->code));
        tc_json_close_object(json);
    }
    tc_json_close_array(json);
}

void tc_json_report_fields(struct tc_json *json, const struct tc_report *report)
{
    tc_json_string(json, "schema", "tracecp.report/1");
    tc_json_string(json, "evidence", tc_evidence_name(report->evidence));
    tc_json_string(json, "source", tc_source_name(report->source));
    tc_json_bool(json, "complete", report->complete);
    write_run(json, report);
    tc_json_integer(json, "window_ns", report->window_ns);
    write_counts(json, report);
    tc_json_verdict(json, &report->verdict, tc_report_net_ns(report));
    tc_json_integer(json, "floor_ns", report->floor_ns);
    tc_json_integer(json, "device_busy_ns", report->device_busy_ns);
    tc_json_integer(json, "idle_ns", report->by_category[TC_CATEGORY_IDLE]);
    tc_json_integer(json, "busiest_stream_ns", report->busiest_stream_ns);
    tc_json_integer(json, "communication_ns", report->communication_ns);
    tc_json_integer(json, "overhead_ns", report->overhead_ns);
    tc_json_integer(json, "call_cost_ns", report->call_cost_ns);
    tc_json_integer(json, "device_until_ns", report->device_until_ns);
    tc_json_steps(json, &report->steps);
    tc_json_findings(json, report, UINT32_MAX);
    tc_json_integer(json, "joint_gain_ns", report->joint_gain_ns);
    tc_json_integer(json, "joint_gain_low_ns", report->joint_gain_low_ns);
    tc_json_stalls(json, report);
    tc_json_host_sites(json, report);
    tc_json_launch_sites(json, report);
    tc_json_graph_region(json, report);
    tc_json_phases(json, report);
    tc_json_ranking(json, report);
    tc_json_what_ifs(json, "what_if", report);
    write_path(json, report);
    write_operations(json, report);
    write_notices(json, report);
}

void tc_report_write_json(const struct tc_report *report, FILE *out)
{
    struct tc_json json = {.out = out, .indent_depth = 3};

    tc_json_open_object(&json, NULL);
    tc_json_report_fields(&json, report);
    tc_json_close_object(&json);
}
