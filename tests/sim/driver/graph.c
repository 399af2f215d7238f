/* Graphs. One launch runs all the nodes, under one correlation id. */
#include <stdlib.h>
#include <string.h>

#include "tests/sim/driver/driver.h"

struct step {
    struct CUgraphNode_st node;
    uint32_t stream_id; /* of a parallel branch; 0 is the launch's own stream */
    bool continued;
};

struct CUgraphExec_st {
    uint32_t id;
    struct step *steps;
    size_t count;
    uint64_t last_end;
};

static atomic_uint last_id = 1;

CUgraph sim_new_graph(void)
{
    CUgraph graph = sim_allocate(sizeof *graph);
    graph->id = ++last_id;
    return graph;
}

CUgraphNode sim_add_node(CUgraph graph, const struct sim_work *work, const CUgraphNode *after,
                         size_t count)
{
    CUgraphNode node = sim_allocate(sizeof *node);
    *node =
        (struct CUgraphNode_st){*work, graph->count, count, sim_allocate(count * sizeof(size_t))};
    node->work.host_waits = false;
    for (size_t i = 0; i < count; i++)
        node->dependencies[i] = after[i]->index;
    graph->nodes =
        (CUgraphNode *)sim_resize((void *)graph->nodes, (graph->count + 1) * sizeof(CUgraphNode));
    graph->nodes[graph->count++] = node;
    return node;
}

DRIVER_CALL(cuGraphCreate)
{
    return ANSWER(p->phGraph, sim_new_graph());
}

/* The graph's own few bytes stay, since events of its capture still point to them. */
DRIVER_CALL(cuGraphDestroy)
{
    if (!p->hGraph)
        return CUDA_ERROR_INVALID_VALUE;
    for (size_t i = 0; i < p->hGraph->count; i++) {
        free(p->hGraph->nodes[i]->dependencies);
        free(p->hGraph->nodes[i]);
    }
    free((void *)p->hGraph->nodes);
    *p->hGraph = (struct CUgraph_st){0};
    return CUDA_SUCCESS;
}

DRIVER_CALL(cuGraphGetNodes)
{
    if (!p->hGraph || !p->numNodes)
        return CUDA_ERROR_INVALID_VALUE;
    if (!p->nodes || *p->numNodes > p->hGraph->count)
        *p->numNodes = p->hGraph->count;
    for (size_t i = 0; p->nodes && i < *p->numNodes; i++)
        p->nodes[i] = p->hGraph->nodes[i];
    return CUDA_SUCCESS;
}

#define ADD_NODE(work)                                                                      \
    (p->hGraph ? ANSWER(p->phGraphNode,                                                     \
                        sim_add_node(p->hGraph, work, p->dependencies, p->numDependencies)) \
               : CUDA_ERROR_INVALID_VALUE)

DRIVER_CALL(cuGraphAddEmptyNode)
{
    return ADD_NODE(&(struct sim_work){0});
}

DRIVER_CALL(cuGraphAddKernelNode_v2)
{
    struct sim_work work;
    TRY(sim_prepare_kernel(p->nodeParams, &work));
    return ADD_NODE(&work);
}

DRIVER_CALL(cuGraphAddMemcpyNode)
{
    struct sim_work work;
    TRY(sim_prepare_copy(sim_move_3d(p->copyParams), &work));
    return ADD_NODE(&work);
}

DRIVER_CALL(cuGraphAddMemsetNode)
{
    const CUDA_MEMSET_NODE_PARAMS *m = p->memsetParams;
    struct sim_move move = {.to = sim_pointer(m->dst),
                            .width = m->width * m->elementSize,
                            .height = m->height,
                            .depth = 1,
                            .to_pitch = m->pitch,
                            .pattern = m->value,
                            .pattern_size = m->elementSize};
    struct sim_work work;
    TRY(sim_prepare_fill(move, &work));
    return ADD_NODE(&work);
}

DRIVER_CALL(cuGraphAddHostNode)
{
    struct sim_work work = {.operation.kind = SIM_HOST_FUNCTION,
                            .duration = sim_settings.kernel,
                            .function = p->nodeParams->fn,
                            .argument = p->nodeParams->userData};
    return ADD_NODE(&work);
}

/* A node goes on in the stream of a dependency that nothing else has followed yet. */
static uint32_t choose_stream(struct step *steps, const struct CUgraphNode_st *node)
{
    if (sim_settings.graphs_scatter)
        return sim_new_stream_id();
    for (size_t i = 0; i < node->dependency_count; i++) {
        struct step *before = &steps[node->dependencies[i]];
        if (!before->continued) {
            before->continued = true;
            return before->stream_id;
        }
    }
    return node->index ? sim_new_stream_id() : 0;
}

DRIVER_CALL(cuGraphInstantiateWithFlags)
{
    if (!p->hGraph || !p->phGraphExec)
        return CUDA_ERROR_INVALID_VALUE;
    size_t count = p->hGraph->count;
    struct step *steps = sim_allocate(count * sizeof *steps);
    sim_lock();
    for (size_t i = 0; i < count; i++) {
        const struct CUgraphNode_st *node = p->hGraph->nodes[i];
        size_t size = node->dependency_count * sizeof(size_t);
        steps[i].node = *node;
        steps[i].node.dependencies = memcpy(sim_allocate(size), node->dependencies, size);
        steps[i].stream_id = choose_stream(steps, node);
    }
    sim_unlock();
    *p->phGraphExec = sim_allocate(sizeof **p->phGraphExec);
    **p->phGraphExec = (struct CUgraphExec_st){++last_id, steps, count, 0};
    return CUDA_SUCCESS;
}

DRIVER_CALL(cuGraphExecDestroy)
{
    if (!p->hGraphExec)
        return CUDA_ERROR_INVALID_VALUE;
    for (size_t i = 0; i < p->hGraphExec->count; i++)
        free(p->hGraphExec->steps[i].node.dependencies);
    free(p->hGraphExec->steps);
    free(p->hGraphExec);
    return CUDA_SUCCESS;
}

DRIVER_CALL(cuGraphUpload)
{
    return p->hGraph ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

/* Locked. Launches of one graph never overlap. */
static struct sim_operation schedule(CUgraphExec graph, CUstream stream, struct sim_work *works)
{
    uint64_t start = sim_take_turn(stream, sim_settings.launch_latency);
    uint64_t end = start = sim_later(start, sim_after(graph->last_end, sim_settings.queue_gap));
    for (size_t i = 0; i < graph->count; i++) {
        const struct step *step = &graph->steps[i];
        works[i] = step->node.work;
        struct sim_operation *operation = &works[i].operation;
        uint64_t ready = start;
        for (size_t j = 0; j < step->node.dependency_count; j++)
            ready = sim_later(ready, sim_after(works[step->node.dependencies[j]].operation.end,
                                               sim_settings.queue_gap));
        sim_set_times(&works[i], ready);
        operation->place = (struct sim_place){stream->context->device, stream->context->id,
                                              step->stream_id ? step->stream_id : stream->id};
        operation->correlation = sim_current_call->correlation;
        operation->graph = graph->id;
        operation->node = (uint32_t)i;
        end = sim_later(end, operation->end);
    }
    graph->last_end = end;
    sim_end_turn(stream, end);
    return (struct sim_operation){SIM_WHOLE_GRAPH,
                                  start,
                                  end,
                                  {stream->context->device, stream->context->id, stream->id},
                                  sim_current_call->correlation,
                                  graph->id};
}

DRIVER_CALL(cuGraphLaunch)
{
    uint64_t earliest_return = sim_now() + sim_settings.launch_call;
    CUgraphExec graph = p->hGraph;
    CUstream stream;
    if (!graph)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(sim_lock_stream(p->hStream, &stream));
    if (stream->capture.graph) {
        CUresult result = sim_refuse_capture(stream);
        sim_unlock();
        return result;
    }
    struct sim_work *works = sim_allocate(graph->count * sizeof *works);
    struct sim_operation whole = schedule(graph, stream, works);
    sim_unlock();
    for (size_t i = 0; i < graph->count; i++)
        sim_run(&works[i]);
    free(works);
    sim_report_operation(&whole);
    if (sim_settings.launch_blocking)
        sim_wait_for(whole.end, earliest_return);
    sim_sleep_until(earliest_return);
    return CUDA_SUCCESS;
}
