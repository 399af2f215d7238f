/*
 * Locks and joins are not recorded, so hand-offs between threads are inferred: where threads take
 * turns, each one's next call waits for the other's last. Threads whose calls overlap do not.
 */
#include <string.h>

#include "analyzer/graph/builder.h"

#define MOST_THREADS_CONSIDERED 16
/* A pair is independent if at least one in this many of its turns is an overlap. */
#define TURNS_PER_OVERLAP 50
#define SHORTEST_LOADER_WAIT_NS TC_MS

struct meeting {
    int64_t turns, overlaps;
};

struct tc_turn_state {
    struct tc_map *pairs;
    TC_ARRAY(struct meeting) meetings;
    uint32_t most_recent; /* threads are listed by their latest return */
    struct tc_stretches loader_waits;
    int64_t hand_offs;
};

static uint64_t pair_of(uint32_t a, uint32_t b)
{
    return tc_pair(TC_MIN(a, b), TC_MAX(a, b));
}

static struct meeting *meeting_of(struct tc_builder *builder, uint32_t a, uint32_t b)
{
    struct tc_turn_state *turns = builder->turns;
    uint32_t number = tc_pool_number(builder->pool, turns->pairs, pair_of(a, b));

    if (number == turns->meetings.count)
        TC_APPEND(builder->pool, turns->meetings, (struct meeting){0});
    return &turns->meetings.at[number];
}

static void count_meetings(struct tc_builder *builder)
{
    const struct tc_call *busy[MOST_THREADS_CONSIDERED], *previous = NULL;
    size_t busy_count = 0;

    for (uint32_t i = 0; i < builder->trace->calls.count; i++) {
        const struct tc_call *call = &builder->trace->calls.at[i];
        size_t still_busy = 0;

        if (!builder->analysis->takes_part[call->thread])
            continue;
        builder->threads[call->thread].final_call = i;
        if (previous && previous->thread != call->thread)
            meeting_of(builder, previous->thread, call->thread)->turns++;
        for (size_t k = 0; k < busy_count; k++) {
            if (busy[k]->end_ns - call->start_ns > TC_ROUNDING_NS) {
                meeting_of(builder, busy[k]->thread, call->thread)->overlaps++;
                busy[still_busy++] = busy[k];
            }
        }
        busy_count = TC_MIN(still_busy, MOST_THREADS_CONSIDERED - 1);
        busy[busy_count++] = previous = call;
    }
}

/* A loader in the same process is host code like any other. */
static void find_loader_waits(struct tc_builder *builder)
{
    for (uint32_t i = 0; i < builder->trace->spans.count; i++) {
        const struct tc_span *span = &builder->trace->spans.at[i];
        const char *name = tc_text(builder->analysis, span->name);

        if (span->end_ns - span->start_ns >= SHORTEST_LOADER_WAIT_NS &&
            span->kind != TC_SPAN_FUNCTION && strstr(name, "DataLoader") &&
            !strstr(name, "SingleProcess"))
            TC_APPEND(builder->pool, builder->turns->loader_waits.list,
                      (struct tc_stretch){span->start_ns, span->end_ns, span->thread, 0});
    }
    tc_stretches_seal(&builder->turns->loader_waits);
}

void tc_turns_init(struct tc_builder *builder)
{
    builder->turns = TC_NEW(builder->pool, struct tc_turn_state, 1);
    builder->turns->pairs = tc_pool_map(builder->pool);
    builder->turns->most_recent = TC_NONE;
    count_meetings(builder);
    find_loader_waits(builder);
}

static bool take_turns(const struct tc_turn_state *turns, uint32_t a, uint32_t b)
{
    uint32_t number = tc_map_get(turns->pairs, pair_of(a, b));
    const struct meeting *meeting = number == TC_NONE ? NULL : &turns->meetings.at[number];

    return !meeting || meeting->overlaps == 0 ||
           meeting->overlaps * TURNS_PER_OVERLAP < meeting->turns;
}

static bool hands_off(const struct tc_builder *builder, uint32_t from, uint32_t to)
{
    const struct tc_builder_thread *giver = &builder->threads[from], *taker = &builder->threads[to];
    int64_t now = builder->node_time_ns;

    if (giver->call != TC_NONE)
        return false;
    if (taker->last.node == 0 || take_turns(builder->turns, from, to))
        return true;
    /* Independent threads still meet at a join: one has just finished, after a long silence. */
    return builder->trace->calls.at[giver->final_call].end_ns == giver->last.time_ns &&
           now - giver->last.time_ns < (now - taker->last.time_ns) / 8;
}

void tc_add_arrival(struct tc_builder *builder, uint32_t index)
{
    struct tc_turn_state *turns = builder->turns;
    const struct tc_builder_thread *thread = &builder->threads[index];
    bool resumed = false;
    uint32_t other = turns->most_recent;

    for (int seen = 0; other != TC_NONE && other != index && seen < MOST_THREADS_CONSIDERED;
         seen++) {
        if (hands_off(builder, other, index)) {
            tc_add_edge(builder, builder->threads[other].last, TC_EDGE_HAND_OFF);
            resumed = true;
            if (thread->last.node == 0)
                break;
        }
        other = builder->threads[other].next_recent;
    }
    turns->hand_offs += resumed;
    tc_add_edge(builder, thread->last,
                resumed ? TC_EDGE_RESUME | TC_EDGE_NEVER_BINDS : TC_EDGE_THREAD);
    if (tc_stretches_cover(&turns->loader_waits, index, thread->last.time_ns,
                           builder->node_time_ns))
        tc_add_outside_edge(builder);
}

void tc_note_return(struct tc_builder *builder, uint32_t index)
{
    struct tc_builder_thread *threads = builder->threads, *thread = &threads[index];
    uint32_t *head = &builder->turns->most_recent;

    if (*head == index)
        return;
    if (thread->previous_recent != TC_NONE)
        threads[thread->previous_recent].next_recent = thread->next_recent;
    if (thread->next_recent != TC_NONE)
        threads[thread->next_recent].previous_recent = thread->previous_recent;
    thread->previous_recent = TC_NONE;
    thread->next_recent = *head;
    if (*head != TC_NONE)
        threads[*head].previous_recent = index;
    *head = index;
}

void tc_warn_of_turns(struct tc_builder *builder)
{
    tc_warn_count(builder->analysis, builder->turns->hand_offs,
                  "Hand-offs between threads, inferred from their taking turns");
}
