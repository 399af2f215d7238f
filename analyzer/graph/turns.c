/*
 * Locks and joins are not recorded, so hand-offs between threads are inferred: where threads take
 * turns, each one's next call waits for the other's last. Threads whose calls overlap do not.
 */
#include <string.h>

#include "analyzer/graph/builder.h"

#define MOST_THREADS_CONSIDERED 16
/* A pair is independent if at least one in this many of its turns is an overlap. */
#define TURNS_PER_OVERLAP 50
#define MOST_UNUSUAL_SILENCES 3
#define SHORTEST_LOADER_WAIT_NS TC_MS

struct meeting {
    int64_t turns, overlaps;
};

/* How many of a thread's gaps between calls have each number of binary digits. */
struct silences {
    uint32_t counts[64];
    int64_t last_return_ns;
};

struct tc_turn_state {
    struct silences *silences; /* by thread */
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

static int digits_of(int64_t gap)
{
    return 63 - __builtin_clzll((uint64_t)gap | 1);
}

static void note_silence(struct silences *silences, const struct tc_call *call)
{
    silences->counts[digits_of(call->start_ns - silences->last_return_ns)]++;
    silences->last_return_ns = call->end_ns;
}

static bool is_unusual(const struct silences *silences, int64_t gap)
{
    uint32_t as_long = 0;

    for (int digits = TC_MAX(digits_of(gap) - 1, 0); digits < 64; digits++)
        as_long += silences->counts[digits];
    return as_long <= MOST_UNUSUAL_SILENCES;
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
        note_silence(&builder->turns->silences[call->thread], call);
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
    builder->turns->silences =
        TC_NEW(builder->pool, struct silences, builder->trace->threads.count);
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
    int64_t now = builder->node_time_ns, silence = now - taker->last.time_ns;

    if (giver->call != TC_NONE)
        return false;
    /* Independent threads still meet at a join: one has just finished, and the other was idle. */
    return take_turns(builder->turns, from, to) ||
           (builder->trace->calls.at[giver->final_call].end_ns == giver->last.time_ns &&
            now - giver->last.time_ns < silence / 8 &&
            is_unusual(&builder->turns->silences[to], silence));
}

static bool add_hand_offs(struct tc_builder *builder, uint32_t to)
{
    uint32_t from = builder->turns->most_recent;
    bool found = false;

    /* A new thread was started by another, and whichever ran last is the best guess. */
    if (builder->threads[to].last.node == 0 && builder->last_host.node != 0) {
        tc_add_edge(builder, builder->last_host, TC_EDGE_HAND_OFF);
        return true;
    }
    for (int seen = 0; from != TC_NONE && from != to && seen < MOST_THREADS_CONSIDERED; seen++) {
        if (hands_off(builder, from, to)) {
            tc_add_edge(builder, builder->threads[from].last, TC_EDGE_HAND_OFF);
            found = true;
        }
        from = builder->threads[from].next_recent;
    }
    return found;
}

void tc_add_arrival(struct tc_builder *builder, uint32_t index)
{
    struct tc_turn_state *turns = builder->turns;
    const struct tc_builder_thread *thread = &builder->threads[index];
    bool resumed = add_hand_offs(builder, index);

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
