#include "cli/html/job_facts.h"

#include "cli/html/facts.h"
#include "common/sort.h"
#include "tracecp/report_parts.h"
#include "tracecp/version.h"

#define MOST_MAP_RANKS 64
#define MOST_MAP_COLUMNS 150
#define MOST_COLLECTIVE_KINDS 100

static void write_gain(struct tc_json *json, struct tc_job_gain gain)
{
    tc_json_integer(json, "job_gain_ns", gain.run_ns);
    tc_json_integer(json, "job_step_gain_ns", gain.step_ns);
}

static void write_spread(struct tc_json *json, const char *key, struct tc_spread spread)
{
    tc_json_open_array(json, key);
    tc_json_integer(json, NULL, spread.least);
    tc_json_integer(json, NULL, spread.median);
    tc_json_integer(json, NULL, spread.most);
    tc_json_close_array(json);
}

static void write_merged(struct tc_json *json, const struct tc_merged_finding *merged)
{
    tc_json_open_object(json, NULL);
    tc_json_site_fields(json, merged->finding);
    tc_json_integer(json, "processes", merged->process_count);
    tc_json_integer(json, "count", merged->count);
    write_spread(json, "blocked_ns", merged->blocked_ns);
    write_spread(json, "gain_ns", merged->fix_gain_ns);
    write_gain(json, merged->job_fix_gain);
    tc_json_bool(json, "needs_group", merged->finding->needs_group);
    tc_json_bool(json, "worth", merged->worth_fixing);
    tc_json_close_object(json);
}

static void write_host_sites(struct tc_json *json, const struct tc_job *job)
{
    tc_json_open_array(json, "host_sites");
    for (uint32_t i = 0;
         tc_job_has_own_report(job) && i < TC_MIN(job->host_sites.count, TC_MOST_SHOWN_SITES);
         i++) {
        const struct tc_merged_host_site *merged = &job->host_sites.at[i];

        tc_json_open_object(json, NULL);
        tc_json_host_site_fields(json, merged->site);
        tc_json_integer(json, "processes", merged->process_count);
        write_spread(json, "total_ns", merged->total_ns);
        write_spread(json, "gain_ns", merged->gain_ns);
        write_gain(json, merged->job_gain);
        tc_json_bool(json, "worth", merged->worth_fixing);
        tc_json_close_object(json);
    }
    tc_json_close_array(json);
}

static void write_ranking(struct tc_json *json, const struct tc_job *job)
{
    static const char *const lists[] = {[TC_FIX_WAIT] = "findings",
                                        [TC_FIX_HOST_SITE] = "host_sites",
                                        [TC_FIX_LATENESS] = "lateness"};

    tc_json_open_array(json, "ranking");
    for (uint32_t i = 0; i < TC_MIN(job->fixes.count, TC_MOST_SHOWN_SITES); i++) {
        tc_json_open_object(json, NULL);
        tc_json_string(json, "in", lists[job->fixes.at[i].kind]);
        tc_json_integer(json, "index", job->fixes.at[i].index);
        tc_json_close_object(json);
    }
    tc_json_close_array(json);
}

static void write_lateness(struct tc_json *json, const struct tc_joined *joined)
{
    tc_json_open_array(json, "lateness");
    for (uint32_t i = 0; i < joined->lateness.count; i++) {
        const struct tc_lateness *lateness = &joined->lateness.at[i];

        tc_json_open_object(json, NULL);
        tc_json_string(json, "title", lateness->title);
        tc_json_string(json, "reason", lateness->reason);
        tc_json_string(json, "advice", lateness->advice);
        write_gain(json, lateness->gain);
        if (lateness->rank != TC_NONE)
            tc_json_integer(json, "process", joined->ranks.at[lateness->rank].process);
        if (lateness->site) {
            tc_json_open_object(json, "cause");
            tc_json_host_site_fields(json, lateness->site);
            tc_json_close_object(json);
        }
        tc_json_close_object(json);
    }
    tc_json_close_array(json);
}

static void write_ranks(struct tc_json *json, const struct tc_joined *joined)
{
    tc_json_open_array(json, "ranks");
    for (const struct tc_rank *rank = joined->ranks.at;
         rank < joined->ranks.at + joined->ranks.count; rank++) {
        tc_json_open_object(json, NULL);
        tc_json_integer(json, "process", rank->process);
        tc_json_integer(json, "on_path_ns", rank->on_path_ns);
        tc_json_integer(json, "late_ns", rank->late_ns);
        tc_json_integer(json, "waited_ns", rank->waited_ns);
        tc_json_close_object(json);
    }
    tc_json_close_array(json);
}

static void write_collectives(struct tc_json *json, const struct tc_joined *joined)
{
    tc_json_open_array(json, "collectives");
    for (uint32_t i = 0; i < TC_MIN(joined->kinds.count, MOST_COLLECTIVE_KINDS); i++) {
        const struct tc_collective_totals *kind = &joined->kinds.at[i];

        tc_json_open_object(json, NULL);
        tc_json_string(json, "operation", tc_collective_kind_name(kind->operation));
        tc_json_string(json, "communicator", kind->communicator);
        tc_json_integer(json, "count", kind->count);
        tc_json_integer(json, "transfer_ns", kind->transfer_ns);
        tc_json_integer(json, "imbalance_ns", kind->imbalance_ns);
        tc_json_integer(json, "overlap_ns", kind->overlap_ns);
        tc_json_integer(json, "on_path_ns", kind->on_path_ns);
        tc_json_integer(json, "bus_rate", tc_bandwidth_of(kind).bus);
        tc_json_close_object(json);
    }
    tc_json_close_array(json);
}

static int latest_first(const void *left, const void *right, void *context)
{
    const struct tc_rank *ranks = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

    return ranks[a].late_ns != ranks[b].late_ns ? TC_ORDER(ranks[b].late_ns, ranks[a].late_ns)
                                                : TC_ORDER(a, b);
}

static void write_map_row(struct tc_json *json, const struct tc_joined *joined, uint32_t rank,
                          uint32_t each)
{
    uint32_t steps = joined->report->steps.duration_count;
    const int64_t *late_ns = joined->late_ns + (size_t)rank * steps;

    tc_json_open_object(json, NULL);
    tc_json_string(json, "name", joined->ranks.at[rank].name);
    tc_json_integer(json, "order", rank);
    tc_json_integer(json, "process", joined->ranks.at[rank].process);
    tc_json_open_array(json, "late_ns");
    for (uint32_t first = 0; first < steps; first += each) {
        int64_t most = 0;

        for (uint32_t i = first; i < TC_MIN(first + each, steps); i++)
            most = TC_MAX(most, late_ns[i]);
        tc_json_integer(json, NULL, most);
    }
    tc_json_close_array(json);
    tc_json_close_object(json);
}

/* Of many ranks it has the latest, and of many steps a cell is the worst of its neighbours. */
static void write_map(struct tc_json *json, const struct tc_joined *joined, struct tc_pool *pool)
{
    uint32_t steps = joined->report->steps.duration_count;
    uint32_t each = (steps + MOST_MAP_COLUMNS - 1) / MOST_MAP_COLUMNS;
    uint32_t *order = TC_NEW(pool, uint32_t, joined->ranks.count);

    for (uint32_t i = 0; i < joined->ranks.count; i++)
        order[i] = i;
    tc_sort(order, joined->ranks.count, sizeof *order, latest_first, joined->ranks.at);
    tc_json_open_object(json, "map");
    tc_json_integer(json, "steps_in_cell", each);
    tc_json_open_array(json, "starts_ns");
    for (uint32_t first = 0; first < steps; first += each)
        tc_json_integer(json, NULL, joined->step_starts_ns[first]);
    tc_json_integer(json, NULL, joined->step_starts_ns[steps]);
    tc_json_close_array(json);
    tc_json_open_array(json, "rows");
    for (uint32_t i = 0; i < TC_MIN(joined->ranks.count, MOST_MAP_RANKS); i++)
        write_map_row(json, joined, order[i], each);
    tc_json_close_array(json);
    tc_json_close_object(json);
}

static void write_joined(struct tc_json *json, const struct tc_job *job, struct tc_pool *pool)
{
    write_ranking(json, job);
    write_lateness(json, job->joined);
    write_ranks(json, job->joined);
    write_collectives(json, job->joined);
    if (job->joined->late_ns && job->joined->report->steps.duration_count > 0)
        write_map(json, job->joined, pool);
}

void tc_write_job_facts(struct tc_json *json, const struct tc_job *job, struct tc_pool *pool)
{
    size_t findings =
        tc_job_has_own_report(job) ? TC_MIN(job->finding_count, TC_MOST_SHOWN_FINDINGS) : 0;

    tc_json_string(json, "version", TC_VERSION);
    tc_json_open_array(json, "categories");
    for (int i = 0; i < TC_CATEGORY_COUNT; i++) {
        tc_json_open_object(json, NULL);
        tc_json_string(json, "name", tc_category_name((enum tc_category)i));
        tc_json_string(json, "label", tc_category_label((enum tc_category)i));
        tc_json_bool(json, "one_off", tc_category_is_one_off(i));
        tc_json_close_object(json);
    }
    tc_json_close_array(json);
    tc_json_integer(json, "peers_wait_ns", job->straggler ? job->peers_wait_ns : TC_UNKNOWN);
    tc_json_open_array(json, "findings");
    for (size_t i = 0; i < findings; i++)
        write_merged(json, &job->findings[i]);
    tc_json_close_array(json);
    write_host_sites(json, job);
    tc_json_string(json, "hang", job->hang ? job->hang->text : NULL);
    tc_json_open_array(json, "notices");
    for (uint32_t i = 0; i < job->notices.count; i++)
        tc_json_string(json, NULL, job->notices.at[i].text);
    tc_json_close_array(json);
    if (job->joined)
        write_joined(json, job, pool);
}
