#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/eventlist/event_list.h"
#include "common/array.h"

#define MAX_CYCLE_SHOWN 8

struct solver {
    struct tc_event_list *list;
    struct tc_error *error;
    uint32_t *event_named, *last_on_resource;                           /* by name */
    uint32_t *first_edge, *unfinished_predecessors, *queue, *edge_into; /* by event */
};

static bool out_of_memory(const struct solver *solver)
{
    return tc_fail(solver->error, "%s: out of memory", solver->list->path);
}

static int compare_events(const void *left, const void *right, void *list)
{
    const struct tc_listed_event *a = left, *b = right;

    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return strcmp(tc_listed_name(list, a->id), tc_listed_name(list, b->id));
}

static int compare_edges(const void *left, const void *right, void *list)
{
    const struct tc_listed_edge *a = left, *b = right;

    if (a->from != b->from)
        return strcmp(tc_listed_id(list, a->from), tc_listed_id(list, b->from));
    if (a->to != b->to)
        return strcmp(tc_listed_id(list, a->to), tc_listed_id(list, b->to));
    return a->by_resource_only - b->by_resource_only;
}

static bool index_events(struct solver *solver)
{
    struct tc_event_list *list = solver->list;

    qsort_r(list->events.at, list->events.count, sizeof *list->events.at, compare_events, list);
    for (uint32_t i = 0; i < list->events.count; i++) {
        if (solver->event_named[list->events.at[i].id] != TC_NONE)
            return tc_fail(solver->error, "%s: the event_id '%.200s' is repeated", list->path,
                           tc_listed_id(list, i));
        solver->event_named[list->events.at[i].id] = i;
    }
    return true;
}

static bool add_edges_into(struct solver *solver, uint32_t to)
{
    struct tc_event_list *list = solver->list;
    const struct tc_listed_event *event = &list->events.at[to];
    uint32_t neighbour = solver->last_on_resource[event->resource];

    for (uint32_t i = 0; i < event->predecessor_count; i++) {
        uint32_t name = list->predecessors.at[event->first_predecessor + i];

        if (solver->event_named[name] == TC_NONE)
            return tc_fail(solver->error, "%s: event '%.200s' has the unknown predecessor '%.200s'",
                           list->path, tc_listed_id(list, to), tc_listed_name(list, name));
        if (!TC_PUSH(list->edges, (struct tc_listed_edge){solver->event_named[name], to, false}))
            return out_of_memory(solver);
    }
    solver->last_on_resource[event->resource] = to;
    return neighbour == TC_NONE ||
           TC_PUSH(list->edges, (struct tc_listed_edge){neighbour, to, true}) ||
           out_of_memory(solver);
}

static void index_edges(struct solver *solver)
{
    struct tc_event_list *list = solver->list;
    struct tc_listed_edge *edges = list->edges.at;
    uint32_t kept = 0;

    if (list->edges.count)
        qsort_r(edges, list->edges.count, sizeof *edges, compare_edges, list);
    memset(solver->unfinished_predecessors, 0, list->events.count * sizeof(uint32_t));
    for (uint32_t i = 0; i < list->edges.count; i++) {
        if (kept && edges[kept - 1].from == edges[i].from && edges[kept - 1].to == edges[i].to)
            continue;
        if (solver->first_edge[edges[i].from] == TC_NONE)
            solver->first_edge[edges[i].from] = kept;
        solver->unfinished_predecessors[edges[i].to]++;
        edges[kept++] = edges[i];
    }
    list->edges.count = kept;
}

/* Every unfinished event has an unfinished predecessor, so a long enough walk back is in a cycle.
 */
static uint32_t find_cycle(struct solver *solver)
{
    const struct tc_event_list *list = solver->list;
    uint32_t at = 0, length = 0;

    for (uint32_t i = list->edges.count; i-- > 0;)
        if (solver->unfinished_predecessors[list->edges.at[i].from]) {
            at = list->edges.at[i].to;
            solver->edge_into[at] = i;
        }
    for (uint32_t i = 0; i < list->events.count; i++)
        at = list->edges.at[solver->edge_into[at]].from;
    uint32_t first = at;
    for (uint32_t from = at; (from = list->edges.at[solver->edge_into[from]].from) != at;)
        first = TC_MIN(first, from);
    at = first;
    do {
        solver->queue[length++] = solver->edge_into[at];
        at = list->edges.at[solver->edge_into[at]].from;
    } while (at != first);
    return length;
}

static bool refuse_cycle(struct solver *solver)
{
    const struct tc_event_list *list = solver->list;
    uint32_t length = find_cycle(solver);
    const char *first = tc_listed_id(list, list->edges.at[solver->queue[0]].to);
    char chain[MAX_CYCLE_SHOWN * 112 + 32] = "";
    size_t used = 0;

    for (uint32_t i = 0; i < length && i < MAX_CYCLE_SHOWN; i++) {
        const struct tc_listed_edge *edge = &list->edges.at[solver->queue[length - 1 - i]];

        used += (size_t)snprintf(chain + used, sizeof chain - used, " -> %.64s%s",
                                 tc_listed_id(list, edge->to),
                                 edge->by_resource_only ? " (next on its resource)" : "");
    }
    if (length > MAX_CYCLE_SHOWN)
        snprintf(chain + used, sizeof chain - used, " -> ... (%" PRIu32 " events)", length);
    return tc_fail(solver->error, "%s: the events form a cycle: %.64s%s", list->path, first, chain);
}

/* Of predecessors that complete at once, the first in the list's order binds. */
static void offer_predecessor(struct tc_listed_event *event, uint32_t from, tc_wide completion)
{
    if (event->binding == TC_NONE || completion > event->ready ||
        (completion == event->ready && from < event->binding)) {
        event->ready = completion;
        event->binding = from;
    }
}

static bool complete(struct solver *solver, uint32_t index)
{
    struct tc_listed_event *event = &solver->list->events.at[index];

    event->wait = event->start > event->ready ? event->start - event->ready : 0;
    return !__builtin_add_overflow(event->ready + event->wait, event->end - event->start,
                                   &event->completion) ||
           tc_fail(solver->error, "%s: the path to event '%.200s' is too long to add up",
                   solver->list->path, tc_listed_id(solver->list, index));
}

static bool complete_all(struct solver *solver)
{
    struct tc_event_list *list = solver->list;
    uint32_t queued = 0;

    for (uint32_t i = 0; i < list->events.count; i++)
        if (!solver->unfinished_predecessors[i])
            solver->queue[queued++] = i;
    for (uint32_t next = 0; next < queued; next++) {
        uint32_t from = solver->queue[next];

        if (!complete(solver, from))
            return false;
        for (uint32_t i = solver->first_edge[from];
             i < list->edges.count && list->edges.at[i].from == from; i++) {
            uint32_t to = list->edges.at[i].to;

            offer_predecessor(&list->events.at[to], from, list->events.at[from].completion);
            if (!--solver->unfinished_predecessors[to])
                solver->queue[queued++] = to;
        }
    }
    return queued == list->events.count || refuse_cycle(solver);
}

static bool walk_back(struct solver *solver)
{
    struct tc_event_list *list = solver->list;
    uint32_t last = 0, length = 0;

    for (uint32_t i = 1; i < list->events.count; i++)
        if (list->events.at[i].completion > list->events.at[last].completion)
            last = i;
    list->length = list->events.at[last].completion;
    for (uint32_t at = last; at != TC_NONE; at = list->events.at[at].binding)
        solver->queue[length++] = at;
    while (length > 0)
        if (!TC_PUSH(list->critical_path, solver->queue[--length]))
            return out_of_memory(solver);
    return true;
}

static bool solve(struct solver *solver)
{
    if (!index_events(solver))
        return false;
    for (uint32_t i = 0; i < solver->list->events.count; i++)
        if (!add_edges_into(solver, i))
            return false;
    index_edges(solver);
    return complete_all(solver) && walk_back(solver);
}

bool tc_event_list_solve(struct tc_event_list *list, struct tc_error *error)
{
    struct solver solver = {.list = list, .error = error};
    size_t names = list->names.items.count, events = list->events.count;

    if (!events)
        return true;
    size_t size = (2 * names + 4 * events) * sizeof(uint32_t);
    uint32_t *tables = malloc(size);
    if (!tables)
        return out_of_memory(&solver);
    solver.event_named = memset(tables, 0xff, size); /* TC_NONE throughout */
    solver.last_on_resource = solver.event_named + names;
    solver.first_edge = solver.last_on_resource + names;
    solver.unfinished_predecessors = solver.first_edge + events;
    solver.queue = solver.unfinished_predecessors + events;
    solver.edge_into = solver.queue + events;
    bool ok = solve(&solver);
    free(tables);
    return ok;
}
