#include "tracecp/path_stacks.h"

#include <stdlib.h>
#include <string.h>

#include "analyzer/analysis.h"
#include "analyzer/graph/leg.h"
#include "analyzer/host/host.h"

struct visitor {
    const struct tc_analysis *analysis;
    void (*visit)(const struct tc_path_piece *piece, void *context);
    void *context;
    const struct tc_host_site **sites; /* by the host's number; NULL if memory is short */
};

static uint32_t outside_cuda(const struct tc_host_time *host, uint32_t stack)
{
    while (tc_stack_facts(host->frames, stack)->is_in_cuda)
        stack = host->graph->trace->stacks.at[stack].caller;
    return stack;
}

uint32_t tc_inferred_stack(const struct tc_analysis *analysis, uint32_t call)
{
    return outside_cuda(analysis->sites->host, tc_stack_of_call(analysis->sites->host, call));
}

uint32_t tc_user_frame(const struct tc_analysis *analysis, uint32_t stack)
{
    return tc_shown_frame(tc_stack_facts(analysis->graph->prepared->frames, stack));
}

bool tc_frame_is_programs(const struct tc_analysis *analysis, uint32_t frame)
{
    enum tc_owner owner = analysis->graph->prepared->frames->of_frames[frame].owner;

    return owner == TC_OWNER_USER || owner == TC_OWNER_PACKAGE;
}

static const struct tc_host_site **find_sites(const struct tc_analysis *analysis)
{
    const struct tc_host_time *host = analysis->sites->host;
    const struct tc_report *report = analysis->report;
    const struct tc_host_site **sites = calloc(host->site_keys.count + 1, sizeof(void *));

    for (uint32_t i = 0; sites && i < report->host_sites.count; i++)
        for (uint32_t k = 0; k < host->site_keys.count; k++)
            if (strcmp(host->site_keys.at[k], report->host_sites.at[i].site) == 0)
                sites[k] = &report->host_sites.at[i];
    return sites;
}

static void visit_doing(const struct visitor *visitor, struct tc_segment segment, uint32_t index)
{
    const struct tc_host_time *host = visitor->analysis->sites->host;
    const struct tc_doing *doing = &host->doings.at[index];

    visitor->visit(&(struct tc_path_piece){segment, outside_cuda(host, doing->stack),
                                           doing->activity,
                                           visitor->sites ? visitor->sites[doing->site] : NULL},
                   visitor->context);
}

static void visit_segment(const struct tc_path_segment *part, void *context)
{
    const struct visitor *visitor = context;
    const struct tc_host_time *host = visitor->analysis->sites->host;
    struct tc_path_piece rest = {part->segment, .stack = TC_NONE};
    uint32_t call = tc_node_call(host->graph, part->node);

    if ((rest.segment.category == TC_CATEGORY_HOST || rest.segment.category == TC_CATEGORY_IDLE) &&
        host->first_piece) {
        for (uint32_t i = host->first_piece[part->node]; i < host->first_piece[part->node + 1];
             i++) {
            const struct tc_stretch *piece = &host->pieces.at[i];
            struct tc_segment segment = rest.segment;

            segment.end_ns = TC_MIN(piece->end_ns, segment.end_ns);
            if (segment.end_ns <= segment.start_ns)
                continue;
            visit_doing(visitor, segment, piece->tag);
            rest.segment.start_ns = segment.end_ns;
        }
    } else if (call != TC_NONE && tc_node_kind(host->graph, part->node) != TC_NODE_CALL_START) {
        rest.stack = tc_inferred_stack(visitor->analysis, call);
    }
    if (rest.segment.start_ns < rest.segment.end_ns)
        visitor->visit(&rest, visitor->context);
}

void tc_visit_path_pieces(const struct tc_analysis *analysis,
                          void (*visit)(const struct tc_path_piece *piece, void *context),
                          void *context)
{
    struct visitor visitor = {analysis, visit, context, find_sites(analysis)};

    tc_walk_path(analysis->graph, visit_segment, &visitor);
    free((void *)visitor.sites);
}

void tc_visit_leg_pieces(const struct tc_analysis *analysis,
                         bool (*next_leg)(struct tc_leg *leg, void *context),
                         void (*visit)(const struct tc_path_piece *piece, void *context),
                         void *context)
{
    struct visitor visitor = {analysis, visit, context, find_sites(analysis)};

    for (struct tc_leg leg; next_leg(&leg, context);)
        tc_walk_leg(analysis->graph, &leg, visit_segment, &visitor);
    free((void *)visitor.sites);
}

void tc_visit_host_pieces(const struct tc_analysis *analysis,
                          void (*visit)(const struct tc_path_piece *piece, void *context),
                          void *context)
{
    const struct tc_host_time *host = analysis->sites->host;
    struct visitor visitor = {analysis, visit, context, find_sites(analysis)};

    for (uint32_t i = 0; i < host->pieces.count; i++) {
        const struct tc_stretch *piece = &host->pieces.at[i];

        if (piece->tag != TC_UNEXPLAINED_DOING)
            visit_doing(&visitor,
                        (struct tc_segment){piece->start_ns, piece->end_ns,
                                            .resource = tc_thread_label(analysis, piece->thread),
                                            .name = "host code", .edge = "thread_order",
                                            .thread = piece->thread, .stream = TC_NONE,
                                            .category = TC_CATEGORY_HOST},
                        piece->tag);
    }
    free((void *)visitor.sites);
}

struct tc_place tc_frame_place(const struct tc_analysis *analysis, uint32_t index)
{
    const struct tc_trace *trace = analysis->graph->trace;

    if (index == TC_NONE)
        return (struct tc_place){0};
    const struct tc_frame *frame = &trace->frames.at[index];
    bool is_definition = frame->flags & TC_FRAME_DEFINITION_LINE;

    return (struct tc_place){tc_trace_text(trace, frame->function),
                             tc_trace_text(trace, frame->file),
                             tc_trace_text(trace, frame->module),
                             is_definition ? NULL : tc_trace_text(trace, frame->source),
                             frame->offset,
                             is_definition ? 0 : frame->line,
                             is_definition ? frame->line : 0,
                             analysis->graph->prepared->frames->of_frames[index].owner ==
                                 TC_OWNER_USER};
}
