/*
 * The job's path can enter a process at the start of any collective. So the path back from each is
 * kept, cut where such paths meet and at the steps, with what each stretch is made of.
 */
#include "analyzer/rank/reduction.h"
#include "common/sort.h"

/* Shared among the stretches. What does not fit is kept by category. */
#define PIECES_IN_ALL 16384
#define FEWEST_PIECES 3

enum state {
    OFF_PATHS,
    ON_A_PATH,
    ENDS_A_STRETCH
};

struct share {
    int64_t ns;
    uint32_t item;
    const char *resource;
};

struct collector {
    const struct tc_reduction *reduction;
    uint8_t *states;        /* by node */
    struct tc_map *numbers; /* of the stretches, by the node that ends them */
    uint32_t most_pieces;
    TC_ARRAY(struct tc_path_point) points;
    TC_ARRAY(struct share) shares;
    TC_ARRAY(uint32_t) share_of_item; /* stale entries are told by the share's own item */
    const struct tc_segment *segment;
    const char *first_edge;
};

static uint32_t reason_for(const struct tc_graph *graph, uint32_t node)
{
    return tc_edges_begin(graph, node)->source;
}

static bool is_root(const struct tc_reduction *reduction, uint32_t node)
{
    return node == 0 || tc_collective_at(reduction, node, TC_NODE_OP_END) != TC_NONE ||
           tc_node_time(reduction->graph, node) < reduction->graph->prepared->own.start_ns;
}

static uint32_t step_at(const struct tc_graph *graph, int64_t time)
{
    uint32_t low = 0, high = graph->marks.times.count;

    while (low < high) {
        uint32_t middle = low + (high - low) / 2;

        if (graph->marks.times.at[middle] <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void mark_path_to(const struct collector *collector, uint32_t node)
{
    const struct tc_graph *graph = collector->reduction->graph;
    bool is_new = collector->states[node] == OFF_PATHS;
    uint32_t step = step_at(graph, tc_node_time(graph, node));

    collector->states[node] = ENDS_A_STRETCH;
    while (is_new && !is_root(collector->reduction, node)) {
        node = reason_for(graph, node);
        bool leaves_step = step > 0 && tc_node_time(graph, node) < graph->marks.times.at[step - 1];

        is_new = collector->states[node] == OFF_PATHS;
        collector->states[node] = is_new && !leaves_step ? ON_A_PATH : ENDS_A_STRETCH;
        if (leaves_step)
            step = step_at(graph, tc_node_time(graph, node));
    }
}

static void add_share(struct collector *collector, uint32_t item, int64_t ns)
{
    struct tc_pool *scratch = collector->reduction->scratch;

    while (collector->share_of_item.count <= item)
        TC_APPEND(scratch, collector->share_of_item, TC_NONE);
    uint32_t *share = &collector->share_of_item.at[item];
    if (*share >= collector->shares.count || collector->shares.at[*share].item != item) {
        *share = collector->shares.count;
        TC_APPEND(scratch, collector->shares,
                  (struct share){0, item, collector->segment->resource});
    }
    collector->shares.at[*share].ns += ns;
}

static void add_host_time(uint32_t site, int64_t start_ns, int64_t end_ns, void *context)
{
    struct collector *collector = context;

    add_share(collector,
              site == TC_NONE ? tc_item_named(collector->reduction, collector->segment->category,
                                              collector->segment->name)
                              : tc_item_of_host_site(collector->reduction, site),
              end_ns - start_ns);
}

static void add_segment(const struct tc_path_segment *part, void *context)
{
    struct collector *collector = context;
    const struct tc_segment *segment = collector->segment = &part->segment;

    if (!collector->first_edge)
        collector->first_edge = segment->edge;
    if (segment->category == TC_CATEGORY_HOST)
        tc_divide_host_time(collector->reduction, part->node,
                            (struct tc_interval){segment->start_ns, segment->end_ns}, add_host_time,
                            collector);
    else
        add_host_time(TC_NONE, segment->start_ns, segment->end_ns, collector);
}

static int longest_first(const void *left, const void *right, void *context)
{
    const struct share *a = left, *b = right;

    (void)context;
    return a->ns != b->ns ? TC_ORDER(b->ns, a->ns) : TC_ORDER(a->item, b->item);
}

static void add_pieces(struct collector *collector)
{
    struct tc_rank_summary *summary = collector->reduction->summary;
    int64_t rest[TC_CATEGORY_COUNT] = {0};

    for (uint32_t i = 0; i < collector->shares.count; i++) {
        const struct share *share = &collector->shares.at[i];

        if (i < collector->most_pieces)
            TC_APPEND(&summary->pool, summary->pieces, (struct tc_piece){share->ns, share->item});
        else
            rest[summary->items.at[share->item].category] += share->ns;
    }
    for (enum tc_category i = 0; i < TC_CATEGORY_COUNT; i++)
        if (rest[i] > 0)
            TC_APPEND(&summary->pool, summary->pieces,
                      (struct tc_piece){rest[i], tc_item_named(collector->reduction, i, NULL)});
}

/* Fills `points` as tc_find_path() would, and returns the node before them. */
static uint32_t trace_back(struct collector *collector, uint32_t node)
{
    const struct tc_graph *graph = collector->reduction->graph;
    struct tc_interval own = graph->prepared->own;
    int64_t time = own.end_ns;

    collector->points.count = 0;
    for (;; node = reason_for(graph, node)) {
        time = TC_MAX(TC_MIN(time, tc_node_time(graph, node)), own.start_ns);
        TC_APPEND(collector->reduction->scratch, collector->points,
                  (struct tc_path_point){time, node});
        if (is_root(collector->reduction, node) ||
            (collector->points.count > 1 && collector->states[node] == ENDS_A_STRETCH))
            break;
    }
    for (uint32_t i = 0, k = collector->points.count - 1; i < k; i++, k--) {
        struct tc_path_point point = collector->points.at[i];

        collector->points.at[i] = collector->points.at[k];
        collector->points.at[k] = point;
    }
    return node;
}

static uint32_t add_stretch(struct collector *collector, uint32_t node, uint32_t earlier_end)
{
    const struct tc_reduction *reduction = collector->reduction;
    struct tc_rank_summary *summary = reduction->summary;
    uint32_t from = trace_back(collector, node);
    struct tc_graph along = *reduction->graph;

    along.path.at = collector->points.at;
    along.path.count = collector->points.count;
    collector->shares.count = 0;
    collector->first_edge = NULL;
    tc_walk_path(&along, add_segment, collector);
    tc_sort(collector->shares.at, collector->shares.count, sizeof *collector->shares.at,
            longest_first, NULL);
    uint32_t op = tc_collective_at(reduction, from, TC_NODE_OP_END);
    uint32_t before = is_root(reduction, from) ? earlier_end : tc_map_get(collector->numbers, from);

    TC_APPEND(&summary->pool, summary->stretches,
              (struct tc_rank_stretch){
                  along.path.at[0].time_ns + reduction->shift_ns,
                  along.path.at[along.path.count - 1].time_ns + reduction->shift_ns,
                  op == TC_NONE ? before : TC_NONE, op, summary->pieces.count,
                  collector->shares.count
                      ? tc_resource_named(reduction, collector->shares.at[0].resource)
                      : TC_NONE,
                  collector->first_edge});
    add_pieces(collector);
    tc_pool_put(reduction->scratch, collector->numbers, node, summary->stretches.count - 1);
    return summary->stretches.count - 1;
}

void tc_collect_stretches(const struct tc_reduction *reduction)
{
    const struct tc_graph *graph = reduction->graph;
    struct tc_rank_summary *summary = reduction->summary;
    struct collector collector = {reduction,
                                  TC_NEW(reduction->scratch, uint8_t, graph->nodes.count),
                                  .numbers = tc_pool_map(reduction->scratch)};
    uint32_t earlier_end = summary->end_stretch, count = 0;

    mark_path_to(&collector, reduction->node_after);
    for (uint32_t node = 1; node < graph->nodes.count; node++)
        if (tc_collective_at(reduction, node, TC_NODE_OP_START) != TC_NONE)
            mark_path_to(&collector, node);
    for (uint32_t node = 0; node < graph->nodes.count; node++)
        count += collector.states[node] == ENDS_A_STRETCH;
    collector.most_pieces = TC_MAX(PIECES_IN_ALL / TC_MAX(count, 1), FEWEST_PIECES);
    for (uint32_t node = 0; node < graph->nodes.count; node++) {
        if (collector.states[node] != ENDS_A_STRETCH)
            continue;
        uint32_t op = tc_collective_at(reduction, node, TC_NODE_OP_START);

        if (is_root(reduction, node) && op == TC_NONE && node != reduction->node_after)
            continue;
        uint32_t stretch = add_stretch(&collector, node, earlier_end);
        if (op != TC_NONE)
            summary->ops.at[op].approach = stretch;
        if (node == reduction->node_after)
            summary->end_stretch = stretch;
    }
}
