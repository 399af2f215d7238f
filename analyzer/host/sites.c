/* Decides which doings are one site: one thing for the user to change. */
#include <inttypes.h>
#include <string.h>

#include "analyzer/host/host.h"

const char *tc_line_key(const struct tc_trace *trace, uint32_t index, struct tc_pool *pool)
{
    if (index == TC_NONE)
        return "";
    const struct tc_frame *frame = &trace->frames.at[index];
    const char *home = tc_trace_text(trace, frame->line ? frame->file : frame->module);
    const char *function = tc_trace_text(trace, frame->function);

    if (frame->line)
        return tc_pool_format(pool, "%s:%" PRIu32, home ? home : "", frame->line);
    if (frame->flags & TC_FRAME_RANGE && function)
        return tc_without_numbers(pool, function);
    return tc_pool_format(pool, "%s %s", home ? home : "", function ? function : "");
}

/*
 * A line that only calls a library is one site, however many lines that runs. But `trainer.train()`
 * is the whole program: below a line that launches, the first line that does not is a site.
 */
static uint32_t anchor_of(const struct tc_host_time *host, uint32_t stack)
{
    const struct tc_trace *trace = host->graph->trace;
    const struct tc_stack_facts *facts = tc_stack_facts(host->frames, stack);
    uint32_t anchor = TC_NONE;

    if (facts->user != TC_NONE && !host->launches_at[tc_line_of(host->frames, facts->user)])
        return TC_NONE;
    for (; stack != TC_NONE && trace->stacks.at[stack].frame != facts->user;
         stack = trace->stacks.at[stack].caller) {
        uint32_t frame = trace->stacks.at[stack].frame;

        if (host->frames->of_frames[frame].owner == TC_OWNER_PACKAGE &&
            trace->frames.at[frame].line &&
            (anchor == TC_NONE || !host->launches_at[tc_line_of(host->frames, frame)]))
            anchor = frame;
    }
    return anchor;
}

/* The two frames that tell its site from the others with its activity. */
static void find_lines(const struct tc_host_time *host, struct tc_doing *doing, uint32_t lines[2])
{
    const struct tc_stack_facts *facts = tc_stack_facts(host->frames, doing->stack);
    enum tc_activity activity = doing->activity;

    doing->anchor = lines[0] = lines[1] = TC_NONE;
    /* These strike any line, so the line is not the cause. */
    if (activity == TC_ACTIVITY_GIL)
        lines[0] = tc_shown_frame(tc_stack_facts(host->frames, doing->holder_stack));
    if (activity == TC_ACTIVITY_GIL || activity == TC_ACTIVITY_GC ||
        activity == TC_ACTIVITY_PREEMPTED)
        return;
    lines[0] = facts->user;
    if (tc_activity_is_set_up(activity) || activity == TC_ACTIVITY_DATA_LOADER)
        return;
    doing->anchor = lines[1] = anchor_of(host, doing->stack);
    if (lines[0] == TC_NONE && lines[1] == TC_NONE)
        lines[1] = facts->library != TC_NONE     ? facts->library
                   : facts->operation != TC_NONE ? facts->operation
                                                 : facts->range;
}

static void number_sites(struct tc_host_time *host, struct tc_pool *pool)
{
    const struct tc_trace *trace = host->graph->trace;
    struct tc_pool *scratch = tc_pool_within(pool);
    struct tc_interner *keys = tc_pool_interner(scratch);

    for (uint32_t i = 0; i < host->doings.count; i++) {
        struct tc_doing *doing = &host->doings.at[i];
        uint32_t lines[2];

        find_lines(host, doing, lines);
        const char *key = tc_pool_format(
            scratch, "%s|%s|%s", doing->is_idle ? "idle" : tc_activity_name(doing->activity),
            tc_line_key(trace, lines[0], scratch), tc_line_key(trace, lines[1], scratch));
        doing->site = tc_pool_intern(scratch, keys, key, strlen(key));
        if (doing->site == host->site_keys.count)
            TC_APPEND(pool, host->site_keys, tc_pool_text(pool, key));
    }
    tc_pool_release(pool, scratch);
}

const struct tc_host_time *tc_explain_host_time(const struct tc_graph *graph, struct tc_pool *pool)
{
    struct tc_host_time *host = TC_NEW(pool, struct tc_host_time, 1);

    host->graph = graph;
    host->frames = graph->prepared->frames;
    tc_infer_launch_stacks(host, pool);
    if (graph->trace->samples.count > 0) {
        tc_share_gaps(host, pool);
        number_sites(host, pool);
    }
    return host;
}
