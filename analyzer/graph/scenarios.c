/*
 * Many replays in one pass. A node's times, one lane for each replay, are a shared vector plus an
 * offset. Replays differ only at the edges that a fix removes, so most nodes reuse a vector, and
 * cost the same however many lanes there are.
 */
#include "analyzer/graph/lanes.h"

#define LONG_AGO (-0x1p52)
#define FEWEST_LANES 8
#define MOST_LANES 128
#define MOST_VECTOR_BYTES ((size_t)64 << 20)
#define COMPARISONS 64

typedef tc_two pair;

struct vector {
    pair *pairs;
    uint64_t serial; /* new each time the vector is reused */
    uint32_t users;
};

struct times {
    struct vector *vector;
    double offset;
};

/* The least and the most by which one vector's lanes exceed another's. */
struct comparison {
    uint64_t from, to;
    double least, most;
};

struct pass {
    const struct tc_site_map *sites;
    struct tc_pool *pool;
    size_t pairs;
    struct times *slots;
    struct vector *zeros; /* what comes from outside comes when it did */
    pair *absences; /* by site, then one for edges that hold at worst: 0 where an edge stays, else
                       TC_NEVER */
    TC_ARRAY(struct vector *) unused;
    uint64_t serial;
    struct comparison comparisons[COMPARISONS];
};

static struct vector *new_vector(struct pass *pass)
{
    struct vector *vector = pass->unused.count ? pass->unused.at[--pass->unused.count] : NULL;

    if (!vector) {
        vector = TC_NEW(pass->pool, struct vector, 1);
        vector->pairs = TC_NEW(pass->pool, pair, pass->pairs);
    }
    vector->serial = ++pass->serial;
    vector->users = 1;
    return vector;
}

static inline void release(struct pass *pass, struct vector *vector)
{
    if (vector && --vector->users == 0)
        TC_APPEND(pass->pool, pass->unused, vector);
}

static const struct comparison *compare(struct pass *pass, const struct vector *from,
                                        const struct vector *to)
{
    struct comparison *known = &pass->comparisons[(from->serial * 7 + to->serial) % COMPARISONS];

    if (known->from != from->serial || known->to != to->serial) {
        pair most = to->pairs[0] - from->pairs[0], least_negated = -most;

        for (size_t i = 1; i < pass->pairs; i++) {
            most = tc_later(most, to->pairs[i] - from->pairs[i]);
            least_negated = tc_later(least_negated, from->pairs[i] - to->pairs[i]);
        }
        *known = (struct comparison){from->serial, to->serial,
                                     -TC_MAX(least_negated[0], least_negated[1]),
                                     TC_MAX(most[0], most[1])};
    }
    return known;
}

/* Takes over the use of both vectors. */
static struct times later_times(struct pass *pass, struct times a, struct times b)
{
    const struct comparison *excess = compare(pass, a.vector, b.vector);

    if (excess->most + b.offset <= a.offset) {
        release(pass, b.vector);
        return a;
    }
    if (excess->least + b.offset >= a.offset) {
        release(pass, a.vector);
        return b;
    }
    struct vector *mixed = new_vector(pass);
    for (size_t i = 0; i < pass->pairs; i++)
        mixed->pairs[i] = tc_later(a.vector->pairs[i] + a.offset, b.vector->pairs[i] + b.offset);
    release(pass, a.vector);
    release(pass, b.vector);
    return (struct times){mixed, 0};
}

static struct times without_absent_lanes(struct pass *pass, struct times times, uint32_t absence)
{
    const pair *absent = &pass->absences[absence * pass->pairs];
    struct vector *rest = new_vector(pass);

    for (size_t i = 0; i < pass->pairs; i++)
        rest->pairs[i] = times.vector->pairs[i] + absent[i];
    return (struct times){rest, times.offset};
}

/* Takes a use of the vector that it returns. */
static struct times latest_arrival(struct pass *pass, uint32_t node)
{
    const struct tc_graph *graph = pass->sites->graph;
    const struct tc_edge *edge = tc_edges_begin(graph, node);
    struct times time = {0};

    for (const struct tc_edge *end = tc_edges_end(graph, node); edge < end; edge++) {
        struct times arrival = pass->slots[graph->slots[edge->source]];
        uint32_t absence = tc_edge_bits(edge) & TC_EDGE_AT_WORST
                               ? pass->sites->count
                               : tc_removing_site(pass->sites, node, edge);

        if (tc_edge_kind(edge) == TC_EDGE_OUTSIDE)
            arrival.vector = pass->zeros;
        arrival.offset += (double)tc_edge_delay(edge);
        if (absence != TC_NONE) {
            arrival = without_absent_lanes(pass, arrival, absence);
        } else if (arrival.vector == time.vector) {
            time.offset = TC_MAX(time.offset, arrival.offset);
            continue;
        } else {
            arrival.vector->users++;
        }
        time = time.vector ? later_times(pass, time, arrival) : arrival;
    }
    return time;
}

static void run(struct pass *pass, uint32_t first, uint32_t last)
{
    const struct tc_graph graph = *pass->sites->graph;
    struct times *slots = pass->slots;

    for (uint32_t node = first; node <= last; node++) {
        const struct tc_edge *edge = tc_edges_begin(&graph, node);
        struct times time = slots[graph.slots[edge->source]], *slot = &slots[graph.slots[node]];

        if (graph.nodes.at[node + 1].first_edge - graph.nodes.at[node].first_edge > 1 ||
            tc_edge_bits(edge) & (TC_EDGE_AT_WORST | TC_EDGE_GOES_WITH_FIX)) {
            time = latest_arrival(pass, node);
            release(pass, slot->vector);
        } else {
            time.offset += (double)tc_edge_delay(edge);
            if (slot->vector != time.vector) {
                time.vector->users++;
                release(pass, slot->vector);
            }
        }
        *slot = time;
    }
}

/* As tc_replay_reached(), for each lane. */
static const pair *reached(const struct pass *pass, uint32_t node)
{
    const struct tc_graph *graph = pass->sites->graph;
    bool is_end = node + 1 == graph->nodes.count;
    pair *latest = TC_NEW(pass->pool, pair, pass->pairs);

    for (size_t i = 0; i < pass->pairs; i++)
        latest[i] = pass->slots[graph->slots[0]].vector->pairs[i];
    for (uint32_t slot = 0; slot < graph->slot_count; slot++) {
        struct times times = pass->slots[slot];

        if (!times.vector || (is_end && slot != graph->slots[node]))
            continue;
        for (size_t i = 0; i < pass->pairs; i++)
            latest[i] = tc_later(latest[i], times.vector->pairs[i] + times.offset);
    }
    return latest;
}

/* An odd count gets one more lane, which repeats the last. */
static void replay_together(const struct tc_site_map *sites, const struct tc_scenario *scenarios,
                            size_t count, const void *context, struct tc_pool *pool)
{
    struct pass pass = {.sites = sites, .pool = tc_pool_within(pool), .pairs = (count + 1) / 2};
    const struct tc_graph *graph = sites->graph;
    const pair *latest[TC_CHECKPOINT_COUNT];

    pass.slots = TC_NEW(pass.pool, struct times, sites->graph->slot_count);
    pass.absences = TC_NEW(pass.pool, pair, (sites->count + 1) * pass.pairs);
    for (uint32_t site = 0; site <= sites->count; site++) {
        for (size_t lane = 0; lane < 2 * pass.pairs; lane++) {
            const struct tc_scenario *scenario = &scenarios[TC_MIN(lane, count - 1)];
            bool is_absent = site < sites->count ? scenario->is_fixed(scenario, site, context)
                                                 : !scenario->is_at_worst;
            pass.absences[site * pass.pairs + lane / 2][lane % 2] = is_absent ? TC_NEVER : 0;
        }
    }
    pass.zeros = new_vector(&pass);
    struct vector *start = pass.slots[graph->slots[0]].vector = new_vector(&pass);
    for (size_t lane = 0; lane < 2 * pass.pairs; lane++)
        start->pairs[lane / 2][lane % 2] =
            scenarios[TC_MIN(lane, count - 1)].has_endless_lead ? LONG_AGO : 0;
    for (uint32_t i = 0, done = 0; i < TC_CHECKPOINT_COUNT; i++) {
        uint32_t node = graph->checkpoints[i].node;

        run(&pass, done + 1, node);
        latest[i] = i > 0 && node == done ? latest[i - 1] : reached(&pass, node);
        done = node;
    }
    for (size_t lane = 0; lane < count; lane++) {
        int64_t reached_ns[TC_CHECKPOINT_COUNT];

        for (int i = 0; i < TC_CHECKPOINT_COUNT; i++)
            reached_ns[i] = (int64_t)latest[i][lane / 2][lane % 2];
        struct tc_saving saving = tc_saving_of(graph, reached_ns);
        if (scenarios[lane].has_endless_lead)
            saving.run_ns = graph->checkpoints[TC_OWN_END].latest_ns - reached_ns[TC_OWN_END];
        *scenarios[lane].window_ns = graph->prepared->window_ns - saving.run_ns;
        if (scenarios[lane].steps_ns)
            *scenarios[lane].steps_ns = saving.steps_ns;
    }
    tc_pool_release(pool, pass.pool);
}

void tc_replay_scenarios(const struct tc_site_map *sites, const struct tc_scenario *scenarios,
                         size_t count, const void *context, struct tc_pool *pool)
{
    size_t vectors = (size_t)sites->graph->slot_count + sites->count;
    size_t lanes =
        TC_MAX(TC_MIN(MOST_VECTOR_BYTES / sizeof(double) / vectors, MOST_LANES), FEWEST_LANES);

    for (size_t first = 0; first < count; first += lanes)
        replay_together(sites, scenarios + first, TC_MIN(count - first, lanes), context, pool);
}
