/* Decides which waits come from the same place in the program, and describes that place. */
#include <inttypes.h>
#include <string.h>

#include "analyzer/findings/findings.h"
#include "analyzer/location/owner.h"
#include "analyzer/location/text.h"
#include "tracecp/location.h"

/* Ranges that are pushed and never popped nest as deep as the run is long. */
#define MOST_SPANS_SEARCHED 64

/* All that a site can depend on. Equal circumstances are looked up, not worked out again. */
struct circumstances {
    uint32_t stack, api, operation, range;
    uint32_t kind, direction;
};

struct tc_site_index {
    const struct tc_graph *graph;
    const struct tc_options *options;
    struct tc_report *report;
    struct tc_pool *scratch;
    struct tc_interner *circumstances, *sites;
    TC_ARRAY(uint32_t) site_of_circumstances;
};

struct tc_site_index *tc_site_index_new(const struct tc_graph *graph,
                                        const struct tc_options *options, struct tc_report *report,
                                        struct tc_pool *scratch)
{
    struct tc_site_index *index = TC_NEW(scratch, struct tc_site_index, 1);

    *index = (struct tc_site_index){graph,
                                    options,
                                    report,
                                    scratch,
                                    tc_pool_interner(scratch),
                                    .sites = tc_pool_interner(scratch)};
    return index;
}

uint32_t tc_enclosing_operator(const struct tc_graph *graph, uint32_t call)
{
    const struct tc_span *spans = graph->trace->spans.at;
    uint32_t found = TC_NONE, at = graph->prepared->links[call].span;

    for (int depth = 0; at != TC_NONE && depth < MOST_SPANS_SEARCHED;
         depth++, at = graph->prepared->span_parents[at]) {
        const char *name = tc_trace_text(graph->trace, spans[at].name);

        if (spans[at].kind != TC_SPAN_OPERATOR) {
            if (found != TC_NONE)
                break;
        } else if (found == TC_NONE) {
            found = at;
        } else if (strncmp(name, "aten::", 6) != 0) {
            break;
        } else if (strcmp(name, "aten::is_nonzero") != 0) { /* which only wraps aten::item */
            found = at;
        }
    }
    return found;
}

static uint32_t enclosing_range(const struct tc_graph *graph, uint32_t call)
{
    uint32_t at = graph->prepared->links[call].span;

    while (at != TC_NONE && graph->trace->spans.at[at].kind != TC_SPAN_RANGE)
        at = graph->prepared->span_parents[at];
    return at == TC_NONE ? TC_NONE : graph->trace->spans.at[at].name;
}

struct tc_place tc_place_of(const struct tc_graph *graph, const struct tc_report *report,
                            uint32_t index)
{
    if (index == TC_NONE)
        return (struct tc_place){0};
    const struct tc_frame *frame = &graph->trace->frames.at[index];
    bool is_definition = frame->flags & TC_FRAME_DEFINITION_LINE;

    struct tc_place place = {
        .function = tc_keep_text(report, graph->trace, frame->function),
        .file = tc_keep_text(report, graph->trace, frame->file),
        .module = tc_keep_text(report, graph->trace, frame->module),
        .source = is_definition ? NULL : tc_keep_text(report, graph->trace, frame->source),
        .offset = frame->offset,
        .line = is_definition ? 0 : frame->line,
        .definition_line = is_definition ? frame->line : 0,
    };

    place.is_users =
        tc_owner_of(&(struct tc_frame_view){place.function, place.file, place.module, place.source,
                                            frame->line, frame->flags & TC_FRAME_PYTHON}) ==
        TC_OWNER_USER;
    return place;
}

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static const char *frame_key(const struct tc_graph *graph, struct tc_pool *scratch, uint32_t index)
{
    if (index == TC_NONE)
        return "";
    const struct tc_frame *frame = &graph->trace->frames.at[index];
    if (frame->line == 0)
        return tc_pool_format(scratch, "%s+%" PRIx64 " %s",
                              or_empty(tc_trace_text(graph->trace, frame->module)), frame->offset,
                              or_empty(tc_trace_text(graph->trace, frame->function)));
    return tc_pool_format(scratch, "%s:%" PRIu32,
                          or_empty(tc_trace_text(graph->trace, frame->file)), frame->line);
}

uint64_t tc_stack_digest(const struct tc_trace *trace, uint32_t stack)
{
    uint64_t digest = 0;

    for (; stack != TC_NONE; stack = trace->stacks.at[stack].caller) {
        const struct tc_frame *frame = &trace->frames.at[trace->stacks.at[stack].frame];
        digest = (digest + frame->offset + frame->line + 1) * UINT64_C(0x9e3779b97f4a7c15);
    }
    return digest;
}

static const char *site_key(const struct tc_graph *graph, struct tc_pool *pool,
                            const struct circumstances *seen, const struct tc_location *location)
{

    const struct tc_frame *user =
        location->user_frame == TC_NONE ? NULL : &graph->trace->frames.at[location->user_frame];
    const char *called =
        tc_trace_text(graph->trace, seen->operation != TC_NONE ? seen->operation : seen->api);
    const char *where;

    if (user && (user->line != 0 || user->function != TC_NONE))
        where = tc_pool_format(pool, "%s|%s|%s", frame_key(graph, pool, location->user_frame),
                               frame_key(graph, pool, location->library_frame),
                               user->flags & TC_FRAME_DEFINITION_LINE ? called : "");
    else
        where = tc_pool_format(
            pool, "%s|%s|%" PRIx64, called,
            seen->stack == TC_NONE
                ? tc_without_numbers(pool, or_empty(tc_trace_text(graph->trace, seen->range)))
                : "",
            tc_stack_digest(graph->trace, seen->stack));
    return tc_pool_format(pool, "%s|%s|%s", tc_finding_kind_name(seen->kind),
                          or_empty(tc_direction_name(seen->direction)), where);
}

static void copy_stack(const struct tc_graph *graph, const struct tc_report *report,
                       struct tc_finding *finding, uint32_t stack)
{
    const struct tc_stack *stacks = graph->trace->stacks.at;
    uint32_t depth = 0;

    for (uint32_t at = stack; at != TC_NONE; at = stacks[at].caller)
        depth++;
    finding->stack = TC_NEW(report->pool, struct tc_place, depth);
    for (uint32_t at = stack; at != TC_NONE; at = stacks[at].caller)
        finding->stack[finding->stack_depth++] = tc_place_of(graph, report, stacks[at].frame);
}

static void add_finding(const struct tc_site_index *index, const struct circumstances *seen,
                        const struct tc_location *location, const char *key, uint32_t call)
{
    const struct tc_graph *graph = index->graph;
    struct tc_report *report = index->report;
    uint32_t op = graph->prepared->links[call].op;
    const char *range = tc_trace_text(graph->trace, seen->range);
    struct tc_finding finding = {
        .kind = seen->kind,
        .direction = seen->direction,
        .site = tc_pool_text(report->pool, key),
        .api = tc_keep_text(report, graph->trace, seen->api),
        .operation = tc_keep_text(report, graph->trace, seen->operation),
        .range = range ? tc_without_numbers(report->pool, range) : NULL,
        .place = tc_place_of(graph, report, location->user_frame),
        .gain_ns = TC_UNKNOWN,
        .gain_low_ns = TC_UNKNOWN,
        .potential_ns = TC_UNKNOWN,
        .enclosing_ns = TC_UNKNOWN,
        .in_pytorch = location->in_pytorch || report->source == TC_SOURCE_KINETO ||
                      tc_starts_with(tc_trace_text(graph->trace, seen->operation), "aten::"),
        .in_python = location->in_python,
        .role = graph->trace->calls.at[call].role,
        .pageable = op != TC_NONE && graph->trace->ops.at[op].memory == TC_MEMORY_PAGEABLE,
        .pinned = op != TC_NONE && graph->trace->ops.at[op].memory == TC_MEMORY_PINNED,
    };

    if (!finding.operation && *location->operation.text)
        finding.operation = tc_pool_text(report->pool, location->operation.text);
    if (location->library_frame != location->user_frame)
        finding.library = tc_place_of(graph, report, location->library_frame);
    copy_stack(graph, report, &finding, seen->stack);
    if (location->author_depth != TC_NONE)
        finding.author = &finding.stack[location->author_depth];
    if (location->entry_depth != TC_NONE)
        finding.entry = &finding.stack[location->entry_depth];
    finding.accepted =
        index->options->accept && index->options->accept(&finding, index->options->context);
    TC_APPEND(report->pool, report->findings, finding);
}

uint32_t tc_site_of(struct tc_site_index *index, const struct tc_occurrence *occurrence)
{
    const struct tc_graph *graph = index->graph;
    const struct tc_trace *trace = graph->trace;
    const struct tc_call *call = &trace->calls.at[occurrence->call];
    const struct tc_call *last =
        occurrence->sync == TC_NONE ? call : &trace->calls.at[occurrence->sync];
    uint32_t op = graph->prepared->links[occurrence->call].op;
    /* Of a copy and its sync, the line to show is the one that blocks. */
    bool copy_blocks = op != TC_NONE && trace->ops.at[op].memory == TC_MEMORY_PAGEABLE;
    uint32_t blocker = copy_blocks || last->stack == TC_NONE ? occurrence->call
                                                             : (uint32_t)(last - trace->calls.at);
    uint32_t span = tc_enclosing_operator(graph, occurrence->call);
    struct circumstances seen = {
        .stack = trace->calls.at[blocker].stack,
        .api = last->name,
        .operation = span == TC_NONE ? TC_NONE : trace->spans.at[span].name,
        .range = enclosing_range(graph, blocker),
        .kind = occurrence->kind,
        .direction = tc_role_has(call->role, TC_COPIES) ? call->direction : TC_DIRECTION_UNKNOWN,
    };
    uint32_t number = tc_pool_intern(index->scratch, index->circumstances, &seen, sizeof seen);

    if (number == index->site_of_circumstances.count) {
        struct tc_location location = tc_locate(graph->trace, seen.stack);
        const char *key = site_key(graph, index->scratch, &seen, &location);
        uint32_t site = tc_pool_intern(index->scratch, index->sites, key, strlen(key));

        if (site == index->report->findings.count)
            add_finding(index, &seen, &location, key, occurrence->call);
        TC_APPEND(index->scratch, index->site_of_circumstances, site);
    }
    return index->site_of_circumstances.at[number];
}
