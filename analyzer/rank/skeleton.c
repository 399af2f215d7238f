/*
 * Reduces a graph to its joints, in one forward pass. Each node has a form: a few earlier joints,
 * and for each the least slack on the way from it, in one lane for each edit. Collectives, waits
 * and steps become joints, and so does any node whose form would grow too long.
 */
#include <string.h>

#include "analyzer/rank/reduction.h"
#include "common/sort.h"

#define MOST_TERMS 4
#define MOST_HOST_SITES 18
#define MOST_LANES (1 + TC_EDIT_FIRST_SITE + MOST_HOST_SITES)
#define ABSENT 1e30
/* A launch waits for work that is older than it really is by this part of the queue at most. */
#define QUEUE_PART 8

/* Lane 0 has no edit, and lane 1 + E has edit E. */
#define LANE(edit) (1 + (edit))

struct way {
    uint32_t base, wait;
    double slack[MOST_LANES];
};

struct form {
    uint32_t count;
    struct way ways[MOST_TERMS];
};

struct queue {
    uint32_t joint, launches;
    int64_t joint_ns;
};

/* In a replay a host may be far ahead of its streams, so each crosses a cut on its own. */
struct track {
    uint32_t resource;
    uint32_t first_joint; /* stands for its nodes in the margin before */
    uint32_t last_node;   /* before the margin after; 0 for none */
};

struct reducer {
    const struct tc_reduction *reduction;
    struct tc_rank_summary *summary;
    const struct tc_graph *graph;
    uint32_t first_joint; /* stands for all that came before this analysis's own time */
    uint32_t lane_count;
    uint32_t edits[MOST_LANES];
    uint32_t *site_lanes; /* by host site */
    uint32_t *wait_edits; /* by finding */
    struct form *forms;   /* by slot */
    struct queue *queues; /* by stream */
    TC_ARRAY(struct way) ways;

    struct tc_rank_mark *last_ops; /* by stream, since the last step began; joint 0 for none */
    uint8_t *closes_step;          /* by node */
    struct track *tracks;          /* the streams, and then the threads */
    uint32_t marks_passed;
    double edge[MOST_LANES];
};

static uint32_t edit_of(struct tc_rank_summary *summary, const char *site)
{
    return TC_EDIT_FIRST_SITE + tc_pool_intern(&summary->pool, summary->sites, site, strlen(site));
}

static int longest_site_first(const void *a, const void *b, void *sites)
{
    const struct tc_host_site *of_a = (struct tc_host_site *)sites + *(const uint32_t *)a;
    const struct tc_host_site *of_b = (struct tc_host_site *)sites + *(const uint32_t *)b;
    int by_length = TC_ORDER(of_b->total_ns + of_b->on_path_ns, of_a->total_ns + of_a->on_path_ns);

    return by_length ? by_length : tc_compare_text(of_a->site, of_b->site);
}

static void choose_edits(struct reducer *reducer)
{
    const struct tc_report *report = reducer->reduction->analysis->report;
    struct tc_pool *scratch = reducer->reduction->scratch;
    uint32_t *order = TC_NEW(scratch, uint32_t, report->host_sites.count);

    for (reducer->lane_count = 1; reducer->lane_count < LANE(TC_EDIT_FIRST_SITE);
         reducer->lane_count++)
        reducer->edits[reducer->lane_count] = reducer->lane_count - 1;
    reducer->site_lanes = tc_pool_indexes(scratch, report->host_sites.count);
    for (uint32_t i = 0; i < report->host_sites.count; i++)
        order[i] = i;
    tc_sort(order, report->host_sites.count, sizeof *order, longest_site_first,
            report->host_sites.at);
    for (uint32_t i = 0; i < report->host_sites.count; i++) {
        const struct tc_host_site *site = &report->host_sites.at[order[i]];

        if (site->activity == TC_ACTIVITY_PEERS) {
            reducer->site_lanes[order[i]] = LANE(TC_EDIT_PEERS);
        } else if (reducer->lane_count < MOST_LANES) {
            reducer->site_lanes[order[i]] = reducer->lane_count;
            reducer->edits[reducer->lane_count++] = edit_of(reducer->summary, site->site);
        }
    }
    reducer->wait_edits = TC_NEW(scratch, uint32_t, report->findings.count);
    for (uint32_t i = 0; i < report->findings.count; i++)
        reducer->wait_edits[i] = edit_of(reducer->summary, report->findings.at[i].site);
}

static void add_term(const struct reducer *reducer, const struct way *way)
{
    struct tc_rank_summary *summary = reducer->summary;

    TC_APPEND(&summary->pool, summary->terms,
              (struct tc_term){way->base, way->wait, summary->savings.count, (float)way->slack[0]});
    for (uint32_t lane = 1; lane < reducer->lane_count; lane++) {
        double ns =
            way->slack[lane] - way->slack[lane == LANE(TC_EDIT_PEERS) ? 0 : LANE(TC_EDIT_PEERS)];

        if (ns != 0)
            TC_APPEND(&summary->pool, summary->savings,
                      (struct tc_edit_saving){reducer->edits[lane], (float)TC_MIN(ns, ABSENT)});
    }
}

static uint32_t add_joint(const struct reducer *reducer, const struct way *ways, uint32_t count,
                          uint32_t op)
{
    struct tc_rank_summary *summary = reducer->summary;

    TC_APPEND(&summary->pool, summary->joints, (struct tc_joint){summary->terms.count, op});
    for (uint32_t i = 0; i < count; i++)
        add_term(reducer, &ways[i]);
    return summary->joints.count - 1;
}

static uint32_t set_to_joint(struct form *form, uint32_t joint)
{
    form->count = 1;
    form->ways[0] = (struct way){joint, TC_NONE, {0}};
    return joint;
}

static uint32_t make_joint(const struct reducer *reducer, struct form *form)
{
    bool is_joint = form->count == 1;

    for (uint32_t lane = 0; is_joint && lane < reducer->lane_count; lane++)
        is_joint = form->ways[0].slack[lane] == 0;
    return is_joint ? form->ways[0].base
                    : set_to_joint(form, add_joint(reducer, form->ways, form->count, TC_NONE));
}

static void save_host_time(uint32_t site, int64_t start_ns, int64_t end_ns, void *context)
{
    struct reducer *reducer = context;

    if (site != TC_NONE && reducer->site_lanes[site] != TC_NONE)
        reducer->edge[reducer->site_lanes[site]] += (double)(end_ns - start_ns);
}

static void find_host_savings(struct reducer *reducer, uint32_t node, const struct tc_edge *edge)
{
    const struct tc_graph *graph = reducer->graph;
    int64_t delay = tc_edge_delay(edge);
    struct tc_interval time = {tc_node_time(graph, node) - delay, tc_node_time(graph, node)};
    uint32_t thread = tc_thread_at(graph, node);
    int64_t once = delay < TC_SLOW_CALL_NS
                       ? 0
                       : tc_stretches_cover(&graph->one_offs, thread, time.start_ns, time.end_ns);
    double *saving = reducer->edge;

    if (tc_edge_is_between_calls(graph, node, edge))
        tc_divide_host_time(reducer->reduction, node, time, save_host_time, reducer);
    double own = (double)delay - saving[LANE(TC_EDIT_PEERS)];
    saving[LANE(TC_EDIT_HOST)] = TC_MAX(own - (double)once, 0) / TC_SPEED_UP_PART;
    saving[LANE(TC_EDIT_FLOOR)] = own;
}

/* Fills `edge` with the slack of an edge in each lane. */
static void measure_edge(struct reducer *reducer, uint32_t node, const struct tc_edge *edge)
{
    const struct tc_graph *graph = reducer->graph;
    enum tc_edge_kind kind = tc_edge_kind(edge);
    int64_t delay = tc_edge_delay(edge);
    double *lanes = reducer->edge;
    double slack = (double)(tc_node_time(graph, node) - tc_node_time(graph, edge->source) - delay);
    enum tc_category category =
        kind == TC_EDGE_RUN       ? tc_category_of_op(graph->prepared, tc_node_subject(graph, node))
        : kind == TC_EDGE_STAGING ? TC_CATEGORY_MEMCPY
                                  : TC_CATEGORY_KERNEL;

    memset(lanes, 0, sizeof reducer->edge);
    if (delay > 0 && category == TC_CATEGORY_MEMCPY)
        lanes[LANE(TC_EDIT_COPIES)] = (double)delay;
    else if (delay > 0 && !tc_edge_is_devices(kind))
        find_host_savings(reducer, node, edge);
    else if (delay > 0 && category != TC_CATEGORY_COMMUNICATION)
        lanes[LANE(TC_EDIT_DEVICE)] = (double)delay / TC_SPEED_UP_PART;
    if (tc_edge_bits(edge) & TC_EDGE_GOES_WITH_FIX)
        lanes[LANE(TC_EDIT_FLOOR)] = ABSENT;
    lanes[0] = slack;
    slack = lanes[LANE(TC_EDIT_PEERS)] += slack;
    for (uint32_t lane = LANE(TC_EDIT_PEERS) + 1; lane < reducer->lane_count; lane++)
        lanes[lane] += slack;
}

/* Adds a way to the node in hand, over the edge that was measured last. */
static void arrive(struct reducer *reducer, const struct way *from, uint32_t wait)
{
    struct way *way = reducer->ways.at, *end = way + reducer->ways.count;

    while (way < end && (way->base != from->base || way->wait != wait))
        way++;
    if (way < end) {
        for (uint32_t lane = 0; lane < reducer->lane_count; lane++)
            way->slack[lane] = TC_MIN(way->slack[lane], from->slack[lane] + reducer->edge[lane]);
        return;
    }
    if (reducer->ways.count == reducer->ways.capacity)
        TC_RESERVE(reducer->reduction->scratch, reducer->ways);
    way = &reducer->ways.at[reducer->ways.count++];
    way->base = from->base;
    way->wait = wait;
    for (uint32_t lane = 0; lane < reducer->lane_count; lane++)
        way->slack[lane] = from->slack[lane] + reducer->edge[lane];
}

/*
 * Each launch's own place in the queue would keep every old joint in play for ever. But a joint
 * from before a long pause would hold back what a replay gains in the pause.
 */
static void arrive_from_queue(struct reducer *reducer, uint32_t node, uint32_t awaited)
{
    const struct tc_graph *graph = reducer->graph;
    struct queue *queue =
        &reducer->queues[graph->trace->calls.at[tc_node_subject(graph, node)].stream];
    int64_t awaited_ns = tc_node_time(graph, awaited);

    if (queue->launches++ % (TC_QUEUE_DEPTH / QUEUE_PART) == 0 ||
        awaited_ns - queue->joint_ns > (tc_node_time(graph, node) - awaited_ns) / QUEUE_PART)
        *queue = (struct queue){make_joint(reducer, &reducer->forms[graph->slots[awaited]]), 1,
                                awaited_ns};
    struct way way = {.base = queue->joint};

    /* The older work ended sooner. But a launch that did block must not move without an edit. */
    for (uint32_t lane = 0; reducer->edge[0] > 0 && lane < reducer->lane_count; lane++)
        way.slack[lane] = (double)TC_MAX(awaited_ns - queue->joint_ns, 0);
    arrive(reducer, &way, TC_NONE);
}

/* Fills `ways`, and tells whether a fix can take any of them away. */
static bool gather(struct reducer *reducer, uint32_t node)
{
    const struct tc_graph *graph = reducer->graph;
    const struct tc_edge *end = tc_edges_end(graph, node);
    bool waits = false;

    reducer->ways.count = 0;
    for (const struct tc_edge *edge = tc_edges_begin(graph, node); edge < end; edge++) {
        if (tc_edge_bits(edge) & TC_EDGE_AT_WORST)
            continue;
        struct form *source = &reducer->forms[graph->slots[edge->source]];
        uint32_t site = tc_removing_site(reducer->reduction->analysis->sites, node, edge);

        measure_edge(reducer, node, edge);
        waits |= site != TC_NONE;
        if (tc_edge_kind(edge) == TC_EDGE_BACK_PRESSURE) {
            arrive_from_queue(reducer, node, edge->source);
            continue;
        }
        for (uint32_t i = 0; i < source->count; i++)
            arrive(reducer, &source->ways[i],
                   site == TC_NONE ? TC_NONE : reducer->wait_edits[site]);
    }
    return waits;
}

/* A long form that is merely passed on would make a joint of every node that it reaches. */
static void shorten_sources(struct reducer *reducer, uint32_t node)
{
    const struct tc_graph *graph = reducer->graph;

    for (const struct tc_edge *edge = tc_edges_begin(graph, node); edge < tc_edges_end(graph, node);
         edge++) {
        struct form *source = &reducer->forms[graph->slots[edge->source]];

        if (source->count > MOST_TERMS / 2 && !(tc_edge_bits(edge) & TC_EDGE_AT_WORST))
            make_joint(reducer, source);
    }
}

static void reduce_node(struct reducer *reducer, uint32_t node, struct form *form)
{
    uint32_t op = tc_collective_at(reducer->reduction, node, TC_NODE_OP_END);
    bool waits = gather(reducer, node);

    if (waits || op != TC_NONE || reducer->ways.count > MOST_TERMS) {
        uint32_t joint = add_joint(reducer, reducer->ways.at, reducer->ways.count, op);

        if (reducer->ways.count > MOST_TERMS && !waits)
            shorten_sources(reducer, node);
        if (op != TC_NONE)
            reducer->summary->ops.at[op].end_joint = joint;
        set_to_joint(form, joint);
        return;
    }
    form->count = reducer->ways.count;
    for (uint32_t i = 0; i < form->count; i++)
        memcpy(&form->ways[i], &reducer->ways.at[i],
               offsetof(struct way, slack) + reducer->lane_count * sizeof(double));
}

static bool begins_step(const struct tc_graph *graph, uint32_t node, uint32_t marks_passed)
{
    enum tc_node_kind kind = tc_node_kind(graph, node);

    return marks_passed < graph->marks.times.count &&
           (kind == TC_NODE_MARK ||
            (kind == TC_NODE_CALL_START &&
             tc_node_time(graph, node) >= graph->marks.times.at[marks_passed]));
}

/* A step is done when the last operation that it gave each stream is. */
static void find_last_ops_of_steps(struct reducer *reducer)
{
    const struct tc_graph *graph = reducer->graph;
    uint32_t streams = graph->trace->streams.count, passed = 0;
    uint32_t *last = TC_NEW(reducer->reduction->scratch, uint32_t, streams);

    for (uint32_t node = 1; node < graph->nodes.count; node++) {
        if (tc_node_kind(graph, node) == TC_NODE_OP_END &&
            !tc_op_has_own_steps(graph->prepared, &graph->marks, tc_node_subject(graph, node)))
            last[graph->trace->ops.at[tc_node_subject(graph, node)].stream] = node;
        for (; begins_step(graph, node, passed); passed++)
            for (uint32_t i = 0; i < streams; i++)
                reducer->closes_step[last[i]] = true;
    }
}

static void add_mark(struct reducer *reducer, struct tc_rank_mark host)
{
    struct tc_rank_summary *summary = reducer->summary;
    uint32_t streams = reducer->graph->trace->streams.count;
    int64_t done = host.time_ns;

    reducer->last_ops[streams] = host;
    for (uint32_t i = 0; i < streams; i++)
        done = TC_MAX(done, reducer->last_ops[i].time_ns);
    uint32_t joint = add_joint(reducer, NULL, 0, TC_NONE);
    for (uint32_t i = 0; i <= streams; i++) {
        const struct tc_rank_mark *last = &reducer->last_ops[i];

        if (last->joint != 0 || i == streams)
            TC_APPEND(&summary->pool, summary->terms,
                      (struct tc_term){last->joint, TC_NONE, summary->savings.count,
                                       (float)(done - last->time_ns)});
    }
    TC_APPEND(&summary->pool, summary->marks,
              (struct tc_rank_mark){done + reducer->reduction->shift_ns, joint, host.last_before});
}

static void note_steps(struct reducer *reducer, uint32_t node, struct form *form)
{
    const struct tc_graph *graph = reducer->graph;

    if (reducer->closes_step[node])
        reducer->last_ops[graph->trace->ops.at[tc_node_subject(graph, node)].stream] =
            (struct tc_rank_mark){tc_node_time(graph, node), .joint = make_joint(reducer, form)};
    for (; begins_step(graph, node, reducer->marks_passed); reducer->marks_passed++) {
        int64_t time = graph->marks.times.at[reducer->marks_passed];
        uint32_t last_before = reducer->summary->joints.count - 1;

        if (tc_owns(graph->prepared, time))
            add_mark(reducer, (struct tc_rank_mark){time, make_joint(reducer, form), last_before});
    }
}

/* NULL for a node that is on none. */
static struct track *track_of(const struct reducer *reducer, uint32_t node)
{
    const struct tc_trace *trace = reducer->graph->trace;
    enum tc_node_kind kind = tc_node_kind(reducer->graph, node);
    uint32_t subject = tc_node_subject(reducer->graph, node);

    if (tc_node_is_of_op(kind))
        return &reducer->tracks[trace->ops.at[subject].stream];
    return tc_node_is_of_call(kind)
               ? &reducer->tracks[trace->streams.count + trace->calls.at[subject].thread]
               : NULL;
}

static void lay_tracks(struct reducer *reducer)
{
    const struct tc_graph *graph = reducer->graph;
    const struct tc_prepared *prepared = graph->prepared;
    struct tc_rank_summary *summary = reducer->summary;
    uint32_t streams = graph->trace->streams.count, count = streams + graph->trace->threads.count;

    reducer->tracks = TC_NEW(reducer->reduction->scratch, struct track, count);
    for (uint32_t i = 0; i < count; i++) {
        struct track *track = &reducer->tracks[i];

        track->resource = tc_resource_named(reducer->reduction,
                                            i < streams ? prepared->stream_labels[i]
                                                        : prepared->thread_labels[i - streams]);
        while (summary->cut_joints.count <= track->resource)
            TC_APPEND(&summary->pool, summary->cut_joints, reducer->first_joint);
        track->first_joint = summary->cut_joints.at[track->resource];
    }
    for (uint32_t node = 1; node < graph->nodes.count; node++)
        if (track_of(reducer, node) && tc_owns(prepared, tc_node_time(graph, node)))
            track_of(reducer, node)->last_node = node;
}

static void reduce_in_part(struct reducer *reducer, uint32_t node, struct form *form)
{
    const struct track *track = track_of(reducer, node);

    if (tc_node_time(reducer->graph, node) >= reducer->graph->prepared->own.start_ns ||
        tc_node_kind(reducer->graph, node) == TC_NODE_JOIN)
        reduce_node(reducer, node, form);
    else
        set_to_joint(form, track ? track->first_joint : reducer->first_joint);
    if (track && track->last_node == node)
        reducer->summary->cut_joints.at[track->resource] = make_joint(reducer, form);
}

void tc_reduce_to_skeleton(const struct tc_reduction *reduction)
{
    const struct tc_graph *graph = reduction->graph;
    struct tc_rank_summary *summary = reduction->summary;
    struct tc_pool *scratch = reduction->scratch;
    uint32_t streams = graph->trace->streams.count;
    struct reducer reducer = {reduction,
                              summary,
                              graph,
                              summary->end_joint,
                              .forms = TC_NEW(scratch, struct form, graph->slot_count),
                              .queues = TC_NEW(scratch, struct queue, streams),
                              .last_ops = TC_NEW(scratch, struct tc_rank_mark, streams + 1),
                              .closes_step = TC_NEW(scratch, uint8_t, graph->nodes.count)};

    choose_edits(&reducer);
    find_last_ops_of_steps(&reducer);
    if (graph->prepared->is_part)
        lay_tracks(&reducer);
    if (summary->joints.count == 0)
        add_joint(&reducer, NULL, 0, TC_NONE);
    set_to_joint(&reducer.forms[graph->slots[0]], reducer.first_joint);
    for (uint32_t node = 1; node < graph->nodes.count; node++) {
        struct form *form = &reducer.forms[graph->slots[node]];
        uint32_t op = tc_collective_at(reduction, node, TC_NODE_OP_START);

        if (graph->prepared->is_part)
            reduce_in_part(&reducer, node, form);
        else
            reduce_node(&reducer, node, form);
        if (op != TC_NONE)
            summary->ops.at[op].start_joint = make_joint(&reducer, form);
        if (node == reduction->last_node)
            summary->end_joint = make_joint(&reducer, form);
        note_steps(&reducer, node, form);
    }
}
