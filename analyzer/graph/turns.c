/*
 * Locks and joins are not recorded, so hand-offs between threads are inferred: where threads take
 * turns, each one's next call waits for the other's last. Threads whose calls overlap do not.
 */
#include <string.h>

#include "analyzer/graph/builder.h"

#define MOST_THREADS_CONSIDERED 16

struct meeting {
    int64_t turns, overlaps;
};

struct habits {
    uint32_t silences[64]; /* how many gaps between its calls have each number of binary digits */
    int64_t last_return_ns;
    /* For a thread that feeds the device but launches nothing, such as a loader: */
    uint32_t turns; /* how often the next call after one of its own was a launching thread's */
    uint32_t wakes; /* how often that thread had been asleep until just then */
};

struct tc_turn_state {
    struct habits *habits; /* by thread */
    struct tc_map *pairs;
    TC_ARRAY(struct meeting) meetings;
    uint32_t most_recent; /* threads are listed by their latest return */
    struct tc_stretches loader_waits;
    uint32_t latest_launcher;
    int64_t latest_birth_ns;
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

static bool is_prompt(int64_t lag, int64_t silence)
{
    return lag >= 0 && lag < silence / TC_PROMPT_PART;
}

static void note_habits(struct tc_builder *builder, const struct tc_call *previous,
                        const struct tc_call *call)
{
    const uint8_t *duties = builder->prepared->duties;
    struct habits *own = &builder->turns->habits[call->thread];
    int64_t silence = call->start_ns - own->last_return_ns;

    own->silences[digits_of(silence)]++;
    own->last_return_ns = call->end_ns;
    if (previous && duties[previous->thread] == TC_DUTY_FEEDS &&
        duties[call->thread] == TC_DUTY_LAUNCHES) {
        struct habits *feeder = &builder->turns->habits[previous->thread];
        feeder->turns++;
        feeder->wakes += silence >= TC_SHORTEST_SLEEP_NS &&
                         is_prompt(call->start_ns - previous->end_ns, silence);
    }
}

static bool is_unusual(const struct habits *habits, int64_t gap)
{
    uint32_t as_long = 0;

    for (int digits = TC_MAX(digits_of(gap) - 1, 0); digits < 64; digits++)
        as_long += habits->silences[digits];
    return as_long <= TC_MOST_UNUSUAL_SILENCES;
}

static void count_meetings(struct tc_builder *builder)
{
    const struct tc_call *busy[MOST_THREADS_CONSIDERED], *previous = NULL;
    size_t busy_count = 0;

    for (uint32_t i = 0; i < builder->trace->calls.count; i++) {
        const struct tc_call *call = &builder->trace->calls.at[i];
        size_t still_busy = 0;

        if (!tc_call_is_in_graph(builder->prepared, i))
            continue;
        builder->threads[call->thread].final_call = i;
        note_habits(builder, previous, call);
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

/* Waits for a loader's workers or for other ranks. A replay cannot hurry them. */
static void find_loader_waits(struct tc_builder *builder)
{
    for (uint32_t i = 0; i < builder->trace->spans.count; i++) {
        const struct tc_span *span = &builder->trace->spans.at[i];
        const char *name = tc_trace_text(builder->trace, span->name);

        if (span->end_ns - span->start_ns >= TC_SHORTEST_LOADER_WAIT_NS &&
            span->kind != TC_SPAN_FUNCTION && strstr(name, "DataLoader") &&
            !strstr(name, "SingleProcess"))
            TC_APPEND(builder->pool, builder->turns->loader_waits.list,
                      (struct tc_stretch){span->start_ns, span->end_ns, span->thread, 0});
    }
    for (uint32_t i = 0; i < builder->trace->samples.count; i++) {
        const struct tc_sample *sample = &builder->trace->samples.at[i];

        if (sample->count > 0 &&
            (sample->activity == TC_ACTIVITY_DATA_LOADER || sample->activity == TC_ACTIVITY_PEERS))
            TC_APPEND(builder->pool, builder->turns->loader_waits.list,
                      (struct tc_stretch){sample->start_ns, sample->end_ns, sample->thread, 0});
    }
    tc_stretches_seal(&builder->turns->loader_waits);
}

void tc_turns_init(struct tc_builder *builder)
{
    builder->turns = TC_NEW(builder->pool, struct tc_turn_state, 1);
    builder->turns->pairs = tc_pool_map(builder->pool);
    builder->turns->most_recent = builder->turns->latest_launcher = TC_NONE;
    builder->turns->habits = TC_NEW(builder->pool, struct habits, builder->trace->threads.count);
    count_meetings(builder);
    find_loader_waits(builder);
}

static bool take_turns(const struct tc_turn_state *turns, uint32_t a, uint32_t b)
{
    uint32_t number = tc_map_get(turns->pairs, pair_of(a, b));
    const struct meeting *meeting = number == TC_NONE ? NULL : &turns->meetings.at[number];

    return !meeting || meeting->overlaps == 0 ||
           meeting->overlaps * TC_TURNS_PER_OVERLAP < meeting->turns;
}

static bool has_finished(const struct tc_builder *builder, uint32_t index)
{
    const struct tc_builder_thread *thread = &builder->threads[index];

    return thread->call == TC_NONE &&
           builder->trace->calls.at[thread->final_call].end_ns == thread->last.time_ns;
}

/* A producer that is the bottleneck: the launching thread mostly resumes as soon as it returns. */
static bool is_bottleneck(const struct tc_builder *builder, uint32_t index)
{
    const struct habits *habits = &builder->turns->habits[index];

    return habits->wakes >= TC_FEWEST_WAKES && habits->wakes > habits->turns / 2;
}

static bool hands_off(const struct tc_builder *builder, uint32_t from, uint32_t to, int64_t now)
{
    const struct tc_builder_thread *waker = &builder->threads[from];
    int64_t silence = now - builder->threads[to].last.time_ns;

    if (waker->call != TC_NONE)
        return false;
    if (take_turns(builder->turns, from, to))
        return true;
    /* Threads that overlap hand off only if `to` wakes just after a bottleneck or an ended thread.
     */
    return is_prompt(now - waker->last.time_ns, silence) &&
           (is_bottleneck(builder, from) ||
            (has_finished(builder, from) && is_unusual(&builder->turns->habits[to], silence)));
}

/* Joins the last calls of all threads that hand off to this one, which waits for the latest. */
static struct tc_point join_hand_offs(struct tc_builder *builder, uint32_t to, int64_t now)
{
    uint32_t from = builder->turns->most_recent;
    struct tc_point all = {0};

    for (int seen = 0; from != TC_NONE && from != to && seen < MOST_THREADS_CONSIDERED; seen++) {
        if (hands_off(builder, from, to, now))
            all = tc_join(builder, all, builder->threads[from].last, TC_EDGE_JOIN);
        from = builder->threads[from].next_recent;
    }
    return all;
}

/* A new thread follows whichever ran last, and those that have ended since the last new one. */
static struct tc_point join_predecessors(struct tc_builder *builder, int64_t now)
{
    struct tc_turn_state *turns = builder->turns;
    struct tc_point all = builder->last_host;

    for (uint32_t from = turns->most_recent;
         from != TC_NONE && builder->threads[from].last.time_ns > turns->latest_birth_ns;
         from = builder->threads[from].next_recent)
        if (has_finished(builder, from) &&
            builder->threads[from].last.node != builder->last_host.node)
            all = tc_join(builder, all, builder->threads[from].last, TC_EDGE_JOIN);
    turns->latest_birth_ns = now;
    return all;
}

/* A helper, such as a prefetcher, runs when the launching thread asks: that thread's last call. */
static struct tc_point pace_setter(const struct tc_builder *builder, uint32_t index)
{
    uint32_t launcher = builder->turns->latest_launcher;

    if (builder->prepared->duties[index] == TC_DUTY_LAUNCHES || launcher == TC_NONE ||
        is_bottleneck(builder, index) ||
        builder->threads[launcher].last.node < builder->threads[index].last.node)
        return (struct tc_point){0};
    return builder->threads[launcher].last;
}

/*
 * Other threads wake to serve one that waits for a host function, or has just done so. One that
 * launches for it can start at once. The rest wake as the work gets done, whoever launched it.
 */
static struct tc_point request_to(struct tc_builder *builder, uint32_t to, int64_t now)
{
    uint32_t from = builder->turns->most_recent;

    for (int seen = 0; from != TC_NONE && seen < MOST_THREADS_CONSIDERED; seen++) {
        const struct tc_builder_thread *asker = &builder->threads[from];
        uint32_t call = tc_node_subject(builder->graph, asker->last.node);

        if (from != to && tc_role_waits_for_callback(builder->trace->calls.at[call].role) &&
            builder->threads[to].last.time_ns <= asker->last.time_ns)
            return asker->call == TC_NONE || builder->prepared->duties[to] == TC_DUTY_LAUNCHES
                       ? asker->last
                       : tc_join(builder, asker->last, tc_latest_end(builder, now), TC_EDGE_JOIN);
        from = asker->next_recent;
    }
    return (struct tc_point){0};
}

struct tc_point tc_add_arrival(struct tc_builder *builder, uint32_t call)
{
    struct tc_turn_state *turns = builder->turns;
    uint32_t index = builder->trace->calls.at[call].thread;
    int64_t now = builder->trace->calls.at[call].start_ns;
    enum tc_duty duty = builder->prepared->duties[index];
    struct tc_point last = builder->threads[index].last;
    struct tc_point waker = request_to(builder, index, now);
    bool may_be_busy = false;

    if (waker.node == 0)
        waker =
            last.node == 0 ? join_predecessors(builder, now) : join_hand_offs(builder, index, now);

    builder->graph->guesses.hand_offs += waker.node != 0;
    if (waker.node == 0) {
        waker = pace_setter(builder, index);
        builder->graph->guesses.paced_calls += waker.node != 0;
        may_be_busy = waker.node != 0 && duty == TC_DUTY_FEEDS;
    }
    if (duty == TC_DUTY_LAUNCHES)
        turns->latest_launcher = index;

    struct tc_point start = tc_add_node(builder, TC_NODE_CALL_START, call, now);
    if (waker.node != 0)
        tc_add_edge(builder, waker, TC_EDGE_HAND_OFF);
    tc_add_edge(builder, last, waker.node ? TC_EDGE_RESUME | TC_EDGE_NEVER_BINDS : TC_EDGE_THREAD);
    if (may_be_busy || tc_stretches_cover(&turns->loader_waits, index, last.time_ns, now))
        tc_add_outside_edge(builder);
    return start;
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
