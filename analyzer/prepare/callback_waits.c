/*
 * A thread can wait for the device with no CUDA call: it blocks on a lock that a host function
 * releases, as JAX does. Samples show it blocked, and each such wait becomes a call of its own.
 */
#include "analyzer/location/array_libraries.h"
#include "analyzer/location/frames.h"
#include "analyzer/prepare/prepare.h"
#include "common/sort.h"
#include "tracecp/location.h"

/* A host function can run: what its thread submitted before it is done. */
struct signal {
    int64_t time_ns;
    uint32_t download; /* the operation, if that work ended in one */
};

/* A thread was seen blocked throughout `seen`, and not at either end of `bounds`. */
struct block {
    struct tc_interval seen, bounds;
    int64_t signals_from_ns;
    uint32_t thread, stack;
};

/* How the blocks at one stack ended. */
struct habit {
    uint32_t blocks, prompt;
    bool awaits_array; /* as in float(array), so it is for the device however late it ends */
};

struct study {
    const struct tc_draft *draft;
    struct tc_trace *trace;
    struct tc_pool *pool;
    TC_ARRAY(struct signal) signals;
    TC_ARRAY(struct tc_call) waits;
    struct habit *habits; /* by stack */
    bool *is_awaited;     /* by operation: a download is read once */
    struct tc_stretches span_edges;
};

struct thread_walk {
    const struct tc_sample *sample, *end;
    int64_t called_ns, returned_ns;
    uint32_t latest_read; /* of the waits */
};

static int by_time(const void *left, const void *right, void *context)
{
    (void)context;
    return TC_ORDER(((const struct signal *)left)->time_ns,
                    ((const struct signal *)right)->time_ns);
}

static int by_start(const void *left, const void *right, void *context)
{
    (void)context;
    return TC_ORDER(((const struct tc_call *)left)->start_ns,
                    ((const struct tc_call *)right)->start_ns);
}

static void find_signals(struct study *study)
{
    const struct tc_trace *trace = study->trace;
    uint32_t *last_ops = tc_pool_indexes(study->pool, trace->calls.count);
    struct signal *next = TC_NEW(study->pool, struct signal, trace->threads.count);

    for (uint32_t i = 0; i < trace->threads.count; i++)
        next[i].download = TC_NONE;
    for (uint32_t i = 0; i < trace->ops.count; i++)
        if (study->draft->prepared->op_calls[i] != TC_NONE)
            last_ops[study->draft->prepared->op_calls[i]] = i;
    for (uint32_t i = 0; i < trace->calls.count; i++) {
        const struct tc_call *call = &trace->calls.at[i];
        const struct tc_op *op = last_ops[i] == TC_NONE ? NULL : &trace->ops.at[last_ops[i]];
        struct signal *signal = &next[call->thread];

        if (!tc_call_submits(call))
            continue;
        signal->time_ns = TC_MAX(signal->time_ns, op ? op->end_ns : call->start_ns);
        if (call->role == TC_ROLE_HOST_FUNCTION)
            TC_APPEND(study->pool, study->signals, *signal);
        signal->download = op && op->direction == TC_DEVICE_TO_HOST ? last_ops[i] : TC_NONE;
    }
    tc_sort(study->signals.at, study->signals.count, sizeof(struct signal), by_time, NULL);
}

static void find_span_edges(struct study *study)
{
    for (uint32_t i = 0; i < study->trace->spans.count; i++) {
        const struct tc_span *span = &study->trace->spans.at[i];

        if (span->kind == TC_SPAN_ASYNC_RANGE)
            continue;
        TC_APPEND(study->pool, study->span_edges.list,
                  (struct tc_stretch){span->start_ns, span->start_ns + 1, span->thread, 0});
        TC_APPEND(study->pool, study->span_edges.list,
                  (struct tc_stretch){span->end_ns, span->end_ns + 1, span->thread, 0});
    }
    tc_stretches_seal(&study->span_edges);
}

/* The call that made the signal's download; NULL if it has none. */
static const struct tc_call *copy_of(const struct study *study, struct signal signal)
{
    if (signal.download == TC_NONE)
        return NULL;
    return &study->trace->calls.at[study->draft->prepared->op_calls[signal.download]];
}

static uint32_t bytes_of(const struct study *study, struct signal signal)
{
    if (signal.download == TC_NONE)
        return 0;
    return (uint32_t)TC_MIN(study->trace->ops.at[signal.download].bytes, UINT32_MAX);
}

static uint32_t signals_until(const struct study *study, int64_t time)
{
    uint32_t low = 0, high = study->signals.count;

    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (study->signals.at[middle].time_ns <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The last that can have ended the block, with the download that was made for it, if any. */
static struct signal releasing_signal(const struct study *study, const struct block *block)
{
    struct signal last = {TC_NO_TIME, TC_NONE};

    for (uint32_t i = signals_until(study, block->bounds.end_ns);
         i-- > 0 && study->signals.at[i].time_ns >= block->signals_from_ns;) {
        struct signal signal = study->signals.at[i];

        last.time_ns = TC_MAX(last.time_ns, signal.time_ns);
        if (signal.download != TC_NONE &&
            copy_of(study, signal)->start_ns >= block->signals_from_ns)
            return (struct signal){last.time_ns, signal.download};
    }
    return last;
}

static uint32_t calls_before(const struct tc_trace *trace, int64_t time)
{
    uint32_t low = 0, high = trace->calls.count;

    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (trace->calls.at[middle].start_ns < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* When another thread first makes a call with one of these traits; TC_NO_TIME if none does. */
static int64_t next_of_others(const struct study *study, uint32_t thread, unsigned traits,
                              int64_t from, int64_t to)
{
    const struct tc_trace *trace = study->trace;

    for (uint32_t i = calls_before(trace, from);
         i < trace->calls.count && trace->calls.at[i].start_ns <= to; i++)
        if (trace->calls.at[i].thread != thread && tc_role_has(trace->calls.at[i].role, traits))
            return trace->calls.at[i].start_ns;
    return TC_NO_TIME;
}

/* A thread that opens or closes a range is running. */
static void keep_between_span_edges(const struct study *study, struct tc_call *wait)
{
    int64_t middle = wait->start_ns + (wait->end_ns - wait->start_ns) / 2;
    const struct tc_stretch *edge;

    while ((edge = tc_stretch_after(&study->span_edges, wait->thread, wait->start_ns)) &&
           edge->start_ns < middle)
        wait->start_ns = edge->end_ns;
    if (edge)
        wait->end_ns = TC_MAX(TC_MIN(wait->end_ns, edge->start_ns), wait->start_ns);
}

/* It starts and ends halfway to where the thread was seen doing something else. */
static void add_wait(struct study *study, const struct block *block, struct signal signal)
{
    struct tc_trace *trace = study->trace;
    const struct tc_call *copy = copy_of(study, signal);
    int64_t from = TC_MIN(block->seen.start_ns, copy ? copy->start_ns : signal.time_ns);
    int64_t to = TC_MAX(block->seen.end_ns, signal.time_ns);

    if (copy && study->is_awaited[signal.download])
        return;
    if (copy)
        study->is_awaited[signal.download] = true;
    from = TC_MAX(from, block->bounds.start_ns);
    TC_APPEND(
        study->pool, study->waits,
        (struct tc_call){
            .start_ns = from - TC_MIN(from - block->bounds.start_ns, trace->sample_period_ns) / 2,
            .end_ns = to + TC_MIN(block->bounds.end_ns - to, trace->sample_period_ns) / 2,
            .name = tc_trace_intern(trace, "wait for a host function"),
            .thread = block->thread,
            .stream = TC_NONE,
            .event = TC_NONE,
            .stack = block->stack,
            .bytes = bytes_of(study, signal),
            .direction = copy ? TC_DEVICE_TO_HOST : TC_DIRECTION_UNKNOWN,
            .role = copy ? TC_ROLE_CALLBACK_READ : TC_ROLE_CALLBACK_WAIT});
    keep_between_span_edges(study, &study->waits.at[study->waits.count - 1]);
}

static void study_block(struct study *study, const struct block *block, struct habit *habit)
{
    struct signal signal = releasing_signal(study, block);
    /* With these, the block is for that thread, as in a join or a backward pass: a hand-off. */
    unsigned driving = habit->awaits_array ? TC_SYNCS : TC_SYNCS | TC_LAUNCHES;

    habit->blocks++;
    if (signal.time_ns == TC_NO_TIME ||
        next_of_others(study, block->thread, driving, block->signals_from_ns,
                       block->bounds.end_ns) != TC_NO_TIME)
        return;
    habit->prompt += block->seen.end_ns - signal.time_ns <= TC_SLOWEST_CALLBACK_NS;
    add_wait(study, block, signal);
}

/*
 * A thread that has others launch for it may run unseen between two waits on one line. A launch
 * that follows a signal shows that it did.
 */
static void study_blocks(struct study *study, struct block rest)
{
    struct habit *habit = &study->habits[rest.stack];

    if (habit->blocks == 0)
        habit->awaits_array = tc_awaits_array(tc_locate(study->trace, rest.stack).operation.text);
    for (uint32_t next; habit->awaits_array &&
                        (next = signals_until(study, rest.seen.start_ns)) < study->signals.count;) {
        int64_t launch_ns = next_of_others(study, rest.thread, TC_LAUNCHES,
                                           study->signals.at[next].time_ns, rest.seen.end_ns);
        struct block first = rest;

        if (launch_ns == TC_NO_TIME)
            break;
        first.seen.end_ns = study->signals.at[next].time_ns;
        first.bounds.end_ns = launch_ns - 1;
        study_block(study, &first, habit);
        rest.seen.start_ns = launch_ns;
        rest.bounds.start_ns = rest.signals_from_ns = launch_ns - 1;
    }
    study_block(study, &rest, habit);
}

/* A read can be shorter than the time between two samples. Its download shows it all the same. */
static void repeat_read(struct study *study, struct block gap, const struct tc_call *read)
{
    struct signal signal = releasing_signal(study, &gap);
    const struct tc_call *copy = copy_of(study, signal);

    if (!copy || copy->thread == gap.thread || bytes_of(study, signal) != read->bytes ||
        gap.bounds.end_ns - gap.bounds.start_ns >
            TC_EMPTY_GAP_PERIODS * study->trace->sample_period_ns ||
        gap.bounds.start_ns - read->end_ns > TC_SAMPLE_REACH * study->trace->sample_period_ns)
        return;
    gap.seen = (struct tc_interval){signal.time_ns, signal.time_ns};
    gap.stack = read->stack;
    add_wait(study, &gap, signal);
}

static uint32_t line_of(const struct study *study, uint32_t stack)
{
    return tc_stack_facts(study->draft->prepared->frames, stack)->user;
}

/* Takes the samples that stay on the block's line, and the bound that follows. */
static const struct tc_sample *extend(const struct study *study, struct block *block,
                                      const struct tc_sample *sample, const struct tc_sample *end,
                                      int64_t until)
{
    for (; sample < end && sample->start_ns < until &&
           line_of(study, sample->stack) == line_of(study, block->stack);
         sample++)
        if (sample->activity == TC_ACTIVITY_LOCK)
            block->seen.end_ns = TC_MIN(sample->end_ns, until);
    block->bounds.end_ns = sample < end ? TC_MIN(sample->start_ns, until) : until;
    return sample;
}

/* The time between two of a thread's calls. A sample may span many. */
static void study_gap(struct study *study, uint32_t thread, struct thread_walk *walk, int64_t until)
{
    const struct block gap = {
        .bounds = {walk->returned_ns, until}, .signals_from_ns = walk->called_ns, .thread = thread};
    uint32_t waits_before = study->waits.count;
    struct block block = gap;

    while (walk->sample < walk->end && walk->sample->end_ns <= gap.bounds.start_ns)
        walk->sample++;
    if (until - gap.bounds.start_ns < TC_SLOW_CALL_NS)
        return;
    for (const struct tc_sample *sample = walk->sample;
         sample < walk->end && sample->start_ns < until;) {
        if (sample->activity == TC_ACTIVITY_LOCK && line_of(study, sample->stack) != TC_NONE) {
            block.stack = sample->stack;
            block.seen.start_ns = TC_MAX(sample->start_ns, gap.bounds.start_ns);
            sample = extend(study, &block, sample, walk->end, until);
            study_blocks(study, block);
        } else {
            sample++;
        }
        block.bounds.start_ns = block.signals_from_ns = TC_MAX(
            sample[-1].end_ns,
            study->waits.count > waits_before ? study->waits.at[study->waits.count - 1].end_ns : 0);
    }
    if (study->waits.count == waits_before && walk->latest_read != TC_NONE)
        repeat_read(study, gap, &study->waits.at[walk->latest_read]);
    for (uint32_t i = waits_before; i < study->waits.count; i++)
        if (study->waits.at[i].role == TC_ROLE_CALLBACK_READ)
            walk->latest_read = i;
}

static void study_threads(struct study *study)
{
    const struct tc_trace *trace = study->trace;
    struct thread_walk *walks = TC_NEW(study->pool, struct thread_walk, trace->threads.count);

    for (uint32_t i = 0; i < trace->threads.count; i++)
        walks[i].latest_read = TC_NONE;
    for (uint32_t i = 0; i < trace->samples.count; i++) {
        struct thread_walk *walk = &walks[trace->samples.at[i].thread];

        walk->sample = walk->sample ? walk->sample : &trace->samples.at[i];
        walk->end = &trace->samples.at[i + 1];
    }
    for (uint32_t i = 0; i < trace->calls.count; i++) {
        const struct tc_call *call = &trace->calls.at[i];
        struct thread_walk *walk = &walks[call->thread];

        study_gap(study, call->thread, walk, call->start_ns);
        if (tc_call_submits(call))
            walk->called_ns = call->start_ns;
        walk->returned_ns = TC_MAX(walk->returned_ns, call->end_ns);
    }
    for (uint32_t i = 0; i < trace->threads.count; i++)
        study_gap(study, i, &walks[i], study->draft->prepared->window_ns);
}

/* A lock of another kind, such as a queue's, is released just after a signal only by chance. */
static void keep_habitual(struct study *study)
{
    uint32_t kept = 0;

    for (uint32_t i = 0; i < study->waits.count; i++) {
        struct habit habit = study->habits[study->waits.at[i].stack];

        if (habit.awaits_array || habit.prompt * 2 >= habit.blocks)
            study->waits.at[kept++] = study->waits.at[i];
    }
    study->waits.count = kept;
    tc_sort(study->waits.at, kept, sizeof(struct tc_call), by_start, NULL);
}

static void merge_into_calls(const struct study *study)
{
    struct tc_trace *trace = study->trace;
    struct tc_prepared *prepared = study->draft->prepared;
    uint32_t calls = trace->calls.count, waits = study->waits.count;
    uint32_t *new_index = TC_NEW(study->pool, uint32_t, calls);

    for (uint32_t i = 0; i < waits; i++) {
        const struct tc_call *wait = &study->waits.at[i];

        if (tc_trace_add_call(trace, wait) == TC_NONE)
            tc_pool_fail(study->pool);
        /* What is submitted for the last wait is part of it. */
        if (wait->start_ns < prepared->last_submission_ns &&
            prepared->last_submission_ns <= wait->end_ns + TC_SLOWEST_CALLBACK_NS)
            prepared->last_submission_ns = wait->start_ns;
    }
    while (calls > 0) {
        uint32_t place = calls + waits - 1;

        if (waits > 0 &&
            study->waits.at[waits - 1].start_ns > trace->calls.at[calls - 1].start_ns) {
            trace->calls.at[place] = study->waits.at[--waits];
        } else {
            trace->calls.at[place] = trace->calls.at[--calls];
            new_index[calls] = place;
        }
    }
    while (waits-- > 0)
        trace->calls.at[waits] = study->waits.at[waits];
    for (uint32_t i = 0; i < trace->ops.count; i++)
        if (prepared->op_calls[i] != TC_NONE)
            prepared->op_calls[i] = new_index[prepared->op_calls[i]];
}

void tc_find_callback_waits(const struct tc_draft *draft)
{
    struct tc_trace *trace = draft->trace;
    bool has_any = false;

    for (uint32_t i = 0; trace->samples.count > 0 && i < trace->calls.count && !has_any; i++)
        has_any = trace->calls.at[i].role == TC_ROLE_HOST_FUNCTION;
    if (!has_any || !tc_has_device_evidence(draft->prepared))
        return;

    struct tc_pool *pool = tc_pool_within(draft->pool);
    struct study study = {draft, trace, pool,
                          .habits = TC_NEW(pool, struct habit, trace->stacks.count),
                          TC_NEW(pool, bool, trace->ops.count)};

    find_signals(&study);
    find_span_edges(&study);
    study_threads(&study);
    keep_habitual(&study);
    merge_into_calls(&study);
    tc_pool_release(draft->pool, pool);
}
