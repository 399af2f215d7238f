/* Splits PyTorch's steps into data, forward, backward and optimizer, by the stacks. */
#include "analyzer/findings/host_findings.h"

static enum tc_phase phase_of_stack(const struct tc_host_time *host, uint32_t stack)
{
    const struct tc_stack_facts *facts = tc_stack_facts(host->frames, stack);

    /* With no Python frames, the operators that are in no other phase are the model's. */
    if (facts->signs.phase == TC_PHASE_OTHER && tc_shown_frame(facts) == TC_NONE &&
        facts->operation != TC_NONE &&
        host->graph->trace->frames.at[facts->operation].flags & TC_FRAME_OPERATOR)
        return TC_PHASE_FORWARD;
    return facts->signs.phase;
}

static enum tc_phase phase_of_call(const struct tc_host_time *host, uint32_t call)
{
    uint32_t stack = host->launch_stacks[call];

    if (tc_stack_facts(host->frames, stack)->signs.phase == TC_PHASE_OTHER &&
        host->graph->trace->calls.at[call].direction == TC_HOST_TO_DEVICE)
        return TC_PHASE_DATA;
    return phase_of_stack(host, stack);
}

static void add_path(const struct tc_host_work *work, const struct tc_path_point *point)
{
    const struct tc_host_time *host = work->host;
    const struct tc_graph *graph = host->graph;
    struct tc_phase_time *phases = work->report->phases;
    int64_t from = point[-1].time_ns, to = point->time_ns;
    uint32_t call = tc_node_call(graph, point->node);
    enum tc_node_kind kind = tc_node_kind(graph, point->node);

    if (kind == TC_NODE_CALL_START && host->first_piece) {
        for (uint32_t i = host->first_piece[point->node]; i < host->first_piece[point->node + 1];
             i++) {
            const struct tc_stretch *piece = &host->pieces.at[i];

            if (!host->doings.at[piece->tag].is_idle)
                phases[phase_of_stack(host, host->doings.at[piece->tag].stack)].host_on_path_ns +=
                    tc_in_steady_steps(work->report, TC_MAX(piece->start_ns, from),
                                       TC_MIN(piece->end_ns, to));
        }
    } else if (call != TC_NONE && tc_node_is_of_op(kind)) {
        phases[phase_of_call(host, call)].device_on_path_ns +=
            tc_in_steady_steps(work->report, from, to);
    } else if (call != TC_NONE && kind == TC_NODE_CALL_END) {
        phases[phase_of_call(host, call)].host_on_path_ns +=
            tc_in_steady_steps(work->report, from, to);
    }
}

static bool shows_phases(const struct tc_host_time *host)
{
    for (uint32_t i = 0; i < host->graph->trace->frames.count; i++)
        if (host->frames->of_frames[i].signs.phase > TC_PHASE_DATA)
            return true;
    return false;
}

void tc_time_phases(const struct tc_host_work *work)
{
    const struct tc_graph *graph = work->host->graph;
    if (!tc_has_steps(&graph->marks.frame) || !shows_phases(work->host))
        return;
    for (uint32_t i = 1; i < graph->path.count; i++)
        add_path(work, &graph->path.at[i]);
    for (uint32_t i = 0; i < graph->trace->ops.count; i++) {
        uint32_t call = graph->prepared->op_calls[i];

        if (call == TC_NONE || !tc_call_is_steady(work, call))
            continue;
        struct tc_phase_time *phase = &work->report->phases[phase_of_call(work->host, call)];
        phase->launches += graph->prepared->links[call].op == i;
        phase->device_ns += graph->trace->ops.at[i].end_ns - graph->trace->ops.at[i].start_ns;
    }
}
