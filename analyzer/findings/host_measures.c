/* Runs the measuring of host time, and keeps its frames and stacks for the report. */
#include "analyzer/findings/host_findings.h"
#include "tracecp/location.h"
#include "tracecp/places.h"

struct tc_place tc_kept_place(const struct tc_host_work *work, uint32_t frame)
{
    if (frame == TC_NONE)
        return (struct tc_place){0};
    struct tc_place *place = &work->places[frame];

    if (!tc_is_place(place)) {
        *place = tc_place_of(work->host->graph, work->report, frame);
        place->is_users = work->host->frames->of_frames[frame].owner == TC_OWNER_USER;
    }
    return *place;
}

struct tc_place *tc_kept_stack(const struct tc_host_work *work, uint32_t stack, uint32_t *depth)
{
    const struct tc_stack *stacks = work->host->graph->trace->stacks.at;
    uint32_t count = 0;

    while (tc_stack_facts(work->host->frames, stack)->is_in_cuda)
        stack = stacks[stack].caller;
    for (uint32_t at = stack; at != TC_NONE; at = stacks[at].caller)
        count++;
    struct tc_place *places = TC_NEW(work->report->pool, struct tc_place, count);
    for (*depth = 0; stack != TC_NONE; stack = stacks[stack].caller)
        places[(*depth)++] = tc_kept_place(work, stacks[stack].frame);
    return places;
}

const char *tc_kept_operation(const struct tc_host_work *work, uint32_t stack)
{
    const struct tc_trace *trace = work->host->graph->trace;
    uint32_t frame = tc_stack_facts(work->host->frames, stack)->operation;

    if (frame == TC_NONE)
        return NULL;
    if (trace->frames.at[frame].flags & TC_FRAME_OPERATOR)
        return tc_kept_place(work, frame).function;
    struct tc_name name = tc_locate(trace, stack).operation;
    return *name.text ? tc_pool_text(work->report->pool, name.text) : NULL;
}

void tc_measure_host(struct tc_tally *tally, const struct tc_options *options)
{
    const struct tc_site_map *sites = tally->sites;
    struct tc_report *report = tally->report;
    struct tc_pool *scratch = tally->pool;
    struct tc_pool *pool = tc_pool_within(scratch);
    const struct tc_host_work work = {
        sites->host, report, pool,
        TC_NEW(pool, struct tc_place, sites->graph->trace->frames.count)};

    tc_find_host_sites(&work);
    if (options->host_edit_count > 0 && tc_can_predict(sites->graph->prepared))
        tc_replay_host_edits(&work, sites, options);
    if (work.host->launch_stacks) {
        tc_find_launch_sites(&work, tally);
        tc_find_graph_region(&work, sites);
        tc_time_phases(&work);
    }
    tc_pool_release(scratch, pool);
}
