/* Gaps between CUDA calls that are too long to be the cost of launching, and whose they are. */
#include "analyzer/findings/findings.h"
#include "analyzer/location/frames.h"
#include "tracecp/location.h"
#include "tracecp/places.h"

/* Long gaps in one span, or with no span before one stack. */
struct culprit {
    int64_t ns;
    uint32_t span_name, next_call;
    uint32_t frame; /* the line that samples show there, which says more than either */
};

/* The innermost span that holds most of a gap, and is more than a built-in such as acquire. */
static uint32_t span_of_gap(const struct tc_graph *graph, uint32_t thread, int64_t from, int64_t to)
{
    int64_t middle = from + (to - from) / 2;
    const struct tc_stretch *inner = tc_stretch_after(&graph->prepared->innermost, thread, middle);

    for (uint32_t at = inner && inner->start_ns <= middle ? inner->tag : TC_NONE; at != TC_NONE;
         at = graph->prepared->span_parents[at]) {
        const struct tc_span *span = &graph->trace->spans.at[at];
        if (TC_MIN(span->end_ns, to) - TC_MAX(span->start_ns, from) > (to - from) / 2 &&
            tc_span_is_programs(span->kind) && tc_trace_text(graph->trace, span->name)[0] != '<')
            return span->name;
    }
    return TC_NONE;
}

static uint32_t sampled_line(const struct tc_graph *graph, uint32_t thread, int64_t from,
                             int64_t to)
{
    const struct tc_sample *sample = tc_sample_from(graph->trace, thread, from + (to - from) / 2);

    if (!sample || sample->start_ns >= to || sample->count == 0)
        return TC_NONE;
    const struct tc_frames *frames = graph->prepared->frames;
    return tc_line_of(frames, tc_shown_frame(tc_stack_facts(frames, sample->stack)));
}

static const char *describe(const struct tc_graph *graph, const struct tc_report *report,
                            const struct culprit *culprit)
{
    struct tc_pool *pool = report->pool;

    if (culprit->frame != TC_NONE) {
        struct tc_place line = tc_place_of(graph, report, culprit->frame);

        return tc_pool_format(pool, "%s %s", line.line ? "at" : "in",
                              tc_brief_place(&line, 36).text);
    }
    if (culprit->span_name != TC_NONE)
        return tc_pool_format(
            pool, "in %s", tc_short_name(tc_trace_text(graph->trace, culprit->span_name), 70).text);
    if (culprit->next_call == TC_NONE)
        return "after the last CUDA call";

    const struct tc_call *call = &graph->trace->calls.at[culprit->next_call];
    uint32_t op = graph->prepared->links[culprit->next_call].op;
    struct tc_place place =
        tc_place_of(graph, report, tc_locate(graph->trace, call->stack).user_frame);
    if (place.line)
        return tc_pool_format(pool, "before %s", tc_place_name(&place, 32).text);
    if (op != TC_NONE && call->role == TC_ROLE_LAUNCH)
        return tc_pool_format(
            pool, "before the launch of %s",
            tc_short_name(tc_trace_text(graph->trace, graph->trace->ops.at[op].name), 50).text);
    return tc_pool_format(pool, "before %s", tc_trace_text(graph->trace, call->name));
}

int64_t tc_find_long_gaps(const struct tc_graph *graph, const struct tc_report *report,
                          struct tc_interval within, const char **culprit)
{
    struct tc_pool *scratch = tc_pool_within(report->pool);
    struct culprit worst = {0, TC_NONE, TC_NONE, TC_NONE};
    struct tc_map *numbers = tc_pool_map(scratch);
    TC_ARRAY(struct culprit) culprits = {0};
    int64_t total = 0;

    TC_RESERVE(scratch, culprits);
    for (uint32_t i = 1; i < graph->path.count; i++) {
        int64_t from = TC_MAX(graph->path.at[i - 1].time_ns, within.start_ns);
        int64_t to = TC_MIN(graph->path.at[i].time_ns, within.end_ns);
        uint32_t node = graph->path.at[i].node;

        if (to - from <= TC_SLOWEST_LAUNCH_NS || (tc_node_kind(graph, node) != TC_NODE_CALL_START &&
                                                  tc_node_kind(graph, node) != TC_NODE_MARK))
            continue;
        uint32_t call = tc_node_call(graph, node);
        const struct tc_call *next = call == TC_NONE ? NULL : &graph->trace->calls.at[call];
        uint32_t thread = next ? next->thread : graph->last_thread;
        int64_t length = to - from - tc_stretches_cover(&graph->one_offs, thread, from, to);
        uint32_t name = span_of_gap(graph, thread, from, to);
        uint32_t frame = sampled_line(graph, thread, from, to);
        uint64_t key = frame != TC_NONE           ? tc_pair(TC_NONE - 1, frame)
                       : name != TC_NONE || !next ? tc_pair(TC_NONE, name)
                                                  : tc_pair(next->name, next->stack);
        uint32_t number = tc_pool_number(scratch, numbers, key);

        if (number == culprits.count)
            TC_APPEND(scratch, culprits, (struct culprit){0, name, call, frame});
        total += length;
        culprits.at[number].ns += length;
        if (culprits.at[number].ns > worst.ns)
            worst = culprits.at[number];
    }
    tc_pool_release(report->pool, scratch);
    *culprit = describe(graph, report, &worst);
    return total;
}
