/* The field "job" of a job's JSON. Its fields are a promise. */
#include "analyzer/report/job_sections.h"

#define PARTS_PER_MILLION 1e6

static void write_clocks(struct tc_json *json, const struct tc_job *job)
{
    const struct tc_clock *clocks = job->joined->clocks;

    tc_json_open_array(json, "clock_offsets_ns");
    for (size_t i = 0; i < job->count; i++)
        tc_json_integer(json, NULL, clocks[i].count ? tc_job_time(&clocks[i], 0) : TC_UNKNOWN);
    tc_json_close_array(json);
    tc_json_open_array(json, "clock_drifts_ppm");
    for (size_t i = 0; i < job->count; i++) {
        int64_t own = job->reports[i]->window_ns;
        int64_t gained = tc_job_time(&clocks[i], own) - tc_job_time(&clocks[i], 0) - own;

        tc_json_raw(
            json, NULL,
            clocks[i].count
                ? tc_decimal((double)gained * PARTS_PER_MILLION / (double)TC_MAX(own, 1)).text
                : "null");
    }
    tc_json_close_array(json);
}

static void write_collectives(struct tc_json *json, const struct tc_joined *joined)
{
    tc_json_open_object(json, "collectives");
    tc_json_integer(json, "matched", joined->meetings.count);
    tc_json_integer(json, "unmatched", joined->unmatched);
    tc_json_open_array(json, "kinds");
    for (uint32_t i = 0; i < joined->kinds.count; i++) {
        const struct tc_collective_totals *totals = &joined->kinds.at[i];

        tc_json_open_object(json, NULL);
        tc_json_string(json, "operation", tc_collective_kind_name(totals->operation));
        tc_json_string(json, "communicator", totals->communicator);
        tc_json_integer(json, "rank_count", totals->rank_count);
        tc_json_integer(json, "count", totals->count);
        tc_json_integer(json, "bytes", totals->bytes);
        tc_json_integer(json, "transfer_ns", totals->transfer_ns);
        tc_json_integer(json, "imbalance_ns", totals->imbalance_ns);
        tc_json_integer(json, "overlap_ns", totals->overlap_ns);
        tc_json_integer(json, "on_path_ns", totals->on_path_ns);
        tc_json_integer(json, "bytes_per_second", tc_bandwidth_of(totals).algorithm);
        tc_json_integer(json, "bus_bytes_per_second", tc_bandwidth_of(totals).bus);
        tc_json_close_object(json);
    }
    tc_json_close_array(json);
    tc_json_close_object(json);
}

static void write_segment(struct tc_json *json, const struct tc_segment *segment, int64_t rank)
{
    tc_json_open_object(json, NULL);
    tc_json_integer(json, "start_ns", segment->start_ns);
    tc_json_integer(json, "end_ns", segment->end_ns);
    tc_json_integer(json, "rank", rank);
    tc_json_string(json, "resource", segment->resource);
    tc_json_string(json, "name", segment->name);
    tc_json_string(json, "category", tc_category_name(segment->category));
    tc_json_string(json, "edge", segment->edge);
    tc_json_integer(json, "exposed_wait_ns", TC_UNKNOWN);
    tc_json_close_object(json);
}

static void write_path(struct tc_json *json, const struct tc_joined *joined)
{
    const struct tc_report *report = joined->report;

    tc_json_open_object(json, "critical_path");
    tc_json_path_totals(json, report);
    tc_json_open_array(json, "by_rank");
    for (uint32_t i = 0; i < joined->ranks.count; i++) {
        tc_json_open_object(json, NULL);
        tc_json_integer(json, "rank", joined->ranks.at[i].number);
        tc_json_integer(json, "on_path_ns", joined->ranks.at[i].on_path_ns);
        tc_json_close_object(json);
    }
    tc_json_close_array(json);
    tc_json_open_array(json, "segments");
    for (uint32_t i = 0; i < joined->segments.count; i++)
        write_segment(json, &joined->segments.at[i].segment,
                      joined->ranks.at[joined->segments.at[i].rank].number);
    tc_json_close_array(json);
    tc_json_integer(json, "segments_total", report->segments_total);
    tc_json_close_object(json);
}

static void write_ranks(struct tc_json *json, const struct tc_joined *joined)
{
    tc_json_open_array(json, "ranks");
    for (uint32_t i = 0; i < joined->ranks.count; i++) {
        const struct tc_rank *rank = &joined->ranks.at[i];

        tc_json_open_object(json, NULL);
        tc_json_integer(json, "rank", rank->number);
        tc_json_integer(json, "process", rank->process);
        tc_json_integer(json, "device", rank->device == TC_NONE ? TC_UNKNOWN : rank->device);
        tc_json_integer(json, "transfer_ns", rank->transfer_ns);
        tc_json_integer(json, "waited_ns", rank->waited_ns);
        tc_json_integer(json, "late_ns", rank->late_ns);
        tc_json_integer(json, "last_count", rank->last_count);
        tc_json_close_object(json);
    }
    tc_json_close_array(json);
}

static void write_lateness(struct tc_json *json, const struct tc_joined *joined,
                           const struct tc_lateness *lateness)
{
    char text[1024];

    tc_json_open_object(json, NULL);
    tc_json_string(json, "kind", tc_lateness_kind_name(lateness->kind));
    tc_json_integer(json, "rank",
                    lateness->rank == TC_NONE ? TC_UNKNOWN
                                              : joined->ranks.at[lateness->rank].number);
    tc_json_open_array(json, "ranks");
    for (uint32_t i = 0; i < lateness->ranks.count; i++)
        tc_json_integer(json, NULL, joined->ranks.at[lateness->ranks.at[i]].number);
    tc_json_close_array(json);
    tc_json_string(json, "cause", tc_lateness_cause_name(lateness->cause));
    tc_json_string(json, "name", lateness->name);
    tc_json_string(json, "site", lateness->site ? lateness->site->site : NULL);
    tc_json_place_fields(json, lateness->site ? &lateness->site->place : &(struct tc_place){0});
    tc_json_integer(json, "excess_ns", lateness->excess_ns);
    tc_json_integer(json, "gain_ns", lateness->gain.run_ns);
    tc_json_integer(json, "step_gain_ns", lateness->gain.step_ns);
    snprintf(text, sizeof text, "%s. %s", lateness->title, lateness->reason);
    tc_json_string(json, "text", text);
    tc_json_string(json, "advice", lateness->advice);
    tc_json_close_object(json);
}

void tc_json_joined(struct tc_json *json, const struct tc_job *job)
{
    const struct tc_joined *joined = job->joined;

    if (!joined) {
        tc_json_raw(json, "job", "null");
        return;
    }
    tc_json_open_object(json, "job");
    tc_json_integer(json, "window_ns", joined->report->window_ns);
    write_clocks(json, job);
    write_collectives(json, joined);
    tc_json_verdict(json, &joined->report->verdict, tc_report_net_ns(joined->report));
    tc_json_integer(json, "floor_ns", joined->report->floor_ns);
    tc_json_steps(json, &joined->report->steps);
    tc_json_integer(json, "transfer_ns", joined->transfer_ns);
    tc_json_integer(json, "imbalance_ns", joined->imbalance_ns);
    tc_json_integer(json, "overlap_ns", joined->overlap_ns);
    tc_json_integer(json, "joint_gain_ns", joined->report->joint_gain_ns);
    write_ranks(json, joined);
    tc_json_open_array(json, "lateness");
    for (uint32_t i = 0; i < joined->lateness.count; i++)
        write_lateness(json, joined, &joined->lateness.at[i]);
    tc_json_close_array(json);
    write_path(json, joined);
    tc_json_close_object(json);
}
