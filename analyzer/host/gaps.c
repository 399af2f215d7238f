/*
 * Shares each gap between two CUDA calls among the samples in it. Most gaps are too short to hold
 * one. Such a gap goes by the latest sample in a like gap: between the same calls, and about as
 * long. No sample reaches across a call, so work that the GPU hides is not blamed for its
 * neighbour.
 */
#include "analyzer/host/host.h"

struct range {
    uint32_t first, next, end; /* a thread's samples; `next` is near the latest gap */
};

struct sharer {
    struct tc_host_time *host;
    const struct tc_trace *trace;
    struct tc_pool *pool, *scratch;
    struct range *ranges;
    struct tc_interner *doings;
    uint32_t *of_samples, *of_stacks; /* their doings */
    struct tc_map *donors;            /* from a kind of gap to a doing */
    uint32_t main_thread;             /* or TC_NONE */
    struct tc_stretch clear;          /* known to have no one-offs */
    bool is_first_look;               /* which finds donors for the gaps before a kind's first */
};

struct gap {
    int64_t from, to;
    uint32_t thread, before, after; /* the calls around it, or TC_NONE */
    uint32_t waker;                 /* the thread that handed off to this one, or TC_NONE */
};

/* Autograd runs the backward pass on its own thread. Waiting for that is the pass's cost. */
static bool is_in_autograd(const struct tc_frames *frames, uint32_t stack)
{
    const struct tc_trace *trace = frames->trace;

    /* A hook or a function of the user's or a package's may take locks of its own. */
    for (; stack != TC_NONE; stack = trace->stacks.at[stack].caller) {
        uint32_t frame = trace->stacks.at[stack].frame;
        const struct tc_frame_facts *facts = &frames->of_frames[frame];

        if (facts->signs.phase == TC_PHASE_BACKWARD)
            return true;
        if (trace->frames.at[frame].line &&
            (facts->owner == TC_OWNER_USER || facts->owner == TC_OWNER_PACKAGE))
            break;
    }
    return false;
}

static uint32_t doing_of(struct sharer *sharer, uint32_t stack, uint32_t holder, uint32_t activity,
                         bool is_idle)
{
    uint32_t key[] = {stack, holder, activity, is_idle};
    uint32_t number = tc_pool_intern(sharer->scratch, sharer->doings, key, sizeof key);

    if (number < sharer->host->doings.count)
        return number;
    struct tc_doing doing = {stack, holder, activity, is_idle,
                             .is_blocked = activity == TC_ACTIVITY_LOCK};

    if (doing.is_blocked && is_in_autograd(sharer->host->frames, stack))
        doing.activity = TC_ACTIVITY_COMPUTING;
    TC_APPEND(sharer->pool, sharer->host->doings, doing);
    return number;
}

static inline uint32_t kind_of_call(const struct sharer *sharer, uint32_t call)
{
    if (call == TC_NONE)
        return 0;
    uint32_t op = sharer->host->graph->prepared->links[call].op;
    const struct tc_call *made = &sharer->trace->calls.at[call];

    if (tc_role_has(made->role, TC_SYNCS) && made->stack != TC_NONE)
        return ~made->stack;
    return op == TC_NONE ? made->name : sharer->trace->ops.at[op].name;
}

static inline uint64_t kind_of_gap(const struct sharer *sharer, const struct gap *gap)
{
    int size = __builtin_clzll((uint64_t)(gap->to - gap->from)) / 2;

    return tc_pair(kind_of_call(sharer, gap->before), kind_of_call(sharer, gap->after)) *
               UINT64_C(0x9e3779b97f4a7c15) +
           tc_pair(gap->thread, (uint32_t)size);
}

/* With no like gap, a short one most probably prepares the call that follows it. */
static uint32_t doing_of_empty_gap(struct sharer *sharer, const struct gap *gap)
{
    if (gap->to - gap->from > sharer->trace->sample_period_ns * TC_SAMPLE_REACH)
        return TC_UNEXPLAINED_DOING;
    uint32_t donor = tc_map_get(sharer->donors, kind_of_gap(sharer, gap));
    if (donor != TC_NONE)
        return donor;
    uint32_t stack = TC_NONE;
    if (gap->after != TC_NONE && sharer->trace->calls.at[gap->after].thread == gap->thread)
        stack = tc_stack_of_call(sharer->host, gap->after);
    if (stack == TC_NONE && gap->before != TC_NONE)
        stack = tc_stack_of_call(sharer->host, gap->before);
    if (stack == TC_NONE ||
        gap->to - gap->from > sharer->trace->sample_period_ns * TC_EMPTY_GAP_PERIODS)
        return TC_UNEXPLAINED_DOING;
    if (sharer->of_stacks[stack] == TC_NONE)
        sharer->of_stacks[stack] = doing_of(sharer, stack, TC_NONE, TC_ACTIVITY_COMPUTING, false);
    return sharer->of_stacks[stack];
}

/* A thread with no sample in idle time did not exist then, and the listener waited in its place. */
static uint32_t idle_doing(struct sharer *sharer, const struct tc_stretch *idle, uint32_t own)
{
    const struct tc_sample *sample = tc_sample_from(sharer->trace, idle->thread, idle->start_ns);
    struct tc_doing doing = sharer->host->doings.at[own];

    if (!sample || sample->start_ns >= idle->end_ns) {
        sample = tc_sample_from(sharer->trace, sharer->host->graph->listener, idle->start_ns);
        while (sample && !tc_activity_is_blocked(sample->activity))
            sample = sample->end_ns < idle->end_ns ? tc_next_sample(sharer->trace, sample) : NULL;
        if (sample)
            return doing_of(sharer, sample->stack, TC_NONE, sample->activity, true);
    }
    return doing_of(sharer, doing.stack, TC_NONE, doing.activity, true);
}

static void add_between_one_offs(struct sharer *sharer, struct tc_stretch piece)
{
    const struct tc_stretches *one_offs = &sharer->host->graph->one_offs;

    while (!sharer->is_first_look && piece.start_ns < piece.end_ns) {
        const struct tc_stretch *next = tc_stretch_after(one_offs, piece.thread, piece.start_ns);
        struct tc_stretch part = piece;

        sharer->clear = (struct tc_stretch){piece.start_ns, next ? next->start_ns : TC_TIME_LIMIT,
                                            piece.thread, 0};
        part.end_ns = next ? TC_MIN(next->start_ns, piece.end_ns) : piece.end_ns;
        if (part.start_ns < part.end_ns)
            TC_APPEND(sharer->pool, sharer->host->pieces, part);
        if (next && next->tag == TC_CATEGORY_IDLE && next->start_ns < piece.end_ns) {
            uint32_t doing = idle_doing(sharer, next, piece.tag);

            TC_APPEND(sharer->pool, sharer->host->pieces,
                      (struct tc_stretch){TC_MAX(next->start_ns, piece.start_ns),
                                          TC_MIN(next->end_ns, piece.end_ns), piece.thread, doing});
        }
        piece.start_ns = next ? next->end_ns : piece.end_ns;
    }
}

static inline void add_piece(struct sharer *sharer, struct tc_stretch piece)
{
    if (piece.thread == sharer->clear.thread && piece.start_ns >= sharer->clear.start_ns &&
        piece.end_ns <= sharer->clear.end_ns && piece.start_ns < piece.end_ns)
        TC_APPEND(sharer->pool, sharer->host->pieces, piece);
    else
        add_between_one_offs(sharer, piece);
}

static bool is_waiting(const struct sharer *sharer, uint32_t doing)
{
    return doing == TC_UNEXPLAINED_DOING || sharer->host->doings.at[doing].is_blocked;
}

static bool is_users(const struct sharer *sharer, uint32_t doing)
{
    return tc_stack_facts(sharer->host->frames, sharer->host->doings.at[doing].stack)->user !=
           TC_NONE;
}

typedef void piece_taker(struct sharer *sharer, const struct gap *gap, struct tc_stretch piece,
                         uint32_t instead);

/* Also moves the thread's `next` to the first such sample. */
static inline bool holds_samples(struct sharer *sharer, const struct gap *gap)
{
    const struct tc_sample *samples = sharer->trace->samples.at;
    struct range *range = &sharer->ranges[gap->thread];

    while (range->next > range->first && samples[range->next - 1].end_ns > gap->from)
        range->next--;
    while (range->next < range->end && samples[range->next].end_ns <= gap->from)
        range->next++;
    return range->next < range->end && samples[range->next].start_ns < gap->to;
}

static void divide_among_samples(struct sharer *sharer, const struct gap *gap, piece_taker *take,
                                 uint32_t instead)
{
    const struct tc_sample *samples = sharer->trace->samples.at;
    const struct range *range = &sharer->ranges[gap->thread];
    int64_t reach = sharer->trace->sample_period_ns * TC_SAMPLE_REACH, at = gap->from;

#define TAKE(until, doing) \
    take(sharer, gap, (struct tc_stretch){at, until, gap->thread, doing}, instead)
    uint32_t i = range->next;
    for (; i < range->end && samples[i].start_ns < gap->to; i++) {
        int64_t start = TC_MAX(samples[i].start_ns - reach, at), end = gap->to;

        if (i + 1 < range->end && samples[i + 1].start_ns < gap->to)
            end = samples[i].end_ns + (samples[i + 1].start_ns - samples[i].end_ns) / 2;
        end = TC_MIN(end, samples[i].end_ns + reach);
        if (at < start)
            TAKE(start, TC_UNEXPLAINED_DOING);
        at = start;
        TAKE(end, sharer->of_samples[i]);
        at = end;
    }
    if (at < gap->to)
        TAKE(gap->to, TC_UNEXPLAINED_DOING);
    if (samples[i - 1].count == 0)
        return;
    uint64_t kind = kind_of_gap(sharer, gap);
    if (!sharer->is_first_look || tc_map_get(sharer->donors, kind) == TC_NONE)
        tc_pool_put(sharer->scratch, sharer->donors, kind, sharer->of_samples[i - 1]);
}

static inline __attribute__((always_inline)) void
divide(struct sharer *sharer, const struct gap *gap, piece_taker *take, uint32_t instead)
{
    if (holds_samples(sharer, gap))
        divide_among_samples(sharer, gap, take, instead);
    else if (!sharer->is_first_look)
        take(sharer, gap,
             (struct tc_stretch){gap->from, gap->to, gap->thread, doing_of_empty_gap(sharer, gap)},
             instead);
}

static void take_wakers(struct sharer *sharer, const struct gap *gap, struct tc_stretch piece,
                        uint32_t instead)
{
    (void)gap;
    if (is_waiting(sharer, piece.tag) && instead != TC_UNEXPLAINED_DOING &&
        (is_users(sharer, instead) || !is_users(sharer, piece.tag)))
        piece.tag = instead;
    add_piece(sharer, piece);
}

static bool holds_idle_time(const struct sharer *sharer, struct tc_stretch piece)
{
    const struct tc_stretch *next =
        tc_stretch_after(&sharer->host->graph->one_offs, piece.thread, piece.start_ns);

    return next && next->tag == TC_CATEGORY_IDLE && next->start_ns < piece.end_ns;
}

/*
 * While a thread waits for its turn, what counts is the work of the thread that will wake it. A
 * framework's own thread waits for the main one.
 */
static void take_own(struct sharer *sharer, const struct gap *gap, struct tc_stretch piece,
                     uint32_t instead)
{
    uint32_t waker = is_waiting(sharer, piece.tag) ? gap->waker : TC_NONE;

    (void)instead;
    if (sharer->host->doings.at[piece.tag].is_blocked && !is_users(sharer, piece.tag) &&
        sharer->main_thread != TC_NONE)
        waker = sharer->main_thread;
    if (waker == TC_NONE || waker == gap->thread || piece.start_ns >= piece.end_ns ||
        holds_idle_time(sharer, piece))
        add_piece(sharer, piece);
    else
        divide(sharer,
               &(struct gap){piece.start_ns, piece.end_ns, waker, gap->before, gap->after, TC_NONE},
               take_wakers, piece.tag);
}

static inline __attribute__((always_inline)) void share_gap_before(struct sharer *sharer,
                                                                   uint32_t node)
{
    const struct tc_graph *graph = sharer->host->graph;
    const struct tc_edge *edge = tc_edges_begin(graph, node);

    if (tc_edge_delay(edge) <= 0)
        return;
    uint32_t source = edge->source, after = tc_node_call(graph, node);
    while (tc_node_kind(graph, source) == TC_NODE_JOIN)
        source = tc_edges_begin(graph, source)->source;
    int64_t to = tc_node_time(graph, node);
    struct gap gap = {to - tc_edge_delay(edge),
                      to,
                      after == TC_NONE ? graph->last_thread : sharer->trace->calls.at[after].thread,
                      tc_node_call(graph, source),
                      after,
                      TC_NONE};

    if (tc_edge_kind(edge) == TC_EDGE_HAND_OFF && gap.before != TC_NONE)
        gap.waker = sharer->trace->calls.at[gap.before].thread;
    if (gap.thread != TC_NONE)
        divide(sharer, &gap, take_own, TC_UNEXPLAINED_DOING);
}

/* A short request fits between two looks at an idle thread, which then say nothing about it. */
static void disown_idle_lines(struct sharer *sharer)
{
    struct tc_host_time *host = sharer->host;
    struct tc_map *idle = tc_pool_map(sharer->scratch);
    bool has_idle = false;

    for (uint32_t i = 0; i < host->doings.count; i++) {
        const struct tc_doing *doing = &host->doings.at[i];

        if (doing->is_idle && tc_activity_is_blocked(doing->activity)) {
            tc_pool_put(sharer->scratch, idle, tc_pair(doing->activity, doing->stack), i);
            has_idle = true;
        }
    }
    for (uint32_t i = 0; has_idle && i < host->pieces.count; i++) {
        const struct tc_doing *doing = &host->doings.at[host->pieces.at[i].tag];

        if (!doing->is_idle && tc_map_get(idle, tc_pair(doing->activity, doing->stack)) != TC_NONE)
            host->pieces.at[i].tag = TC_UNEXPLAINED_DOING;
    }
}

void tc_share_gaps(struct tc_host_time *host, struct tc_pool *pool)
{
    const struct tc_graph *graph = host->graph;
    const struct tc_trace *trace = graph->trace;
    struct tc_pool *scratch = tc_pool_within(pool);
    struct sharer sharer = {host,
                            trace,
                            pool,
                            scratch,
                            TC_NEW(scratch, struct range, trace->threads.count),
                            tc_pool_interner(scratch),
                            TC_NEW(scratch, uint32_t, trace->samples.count),
                            tc_pool_indexes(scratch, trace->stacks.count),
                            tc_pool_map(scratch),
                            TC_NONE,
                            .is_first_look = true};

    doing_of(&sharer, TC_NONE, TC_NONE, TC_ACTIVITY_UNKNOWN, false);
    for (uint32_t i = 0; i < trace->samples.count; i++) {
        const struct tc_sample *sample = &trace->samples.at[i];
        struct range *range = &sharer.ranges[sample->thread];

        if (range->end == 0)
            range->first = range->next = i;
        range->end = i + 1;
        if (trace->threads.at[sample->thread].id == trace->run.pid)
            sharer.main_thread = sample->thread;
        sharer.of_samples[i] =
            doing_of(&sharer, sample->stack, sample->holder_stack, sample->activity, false);
        if (tc_owns(graph->prepared, sample->start_ns))
            host->doings.at[sharer.of_samples[i]].samples += sample->count;
    }
    host->first_piece = TC_ROOM(pool, uint32_t, graph->nodes.count + 1);
    TC_MAKE_ROOM(pool, host->pieces, trace->calls.count + 2 * trace->samples.count);

    /* The nodes that follow a gap, and then one that no node reaches. */
    uint32_t *ends = TC_ROOM(scratch, uint32_t, graph->nodes.count + 1), count = 0, filled = 0;
    for (uint32_t node = 1, nodes = graph->nodes.count; node < nodes; node++) {
        ends[count] = node;
        count += tc_edge_is_between_calls(graph, node, tc_edges_begin(graph, node));
    }
    for (uint32_t i = 0; trace->sample_period_ns > 0 && i < count; i++)
        share_gap_before(&sharer, ends[i]);
    sharer.is_first_look = false;
    ends[count] = graph->nodes.count;
    for (uint32_t i = 0; i <= count; i++) {
        for (uint32_t end = ends[i], first = host->pieces.count; filled <= end; filled++)
            host->first_piece[filled] = first;
        if (i < count)
            share_gap_before(&sharer, ends[i]);
    }
    disown_idle_lines(&sharer);
    tc_pool_release(pool, scratch);
}
